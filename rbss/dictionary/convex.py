"""Any convex penalty with any convex loss, solved to a certified duality gap."""

from dataclasses import replace
from itertools import chain, repeat
from typing import Any

import numpy as np

from rbss.core.linalg import column_energies, column_norms
from rbss.core.types import Array
from rbss.dictionary.adm import adm, cold_start
from rbss.dictionary.exact import Factors, factorise, solve_exactly
from rbss.dictionary.newton import newton
from rbss.dictionary.parts import SQUARED, Fit, Problem, blocks, ratio

STAGES = (14, 10, 20, 30, 50)  # ADM steps after each of which the solved samples leave
WARM_UP = 4  # steps of the first stage after which the penalty parameters are chosen again
NEWTON_STEPS = 500


def _standardise(problem: Problem) -> tuple[Problem, Factors, Array]:
    """Return the same problem in the form that `adm` needs, its SVD, and its codes' units."""
    unit, sizes = np.sqrt(column_energies(problem.D).mean()) or 1.0, column_norms(problem.X)
    X, D = problem.X * ratio(1.0, sizes), problem.D / unit
    lam = problem.lam * unit * (sizes if problem.loss is SQUARED else 1)
    U, s, Vt = factors = factorise(D)
    if problem.loss.round:
        inside, D = U.T @ X, s * Vt
        if len(s) < len(U):  # one row stands for everything that the atoms cannot reach
            inside = np.vstack([inside, column_norms(X - U @ inside)])
            D = np.pad(D, ((0, 1), (0, 0)))
        X = inside
    return replace(problem, X=X, D=D, lam=lam), factors, sizes / unit


def solve_convex(
    problem: Problem, start: Array | None, *, tol: float, limit: int, plain: bool = False
) -> Fit:
    """Minimise each sample's objective in at most `limit` iterations, from `start` if given.

    If `plain`, ADM does all the work. Otherwise it runs in single precision, which is twice as
    fast, and Newton's method finishes what it leaves. Gaps are always in double precision.
    """
    if problem.penalty.round and problem.loss is SQUARED and not plain:
        return solve_exactly(problem)
    (k, t), height = (problem.D.shape[1], len(problem.lam)), max(problem.D.shape)
    margins = np.concatenate([problem.on(block).margin() for block in blocks(t, height)])
    standard, factors, units = _standardise(problem)
    Z, Y, gaps = np.zeros((k, t)), np.zeros_like(standard.X), np.where(margins > 0, 1.0, 0.0)
    dtype: Any = np.float64 if plain else np.float32
    count = 0

    for steps in chain(STAGES, repeat(200) if plain else []):
        todo, steps = np.flatnonzero(~(gaps <= tol)), min(steps, limit - count)
        if not len(todo) or not steps:
            break
        for j in (todo[block] for block in blocks(len(todo), height)):
            part = standard.on(j)
            rough, warm_up = part.astype(dtype), 0 if count else min(WARM_UP, steps - 1)
            if count:
                z, y = Z.take(j, 1).astype(dtype), Y.take(j, 1).astype(dtype)
            elif start is None:
                z, y = cold_start(rough)
            else:
                z, y = (start.take(j, 1) / units[j]).astype(dtype), 0 * rough.X
            if warm_up:
                z, y = adm(rough, factors, z, y, warm_up)
            z, y = (array.astype(float) for array in adm(rough, factors, z, y, steps - warm_up))
            Z[:, j], Y[:, j], gaps[j] = z, y, part.certify(z, part.X - part.D @ z, y)[1]
        count += steps

    todo, most = np.flatnonzero(~(gaps <= tol) & (count < limit)), 0
    for j in (todo[block] for block in blocks(len(todo), standard.D.size // 128, least=1)):
        steps = min(NEWTON_STEPS, limit - count)
        Z[:, j], gaps[j], taken = newton(standard.on(j), Z[:, j], Y[:, j], steps, tol)
        most = max(most, taken)

    Z *= units
    # At a sample's zero entries the l1 loss has many slopes, and the zero test tried only one.
    margins = np.where(Z.any(axis=0), margins, np.minimum(margins, 0))
    E = problem.X - problem.D @ Z
    values = [problem.on(block).value(Z[:, block], E[:, block]) for block in blocks(t, height)]
    return Fit(Z, E, np.concatenate(values), gaps, margins, count + most)
