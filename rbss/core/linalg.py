"""Small linear-algebra steps that several solvers share."""

import numpy as np

from rbss.core.types import Array


def column_energies(matrix: Array) -> Array:
    """Return the squared Euclidean norm of each column, with no temporary of the matrix's size."""
    energies: Array = np.einsum("ij,ij->j", matrix, matrix)
    return energies


def column_norms(matrix: Array) -> Array:
    """Return the Euclidean norm of each column."""
    return np.sqrt(column_energies(matrix))


def unit_columns(matrix: Array) -> Array:
    """Scale each column to unit norm; zero columns stay zero."""
    norms = column_norms(matrix)
    return matrix / np.where(norms > 0, norms, 1)


def left_inverse(matrix: Array) -> Array:
    """Return the pseudo-inverse of a tall or square matrix: the unmixing matrix of A."""
    return np.asarray(np.linalg.pinv(matrix), dtype=np.float64)


def principal_axes(matrix: Array, count: int) -> Array:
    """Return the `count` leading left singular vectors, from the small Gram matrix."""
    return np.linalg.eigh(matrix @ matrix.T)[1][:, ::-1][:, :count]
