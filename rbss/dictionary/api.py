"""The public functions, which pair a penalty with a loss and a solver."""

from functools import partial
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.validation import check_choice, check_count, check_positive
from rbss.dictionary.convex import solve_convex
from rbss.dictionary.detector import Detector
from rbss.dictionary.inputs import check_dictionary, check_samples
from rbss.dictionary.lq import solve_lq
from rbss.dictionary.mixture import Mixture, solve_mixture
from rbss.dictionary.parts import LOSSES, SQUARED, Coder, Norm, Problem
from rbss.dictionary.printed import ALGORITHMS, solve_as_printed
from rbss.dictionary.result import Coding, finish
from rbss.dictionary.selection import solve_selection
from rbss.dictionary.weighted import solve_weighted


def rddr(
    X: ArrayLike,
    dictionary: ArrayLike,
    *,
    lam: float | None = None,
    fdr: float = 0.05,
    q: float = 2,
    loss: str | Mixture = "squared",
    nonnegative: bool = False,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iterations: int = 10_000,
) -> Coding:
    """Code samples in a dictionary, and give no code to those that it cannot represent.

    With a numeric `lam`, minimise ``sum_j |z_j|_q + (lam / 2) F(X - D Z)`` on the data as given;
    the defaults are the paper's problem (5). That rejects weak samples, not corrupted ones, so
    without `lam` this is the calibrated `Detector`, which is the one to use on real data.

    Parameters
    ----------
    X : (m, t) or (m,) array
        One sample per column.
    dictionary : (m, k) array
        One atom per column: clean samples, pure components or an analytic dictionary.
    lam
        The weight of the loss. Problem (5) rejects x exactly if ``lam * |D.T @ x| <= 1``.
    fdr
        The false discovery rate of the detector: the expected share of flags that are wrong.
    q
        2, or a number between 0 and 1 for a non-convex penalty that also makes each code sparse.
    loss
        F: "squared"; "l1" for damaged entries; "l21", the sum of the columns' norms; "weighted",
        problem (6); "mixture" or a `Mixture`. The last two are not convex.
    nonnegative
        Whether to require Z >= 0.
    solver
        "auto" is exact for problem (5), and ADM finished by Newton's method otherwise. "adm" is
        ADM alone. Problem (5) also has "ladmap" (Algorithm 1 as printed, which often stops short),
        "ladmap-constant" (with a constant penalty parameter) and "irls" (Algorithm 2).
    tol
        The relative duality gap to reach on every sample; a non-convex model stops once a round
        changes its objective by less than 100 times this.
    max_iterations
        The most iterations on one convex problem.

    Returns
    -------
    Coding

    Examples
    --------
    >>> from rbss.datasets import make_subspaces
    >>> X, D = make_subspaces()
    >>> X[:, 7] = 1
    >>> np.flatnonzero(rddr(X, D).outlier_mask).tolist()
    [7]
    >>> rddr([[3.0, 0.5]], [[1.0]], lam=1).codes.round(9).tolist()
    [[2.0, 0.0]]
    """
    if not isinstance(q, Real) or not (q == 2 or 0 < q < 1):
        raise ValueError(
            f"q must be 2 or between 0 and 1, not {q!r}: for q = 1, call rsdsr with beta=0."
        )
    if lam is not None:
        penalty = Norm(0.0, 1.0, nonnegative) if q == 2 else Norm(1.0, 0.0, nonnegative)
        return _fit(X, dictionary, penalty, lam, loss, solver, tol, max_iterations, q=q)
    if (q, loss, nonnegative, solver) != (2, "squared", False, "auto"):
        raise ValueError(
            "q, loss, nonnegative and solver need a numeric lam: the detector has one model."
        )
    return Detector(dictionary, X).code(X, fdr)


