"""How far each entry of the mixing matrix can be trusted, by a block bootstrap."""

import numpy as np

from rbss.core.linalg import column_energies, unit_columns
from rbss.core.types import Array, Mask
from rbss.spectra.lines import line_curvature, line_width, local_power, noise_power

REPLICATES = 200


def mixing_margins(X: Array, mixing: Array, flagged: Mask, random_state: int | None = 0) -> Array:
    """Return the half width of a 95% interval for each entry of A, up to each column's scale.

    Separating each replicate afresh would take minutes, and would lose any compound whose few
    peaks were not drawn. So each column is read again from the stretches where its component
    stands alone, in blocks of one line width, which keep coloured noise and misfit together.
    A component that stands out nowhere gets infinite margins.
    """
    rng = np.random.default_rng(random_state)
    X = X / np.abs(X).max()
    width = line_width(X) or 2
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
        # Smooth weights in place of draws (the Bayesian bootstrap) never lose a lone peak. A lone
        # peak cannot show its own noise either, so blocks of noise are drawn as well.
        replicates = votes @ rng.exponential(size=(len(used), REPLICATES))
        for replicate in replicates.T:
            replicate += np.einsum(
                "mbl,bl->m", blocks[:, rng.choice(quiet, len(used))], weight[used]
            )
        margins[:, i] = np.quantile(np.abs(unit_columns(replicates) - mixing[:, [i]]), 0.95, axis=1)
    return margins
