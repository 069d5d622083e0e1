"""Checks of the samples and the dictionary."""

from numpy.typing import ArrayLike

from rbss.core.types import Array
from rbss.core.validation import as_real_array


def _as_columns(values: ArrayLike, name: str) -> Array:
    array = as_real_array(values, name)
    if array.ndim not in (1, 2):
        raise ValueError(f"{name} is {array.ndim}-D: flatten each item into one column.")
    return array.reshape(len(array), -1)


def check_dictionary(dictionary: ArrayLike) -> Array:
    """Return the dictionary as a float64 array of shape (features, atoms)."""
    D = _as_columns(dictionary, "dictionary")
    if not D.any():
        raise ValueError("The dictionary is all zero: it needs at least one non-zero atom.")
    return D


def check_samples(X: ArrayLike, shape: tuple[int, ...]) -> Array:
    """Return X as a float64 array (features, samples) that suits a dictionary of this `shape`."""
    data = _as_columns(X, "X")
    if len(data) != shape[0]:
        raise ValueError(
            f"X has shape {data.shape} and the dictionary {shape}, but they need the same number "
            "of rows: samples and atoms are columns, so pass X.T or dictionary.T if they are rows."
        )
    return data
