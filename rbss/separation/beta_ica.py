"""The robust ICA baseline: Mihoko and Eguchi's minimum beta-divergence estimator."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rbss.core.linalg import principal_axes, unit_columns
from rbss.core.transforms import Domain
from rbss.core.types import Array
from rbss.core.validation import check_count, check_positive
from rbss.separation.frame import Frame
from rbss.separation.pcp import effective_samples
from rbss.separation.result import Separation

_TOLERANCE = 1e-3  # on the entries of the relative gradient
_SEARCHED = 16384  # columns that are enough for choosing beta
_RESTART = 15  # quasi-Newton steps before the coordinates are centred again


def beta_loss(W: Array, X: Array, beta: float) -> tuple[float, Array]:
    """Return the beta-divergence from X (n, t) to a model with unmixing W (n, n), and its gradient.

    The model is ``r(x) = c |det W| prod_i sech(w_i . x)``, and the loss, up to a constant, is
    ``integral(r**(1 + beta)) / (1 + beta) - mean(r(x_j)**beta - 1) / beta``.
    """
    Y = W @ X
    sizes = np.abs(Y)
    decay = np.exp(-2 * np.minimum(sizes, 20))
    log_det = np.linalg.slogdet(W)[1]
    log_density = log_det + len(W) * np.log(2 / np.pi) - (sizes + np.log1p(decay)).sum(axis=0)
    weights = np.exp(beta * log_density)
    one_source = scipy.special.beta((1 + beta) / 2, 0.5) / np.pi ** (1 + beta)
    integral = np.exp(beta * log_det) * one_source ** len(W) / (1 + beta)
    gradient = (np.tanh(Y) * weights) @ X.T / X.shape[1]
    gradient -= (weights.mean() - beta * integral) * np.linalg.pinv(W).T
    return integral - (weights.mean() - 1) / beta, gradient


def _descend(Y: Array, beta: float, steps: int) -> tuple[Array, float]:
    """Return the change of unmixing that L-BFGS finds from the identity, and the gradient left."""
    n = len(Y)
    # Scaling each entry by the curvature along it matters: sparse sources make it very uneven.
    slopes = 1 - np.tanh(Y) ** 2
    weights = np.exp(-beta * np.abs(Y).sum(axis=0))
    scales = ((slopes * weights) @ (Y**2).T / Y.shape[1] + 1) ** -0.5

    def loss(step: Array) -> tuple[float, Array]:
        value, gradient = beta_loss(np.eye(n) + scales * step.reshape(n, n), Y, beta)
        return value, (scales * gradient).ravel()

    options = {"maxiter": steps, "gtol": _TOLERANCE / 2, "ftol": 0}
    found = scipy.optimize.minimize(
        loss, np.zeros(n * n), jac=True, method="L-BFGS-B", options=options
    )
    return np.eye(n) + scales * found.x.reshape(n, n), float(np.abs(found.jac).max())


def _minimise(W: Array, X: Array, beta: float, max_iterations: int) -> tuple[Array, float]:
    for done in range(0, max_iterations, _RESTART):
        change, gradient = _descend(W @ X, beta, min(_RESTART, max_iterations - done))
        W = change @ W
        if gradient < _TOLERANCE:
            break
    return W, gradient


def _bulk(Y: Array) -> float:
    """The size of a typical sample: far under 1 for sparse sources, over 1 for fitted noise."""
    return float(np.median(np.abs(Y), axis=1).max())


def _blind_beta(W: Array, X: Array, max_iterations: int) -> tuple[float, Array]:
    """Raise beta until the fit is about to drop the sources too, and describe only the noise."""
    # That happens at a beta proportional to the share of active samples in a source.
    beta = 0.2 * effective_samples(X) / X.size
    W, _ = _minimise(W, X, beta, max_iterations)
    for _ in range(12):
        bolder, gradient = _minimise(W, X, 1.2 * beta, max_iterations)
        if _bulk(bolder @ X) > 0.75 or not gradient < _TOLERANCE:
            break
        beta, W = 1.2 * beta, bolder
    return beta, W


def beta_ica(
    X: ArrayLike,
    n_sources: int,
    *,
    beta: float | None = None,
    max_iterations: int = 300,
    domain: Domain = "direct",
    wavelet: str = "db2",
    levels: int | None = None,
    random_state: int | None = 0,
) -> Separation:
    """Find independent sources in X (m, t) by minimising `beta_loss`, after PCA when m > n.

    Each sample counts in proportion to its density under the model, to the power `beta`, so
    outliers count for little. By default `beta` is the largest at which the sources still count.
    `max_iterations` caps the quasi-Newton steps of a fit. O is not estimated; nothing is random.
    The other parameters are those of `rbss.gmca`.

    Examples
    --------
    >>> from rbss import datasets, metrics
    >>> problem = datasets.make_sparse(3, 3, outlier_share=0.02)
    >>> metrics.is_recovered(beta_ica(problem.X, 3).mixing, problem.mixing)
    True
    """
    frame = Frame(X, n_sources, domain, wavelet, levels)
    check_count(max_iterations, "max_iterations")
    axes = principal_axes(frame.coefficients, frame.n_sources)
    reduced = axes.T @ frame.coefficients
    W = np.diag(1 / np.abs(reduced).mean(axis=1))
    if beta is None:
        beta, W = _blind_beta(W, reduced[:, :: 1 + reduced.shape[1] // _SEARCHED], max_iterations)
    check_positive(beta, "beta")
    W, gradient = _minimise(W, reduced, beta, max_iterations)
    diagnosis = ""
    if not gradient < _TOLERANCE:
        diagnosis = (
            f"The gradient is still {gradient:.2g} (tolerance {_TOLERANCE}) after "
            f"max_iterations={max_iterations}: raise that, or lower beta from {beta:.2g}."
        )
    elif _bulk(W @ reduced) > 1:
        diagnosis = f"At beta={beta:.2g} a fitted source looks like Gaussian noise: lower beta."
    settings = {"method": "beta-ica", "seed": random_state, "beta": beta}
    return frame.finish(unit_columns(axes @ np.linalg.pinv(W)), None, diagnosis, settings)
