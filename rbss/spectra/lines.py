"""Spectra seen at the scale of their lines, where baselines and artefacts do not count."""

import numpy as np
import scipy

from rbss.core.gaps import bridge
from rbss.core.linalg import column_energies
from rbss.core.noise import mad
from rbss.core.types import Array


def without_artefacts(X: Array) -> Array:
    """Remove spikes, towards which no neighbour rises, and bursts as rough as white noise."""
    level = scipy.ndimage.median_filter(X, (1, 5))
    slope = scipy.ndimage.morphological_gradient(level, (1, 9))
    smooth = np.where(np.abs(X - level) > 5 * (slope + mad(np.diff(X))[:, None]), level, X)
    steps = np.diff(smooth, prepend=smooth[:, :1])
    first, second = (
        scipy.ndimage.convolve1d(column_energies(d), np.ones(9))
        for d in (steps, np.diff(steps, append=0))
    )
    # second / first is 3 for white noise, and below 2 for a line that is two points wide.
    rough = (second > 2.2 * first) & (first > 25 * np.median(first))
    rough = scipy.ndimage.binary_dilation(rough, iterations=6)
    return smooth if rough.mean() > 0.5 else bridge(smooth, rough)


def line_width(X: Array) -> float:
    """Return the typical full width at half height of the prominent peaks, in points."""
    X = scipy.ndimage.uniform_filter1d(X, 3)
    found = [scipy.signal.find_peaks(x, prominence=0.1 * np.ptp(x), width=0)[1] for x in X]
    widths, heights = (np.hstack([f[key] for f in found]) for key in ("widths", "prominences"))
    if not len(widths):
        return 0
    return max(float(np.quantile(widths, 0.4, weights=heights, method="inverted_cdf")), 2)


def line_curvature(X: Array, width: float) -> Array:
    """Return minus the second derivative of each row, smoothed to suit lines of this width."""
    blurred = scipy.ndimage.gaussian_filter1d(X, max(width / 3, 1), mode="nearest")
    return np.pad(-np.diff(blurred, 2), ((0, 0), (1, 1)))


def local_power(X: Array, width: float) -> Array:
    """Return the mean square of each row over `width` points around each point."""
    power: Array = scipy.ndimage.uniform_filter1d(X**2, max(int(width), 1))
    return power


def noise_power(curvature: Array, width: float) -> Array:
    """Return each row's noise variance, from its quiet stretches: crowded spectra have few."""
    power = local_power(curvature, 4 * width)
    return np.asarray(np.maximum(2 * np.quantile(power, 0.15, axis=1), 1e-8 * power.max()))
