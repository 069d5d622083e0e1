"""How far each entry of the mixing matrix can be trusted, by a block bootstrap."""

import numpy as np

from rbss.core.linalg import column_energies, column_norms, unit_columns
from rbss.core.types import Array, Mask
from rbss.spectra.lines import line_curvature, line_width, local_power, noise_power

REPLICATES = 200


def mixing_margins(X: Array, mixing: Array, flagged: Mask, random_state: int | None = 0) -> Array:
    """Return the half width of a 95% interval for each entry of A, up to each column's scale.

    Separating each replicate afresh would take minutes, and would lose any compound whose few
    peaks were not drawn. So each column is read again from the stretches where its component
    stands alone, in blocks of one to four line widths, which keep coloured noise and misfit
    together. A component that stands out nowhere gets infinite margins.
    """
    rng = np.random.default_rng(random_state)
    X = X / np.abs(X).max()
    width = line_width(X) or 2
    # Fine scales resolve crowded peaks, and coarse ones average noise: each column takes its best.
    found = np.array([_margins(X, mixing, flagged, k * width, rng) for k in (1, 2, 4)])
    return np.asarray(found[found.mean(axis=1).argmin(axis=0), :, range(mixing.shape[1])].T)


def _margins(
    X: Array, mixing: Array, flagged: Mask, width: float, rng: np.random.Generator
) -> Array:
    size = min(int(width), X.shape[1])
    curvature = line_curvature(X, width)
    sources = np.linalg.pinv(mixing) @ curvature
    power, noise = local_power(sources, 2 * width), noise_power(sources, width)[:, None]
    misfit = local_power(curvature - mixing @ sources, 2 * width).mean(axis=0)
    others = np.maximum(power.sum(axis=0) - power, 0) + misfit + noise
    weights = (power > 10 * noise) * ~flagged * sources / others

    def in_blocks(rows: Array) -> Array:
        return rows[:, : rows.shape[1] // size * size].reshape(len(rows), -1, size)

    blocks = in_blocks(curvature)
    energies = in_blocks(local_power(curvature, 4 * width)).sum(axis=(0, 2))
    quiet = np.flatnonzero(energies <= np.quantile(energies, 0.3))
    margins = np.full(mixing.shape, np.inf)
    for i, weight in enumerate(in_blocks(weights)):
        used = np.flatnonzero(column_energies(weight.T))
        if not len(used):
            continue
        votes = np.einsum("mbl,bl->mb", blocks[:, used], weight[used])
        # Smooth weights in place of draws (the Bayesian bootstrap) never lose a lone peak.
        replicates = votes @ rng.exponential(size=(len(used), REPLICATES))
        # Reweighting k blocks misses 1/k of their noise, or twice that as neighbours correlate.
        # Quiet blocks are drawn to make it up.
        missed = min(2 * (votes**2).sum() / column_norms(votes).sum() ** 2, 1)
        for replicate in replicates.T:
            drawn = blocks[:, rng.choice(quiet, len(used))]
            replicate += np.sqrt(missed) * np.einsum("mbl,bl->m", drawn, weight[used])
        margins[:, i] = np.quantile(np.abs(unit_columns(replicates) - mixing[:, [i]]), 0.95, axis=1)
    return margins
