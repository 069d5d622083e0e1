"""Noise levels."""

import numpy as np
import scipy

from rbss.core.linalg import unit_columns
from rbss.core.types import Array

GAUSSIAN_MAD = 0.6744897501960817  # the upper quartile of a standard normal law
GAUSSIAN_QUARTILE = 0.31863936396437514  # a quarter of its magnitudes lie below this


def mad(values: Array, axis: int | None = -1) -> Array:
    """Return the median absolute deviation, scaled to estimate a Gaussian's standard deviation."""
    deviations = np.abs(values - np.median(values, axis=axis, keepdims=True))
    spread: Array = np.median(deviations, axis=axis, overwrite_input=True) / GAUSSIAN_MAD
    return spread


def chi_squared(dof: Array | float, level: float) -> Array:
    """Return the energy under which a share `level` of unit Gaussian vectors of size `dof` fall."""
    quantile: Array = 2 * scipy.special.gammaincinv(np.divide(dof, 2), level)
    return quantile


def lowest_cluster(energies: Array, dof: int) -> float:
    """Return the top of the lowest group of `energies` that is as tight as Gaussian noise.

    The median of all of them is an outlier past 50% corruption, so the group grows from below,
    and stops at the first energy that is too far above the group's own median.
    """
    ranked = np.sort(energies)
    spread = chi_squared(dof, 0.999) / chi_squared(dof, 0.5)
    ends = np.append(ranked[1:] > spread * ranked[np.arange(len(ranked) - 1) // 2], True)
    least = min(max(16, len(ranked) // 100), len(ranked) - 1)
    return float(ranked[least + ends[least:].argmax()])


def noise_levels(X: Array) -> Array:
    """Return each channel's noise level, from the columns of X (m, t) that hold nothing else.

    When there are no such columns it is an overestimate, the size of the weakest ones.
    """
    m, t = X.shape
    columns = X[:, :: max(1, t // 2048)]
    squares = columns**2
    variances: Array = np.ones(m)
    for _ in range(3):
        energies = (1 / variances) @ squares
        quiet = energies <= lowest_cluster(energies, m)
        variances = squares @ quiet / quiet.sum()
        if not variances.any():
            return np.zeros(m)
        variances = np.maximum(variances, 1e-4 * (np.median(variances) or variances.mean()))
    levels: Array = np.sqrt(variances)
    levels *= _disorder(columns[:, np.flatnonzero(quiet)[:64]] / levels[:, None])
    return levels


def _disorder(columns: Array) -> float:
    """Return 1 for columns that point anywhere, as noise does, and less as they line up."""
    m, count = columns.shape
    if m == 1 or count < 8:
        return 1.0
    directions = unit_columns(columns)
    nearest = np.sort((directions.T @ directions) ** 2, axis=1)[:, -2]
    by_chance = scipy.special.betaincinv((m - 1) / 2, 0.5, np.log(2) / count)
    return float(np.clip(3 * np.sqrt(max(1 - np.median(nearest), 0) / by_chance), 1e-6, 1))
