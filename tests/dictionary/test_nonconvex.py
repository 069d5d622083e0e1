import itertools

import numpy as np
import pytest
import scipy

import rbss
from rbss.core.linalg import column_norms, unit_columns
from rbss.datasets import corrupt_samples, make_subspaces
from rbss.dictionary import Mixture


def assert_descends(result):
    history = result.learnt["history"]
    assert len(history) > 1 and history[-1] < history[0]
    assert np.diff(history).max() <= 1e-8 * np.abs(history).max()
    assert result.objective == pytest.approx(history[-1], rel=1e-9)


def contaminated(seed, t=200):
    X, D = make_subspaces(t, random_state=seed)
    X, mask = corrupt_samples(X, 0.2, kinds=["noise"], gain=1, random_state=seed)
    return unit_columns(X), D, mask


def few_atoms(seed, nonnegative=False):
    rng = np.random.default_rng(seed)
    D = unit_columns(rng.standard_normal((30, 60)))
    Z = rng.uniform(0 if nonnegative else -2, 2, (6, 100))
    return D[:, :6] @ Z + 0.02 * rng.standard_normal((30, 100)), D


def best_over_all_supports(x, D, lam):
    """With z = sign * u**2, the q = 1/2 objective is smooth on each support."""
    best = lam / 2 * x @ x
    for size in range(1, len(x) + 1):
        for support in itertools.combinations(range(D.shape[1]), size):
            start = np.linalg.lstsq(D[:, support], x)[0]
            A = D[:, support] * np.sign(start)

            def cost(u, A=A):
                e = x - A @ u**2
                return u.sum() ** 2 + lam / 2 * e @ e, 2 * u.sum() - 2 * lam * u * (A.T @ e)

            found = scipy.optimize.minimize(
                cost, np.abs(start) ** 0.5, jac=True, bounds=[(0, None)] * size
            )
            best = min(best, found.fun)
    return best


def test_lq_nearly_always_finds_the_best_of_all_supports():
    hits = []
    for seed in range(20):
        rng = np.random.default_rng(seed)
        D, x, lam = (
            unit_columns(rng.standard_normal((4, 6))),
            rng.standard_normal(4),
            2.0 ** (seed % 6 + 1),
        )
        result = rbss.rddr(x, D, lam=lam, q=0.5)
        assert result.objective >= rbss.rsdsr(x, D, lam=lam, beta=0).objective * (1 - 1e-7)
        hits.append(result.objective <= best_over_all_supports(x, D, lam) * (1 + 1e-4))
    assert np.mean(hits) >= 0.9


@pytest.mark.parametrize("q", [0.3, 0.5, 0.8])
def test_lq_descends_to_planted_supports_and_rejects_by_its_zero_test(q):
    rng = np.random.default_rng(0)
    D = unit_columns(rng.standard_normal((30, 50)))
    Z = rng.permuted(np.eye(50, 20) - np.eye(50, 20, -1), axis=0) * np.where(
        np.arange(20) < 3, 1e-3, 1
    )
    X = D @ Z + 1e-4 * rng.standard_normal((30, 20))
    result = rbss.rddr(X, D, lam=200, q=q)
    np.testing.assert_array_equal(result.outlier_mask, 200 * np.abs(D.T @ X).max(axis=0) <= 1)
    np.testing.assert_array_equal(np.sign(result.codes[:, 3:]), Z[:, 3:])
    penalty = ((np.abs(result.codes) ** q).sum(axis=0) ** (1 / q)).sum()
    assert result.objective == pytest.approx(penalty + 100 * (result.residual**2).sum())
    assert_descends(result)


@pytest.mark.parametrize("seed", range(3))
def test_weighted_loss_is_a_fixed_point_that_rejects_what_problem_5_keeps(seed):
    X, D, mask = contaminated(seed)
    first, result = rbss.rddr(X, D, lam=3), rbss.rddr(X, D, lam=3, loss="weighted")
    assert not first.outlier_mask.any()
    np.testing.assert_array_equal(result.outlier_mask, mask)
    Z, lam = result.codes[:, ~mask], result.learnt["lam"][~mask]
    np.testing.assert_allclose(lam * (D.T @ result.residual[:, ~mask]), unit_columns(Z), atol=1e-8)
    np.testing.assert_allclose(
        lam, 3 * (column_norms(Z) / np.median(column_norms(first.codes))) ** 2, rtol=1e-3
    )


