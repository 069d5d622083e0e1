import itertools

import cvxpy as cp
import numpy as np
import pytest

import rbss
from rbss.datasets import make_subspaces

PENALTIES = {"group": (0, 1), "sparse": (1, 0.7), "lasso": (1, 0)}
LOSSES = {
    "squared": cp.sum_squares,
    "l1": lambda E: cp.sum(cp.abs(E)),
    "l21": lambda E: cp.sum(cp.norm(E, axis=0)),
}
SOLVERS = ["auto", "adm", "ladmap-constant", "irls"]


def draw(seed, m=8, k=14, t=6):
    """Samples of very different sizes, so that some are rejected by the squared loss."""
    rng = np.random.default_rng(seed)
    return rng.standard_normal((m, t)) * np.geomspace(0.02, 3, t), rng.standard_normal((m, k))


def fit(X, D, penalty, **options):
    if penalty == "group":
        return rbss.rddr(X, D, **options)
    return rbss.rsdsr(X, D, beta=PENALTIES[penalty][1], **options)


def reference(X, D, lam, penalty="group", loss="squared", nonnegative=False):
    """Return cvxpy's minimum, and its own evaluation of the objective at other codes."""
    Z = cp.Variable((D.shape[1], X.shape[1]))
    entry, column = PENALTIES[penalty]
    cost = entry * cp.sum(cp.abs(Z)) + column * cp.sum(cp.norm(Z, axis=0))
    cost += lam / 2 * LOSSES[loss](X - D @ Z)
    minimum = cp.Problem(cp.Minimize(cost), [Z >= 0] * nonnegative).solve(cp.CLARABEL)

    def evaluate(codes):
        Z.value = codes
        return cost.value

    return minimum, evaluate


@pytest.mark.parametrize(
    ("seed", "shape", "lam"), [(0, (8, 14), 1.5), (1, (15, 5), 0.8), (2, (9, 20), 40)]
)
@pytest.mark.parametrize(
    ("penalty", "loss", "nonnegative"), list(itertools.product(PENALTIES, LOSSES, [False, True]))
)
def test_every_convex_pairing_agrees_with_cvxpy(seed, shape, lam, penalty, loss, nonnegative):
    X, D = draw(seed, *shape)
    result = fit(X, D, penalty, lam=lam, loss=loss, nonnegative=nonnegative)
    minimum, evaluate = reference(X, D, lam, penalty, loss, nonnegative)
    assert result.converged and result.gap <= 1e-8
    assert result.objective == pytest.approx(minimum, rel=1e-6)
    assert result.objective == pytest.approx(evaluate(result.codes), rel=1e-12)
    assert result.codes.min() >= 0 or not nonnegative
    np.testing.assert_allclose(result.residual, X - D @ result.codes, atol=1e-12)
    np.testing.assert_array_equal(result.outlier_mask, result.outlier_score >= 0)


@pytest.mark.parametrize(("penalty", "loss"), list(itertools.product(PENALTIES, LOSSES)))
def test_plain_adm_serves_every_pairing_and_its_gap_is_a_true_bound(penalty, loss):
    X, D = draw(3, 5, 7)
    minimum, _ = reference(X, D, 1.5, penalty, loss)
    result = fit(X, D, penalty, lam=1.5, loss=loss, solver="adm", tol=1e-6)
    assert result.objective == pytest.approx(minimum, rel=1e-6)
    with pytest.warns(rbss.ConvergenceWarning, match="After 2 iterations") as caught:
        early = fit(X, D, penalty, lam=1.5, loss=loss, solver="adm", max_iterations=2)
    assert len(caught) == 1 and not early.converged
    assert 0 < 1 - minimum / early.objective <= early.gap


@pytest.mark.parametrize("solver", SOLVERS)
def test_solvers_of_problem_5_reach_the_minimum_with_exact_zeros(solver):
    X, D = draw(4)
    result = rbss.rddr(X, D, lam=0.5, solver=solver)
    rejected = 0.5 * np.linalg.norm(D.T @ X, axis=0) <= 1
    assert 0 < rejected.sum() < len(rejected)
    np.testing.assert_array_equal(result.outlier_mask, rejected)
    assert not result.codes[:, rejected].any()
    assert result.objective == pytest.approx(reference(X, D, 0.5)[0], rel=1e-7)


