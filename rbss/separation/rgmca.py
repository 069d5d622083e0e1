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
    data = loop.X
    beta = float(np.quantile(np.abs(loop.frame.coefficients), 0.75))
    O = soft_threshold(data, beta)
    A, S = loop.run(loop.start(), O, weights=outlier_weights(O, data - O))
    for k in range(1, n_passes + 1):
        residual = data - A @ S
        O = soft_threshold(residual, 3 * loop.noise)
        A, S = loop.run(A, O, weights=outlier_weights(O, S))
    return loop.finish("rgmca", A, O, n_passes=n_passes)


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
