"""The paper's two algorithms for problem (5). Each yields its codes after every iteration."""

from collections.abc import Iterator
from itertools import islice

import numpy as np

from rbss.core.linalg import column_energies, column_norms
from rbss.core.proximal import shrink_columns
from rbss.core.types import Array
from rbss.dictionary.exact import factorise
from rbss.dictionary.parts import Fit, Problem


def ladmap(X: Array, D: Array, lam: Array, printed: bool = True) -> Iterator[Array]:
    """Algorithm 1. As printed, mu grows until the iterates freeze, wherever they then are."""
    eta = np.linalg.norm(D, 2) ** 2
    Z, E, Y = np.zeros((D.shape[1], X.shape[1])), np.zeros_like(X), np.zeros_like(X)
    mu = 1e-3 if printed else lam / np.sqrt(np.maximum(lam * column_norms(D.T @ X), 1))
    misfit, moving = X, True
    while moving:
        Z_old, E_old = Z, E
        Z = shrink_columns(Z + D.T @ (misfit - E + Y / mu) / eta, 1 / (mu * eta))
        misfit = X - D @ Z
        E = mu / (lam + mu) * (misfit + Y / mu)
        Y = Y + mu * (misfit - E)
        if printed:
            mu = np.minimum(1e10, 1.05 * mu)
            moving = max(np.abs(d).max() for d in (Z - Z_old, E - E_old, misfit - E)) >= 1e-6
        yield Z


def irls(X: Array, D: Array, lam: Array) -> Iterator[Array]:
    """Algorithm 2. U is diagonal, so the Sylvester equation is a ridge regression per sample."""
    left, s, Vt = factorise(D)
    pull, u, mu = lam * s * (left.T @ X), np.ones_like(lam), 0.1 * s.max()
    while True:
        C = pull / (u + lam * s**2)
        u = (column_energies(C) + mu**2) ** -0.5
        mu = max(mu / 1.1, 1e-100)
        yield Vt.T @ C


ALGORITHMS = {
    "ladmap": ladmap,
    "ladmap-constant": lambda X, D, lam: ladmap(X, D, lam, printed=False),
    "irls": irls,
}


def solve_as_printed(problem: Problem, name: str, tol: float, limit: int) -> Fit:
    """Run an algorithm until it stops, reaches the gap `tol` or has made `limit` iterations."""
    margins = problem.margin()

    def assess(Z: Array, count: int) -> Fit:
        Z = Z * (margins > 0)  # IRLS shrinks a code for ever without reaching zero
        E = problem.X - problem.D @ Z
        return Fit(Z, E, *problem.certify(Z, E, E), margins, count)

    iterates = islice(ALGORITHMS[name](problem.X, problem.D, problem.lam), limit)
    for count, Z in enumerate(iterates, 1):
        if name != "ladmap" and count % 10 == 0 and assess(Z, count).gaps.max() <= tol:
            break
    return assess(Z, count)
