"""Spectra in JCAMP-DX: NMR, infrared, Raman and ultraviolet."""

import re
from collections.abc import Iterator

import numpy as np

from rbss.core.extras import needs_extra
from rbss.core.types import Array
from rbss.spectra.trace import NEEDS_SPECTRUM, Trace, axis_unit, linear_in_amount

Lines = list[tuple[int, str]]
Labels = dict[str, str]
PLAIN = r"[-+]?(?:\d+\.?\d*|\.\d+)"
NUMBER = PLAIN + r"(?:[eE][-+]?\d+)?"
NTUPLES_COLUMNS = {  # the label that each column of an NTUPLES header stands for, in X and in Y
    "FIRST": ("FIRSTX", "FIRSTY"),
    "LAST": ("LASTX", "LASTY"),
    "FACTOR": ("XFACTOR", "YFACTOR"),
    "UNITS": ("XUNITS", "YUNITS"),
    "VARDIM": ("NPOINTS", "NPOINTS"),
}


def is_jcamp(text: str) -> bool:
    """Tell JCAMP-DX from a table that merely has ## comments."""
    return bool(re.search(r"(?i)##\s*(JCAMP|XY ?DATA|XY ?POINTS|DATA ?TABLE|PEAK ?TABLE)", text))


def records(text: str) -> Iterator[tuple[str, str, Lines]]:
    """Yield each ``##LABEL=value`` with its label normalised, and the numbered lines under it."""
    label, value = "", ""
    lines: Lines = []
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        line = line.partition("$$")[0].strip()
        if line.startswith("##"):
            yield label, value.strip(), lines
            label, _, value = line[2:].partition("=")
            label, lines = re.sub(r"[\s/_-]", "", label).upper(), []
        elif line:
            lines.append((number, line))
    yield label, value.strip(), lines


def labelled_number(labels: Labels, label: str, default: float | None = None) -> float:
    """Return the number that a label holds."""
    if match := re.match(NUMBER, labels.get(label, "").replace(",", ".")):
        return float(match[0])
    if default is None:
        raise ValueError(f"##{label} is missing or is not a number")
    return default


def read_jcamp(text: str) -> list[Trace]:
    """Return the real part of each 1-D spectrum, leaving out FIDs and peak lists beside them."""
    traces, is_open = [], True
    labels: Labels = {}
    problem = "it holds no continuous spectrum (##XYDATA, ##XYPOINTS or ##DATA TABLE)"
    for label, value, lines in records(text):
        if label == "TITLE":
            labels = {}
        is_open = (is_open or label == "TITLE") and label != "END"
        labels[label] = value
        if label not in ("XYDATA", "XYPOINTS", "DATATABLE"):
            continue
        form = value.replace(" ", "").upper()
        block = _with_ntuples(labels, form) if label == "DATATABLE" else labels
        kind = block.get("DATATYPE", "").upper()
        if "FID" in kind or ("NMR" in kind and block.get("XUNITS", "").upper() == "SECONDS"):
            problem = f"it holds an FID, but {NEEDS_SPECTRUM}"
        elif re.match(r"[N23]-?D", kind) or labelled_number(block, "NUMDIM", 1) > 1:
            problem = f"it holds a 2-D experiment, but {NEEDS_SPECTRUM}"
        elif lines and "I..I" not in form and "PEAK" not in kind + form:
            traces.append(_trace(block, form, lines))
    if is_open:
        raise ValueError(f"it stops at line {len(text.splitlines())} without ##END: truncated?")
    if not traces:
        raise ValueError(problem)
    return traces


def _with_ntuples(labels: Labels, form: str) -> Labels:
    """Return the labels that an NTUPLES page would have as a plain XYDATA block."""
    symbols = labels.get("SYMBOL", "X,Y").replace(" ", "").upper().split(",")
    used = [
        symbol for symbol in re.findall(r"[A-Z]\d?", form.partition(",")[0]) if symbol in symbols
    ]
    block = dict(labels)
    for label, names in NTUPLES_COLUMNS.items():
        columns = dict(zip(symbols, labels.get(label, "").split(","), strict=False))
        for name, symbol in zip(names, used, strict=False):
            if columns.get(symbol, "").strip() and not (name == "NPOINTS" and name in labels):
                block[name] = columns[symbol].strip()
    return block


