import numpy as np
import pytest

from rbss import delta_density, density_threshold


def test_alpha_matches_the_published_values():
    alphas = [density_threshold(n) for n in range(2, 17, 2)]
    np.testing.assert_allclose(alphas, [1.4, 2.1, 2.7, 3.3, 3.9, 4.5, 5.0, 5.6], atol=0.15)


def test_alpha_matches_the_closed_form_for_two_sources():
    # The ratio r of the magnitudes has density 2 / (1 + r)^2 or 4 / (pi (1 + r^2)).
    crossing = np.roots([np.pi - 2, -4, np.pi - 2]).min()
    assert density_threshold(2) == pytest.approx(1 + crossing, abs=0.02)


def test_alpha_grows_with_n_and_stays_in_the_range_of_the_density():
    sizes = [1, 2, 3, 5, 40, 300]
    alphas = [density_threshold(n) for n in sizes]
    assert np.all(np.diff(alphas) > 0)
    assert all(1 <= alpha <= n for alpha, n in zip(alphas, sizes, strict=True))


@pytest.mark.parametrize("n", [0, 2.5, True, None])
def test_alpha_needs_a_count(n):
    with pytest.raises(ValueError, match="whole number"):
        density_threshold(n)


def test_density_counts_equal_entries_whatever_their_size_and_sign():
    rng = np.random.default_rng(0)
    active = rng.random((7, 200)) < 0.3
    sources = active * rng.choice([-1, 1], active.shape) * 10 ** rng.uniform(-9, 9, 200)
    np.testing.assert_allclose(delta_density(sources), active.sum(axis=0))
