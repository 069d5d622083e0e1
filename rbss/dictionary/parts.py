"""The convex penalties and losses, as small parts that every solver shares.

Each acts on the columns of a matrix one by one. A loss is half the paper's F2, so that the
objective of a sample is ``penalty.value(z) + lam * loss.value(e)``.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from rbss.core.linalg import column_energies, column_norms, unit_columns
from rbss.core.proximal import shrink_columns, soft_threshold
from rbss.core.types import Array, Indices, Mask

Columns = Indices | Mask | slice
ROUNDS = 1000  # the most convex problems that a non-convex model solves in turn


def blocks(count: int, height: int, least: int = 128) -> list[slice]:
    """Cut `count` columns into runs that fit in the processor's cache, which also bounds memory."""
    width = max(2**15 // max(height, 1), least)
    return [slice(start, start + width) for start in range(0, count, width)]


def column_products(left: Array, right: Array) -> Array:
    """Return the inner product of each column of `left` with the same column of `right`."""
    products: Array = np.einsum("ij,ij->j", left, right)
    return products


def ratio(top: Array | float, bottom: Array, otherwise: float = 0.0) -> Array:
    """Divide where `bottom` is positive, and give `otherwise` elsewhere."""
    quotient: Array = np.divide(top, bottom, out=np.full_like(bottom, otherwise), where=bottom > 0)
    return quotient


@dataclass(frozen=True)
class Norm:
    """``entry * |z|_1 + column * |z|_2``, and infinite on negative entries if `nonnegative`.

    With `column` zero, `entry` may be a matrix that gives every entry a weight of its own.
    """

    entry: Array | float = 0.0
    column: float = 0.0
    nonnegative: bool = False

    @property
    def sparse(self) -> bool:
        return isinstance(self.entry, np.ndarray) or self.entry > 0

    @property
    def round(self) -> bool:
        """Whether rotating a column leaves the value as it is."""
        return not (self.sparse or self.nonnegative)

    def on(self, columns: Columns) -> "Norm":
        weighted = isinstance(self.entry, np.ndarray)
        return replace(self, entry=np.asarray(self.entry)[:, columns]) if weighted else self

    def value(self, Z: Array) -> Array:
        weights = np.broadcast_to(np.asarray(self.entry, Z.dtype), Z.shape)
        entries = column_products(weights, np.abs(Z)) if self.sparse else 0
        return entries + self.column * column_norms(Z)

    def _trim(self, V: Array, step: Array | float) -> Array:
        if self.nonnegative:
            return np.maximum(V - step * self.entry, 0)
        return soft_threshold(V, step * self.entry) if self.sparse else V

    def _peak(self, V: Array) -> Array:
        peaks: Array = ((V if self.nonnegative else np.abs(V)) / self.entry).max(axis=0)
        return peaks

    def prox(self, V: Array, step: Array | float = 1.0) -> Array:
        """Minimise ``step * value(z) + |z - v|**2 / 2``: trim the entries, then the column."""
        trimmed = self._trim(V, step)
        return shrink_columns(trimmed, step * self.column) if self.column else trimmed

    def prox_derivative(self, V: Array, step: Array) -> tuple[Array, Array]:
        """Return a and b such that the Jacobian of `prox` is ``diag(a) + outer(b, b)``."""
        trimmed = self._trim(V, step)
        lost = ratio(step * self.column, column_norms(trimmed), np.inf)
        lost, alive = np.minimum(lost, 1), lost < 1
        free = True if self.round else trimmed != 0
        diagonal = np.broadcast_to(free * (1 - lost), V.shape)
        return diagonal, unit_columns(trimmed) * np.sqrt(lost * alive)

    def slope(self, E: Array) -> Array:
        """Return a subgradient."""
        return self.entry * np.sign(E) + self.column * unit_columns(E)

    def margin(self, V: Array) -> Array:
        """The zero test: it is at most 0 exactly where a column of V is a subgradient at zero."""
        shortfall = np.minimum(self._peak(V) - 1, 0) if self.sparse else 0
        return column_norms(self._trim(V, 1.0)) - self.column + shortfall

    def reach(self, V: Array, Z: Array) -> Array:
        """Return factors that keep V a subgradient at zero: the largest, if V is one at Z."""
        gauge = self._peak(V) if self.sparse else np.full(V.shape[1], np.inf)
        if self.column:
            guess = np.maximum(ratio(column_products(V, Z), self.value(Z), 1.0), 0)
            bound = np.maximum(
                guess * self.sparse, column_norms(self._trim(V, guess)) / self.column
            )
            gauge = np.minimum(gauge, bound)
        return ratio(1.0, gauge, np.inf)

    def dual(self, Y: Array, X: Array, lam: Array, reach: Array) -> Array:
        """Return the best dual value among the multiples of Y up to `reach`, as a loss."""
        scale = np.minimum(reach, lam * self.reach(Y, Y))
        return np.where(scale < np.inf, scale, 0) * column_products(Y, X)


class Square:
    """The loss ``|e|**2 / 2``, with the methods of a `Norm` that a loss needs."""

    round = True

    def value(self, E: Array) -> Array:
        return column_energies(E) / 2

    def prox(self, V: Array, step: Array) -> Array:
        return V / (1 + step)

    def prox_derivative(self, V: Array, step: Array) -> tuple[Array, Array]:
        return np.ones_like(V) / (1 + step), np.zeros_like(V)

    def slope(self, E: Array) -> Array:
        return E

    def dual(self, Y: Array, X: Array, lam: Array, reach: Array) -> Array:
        gain, cost = column_products(Y, X), column_energies(Y) / lam
        scale = np.clip(ratio(gain, cost), 0, reach)
        return scale * gain - scale**2 * cost / 2


GROUP = Norm(column=1.0)
SQUARED = Square()
LOSSES: dict[str, Norm | Square] = {
    "squared": SQUARED,
    "l1": Norm(entry=0.5),
    "l21": Norm(column=0.5),
}


@dataclass(frozen=True)
class Problem:
    """Minimise ``penalty(z) + lam * loss(x - D z)`` for each column x of X, with its own lam."""

    X: Array
    D: Array
    lam: Array
    penalty: Norm = GROUP
    loss: Norm | Square = SQUARED

    def on(self, columns: Columns) -> "Problem":
        """Return the problem of some of the samples."""
        X = np.ascontiguousarray(self.X[:, columns])
        return replace(self, X=X, lam=self.lam[columns], penalty=self.penalty.on(columns))

    def astype(self, dtype: Any) -> "Problem":
        """Return the problem in another precision."""
        entry, X, D, lam = (
            np.asarray(a, dtype) for a in (self.penalty.entry, self.X, self.D, self.lam)
        )
        return Problem(
            X, D, lam, replace(self.penalty, entry=entry) if entry.ndim else self.penalty, self.loss
        )

    def margin(self) -> Array:
        """Return the zero test: a sample's code is zero if this is at most 0."""
        return self.penalty.margin(self.D.T @ (self.lam * self.loss.slope(self.X)))

    def value(self, Z: Array, E: Array) -> Array:
        return self.penalty.value(Z) + self.lam * self.loss.value(E)

    def certify(self, Z: Array, E: Array, Y: Array) -> tuple[Array, Array]:
        """Return each objective, and its relative duality gap from any multipliers Y."""
        value = self.value(Z, E)
        floor = self.loss.dual(Y, self.X, self.lam, self.penalty.reach(self.D.T @ Y, Z))
        return value, ratio(np.maximum(value - floor, 0), value)


class Fit(NamedTuple):
    """What a solver returns. `values`, `gaps` and `margins` have one entry per sample.

    For a non-convex model, `gaps` is the objective's relative change in the last round.
    """

    codes: Array
    residual: Array
    values: Array
    gaps: Array
    margins: Array
    iterations: int = 1
    learnt: dict[str, Array] | None = None


Coder = Callable[[Problem, Array | None], Fit]  # solves a problem, from given codes or afresh
