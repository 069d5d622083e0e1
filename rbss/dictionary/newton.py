"""Semismooth Newton steps on the augmented Lagrangian, for the samples on which ADM is slow.

Around centres Z and E, multipliers Y give the codes ``prox(Z + sigma D'Y)`` and the residuals
``prox(E + tau Y)``. Newton's method finds the Y at which these add up to X; the centres then move
there and the steps sigma and tau grow, which is the proximal point method.
"""

import numpy as np

from rbss.core.linalg import column_energies, column_norms
from rbss.core.types import Array
from rbss.dictionary.adm import stiffness
from rbss.dictionary.parts import Problem, column_products


def _solve(D: Array, weights: Array, extra: list[Array], diagonal: Array, error: Array) -> Array:
    """Solve ``(diag(diagonal) + D diag(weights) D' + extra extra') d = error`` for each sample."""
    support = np.count_nonzero(weights, axis=0).max()
    used = np.argsort(weights.T == 0, axis=1, kind="stable")[:, :support]
    A = D.T[used] * np.sqrt(np.take_along_axis(weights.T, used, axis=1))[:, :, None]
    root = np.sqrt(diagonal.T)[:, None]
    A = np.concatenate([A, *(vector.T[:, None] for vector in extra)], axis=1) / root
    b = (error.T[:, None] / root).mT
    if A.shape[1] < len(D):  # by Woodbury's identity, the system is as small as the support
        d = b - A.mT @ np.linalg.solve(A @ A.mT + np.eye(A.shape[1]), A @ b)
    else:
        d = np.linalg.solve(A.mT @ A + np.eye(len(D)), b)
    direction: Array = (d.mT / root)[:, 0].T
    return direction


def _step(
    problem: Problem, Z: Array, E: Array, Y: Array, sigma: Array, tau: Array
) -> tuple[Array, Array, Array]:
    """Return the codes, residuals and multipliers after one step, with a line search."""
    X, D, penalty, loss, lam = problem.X, problem.D, problem.penalty, problem.loss, problem.lam
    V, W = Z + sigma * (D.T @ Y), E + tau * Y
    z0, e0 = penalty.prox(V, sigma), loss.prox(W, tau * lam)
    error = X - D @ z0 - e0
    (a, b), (c, d) = penalty.prox_derivative(V, sigma), loss.prox_derivative(W, tau * lam)
    # Where the loss has a kink the Jacobian may be singular: damp it, less as the error falls.
    damping = 1e-3 * np.minimum(sigma, tau) * np.minimum(column_norms(error) / (1 + lam), 1)
    diagonal = np.where(c > 0, c * tau, damping) + 1e-15 * (D.shape[1] * sigma + tau)
    dY = _solve(D, a * sigma, [D @ b * sigma**0.5, d * tau**0.5], diagonal, error)
    dV, first = D.T @ dY, column_products(dY, error)
    low, high, length = np.zeros_like(lam), np.ones_like(lam), np.ones_like(lam)
    for _ in range(40):
        z = penalty.prox(V + length * sigma * dV, sigma)
        e = loss.prox(W + length * tau * dY, tau * lam)
        slope = first - column_products(dV, z - z0) - column_products(dY, e - e0)
        wrong = (slope < -0.1 * first) | ((slope > 0.3 * first) & (length < 1))
        wrong &= first > 1e-15 * column_norms(dY)  # below this, the slope is rounding error
        if not wrong.any():
            break
        low, high = np.where(slope > 0, [length, high], [low, length])
        length = np.where(wrong, np.where(low > 0, (low + high) / 2, high / 4), length)
    return z, e, Y + length * dY


def newton(
    problem: Problem, Z: Array, Y: Array, steps: int, tol: float
) -> tuple[Array, Array, int]:
    """Improve codes Z and multipliers Y to the gap `tol`; return codes, gaps and steps taken."""
    codes, gaps, todo = Z.copy(), np.full(Z.shape[1], np.inf), np.arange(Z.shape[1])
    E = problem.X - problem.D @ Z
    units, growth = 1 / np.array(stiffness(problem, Z, Y)), np.full(len(todo), 30.0)
    taken = 0
    while len(todo) and taken < steps:
        sigma, tau = units * growth
        z, e, Y = _step(problem, Z, E, Y, sigma, tau)
        residual = problem.X - problem.D @ z
        moved = column_energies(z - Z) / sigma + column_energies(e - E) / tau
        settled = column_energies(residual - e) <= moved * units.min(axis=0)
        Z, E = np.where(settled, z, Z), np.where(settled, e, E)
        # Long steps converge in few moves, but make each one harder: back off while none comes.
        growth = np.clip(growth * np.where(settled, 3, 0.9), 1e-2, 1e7)
        gap = problem.certify(z, residual, Y)[1]
        better = gap < gaps[todo]
        codes[:, todo[better]], gaps[todo[better]] = z[:, better], gap[better]
        left = gaps[todo] > tol
        problem, todo, taken = problem.on(left), todo[left], taken + 1
        Z, E, Y, units, growth = (array[..., left] for array in (Z, E, Y, units, growth))
    return codes, gaps, taken
