"""rGMCA: GMCA that estimates outliers from the residual (section III-A)."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.proximal import soft_threshold
from rbss.core.transforms import Domain
from rbss.core.types import Array
from rbss.core.validation import check_count
from rbss.separation.frame import Frame
from rbss.separation.loop import Callback, Loop
from rbss.separation.result import Separation
from rbss.separation.steps import unmixing_matrix


def rgmca(
    X: ArrayLike,
    n_sources: int,
    *,
    preset: str = "fast",
    n_passes: int = 10,
    domain: Domain = "direct",
    wavelet: str = "db2",
    levels: int | None = None,
    random_state: int | None = 0,
    callback: Callback = None,
    **schedule: Any,
) -> Separation:
    """Minimise ``||(X - AS - O) W||**2 / 2 + sum_i lambda_i ||S_i||_1 + beta ||O||_1``.

    This is problem (3), in which W weighs down the samples with large estimated outliers. It needs
    more channels than sources. X is (m, t). Beside the arguments of `gmca`, it takes `n_passes`,
    the number of alternations between O and (A, S), over which beta falls to 3 noise levels.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> S = rng.normal(size=(2, 2000)) * (rng.random((2, 2000)) < 0.1)
    >>> abs(rgmca([[1.6, 0], [1.2, 1]] @ S, 2).mixing).round(2).tolist()
    [[0.8, 0.0], [0.6, 1.0]]
    """
    check_count(n_passes, "n_passes")
    loop = Loop(
        Frame(X, n_sources, domain, wavelet, levels), preset, schedule, random_state, callback
    )
    data, A = loop.X, loop.start()
    residual = S = data  # until there is a fit, X stands in for both
    first, last = np.quantile(np.abs(data), 0.75), max(3 * loop.noise, 1e-12)
    for beta in np.geomspace(last, max(first, last), n_passes)[::-1]:
        O = soft_threshold(residual, beta)
        plan = loop.schedule.shortened() if loop.passes else loop.schedule
        A, S = loop.run(A, O, plan, weights=outlier_weights(O, S))
        residual = _cheaper_residual(data, A, S)
    return loop.finish("rgmca", A, O, n_passes=n_passes)


def _cheaper_residual(X: Array, A: Array, S: Array) -> Array:
    """Return X - AS, with S refitted to X in the columns where that lowers ||s||_1 + ||o||_1.

    The first O takes in the top of every tall peak, and plain alternation would hand it back to S
    by only beta a pass.
    """
    refitted = unmixing_matrix(A) @ X
    old, new = X - A @ S, X - A @ refitted
    saving = (np.abs(S) - np.abs(refitted)).sum(axis=0) + (np.abs(old) - np.abs(new)).sum(axis=0)
    return np.where(saving > -0.01 * np.abs(X).sum(axis=0), new, old)


def outlier_weights(outliers: Array, sources: Array) -> Array:
    """Weigh each sample by how little of it is outlier: the W of problem (3), squared.

    Takes O, (m, t), and S, (n, t), and returns (t,): ``1 / (eps + ||o_j||_1)**2`` over its largest
    possible value, where eps is a tenth of the median magnitude of the active sources.

    Examples
    --------
    >>> outlier_weights(np.array([[0.0, 1, -9]]), np.array([[10.0, 0, 0]])).round(2).tolist()
    [1.0, 0.25, 0.01]
    """
    eps = np.median(np.abs(sources[sources != 0])) / 10 if sources.any() else np.inf
    weights: Array = (1 + np.abs(outliers).sum(axis=0) / eps) ** -2
    return weights
