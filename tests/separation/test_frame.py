"""What happens to X on its way to any solver, and back."""

import numpy as np
import pytest

from rbss import separate
from rbss.datasets import make_sparse
from rbss.metrics import column_angles, source_snr_db
from rbss.separation.frame import Frame


@pytest.mark.parametrize("method", ["consensus", "amca", "rgmca", "ramca"])
@pytest.mark.parametrize("where", [(1, 77), (slice(None), 77)], ids=["entry", "column"])
@pytest.mark.parametrize("value", [-1e11, 9.97e36])
def test_a_fill_value_ends_in_the_outliers_and_spoils_nothing_else(method, where, value):
    problem = make_sparse(3, 6, 1500, outlier_share=0)
    X = problem.X.copy()
    X[where] = value
    result = separate(X, 3, method=method)
    assert column_angles(result.mixing, problem.mixing).max() < 0.5
    kept = (np.arange(1500) != 77) & ~result.outlier_mask
    sources, truth = result.sources[:, kept], problem.sources[:, kept]
    assert kept.mean() > 0.98
    assert source_snr_db(result.mixing, sources, problem.mixing, truth) > 30
    np.testing.assert_allclose(result.outliers[where], value, rtol=1e-5)


def test_a_fill_value_is_clipped_among_lines_that_leave_no_baseline():
    X = 2 + np.sin(np.arange(1000) / [[30], [70]])
    X[0, [5, 600]] = 1e30
    assert Frame(X, 2).scale < 1000


def test_sources_that_dwarf_the_noise_or_their_own_tails_are_not_clipped():
    faint_noise = make_sparse(2, 3, 2000, activation=0.002, outlier_share=0, noise_level=1e-9).X
    lines = np.exp(-20.0 * (np.arange(2000) % 50 - 25) ** 2) * [[1], [2]]
    for X in faint_noise, lines:
        np.testing.assert_array_equal(Frame(X, 1).X, X)


@pytest.mark.parametrize(
    ("forward", "inverse", "cause"),
    [
        (np.fft.fft, np.fft.ifft, "forward transform is complex"),
        (lambda X: X * np.nan, np.copy, "forward transform has .* NaN"),
        (np.ravel, np.copy, "one row of coefficients"),
        (np.copy, lambda C: C[:, 1:], "inverse transform returned shape"),
    ],
)
def test_an_unusable_transform_is_refused_with_the_cause(forward, inverse, cause):
    with pytest.raises(ValueError, match=cause):
        separate(make_sparse(2, 3, 200).X, 2, domain=(forward, inverse))


@pytest.mark.parametrize("method", ["consensus", "beta-ica"])
def test_an_option_of_another_method_is_refused_by_name(method):
    with pytest.raises(ValueError, match=f"{method}.*not 'preset'"):
        separate(make_sparse(2, 3, 200).X, 2, method=method, preset="paper")
