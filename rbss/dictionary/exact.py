"""Problem (5), solved exactly: one SVD, then one scalar equation for each sample."""

from typing import NamedTuple

import numpy as np

from rbss.core.types import Array
from rbss.dictionary.parts import Fit, Problem, blocks, ratio

NEWTON_STEPS = 100


class Factors(NamedTuple):
    """The SVD ``D = U @ (s * Vt)`` without its null part; `s` is a column, to broadcast."""

    U: Array
    s: Array
    Vt: Array


def factorise(D: Array) -> Factors:
    """Return the SVD of a dictionary, cut at its numerical rank."""
    V, s, Ut = np.linalg.svd(D.T, full_matrices=False)
    rank = max(np.count_nonzero(s > s[0] * max(D.shape) * np.finfo(float).eps), 1)
    return Factors(Ut[:rank].T, s[:rank, None], V[:, :rank].T)


def ridge_levels(energies: Array, w: Array) -> Array:
    """Return for each column the least r >= 0 with ``sum(energies / (1 + r w)**2) <= 1``.

    The sum's inverse square root is concave and nearly linear in r, so Newton's iteration on
    it rises to the root in a few steps.
    """
    r = np.zeros(energies.shape[1])
    ones, h, slope = np.ones(len(w)), energies.sum(axis=0), w[:, 0] @ energies
    for _ in range(NEWTON_STEPS):
        excess = np.maximum(np.sqrt(h) - 1, 0)
        r += ratio(excess * h, slope)
        if excess.max() < 1e-5:  # the step just taken has squared this error
            break
        damping = 1 / (1 + w * r)
        terms = energies * damping
        terms *= damping
        h = ones @ terms
        terms *= damping
        slope = w[:, 0] @ terms
    return r


def solve_exactly(problem: Problem) -> Fit:
    """Minimise ``|z| + lam |x - D z|**2 / 2``: z is a ridge estimate, with ridge 1 / |z|."""
    U, s, Vt = factorise(problem.D)
    t = problem.X.shape[1]
    C, E = np.empty((len(s), t)), np.empty_like(problem.X)
    values, gaps, margins = np.empty((3, t))
    # With z = V c, the same problem has the small dictionary U s.
    small = Problem(problem.X, U * s.T, problem.lam)
    for block in blocks(t, len(U)):
        part = small.on(block)
        pull = small.D.T @ part.X
        pull *= part.lam
        energies = pull**2
        margins[block] = np.sqrt(energies.sum(axis=0)) - 1
        r = ridge_levels(energies, s**2) / part.lam
        c = pull * r / (1 + s**2 * (r * part.lam))
        e = part.X - small.D @ c
        values[block], gaps[block] = part.certify(c, e, e)
        C[:, block], E[:, block] = c, e
    return Fit(Vt.T @ C, E, values, gaps, margins)
