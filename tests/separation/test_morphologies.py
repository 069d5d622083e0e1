"""Sources and outliers of different morphologies, against planted answers."""

import numpy as np
import pytest
import pywt
import scipy

import rbss
from rbss import datasets, metrics
from rbss.core.transforms import Transform
from rbss.core.types import ConvergenceWarning


def separate(X, n_sources=None, domain="dct"):
    return rbss.separate(X, n_sources, method="consensus", domain=domain, outlier_domain="direct")


def snr(result, mixing, sources, where=slice(None)):
    return metrics.source_snr_db(result.mixing, result.sources[:, where], mixing, sources[:, where])


def block_dct(side, block):
    def apply(function):
        shape = (-1, side // block, block, side // block, block)
        return lambda X: function(X.reshape(shape), axes=(2, 4), norm="ortho").reshape(len(X), -1)

    return Transform(apply(scipy.fft.dctn), apply(scipy.fft.idctn))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("n", "m"), [(1, 1), (2, 2), (6, 6), (6, 7), (6, 20)])
def test_sources_are_recovered_at_corrupted_samples(n, m, seed):
    problem = datasets.make_two_morphologies(n, m, random_state=seed)
    result = separate(problem.X, n if seed else None)
    assert result.converged and not result.outlier_mask.any()
    assert snr(result, problem.mixing, problem.sources) > 59
    assert snr(result, problem.mixing, problem.sources, problem.outlier_mask) > 57
    assert metrics.outlier_f1(result.outliers.any(axis=0), problem.outlier_mask) > 0.98


def test_it_is_as_good_as_least_squares_given_everything_but_the_amplitudes():
    problem = datasets.make_two_morphologies(4, 4, 1024, random_state=3)
    clean = ~problem.outlier_mask
    atoms = scipy.fft.idct(np.eye(1024), norm="ortho").T
    rows, places = np.nonzero(np.abs(problem.sources @ atoms) > 1e-8)
    design = (problem.mixing[:, None, rows] * atoms[clean][:, places]).reshape(-1, len(rows))
    codes = np.zeros((4, 1024))
    codes[rows, places] = np.linalg.lstsq(design, problem.X[:, clean].ravel())[0]
    oracle = metrics.snr_db(codes @ atoms.T, problem.sources)
    assert snr(separate(problem.X, 4), problem.mixing, problem.sources) > oracle - 2


@pytest.mark.parametrize(
    ("options", "least"),
    [
        ({"outlier_share": 0}, 59),
        ({"outlier_share": 0.35}, 57),
        ({"outlier_db": -20}, 59),
        ({"outlier_db": 80}, 59),
        ({"activation": 0.15}, 53),
        ({"snr_db": 300}, 150),
    ],
)
def test_other_regimes(options, least):
    problem = datasets.make_two_morphologies(**options, random_state=4)
    assert snr(separate(problem.X, 6), problem.mixing, problem.sources) > least


@pytest.mark.parametrize("m", [6, 12])
@pytest.mark.parametrize("kind", ["spikes", "dead", "stripe", "burst", "along a source"])
def test_kinds_of_outlier(kind, m):
    problem = datasets.make_two_morphologies(6, m, outlier_share=0, random_state=5)
    rng = np.random.default_rng(0)
    junk = 5 * problem.X.std() * rng.standard_normal(problem.X.shape)
    stretch, hit = np.arange(4096) // 200 == 5, rng.random(junk.shape) < 0.05
    outliers = {
        "spikes": junk * hit,
        "dead": -problem.X * hit[0],
        "stripe": 100 * np.outer(np.arange(m) == 2, stretch),
        "burst": junk * stretch,
        "along a source": np.outer(problem.mixing[:, 0], junk[0] * hit[0]),
    }[kind]
    result = separate(problem.X + outliers, 6)
    assert snr(result, problem.mixing, problem.sources) > 58
    assert metrics.snr_db(result.outliers, outliers) > 40


