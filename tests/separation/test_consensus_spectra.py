"""The default estimator in the wavelet domain, against planted answers."""

import numpy as np
import pytest
import scipy

import rbss
from rbss import metrics
from rbss.datasets import make_nmr

pytestmark = pytest.mark.filterwarnings("error")


def spectra(seed, m, n=3, t=3000, peaks=6, drift=0.0, corner=0.3):
    """Return mixtures of Lorentzian peaks, each moved by up to `drift` samples, and A."""
    rng = np.random.default_rng(seed)
    A = rng.random((m, n)) + 0.5 * np.eye(m, n)
    A[-1, 0] = corner
    centres = rng.uniform(100, t - 100, (n, peaks, 1)) + drift * rng.uniform(
        -1, 1, (m, n, peaks, 1)
    )
    lines = rng.uniform(0.3, 1, (n, peaks, 1)) / (1 + ((np.arange(t) - centres) / 4) ** 2)
    return np.einsum("mn,mnpt->mt", A, lines) + 0.002 * rng.normal(size=(m, t)), A


def separate(X, n=3, **options):
    return rbss.separate(X, n, domain="wavelet", **options)


@pytest.mark.parametrize(
    "options", [{}, {"width": 10}, {"n_channels": 6}, {"n_samples": 5001}], ids=str
)
def test_simulated_nmr_is_separated_and_its_artefacts_flagged(options):
    p = make_nmr(**options)
    result = separate(p.X, 6)
    kept = ~result.outlier_mask
    assert metrics.column_angles(result.mixing, p.mixing).max() < 0.5
    assert kept.mean() > 0.75
    assert (
        metrics.source_snr_db(result.mixing, result.sources[:, kept], p.mixing, p.sources[:, kept])
        > 20
    )


@pytest.mark.parametrize("m", [3, 4, 10])
def test_clean_spectra_lose_nothing(m):
    X, A = spectra(0, m)
    result = separate(X)
    assert metrics.column_angles(result.mixing, A).max() < 0.5
    assert not result.outliers.any()
    assert np.std(X - result.mixing @ result.sources) < 0.0021


@pytest.mark.parametrize("m", [3, 4, 10])
def test_spikes_in_one_channel_are_repaired_and_are_no_source(m):
    X, A = spectra(1, m)
    spikes = np.zeros_like(X)
    spikes[1, 50::97] = 4
    result = separate(X + spikes)
    assert metrics.column_angles(result.mixing, A).max() < 0.5
    assert not result.outlier_mask.any()
    assert metrics.snr_db(result.outliers, spikes) > 30


@pytest.mark.parametrize("m", [3, 4, 10])
def test_bursts_are_flagged_and_never_handed_back(m):
    X, A = spectra(2, m)
    hit = np.arange(3000) % 400 > 380
    result = separate(X + 3 * hit * np.random.default_rng(0).normal(size=X.shape))
    assert metrics.column_angles(result.mixing, A).max() < 1
    assert result.outlier_mask[hit].all()
    assert result.outlier_mask.sum() < 2 * hit.sum()
    assert np.abs(result.mixing @ result.sources).max() < 1.05 * X.max()


@pytest.mark.parametrize("m", [3, 10])
def test_baselines_and_coloured_noise_do_not_turn_the_columns(m):
    X, A = spectra(3, m)
    rng = np.random.default_rng(0)
    X += 0.3 * rng.normal(size=(m, 3)) @ np.linspace(-1, 1, 3000) ** np.arange(3)[:, None]
    X += 0.01 * scipy.ndimage.gaussian_filter1d(rng.normal(size=X.shape), 2)
    assert metrics.column_angles(separate(X).mixing, A).max() < 1


@pytest.mark.parametrize("n", [1, 2, 4])
def test_counts_the_compounds(n):
    assert len(separate(spectra(4, 8, n)[0], None).sources) == n


def test_a_missing_compound_is_reported():
    with pytest.warns(rbss.ConvergenceWarning, match="another source"):
        separate(spectra(4, 8, 4)[0], 3)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("m", [3, 4])
def test_drifting_peaks_in_few_mixtures_are_right_or_reported(m, seed, recwarn):
    X, A = spectra(seed, m, drift=8)
    result = separate(X)
    assert metrics.is_recovered(result.mixing, A) or (not result.converged and len(recwarn) == 1)


def test_a_negative_entry_stays_unless_the_caller_forbids_it():
    X, A = spectra(5, 4, corner=-0.1)
    assert metrics.column_angles(separate(X).mixing, A).max() < 0.5
    assert separate(X, nonnegative=True).mixing.min() >= 0


@pytest.mark.parametrize("seed", range(3))
def test_counting_noise_on_the_peaks_is_no_artefact(seed):
    X, A = spectra(seed, 8)
    result = separate(np.random.default_rng(seed).poisson(300 * X.clip(0)))
    assert metrics.column_angles(result.mixing, A).max() < 2
    assert not result.outlier_mask.any()


def test_a_slope_is_not_flagged_at_the_ends():
    X, _ = spectra(6, 6)
    assert not separate(
        X + np.outer([3, -1, 4, 1, -5, 2], np.arange(3000) / 3000)
    ).outlier_mask.any()
