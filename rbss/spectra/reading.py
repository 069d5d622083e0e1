"""From files and folders to spectra on one axis."""

import glob
import os
import re
import warnings
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import scipy

from rbss.core.types import Array
from rbss.spectra.bruker import find_processed, is_bruker, read_bruker
from rbss.spectra.delimited import read_delimited
from rbss.spectra.jcamp import is_jcamp, read_jcamp
from rbss.spectra.series import Spectra
from rbss.spectra.trace import NEEDS_SPECTRUM, Trace, read_text

MAX_FILE_BYTES = 200_000_000
MAX_VALUES = 100_000_000
SUFFIXES = ".csv .tsv .txt .tab .dat .asc .xy .dpt .prn .jdx .dx .jcamp .jcm .cs .jc"
NOT_SPECTRA = re.compile(r"[.~]|readme|licen[cs]e", re.IGNORECASE)
PathLike = str | os.PathLike[str]


def read_spectra(paths: PathLike | Iterable[PathLike]) -> Spectra:
    """Put the spectra in instrument files on one rising axis, ready to be separated.

    Transmittance becomes absorbance, NMR axes are in ppm, and Bruker's stored scale is applied.
    Grids that differ are resampled by cubic splines on their overlap, at the finest of them.

    Parameters
    ----------
    paths
        One path or several, each of them delimited text (the axis, then a column per spectrum),
        JCAMP-DX, a Bruker experiment or its ``pdata/1``, or a folder of these. A folder is read
        in natural order (1, 2, 10); of its subfolders, only Bruker experiments are read.
        A pattern such as ``runs/*.csv`` stands for its matches.

    Returns
    -------
    Spectra
        With `intensities` of shape (spectra, points).

    Raises
    ------
    FileNotFoundError
        If a path does not exist.
    ValueError
        If a file cannot be used, is over 200 MB, or the series is over 100 million values.

    Examples
    --------
    >>> import pathlib, tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     _ = pathlib.Path(folder, "run.csv").write_text("ppm;a;b\\n2,5;1;4\\n1,5;2;8\\n")
    ...     spectra = read_spectra(folder)
    >>> spectra.names, spectra.axis.tolist(), spectra.intensities.tolist()
    (('a', 'b'), [1.5, 2.5], [[2.0, 1.0], [8.0, 4.0]])
    """
    given = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    if not given or "" in given:
        raise ValueError("paths is empty: name at least one file or folder.")
    files = [file for path in given for file in _find_files(Path(path).expanduser())]
    for file in files:
        if file.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(
                f"{file} is over the limit of {MAX_FILE_BYTES // 10**6} MB for a file."
            )
    found: list[tuple[Path, Trace]] = []
    names = []
    for file, name in zip(files, _file_names(files), strict=True):
        traces = _read_file(file)
        found += [(file, trace) for trace in traces]
        if len(found) * len(traces[0].axis) > MAX_VALUES:
            raise ValueError(f"With {file}, the series is over the limit of {MAX_VALUES:,} values.")
        prefix = f"{name}: " if len(files) > 1 else ""
        own = [prefix + (trace.name or str(i)) for i, trace in enumerate(traces, 1)]
        names += own if len(traces) > 1 else [name]
    unit = _common_unit(found)
    axis = _common_axis(found)
    return Spectra(axis, [_resample(trace, axis) for _, trace in found], names, unit, files)


