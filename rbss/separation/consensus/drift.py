"""Signs that peaks moved between mixtures, which X = AS does not allow.

With few mixtures nothing lies outside the span of A, so only the sources' shapes can tell.
"""

import numpy as np
import scipy

from rbss.core.types import Array, Mask
from rbss.separation.consensus.artefacts import above_baseline, near


def check_shapes(X: Array, sources: Array, precise: bool) -> tuple[Mask, str]:
    """Return the stretches to flag, and any doubt about A, given repaired mixtures X.

    If A is `precise`, a group of peaks that does not fit is that group's fault, and not A's.
    """
    mixtures, peaks = above_baseline(X), above_baseline(sources)
    peaks *= np.where(peaks.max(axis=1) >= -peaks.min(axis=1), 1, -1)[:, None]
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
