"""Awkward arrays, each with its right result, for every method."""

import inspect
import tracemalloc

import numpy as np
import pytest

from rbss import ConvergenceWarning, Transform, separate
from rbss.datasets import make_sparse
from rbss.metrics import column_angles, matching
from rbss.separation.api import METHODS

pytestmark = [
    pytest.mark.parametrize("method", METHODS),
    pytest.mark.filterwarnings("error"),
]


def mixture(n=3, m=5, t=1500, **options):
    """An uncorrupted problem, which every method must solve."""
    return make_sparse(n, m, t, **{"outlier_share": 0, **options})


def worst_angle(estimate, truth):
    return column_angles(estimate, truth).max()


def spectra(t, positions=None):
    """Two sources of narrow lines, and their mixing matrix."""
    rng = np.random.default_rng(0)
    positions = rng.integers(50, t - 50, (2, 12)) if positions is None else np.array(positions)
    S = np.exp(-np.abs(np.arange(t) - positions[..., None]) / 1.5).sum(axis=1)
    A = np.array([[0.8, 0.0], [0.6, 0.6], [0.0, 0.8]])
    return A, S, 1e-4 * rng.standard_normal((3, t))


@pytest.mark.parametrize("scale", [1e-12, 1e12])
def test_units_do_not_matter(method, scale):
    X = mixture().X
    plain, scaled = separate(X, 3, method=method), separate(X * scale, 3, method=method)
    np.testing.assert_allclose(scaled.mixing, plain.mixing, atol=1e-4)
    np.testing.assert_allclose(scaled.sources / scale, plain.sources, atol=0.1)


def read_only(X):
    X = X.copy()
    X.flags.writeable = False
    return X


@pytest.mark.parametrize(
    "convert", [np.int16, np.float32, np.ndarray.tolist, read_only, np.asfortranarray, np.copy]
)
def test_any_real_array_is_treated_as_float64_and_left_alone(method, convert):
    X = np.round(30 * mixture().X) + 0.0
    given = convert(X)
    result, reference = separate(given, 3, method=method), separate(X, 3, method=method)
    assert result.mixing.dtype == result.sources.dtype == result.outliers.dtype == np.float64
    np.testing.assert_array_equal(result.mixing, reference.mixing)
    np.testing.assert_array_equal(given, X)


@pytest.mark.parametrize(("n", "m"), [(1, 2), (2, 2), (3, 5), (6, 6)])
def test_noise_free_data_are_recovered_exactly(method, n, m):
    problem = mixture(n, m, noise_level=0)
    result = separate(problem.X, n, method=method)
    # A divergence between densities is consistent, but not exact on a finite sample.
    assert worst_angle(result.mixing, problem.mixing) < (1 if method == "beta-ica" else 0.01)
    assert np.isfinite(result.sources).all()


def test_zero_columns_change_nothing(method):
    X = mixture().X
    padded = np.zeros((len(X), 10 * X.shape[1]))
    padded[:, ::10] = X
    result = separate(padded, 3, method=method)
    assert worst_angle(result.mixing, separate(X, 3, method=method).mixing) < 0.01
    assert not result.sources[:, 1::10].any()


@pytest.mark.parametrize("factor", [0, 1], ids=["zero", "duplicate"])
def test_a_redundant_channel_changes_nothing(method, factor):
    X = mixture().X
    mixing = separate(np.vstack([factor * X[2], X]), 3, method=method).mixing
    assert worst_angle(mixing[1:], separate(X, 3, method=method).mixing) < 0.01
    np.testing.assert_allclose(mixing[0], factor * mixing[3], atol=1e-6)


@pytest.mark.parametrize("value", [np.nan, np.inf, np.ma.masked])
def test_missing_entries_are_counted_and_located(method, value):
    X = np.ma.array(mixture().X) if value is np.ma.masked else mixture().X
    X[1, 7] = X[3, 2] = value
    with pytest.raises(ValueError, match=r"2 NaN.*\(1, 7\)"):
        separate(X, 3, method=method)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda X: X + 1j, "complex.*real part"),
        (lambda X: X[0], "1-D.*stack"),
        (lambda X: X[:, :0], "empty"),
        (np.zeros_like, "all zero"),
        (np.ones_like, "constant"),
        (lambda X: X[:2], "more sources.*fewer"),
        (np.transpose, r"X\.T"),
    ],
)
def test_unusable_arrays_are_refused_with_the_cause(method, spoil, message):
    with pytest.raises(ValueError, match=message):
        separate(spoil(mixture().X), 3, method=method)


