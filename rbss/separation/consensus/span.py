"""How many directions the cells fill, and which."""

import numpy as np

from rbss.core.linalg import principal_axes
from rbss.core.types import Array
from rbss.separation.consensus.cells import Cells, loud
from rbss.separation.subspace import robust_subspace


def robust_scatter(cells: Cells) -> tuple[Array, Array]:
    """Return Tyler's scatter matrix, to which every cell adds alike, and each cell's size in it.

    It is scaled so that the noise alone would give the identity.
    """
    m, _, size = cells.values.shape
    columns = cells.values.reshape(m, -1)
    scatter, sizes = np.eye(m), cells.powers() + 10 * m
    for _ in range(10):
        shares = cells.weights / sizes
        scatter = columns * np.repeat(shares / (size * shares.sum()), size) @ columns.T
        scatter += (0.1 + 1e-13 * scatter.trace()) * np.eye(m)
        whitening = np.linalg.inv(np.linalg.cholesky(scatter))
        sizes = cells.through(whitening).powers() + 10 * (whitening**2).sum()
    return scatter, sizes / m


def count_directions(cells: Cells) -> tuple[int, int]:
    """Return how many directions stand clear of a floor, and how many stand above the noise."""
    powers = np.linalg.eigvalsh(robust_scatter(cells)[0])[::-1]
    gaps = np.flatnonzero(powers[:-1] > 3 * np.maximum(powers[1:], 1))
    clear = gaps[-1] + 1 if len(gaps) else len(powers)
    return int(clear), int((powers > 2).sum())


def project(cells: Cells, rank: int) -> tuple[Array, Cells]:
    """Return a basis of the span of A, and the cells in it, in units of noise or local misfit.

    What a cell has outside the span is error, and it has as much per direction inside. Dividing
    by it turns an outlier into noise, and lowers the say of a peak that the model fits badly.
    """
    m, size = len(cells.values), cells.values.shape[2]
    if rank == m:
        return np.eye(m), cells
    powers = cells.powers()
    basis = robust_subspace(cells.values, rank, np.sqrt(10), cells.weights)

    def outside() -> Array:
        return np.maximum(powers - cells.through(basis.T).powers(), 0) + m

    # That fit favours the one peak that it suits best. When no peak fits to within the noise,
    # minimising the sum of distances, up to the strong cells' typical one, averages over them.
    for _ in range(4):
        distances = outside()
        fitting = powers * (distances < 0.1 * (1 - rank / m) * powers) + 1e-9
        typical = np.quantile(distances, 0.5, weights=fitting, method="inverted_cdf")
        shares = cells.weights / np.sqrt(distances * (distances + typical))
        basis = principal_axes((cells.values * np.sqrt(shares)[:, None]).reshape(m, -1), rank)
    misfit = np.sqrt(np.maximum((outside() - m) / (m - rank), 1))
    inside = Cells(cells.through(basis.T).values / misfit[:, None], cells.weights)
    return basis, inside.take(loud(inside.powers(), 3 * rank, size))
