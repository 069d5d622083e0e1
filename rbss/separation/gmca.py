"""GMCA: sparse separation with no defence against outliers (section II-A)."""

from typing import Any

from numpy.typing import ArrayLike

from rbss.core.transforms import Domain
from rbss.separation.frame import Frame
from rbss.separation.loop import Callback, Loop
from rbss.separation.result import Separation


def gmca(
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
    """Find the sparsest sources: minimise ``||X - AS||**2 / 2 + sum_i lambda_i ||S_i||_1``.

    Parameters
    ----------
    X : (m, t) array
        One mixture per row.
    n_sources
        n, at most m.
    preset
        "paper" starts from PCA and follows the rAMCA paper's schedule. "fast" starts from the
        directions along which the samples pile up, and needs far fewer iterations.
    domain, wavelet, levels
        Where the sources are sparse: "direct", "dct", a `Transform`, or "wavelet", the
        undecimated transform with the given PyWavelets name and number of levels.
    random_state
        The seed of any random start.
    callback
        Called with a `Step` after each iteration.
    **schedule
        Any field of `Schedule`, such as ``start``, ``n_iterations`` or ``thresholds``.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> S = rng.normal(size=(2, 2000)) * (rng.random((2, 2000)) < 0.1)
    >>> abs(gmca([[1.6, 0], [1.2, 1]] @ S, 2).mixing).round(2).tolist()
    [[0.8, 0.0], [0.6, 1.0]]
    """
    loop = Loop(
        Frame(X, n_sources, domain, wavelet, levels), preset, schedule, random_state, callback
    )
    A, _ = loop.run(loop.start())
    return loop.finish("gmca", A)
