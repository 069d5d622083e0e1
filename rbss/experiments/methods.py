"""The contestants of a sweep: our methods, outside opponents, and those told the truth."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import numpy as np
from picard import picard
from sklearn.decomposition import FastICA

from rbss.core.transforms import Domain, choose_transform
from rbss.core.types import Array
from rbss.datasets import Problem
from rbss.metrics import delta_a
from rbss.separation.api import METHODS as SEPARATORS
from rbss.separation.beta_ica import beta_ica
from rbss.separation.pcp import pcp_gmca
from rbss.separation.result import Separation

Method = Callable[..., Any]


def fastica(X: Array, n_sources: int, domain: Domain = "direct", random_state: int = 0) -> Array:
    """Estimate A (m, n) with scikit-learn's FastICA, at its defaults, in the sparse domain."""
    coefficients = choose_transform(domain, X.shape[1]).forward(X)
    mixing: Array = FastICA(n_sources, random_state=random_state).fit(coefficients.T).mixing_
    return mixing


def picard_ica(X: Array, n_sources: int, domain: Domain = "direct", random_state: int = 0) -> Array:
    """Estimate A (m, n) with Picard, in its maximum-likelihood form for heavy-tailed sources."""
    coefficients = choose_transform(domain, X.shape[1]).forward(X)
    whitening, unmixing, _ = picard(
        coefficients, n_components=n_sources, ortho=False, extended=False, random_state=random_state
    )
    return np.linalg.pinv(unmixing @ whitening)


def oracle(X: Array, n_sources: int, truth: Problem) -> Array:
    """Fit A (m, n) by least squares, given the true sources and which entries are clean.

    No blind method can be expected to do better.

    Examples
    --------
    >>> from rbss.datasets import make_sparse
    >>> problem = make_sparse()
    >>> delta_a(oracle(problem.X, 8, problem), problem.mixing) < 1e-4
    True
    """
    # Broadened artefacts never quite end, so clean means well under the noise.
    clean = np.abs(truth.outliers) <= 0.01 * truth.noise_level
    rows = zip(X, clean, strict=True)
    return np.array([np.linalg.lstsq(truth.sources[:, ok].T, x[ok])[0] for x, ok in rows])


def tune(
    fit: Callable[[float], Separation], coarse: Sequence[float], truth: Problem, rounds: int = 2
) -> Separation:
    """Return the ``fit(value)`` whose A is nearest the true one, which no user could do.

    After the rising values in `coarse`, each round tries the geometric midpoints between the best
    value so far and its two neighbours.

    Examples
    --------
    >>> from rbss.datasets import make_sparse
    >>> problem = make_sparse(3, 3, outlier_share=0.02)
    >>> fit = lambda beta: beta_ica(problem.X, 3, beta=beta)
    >>> tune(fit, [0.001, 0.008], problem, rounds=1).settings["beta"]
    0.008
    """
    results: dict[float, Separation] = {}
    tried: list[float] = []
    values = list(coarse)
    for _ in range(rounds + 1):
        for value in values:
            with suppress(ValueError):  # a value that the method refuses is just a bad one
                results[value] = fit(value)
        if not results:
            return fit(coarse[-1])  # the fault is not in the value, so let it show
        tried = sorted(tried + values)
        best = min(results, key=lambda value: delta_a(results[value].mixing, truth.mixing))
        at = tried.index(best)
        values = [(best * v) ** 0.5 for v in tried[max(at - 1, 0) : at + 2] if v != best]
    return results[best]


def tuned_pcp_gmca(X: Array, n: int, truth: Problem, domain: Domain = "direct") -> Separation:
    """PCP, then the paper's GMCA, with lambda sqrt(t) tuned against the true A (section V-B)."""
    t = choose_transform(domain, X.shape[1]).forward(X[:1]).size
    # Once PCP has cleaned the data, more iterations of GMCA only cost time.
    fit = partial(pcp_gmca, X, n, preset="paper", n_iterations=100, domain=domain)
    return tune(lambda c: fit(lam=c / t**0.5), [0.5, 1.25, 2.5, 5, 10], truth)


def tuned_beta_ica(X: Array, n: int, truth: Problem, domain: Domain = "direct") -> Separation:
    """Beta-ICA with beta tuned against the true A (section V-B), most finely where it is best."""
    fit = partial(beta_ica, X, n, domain=domain)
    return tune(lambda beta: fit(beta=beta), [0.005, 0.008, 0.012, 0.018, 0.05, 0.2, 1], truth)


#: The names that `sweep` knows: each method of `rbss.separate` at its defaults; the paper's four
#: with ``preset="paper"``; its two baselines tuned against the true A; FastICA, Picard, the oracle.
METHODS: dict[str, Method] = {
    **SEPARATORS,
    **{
        f"{name} (paper)": partial(SEPARATORS[name], preset="paper")
        for name in ("gmca", "amca", "rgmca", "ramca")
    },
    "pcp-gmca (tuned)": tuned_pcp_gmca,
    "beta-ica (tuned)": tuned_beta_ica,
    "fastica": fastica,
    "picard": picard_ica,
    "oracle": oracle,
}
