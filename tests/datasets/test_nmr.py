import numpy as np
import pytest

from rbss.datasets import compound_spectra, make_nmr
from rbss.datasets.nmr import broaden, multiplet


def test_areas_follow_the_molecular_formulas():
    hydrogens = np.array([46, 19, 13, 34, 18, 22])
    acidic_or_exchanged = np.array([0, 3, 0, 1, 0, 8])
    areas = compound_spectra()[1].sum(axis=1)
    np.testing.assert_allclose(areas, hydrogens - acidic_or_exchanged)


def test_three_equal_couplings_make_a_quartet():
    lines, heights = np.unique(multiplet(2.0, [8, 8, 8]), return_counts=True)
    np.testing.assert_allclose(lines, [1.97, 1.99, 2.01, 2.03])
    assert heights.tolist() == [1, 3, 3, 1]


def test_width_is_the_full_width_at_half_height():
    line = broaden(np.eye(101)[[50]], 10)[0]
    np.testing.assert_allclose(line[[45, 55]], line[50] / 2)


def test_a_singlet_lies_at_its_shift():
    ppm, (spectrum,) = compound_spectra(["adenosine"])
    assert ppm[0] > ppm[-1]
    assert ppm[spectrum.argmax()] == pytest.approx(7.34, abs=0.002)


def test_artefacts_have_the_papers_size():
    p = make_nmr(random_state=1)
    assert (p.mixing > 0).all()
    size = np.linalg.norm(p.outliers)
    assert size / 10 == pytest.approx(np.linalg.norm(p.mixing @ p.sources) / 6)
    assert np.linalg.norm(p.outliers[:, p.outlier_mask]) > 0.95 * size
    for clean in make_nmr(n_blocks=0), make_nmr(outlier_scale=0):
        assert not clean.outliers.any()
        assert not clean.outlier_mask.any()


@pytest.mark.parametrize(
    ("bad", "cause"),
    [({"compounds": ["tea"]}, "tea"), ({"n_samples": 100}, "do not fit"), ({"width": 0}, "width")],
)
def test_bad_settings_are_named(bad, cause):
    with pytest.raises(ValueError, match=cause):
        make_nmr(**bad)
