"""Signs that separated spectra do not follow X = AS: a missing source, or peaks that drift."""

import numpy as np
import scipy

from rbss.core.linalg import column_energies, left_inverse, principal_axes
from rbss.core.types import Array, Mask
from rbss.separation.consensus.bursts import above_baseline, near


def check_flagged(X: Array, mixing: Array, flagged: Mask) -> str:
    """Say so if flagged stretches agree on one direction, as a source's peaks do."""
    runs, count = scipy.ndimage.label(flagged)
    if count < 2 or len(X) < mixing.shape[1] + 2:  # with one direction to spare, all agree
        return ""
    peaks = above_baseline(X)
    outside = peaks[:, flagged] - mixing @ (left_inverse(mixing) @ peaks[:, flagged])
    along = (principal_axes(outside, 1).T @ outside)[0] ** 2
    shares, totals = (np.bincount(runs[flagged], v) for v in (along, column_energies(outside)))
    agree = (shares > 0.9 * totals) & (shares > 0.01 * shares.max())
    if agree.sum() < 2 or shares[agree].sum() < 1e-3 * np.sum(peaks**2):
        return ""
    return (
        f"{agree.sum()} of the flagged stretches share one direction, so they may be the peaks of "
        "another source: ask for one more."
    )


def check_shapes(X: Array, sources: Array, precise: bool) -> tuple[Mask, str]:
    """Return the stretches to flag, and any doubt about A, given repaired mixtures X.

    With few mixtures nothing lies outside the span of A, so only the sources' shapes can show
    drift. If A is `precise`, a group of peaks that does not fit is that group's fault, and not A's.
    """
    mixtures, peaks = above_baseline(X), above_baseline(sources)
    signs = np.where(peaks.max(axis=1) >= -peaks.min(axis=1), 1, -1)[:, None]
    # Where peaks crowd, the baseline found is too high, so a trough must show without it too.
    peaks = np.maximum(signs * peaks, np.minimum(signs * sources, 0))
    envelope = np.abs(mixtures).max(axis=0)
    busy = near(envelope > 0.05 * envelope.max(), 2 + len(envelope) // 200)
    groups, count = scipy.ndimage.label(busy)
    flagged = np.zeros_like(busy)

    depths = peaks / np.maximum(peaks.max(axis=1, keepdims=True), np.finfo(float).tiny)
    if depths.min() < -0.4 and -mixtures.min() < 0.25 * mixtures.max():
        flagged = busy & np.isin(groups, groups[depths.min(axis=0) < -0.2])
        if not precise or not 0 < flagged.sum() < 0.5 * busy.sum():
            return np.zeros_like(busy), (
                "The mixtures have positive peaks, but a source swings both ways. Peaks that "
                "drift between mixtures do this, as do artefacts and too many sources."
            )

    energies = np.array([np.bincount(groups, row**2)[1:] for row in peaks])
    own = energies.max(axis=0, initial=0) > 0.95 * energies.sum(axis=0)
    few = len(X) < len(sources) + 3
    if few and not precise and count >= 4 and busy.mean() < 0.5 and own.mean() < 0.25:
        return flagged, (
            "Nearly every group of peaks is shared between sources, so they may be shifted copies "
            "of each other. If peaks drift between mixtures, use align_peaks first."
        )
    return flagged, ""
