"""The one validation step: each bad input gets a ValueError that names its cause."""

from collections.abc import Collection
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.types import Array


def as_real_array(values: ArrayLike, name: str) -> Array:
    """Return finite real `values` in float64. It may be the caller's array: do not write to it."""
    try:
        array: Any = np.ma.asanyarray(values)
        if not np.iscomplexobj(array):
            array = array.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise ValueError(f"{name} must be a rectangular array of numbers: {error}") from error
    if np.iscomplexobj(array):
        raise ValueError(f"{name} is complex: pass its real part, after phasing if it needs it.")
    if array.size == 0:
        raise ValueError(f"{name} is empty (shape {array.shape}): pass at least one sample.")
    data = np.asarray(array.data, order="C")
    missing = ~np.isfinite(data)
    if np.ma.is_masked(array):
        missing |= array.mask
    if missing.any():
        first = tuple(int(i) for i in np.unravel_index(missing.argmax(), missing.shape))
        raise ValueError(
            f"{name} has {missing.sum()} NaN, infinite or masked entries, the first at {first}: "
            "remove those samples or fill them in."
        )
    return data


def check_mixtures(X: ArrayLike, n_sources: int | None) -> Array:
    """Return X as a float64 array of shape (channels, samples) that can hold `n_sources`."""
    data = as_real_array(X, "X")
    if data.ndim != 2:
        raise ValueError(
            f"X is {data.ndim}-D, but must be 2-D (channels, samples): "
            "stack several mixtures, one per row."
        )
    m, t = data.shape
    if m > 10 * t:
        raise ValueError(
            f"X has {m} channels and only {t} samples, so it looks transposed: pass X.T."
        )
    if (data == data[:, :1]).all():
        kind = "constant" if data.any() else "all zero"
        raise ValueError(f"X is {kind} in every channel: pass mixtures that vary between samples.")
    if n_sources is not None:
        check_count(n_sources, "n_sources")
        if n_sources > min(m, t):
            raise ValueError(
                f"n_sources={n_sources} is more sources than X has "
                f"{'channels' if m <= t else 'samples'} ({min(m, t)}): "
                "ask for fewer sources, or add mixtures."
            )
    return data


def check_count(value: object, name: str, least: int = 1) -> None:
    """Refuse anything but a whole number of at least `least`."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}.")


def check_positive(value: object, name: str) -> None:
    """Refuse anything but a finite number above zero."""
    if isinstance(value, bool) or not isinstance(value, Real) or not 0 < float(value) < np.inf:
        raise ValueError(f"{name} must be a positive finite number, not {value!r}.")


def check_choice(value: object, name: str, choices: Collection[str]) -> None:
    """Refuse anything but one of `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
