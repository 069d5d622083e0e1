"""Each sample's explanation, given A: a few sources, perhaps with spikes, or an outlier."""

from typing import NamedTuple

import numpy as np

from rbss.core.linalg import column_energies, unit_columns
from rbss.core.noise import chi_squared, mad
from rbss.core.types import Array, Indices, Mask
from rbss.separation.consensus.pursuit import WORTH, pursue

BELIEVABLE = 1 - 1e-7  # a residual is an outlier's beyond this quantile of the noise
SLIGHT = 1e-4  # and beyond this share of its sample's energy, which is worth keeping


class Explanation(NamedTuple):
    """Codes (n, t), the flagged samples (t,), and the spikes (m, k) of the k `spiked` samples."""

    codes: Array
    flagged: Mask
    spiked: Indices
    spikes: Array


def explain(
    columns: Array, mixing: Array, noise: float, exact: bool = True, repair: bool = True
) -> Explanation:
    """Code each column on the unit columns of `mixing`, or on them and spikes, or flag it.

    The codes are sparse if the sources are `exact`ly so, and plain least squares otherwise.
    """
    m, n = mixing.shape
    gram = mixing.T @ mixing
    unmixing = np.linalg.pinv(gram, hermitian=True)
    energies = column_energies(columns)
    correlations = mixing.T @ columns
    dense = unmixing @ correlations
    outside = energies - np.einsum("ij,ij->j", dense, correlations)
    variances = noise**2 + 1e-12 * energies
    if m > n:
        variances += _misfit(outside / (m - n), energies, correlations, noise) * energies
    inside = outside <= variances * chi_squared(max(m - n, 1), BELIEVABLE) + SLIGHT * energies

    if exact:
        # Where every source stands clear of the noise, pursuit would only find that out slowly.
        clear = dense**2 / unmixing.diagonal()[:, None] > WORTH * variances
        full = clear.all(axis=0)
        codes = pursue(correlations, gram, np.where(inside & ~full, variances, np.inf), n)
        # A wrong first pick drags in many atoms. Those that stand clear are a second guess.
        long = np.flatnonzero(2 * np.count_nonzero(codes, axis=0) > n)
        again = pursue(correlations[:, long], gram, variances[long], n, first=clear[:, long])
        shorter = np.count_nonzero(again, axis=0) < np.count_nonzero(codes[:, long], axis=0)
        codes[:, long[shorter]] = again[:, shorter]
        np.copyto(codes, dense, where=inside & full)
    else:
        codes = dense
    flagged = ~inside
    if m - n < 2:  # with more spare channels, no outlier falls inside the span by chance
        active = codes != 0 if exact else np.abs(codes) > 2 * mad(codes)[:, None]
        sizes = active.sum(axis=0)
        flagged |= sizes > _largest_believable(sizes[inside], n)

    spiked, both = _with_spikes(columns, np.flatnonzero(flagged & repair), mixing, variances)
    codes *= ~flagged
    codes[:, spiked] = both[:n]
    flagged[spiked] = False
    return Explanation(codes, flagged, spiked, both[n:])


def _misfit(outside: Array, energies: Array, correlations: Array, noise: float) -> float:
    """Return the share of a strong sample's energy, per channel, that the model fails to fit."""
    pure = np.flatnonzero((correlations**2).max(axis=0) > 0.99 * energies)
    if len(pure) < 8:
        return 0.0
    return max(float(np.median((outside[pure] - noise**2) / energies[pure])), 0.0)


def _largest_believable(sizes: Indices, n: int) -> int:
    """Return how many sources a clean sample may have active, if they switch on independently.

    An outlier needs all n of them, or nearly. Sizes are flagged from n down, for as long as they
    are over twice as common as the binomial law fitted to the smaller sizes predicts.
    """
    counts = np.bincount(sizes, minlength=n + 1).astype(float)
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

    def attempt(indices: Indices) -> tuple[Indices, Array]:
        some = columns[:, indices]
        codes = pursue(atoms.T @ some, atoms.T @ atoms, variances[indices], depth)
        limits = chi_squared(m - np.arange(depth + 1), 0.9999)[np.count_nonzero(codes, axis=0)]
        fits = column_energies(some - atoms @ codes) < limits * variances[indices]
        return indices[fits], codes[:, fits]

    # Pursuit is slow on outliers that nothing explains, so the spikiest few go first.
    spikiness = np.abs(unit_columns(columns[:, suspects])).max(axis=0)
    repaired, codes = attempt(suspects[np.argsort(-spikiness)[:24]])
    return attempt(suspects) if len(repaired) and len(suspects) > 24 else (repaired, codes)
