import numpy as np
import pytest
import scipy

from rbss.datasets import make_nmr, make_sparse, make_two_morphologies


@pytest.mark.parametrize("make", [make_sparse, make_two_morphologies, make_nmr])
def test_the_parts_add_up_and_follow_the_seed(make):
    p = make(random_state=3)
    noise = p.X - p.mixing @ p.sources - p.outliers
    assert noise.std() == pytest.approx(p.noise_level, rel=0.03)
    np.testing.assert_allclose(np.linalg.norm(p.mixing, axis=0), 1)
    np.testing.assert_array_equal(p.X, make(random_state=3).X)
    assert not np.allclose(p.mixing, make(random_state=4).mixing)


def test_defaults_are_the_papers():
    p = make_sparse()
    assert (p.mixing.shape, p.X.shape, p.noise_level) == ((20, 8), (20, 4096), 0.1)
    assert np.mean(p.sources != 0) == pytest.approx(0.05, abs=0.005)
    assert p.sources[p.sources != 0].std() == pytest.approx(100, rel=0.06)
    assert p.outlier_mask.mean() == pytest.approx(0.1, abs=0.02)
    assert p.outliers[:, p.outlier_mask].all()
    assert p.outliers[:, p.outlier_mask].std() == pytest.approx(100, rel=0.03)


def test_a_larger_share_corrupts_more_of_the_same_problem():
    few, many = make_sparse(outlier_share=0.1), make_sparse(outlier_share=0.3)
    same = few.outlier_mask == many.outlier_mask
    np.testing.assert_array_equal(few.X[:, same], many.X[:, same])
    assert many.outlier_mask[~same].all()


def test_other_laws():
    p = make_sparse(source_shape=1, outlier_pattern="entries", outlier_share=0.05, outlier_dof=1)
    laplace = scipy.stats.laplace(scale=100 * np.sqrt(0.05 / 2))
    assert scipy.stats.kstest(p.sources.ravel(), laplace.cdf).pvalue > 1e-3
    assert scipy.stats.kstest(p.outliers[p.outliers != 0] / 100, "cauchy").pvalue > 1e-3
    assert p.outlier_mask.mean() == pytest.approx(1 - 0.95**20, abs=0.03)


def test_two_morphologies():
    p = make_two_morphologies()
    active = np.abs(scipy.fft.dct(p.sources, norm="ortho")) > 1e-9
    assert active.mean() == pytest.approx(0.05, abs=0.005)
    power = np.mean((p.mixing @ p.sources) ** 2)
    assert np.mean(p.outliers**2) / power == pytest.approx(10)
    assert power / p.noise_level**2 == pytest.approx(1e5)
    assert not make_two_morphologies(outlier_share=0).outliers.any()


@pytest.mark.parametrize(
    "bad",
    [{"n_sources": 0}, {"outlier_share": 10}, {"noise_level": np.nan}, {"outlier_pattern": "rows"}],
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        make_sparse(**bad)
