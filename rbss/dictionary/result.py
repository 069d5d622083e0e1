"""What every dictionary method returns."""

from dataclasses import dataclass, field
from typing import Any

from rbss.core.doubt import warn_of
from rbss.core.types import Array, Mask
from rbss.core.version import __version__
from rbss.dictionary.parts import Fit


@dataclass(frozen=True, eq=False, repr=False)
class Coding:
    """A representation X = DZ + E in which rejected samples have no code, in the caller's units.

    Attributes
    ----------
    codes : (k, t) array
        Z, exactly zero in the rejected columns. For problem (18) it is the product BZ.
    residual : (m, t) array
        E = X - DZ. A rejected sample stays whole in it.
    outlier_mask : (t,) bool array
        The rejected samples.
    outlier_score : (t,) array
        Higher is more suspect. With a numeric `lam` it is minus the margin of the zero test, so
        that a sample is rejected from 0 upwards; the detector's is `Detector.scores`.
    objective : float
        The value of the problem that was solved.
    gap : float or None
        The largest relative duality gap of a sample: no objective is further than this above
        its minimum. None for a non-convex model.
    converged : bool
        False when the result should not be trusted.
    diagnosis : str
        Why not, in words; empty when `converged` is true.
    settings : dict
        The model, the solver, its number of iterations and the version.
    p_values : (t,) array or None
        The chance that a clean sample scores as high (the detector only).
    learnt : dict of arrays
        What a non-convex model fitted besides Z: "history", its objective after each round;
        "lam" of each sample for the weighted loss; "weights", "covariances" and
        "responsibilities" for the mixture; "B" and "Z" for problem (18).

    Examples
    --------
    >>> import rbss
    >>> rbss.rddr([[3.0, 0.5]], [[1.0]], lam=1)
    Coding(1 atoms, 1 of 2 samples rejected, objective=2.625, converged=True)
    """

    codes: Array
    residual: Array
    outlier_mask: Mask
    outlier_score: Array
    objective: float
    gap: float | None
    converged: bool
    diagnosis: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    p_values: Array | None = None
    learnt: dict[str, Array] = field(default_factory=dict)

    def __repr__(self) -> str:
        k, t = self.codes.shape
        return (
            f"Coding({k} atoms, {self.outlier_mask.sum()} of {t} samples rejected, "
            f"objective={self.objective:.6g}, converged={self.converged})"
        )


def finish(
    fit: Fit, tol: float, settings: dict[str, Any], diagnosis: str = "", **own: Any
) -> Coding:
    """Judge a fit by its gaps and warn once; `own` replaces the fields that a model sets itself."""
    unsolved, convex = (~(fit.gaps <= tol)).sum(), fit.learnt is None
    if unsolved and not diagnosis:
        diagnosis = (
            f"After {fit.iterations} iterations, {unsolved} of {len(fit.gaps)} samples have a "
            f"relative {'gap' if convex else 'change'} above {tol:g}, "
            f"the largest {fit.gaps.max():.2g}: use solver='auto', raise tol or max_iterations, "
            "or lower lam."
        )
    warn_of(diagnosis)
    fields: dict[str, Any] = {
        "outlier_mask": ~fit.codes.any(axis=0),
        "outlier_score": -fit.margins,
        "objective": float(fit.values.sum()),
        "gap": float(fit.gaps.max()) if convex else None,
        "learnt": fit.learnt or {},
        "settings": {**settings, "iterations": fit.iterations, "version": __version__},
    }
    return Coding(
        fit.codes, fit.residual, converged=not diagnosis, diagnosis=diagnosis, **fields | own
    )
