"""What the quiet columns tell: each channel's noise level, and any constant offset."""

from typing import NamedTuple

import numpy as np

from rbss.core.linalg import column_energies, unit_columns
from rbss.core.noise import GAUSSIAN_QUARTILE, chi_squared, lowest_cluster, noise_levels
from rbss.core.types import Array

FLOOR = 1e-11  # the noise level of exact data, relative to their largest entry


class Background(NamedTuple):
    """``(X - offset) / gains`` has noise of level `noise` in every channel. Both are (m, 1).

    `is_noise` is false when even the quietest columns hold signal, so that `noise` is a guess.
    """

    offset: Array
    gains: Array
    noise: float
    is_noise: bool


def measure_background(X: Array) -> Background:
    """Measure the noise around zero, or around an offset if the quiet columns gather there."""
    X = X[:, :: max(1, X.shape[1] // 2048)]
    floor = max(_rounding(X), FLOOR)
    offset = np.zeros((len(X), 1))
    plain, quiet = _around(X, offset, floor)
    for _ in range(6):
        shift = quiet.mean(axis=1, keepdims=True)
        if np.sum(shift**2) <= np.sum(quiet.var(axis=1)) / 4:
            break
        offset = offset + shift
        moved = X - offset
        energies = column_energies(moved)
        quiet = moved[:, energies <= lowest_cluster(energies, len(X))]
    if offset.any():
        centred, quiet = _around(X, offset + quiet.mean(axis=1, keepdims=True), floor)
        # In exact data a source with one amplitude repeats a point too, but less often.
        exact = 2 * quiet.shape[1] > X.shape[1] and centred.noise < 1e-3 * plain.noise
        if exact or (centred.is_noise and 100 * FLOOR < centred.noise < 0.5 * plain.noise):
            return centred
    return plain


def _around(X: Array, offset: Array, floor: float) -> tuple[Background, Array]:
    """Return the background about `offset`, and its quiet columns."""
    m = len(X)
    X = X - offset
    levels = np.maximum(noise_levels(X), floor)[:, None]
    energies = column_energies(X / levels)
    quiet = X[:, energies <= np.maximum(chi_squared(m, 0.99), np.sort(energies)[:16][-1])]
    is_noise = _unrelated(quiet)
    noise = float(np.sqrt(np.mean(levels**2)))
    gains = levels / noise if is_noise else np.ones((m, 1))
    return Background(offset, gains, noise, is_noise), quiet


def measure_roughness(X: Array) -> tuple[Array, float]:
    """Return the gains and the noise level of spectra, from their second differences."""
    bends = np.diff(X, 2)
    rough = np.flatnonzero(column_energies(bends) > FLOOR**2)  # a clipped stretch has no noise
    if not len(rough):
        return np.ones((len(X), 1)), FLOOR
    bends = bends[:, rough[:: 1 + len(rough) // 2048]]
    gains = np.ones((len(X), 1))
    for _ in range(3):
        energies = column_energies(bends / gains)
        typical = bends[:, energies <= np.quantile(energies, 0.7)]
        levels = np.sqrt(np.mean(typical**2, axis=1, keepdims=True) / 6)
        level = np.sqrt(np.mean(levels**2))
        gains = np.maximum(levels / level, 0.01)
    # Peaks touch a quartile less than a mean, but that of low counts is zero.
    quartiles = np.quantile(np.abs(bends), 0.25, axis=1) / (6**0.5 * GAUSSIAN_QUARTILE)
    noise = max(float(np.sqrt(np.mean(quartiles**2))), float(level) / 4, FLOOR)
    return gains if _unrelated(typical) else np.ones_like(gains), noise


def _unrelated(columns: Array) -> bool:
    """Tell noise from weak signal, which ties the channels together."""
    m, count = columns.shape
    channels = unit_columns(columns.T)
    ties = (np.sum((channels.T @ channels) ** 2) - m) / max(m * (m - 1), 1)
    return bool(ties < 3 / count + 0.01)


def _rounding(X: Array) -> float:
    """Return the noise that rounding to whole counts adds, which zeroed columns do not show."""
    values = np.abs(X[:, :256])
    step = values[values > FLOOR].min(initial=1)
    counts = values / step
    is_counts = 16 < counts.max() < 1e9 and np.allclose(counts, counts.round(), rtol=0, atol=1e-5)
    return float(0.35 * step) if is_counts else 0.0
