"""The non-convex penalty |z|_q with 0 < q < 1, as a sequence of weighted lassos."""

from dataclasses import replace

import numpy as np

from rbss.core.types import Array
from rbss.dictionary.parts import ROUNDS, Coder, Fit, Problem, blocks, ratio
from rbss.dictionary.pursuit import pursue

LONGEST_PREFIX = 16
PREFIXES_KEPT = 2
BARRED = 1e30  # a weight that keeps an entry at zero, and fits in single precision


def lq_norms(Z: Array, q: float) -> Array:
    """Return ``sum(|z|**q)**(1 / q)`` for each column."""
    with np.errstate(over="ignore"):
        norms: Array = np.minimum((np.abs(Z) ** q).sum(axis=0) ** (1 / q), 1e150)
    return norms


def _objective(problem: Problem, Z: Array, q: float) -> Array:
    return lq_norms(Z, q) + problem.lam * problem.loss.value(problem.X - problem.D @ Z)


def _greedy_starts(problem: Problem, q: float) -> list[Array]:
    """Return the best few least-squares fits on the first atoms that matching pursuit takes."""
    X, D = problem.X, problem.D
    steps = pursue(X, D, min(*D.shape, LONGEST_PREFIX), problem.penalty.nonnegative)
    order, samples, fits = np.array([atom for atom, _ in steps]).T, np.arange(X.shape[1]), []
    for size in range(1, order.shape[1] + 1):
        atoms, Z = D.T[order[:, :size]], np.zeros((D.shape[1], X.shape[1]))
        gram = atoms @ atoms.mT + 1e-12 * np.vdot(D, D) / D.shape[1] * np.eye(size)
        entries = np.linalg.solve(gram, atoms @ X.T[:, :, None])[..., 0]
        np.add.at(Z, (order[:, :size], samples[:, None]), entries)
        fits.append(np.maximum(Z, 0) if problem.penalty.nonnegative else Z)
    ranks = np.argsort([_objective(problem, Z, q) for Z in fits], axis=0)[:PREFIXES_KEPT]
    return [*np.take_along_axis(np.array(fits), ranks[:, None], axis=0), fits[0]]


def _descend(
    problem: Problem, Z: Array, q: float, lasso: Coder, tol: float
) -> tuple[Array, Array, list[Array]]:
    """Replace |z|_q by its tangent, which lies above it; return Z, its gaps and its objectives."""
    Z, gaps, history = Z.copy(), np.ones_like(problem.lam), [_objective(problem, Z, q)]
    todo = np.arange(len(gaps))
    while len(todo) and len(history) <= ROUNDS:
        z, part, values = Z[:, todo], problem.on(todo), history[-1].copy()
        weights = np.minimum(ratio(lq_norms(z, q), np.abs(z), np.inf) ** (1 - q), BARRED)
        fit = lasso(replace(part, penalty=replace(part.penalty, entry=weights)), z)
        gain = values[todo] - _objective(part, fit.codes, q)
        Z[:, todo] = np.where(gain > 0, fit.codes, z)
        values[todo] -= np.maximum(gain, 0)
        change = ratio(gain, values[todo])
        gaps[todo], todo = np.maximum(change, fit.gaps), todo[change > tol]
        history.append(values)
    return Z, gaps, history


def solve_lq(problem: Problem, start: Array | None, *, q: float, lasso: Coder, tol: float) -> Fit:
    """Descend from `start`, or from the lasso's and greedy codes, keeping each sample's best.

    The penalty of `problem` is the l1 norm, which bounds |z|_q from below and shares its zero test.
    """
    fit = lasso(problem, start)
    Z, t = fit.codes, len(problem.lam)
    gaps, totals = np.zeros(t), np.zeros(ROUNDS + 1)
    rounds = 1
    for block in blocks(t, len(Z) // 2):
        part = problem.on(block)
        starts = [Z[:, block], *(_greedy_starts(part, q) if start is None else [start[:, block]])]
        samples = np.arange(len(part.lam))
        codes, changes, history = _descend(
            part.on(np.tile(samples, len(starts))), np.hstack(starts), q, lasso, tol
        )
        values = np.reshape(history, (len(history), len(starts), -1))
        best = values[-1].argmin(axis=0) * len(samples) + samples
        Z[:, block], gaps[block] = codes[:, best], changes[best]
        totals += np.pad(values.min(axis=1).sum(axis=1), (0, len(totals) - len(history)), "edge")
        rounds = max(rounds, len(history))
    E, learnt = problem.X - problem.D @ Z, {"history": totals[:rounds]}
    return Fit(Z, E, _objective(problem, Z, q), gaps, fit.margins, rounds - 1, learnt)
