import numpy as np
import pytest
import scipy
from picard import picard

from rbss import ConvergenceWarning, metrics, separate
from rbss.datasets import make_sparse
from rbss.separation.beta_ica import beta_loss


def test_loss_is_the_divergence_found_by_quadrature():
    x, beta = np.random.default_rng(0).laplace(size=(1, 50)), 0.3

    def density(x):
        return 2 / (np.pi * np.cosh(2 * x))

    integral = scipy.integrate.quad(lambda x: density(x) ** (1 + beta), -30, 30)[0]
    expected = integral / (1 + beta) - np.mean(density(x) ** beta - 1) / beta
    assert beta_loss(np.array([[2.0]]), x, beta)[0] == pytest.approx(expected)


@pytest.mark.parametrize("beta", [0.01, 0.5])
def test_gradient_agrees_with_finite_differences(beta):
    rng = np.random.default_rng(0)
    W, X = rng.normal(size=(3, 3)), rng.laplace(size=(3, 200))
    slopes = scipy.optimize.approx_fprime(
        W.ravel(), lambda w: beta_loss(w.reshape(3, 3), X, beta)[0], 1e-7
    )
    np.testing.assert_allclose(beta_loss(W, X, beta)[1].ravel(), slopes, atol=1e-5)


def test_a_vanishing_beta_gives_picards_maximum_likelihood():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3, 3)) @ rng.laplace(size=(3, 1000))
    K, W, _ = picard(X, ortho=False, extended=False, centering=False, random_state=0)
    mixing = separate(X, 3, method="beta-ica", beta=1e-6).mixing
    assert metrics.column_angles(mixing, np.linalg.inv(W @ K)).max() < 0.2


@pytest.mark.filterwarnings("ignore::rbss.ConvergenceWarning")
@pytest.mark.parametrize("activation", [0.05, 0.2])
def test_blind_recovery_with_as_many_channels_as_sources(activation):
    settings = {"activation": activation, "outlier_share": 0.05, "outlier_std": 50}
    problems = [make_sparse(4, 4, **settings, random_state=seed) for seed in range(16)]
    found = [separate(problem.X, 4, method="beta-ica").mixing for problem in problems]
    assert np.mean(list(map(metrics.is_recovered, found, (p.mixing for p in problems)))) >= 0.6


@pytest.mark.parametrize(
    ("options", "cause"), [({"beta": 0.1}, "Gaussian noise"), ({"max_iterations": 1}, "gradient")]
)
def test_a_fit_that_cannot_be_trusted_says_so(options, cause):
    with pytest.warns(ConvergenceWarning, match=cause):
        assert not separate(make_sparse(4, 4).X, 4, method="beta-ica", **options).converged


@pytest.mark.parametrize("beta", [0, -1, np.inf, "auto"])
def test_a_bad_beta_is_refused(beta):
    with pytest.raises(ValueError, match="beta must be a positive"):
        separate(make_sparse(2, 2).X, 2, method="beta-ica", beta=beta)
