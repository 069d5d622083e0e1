"""The span of A, when many columns lie outside it."""

import numpy as np

from rbss.core.linalg import column_energies, principal_axes
from rbss.core.types import Array


def distances_to(basis: Array, columns: Array) -> Array:
    """Return the squared distance of each column to the span of an orthonormal `basis`."""
    return np.maximum(column_energies(columns) - column_energies(basis.T @ columns), 0)


def robust_subspace(columns: Array, rank: int, noise: float = 0.0) -> Array:
    """Return an orthonormal basis (m, rank) of the subspace that most `columns` lie in.

    It is PCA in which a column's weight is one over its squared distance to the last subspace,
    plus a margin. The margin starts at the column's own energy, so that all columns count alike
    whatever their size, and is lowered until only `noise` is left of it.
    """
    m = len(columns)
    if rank >= m:
        return np.eye(m)
    energies = column_energies(columns)
    floor = m * noise**2 + np.finfo(float).eps * energies.max()
    distances = np.zeros_like(energies)
    for margin in np.geomspace(0.1, 1e-7, 12):
        basis = principal_axes(columns / np.sqrt(distances + margin * energies + floor), rank)
        distances = np.maximum(energies - column_energies(basis.T @ columns), 0)
    return basis
