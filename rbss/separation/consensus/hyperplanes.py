"""Columns of A from the cells where a source is weak: they lie near a hyperplane."""

import numpy as np

from rbss.core.linalg import unit_columns
from rbss.core.types import Array
from rbss.separation.consensus.cells import Cells
from rbss.separation.consensus.span import robust_scatter

MARGINS = (1.0, 0.1, 1e-2, 1e-3)
MAX_SWEEPS = 40
OVERSHOOT = 1.6  # any value under 2 still descends, and reweighting alone takes short steps


def fit_hyperplanes(cells: Cells, noisy: bool) -> Array:
    """Regress each source on the others, most of all over the cells where it is weak.

    This is auxiliary-function ICA with a logarithmic penalty, on data whitened robustly. A source
    counts as silent below a share of its cell's power, the margin, which falls so that the fit
    sharpens by degrees; and if `noisy`, below the noise too. `cells` lie in the span of A.
    """
    n = len(cells.values)
    if not noisy:
        cells = Cells(1e3 * cells.values, cells.weights)
    scatter, sizes = robust_scatter(cells)
    values, vectors = np.linalg.eigh(scatter)
    colouring, whitening = (vectors * values**power @ vectors.T for power in (0.5, -0.5))
    moments = cells.through(whitening).moments().reshape(n * n, -1) / sizes
    if noisy:
        moments += np.outer(whitening @ whitening, 1 / sizes)
    unmixing = np.eye(n)
    for margin in MARGINS:
        for _ in range(MAX_SWEEPS):
            powers = (unmixing[:, :, None] * unmixing[:, None]).reshape(n, -1) @ moments
            powers += margin
            scatters = (np.divide(cells.weights, powers, out=powers) @ moments.T).reshape(n, n, n)
            scatters += 1e-12 * (scatters.max() + 1) * np.eye(n)
            mixing, before = np.linalg.inv(unmixing), unmixing.copy()
            for i, inverse in enumerate(np.linalg.inv(scatters)):
                row = inverse @ mixing[:, i]
                change = OVERSHOOT * (row / (row @ mixing[:, i]) - unmixing[i])
                unmixing[i] += change
                mixing -= mixing[:, i, None] * (change @ mixing)
            unmixing = unit_columns(unmixing.T).T
            if np.abs(unmixing - before).max() < 0.01 * margin**0.25:
                break
    return unit_columns(colouring @ np.linalg.inv(unmixing))
