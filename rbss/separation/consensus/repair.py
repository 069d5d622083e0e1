"""Corrupted entries, found and filled in by morphological component analysis."""

import numpy as np

from rbss.core.linalg import column_energies, column_norms, unit_columns
from rbss.core.noise import GAUSSIAN_QUARTILE, chi_squared, mad
from rbss.core.transforms import Transform
from rbss.core.types import Array, Mask
from rbss.separation.consensus.background import FLOOR
from rbss.separation.consensus.pursuit import WORTH, pursue

FALL = 0.75  # of the threshold at each step: any faster, and it outruns the filling of the gaps
MAX_STEPS = 150
LOUD = 4  # noise levels


def repair(
    X: Array, transform: Transform, coherence: float, mixing: Array | None
) -> tuple[Array, Mask]:
    """Return X (m, t) without its outliers, and the samples that were lost in every channel.

    Each step fits the coefficients above a threshold, flags the entries that this fit misses by
    more than the threshold, and fills them in from the fit. As the threshold falls, each feature
    goes to the side on which it is taller. `coherence` is a unit spike's largest coefficient.
    """
    m, t = X.shape
    ratio = min(1.5, 0.85 / coherence)  # a spike must be flagged before its coefficients are kept
    peaky = ratio < 1.5  # the atoms are so short that a source's own details look like spikes
    known = np.zeros(t, dtype=bool)
    if mixing is not None and m > mixing.shape[1]:
        X, known = _use_spare_channels(X, mixing)
    cleaned, fit = X * ~known, np.zeros_like(X)
    level = max(column_norms(transform.forward(cleaned)).max(), column_norms(cleaned).max())
    lowest = FLOOR * (np.median(np.abs(X)) or np.abs(X).max() or 1)
    for _ in range(MAX_STEPS):
        sources, floor = sparse_fit(cleaned, transform, mixing, level)
        before, fit = fit, sources if mixing is None else mixing @ sources
        residual = X - fit
        weak = np.quantile(np.abs(residual[:, :: 1 + t // 512]), 0.25, axis=1, keepdims=True)
        noise = np.maximum(weak / GAUSSIAN_QUARTILE, max(floor / 6 / np.sqrt(m), lowest))
        previous, level = level, np.clip(max(floor, lowest), FALL * level, level)
        # Many outliers hold the threshold up by looking like noise. Then the residual decides.
        limit = ratio * level if peaky or level < 0.9 * previous else 0
        flagged = _flag(residual, LOUD * noise, limit, mixing if peaky else None) | known
        cleaned = np.where(flagged, fit, X)
        if level > 0.97 * previous and np.mean(((fit - before) / noise) ** 2) < 0.02:
            break
    return cleaned, flagged.sum(axis=0) == m


def sparse_fit(
    X: Array, transform: Transform, mixing: Array | None, level: float | None
) -> tuple[Array, float]:
    """Return the sources built of coefficients above `level`, and the level that noise reaches.

    With no `level` it uses the latter. With no `mixing` the channels stand for the sources, and
    share their coefficients' places, which keeps X = AS true whatever A is.
    """
    coefficients = transform.forward(X)
    energies = column_energies(coefficients)
    if mixing is None:
        variance = np.quantile(energies, 0.25) / chi_squared(len(X), 0.25)
        floor = float(np.sqrt(variance * chi_squared(len(X), 0.999)))
        return X - transform.inverse(coefficients * (energies < (level or floor) ** 2)), floor
    unmixing = np.linalg.pinv(mixing)
    dense, correlations = unmixing @ coefficients, mixing.T @ coefficients
    some = dense[:, :: 1 + len(energies) // 2048]
    floor = float(np.sqrt(WORTH) * (mad(some) / np.linalg.norm(unmixing, axis=1)).min())
    variances = np.full(len(energies), (level or floor) ** 2 / WORTH)
    # A stripe is sparse in a 2-D transform too, but it stands in one channel and not along A.
    off_axis = energies - (coefficients**2).max(axis=0)
    off_source = energies - (correlations**2).max(axis=0)
    reach = (level or 0) ** 2 - 4 * floor**2  # near the floor, only chance matches are left
    variances[off_axis < np.minimum(reach, 0.3 * (off_source - floor**2))] = np.inf
    codes = pursue(correlations, mixing.T @ mixing, variances, len(dense))
    return unmixing @ X - transform.inverse(dense - codes), floor


def _flag(residual: Array, loud: Array, limit: float, mixing: Array | None) -> Mask:
    """Flag the entries that stand out of a suspect column, or all of it if that is not enough.

    A narrow peak is much like a spike. Given `mixing`, it is spared for lying along a source.
    """

    def suspect(columns: Array) -> Mask:
        energies = column_energies(columns)
        if mixing is not None:
            energies -= ((mixing.T @ columns) ** 2).max(axis=0)
            energies = np.maximum(energies, (columns**2).max(axis=0))
        return np.logical_and(energies > limit**2, (np.abs(columns) > loud).any(axis=0))

    flagged, suspects = np.zeros(residual.shape, dtype=bool), suspect(residual)
    sizes = np.abs(residual[:, suspects] / loud)
    spikes = sizes > np.maximum(1, 5 * np.sort(sizes, axis=0)[(len(sizes) - 1) // 2])
    flagged[:, suspects] = spikes | suspect(residual[:, suspects] * ~spikes) | ~spikes.any(axis=0)
    return flagged


def _use_spare_channels(X: Array, mixing: Array) -> tuple[Array, Mask]:
    """Subtract the spikes that explain what lies outside the span of A; mark the other strays."""
    m, n = mixing.shape
    projector = np.eye(m) - mixing @ np.linalg.pinv(mixing)
    outside, atoms = projector @ X, unit_columns(projector)
    energies = column_energies(outside)
    variances = np.quantile(energies, 0.25) / chi_squared(m - n, 0.25)
    variances += 1e-4 * column_energies(np.clip(X, *np.quantile(X, [0.001, 0.999]))) / m
    strays = energies > variances * chi_squared(m - n, 1 - 1e-6)
    at = np.flatnonzero(strays)
    codes = pursue(atoms.T @ outside[:, at], atoms.T @ atoms, variances[at], min((m - n) // 2, 8))
    fits = column_energies(outside[:, at] - atoms @ codes) < variances[at] * chi_squared(
        m - n, 0.999
    )
    strays[at[fits]] = False
    X = X.copy()
    X[:, at[fits]] -= codes[:, fits] / np.maximum(column_norms(projector), 1e-6)[:, None]
    return X, strays
