"""rAMCA: Algorithms 1 and 3 of Chenot and Bobin."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.linalg import column_energies, principal_axes, unit_columns
from rbss.core.proximal import shrink_columns
from rbss.core.transforms import Domain
from rbss.core.types import Array, Mask
from rbss.core.validation import check_count, check_positive
from rbss.separation.density import delta_density, density_threshold
from rbss.separation.frame import Frame
from rbss.separation.loop import Callback, Loop, largest_turn
from rbss.separation.result import Separation

_RESTARTS = 5


def ramca(
    X: ArrayLike,
    n_sources: int,
    *,
    preset: str = "fast",
    alpha: float | None = None,
    step: float = 0.05,
    max_passes: int = 30,
    domain: Domain = "direct",
    wavelet: str = "db2",
    levels: int | None = None,
    random_state: int | None = 0,
    callback: Callback = None,
    **schedule: Any,
) -> Separation:
    """Minimise ``||(X - AS - O) W||**2 / 2 + sum_i lambda_i ||S_i||_1 + beta ||O||_{2,1}``.

    This is problem (4): AMCA, alternating with the removal of whole columns whose sources are too
    dense to be clean. X is (m, t). Beside the arguments of `gmca`, it takes:

    Parameters
    ----------
    alpha
        The delta-density above which a sample is corrupted; ``density_threshold(n)`` by default.
    step
        The largest share of the samples that one pass may flag.
    max_passes
        The cap on the passes of Algorithm 1.

    Examples
    --------
    >>> rng = np.random.default_rng(0)
    >>> S = rng.normal(size=(2, 2000)) * (rng.random((2, 2000)) < 0.1)
    >>> abs(ramca([[1.6, 0], [1.2, 1]] @ S, 2).mixing).round(2).tolist()
    [[0.8, 0.0], [0.6, 1.0]]
    """
    check_positive(step, "step")
    check_count(max_passes, "max_passes")
    loop = Loop(
        Frame(X, n_sources, domain, wavelet, levels), preset, schedule, random_state, callback
    )
    alpha = density_threshold(loop.frame.n_sources) if alpha is None else alpha
    check_positive(alpha, "alpha")
    data, per_pass = loop.X, math.ceil(step * loop.t)
    support = np.zeros(data.shape[1], dtype=bool)
    restarts = _RESTARTS if loop.schedule.growing else 0

    A, S = loop.run(loop.start(), adaptive=True)
    for _ in range(max_passes):
        # Update O (Algorithm 3).
        added = detect_outliers(data - A @ S, S * ~support, alpha, per_pass)
        support |= added
        # The samples of a source that A has missed look dense: release them, and start afresh.
        lost = restarts > 0 and loop.count_supported(A) < A.shape[1]
        if lost:
            support &= ~_clustered(data, support)
        O = estimate_outliers(data, support, loop.noise)

        # Update A and S (Algorithm 2).
        if lost:
            A, S = loop.run(loop.random_start(), O, adaptive=True)
            restarts, turn = restarts - 1, 90.0
        else:
            previous = A
            A, S = loop.run(A, O, loop.schedule.settled(), adaptive=True)
            turn = largest_turn(previous, A)
        if added.sum() <= per_pass / 50 and turn < 5:
            diagnosis = ""
            break
    else:
        diagnosis = (
            f"The last of max_passes={max_passes} passes still flagged {added.sum()} samples and "
            f"turned a column of A by {turn:.2g} degrees: raise max_passes, or try another start."
        )
    return loop.finish("ramca", A, O, diagnosis, alpha=alpha, step=step, max_passes=max_passes)


def _clustered(X: Array, support: Mask) -> Mask:
    """Mark the columns that lie mostly along the flagged ones' main axis: a lost source's."""
    directions = unit_columns(X)
    return np.abs(principal_axes(directions[:, support], 1)[:, 0] @ directions) > 0.8


def detect_outliers(residual: Array, sources: Array, alpha: float, count: int) -> Mask:
    """Flag the `count` largest residuals among the samples denser than `alpha`: Algorithm 3.

    Takes X - AS - O, (m, t), and S, (n, t), and returns a (t,) mask.

    Examples
    --------
    >>> S = np.array([[1.0, 1, 9], [1, 1, 0]])
    >>> detect_outliers(np.array([[1.0, 2, 3]]), S, alpha=1.3, count=1).tolist()
    [False, True, False]
    """
    flagged = delta_density(sources) > alpha
    dense = np.flatnonzero(flagged)
    flagged[dense[np.argsort(-column_energies(residual)[dense], kind="stable")[count:]]] = False
    return flagged


def estimate_outliers(X: Array, support: Mask, noise: float) -> Array:
    """Return O, (m, t): the columns of X in `support`, (t,), less the mean norm of a noise column.

    Examples
    --------
    >>> estimate_outliers(np.array([[5.0, 5]]), np.array([True, False]), noise=1).round(1).tolist()
    [[4.2, 0.0]]
    """
    m = len(X)
    beta = noise * math.sqrt(2) * math.exp(math.lgamma((m + 1) / 2) - math.lgamma(m / 2))
    return shrink_columns(X * support, beta)