def _find_files(path: Path) -> list[Path]:
    if not path.exists():
        if matches := sorted(map(Path, glob.glob(str(path))), key=_natural_key):
            return [file for match in matches if match.exists() for file in _find_files(match)]
        raise FileNotFoundError(f"There is no file or folder {str(path)!r}.")
    if path.name in ("fid", "ser", "2rr"):
        raise ValueError(f"{path} is an FID or a 2-D experiment, but {NEEDS_SPECTRUM}.")
    if path.is_file():
        return [path]
    if is_bruker(path):
        return [find_processed(path)]
    files = [file for file in path.iterdir() if file.suffix.lower() in SUFFIXES.split()]
    folders = [folder for folder in path.iterdir() if folder.is_dir()]
    folders += [inner for folder in folders if not is_bruker(folder) for inner in folder.glob("*/")]
    entries = [*filter(Path.is_file, files), *filter(is_bruker, folders)]
    entries = [entry for entry in entries if not NOT_SPECTRA.match(entry.name)]
    if not entries:
        raise ValueError(f"{path} holds no Bruker experiment and no file ending in {SUFFIXES}.")
    return [file for entry in sorted(entries, key=_natural_key) for file in _find_files(entry)]


def _natural_key(path: Path) -> list[str | int]:
    parts = re.split(r"(\d+)", str(path).casefold())
    return [int(part) if i % 2 else part for i, part in enumerate(parts)]


def _file_names(files: list[Path]) -> list[str]:
    """Return the shortest names that tell the files apart."""
    whole = [Path(os.path.abspath(file)) for file in files]
    short = [
        Path(re.sub(r"[\\/]pdata[\\/]\w+$", "", str(file.parent)))
        if file.name == "1r"
        else file.with_suffix("")
        for file in whole
    ]
    places = short if len(set(short)) == len(set(whole)) else whole
    # An experiment's number says little without the sample's folder.
    samples = {place.parent for place, file in zip(short, whole, strict=True) if file.name == "1r"}
    depths = range(1 + (len(samples) > 1), max(len(place.parts) for place in places) + 1)
    options = (["/".join(place.parts[-depth:]) for place in places] for depth in depths)
    return next(names for names in options if len(set(names)) == len(set(places)))


def _read_file(file: Path) -> list[Trace]:
    """Return the file's spectra on rising axes; every complaint gets the file's name."""
    try:
        if file.name == "1r":
            traces = read_bruker(file)
        else:
            text = read_text(file)
            traces = read_jcamp(text) if is_jcamp(text) else read_delimited(text)
        for trace in traces:
            Spectra(trace.axis, trace.values)  # the one validation
    except ValueError as error:
        raise ValueError(f"{file}: {str(error).rstrip('.')}.") from None
    return [
        t._replace(axis=t.axis[::-1], values=t.values[::-1]) if t.axis[0] > t.axis[-1] else t
        for t in traces
    ]


def _common_unit(found: list[tuple[Path, Trace]]) -> str:
    units = {trace.unit: file for file, trace in found if trace.unit}
    if len(units) > 1:
        examples = " and ".join(f"{file} is in {unit}" for unit, file in units.items())
        raise ValueError(f"The axes have different units: {examples}.")
    nuclei = {trace.nucleus: file for file, trace in found if trace.nucleus}
    if len({"".join(sorted(nucleus.upper())) for nucleus in nuclei}) > 1:  # 1H is also written H1
        examples = ", ".join(f"{nucleus} in {file}" for nucleus, file in nuclei.items())
        warnings.warn(f"Spectra of different nuclei do not mix: {examples}.", stacklevel=3)
    return next(iter(units), "")


def _common_axis(found: list[tuple[Path, Trace]]) -> Array:
    low, high = -np.inf, np.inf
    for file, (axis, *_) in found:
        if max(low, axis[0]) >= min(high, axis[-1]):
            raise ValueError(
                f"{file} spans {axis[0]:g} to {axis[-1]:g}, which does not overlap the "
                f"{low:g} to {high:g} that the spectra before it share."
            )
        low, high = max(low, axis[0]), min(high, axis[-1])
    slack = 1e-9 * (high - low)
    inside = (t.axis[(t.axis >= low - slack) & (t.axis <= high + slack)] for _, t in found)
    return max(inside, key=len)


def _resample(trace: Trace, axis: Array) -> Array:
    if np.array_equal(trace.axis, axis):
        return trace.values
    values: Array = scipy.interpolate.CubicSpline(trace.axis, trace.values)(axis)
    return values
