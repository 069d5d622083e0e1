"""What every file format shares: its text, its units, and the spectrum that it yields."""

import re
from pathlib import Path
from typing import NamedTuple

import numpy as np

from rbss.core.extras import needs_extra
from rbss.core.types import Array

NEEDS_SPECTRUM = "a processed 1-D spectrum is needed (Fourier transformed and phased)"
UNITS = {
    "ppm": r"\bppm\b",
    "cm-1": r"cm\W{0,3}[1¹]|1/cm|wave ?number|raman ?shift",
    "µm": r"micro(meter|metre|n)|\b[uµμ]m\b",
    "nm": r"nanomet|\bnm\b",
    "Hz": r"\bhz\b",
}


class Trace(NamedTuple):
    """One spectrum on its own axis. `name` tells it from others in the same file."""

    axis: Array
    values: Array
    unit: str
    name: str = ""
    nucleus: str = ""


def read_text(path: Path) -> str:
    """Return the text of a file, in the encodings that spreadsheets and instruments write."""
    with needs_extra("spectra"):
        from charset_normalizer import from_bytes
    encodings = ["utf_8", "utf_16", "cp1252", "latin_1"]
    text = str(from_bytes(path.read_bytes(), cp_isolation=encodings, threshold=np.inf).best())
    if "\0" in text:
        raise ValueError("this is a binary file: export it as CSV or JCAMP-DX")
    return text


def axis_unit(label: str) -> str:
    """Return the unit that an axis label names, in one spelling, or an empty string."""
    words = label.lower().replace("_", " ")
    return next((unit for unit, pattern in UNITS.items() if re.search(pattern, words)), "")


def linear_in_amount(values: Array, label: str) -> Array:
    """Convert to absorbance if `label` says transmittance, in which mixtures do not add."""
    if not re.search(r"transmi(tt|ss)|%\s*t\b|\bt\s*[(\[]?%", label.lower()):
        return values
    if values.max() <= 0:
        raise ValueError(f"{label!r} names a transmittance, but no value is above zero")
    full_scale = 100 if values.max() > 2 else 1
    # An opaque band reads zero or less: give it the highest absorbance that was measured.
    absorbance: Array = -np.log10(np.maximum(values, values[values > 0].min()) / full_scale)
    return absorbance
