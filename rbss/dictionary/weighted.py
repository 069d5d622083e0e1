"""Problem (6), in which each residual is weighted by the size of its code."""

from dataclasses import replace

import numpy as np

from rbss.dictionary.lq import lq_norms
from rbss.dictionary.parts import ROUNDS, Coder, Fit, Problem, ratio


def solve_weighted(problem: Problem, code: Coder, q: float, tol: float) -> Fit:
    """Find a fixed point: each code is optimal for the weight that its own size gives it.

    Minimising over the weights too would be pointless, as Z = 0 then costs nothing. Sizes are
    relative to the first fit's median, so that `lam` keeps its meaning for a typical sample.
    """
    fit = code(problem, None)
    Z, E, values, gaps, margins, rounds = *fit[:5], 0
    sizes, lam = lq_norms(Z, q), np.zeros_like(values)
    todo = np.flatnonzero(sizes)
    typical = np.median(sizes[todo]) if len(todo) else 1.0
    while len(todo) and rounds < ROUNDS:
        lam[todo] = problem.lam[todo] * (sizes[todo] / typical) ** 2
        fit = code(replace(problem, lam=lam).on(todo), Z[:, todo])
        Z[:, todo], E[:, todo] = fit.codes, fit.residual
        values[todo], margins[todo] = fit.values, fit.margins
        before, sizes[todo] = sizes[todo], lq_norms(fit.codes, q)
        # Like a gap, the square of a relative change measures the objective's error.
        change = ratio(np.abs(sizes[todo] - before), sizes[todo]) ** 2
        gaps[todo], todo, rounds = np.maximum(change, fit.gaps), todo[change > tol], rounds + 1
    return Fit(Z, E, values * (sizes > 0), gaps, margins, rounds, {"lam": lam * (sizes > 0)})
