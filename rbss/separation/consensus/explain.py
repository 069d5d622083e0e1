"""Each sample's explanation, given A: a few sources, perhaps with spikes, or an outlier."""

from typing import NamedTuple

import numpy as np

from rbss.core.linalg import column_energies, left_inverse
from rbss.core.noise import chi_squared, mad
from rbss.core.types import Array, Indices, Mask
from rbss.separation.consensus.pursuit import WORTH, pursue

BELIEVABLE = 1 - 1e-7  # a residual is an outlier's beyond this quantile of the noise
SLIGHT = 1e-4  # and beyond this share of its sample's energy, which is worth keeping
BATCH = 8192  # columns whose temporaries stay in the processor's cache


class Explanation(NamedTuple):
    """Codes (n, t), the flagged samples (t,), and the spikes (m, k) of the k `spiked` samples."""

    codes: Array
    flagged: Mask
    spiked: Indices
    spikes: Array


def explain(
    columns: Array, mixing: Array, noise: float, exact: bool, repair: bool, zeros: int
) -> Explanation:
    """Code each column on the unit columns of `mixing`, or on them and spikes, or flag it.

    The codes are sparse if the sources are `exact`ly so, and plain least squares otherwise.
    `zeros` counts the all-zero columns that were left out.
    """
    m, n = mixing.shape
    gram = mixing.T @ mixing
    unmixing = left_inverse(gram)
    energies = column_energies(columns)
    misfit = _misfit(columns[:, :: 1 + len(energies) // BATCH], mixing, unmixing, noise)
    variances = noise**2 + (1e-12 + misfit) * energies
    believable = variances * chi_squared(max(m - n, 1), BELIEVABLE) + SLIGHT * energies

    codes, inside = np.empty((n, len(energies))), np.empty(len(energies), dtype=bool)
    for start in range(0, len(energies), BATCH):
        batch = slice(start, start + BATCH)
        correlations = mixing.T @ columns[:, batch]
        dense = unmixing @ correlations
        spanned = np.einsum("ij,ij->j", dense, correlations)
        inside[batch] = energies[batch] - spanned <= believable[batch]
        if exact:
            # Pursuit is needed only between the plain cases: one source at most, and all of them.
            limits = WORTH * variances[batch]
            squares = correlations**2
            tallest = squares.max(axis=0)
            clear = dense**2 / unmixing.diagonal()[:, None] > limits
            simple = spanned - tallest < limits
            np.copyto(dense, correlations * (squares >= np.maximum(tallest, limits)), where=simple)
            rest = np.flatnonzero(inside[batch] & ~simple & ~clear.all(axis=0))
            dense[:, rest] = _sparsest(
                correlations[:, rest], gram, variances[batch][rest], clear[:, rest]
            )
        codes[:, batch] = dense

    flagged = ~inside
    if m - n < 2:  # with more spare channels, no outlier falls inside the span by chance
        active = codes != 0 if exact else np.abs(codes) > 2 * mad(codes)[:, None]
        sizes = active.sum(axis=0)
        crowded = sizes > _largest_believable(sizes[inside], n, zeros)
        # The edges of a photograph crowd its sources too, but only outliers unmix into sources
        # that cancel.
        gains = column_energies(codes[:, crowded]) / energies[crowded]
        if exact or (crowded.any() and np.median(gains) > max(2, np.sqrt(unmixing.trace() / n))):
            flagged |= crowded

    spiked, both = _with_spikes(columns, np.flatnonzero(flagged & repair), mixing, variances)
    codes *= ~flagged
    codes[:, spiked] = both[:n]
    flagged[spiked] = False
    return Explanation(codes, flagged, spiked, both[n:])


def _sparsest(correlations: Array, gram: Array, variances: Array, clear: Mask) -> Array:
    """Pursue; a wrong first pick drags in many atoms, so retry those from the `clear` ones."""
    n = len(gram)
    codes = pursue(correlations, gram, variances, n)
    sizes = np.count_nonzero(codes, axis=0)
    long = np.flatnonzero((2 * sizes > n) & (sizes > clear.sum(axis=0)))
    if len(long):
        again = pursue(correlations[:, long], gram, variances[long], n, first=clear[:, long])
        shorter = np.count_nonzero(again, axis=0) < sizes[long]
        codes[:, long[shorter]] = again[:, shorter]
    return codes


def _misfit(columns: Array, mixing: Array, inverse_gram: Array, noise: float) -> float:
    """Return the share of a strong sample's energy, per channel, that the model fails to fit."""
    m, n = mixing.shape
    if m == n:
        return 0.0
    energies, correlations = column_energies(columns), mixing.T @ columns
    pure = np.flatnonzero((correlations**2).max(axis=0) > 0.99 * energies)
    if len(pure) < 8:
        return 0.0
    energies, correlations = energies[pure], correlations[:, pure]
    outside = energies - np.einsum("ij,ij->j", inverse_gram @ correlations, correlations)
    return max(float(np.median((outside / (m - n) - noise**2) / energies)), 0.0)


def _largest_believable(sizes: Indices, n: int, zeros: int) -> int:
    """Return how many sources a clean sample may have active, if they switch on independently.

    An outlier needs all n of them, or nearly. Sizes are flagged from n down, for as long as they
    are over twice as common as the binomial law fitted to the smaller sizes predicts.
    """
    counts = np.bincount(sizes, minlength=n + 1).astype(float)
    counts[0] = counts[0] or zeros  # without noise, these are the samples where all is silent
    half = max(n // 2, 1)
    k = np.arange(1, n + 1)
    odds = k[:half] @ counts[1 : half + 1] / max((n + 1 - k[:half]) @ counts[:half], 1)
    expected = counts[half] * np.cumprod(odds * (n + 1 - k[half:]) / k[half:])
    excess = counts[half + 1 :] > 2 * expected
    return n - int(np.cumprod(excess[::-1]).sum())


def _with_spikes(
    columns: Array, suspects: Indices, mixing: Array, variances: Array
) -> tuple[Indices, Array]:
    """Return the suspects that a few sources and spikes explain, and their codes (n + m, k)."""
    m, n = mixing.shape
    atoms = np.hstack([mixing, np.eye(m)])
    depth = min(m // 2, 8 + n // 2 + m // 16)  # with more atoms, any column can be fitted

    def attempt(indices: Indices, depth: int) -> tuple[Indices, Array]:
        some = columns[:, indices]
        codes = pursue(atoms.T @ some, atoms.T @ atoms, variances[indices], depth)
        limits = chi_squared(m - np.arange(depth + 1), 0.9999)[np.count_nonzero(codes, axis=0)]
        fits = column_energies(some - atoms @ codes) < limits * variances[indices]
        return indices[fits], codes[:, fits]

    # Pursuit is slow on outliers that nothing explains, so the spikiest few go first.
    if len(suspects) > 16:
        squares = columns.take(suspects, axis=1) ** 2
        spikiest = suspects[np.argpartition(squares.sum(axis=0) / squares.max(axis=0), 16)[:16]]
        if not len(attempt(spikiest, min(depth, 3 + m // 32))[0]):
            suspects = suspects[:0]
    return attempt(suspects, depth) if len(suspects) else (suspects, np.empty((n + m, 0)))
