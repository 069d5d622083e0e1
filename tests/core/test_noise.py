import numpy as np
import pytest

from rbss.core.noise import mad, noise_levels
from rbss.datasets import make_sparse


def test_mad_estimates_a_gaussian_deviation_through_outliers():
    values = 3 * np.random.default_rng(0).normal(size=20000)
    values[:200] = 1e9
    assert mad(values) == pytest.approx(3, rel=0.04)


@pytest.mark.parametrize("share", [0, 0.5, 0.85])
def test_each_channel_gets_its_own_level(share):
    levels = np.geomspace(0.05, 1.5, 20)
    X = make_sparse(outlier_share=share, noise_level=0).X
    X = X + levels[:, None] * np.random.default_rng(1).normal(size=X.shape)
    np.testing.assert_allclose(noise_levels(X), levels, rtol=0.2)


def test_exact_data_are_not_taken_for_noise():
    X = make_sparse(2, 2, outlier_share=0, noise_level=0).X
    assert noise_levels(X[:, X.any(axis=0)]).max() < 0.01
