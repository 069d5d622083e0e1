"""Spectra in delimited text: the axis, then one column per spectrum."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice

import numpy as np

from rbss.core.types import Array
from rbss.spectra.trace import Trace, axis_unit, linear_in_amount

NUMBER = re.compile(r"[-+]?(\d+(\.\d*|,\d+)?|[.,]\d+)([eE][-+]?\d+)?")
DAMAGED = re.compile(r"|#?n/?a|nan|-?inf.*|[-?]|#\S+[!?]|.*\d[.,]?\d.*", re.IGNORECASE)
COMMENT = ("#", "//", "%", "!")
Row = tuple[int, list[str]]  # a line number and its cells


def read_delimited(text: str) -> list[Trace]:
    """Return the spectra of a table, skipping what stands above and below it."""
    text = text.replace("\N{MINUS SIGN}", "-")
    delimiter = max(";\t| ,", key=lambda mark: _count_numeric(islice(_rows(text, mark), 2000)))
    above, body = _find_table(list(_rows(text, delimiter)))
    table = _numbers(body, delimiter)
    header = _header(above, len(table))
    if above and not any(header) and axis_unit(label := " ".join(above[-1][1])):
        if delimiter != " " and len(above[-1][1]) > len(table):
            raise ValueError(f"line {body[0][0]} has fewer values than the header has names")
        header = [label] * 2 if len(table) == 2 else [label, *header[1:]]  # names with spaces
    if len(table) > 10 * len(body):
        raise ValueError("the spectra seem to be rows: put the axis in the first column")
    numbered = len(table) > 2 and table[0, 0] in (0, 1) and (np.diff(table[0]) == 1).all()
    if numbered and axis_unit(header[1]):
        table, header = table[1:], header[1:]  # row numbers, as data frames write them

    def is_axis(i: int) -> bool:  # some instruments repeat it before each spectrum
        same_label = header[i] == header[0] and bool(axis_unit(header[0]))
        return i == 0 or (i < len(table) - 1 and (same_label or (table[i] == table[0]).all()))

    declared = {cells[0].upper(): cells[-1] for _, cells in above}
    unit = axis_unit(f"{header[0]} {declared.get('XUNITS', '')}")
    traces = []
    for i, column in enumerate(table):
        if is_axis(i):
            axis = _checked_axis(column, body)
        elif (
            len(column) > 50
            and abs(np.sign(np.diff(column)).mean()) == 1
            and (numbered or axis_unit(header[i]))
        ):
            raise ValueError(
                f"column {i + 1} looks like another axis: keep one, as the first column"
            )
        else:
            values = linear_in_amount(column, f"{header[i]} {declared.get('YUNITS', '')}")
            traces.append(Trace(axis, values, unit, header[i]))
    return traces


def _rows(text: str, delimiter: str) -> Iterator[Row]:
    lines = io.StringIO(text.replace("\t", " ") if delimiter == " " else text, newline=None)
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield reader.line_num, cells
    except csv.Error:  # a cell of over 128 kB, so this is not the delimiter
        yield reader.line_num, ["an unclosed quotation mark"]


def _count_numeric(rows: Iterator[Row]) -> int:
    return sum(_starts_with_numbers(cells) for _, cells in rows)


def _starts_with_numbers(cells: list[str]) -> bool:
    return len(cells) > 1 and bool(NUMBER.fullmatch(cells[0]) and NUMBER.fullmatch(cells[1]))


def _find_table(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    """Return the rows above the table, and those of the table, damaged ones included."""
    numeric = [i for i, (_, cells) in enumerate(rows) if _starts_with_numbers(cells)]
    if len(numeric) < 2:
        raise ValueError("no table found: it needs an axis column, then a column per spectrum")
    first, end = numeric[0], numeric[-1] + 1
    width = len(rows[first][1])
    while first and len(rows[first - 1][1]) <= width and NUMBER.fullmatch(rows[first - 1][1][0]):
        first -= 1
    # Between a header and the table, such a row has lost its axis value: it holds no names.
    if first > 1 and len(rows[first - 2][1]) == width:
        lost, *others = rows[first - 1][1]
        first -= bool(DAMAGED.fullmatch(lost) and others and NUMBER.fullmatch(others[0]))
    # A footer opens with words; a number or a row of full width there is damaged data.
    if end < len(rows) and (NUMBER.match(rows[end][1][0]) or len(rows[end][1]) == width):
        end += 1
    body = [row for row in rows[first:end] if not re.match(r"#(?!N/A|\w+[!?/])|//|%", row[1][0])]
    return rows[:first], body


def _numbers(body: list[Row], delimiter: str) -> Array:
    """Return the table's columns, or name the first cell that is not plainly a number."""
    width = int(np.median([len(cells) for _, cells in body]) + 0.5)
    mark = "." if any("." in cell for _, cells in body for cell in cells) else ","
    table = np.empty((len(body), width))
    for row, (line, cells) in zip(table, body, strict=True):
        if len(cells) != width:
            raise ValueError(f"line {line} has {len(cells)} values where others have {width}")
        for i, cell in enumerate(cells):
            try:
                row[i] = float(cell.replace(mark, "."))
            except ValueError:
                row[i] = np.nan
    for j, i in np.argwhere(~np.isfinite(table))[:1]:
        raise ValueError(
            f"line {body[j][0]}, column {i + 1} holds {body[j][1][i][:40]!r}: each cell needs "
            "a number, with one kind of decimal mark and no thousands separator"
        )
    if mark == "," or delimiter == ";":
        # 987 beside 1,234: had the mark been decimal, some cell would show other than 3 digits.
        grouped = re.compile(rf"-?(\d{{1,3}}|[1-9]\d{{0,2}}[{mark}]\d{{3}})")
        for i in range(width):
            if all(grouped.fullmatch(cells[i]) for _, cells in body):
                marked = [(line, cells[i]) for line, cells in body if mark in cells[i]]
                if 0 < len(marked) < len(body):
                    raise ValueError(
                        f"line {marked[0][0]} holds {marked[0][1]!r}, which is ambiguous: "
                        "save the file without thousands separators"
                    )
    return table.T


def _header(above: list[Row], width: int) -> list[str]:
    """Return a label for each column, from the rows of full width just above the table."""
    labels: list[list[str]] = []
    for _, cells in reversed(above):
        cells = cells if len(cells) <= width else [cell for cell in cells if cell]
        cells = cells[1:] if cells[0] == "#" and len(cells) > width else cells
        if len(cells) == width:
            labels.append(cells)
        elif labels or not cells[0].startswith(COMMENT):
            break
    if not labels:
        return [""] * width
    if width == 2:
        return labels[0]
    # A row of units may stand below the names.
    names = next((row for row in labels if len(set(row[1:])) > 1), labels[0])
    units = [""] * width if names is labels[0] else labels[0]
    return [f"{name} {unit.strip('-')}".strip() for name, unit in zip(names, units, strict=True)]


def _checked_axis(axis: Array, body: list[Row]) -> Array:
    steps = np.diff(axis)
    for j in np.flatnonzero(steps * np.median(steps) <= 0)[:1]:
        raise ValueError(
            f"the axis repeats or turns back at line {body[j + 1][0]}: the first column must "
            "rise or fall throughout"
        )
    if len(steps) > 1 and abs(steps[0]) > 20 * np.abs(steps[1:]).max():
        raise ValueError(f"line {body[0][0]} looks like a header: put a word in its first cell")
    return axis
