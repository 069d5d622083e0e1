"""Problem (18), in which a matrix B selects the atoms that all the samples share."""

from dataclasses import replace

import numpy as np

from rbss.core.linalg import column_norms
from rbss.core.types import Array
from rbss.dictionary.exact import factorise, ridge_levels
from rbss.dictionary.parts import ROUNDS, SQUARED, Coder, Fit, Norm, Problem, ratio

FIRST_LAM = 10  # the first codes take this multiple of the lam that rejects half the samples


def _diagonal_step(problem: Problem, B: Array, Z: Array, code: Coder) -> Array:
    """Minimise over a diagonal B: a lasso whose Gram matrix is the product of D'D and ZZ'."""
    used = np.flatnonzero(Z.any(axis=1) & B.any(axis=1))
    D, Z = problem.D[:, used], Z[used]
    U, w, _ = factorise((D.T @ D) * (Z @ Z.T))
    target = U.T @ np.vecdot(D.T @ problem.X, Z)[:, None] / np.sqrt(w)
    penalty = Norm(entry=1.0, nonnegative=problem.penalty.nonnegative)
    lasso = Problem(target, np.sqrt(w) * U.T, problem.lam[:1], penalty)
    diagonal = np.zeros(len(B))
    diagonal[used] = code(lasso, np.diag(B)[used, None]).codes[:, 0]
    return np.diag(diagonal)


def _full_step(problem: Problem, B: Array, Z: Array) -> Array:
    """Minimise over each row of B in turn: given the others, it is a problem (5) with atoms Z'."""
    U, s, Vt = factorise(Z)
    D, lam, rows = problem.D, problem.lam[0], B @ U
    rest = problem.X @ Vt.T - D @ rows * s.T
    for i, atom in enumerate(D.T):
        curvature = lam * (atom @ atom) * s**2
        pull = lam * s * (atom @ rest)[:, None] + curvature * rows[i, :, None]
        if rows[i].any() or np.vdot(pull, pull) > 1:
            r = ridge_levels(pull**2, curvature)
            row = (pull * r / (1 + curvature * r))[:, 0]
            rest -= np.outer(atom, (row - rows[i]) * s[:, 0])
            rows[i] = row
    return rows @ U.T


def _rebalance(B: Array, Z: Array, full: bool) -> tuple[Array, Array]:
    """Factor the same product BZ at a lower cost, with the two penalties equal.

    Each norm is bounded by a quadratic that touches it, and the best factors for those bounds share
    the singular values (or, if B is diagonal, the row norms) of the weighted product equally.
    """
    rows, columns = np.sqrt(column_norms(B.T))[:, None], np.sqrt(column_norms(Z))
    weighted = ratio(1.0, rows) * B @ Z * ratio(1.0, columns)
    if full:
        U, s, Vt = factorise(weighted)
        spare = len(B) - len(s)
        B = np.pad(rows * U * np.sqrt(s.T), ((0, 0), (0, spare)))
        Z = np.pad(np.sqrt(s) * Vt * columns, ((0, spare), (0, 0)))
    else:
        s = np.sqrt(column_norms(weighted.T))[:, None]
        B, Z = np.diag((rows * s)[:, 0]), ratio(1.0, s) * weighted * columns
    gain = np.sqrt(column_norms(Z).sum() / column_norms(B.T).sum())
    return B * gain, Z / gain


def solve_selection(problem: Problem, code: Coder, beta: float, full: bool, tol: float) -> Fit:
    """Alternate between B and Z from B = I, and keep the result only if it beats B = Z = 0."""
    X, D, t = problem.X, problem.D, len(problem.lam)
    # Dividing B and multiplying Z by sqrt(beta) leaves the problem with beta = 1.
    problem = replace(problem, lam=problem.lam / beta**0.5)
    pulls = column_norms(D.T @ X)
    first = FIRST_LAM / np.median(pulls[pulls > 0]) if pulls.any() else 1.0
    B, Z = np.eye(D.shape[1]), code(replace(problem, lam=np.full(t, first)), None).codes
    history, change = [np.inf], 0.0
    while (B @ Z).any() and len(history) <= ROUNDS:
        B, Z = _rebalance(B, Z, full)
        B = _full_step(problem, B, Z) if full else _diagonal_step(problem, B, Z, code)
        fit = code(replace(problem, D=D @ B), Z)
        Z = fit.codes
        history.append(fit.values.sum() + column_norms(B.T).sum())
        if (change := history[-2] / history[-1] - 1) <= tol:
            break
    nothing = problem.lam * SQUARED.value(X)
    if not (B @ Z).any() or history[-1] >= nothing.sum():
        B, Z, change = 0 * B, 0 * Z, 0.0
        fit = Fit(Z, X.copy(), nothing, np.zeros(t), np.full(t, -1.0))
    values = beta**0.5 * (fit.values + column_norms(B.T).sum() / t)
    learnt = {"B": B * beta**0.5, "Z": Z / beta**0.5, "history": beta**0.5 * np.array(history[1:])}
    gaps = np.maximum(fit.gaps, change)
    return Fit(B @ Z, fit.residual, values, gaps, fit.margins, len(history) - 1, learnt)
