"""Noise levels."""

import numpy as np

from rbss.core.types import Array

GAUSSIAN_MAD = 0.6744897501960817  # the upper quartile of a standard normal law


def mad(values: Array, axis: int | None = -1) -> Array:
    """Return the median absolute deviation, scaled to estimate a Gaussian's standard deviation."""
    deviations = np.abs(values - np.median(values, axis=axis, keepdims=True))
    spread: Array = np.median(deviations, axis=axis, overwrite_input=True) / GAUSSIAN_MAD
    return spread
