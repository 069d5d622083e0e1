import numpy as np
import pytest

from rbss import align_peaks


def distance(X, Y):
    return np.linalg.norm(X - Y) / np.linalg.norm(Y)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize(("m", "n"), [(3, 3), (4, 3), (8, 3)])
@pytest.mark.parametrize("moves", [{"shift": 0.1}, {"shift": 8}, {"drift": 1.5}], ids=str)
def test_planted_shifts_are_undone(mixtures, m, n, moves, seed):
    X, truth = (mixtures(m, n, seed, noise=3e-4, **given)[0] for given in (moves, {}))
    assert distance(align_peaks(X), truth) < 0.2 * distance(X, truth)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("m", "n"), [(2, 2), (3, 3), (8, 3)])
def test_aligned_spectra_are_untouched(mixtures, m, n, seed):
    X, _ = mixtures(m, n, seed)
    np.testing.assert_array_equal(align_peaks(X), X)


@pytest.mark.parametrize("apart", [0.3, 0.7, 1.5])
def test_a_changing_ratio_of_two_bands_is_not_drift(apart):
    points, share = np.arange(600), np.linspace(0, 1, 12)[:, None]
    first, second = (np.exp(-(((points - 280 - 40 * d) / 24) ** 2)) for d in (0, apart))
    X = share * first + (1 - share) * second + np.random.default_rng(0).normal(0, 1e-3, (12, 600))
    np.testing.assert_array_equal(align_peaks(X), X)


def test_artefacts_do_not_mislead_and_spikes_stay_sharp(mixtures):
    X, truth = mixtures(shift=1)[0], mixtures()[0]
    X[:, 440:460] += np.random.default_rng(0).normal(0, 5, (6, 20))
    X[2, 850] += 30
    aligned = align_peaks(X)
    assert distance(aligned[:, 900:], truth[:, 900:]) < 0.04
    assert (np.abs(aligned[2, 830:870]) > 0.2).sum() == 1


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_do_not_matter(mixtures, scale):
    X, _ = mixtures(shift=1, drift=1)
    np.testing.assert_allclose(align_peaks(scale * X) / scale, align_peaks(X), atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_degenerate_input(mixtures):
    X, _ = mixtures()
    noise = np.random.default_rng(0).normal(size=(4, 500))
    for same in (X[:1], X[:, :2], X[:, 90:110], np.vstack([X, 0 * X[0]]), np.eye(5, 200), noise):
        np.testing.assert_array_equal(align_peaks(same), same)
    with pytest.raises(ValueError, match="NaN"):
        align_peaks(X * np.nan)