def rsdsr(
    X: ArrayLike,
    dictionary: ArrayLike,
    *,
    lam: float,
    beta: float = 1.0,
    select: str | None = None,
    loss: str | Mixture = "squared",
    nonnegative: bool = False,
    solver: str = "auto",
    tol: float = 1e-8,
    max_iterations: int = 10_000,
) -> Coding:
    """Code samples with few atoms, and give no code to those that few atoms cannot represent.

    By default, minimise ``|Z|_1 + beta sum_j |z_j| + (lam / 2) F(X - D Z)``: problem (19). With
    `select`, minimise ``sum_i |row i of B| + beta sum_j |z_j| + (lam / 2) |X - D B Z|**2``: the
    non-convex problem (18), in which all samples share a few atoms.

    Parameters
    ----------
    X, dictionary, lam, loss, nonnegative, solver, tol, max_iterations
        As for `rddr`. The solver is "auto" or "adm".
    beta
        The weight of the penalty that rejects whole samples. With 0, problem (19) is the lasso.
    select
        "diagonal" or "full", the form of B. Both need the squared loss, and only "diagonal" can
        be `nonnegative`. The result's codes are BZ, and its `learnt` holds "B" and "Z".

    Returns
    -------
    Coding

    Examples
    --------
    >>> rsdsr([[5.0, 1.5], [0.5, 1.5]], np.eye(2), lam=1, beta=1).codes.round(3).tolist()
    [[3.0, 0.0], [0.0, 0.0]]
    """
    if select is not None or beta != 0:
        check_positive(beta, "beta")
    penalty = Norm(1.0, float(beta), nonnegative)
    if select is not None:
        check_choice(select, "select", ("diagonal", "full"))
        if loss != "squared":
            raise ValueError(
                f"Problem (18) is solved for the squared loss only, not {loss!r}: drop select."
            )
        if select == "full" and nonnegative:
            raise ValueError(
                "A full B mixes signs, so Z >= 0 would mean nothing: use select='diagonal'."
            )
        penalty = Norm(0.0, 1.0, nonnegative)
    return _fit(
        X, dictionary, penalty, lam, loss, solver, tol, max_iterations, beta=beta, select=select
    )


def _fit(
    X: ArrayLike,
    dictionary: ArrayLike,
    penalty: Norm,
    lam: float,
    loss: str | Mixture,
    solver: str,
    tol: float,
    limit: int,
    **model: Any,
) -> Coding:
    check_positive(lam, "lam")
    check_positive(tol, "tol")
    check_count(limit, "max_iterations")
    check_choice(solver, "solver", ("auto", "adm", *ALGORITHMS))
    loss = Mixture() if loss == "mixture" else loss
    if not isinstance(loss, Mixture):
        check_choice(loss, "loss", (*LOSSES, "weighted", "mixture"))
    D = check_dictionary(dictionary)
    data = check_samples(X, D.shape)
    problem = Problem(
        data, D, np.full(data.shape[1], float(lam)), penalty, LOSSES.get(str(loss), SQUARED)
    )
    q, select = model.get("q", 2), model.get("select")

    code: Coder = partial(solve_convex, tol=tol, limit=limit, plain=solver == "adm")
    settled = 100 * tol  # smaller changes would be lost in the errors of the convex steps
    if q != 2:
        code = partial(solve_lq, q=q, lasso=code, tol=settled)
    if solver in ALGORITHMS:
        if not penalty.round or loss != "squared" or select:
            raise ValueError(f"solver={solver!r} is for problem (5) only: use 'auto' or 'adm'.")
        fit = solve_as_printed(problem, solver, tol, limit)
    elif select:
        fit = solve_selection(problem, code, model["beta"], select == "full", settled)
    elif isinstance(loss, Mixture):
        fit = solve_mixture(problem, code, loss, settled)
    elif loss == "weighted":
        fit = solve_weighted(problem, code, q, tol)
    else:
        fit = code(problem, None)
    return finish(
        fit,
        tol if fit.learnt is None else settled,
        {"lam": lam, "loss": loss, "nonnegative": penalty.nonnegative, "solver": solver, **model},
    )
