"""The default estimator on samples that stand alone, against planted answers."""

import warnings

import numpy as np
import pytest
import scipy

import rbss
from rbss import metrics
from rbss.datasets import make_sparse
from rbss.separation.consensus.pursuit import pursue

pytestmark = pytest.mark.filterwarnings("error")


def planted(seed, m=12, n=6, t=4096, strengths=1, noises=1, positive=False):
    rng = np.random.default_rng(seed)
    S = 100 * rng.normal(size=(n, t)) * (rng.random((n, t)) < 0.05)
    S /= np.geomspace(1, strengths, n)[:, None]
    A = rng.normal(size=(m, n))
    O = 100 * rng.normal(size=(m, t)) * (rng.random(t) < 0.1)
    if positive:
        A, S, O = abs(A), abs(S), abs(O)
    A /= np.linalg.norm(A, axis=0)
    noise = 0.1 * np.geomspace(1, noises, m)[:, None] * rng.normal(size=(m, t))
    return A @ S + O + (abs(noise) if positive else noise), A


@pytest.mark.parametrize(
    "options",
    [{}, {"n_channels": 8}, {"outlier_share": 0.85}, {"n_channels": 8, "outlier_share": 0.7}],
)
def test_as_accurate_as_least_squares_on_the_true_sources(options):
    ratios = []
    for seed in range(7):
        p = make_sparse(**options, random_state=seed)
        clean = ~p.outlier_mask
        oracle = np.linalg.lstsq(p.sources[:, clean].T, p.X[:, clean].T)[0].T
        error = metrics.delta_a(rbss.separate(p.X, 8).mixing, p.mixing)
        ratios.append(error / metrics.delta_a(oracle, p.mixing))
    assert np.median(ratios) < 1.1


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(
    "options",
    [
        {"outlier_dof": 1},
        {"noise_level": 0},
        {"noise_level": 5.0},
        {"activation": 0.3},
        {"n_samples": 500},
        {"n_sources": 30, "n_channels": 30},
        {"n_channels": 300},
        {"n_channels": 8, "source_shape": 0.3},
        {"n_channels": 100, "outlier_pattern": "entries", "outlier_share": 0.06},
    ],
    ids=str,
)
def test_recovers_far_from_the_papers_setting(options, seed):
    p = make_sparse(**options, random_state=seed)
    assert metrics.is_recovered(rbss.separate(p.X, len(p.sources)).mixing, p.mixing)


@pytest.mark.parametrize("m", [6, 12])
@pytest.mark.parametrize(
    "options", [{"strengths": 30}, {"noises": 30}, {"positive": True}], ids=str
)
def test_recovers_uneven_and_positive_data(options, m):
    X, A = planted(0, m=m, **options)
    assert metrics.column_angles(rbss.separate(X, 6).mixing, A).max() < 2


@pytest.mark.parametrize(
    "change",
    [lambda X: X - X.mean(axis=1, keepdims=True), lambda X: X - X.min(), np.round],
    ids=["centred", "lifted", "whole counts"],
)
def test_offsets_and_rounding_do_not_turn_the_columns(change):
    X, A = planted(1, m=4, n=4)
    result = rbss.separate(change(X), 4)
    assert metrics.column_angles(result.mixing, A).max() < 0.2
    assert np.std(change(X) - result.mixing @ result.sources - result.outliers) < 0.3


@pytest.mark.parametrize("n", range(2, 12))
def test_counts_the_sources_under_corruption(n):
    p = make_sparse(n, 15, outlier_share=0.3, random_state=n)
    result = rbss.separate(p.X)
    assert len(result.sources) == n
    assert metrics.is_recovered(result.mixing, p.mixing)
    assert result.support.min() > 20


@pytest.mark.parametrize("m", [8, 20])
def test_clean_samples_are_denoised_and_corrupted_ones_flagged(m):
    p = make_sparse(n_channels=m, outlier_share=0.3, random_state=2)
    result = rbss.separate(p.X, 8)
    truth = p.sources * ~p.outlier_mask
    assert metrics.source_snr_db(result.mixing, result.sources, p.mixing, truth) > 55
    assert metrics.outlier_f1(result.outlier_mask, p.outlier_mask) > 0.99
    assert not result.sources[:, result.outlier_mask].any()


def test_two_exact_sources_are_told_from_outliers():
    p = make_sparse(2, 2, noise_level=0, outlier_std=1000, random_state=3)
    result = rbss.separate(p.X, 2)
    assert metrics.column_angles(result.mixing, p.mixing).max() < 1e-5
    assert metrics.outlier_f1(result.outlier_mask, p.outlier_mask) > 0.97


def test_spikes_are_repaired_and_not_flagged():
    p = make_sparse(outlier_pattern="entries", outlier_share=0.02)
    result = rbss.separate(p.X, 8)
    assert result.outlier_mask.sum() < 5
    assert (
        metrics.snr_db(
            result.outliers[:, ~result.outlier_mask], p.outliers[:, ~result.outlier_mask]
        )
        > 50
    )


