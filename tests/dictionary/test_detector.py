import numpy as np
import pytest
import scipy
from sklearn.datasets import load_digits
from sklearn.linear_model import orthogonal_mp
from sklearn.metrics import f1_score, roc_auc_score

import rbss
from rbss.core.linalg import column_norms, unit_columns
from rbss.datasets import compound_spectra, corrupt_samples, make_subspaces
from rbss.dictionary import Detector
from rbss.dictionary.detector import benjamini_hochberg
from rbss.dictionary.pursuit import pursue

DCT = scipy.fft.idct(np.eye(64), norm="ortho", axis=0)


def digits(rng):
    images = rng.permutation(load_digits().data).T
    return images[:, 800:], images[:, :800]


def sparse_in(D, rng):
    Z = rng.permuted(np.arange(D.shape[1])[:, None] < np.full(600, 5), axis=0)
    return D @ (Z * rng.standard_normal(Z.shape)) + 0.005 * rng.standard_normal((64, 600)), D


def mixtures_of_five(rng):
    D = rng.random((64, 5))
    return D @ rng.random((5, 600)) + 0.01 * rng.standard_normal((64, 600)), D


def noisier_than_the_atoms(rng):
    X, D = make_subspaces(600, noise=0, random_state=rng)
    return X + 0.01 * rng.standard_normal(X.shape), D


# Each has the least F1 that it must reach.
DATA = {
    "5 subspaces": (lambda rng: make_subspaces(1000, random_state=rng), 0.95),
    "20 subspaces": (lambda rng: make_subspaces(1000, n_subspaces=20, random_state=rng), 0.7),
    "digits": (digits, 0.88),
    "dct": (lambda rng: sparse_in(DCT, rng), 0.95),
    "random frame": (
        lambda rng: sparse_in(unit_columns(rng.standard_normal((64, 256))), rng),
        0.95,
    ),
    "8 samples": (lambda rng: make_subspaces(600, 8, n_subspaces=1, random_state=rng), 0.95),
    "5 components": (mixtures_of_five, 0.93),
    "noise-free atoms": (noisier_than_the_atoms, 0.95),
}


@pytest.mark.parametrize("name", DATA)
def test_detection_with_default_settings(name):
    draw, least_f1 = DATA[name]
    areas, f1s, false_shares = [], [], []
    for seed, share in enumerate([0.05, 0.1, 0.2, 0.3, 0.4]):
        rng = np.random.default_rng(seed)
        clean, D = draw(rng)
        X, truth = corrupt_samples(clean, share, random_state=rng)
        result = rbss.rddr(X, D)
        areas.append(roc_auc_score(truth, result.outlier_score))
        f1s.append(f1_score(truth, result.outlier_mask))
        false_shares.append((~truth[result.outlier_mask]).mean())
    assert np.mean(areas) >= 0.98 and np.mean(f1s) >= least_f1 and np.mean(false_shares) <= 0.08


@pytest.mark.parametrize("name", DATA)
def test_a_clean_batch_passes_with_accurate_codes_and_a_lone_outlier_does_not(name):
    rng = np.random.default_rng(10)
    X, D = DATA[name][0](rng)
    assert rbss.rddr(X, D).outlier_mask.mean() <= 0.005
    X[:, 17] = rng.standard_normal(64)
    result = rbss.rddr(X, D)
    assert result.converged and result.outlier_mask[17] and result.outlier_mask.sum() <= 5
    assert not result.codes[:, result.outlier_mask].any()
    np.testing.assert_allclose(result.residual, X - D @ result.codes, atol=1e-9)
    assert np.median(column_norms(result.residual) / column_norms(X)) < 0.1


def test_lone_outlier_in_a_large_batch_and_on_its_own():
    X, D = make_subspaces(30_000, 64, n_features=32, n_subspaces=2)
    X[:, 12_345] = 1e300 * np.random.default_rng(1).standard_normal(32)
    assert np.flatnonzero(rbss.rddr(X, D).outlier_mask).tolist() == [12_345]
    assert rbss.rddr(X[:, 12_345], D).outlier_mask.tolist() == [True]
    assert rbss.rddr(X[:, 0], D).outlier_mask.tolist() == [False]