@pytest.mark.parametrize("seed", range(3))
def test_mixture_separates_planted_outliers(seed):
    X, D, mask = contaminated(seed)
    result = rbss.rddr(X, D, lam=0.011, loss="mixture")
    assert_descends(result)
    assert (result.outlier_mask != mask).sum() <= 1
    np.testing.assert_allclose(result.learnt["weights"], [0.8, 0.2], atol=0.05)


@pytest.mark.parametrize("components", [1, 2, 3])
@pytest.mark.parametrize("covariance", ["spherical", "full"])
def test_mixture_descends_to_a_stationary_point_of_the_likelihood(components, covariance):
    rng = np.random.default_rng(1)
    D = rng.standard_normal((5, 2))
    X = D @ rng.standard_normal((2, 150)) + rng.standard_normal((5, 150)) * rng.choice(
        [0.3, 0.8], 150
    )
    result = rbss.rddr(X, D, lam=2, loss=Mixture(components, covariance, 0.02), tol=1e-10)
    assert_descends(result)
    covariances = [c * np.eye(5) if c.ndim == 0 else c for c in result.learnt["covariances"]]
    densities = result.learnt["weights"][:, None] * [
        scipy.stats.multivariate_normal(cov=c).pdf(result.residual.T) for c in covariances
    ]
    likelihood = np.log(densities.sum(axis=0)).sum()
    assert result.objective == pytest.approx(column_norms(result.codes).sum() - likelihood)
    slopes = (
        np.linalg.solve(covariances, result.residual[None])
        * (densities / densities.sum(axis=0))[:, None]
    )
    pull, kept = D.T @ slopes.sum(axis=0), ~result.outlier_mask
    assert kept.any()
    np.testing.assert_allclose(pull[:, kept], unit_columns(result.codes[:, kept]), atol=1e-2)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("select", "nonnegative"), [("diagonal", False), ("diagonal", True), ("full", False)]
)
def test_selection_finds_the_planted_atoms_with_balanced_penalties(seed, select, nonnegative):
    X, D = few_atoms(seed, nonnegative)
    result = rbss.rsdsr(X, D, lam=1, beta=2, select=select, nonnegative=nonnegative)
    B, Z = result.learnt["B"], result.learnt["Z"]
    assert np.flatnonzero(result.codes.any(axis=1)).tolist() == list(range(6))
    assert_descends(result)
    rows, columns = column_norms(B.T).sum(), 2 * column_norms(Z).sum()
    assert rows == pytest.approx(columns, rel=1e-2)
    assert result.objective == pytest.approx(rows + columns + 0.5 * ((X - D @ B @ Z) ** 2).sum())
    np.testing.assert_allclose(result.codes, B @ Z, atol=1e-10)
    assert result.codes.min() >= 0 or not nonnegative
    used = B.any(axis=1)
    pull = D.T @ result.residual @ Z.T
    if select == "diagonal":
        pull = np.diag(np.diag(pull))
    np.testing.assert_allclose(pull[used], unit_columns(B[used].T).T, atol=0.05)


@pytest.mark.parametrize("select", ["diagonal", "full"])
def test_selection_depends_on_lam_over_root_beta_and_yields_to_zero(select):
    X, D = few_atoms(0)
    one, other = (rbss.rsdsr(X, D, lam=2 * b**0.5, beta=b, select=select) for b in (1, 9))
    np.testing.assert_allclose(one.codes, other.codes, atol=1e-9)
    nothing = rbss.rsdsr(X, D, lam=0.05, select=select)
    assert nothing.outlier_mask.all() and nothing.converged
    assert nothing.objective == pytest.approx(0.025 * (X**2).sum())


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize(
    ("function", "model"),
    [
        (rbss.rddr, {"q": 0.5, "loss": loss})
        for loss in ("squared", "l1", "l21", "weighted", "mixture")
    ]
    + [(f, {"loss": loss}) for f in (rbss.rddr, rbss.rsdsr) for loss in ("weighted", "mixture")],
)
def test_other_pairings_recover_planted_codes(function, model, nonnegative):
    rng = np.random.default_rng(2)
    D = unit_columns(rng.standard_normal((20, 6)))
    Z = rng.permuted(np.eye(6)[:, [0] * 12] + np.eye(6)[:, [1] * 12], axis=0)
    X = D @ Z + 0.005 * rng.standard_normal((20, 12))
    result = function(X, D, lam=100, nonnegative=nonnegative, **model)
    assert result.converged and result.gap is None
    np.testing.assert_allclose(result.codes, Z, atol=0.1)
    assert result.codes.min() >= 0 or not nonnegative
    assert np.diff(result.learnt.get("history", [0, 0])).max(initial=0) <= 1e-7 * abs(
        result.objective
    )
