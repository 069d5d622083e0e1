from itertools import permutations

import numpy as np
import pytest

from rbss import metrics


@pytest.mark.parametrize("seed", range(5))
def test_scores_ignore_order_sign_and_scale(seed):
    rng = np.random.default_rng(seed)
    A, S = rng.normal(size=(7, 5)), rng.normal(size=(5, 30))
    shuffle = np.eye(5)[rng.permutation(5)] * rng.choice([-1, 1], 5) * 10 ** rng.uniform(-9, 9, 5)
    assert metrics.delta_a(A @ shuffle, A) < 1e-12
    assert metrics.column_angles(A @ shuffle, A).max() < 1e-10
    assert metrics.source_snr_db(A @ shuffle, np.linalg.inv(shuffle) @ S, A, S) > 250


@pytest.mark.parametrize("seed", range(5))
def test_matching_agrees_with_trying_every_order(seed):
    estimate, truth = np.random.default_rng(seed).normal(size=(2, 4, 4))
    estimate, truth = (M / np.linalg.norm(M, axis=0) for M in (estimate, truth))
    best = max(np.abs(np.sum(estimate[:, p] * truth, 0)).sum() for p in permutations(range(4)))
    assert np.sum(estimate @ metrics.matching(estimate, truth) * truth) == pytest.approx(best)


@pytest.mark.parametrize("degrees", [1e-9, 4.9, 5.1, 30])
def test_a_planted_rotation(degrees):
    c, s = np.cos(np.radians(degrees)), np.sin(np.radians(degrees))
    rotation = np.array([[c, -s], [s, c]])
    np.testing.assert_allclose(metrics.column_angles(rotation, np.eye(2)), degrees)
    assert metrics.delta_a(rotation, np.eye(2)) == pytest.approx((1 - c + s) / 2)
    assert metrics.is_recovered(rotation, np.eye(2)) == (degrees < 5)


def test_a_missing_source_fails_and_a_spare_one_does_not():
    np.testing.assert_allclose(metrics.column_angles(np.eye(3)[:, :2], np.eye(3)), [0, 0, 90])
    assert metrics.delta_a(np.eye(3)[:, :2], np.eye(3)) == pytest.approx(1 / 9)
    assert metrics.is_recovered(np.eye(3), np.eye(3)[:, :2])


def test_decibels_and_f1_at_their_ends():
    assert metrics.snr_db([0, 0], [3, 4]) == 0
    assert metrics.snr_db([0, 0], [0, 0]) == np.inf
    assert metrics.snr_db([1, 0], [0, 0]) == -np.inf
    assert metrics.outlier_f1([0, 0], [0, 0]) == 1
    assert metrics.outlier_f1([1, 0], [0, 1]) == 0
    assert metrics.outlier_f1([1, 1, 1, 1], [1, 0, 0, 0]) == pytest.approx(0.4)


@pytest.mark.parametrize("score", [metrics.delta_a, metrics.snr_db, metrics.outlier_f1])
def test_shapes_that_would_broadcast_are_refused(score):
    with pytest.raises(ValueError, match=r"\(1, 2\)"):
        score(np.ones((1, 2)), np.eye(2))
