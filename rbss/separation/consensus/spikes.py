"""Spikes in spectra: a sample or three, in one channel or a few.

A transform would turn each into many collinear coefficients, a perfect false source.
"""

from typing import NamedTuple

import numpy as np
import scipy

from rbss.core.linalg import column_energies, left_inverse, unit_columns
from rbss.core.types import Array, Mask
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
    smooth = np.array([scipy.ndimage.median_filter(x, 7, mode="mirror") for x in X])
    tips = scipy.ndimage.convolve1d(X, [-0.5, 0, 1, 0, -0.5], mode="nearest")
    usual = usual_energy(column_energies(tips) / m, noise**2)
    tall = np.minimum(np.abs(X - smooth), 2 * np.abs(tips)).max(axis=0) ** 2 > 64 * usual
    at = np.flatnonzero(tall & (m > 1))
    excess, tips = X[:, at] - smooth[:, at], tips[:, at]
    flanks = sum(
        column_energies(smooth[:, (at + lag).clip(0, t - 1)] - smooth[:, at]) for lag in (-3, 3)
    )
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


def size_spikes(suspects: Suspects, mixing: Array, noise: float) -> Array:
    """Return the part of each suspect's excess that single channels explain better than A.

    The tip of a narrow peak is no spike: it has flanks, and lies in the span of A.
    """
    m, n = mixing.shape
    _, excess, tips, sharp = suspects
    energies = column_energies(tips)
    outside = column_energies(tips - mixing @ (left_inverse(mixing) @ tips))
    foreign = sharp | (outside > 0.01 * energies + 9 * m * noise**2)
    atoms = np.hstack([unit_columns(mixing), np.eye(m)])
    variances = np.where(foreign, noise**2 + 1e-4 * energies, np.inf)
    spikes = pursue(atoms.T @ excess, atoms.T @ atoms, variances, max(min(m // 2, 4), 1))[n:]
    return spikes * (2 * column_energies(spikes) > column_energies(excess))
