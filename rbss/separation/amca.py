"""AMCA: GMCA that trusts the samples in which few sources are active (section IV-B)."""

from typing import Any

from numpy.typing import ArrayLike

from rbss.core.transforms import Domain
from rbss.separation.frame import Frame
from rbss.separation.loop import Callback, Loop
from rbss.separation.result import Separation


def amca(
    X: ArrayLike,
    n_sources: int,
    *,
    preset: str = "fast",
    domain: Domain = "direct",
    wavelet: str = "db2",
    levels: int | None = None,
    random_state: int | None = 0,
    callback: Callback = None,
    **schedule: Any,
) -> Separation:
    """Minimise ``||(X - AS) W||**2 / 2 + sum_i lambda_i ||S_i||_1``, with W from equation (5).

    W weighs down the samples in which several sources seem active, as they do in an outlier.
    X is (m, t). The arguments are those of `gmca`; ``q=(first, last)`` sets W's exponent.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> S = rng.normal(size=(2, 2000)) * (rng.random((2, 2000)) < 0.1)
    >>> abs(amca([[1.6, 0], [1.2, 1]] @ S, 2).mixing).round(2).tolist()
    [[0.8, 0.0], [0.6, 1.0]]
    """
    loop = Loop(
        Frame(X, n_sources, domain, wavelet, levels), preset, schedule, random_state, callback
    )
    A, _ = loop.run(loop.start(), adaptive=True)
    return loop.finish("amca", A)
