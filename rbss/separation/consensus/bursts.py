"""Bursts in spectra: stretches that are corrupted in every channel."""

import numpy as np
import scipy

from rbss.core.linalg import column_energies, left_inverse, unit_columns
from rbss.core.types import Array, Mask
from rbss.separation.consensus.spikes import usual_energy


def find_bursts(X: Array, noise: float) -> Mask:
    """Return the stretches of despiked spectra X that no peak could make, without knowing A.

    A burst bends in a new direction at each sample, whereas a peak keeps its direction.
    """
    m = len(X)
    slopes = np.diff(X, prepend=X[:, :1], append=X[:, -1:])
    bends = np.diff(slopes)
    steep, bent = column_energies(slopes)[1:], column_energies(bends)
    areas = _areas(bends, 1)
    least = 100 * usual_energy(bent / 6, m * noise**2)
    peaks = above_baseline(X)
    levels = column_energies(peaks)
    visible = 2e-3 * np.quantile(scipy.ndimage.minimum_filter1d(levels, 3), 0.99)
    # Counting noise is ragged too, but it is too small beside its peak to turn the peak itself.
    veering = _pooled(_areas(peaks, 8), 9) > 0.25 * _pooled(levels, 9)
    ragged = _pooled(areas, 5) > np.maximum(_pooled(steep, 5), np.maximum(least, visible))
    turning = _pooled(areas, 11) > np.maximum(0.5 * _pooled(bent, 11), least)
    turning &= veering & (_pooled(steep, 11) > visible / 4)
    bursts = _grow(ragged & veering, bent > np.maximum(np.maximum(least, visible), steep / 2), 2)
    bursts |= _grow(turning, (areas > 0.2 * bent) & (areas > least), 2) & near(turning, 12)

    # The instrument's line shape gives a burst tails, which are collinear and pass for a source.
    edges = scipy.ndimage.maximum_filter1d(steep * bursts, 7)
    bursts |= (edges > 0) & (steep > edges / 20)
    tails = steep * (steep > 4 * m * noise**2)
    bursts |= _downhill(bursts, tails) | _downhill(bursts[::-1], tails[::-1])[::-1]
    return bursts


def _downhill(starts: Mask, heights: Array) -> Mask:
    """Extend `starts` to the right for as long as `heights` keep falling."""
    stops = starts | (np.diff(heights, prepend=0) >= 0)
    return starts[np.maximum.accumulate(np.arange(len(starts)) * stops)]


def near(mask: Mask, margin: int) -> Mask:
    """Widen a mask by `margin` samples on each side."""
    widened: Mask = scipy.ndimage.maximum_filter1d(mask, 2 * margin + 1)
    return widened


def find_outside(X: Array, mixing: Array, bursts: Mask) -> Mask:
    """Return the stretches that lie well outside the span of A: a slight misfit is not flagged."""
    m, n = mixing.shape
    if m == n:
        return _find_cancelling(X, unit_columns(mixing), bursts)
    basis = np.linalg.qr(mixing)[0]
    outside = _pooled(column_energies(above_baseline(X - basis @ (basis.T @ X))), 3)
    total = _pooled(column_energies(above_baseline(X)), 3)
    stray = outside / (1 - n / m)  # what a random artefact would have in all
    fitting = stray < 0.03 * total
    top = np.quantile(total * fitting, 0.99) + 1e-12 * total.max()
    floor = np.median(outside)
    on_peaks = stray[(stray < 0.1 * total) & (total > top / 4)]  # their noise is no artefact
    least = max(1e-3 * top, 3 * float(np.median(on_peaks)) if len(on_peaks) else 0)
    seeds = (outside > 30 * floor) & (stray > np.maximum(0.25 * total, least))
    return _grow(seeds, bursts | ((outside > 4 * floor) & ~fitting & (stray > 1e-4 * top)), 1)


def _find_cancelling(X: Array, mixing: Array, bursts: Mask) -> Mask:
    """Confirm bursts when A is square: what points anywhere unmixes into sources that cancel."""
    unmixing = left_inverse(mixing)
    expected = np.sum(unmixing**2) / len(mixing)
    if expected < 4:  # A is too near orthogonal to tell
        return bursts
    slopes = np.diff(X, append=X[:, -1:])
    mixed, unmixed = (_pooled(column_energies(Y), 3) for Y in (slopes, unmixing @ slopes))
    cancelling = (unmixed > np.sqrt(expected) * mixed) & (unmixed > 10 * np.median(unmixed))
    runs = scipy.ndimage.label(bursts)[0]
    confirmed = (
        bursts & (np.bincount(runs, unmixed) > np.sqrt(expected) * np.bincount(runs, mixed))[runs]
    )
    return _grow(confirmed, confirmed | cancelling, 2)


def above_baseline(X: Array) -> Array:
    """Subtract from each row a broken line through the medians of long stretches."""
    t = X.shape[1]
    count = int(np.clip(t // 200, 2, 24))
    width = t // count
    stretches = X[:, : count * width].reshape(len(X), count, width)[:, :, :: 1 + width // 64]
    # One more knot beyond each end carries a slope on to the edge.
    knots = np.pad(np.median(stretches, 2), ((0, 0), (1, 1)), "reflect", reflect_type="odd")
    centres = (np.arange(-1, count + 1) + 0.5) * width
    lines: Array = np.array([np.interp(np.arange(t), centres, row) for row in knots])
    return np.subtract(X, lines, out=lines)


def local_noise(X: Array) -> Array:
    """Return the noise level along the axis, which under a peak of counts is far above the rest.

    It is what a second difference has off the direction of its neighbour, so a peak adds little.
    """
    m, t = X.shape
    if m == 1:
        return np.zeros(t)
    bends = np.diff(X, 2)
    energies = column_energies(bends)
    off = _areas(bends, 1) ** 2 / (np.maximum(energies, np.roll(energies, -1)) + 1e-300)
    typical: Array = scipy.ndimage.median_filter(np.pad(off, 1, mode="edge"), 15)
    typical /= 3 * (m - 1)
    return np.sqrt(typical)


def _areas(columns: Array, lag: int) -> Array:
    """Return the area that each column spans with the one `lag` further on."""
    energies = column_energies(columns)
    dots = np.einsum("ij,ij->j", columns[:, lag:], columns[:, :-lag])
    areas: Array = np.sqrt(np.maximum(energies[lag:] * energies[:-lag] - dots**2, 0))
    return np.pad(areas, (lag // 2, lag - lag // 2))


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