def test_units_of_the_data_and_of_the_transform_do_not_matter():
    problem = datasets.make_two_morphologies(random_state=6)
    plain = separate(problem.X, 6)
    dct = (
        lambda X: 50 * scipy.fft.dct(X, norm="ortho"),
        lambda C: scipy.fft.idct(C / 50, norm="ortho"),
    )
    scaled = separate(1e-12 * problem.X, 6, dct)
    assert metrics.snr_db(1e12 * scaled.sources, plain.sources) > 100


@pytest.mark.parametrize("entries", [False, True])
def test_spikes_on_spectra(entries):
    problem = datasets.make_nmr(9, 4096, width=6, n_blocks=0, random_state=1)
    rng = np.random.default_rng(1)
    hit = rng.random(problem.X.shape if entries else 4096) < 0.02
    X = problem.X + problem.X.max() * rng.standard_normal(problem.X.shape) * hit
    result = separate(X, 6, "wavelet")
    assert result.converged and metrics.is_recovered(result.mixing, problem.mixing, degrees=1)
    assert result.outlier_mask.mean() < 0.03
    assert snr(result, problem.mixing, problem.sources, ~result.outlier_mask) > 25


def test_a_gap_that_could_hide_a_peak_is_masked():
    problem = datasets.make_nmr(9, 4096, width=6, n_blocks=0, random_state=2)
    X = problem.X.copy()
    X[:, [100, *range(2000, 2030)]] += X.max() * np.random.default_rng(2).standard_normal((9, 31))
    result = separate(X, 6, "wavelet")
    assert result.outlier_mask[2000:2030].all()
    assert result.outliers[:, 100].all() and not result.outlier_mask[100]


def test_the_flanks_of_a_burst_are_not_handed_back_as_peaks():
    problem = datasets.make_nmr(6, random_state=5)
    result = separate(problem.X, 6, "wavelet")
    assert result.outlier_mask.mean() < 0.12
    assert snr(result, problem.mixing, problem.sources, ~result.outlier_mask) > 25


def test_stripes_in_a_two_dimensional_transform_with_no_spare_channel():
    rng = np.random.default_rng(7)
    transform = block_dct(64, 64)
    sources = transform.inverse(
        100 * rng.standard_normal((3, 4096)) * (rng.random((3, 4096)) < 0.05)
    )
    mixing = scipy.stats.ortho_group.rvs(3, random_state=rng)
    X = mixing @ sources + 0.05 * rng.standard_normal((3, 4096))
    X.reshape(3, 64, 64)[0, [5, 20, 41]] += 60
    X.reshape(3, 64, 64)[1, :, [9, 50]] -= 60
    assert snr(separate(X, 3, transform), mixing, sources) > 55


def test_photographs_with_dead_pixels():
    rng = np.random.default_rng(8)
    photographs = pywt.data.camera(), pywt.data.ascent()
    sources = np.array(
        [image.reshape(128, 4, 128, 4).mean(axis=(1, 3)).ravel() for image in photographs]
    )
    mixing = np.array([[0.8, 0.28], [0.6, 0.96]])
    dead = rng.random(128**2) < 0.03
    X = (mixing @ sources + 0.5 * rng.standard_normal((2, 128**2))) * ~dead
    result = separate(X, 2, block_dct(128, 8))
    assert metrics.is_recovered(result.mixing, mixing, degrees=3)
    assert snr(result, mixing, sources, dead) > 12


@pytest.mark.parametrize("options", [{"outlier_share": 0.8}, {"activation": 1}])
def test_hopeless_problems_say_so(options):
    problem = datasets.make_two_morphologies(4, 4, 2048, **options)
    with pytest.warns(ConvergenceWarning) as caught:
        assert not separate(problem.X, 4).converged
    assert len(caught) == 1


def test_one_domain_for_both_is_the_ordinary_estimator():
    X = datasets.make_sparse(4, 6).X
    assert np.array_equal(separate(X, 4, "direct").sources, rbss.consensus(X, 4).sources)