@pytest.mark.parametrize("share", [0.8, 1.0])
def test_a_mostly_corrupted_batch_does_not_become_the_reference(share):
    clean, D = make_subspaces()
    X, truth = corrupt_samples(clean, share)
    assert f1_score(truth, rbss.rddr(X, D).outlier_mask) > 0.98


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", ["uneven concentrations", "barely sparse"])
def test_a_wide_group_of_clean_scores_does_not_swallow_the_outliers(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "barely sparse":
        Z = rng.permuted(np.arange(64)[:, None] < np.full(600, 20), axis=0)
        clean, D = DCT @ (Z * rng.standard_normal(Z.shape)), DCT
    else:
        D = rng.random((64, 5))
        clean = D @ rng.random((5, 600)) * 10 ** rng.uniform(-1, 1, 600)
    clean += 0.005 * rng.standard_normal(clean.shape)
    X, truth = corrupt_samples(clean, 0.4, random_state=rng)
    assert f1_score(truth, rbss.rddr(X, D).outlier_mask) > 0.9
    assert rbss.rddr(clean, D).outlier_mask.mean() <= 0.005


def test_codes_are_the_concentrations_of_a_small_library():
    rng = np.random.default_rng(0)
    D, Z = (
        rng.random((500, 4)) * [1, 10, 100, 1000],
        rng.uniform(1, 2, (4, 40)) / [[1], [10], [100], [1000]],
    )
    np.testing.assert_allclose(rbss.rddr(D @ Z, D).codes, Z, rtol=0.01)


def test_a_foreign_spectrum_is_flagged_in_a_batch_too_small_to_calibrate():
    spectra = compound_spectra(n_samples=4096)[1].T
    X = np.c_[spectra[:, 1:] @ np.random.default_rng(0).random((5, 3)), spectra[:, 0]]
    assert rbss.rddr(X, spectra[:, 1:]).outlier_mask.tolist() == [False, False, False, True]


def test_dense_mixtures_of_a_library_that_spans_most_directions():
    rng = np.random.default_rng(0)
    D = rng.standard_normal((64, 54))
    X, truth = corrupt_samples(D @ rng.standard_normal((54, 300)))
    assert f1_score(truth, rbss.rddr(X, D).outlier_mask) > 0.9


def test_score_is_the_zero_test_on_whitened_samples():
    X, D = make_subspaces(50)
    atoms = unit_columns(D)
    P = scipy.linalg.fractional_matrix_power(atoms @ atoms.T + 0.3 * 4 * np.eye(64), -0.5)
    s = column_norms((P @ atoms).T @ unit_columns(P @ X))
    np.testing.assert_allclose(Detector(D).scores(X), np.log((1 - s**2) / s**2), atol=1e-9)


def test_p_values_of_fresh_clean_samples_are_uniform():
    X, D = make_subspaces(4000, 1000)
    p_values = Detector(D).p_values(X)
    for level in (0.01, 0.1, 0.5):
        assert (p_values <= level).mean() == pytest.approx(level, rel=0.2, abs=0.007)


def test_units_copies_of_atoms_and_zero_samples_change_nothing():
    rng = np.random.default_rng(0)
    clean, D = make_subspaces(200)
    X, _ = corrupt_samples(clean)
    plain = rbss.rddr(X, D)
    gains = 10.0 ** rng.integers(-12, 13, 200)
    scaled = rbss.rddr(X * gains, D * 1e-9)
    np.testing.assert_allclose(scaled.codes / gains * 1e-9, plain.codes, atol=1e-9)
    padded = rbss.rddr(np.c_[X, np.zeros((64, 5))], np.c_[D, -2 * D, np.zeros(64)])
    np.testing.assert_allclose(padded.p_values[:200], plain.p_values, rtol=1e-6)
    assert not padded.outlier_mask[200:].any() and not padded.codes[:, 200:].any()


def test_separately_no_sample_depends_on_its_batch():
    clean, D = make_subspaces(60)
    X, _ = corrupt_samples(clean)
    detector = Detector(D)
    alone = np.hstack([detector.code(x, separately=True).codes for x in X.T])
    np.testing.assert_allclose(detector.code(X, separately=True).codes, alone, atol=1e-9)


def test_says_so_when_nothing_can_be_detected():
    rng = np.random.default_rng(0)
    with pytest.warns(rbss.ConvergenceWarning, match="No sample can be told"):
        result = rbss.rddr(rng.standard_normal((64, 100)), DCT)
    assert not result.converged and not result.outlier_mask.any()


def test_benjamini_hochberg_agrees_with_scipy():
    p_values = np.random.default_rng(0).random(200) ** 4
    expected = scipy.stats.false_discovery_control(p_values) <= 0.1
    np.testing.assert_array_equal(benjamini_hochberg(p_values, 0.1), expected)


def test_pursuit_agrees_with_scikit_learn():
    rng = np.random.default_rng(0)
    X, D = rng.standard_normal((12, 9)), unit_columns(rng.standard_normal((12, 30)))
    *_, (_, residual) = pursue(X, D, 5)
    np.testing.assert_allclose(residual, X - D @ orthogonal_mp(D, X, n_nonzero_coefs=5), atol=1e-12)
