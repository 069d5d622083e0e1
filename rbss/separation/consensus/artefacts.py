"""Spikes and bursts in spectra, found on their own axis before a transform smears them."""

import numpy as np
import scipy

from rbss.core.gaps import bridge
from rbss.core.linalg import column_energies, unit_columns
from rbss.core.types import Array, Mask
from rbss.separation.consensus.pursuit import pursue


def find_rough(X: Array, noise: float) -> tuple[Mask, Array, Mask]:
    """Return the columns with a spike, their excess (m, k), and the columns in a burst.

    Neither test needs A. A spike is narrow and stands in few channels. A burst bends more than it
    climbs, and in a new direction at each sample, whereas a narrow peak keeps its direction.
    A false alarm costs the estimate of A little, since bridging it keeps X = AS true.
    """
    m = len(X)
    smooth = np.array([scipy.ndimage.median_filter(x, 7, mode="mirror") for x in X])
    spiky = _find_spikes(X, smooth, noise)
    despiked = bridge(X, spiky)
    slopes = np.diff(despiked, prepend=despiked[:, :1], append=despiked[:, -1:])
    bends = np.diff(slopes)
    steep, bent = column_energies(slopes)[1:], column_energies(bends)
    dots = np.einsum("ij,ij->j", bends[:, 1:], bends[:, :-1])
    areas = np.append(np.sqrt(np.maximum(bent[1:] * bent[:-1] - dots**2, 0)), 0)
    least = 100 * _usual(bent / 6, m * noise**2)
    visible = 4e-3 * np.quantile(column_energies(above_baseline(smooth)), 0.99)
    ragged = _pooled(areas, 5) > np.maximum(_pooled(steep, 5), np.maximum(least, visible))
    turning = _pooled(areas, 11) > np.maximum(0.5 * _pooled(bent, 11), least)
    turning &= _pooled(steep, 11) > visible / 4
    bursts = _grow(ragged, bent > np.maximum(np.maximum(least, visible), steep / 2), 2)
    bursts |= _grow(turning, (areas > 0.2 * bent) & (areas > least), 2) & near(turning, 12)

    # The instrument's line shape gives a burst tails, which are collinear and pass for a source.
    edges = scipy.ndimage.maximum_filter1d(steep * bursts, 7)
    bursts |= (edges > 0) & (steep > edges / 20)
    tails = steep * (steep > 4 * m * noise**2)
    bursts |= _downhill(bursts, tails) | _downhill(bursts[::-1], tails[::-1])[::-1]
    return spiky, (X - smooth)[:, spiky], bursts


def _find_spikes(X: Array, smooth: Array, noise: float) -> Mask:
    m = len(X)
    # The median finds the spike's own samples. But it treats the channels of a peak unalike, so
    # the count of channels comes from a linear filter, which keeps X = AS true.
    squares = scipy.ndimage.convolve1d(X, [-0.5, 0, 1, 0, -0.5], mode="nearest") ** 2
    usual = _usual(squares.mean(axis=0), noise**2)
    spiky: Mask = (np.minimum((X - smooth) ** 2, 4 * squares).max(axis=0) > 64 * usual) & (m > 1)
    ranked = np.sort(squares[:, spiky], axis=0)
    few = min(1 + m // 6, 3)
    spiky[spiky] = ranked[:-few].sum(axis=0) < 0.05 * ranked[-1] + 3 * m * usual[spiky]
    return spiky


def _usual(energies: Array, floor: float) -> Array:
    """Return the noise of each stretch: measured noise varies along the axis."""
    usual: Array = scipy.ndimage.percentile_filter(energies, 35, 101)
    return np.maximum(usual, floor)


def _downhill(starts: Mask, heights: Array) -> Mask:
    """Extend `starts` to the right for as long as `heights` keep falling."""
    stops = starts | (np.diff(heights, prepend=0) >= 0)
    return starts[np.maximum.accumulate(np.arange(len(starts)) * stops)]


def near(mask: Mask, margin: int) -> Mask:
    """Widen a mask by `margin` samples on each side."""
    widened: Mask = scipy.ndimage.maximum_filter1d(mask, 2 * margin + 1)
    return widened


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
    lines: Array = np.array([np.interp(np.arange(t), centres, y) for y in np.median(stretches, 2)])
    return np.subtract(X, lines, out=lines)


def _pooled(values: Array, width: int) -> Array:
    # A running sum would leave the rounding error of a tall peak in the quiet stretch after it.
    pooled: Array = scipy.ndimage.convolve1d(values, np.full(width, 1 / width))
    return pooled


def _grow(seeds: Mask, allowed: Mask, margin: int) -> Mask:
    """Return the runs of `allowed` that hold a seed, across breaks of twice `margin`."""
    allowed = ~near(~near(allowed, margin), margin)
    runs = scipy.ndimage.label(allowed)[0]
    grown: Mask = allowed & (np.bincount(runs, seeds)[runs] > 0)
    return grown
