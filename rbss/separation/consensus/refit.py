"""A by regression, once it is known which sources each sample holds."""

import numpy as np

from rbss.core.linalg import column_energies, unit_columns
from rbss.core.noise import mad
from rbss.core.types import Array, Mask
from rbss.separation.consensus.background import FLOOR
from rbss.separation.consensus.cells import MOST
from rbss.separation.consensus.explain import Explanation, explain

MAX_REFITS = 16


def refit(
    columns: Array, mixing: Array, noise: float, repair: bool, zeros: int
) -> tuple[Array, float, Explanation]:
    """Alternate `explain` with least squares for A: the oracle's fit, on the detected supports.

    It stops when a step moves A by less than A's own statistical error. Return A, the noise level
    and the last explanation.
    """
    for _ in range(MAX_REFITS):
        found = explain(columns, mixing, noise, True, repair, zeros)
        codes = found.codes
        if len(codes) == len(mixing):  # any square A fits a full code, which only slows the steps
            codes = codes * ~codes.all(axis=0)
        products = columns @ codes.T - found.spikes @ codes[:, found.spiked].T
        gram = codes @ codes.T
        step = np.linalg.lstsq(gram, (products - mixing @ gram).T, rcond=1e-14)[0].T
        mixing = unit_columns(mixing + step)
        # In exact data what passed for noise was the error of A, and it shrinks with every step.
        left = _noise_left(columns[:, :MOST], mixing, codes[:, :MOST] != 0)
        if left < 0.6 * noise:
            noise = left
        elif np.sum(step @ gram * step) < mixing.size * noise**2 / 2 + 1e-20 * gram.trace():
            break
    return mixing, noise, found


def _noise_left(columns: Array, mixing: Array, active: Mask) -> float:
    """Return the noise level that samples with one active source show around their column."""
    single = np.flatnonzero(active.sum(axis=0) == 1)[:256]
    if len(mixing) == 1 or not len(single):
        return np.inf
    some = columns[:, single]
    misses = column_energies(some - mixing @ (mixing.T @ some * active[:, single]))
    return max(float(np.sqrt(misses.mean() / (len(mixing) - 1))), FLOOR)


def regress(columns: Array, sources: Array) -> tuple[Array, float]:
    """Fit each channel to known sources by least absolute error; return A and the noise level."""
    step = max(1, columns.shape[1] // MOST)
    columns, sources = columns[:, ::step], sources[:, ::step]
    n = len(sources)
    products = (sources[:, None] * sources).reshape(n * n, -1).T
    weights = np.ones_like(columns)
    for _ in range(12):
        grams = (weights @ products).reshape(-1, n, n)
        mixing = np.linalg.solve(grams, ((weights * columns) @ sources.T)[..., None])[..., 0]
        residual = columns - mixing @ sources
        noise = max(float(mad(residual[:, :256], axis=None)), FLOOR)
        weights = 1 / np.maximum(np.abs(residual), noise)
    return unit_columns(np.asarray(mixing, float)), noise