def _trace(labels: Labels, form: str, lines: Lines) -> Trace:
    x_factor = labelled_number(labels, "XFACTOR", 1)
    if "++" in form:
        count = labelled_number(labels, "NPOINTS")
        values = _decode(lines, count)
        first, last = (labelled_number(labels, end) for end in ("FIRSTX", "LASTX"))
        axis = np.linspace(first, last, len(values))
        if len(lines) == len(values):  # each point has its own X, which need not be even
            own = x_factor * np.array([float(re.findall(NUMBER, line)[0]) for _, line in lines])
            if (np.diff(own) * (last - first) > 0).all() and abs(own[0] - first) <= abs(x_factor):
                axis = own
    elif "XY..XY" in form:
        pairs = np.array([x for number, line in lines for x in _plain(number, line)])
        axis, values = x_factor * pairs[:-1:2], pairs[1::2]
        count = labelled_number(labels, "NPOINTS", len(pairs) / 2)
    else:
        raise ValueError(f"the table at line {lines[0][0]} has the unsupported form {form}")
    if len(values) != count:
        raise ValueError(
            f"the table that ends at line {lines[-1][0]} has {len(values)} points, "
            f"but its header says {count:.0f}"
        )
    values = values * labelled_number(labels, "YFACTOR", 1)
    unit = axis_unit(labels.get("XUNITS", "")) or labels.get("XUNITS", "").lower()
    frequency = labelled_number(labels, "$SF", 0) or labelled_number(labels, ".OBSERVEFREQUENCY", 0)
    if unit == "Hz" and frequency > 0:
        axis, unit = (axis - _zero_ppm(axis, labels, frequency)) / frequency, "ppm"
    name = f"{labels.get('TITLE', '')} {labels.get('PAGE', '')}".strip()
    nucleus = labels.get(".OBSERVENUCLEUS", "").strip("^<>")
    return Trace(axis, linear_in_amount(values, labels.get("YUNITS", "")), unit, name, nucleus)


def _zero_ppm(hertz: Array, labels: Labels, frequency: float) -> float:
    """Return where 0 ppm lies on an axis in Hz, which vendors start where they like."""
    found = re.search(rf"({NUMBER})\s*,\s*({NUMBER})\s*\)?$", labels.get(".SHIFTREFERENCE", ""))
    point, shift = map(float, found.groups()) if found else (0.0, 0.0)
    if not 1 <= point <= len(hertz):
        if "$OFFSET" in labels:
            return float(hertz.max()) - labelled_number(labels, "$OFFSET") * frequency
        # Point 0 stands for the first point, or for none when the axis is referenced already.
        if not shift or hertz.min() < -abs(hertz[1] - hertz[0]):
            return 0
    return float(np.interp(point - 1, np.arange(len(hertz)), hertz)) - shift * frequency


def _plain(number: int, line: str) -> list[float]:
    if re.sub(NUMBER, "", line).strip(" \t,;()"):
        raise ValueError(f"line {number} holds a missing or non-numeric value: {line[:80]!r}")
    return [float(value) for value in re.findall(NUMBER, line)]


def _decode(lines: Lines, count: float) -> Array:
    """Return the Y values of an (X++(Y..Y)) table, plain or compressed.

    nmrglue gets one line at a time: given a whole table it takes the compression from the first
    line alone, and ignores the check values that reveal a damaged line.
    """
    with needs_extra("spectra"):
        from nmrglue.fileio.jcampdx import getdataarray

    def squeezed(match: re.Match[str]) -> str:
        return ("@abcdefghi" if match[1] == "-" else "@ABCDEFGHI")[int(match[2])]

    if not any(re.search(r"[@%A-DF-Za-df-s]|\s[Ee]\d", line) for _, line in lines):
        return np.array([y for number, line in lines for y in _plain(number, line)[1:]])
    values: list[float] = []
    repeats_last = False
    for number, line in lines:
        ys = re.sub(r"([\s,+-])(\d)", squeezed, re.sub(f"^{PLAIN}", "", line))
        ys = re.sub(r"[\s,]", "", ys)
        repeats = sum(9 * 10 ** len(digits) for digits in re.findall(r"[S-Zs](\d{,12})", ys))
        if not re.fullmatch(r"([@A-Ia-i][@%A-Za-s\d.]*)?", ys) or repeats > 1e3 * count:
            raise ValueError(f"line {number} is not valid compressed data: {line[:80]!r}")
        row = getdataarray({"XYDATA": [f"\n0 {ys}"]}) if ys else []
        if row is None:
            raise ValueError(f"line {number} is not valid compressed data: {line[:80]!r}")
        if repeats_last and len(row):
            # Some writers put a dummy value on the closing line.
            if abs(row[0] - values[-1]) > 1 and (len(row) > 1 or number != lines[-1][0]):
                raise ValueError(f"the check value on line {number} shows damage just before it")
            row = row[1:]
        values.extend(row)
        repeats_last = bool(re.search(r"[%J-Rj-r][\d.]*([S-Zs]\d*)?$", ys))
    return np.array(values)
