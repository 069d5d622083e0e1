"""Spikes and bursts in spectra, found on their own axis before a transform smears them."""

import numpy as np
import scipy

from rbss.core.linalg import column_energies, unit_columns
from rbss.core.types import Array, Mask
from rbss.separation.consensus.pursuit import pursue


def find_rough(X: Array, noise: float) -> tuple[Mask, Array, Mask]:
    """Return the columns with a spike, their excess (m, k), and the columns in a burst.

    Neither test needs A. A spike is narrow and stands in one channel. A burst bends more than it
    climbs, and in a new direction at each sample, whereas a narrow peak keeps its direction.
    A false alarm costs the estimate of A little, since bridging it keeps X = AS true.
    """
    m = len(X)
    smooth = np.array([scipy.ndimage.median_filter(x, 7, mode="mirror") for x in X])
    squares = (X - smooth) ** 2
    tallest = squares.max(axis=0)
    others = squares.sum(axis=0) - tallest
    spiky = (tallest > (7 * noise) ** 2) & (others < 0.05 * tallest + 3 * m * noise**2) & (m > 1)

    despiked = np.where(spiky, smooth, X)
    slopes = np.diff(despiked, prepend=despiked[:, :1], append=despiked[:, -1:])
    bends = np.diff(slopes)
    steep, bent = column_energies(slopes)[1:], column_energies(bends)
    dots = np.einsum("ij,ij->j", bends[:, 1:], bends[:, :-1])
    areas = np.append(np.sqrt(np.maximum(bent[1:] * bent[:-1] - dots**2, 0)), 0)
    least = max(
        100 * m * noise**2, 4e-3 * np.quantile(column_energies(above_baseline(smooth)), 0.99)
    )
    seeds = _pooled(areas, 5) > np.maximum(_pooled(steep, 5), least)
    return spiky, (X - smooth)[:, spiky], _grow(seeds, bent > np.maximum(least, steep / 2), 2)


def size_spikes(excess: Array, mixing: Array, noise: float) -> Array:
    """Return the part of each column of `excess` that single channels explain better than A."""
    m, n = mixing.shape
    atoms = np.hstack([unit_columns(mixing), np.eye(m)])
    variances = noise**2 + 1e-4 * column_energies(excess)
    return pursue(atoms.T @ excess, atoms.T @ atoms, variances, max(min(m // 2, 4), 1))[n:]


def find_outside(X: Array, mixing: Array, bursts: Mask) -> Mask:
    """Return the stretches that lie well outside the span of A: a slight misfit is not flagged."""
    m, n = mixing.shape
    if m == n:
        return bursts
    basis = np.linalg.qr(mixing)[0]
    outside = _pooled(column_energies(above_baseline(X - basis @ (basis.T @ X))), 3)
    total = _pooled(column_energies(above_baseline(X)), 3)
    stray = outside / (1 - n / m)  # what a random artefact would have in all
    fitting = stray < 0.03 * total
    top = np.quantile(total * fitting, 0.99) + 1e-12 * total.max()
    floor = np.median(outside)
    seeds = (outside > 30 * floor) & (stray > np.maximum(0.25 * total, 1e-3 * top))
    return _grow(seeds, bursts | ((outside > 4 * floor) & ~fitting & (stray > 1e-4 * top)), 1)


def above_baseline(X: Array) -> Array:
    """Subtract from each row a broken line through the medians of long stretches."""
    t = X.shape[1]
    count = int(np.clip(t // 200, 1, 24))
    width = t // count
    stretches = X[:, : count * width].reshape(len(X), count, width)[:, :, :: 1 + width // 64]
    centres = (np.arange(count) + 0.5) * width
    lines = [np.interp(np.arange(t), centres, row) for row in np.median(stretches, axis=2)]
    return X - np.array(lines)


def _pooled(values: Array, width: int) -> Array:
    # A running sum would leave the rounding error of a tall peak in the quiet stretch after it.
    pooled: Array = scipy.ndimage.convolve1d(values, np.full(width, 1 / width))
    return pooled


def _grow(seeds: Mask, allowed: Mask, margin: int) -> Mask:
    """Return the runs of `allowed`, widened by `margin`, that hold a seed."""
    allowed = scipy.ndimage.maximum_filter1d(allowed, 2 * margin + 1)
    runs = scipy.ndimage.label(allowed)[0]
    grown: Mask = allowed & (np.bincount(runs, seeds)[runs] > 0)
    return grown
