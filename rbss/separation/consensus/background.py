"""What the quiet columns tell: each channel's noise level, and any constant offset."""

from typing import NamedTuple

import numpy as np

from rbss.core.linalg import column_energies, unit_columns
from rbss.core.noise import chi_squared, lowest_cluster, noise_levels
from rbss.core.types import Array

FLOOR = 1e-11  # the noise level of exact data, relative to their largest entry


class Background(NamedTuple):
    """``(X - offset) / gains`` has noise of level `noise` in every channel. Both are (m, 1)."""

    offset: Array
    gains: Array
    noise: float


def measure_background(X: Array) -> Background:
    """Measure the noise around zero, or around an offset if the quiet columns gather there."""
    X = X[:, :: max(1, X.shape[1] // 2048)]
    offset = np.zeros((len(X), 1))
    plain, _, quiet = _around(X, offset)
    for _ in range(6):
        shift = quiet.mean(axis=1, keepdims=True)
        if np.sum(shift**2) <= np.sum(quiet.var(axis=1)) / 4:
            break
        offset = offset + shift
        moved = X - offset
        energies = column_energies(moved)
        quiet = moved[:, energies <= lowest_cluster(energies, len(X))]
    if offset.any():
        centred, is_noise, _ = _around(X, offset + quiet.mean(axis=1, keepdims=True))
        if centred.noise < (0.7 if is_noise else 1e-3) * plain.noise:
            return centred
    return plain


def _around(X: Array, offset: Array) -> tuple[Background, bool, Array]:
    """Return the background about `offset`, whether its quiet columns are noise, and those."""
    m = len(X)
    X = X - offset
    levels = np.maximum(noise_levels(X), FLOOR)[:, None]
    energies = column_energies(X / levels)
    quiet = X[:, energies <= max(chi_squared(m, 0.99), np.sort(energies)[:16][-1])]
    # With no noise-only columns the quiet ones are weak signal, which ties the channels together.
    channels = unit_columns(quiet.T)
    ties = (np.sum((channels.T @ channels) ** 2) - m) / max(m * (m - 1), 1)
    is_noise = bool(ties < 3 / quiet.shape[1] + 0.01)
    noise = float(np.sqrt(np.mean(levels**2)))
    return (
        Background(offset, levels / noise if is_noise else np.ones((m, 1)), noise),
        is_noise,
        quiet,
    )
