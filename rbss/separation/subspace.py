"""The span of A, when many columns lie outside it."""

import numpy as np

from rbss.core.linalg import column_energies, principal_axes
from rbss.core.types import Array


def distances_to(basis: Array, columns: Array) -> Array:
    """Return the squared distance of each column to the span of an orthonormal `basis`."""
    return np.maximum(column_energies(columns) - column_energies(basis.T @ columns), 0)


def robust_subspace(
    columns: Array, rank: int, noise: float = 0.0, weights: Array | float = 1.0
) -> Array:
    """Return an orthonormal basis (m, rank) of the subspace that most `columns` lie in.

    It is PCA in which a column's weight is one over its squared distance to the last subspace,
    plus a margin. The margin starts near the column's own energy, so that all columns count alike
    whatever their size, and is lowered until only `noise` is left of it. `columns` is (m, t), or
    (m, groups, size) for groups of columns that share one weight.
    """
    m, groups = columns.shape[:2]
    if rank >= m:
        return np.eye(m)
    flat = columns.reshape(m, -1)
    size = flat.shape[1] // groups
    pool = np.full(size, 1 / size)
    energies = column_energies(flat).reshape(groups, size) @ pool
    floor = m * noise**2 + np.finfo(float).eps * energies.max()
    distances = np.zeros_like(energies)
    for margin in np.geomspace(0.1, 1e-7, 12):
        shares = weights / (distances + margin * energies + floor)
        basis = principal_axes(flat * np.repeat(np.sqrt(shares), size), rank)
        inside = column_energies(basis.T @ flat).reshape(groups, size) @ pool
        distances = np.maximum(energies - inside, 0)
    return basis
