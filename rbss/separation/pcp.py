"""The two-step baseline: principal component pursuit removes outliers, then GMCA separates."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.linalg import column_norms
from rbss.core.transforms import Domain
from rbss.core.types import Array
from rbss.core.validation import as_real_array, check_positive
from rbss.separation.frame import Frame
from rbss.separation.loop import Loop
from rbss.separation.result import Separation


def pcp(X: ArrayLike, lam: float, growth: float = 1.2) -> tuple[Array, Array]:
    """Split X (m, t) into low-rank L and sparse O: minimise ``||L||_* + lam ||O||_1``, X = L + O.

    This is the inexact augmented Lagrangian method. Its penalty is multiplied by `growth` at each
    step: nearer 1 is slower and nearer the exact minimum. Returns L and O.

    Examples
    --------
    >>> X = np.ones((9, 9))
    >>> X[2, 3] += 5
    >>> L, O = pcp(X, lam=1 / 3)
    >>> np.argwhere(O.round(4)).tolist(), float(O.max().round(4))
    ([[2, 3]], 5.0)
    """
    data = as_real_array(X, "X")
    check_positive(lam, "lam")
    if data.ndim != 2 or not growth >= 1.001:
        raise ValueError(f"X must be 2-D and growth at least 1.001, not {data.shape} and {growth}.")
    size = float(np.linalg.norm(data))
    threshold = 0.5 * size or 1.0  # one over the penalty
    dual, O = np.zeros_like(data), np.zeros_like(data)
    # The gap X - L - O is bounded by a multiple of the threshold, so this many steps close it.
    for _ in range(int(25 / np.log(growth)) + 2):
        shifted = data + dual
        shifted -= shrink_singular_values(shifted - O, threshold)
        clipped = np.clip(shifted, -lam * threshold, lam * threshold)
        O = shifted - clipped
        if np.linalg.norm(clipped - dual) <= 1e-8 * size:
            break
        dual, threshold = clipped / growth, threshold / growth
    return data - O, O


def shrink_singular_values(matrix: Array, threshold: float) -> Array:
    """Soft-threshold the singular values, through the smaller of the two Gram matrices."""
    if len(matrix) > matrix.shape[1]:
        return shrink_singular_values(matrix.T, threshold).T
    powers, axes = np.linalg.eigh(matrix @ matrix.T)
    kept = 1 - threshold / np.sqrt(np.maximum(powers, threshold**2))
    shrunk: Array = (axes * kept) @ axes.T @ matrix
    return shrunk


def effective_samples(X: Array) -> float:
    """Count the columns that carry X: all of them if they are of one size, fewer if not."""
    norms = column_norms(X)
    return float(norms.sum() ** 2 / (norms @ norms))


def _has_rank(matrix: Array, rank: int) -> bool:
    powers = np.append(np.linalg.eigvalsh(matrix @ matrix.T)[::-1], 0)
    return bool(powers[rank] <= 0.01 * powers[rank - 1])


def _blind_lambda(X: Array, rank: int) -> float:
    """Too small a lambda eats the sources, so raise it for as long as L keeps its rank."""
    if _has_rank(X, rank):
        return 1.0  # the nuclear norm never exceeds the l1 norm, so O = 0
    lam = (2 / effective_samples(X)) ** 0.5
    for _ in range(8):
        if not _has_rank(pcp(X, 1.2 * lam, growth=1.5)[0], rank):
            break
        lam *= 1.2
    return float(lam)


def pcp_gmca(
    X: ArrayLike,
    n_sources: int,
    *,
    lam: float | None = None,
    preset: str = "fast",
    domain: Domain = "direct",
    wavelet: str = "db2",
    levels: int | None = None,
    random_state: int | None = 0,
    **schedule: Any,
) -> Separation:
    """Remove what is not of low rank from X (m, t) with `pcp`, then run GMCA on the rest.

    `lam` is the weight of ``||O||_1``. By default it is the largest that leaves a matrix of rank
    `n_sources`. The method needs many more channels than sources: with as many, the default
    removes nothing. The other parameters are those of `rbss.gmca`.

    Examples
    --------
    >>> from rbss import datasets, metrics
    >>> problem = datasets.make_sparse(2, 20, outlier_share=0.01)
    >>> metrics.is_recovered(pcp_gmca(problem.X, 2).mixing, problem.mixing)
    True
    """
    frame = Frame(X, n_sources, domain, wavelet, levels)
    loop = Loop(frame, preset, schedule, random_state, None)
    lam = _blind_lambda(loop.X, frame.n_sources) if lam is None else lam
    L, O = pcp(loop.X, lam)
    if np.linalg.norm(L) < 1e-6 * np.linalg.norm(O):
        raise ValueError(
            f"lam={lam:.3g} is so small that all of X is taken for outliers: raise it."
        )
    A, _ = loop.run(loop.start(O), O)
    return loop.finish("pcp-gmca", A, O, lam=lam)