def test_more_channels_than_samples_is_a_valid_shape(method):
    problem = mixture(2, 200, 150, activation=0.2)
    assert worst_angle(separate(problem.X, 2, method=method).mixing, problem.mixing) < 5


def mean_referenced():
    X = mixture(4, 4).X
    return X - X.mean(axis=0)


@pytest.mark.parametrize(
    ("make", "asked"),
    [
        (mean_referenced, 4),
        (lambda: mixture(3, 8, noise_level=0).X, 6),
        (lambda: mixture(3, 8).X, 6),
        (lambda: np.tile(mixture(3, 3).X, (2, 1)), 6),
    ],
    ids=["mean-referenced", "noise-free", "noisy", "duplicated"],
)
def test_a_low_rank_is_reported(method, make, asked):
    X = make()
    with pytest.warns(ConvergenceWarning, match=r"support.* 3\b") as caught:
        result = separate(X, asked, method=method)
    assert len(caught) == 1
    assert not result.converged
    assert all(np.isfinite(part).all() for part in (result.mixing, result.sources, result.outliers))


def test_a_seed_fixes_the_result_and_leaves_the_global_state_alone(method):
    X, before = mixture().X, np.random.get_state()  # noqa: NPY002
    first, second = (separate(X, 3, method=method, random_state=5) for _ in range(2))
    np.testing.assert_equal(vars(first), vars(second))
    np.testing.assert_equal(np.random.get_state(), before)  # noqa: NPY002


def test_reaching_the_cap_warns_once_with_the_numbers(method):
    parameters = inspect.signature(METHODS[method]).parameters
    if "schedule" in parameters:
        cap = {"start": "random", "n_iterations": 1, "pass_iterations": 1}
    else:
        cap = {}
    cap |= {name: 1 for name in parameters if name.startswith("max_") or name == "n_passes"}
    if not cap:
        pytest.skip(f"{method} has no cap that a caller can lower")
    with pytest.warns(ConvergenceWarning, match=r"\d") as caught:
        result = separate(mixture(outlier_share=0.1).X, 3, method=method, **cap)
    assert [str(warning.message) for warning in caught] == [result.diagnosis]
    assert not result.converged


@pytest.mark.parametrize(("n", "m"), [(1, 1), (1, 4), (2, 2), (3, 3), (40, 60)])
def test_few_and_many_sources(method, n, m):
    problem = mixture(n, m, 3000, activation=min(0.05, 0.6 / n))
    assert worst_angle(separate(problem.X, n, method=method).mixing, problem.mixing) < 5


@pytest.mark.parametrize("t", [1000, 4095, 88373])
def test_spectra_of_any_length_come_back_whole(method, t):
    A, S, noise = spectra(t)
    result = separate(A @ S + noise, 2, method=method, domain="wavelet")
    kept = ~result.outlier_mask
    assert kept.mean() > 0.9
    sources = matching(result.mixing, A).T @ result.sources
    np.testing.assert_allclose(sources[:, kept], S[:, kept], atol=0.05)


def test_an_edge_peak_and_a_slope_do_not_reach_the_other_end(method):
    A, S, noise = spectra(2000, [[0, *range(100, 1500, 150)], [*range(170, 1600, 150), 1650]])
    S[1] += np.linspace(0, 0.5, 2000)
    result = separate(A @ S + noise, 2, method=method, domain="wavelet")
    sources = matching(result.mixing, A).T @ result.sources
    np.testing.assert_allclose(sources[:, -200:], S[:, -200:], atol=0.01)
    assert not result.outlier_mask[-200:].any()


def test_a_transform_of_the_callers(method):
    problem = mixture()
    steps = Transform(lambda X: np.diff(X, prepend=0), lambda C: C.cumsum(axis=1), "steps")
    result = separate(problem.X.cumsum(axis=1), 3, method=method, domain=steps)
    assert worst_angle(result.mixing, problem.mixing) < 1
    assert result.settings["domain"] == "steps"


@pytest.mark.parametrize(("m", "t"), [(10, 60_000), (500, 2000)])
def test_memory_stays_a_small_multiple_of_the_data(method, m, t):
    problem = mixture(3, m, t)
    separate(mixture().X, 3, method=method)  # fills the caches
    tracemalloc.start()
    try:
        result = separate(problem.X, 3, method=method)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 15 * problem.X.nbytes
    assert worst_angle(result.mixing, problem.mixing) < 1