def test_unmixed_channels_are_sources_and_not_spikes():
    S = make_sparse(3, 3).sources
    X = S + 0.1 * np.random.default_rng(0).normal(size=S.shape)
    assert metrics.column_angles(rbss.separate(X).mixing, np.eye(3)).max() < 0.1


def test_a_transform_of_the_callers_own():
    p = make_sparse(3, 5, 1024)
    basis = scipy.linalg.hadamard(1024) / 32
    domain = rbss.Transform(lambda X: X @ basis, lambda C: C @ basis, "hadamard")
    result = rbss.separate(p.X @ basis, 3, domain=domain)
    truth = p.sources * ~p.outlier_mask @ basis
    assert metrics.source_snr_db(result.mixing, result.sources, p.mixing, truth) > 50
    assert result.settings["domain"] == "hadamard"


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("m", "n"), [(2, 2), (6, 3), (6, 6)])
def test_gaussian_sources_get_one_warning(m, n, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(m, n)) @ rng.normal(size=(n, 1500)) + 0.01 * rng.normal(size=(m, 1500))
    with pytest.warns(rbss.ConvergenceWarning, match="no sparse structure") as caught:
        result = rbss.separate(X, n)
    assert [warning.filename for warning in caught] == [__file__]
    assert not result.converged


@pytest.mark.parametrize("pattern", ["columns", "entries"])
@pytest.mark.parametrize(("asked", "cause"), [(5, "only 3 of the 5"), (2, "at least 3 directions")])
def test_a_wrong_count_is_reported(asked, cause, pattern):
    p = make_sparse(3, 8, outlier_pattern=pattern, outlier_share=0.02)
    with pytest.warns(rbss.ConvergenceWarning, match=cause):
        result = rbss.separate(p.X, asked)
    assert result.mixing.shape == (8, asked)
    assert np.sort(metrics.column_angles(result.mixing, p.mixing))[1] < 0.1


def test_wrong_answers_are_reported_and_right_ones_are_not():
    outcomes = []
    for seed, (activation, share) in enumerate(np.ndindex(4, 5)):
        p = make_sparse(
            5,
            5,
            1500,
            activation=0.05 + 0.25 * activation,
            outlier_share=0.24 * share,
            random_state=seed,
        )
        with warnings.catch_warnings(action="ignore", category=rbss.ConvergenceWarning):
            result = rbss.separate(p.X, 5)
        outcomes.append((metrics.is_recovered(result.mixing, p.mixing), result.converged))
    right, trusted = np.transpose(outcomes)
    assert 5 < right.sum() < 16
    assert (right != trusted).sum() <= 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"skip": ["votes"]}, "skip"),
        ({"nonnegative": "yes"}, "nonnegative"),
        ({"outlier_domain": "dct"}, "outlier_domain"),
    ],
)
def test_bad_options_are_named(options, cause):
    with pytest.raises(ValueError, match=cause):
        rbss.separate(make_sparse(2, 2).X, 2, **options)


@pytest.mark.parametrize("seed", range(5))
def test_pursuit_is_least_squares_on_the_planted_support(seed):
    rng = np.random.default_rng(seed)
    atoms = rng.normal(size=(30, 12))
    atoms /= np.linalg.norm(atoms, axis=0)
    support = rng.choice(12, 3, replace=False)
    column = atoms[:, support] @ rng.uniform(1, 2, (3, 1)) + 1e-3 * rng.normal(size=(30, 1))
    expected = np.zeros((12, 1))
    expected[support] = np.linalg.lstsq(atoms[:, support], column)[0]
    codes = pursue(atoms.T @ column, atoms.T @ atoms, np.array([1e-5]), 12)
    np.testing.assert_allclose(codes, expected, atol=1e-10)


@pytest.mark.parametrize("asked", [8, None])
@pytest.mark.parametrize("levels", [[1], [-1, 1], [1, 2, 3, 4]], ids=str)
def test_sums_of_fixed_amplitudes_are_not_sources(levels, asked):
    p = make_sparse()
    S = (p.sources != 0) * np.random.default_rng(0).choice(levels, p.sources.shape)
    result = rbss.separate(p.mixing @ S, asked)
    assert metrics.source_snr_db(result.mixing, result.sources, p.mixing, S) > 100


@pytest.mark.parametrize("seed", range(4))
def test_counts_sources_that_are_never_zero(seed):
    p = make_sparse(4, 4, source_shape=0.3, outlier_share=0, random_state=seed)
    assert len(rbss.separate(p.X).sources) == 4


def test_spectra_in_the_direct_domain_are_pointed_to_wavelets():
    rng = np.random.default_rng(0)
    S = (1 / (1 + (np.arange(200) - rng.uniform(0, 200, (3, 8, 1))) ** 2)).sum(axis=1)
    X = rng.random((8, 3)) @ scipy.ndimage.zoom(S, (1, 20)) + 1e-3 * rng.normal(size=(8, 4000))
    with pytest.warns(rbss.ConvergenceWarning, match="wavelet"):
        rbss.separate(X, 3)
