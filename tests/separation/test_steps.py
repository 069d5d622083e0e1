import numpy as np
import pytest

from rbss.datasets import make_sparse
from rbss.metrics import column_angles
from rbss.separation import (
    amca_weights,
    estimate_outliers,
    modes_start,
    source_noise,
    source_thresholds,
    unmixing_matrix,
    update_mixing,
)


@pytest.fixture(params=range(3))
def rng(request):
    return np.random.default_rng(request.param)


def test_the_undamped_unmixing_matrix_is_the_pseudo_inverse(rng):
    A = rng.standard_normal((6, 4))
    np.testing.assert_allclose(unmixing_matrix(A), np.linalg.pinv(A), atol=1e-9)


def test_the_mixing_step_is_weighted_least_squares(rng):
    X, S, weights = rng.standard_normal((5, 60)), rng.standard_normal((3, 60)), rng.random(60)
    best = np.linalg.lstsq((S * weights**0.5).T, (X * weights**0.5).T)[0].T
    updated = update_mixing(X, S, np.eye(5, 3), weights)
    np.testing.assert_allclose(updated, best / np.linalg.norm(best, axis=0), atol=1e-9)


def test_an_empty_source_keeps_its_column(rng):
    X, S = rng.standard_normal((3, 20)), rng.standard_normal((2, 20)) * [[1], [0]]
    assert update_mixing(X, S, np.eye(3, 2))[:, 1].tolist() == [0, 1, 0]


@pytest.mark.parametrize("q", [0.05, 0.5, 1])
def test_amca_weights_follow_equation_5(rng, q):
    S = rng.standard_normal((4, 50)) * (rng.random((4, 50)) < 0.5)
    norms = np.linalg.norm(S / np.linalg.norm(S, axis=1, keepdims=True), ord=q, axis=0)
    np.testing.assert_allclose(amca_weights(S, q) * norms, S.any(axis=0))


def test_thresholds_keep_the_share_asked_and_never_under_n(rng):
    estimates, floors = rng.standard_normal((3, 400)), np.array([[0.0], [1], [99]])
    kept = (abs(estimates) > source_thresholds(estimates, floors, share=0.25)).sum(axis=1)
    assert kept.tolist() == [100, (abs(estimates[1]) > 1).sum() // 4, 3]


def test_source_noise_survives_a_majority_of_large_entries(rng):
    estimates = rng.standard_normal((1, 5000)) * np.where(rng.random(5000) < 0.6, 1000, 1)
    assert 1 < source_noise(estimates).item() < 4


def test_outliers_leave_behind_the_mean_norm_of_noise(rng):
    X = 100 * rng.standard_normal((8, 5))
    left = np.linalg.norm(X - estimate_outliers(X, np.ones(5, dtype=bool), noise=0.3), axis=0)
    simulated = np.linalg.norm(rng.normal(0, 0.3, (8, 20_000)), axis=0).mean()
    np.testing.assert_allclose(left, simulated, rtol=0.01)


@pytest.mark.parametrize(("n", "m"), [(2, 2), (6, 6), (6, 15)])
def test_modes_find_the_columns_among_outliers(rng, n, m):
    problem = make_sparse(n, m, outlier_share=0.3, random_state=rng.integers(99))
    assert column_angles(modes_start(problem.X, n, noise=0.1), problem.mixing).max() < 1