def test_printed_ladmap_solves_an_easy_problem_and_admits_to_stopping_short_of_a_hard_one():
    X, D = make_subspaces(20)
    easy = rbss.rddr(X, D, lam=0.5, solver="ladmap")
    assert easy.objective == pytest.approx(rbss.rddr(X, D, lam=0.5).objective, rel=1e-8)
    with pytest.warns(rbss.ConvergenceWarning, match="gap"):
        hard = rbss.rddr(X, D, lam=1000, solver="ladmap")
    assert hard.settings["iterations"] < 1000 and not hard.converged
    assert hard.objective > 1.2 * rbss.rddr(X, D, lam=1000).objective


@pytest.mark.parametrize("seed", range(20))
def test_exact_solver_meets_the_optimality_condition_on_ill_conditioned_dictionaries(seed):
    rng = np.random.default_rng(seed)
    X, D = draw(seed, *rng.integers(1, 40, 2), t=300)
    D *= 10 ** rng.uniform(-4, 1, D.shape[1])
    lam = 10 ** rng.uniform(-1, 4)
    result = rbss.rddr(X, D, lam=lam)
    pull, kept = lam * D.T @ (X - D @ result.codes), ~result.outlier_mask
    directions = result.codes[:, kept] / np.linalg.norm(result.codes[:, kept], axis=0)
    np.testing.assert_allclose(pull[:, kept], directions, atol=1e-4)
    assert (np.linalg.norm(pull[:, ~kept], axis=0) <= 1).all()
    assert result.gap <= 1e-8


def test_sparse_codes_meet_their_optimality_condition_across_blocks_of_samples():
    X, D = make_subspaces(300)
    result = rbss.rsdsr(X, D, lam=30, beta=1, tol=1e-12)
    Z, pull = result.codes, 30 * D.T @ result.residual
    wanted = np.sign(Z) + Z / np.linalg.norm(Z, axis=0)
    np.testing.assert_allclose(pull[Z != 0], wanted[Z != 0], atol=1e-4)
    assert np.abs(pull[Z == 0]).max() <= 1 + 1e-4
    assert (Z != 0).mean() < 0.2


def test_l1_loss_recovers_a_planted_code_through_damaged_entries():
    rng = np.random.default_rng(5)
    D, Z = rng.standard_normal((60, 5)), rng.standard_normal((5, 20))
    X = D @ Z + 50 * (rng.random((60, 20)) < 0.1)
    np.testing.assert_allclose(rbss.rddr(X, D, lam=2, loss="l1").codes, Z, atol=1e-4)


@pytest.mark.parametrize("penalty", PENALTIES)
@pytest.mark.parametrize(("x_unit", "d_unit"), [(1e-12, 1), (1e12, 1e-12), (1, 1e12)])
def test_codes_follow_the_units(penalty, x_unit, d_unit):
    X, D = draw(6)
    scaled = fit(X * x_unit, D * d_unit, penalty, lam=2 / (x_unit * d_unit))
    np.testing.assert_allclose(
        scaled.codes * d_unit / x_unit, fit(X, D, penalty, lam=2).codes, atol=1e-6
    )


@pytest.mark.parametrize(("penalty", "loss"), list(itertools.product(PENALTIES, LOSSES)))
def test_degenerate_dictionaries_and_zero_samples(penalty, loss):
    X, D = draw(7, k=3)
    D = np.c_[D, D[:, 0], np.zeros(8), D[:, 1] - D[:, 2]]
    X[:, 2] = 0
    result = fit(X, D, penalty, lam=3, loss=loss)
    assert result.objective == pytest.approx(reference(X, D, 3, penalty, loss)[0], rel=1e-6)
    assert result.outlier_mask[2] and np.abs(result.codes[4]).max() < 1e-12
