"""Orthogonal matching pursuit, on all samples at once."""

from collections.abc import Iterator

import numpy as np

from rbss.core.linalg import column_norms, unit_columns
from rbss.core.types import Array, Indices
from rbss.dictionary.parts import ratio


def pursue(
    X: Array, D: Array, steps: int, nonnegative: bool = False
) -> Iterator[tuple[Indices, Array]]:
    """Yield, after each step, the atom that each sample took and the residuals (m, t)."""
    atoms = np.ascontiguousarray(unit_columns(D).T)
    residual = X.T
    basis = np.zeros((X.shape[1], steps, len(X)))
    for step in range(steps):
        pull = residual @ atoms.T
        chosen = (pull if nonnegative else np.abs(pull)).argmax(axis=1)
        atom, taken = atoms[chosen], basis[:, :step]
        fresh = atom - ((taken @ atom[:, :, None]).mT @ taken)[:, 0]
        length = column_norms(fresh.T)
        # An atom in the span of those taken leaves only rounding error, which is no direction.
        basis[:, step] = fresh = fresh * ratio(1.0, length * (length > 1e-7))[:, None]
        residual = residual - fresh * np.vecdot(fresh, residual)[:, None]
        yield chosen, residual.T
