"""Spikes in spectra: a sample or three, in one channel or a few.

A transform would turn each into many collinear coefficients, a perfect false source.
"""

from typing import NamedTuple

import numpy as np
import scipy

from rbss.core.linalg import column_energies, left_inverse, unit_columns
from rbss.core.types import Array, Indices, Mask
from rbss.separation.consensus.pursuit import pursue


class Suspects(NamedTuple):
    """The k columns (t,) that may hold a spike, and what `size_spikes` needs to know of them.

    `excess` (m, k) is their height over a running median, and `tips` (m, k) over their second
    neighbours. `sharp` (k,) marks those with no flanks, as a peak would have.
    """

    where: Mask
    excess: Array
    tips: Array
    sharp: Mask


def usual_energy(energies: Array, floor: float) -> Array:
    """Return the noise of each stretch: measured noise varies along the axis."""
    usual: Array = scipy.ndimage.percentile_filter(energies, 35, 101)
    return np.maximum(usual, floor)


def find_spikes(X: Array, noise: float) -> Suspects:
    """Find narrow excursions in few channels. A false one, bridged, keeps X = AS true."""
    m, t = X.shape
    tips = scipy.ndimage.convolve1d(X, [-0.5, 0, 1, 0, -0.5], mode="nearest")
    usual = usual_energy(column_energies(tips) / m, noise**2)
    at = np.flatnonzero(
        (np.maximum(tips.max(axis=0), -tips.min(axis=0)) ** 2 > 16 * usual) & (m > 1)
    )

    def median_at(where: Indices) -> Array:
        window = (t - 1) - np.abs((t - 1) - np.abs(where[:, None] + np.arange(-3, 4)))  # mirrored
        return np.array([np.sort(x[window])[:, 3] for x in X])

    heights = np.minimum(np.abs(X[:, at] - median_at(at)), 2 * np.abs(tips[:, at]))
    at = at[heights.max(axis=0) ** 2 > 64 * usual[at]]
    smooth = median_at(at)
    excess, tips = X[:, at] - smooth, tips[:, at]
    flanks = sum(column_energies(median_at((at + lag).clip(0, t - 1)) - smooth) for lag in (-3, 3))
    sharp = column_energies(excess) > 12 * flanks

    def within(values: Array, channels: int) -> Mask:
        ranked = np.sort(values**2, axis=0)
        held: Mask = ranked[:-channels].sum(axis=0) < 0.05 * ranked[-1] + 3 * m * usual[at]
        return held

    # A median treats the channels of a peak unalike, so only a sharp column is judged by it.
    kept = within(tips, min(1 + m // 6, 3)) | (sharp & within(excess, min(m // 2, 3) or 1))
    where = np.zeros(t, dtype=bool)
    where[at[kept]] = True
    return Suspects(where, excess[:, kept], tips[:, kept], sharp[kept])


def size_spikes(X: Array, suspects: Suspects, mixing: Array, noise: float) -> Array:
    """Return the spikes (m, t): the suspects' entries that single channels explain better than A.

    The tip of a narrow peak is no spike: it has flanks, and lies in the span of A.
    """
    m, n = mixing.shape
    where, excess, tips, sharp = suspects
    energies = column_energies(tips)
    outside = column_energies(tips - mixing @ (left_inverse(mixing) @ tips))
    foreign = sharp | (outside > 0.01 * energies + 9 * m * noise**2)
    atoms = np.hstack([unit_columns(mixing), np.eye(m)])
    variances = np.where(foreign, noise**2 + 1e-4 * energies, np.inf)
    spikes = pursue(atoms.T @ excess, atoms.T @ atoms, variances, max(min(m // 2, 4), 1))[n:]
    hit = np.zeros(X.shape, dtype=bool)
    hit[:, where] = (spikes != 0) & (2 * column_energies(spikes) > column_energies(excess))

    # Unmixing magnifies what is left of a spike, and on a peak a median leaves too much.
    heights = np.zeros_like(X)
    for i in np.flatnonzero(hit.any(axis=1)):
        at = np.flatnonzero(hit[i])
        around = np.flatnonzero(scipy.ndimage.maximum_filter1d(hit[i], 9) & ~hit[i])
        heights[i, at] = X[i, at] - scipy.interpolate.CubicSpline(around, X[i, around])(
            at.clip(around[0], around[-1])
        )
    return heights
