"""Scores of an estimate against a known truth. The estimate always comes first."""

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rbss.core.linalg import column_norms, unit_columns
from rbss.core.types import Array
from rbss.core.validation import as_real_array

__all__ = [
    "column_angles",
    "delta_a",
    "is_recovered",
    "matching",
    "outlier_f1",
    "snr_db",
    "source_snr_db",
]


def _unit_pair(mixing: ArrayLike, true_mixing: ArrayLike) -> tuple[Array, Array]:
    estimate, truth = as_real_array(mixing, "mixing"), as_real_array(true_mixing, "true_mixing")
    if estimate.ndim != 2 or truth.ndim != 2 or len(estimate) != len(truth):
        raise ValueError(
            "Mixing matrices must be (channels, sources) with the same channels, "
            f"not {estimate.shape} and {truth.shape}."
        )
    return unit_columns(estimate), unit_columns(truth)


def _check_same_shape(estimate: ArrayLike, truth: ArrayLike) -> None:
    if np.shape(estimate) != np.shape(truth):
        raise ValueError(f"The estimate is {np.shape(estimate)}, the truth {np.shape(truth)}.")


def matching(mixing: ArrayLike, true_mixing: ArrayLike) -> Array:
    """Find the order and signs that bring estimated columns (m, k) closest to true ones (m, n).

    Returns the signed permutation P (k, n): ``mixing @ P`` and ``P.T @ sources`` line up with
    the truth. When k < n, a true column that is left without a partner gets zeros.

    Examples
    --------
    >>> matching([[0, -1], [1, 0]], np.eye(2)).tolist()
    [[0.0, 1.0], [-1.0, 0.0]]
    """
    estimate, truth = _unit_pair(mixing, true_mixing)
    cosines = estimate.T @ truth
    pairs = scipy.optimize.linear_sum_assignment(np.abs(cosines), maximize=True)
    permutation = np.zeros_like(cosines)
    permutation[pairs] = np.copysign(1, cosines[pairs])
    return permutation


def column_angles(mixing: ArrayLike, true_mixing: ArrayLike) -> Array:
    """Measure the angle, in degrees, from each of the n true columns to its matched estimate.

    Examples
    --------
    >>> column_angles([[1, 1], [0, 1]], np.eye(2)).round().tolist()
    [0.0, 45.0]
    """
    estimate, truth = _unit_pair(mixing, true_mixing)
    estimate = estimate @ matching(estimate, truth)
    # Unlike arccos, this keeps its precision at tiny angles, and a zero column gives 90 degrees.
    half = np.arctan2(column_norms(estimate - truth), column_norms(estimate + truth))
    angles: Array = np.degrees(2 * half)
    return angles


def is_recovered(mixing: ArrayLike, true_mixing: ArrayLike, degrees: float = 5.0) -> bool:
    """Apply the rAMCA paper's rule: every column of A (m, n) is found to within 5 degrees.

    Examples
    --------
    >>> is_recovered([[1, 0.05], [0, 1]], np.eye(2))
    True
    """
    return bool(column_angles(mixing, true_mixing).max() < degrees)


def delta_a(mixing: ArrayLike, true_mixing: ArrayLike) -> float:
    """Measure the leakage between sources: Delta_A, the mean of ``|P pinv(estimate) A - I|``.

    Both matrices are (m, n), and are given unit columns first. Zero is perfect.

    Examples
    --------
    >>> round(delta_a([[1, 0.1], [0, 1]], np.eye(2)), 3)
    0.026
    """
    estimate, truth = _unit_pair(mixing, true_mixing)
    gains = matching(estimate, truth).T @ np.linalg.pinv(estimate) @ truth
    return float(np.abs(gains - np.eye(len(gains))).mean())


def snr_db(estimate: ArrayLike, truth: ArrayLike) -> float:
    """Measure the error of outliers, or of any array: ``20 log10(|truth| / |estimate - truth|)``.

    Higher is better: 20 dB is an error of 10%, and an estimate of zero scores 0 dB.

    Examples
    --------
    >>> round(snr_db([1.01, 0], [1, 0]))
    40
    """
    estimate, truth = as_real_array(estimate, "estimate"), as_real_array(truth, "truth")
    _check_same_shape(estimate, truth)
    error = np.linalg.norm(estimate - truth)
    with np.errstate(divide="ignore"):
        return float(20 * np.log10(np.linalg.norm(truth) / error)) if error else np.inf


def source_snr_db(
    mixing: ArrayLike, sources: ArrayLike, true_mixing: ArrayLike, true_sources: ArrayLike
) -> float:
    """Measure the error of sources (n, t) as `snr_db` does, once order, sign and scale agree.

    Examples
    --------
    >>> source_snr_db([[0, -2], [1, 0]], [[3, 4], [-0.5, -1]], np.eye(2), [[1, 2], [3, 4]])
    inf
    """
    permutation = matching(mixing, true_mixing)
    scales = np.linalg.norm(np.asarray(mixing), axis=0)[:, None]
    true_scales = np.linalg.norm(np.asarray(true_mixing), axis=0)[:, None]
    return snr_db(permutation.T @ (scales * sources), true_scales * true_sources)


def outlier_f1(mask: ArrayLike, true_mask: ArrayLike) -> float:
    """Score flagged samples (t,): the harmonic mean of precision and recall, 1 when masks agree.

    Examples
    --------
    >>> outlier_f1([True, True, False], [True, False, True])
    0.5
    """
    _check_same_shape(mask, true_mask)
    total = np.count_nonzero(mask) + np.count_nonzero(true_mask)
    return float(2 * np.logical_and(mask, true_mask).sum() / total) if total else 1.0
