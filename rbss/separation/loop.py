"""Algorithm 2: the alternation between S and A that GMCA, AMCA, rGMCA and rAMCA share."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.linalg import column_norms, principal_axes, unit_columns
from rbss.core.noise import noise_levels
from rbss.core.proximal import hard_threshold, soft_threshold
from rbss.core.types import Array, Mask
from rbss.core.validation import as_real_array, check_choice, check_count, check_positive
from rbss.separation.frame import Frame
from rbss.separation.modes import find_modes
from rbss.separation.result import Separation
from rbss.separation.steps import (
    amca_weights,
    count_votes,
    modes_start,
    pca_start,
    source_noise,
    source_thresholds,
    unmixing_matrix,
    update_mixing,
)

_THRESHOLDING = {"soft": soft_threshold, "hard": hard_threshold}


@dataclass(frozen=True)
class Schedule:
    """The loop's settings: each is a keyword of the four methods, and overrides the preset.

    Attributes
    ----------
    start
        The first A: "pca", "modes", "random", or an (m, n) array.
    n_iterations
        The paper's K: iterations in the first run of the loop.
    pass_iterations
        Iterations in each later pass of rGMCA and rAMCA.
    thresholding
        "soft" or "hard".
    thresholds
        The first and last floor under the thresholds, in units of each source's noise level. It
        falls over the first third of the iterations.
    growing
        Whether the share that is kept of the entries above the floor grows to 1, or starts there.
    q
        The first and last exponent of AMCA's weights; it falls geometrically.
    ridge
        The first and last damping of the pseudo-inverse of A. It falls geometrically, and the
        last tenth of the iterations do without it.
    tolerance
        Degrees by which the last iteration may still move a column of A in a converged run.

    Examples
    --------
    >>> PRESETS["paper"].q
    (0.5, 0.05)
    """

    start: str | ArrayLike = "pca"
    n_iterations: int = 500
    pass_iterations: int = 30
    thresholding: str = "soft"
    thresholds: tuple[float, float] = (10, 3)
    growing: bool = True
    q: tuple[float, float] = (0.5, 0.05)
    ridge: tuple[float, float] = (0.1, 1e-5)
    tolerance: float = 1.0

    def __post_init__(self) -> None:
        if isinstance(self.start, str):
            check_choice(self.start, "start", ("pca", "modes", "random"))
        check_count(self.n_iterations, "n_iterations")
        check_count(self.pass_iterations, "pass_iterations")
        check_choice(self.thresholding, "thresholding", _THRESHOLDING)
        check_positive(self.tolerance, "tolerance")
        for name, least in ("thresholds", 0), ("q", 0.01), ("ridge", 0):
            pair = as_real_array(getattr(self, name), name)
            if pair.shape != (2,) or pair.min() < least:
                raise ValueError(f"{name} must be a pair (first, last), each at least {least}.")

    def shortened(self) -> "Schedule":
        """Return the whole schedule at the length of a later pass."""
        return replace(self, n_iterations=self.pass_iterations)

    def settled(self) -> "Schedule":
        """Return a later pass that stays at the last values, and so keeps what A has found."""
        floor, q = self.thresholds[1], self.q[1]
        return replace(
            self.shortened(), thresholds=(floor, floor), growing=False, q=(q, q), ridge=(0, 0)
        )


PRESETS = {
    "paper": Schedule(),
    "fast": Schedule("modes", 30, 10, "hard", (3, 3), growing=False, q=(0.1, 0.05), ridge=(0, 0)),
}


class Step(NamedTuple):
    """What a `callback` receives after each iteration, in the sparse domain and the caller's units.

    Samples that hold only noise take no part, and are zero in every array.

    Attributes
    ----------
    outer_pass, iteration, last
        Both count from 0; GMCA and AMCA have only pass 0. `last` marks the end of a pass.
    mixing : (m, n) array
        A after the iteration, before the final choice of order and signs.
    sources : (n, t) array
        The thresholded sources that it was fitted to.
    thresholds : (n,) array
    weights : (t,) array
        Each sample's weight in that fit.
    outlier_mask : (t,) bool array
        The samples from which outliers were removed for this pass.

    Examples
    --------
    >>> from rbss import gmca
    >>> X, history = np.random.default_rng(0).laplace(size=(2, 999)) ** 3, []
    >>> _ = gmca(X, 2, n_iterations=20, callback=history.append)
    >>> history[-1].iteration, history[-1].sources.shape
    (19, (2, 999))
    """

    outer_pass: int
    iteration: int
    last: bool
    mixing: Array
    sources: Array
    thresholds: Array
    weights: Array
    outlier_mask: Mask


Callback = Callable[[Step], object] | None


def largest_turn(before: Array, after: Array) -> float:
    """Return the largest angle, in degrees, between matching unit columns."""
    return float(np.degrees(np.arccos(min(np.abs((before * after).sum(axis=0)).min(), 1))))


class Loop:
    """One problem's data and settings. `X` holds the columns that stand above the noise."""

    def __init__(
        self,
        frame: Frame,
        preset: str,
        options: dict[str, Any],
        random_state: int | None,
        callback: Callback,
    ) -> None:
        check_choice(preset, "preset", PRESETS)
        for name in options:
            check_choice(name, "A setting of the loop", vars(PRESETS[preset]))
        self.schedule = replace(PRESETS[preset], **options)
        self.frame, self.callback = frame, callback
        self.settings = {"preset": preset, "seed": random_state, **vars(self.schedule)}
        self.rng = np.random.default_rng(random_state)
        data = frame.coefficients
        m, self.t = data.shape
        self.noise = float(np.sqrt(np.mean(noise_levels(data) ** 2)))
        norms = column_norms(data)
        # Where no column is pure noise its level is overestimated, so a tenth always stay.
        self.loud = norms >= min(1.5 * self.noise * np.sqrt(m), np.quantile(norms, 0.9))
        self.X = data.compress(self.loud, axis=1)
        # Noise levels need the quiet columns too, and a few hundred columns are enough.
        self.probe = data[:, np.random.default_rng(0).permutation(self.t)[:512]]
        self.passes, self.turn = 0, 0.0

    def start(self, O: Array | None = None) -> Array:
        """Return the first A, from X - O."""
        start, n = self.schedule.start, self.frame.n_sources
        if not isinstance(start, str):
            given, shape = as_real_array(start, "start"), (len(self.frame.X), self.frame.asked)
            if given.shape != shape or not given.any(axis=0).all():
                raise ValueError(f"start must have the shape of A, {shape}, and no zero column.")
            return unit_columns(given[self.frame.channels, :n])
        if start == "random":
            return self.random_start()
        X = self.X if O is None else self.X - O
        return pca_start(X, n) if start == "pca" else modes_start(X, n, self.noise, self.rng)

    def random_start(self) -> Array:
        """Return an A with random columns."""
        return unit_columns(self.rng.standard_normal((len(self.X), self.frame.n_sources)))

    def run(
        self,
        A: Array,
        O: Array | None = None,
        plan: Schedule | None = None,
        *,
        adaptive: bool = False,
        weights: Array | None = None,
    ) -> tuple[Array, Array]:
        """Estimate A and S from X - O: with AMCA's weights if `adaptive`, else with fixed ones."""
        plan = plan or self.schedule
        X, count = self.X if O is None else self.X - O, plan.n_iterations
        floors = np.interp(np.arange(1, count + 1), [0, count / 3], plan.thresholds)
        # Built from the end, so that a single iteration has the last values.
        qs = np.geomspace(*plan.q[::-1], count)[::-1]
        ridges = np.geomspace(max(plan.ridge[1], 1e-13), max(plan.ridge[0], 1e-13), count)[::-1]
        norms = column_norms(X)
        norms[norms == 0] = np.inf
        # Thresholds pull A into place, so with no noise to hold them up they must fall gradually.
        memory = 1e-6 ** (1 / count) * (plan.growing and O is None and self.noise < 1e-6)
        priority, noise = None, np.zeros(1)
        for k in range(count):
            # The last tenth is undamped and keeps every candidate, so that A comes to rest.
            progress = (k + 1) / (0.9 * count)
            unmixing = unmixing_matrix(A, ridges[k] * (progress < 1))
            estimates = unmixing @ X
            noise = np.maximum(self._source_noise(unmixing), noise * memory)
            share = progress if plan.growing else 1
            thresholds = source_thresholds(estimates, floors[k] * noise, share, priority)
            S = _THRESHOLDING[plan.thresholding](estimates, thresholds)
            if adaptive:
                weights = amca_weights(S, qs[k])
            if adaptive and plan.growing:
                # The first A is arbitrary, so its sources cannot yet say which samples to trust.
                weights = weights if k else norms**-2
                # Ranking by priority makes the thresholds jump, which shakes A out of local minima.
                shares = np.abs(S).sum(axis=0) / norms
                priority = np.divide(shares, shares.max(), np.ones(len(norms)), where=shares > 0)
            previous, A = A, update_mixing(X, S, A, weights)
            if adaptive and plan.growing and k in (count // 2, 2 * count // 3):
                A = self._revive(X, A)
            if self.callback is not None:
                self.callback(self._step(k, k == count - 1, A, S, thresholds, weights, O))
        self.passes, self.turn = self.passes + 1, largest_turn(previous, A)
        return A, S

    def _source_noise(self, unmixing: Array) -> Array:
        estimates = unmixing @ self.probe
        # With no quiet samples the quartile measures signal, and would threshold everything away.
        expected = self.noise * column_norms(unmixing.T)
        ceiling = np.maximum(2 * expected, 0.03 * np.abs(estimates).max(axis=1))
        levels: Array = np.minimum(source_noise(estimates), ceiling[:, None])
        return levels

    def _revive(self, X: Array, A: Array) -> Array:
        """Move a column that has strayed onto an outlier to the main direction that A leaves out.

        With spare channels it can be at right angles to the source it misses, and never feel it.
        """
        votes = count_votes(X, A, self.noise, 10)
        if len(A) > A.shape[1] and votes.min() < votes.max() / 20:
            A, directions = A.copy(), unit_columns(X)
            others = np.delete(A, votes.argmin(), axis=1)
            residual = directions - others @ (unmixing_matrix(others) @ directions)
            A[:, votes.argmin()] = principal_axes(residual, 1)[:, 0]
        return A

    def count_supported(self, A: Array) -> int:
        """Count the columns of A that samples lie along, or all if they pile up nowhere."""
        sample = self.X[:, np.random.default_rng(0).permutation(self.X.shape[1])[:2000]]
        mode = find_modes(sample, 1, self.noise, probes=128)
        most = count_votes(self.X, mode, self.noise, 1)[0]
        votes = count_votes(self.X, A, self.noise, 0.2, 3)
        return int((votes >= max(4, most / 50)).sum()) if most >= 20 else len(votes)

    def _step(
        self,
        k: int,
        last: bool,
        A: Array,
        S: Array,
        thresholds: Array,
        weights: Array | None,
        O: Array | None,
    ) -> Step:
        frame, t = self.frame, S.shape[1]
        return Step(
            self.passes,
            k,
            last,
            unit_columns(frame.copies @ A),
            frame.spread(S * frame.scale, self.loud),
            thresholds.ravel() * frame.scale,
            frame.spread(np.ones(t) if weights is None else weights, self.loud),
            frame.spread(np.zeros(t, dtype=bool) if O is None else column_norms(O) > 0, self.loud),
        )

    def finish(
        self, method: str, A: Array, O: Array | None = None, diagnosis: str = "", **settings: Any
    ) -> Separation:
        """Judge the last run, and return the result on the caller's axis."""
        if (supported := self.count_supported(A)) < A.shape[1]:
            diagnosis = (
                f"The data support only {supported} of the {self.frame.asked} columns of this A: "
                "hardly a sample lies along the others. Either there are fewer sources, or "
                f'"{method}" settled on a wrong answer.'
            )
        elif not diagnosis and self.turn > self.schedule.tolerance:
            diagnosis = (
                f"A column of A still turned by {self.turn:.2g} degrees in the last iteration "
                f"(tolerance {self.schedule.tolerance}): raise n_iterations from "
                f"{self.schedule.n_iterations}, or try another start."
            )
        settings = {"method": method, **self.settings, **settings}
        return self.frame.finish(A, O, diagnosis, settings, self.loud)
