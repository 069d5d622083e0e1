"""Filling in samples that cannot be used."""

import numpy as np

from rbss.core.types import Array, Mask


def bridge(X: Array, gaps: Mask) -> Array:
    """Return X with straight lines across the columns in `gaps`, which keeps X = AS true."""
    if gaps.all():
        return np.zeros_like(X)
    known, unknown = np.flatnonzero(~gaps), np.flatnonzero(gaps)
    bridged = X.copy()
    for row in bridged:
        row[unknown] = np.interp(unknown, known, row[known])
    return bridged
