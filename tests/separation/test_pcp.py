import cvxpy as cp
import numpy as np
import pytest

from rbss import metrics, separate
from rbss.datasets import make_sparse
from rbss.separation.pcp import pcp, shrink_singular_values


@pytest.mark.parametrize("shape", [(100, 100), (60, 400), (400, 60)])
@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_recovers_a_planted_low_rank_plus_sparse_matrix(shape, scale):
    rng = np.random.default_rng(shape)
    low_rank = scale * rng.normal(size=(shape[0], 3)) @ rng.normal(size=(3, shape[1]))
    sparse = scale * 10 * rng.normal(size=shape) * (rng.random(shape) < 0.05)
    L, O = pcp(low_rank + sparse, max(shape) ** -0.5)
    assert np.linalg.norm(L - low_rank) < 1e-5 * np.linalg.norm(low_rank)
    assert np.linalg.norm(O - sparse) < 1e-5 * np.linalg.norm(sparse)


@pytest.mark.parametrize(("growth", "gap"), [(1.2, 1e-2), (1.01, 1e-4)])
def test_reaches_the_minimum_that_a_conic_solver_finds(growth, gap):
    X = np.random.default_rng(0).standard_t(2, size=(6, 20))
    O = cp.Variable(X.shape)
    least = cp.Problem(cp.Minimize(cp.normNuc(X - O) + 0.3 * cp.abs(O).sum())).solve("CLARABEL")
    L, O = pcp(X, 0.3, growth)
    assert np.linalg.norm(L, "nuc") + 0.3 * np.abs(O).sum() == pytest.approx(least, rel=gap)


@pytest.mark.parametrize("shape", [(5, 30), (30, 5)])
def test_shrinking_agrees_with_the_svd(shape):
    matrix = np.random.default_rng(0).normal(size=shape)
    U, s, Vt = np.linalg.svd(matrix, full_matrices=False)
    expected = U * np.maximum(s - s[2], 0) @ Vt
    np.testing.assert_allclose(shrink_singular_values(matrix, s[2]), expected, atol=1e-12)


@pytest.mark.parametrize("preset", ["fast", "paper"])
def test_blind_recovery_with_many_channels(preset):
    recovered = []
    for seed in range(12):
        problem = make_sparse(4, 40, outlier_share=0.02, outlier_std=50, random_state=seed)
        result = separate(problem.X, 4, method="pcp-gmca", preset=preset)
        recovered.append(metrics.is_recovered(result.mixing, problem.mixing))
        assert result.outlier_mask[problem.outlier_mask].all()
    assert np.mean(recovered) >= 0.75


def test_nothing_is_removed_from_data_that_already_have_the_rank():
    assert not separate(make_sparse(outlier_share=0).X, 8, method="pcp-gmca").outliers.any()


@pytest.mark.parametrize(("lam", "cause"), [(0, "positive"), (np.nan, "positive"), (1e-6, "small")])
def test_a_useless_lambda_is_refused(lam, cause):
    with pytest.raises(ValueError, match=cause):
        separate(make_sparse().X, 8, method="pcp-gmca", lam=lam)
