"""The alternating direction method (ADM), for every convex pairing.

It alternates between the proximal maps of the penalty and the loss, and the projection on the
constraint X = DZ + E. With the SVD of D, each sample has its own penalty parameters for free.
Samples must have unit norm, atoms about that, and with a round loss the rows of D are orthogonal.
"""

import numpy as np

from rbss.core.linalg import column_energies, column_norms
from rbss.core.types import Array
from rbss.dictionary.exact import Factors
from rbss.dictionary.parts import SQUARED, Problem, column_products, ratio

RELAXATION = 1.9


def cold_start(problem: Problem) -> tuple[Array, Array]:
    """Return codes and multipliers from one proximal gradient step, of a length that suits it."""
    Y = problem.lam * problem.loss.slope(problem.X)
    Z = problem.penalty.prox(problem.D.T @ Y)
    fitted = problem.D @ Z
    if problem.loss is not SQUARED:
        return Z * ratio(column_products(fitted, problem.X), column_energies(fitted)), 0 * Y
    length = ratio(column_energies(Z), column_energies(fitted))
    Y -= length * fitted
    # With a large lam these multipliers are far too large, and ADM would take long to forget them.
    return Z * (length / problem.lam), Y / np.maximum(column_norms(Y) / 30, 1)


def stiffness(problem: Problem, Z: Array, Y: Array) -> tuple[Array, Array]:
    """Return each sample's penalty parameters for Z and for E.

    They come from two curvatures, each a multiplier's size over its variable's. ADM is fastest
    when the parameter of the codes is near the geometric mean of the two.
    """
    code = np.clip(ratio(problem.penalty.value(Z), column_energies(Z), 4.0), 1e-3, 1e4)
    tau = problem.lam
    if problem.loss is not SQUARED:
        misfit = column_norms(problem.X - problem.D @ Z) + 1e-4
        tau = np.minimum(
            2 * np.maximum(column_norms(Y), np.minimum(problem.lam, 1)) / misfit, 1e4 * code
        )
    return 2 * np.sqrt(code * np.minimum(tau, 30 * code)), tau


def adm(problem: Problem, factors: Factors, Z: Array, Y: Array, steps: int) -> tuple[Array, Array]:
    """Improve codes Z and multipliers Y by over-relaxed steps, in the precision of the problem."""
    D, penalty, loss = problem.D, problem.penalty, problem.loss
    rho, tau = stiffness(problem, Z, Y)
    U, s = factors.U.astype(D.dtype), factors.s.astype(D.dtype)
    target, shift = rho * problem.X, rho / tau
    gain = RELAXATION / (shift + (column_energies(D.T)[:, None] if loss.round else s**2))
    # The state is each scaled variable plus its subgradient, which a proximal map splits again.
    # A squared loss needs none, as the projection already minimises it.
    v = rho * Z + D.T @ Y
    q = Y if loss is SQUARED else Y + tau * (problem.X - D @ Z)
    for _ in range(steps):
        z = penalty.prox(v)
        g = v - z
        z -= g
        Y = target - D @ z
        if loss is not SQUARED:
            e = loss.prox(q, problem.lam)
            Y -= shift * (2 * e - q)
        if loss.round:
            Y *= gain
        else:
            Y = RELAXATION / shift * Y + U @ ((gain - RELAXATION / shift) * (U.T @ Y))
        if loss is not SQUARED:
            q += Y - RELAXATION * (q - e)
        g *= RELAXATION
        v -= g
        v += D.T @ Y
    return penalty.prox(v) / rho, Y / RELAXATION
