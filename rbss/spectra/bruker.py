"""Spectra that Bruker's software has processed."""

from pathlib import Path

import numpy as np

from rbss.core.extras import needs_extra
from rbss.spectra.jcamp import labelled_number, records
from rbss.spectra.trace import NEEDS_SPECTRUM, Trace, read_text

TELLTALES = ("1r", "2rr", "procs", "pdata", "fid", "ser")


def is_bruker(folder: Path) -> bool:
    """Tell an experiment, or one of its processed folders, from a folder of spectra."""
    return folder.name == "pdata" or any((folder / name).exists() for name in TELLTALES)


def find_processed(folder: Path) -> Path:
    """Return the `1r` file of an experiment: that of its lowest processing number."""
    found = [path for place in ("1r", "pdata/*/1r", "*/1r") for path in folder.glob(place)]
    if found:
        return min(found, key=lambda path: (len(path.parent.name), path.parent.name))
    if any(any(folder.glob(place)) for place in ("ser", "2rr", "*/2rr", "pdata/*/2rr")):
        raise ValueError(f"{folder} holds a 2-D experiment, but {NEEDS_SPECTRUM}.")
    raise ValueError(f"{folder} holds no 1r file, at most an FID, but {NEEDS_SPECTRUM}.")


def read_bruker(path: Path) -> list[Trace]:
    """Return the spectrum in a `1r` file, with the scale and the axis that `procs` gives it."""
    with needs_extra("spectra"):
        from nmrglue.fileio.bruker import read_pdata_binary
    procs = _parameters(path.with_name("procs"))
    if not procs:
        raise ValueError("the procs file that gives its axis is missing or empty")
    size, offset, width, frequency, exponent = (
        labelled_number(procs, label) for label in ("$SI", "$OFFSET", "$SWP", "$SF", "$NCPROC")
    )
    if width <= 0 or frequency <= 0:
        raise ValueError("SW_p and SF in procs must be positive")
    is_float = labelled_number(procs, "$DTYPP", 0) == 2
    stored = path.stat().st_size / (8 if is_float else 4)
    if stored != size:
        raise ValueError(f"it holds {stored:.0f} points, but procs says {size:.0f}: truncated?")
    big_endian = labelled_number(procs, "$BYTORDP", 0) == 1
    values = read_pdata_binary(str(path), big=big_endian, isfloat=is_float)[1] * 2.0**exponent
    ppm = offset - np.arange(size, dtype=float) * width / frequency / size
    acqus = _parameters(path.absolute().parent.parent.parent / "acqus")
    return [Trace(ppm, values, "ppm", nucleus=acqus.get("$NUC1", "").strip("<>"))]


def _parameters(path: Path) -> dict[str, str]:
    # nmrglue's parser of these files never returns from one that is truncated.
    text = read_text(path) if path.is_file() else ""
    return {label: value for label, value, _ in records(text) if label}
