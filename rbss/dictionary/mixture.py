"""The mixture-of-Gaussians loss, by expectation-maximisation (EM)."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import scipy

from rbss.core.linalg import column_energies
from rbss.core.types import Array, Mask
from rbss.core.validation import check_choice, check_count, check_positive
from rbss.dictionary.parts import ROUNDS, SQUARED, Coder, Fit, Problem


@dataclass(frozen=True)
class Mixture:
    """The loss ``-log p(e)``, where p is a mixture of centred Gaussians that is fitted too.

    Pass it as `loss`; ``loss="mixture"`` takes the defaults.

    Attributes
    ----------
    components
        The number of Gaussians.
    covariance
        "spherical", or "full" as in the paper. A full covariance can describe the clean samples
        themselves, and it is then they that lose their codes.
    floor
        The least variance, relative to the mean square of X. Without one the loss has no minimum.

    Examples
    --------
    >>> Mixture(3, "full")
    Mixture(components=3, covariance='full', floor=0.001)
    """

    components: int = 2
    covariance: str = "spherical"
    floor: float = 1e-3

    def __post_init__(self) -> None:
        check_count(self.components, "components")
        check_choice(self.covariance, "covariance", ("full", "spherical"))
        check_positive(self.floor, "floor")


def _fit_gaussians(E: Array, shares: Array, floor: float, full: bool) -> tuple[Array, Array]:
    """Return each component's covariance (or variance), and the log-density of each residual."""
    shares = shares / np.maximum(shares.sum(axis=1, keepdims=True), 1e-300)
    if not full:
        m, energies = len(E), column_energies(E)
        variances = np.maximum(shares @ energies / m, floor)[:, None]
        return variances[:, 0], -(energies / variances + m * np.log(2 * np.pi * variances)) / 2
    variances, axes = np.linalg.eigh(E * shares[:, None] @ E.T)
    variances = np.maximum(variances, floor)[:, :, None]
    densities = -((axes.mT @ E) ** 2 / variances + np.log(2 * np.pi * variances)).sum(axis=1) / 2
    return axes @ (variances * axes.mT), densities


def _subproblems(
    problem: Problem, E: Array, shares: Array, covariances: Array
) -> Iterator[tuple[Mask, Problem]]:
    """Yield squared-loss problems, for groups of samples, that lie above EM's and touch it at E.

    Each sample has its own metric, the average of the inverse covariances by its shares. A
    multiple of the metric of its likeliest component bounds that one, so one SVD serves the group.
    """
    if covariances.ndim == 1:
        precisions = 1 / covariances @ shares
        yield np.ones(E.shape[1], bool), replace(problem, lam=problem.lam / 2 * precisions)
        return
    for i in np.unique(shares.argmax(axis=0)):
        group, root = shares.argmax(axis=0) == i, np.linalg.cholesky(covariances[i])
        part, white = problem.on(group), np.linalg.inv(root)
        metrics, e = root.T @ np.linalg.solve(covariances, root), white @ E[:, group]
        bound = np.linalg.eigvalsh(metrics)[:, -1] @ shares[:, group]
        slope = (metrics @ e * shares[:, None, group]).sum(axis=0)
        X = white @ part.X - e + slope / bound
        yield group, replace(part, X=X, D=white @ problem.D, lam=part.lam / 2 * bound)


def solve_mixture(problem: Problem, code: Coder, mixture: Mixture, tol: float) -> Fit:
    """Update the Gaussians, their responsibilities and the codes in turn; the cost never rises."""
    (m, t), lam, full = problem.X.shape, problem.lam, mixture.covariance == "full"
    if full and t <= m:
        raise ValueError(
            f"Full covariances need more samples than features, and X has {t} and {m}: "
            "use covariance='spherical'."
        )
    power = float(np.mean(problem.X**2)) or 1.0
    # The first codes are those of one Gaussian fitted to X, and their residuals are split by size.
    first = replace(problem, lam=lam / (2 * power))
    Z, E, values, gaps, margins = code(first, None)[:5]
    penalties = values - first.lam * SQUARED.value(E)
    logs = np.log(column_energies(E) + m * mixture.floor * power)
    low, high = np.quantile(logs, [0.02, 0.98])
    edges = np.linspace(low, high, mixture.components + 1)[1:-1]
    shares, history = np.eye(mixture.components)[:, np.digitize(logs, edges)], [np.inf]
    for rounds in range(ROUNDS + 1):
        weights = shares.mean(axis=1)
        covariances, densities = _fit_gaussians(E, shares, mixture.floor * power, full)
        densities += np.log(np.maximum(weights, 1e-300))[:, None]
        evidence = scipy.special.logsumexp(densities, axis=0)
        shares, values = np.exp(densities - evidence), penalties - lam / 2 * evidence
        history.append(values.sum())
        # A log-density has no natural zero, so changes are measured against its typical size.
        change = (history[-2] - history[-1]) / (penalties.sum() + m * lam.sum() / 4)
        if change <= tol or rounds == ROUNDS:
            break
        for group, part in _subproblems(problem, E, shares, covariances):
            fit = code(part, Z[:, group])
            Z[:, group], gaps[group], margins[group] = fit.codes, fit.gaps, fit.margins
            penalties[group] = fit.values - part.lam * SQUARED.value(fit.residual)
        E = problem.X - problem.D @ Z
    learnt = {"weights": weights, "covariances": covariances, "responsibilities": shares}
    learnt["history"] = np.array(history[1:])
    return Fit(Z, E, values, np.maximum(gaps, change), margins, rounds, learnt)
