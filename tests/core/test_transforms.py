import numpy as np
import pytest
import pywt

from rbss.core.transforms import Transform, choose_transform, undecimated_wavelets


@pytest.mark.parametrize("wavelet", ["haar", "db2", "sym4", "rbio2.4"])
def test_inverse_agrees_with_pywavelets(wavelet):
    X = np.zeros((2, 1024))
    X[:, 400:600] = np.random.default_rng(0).normal(size=(2, 200))
    coarse, *details = pywt.swt(X, wavelet, 3, trim_approx=True)
    transform = undecimated_wavelets(1024, wavelet, 3)
    expected = pywt.iswt([0 * coarse, *details], wavelet)
    np.testing.assert_allclose(transform.inverse(transform.forward(X)), expected, atol=1e-10)


@pytest.mark.parametrize("wavelet", ["haar", "db2", "rbio2.4"])
@pytest.mark.parametrize("length", [1000, 4095])
def test_bands_are_centred_and_keep_the_noise_level(wavelet, length):
    impulse = np.zeros((1, length))
    impulse[0, 500] = 1
    bands = undecimated_wavelets(length, wavelet, 4).forward(impulse).reshape(4, length)
    np.testing.assert_allclose((bands**2).sum(axis=1), 1)
    np.testing.assert_allclose(bands**2 @ np.arange(length), 500, atol=1)


def test_one_end_does_not_see_the_other():
    X = np.zeros((1, 1000))
    X[0, -3:] = 1
    assert not undecimated_wavelets(1000).forward(X).reshape(5, 1000)[:, :500].any()


def test_a_pair_of_functions_is_a_domain():
    assert choose_transform((np.negative, np.negative), 8) == Transform(np.negative, np.negative)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"domain": "fourier"}, "domain must be one of"),
        ({"domain": 3}, "Transform"),
        ({"domain": "wavelet", "wavelet": "morl"}, "discrete"),
        ({"domain": "wavelet", "levels": 12}, "at most 6"),
    ],
)
def test_bad_domains_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        choose_transform(length=100, **arguments)
