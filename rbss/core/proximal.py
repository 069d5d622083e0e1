"""Proximal maps, as plain functions. Thresholds broadcast against the array."""

import numpy as np

from rbss.core.linalg import column_norms
from rbss.core.types import Array


def soft_threshold(values: Array, threshold: Array | float) -> Array:
    """Minimise ``threshold * |z| + (z - value)**2 / 2`` for each entry."""
    shrunk: Array = values - np.clip(values, -threshold, threshold)
    return shrunk


def hard_threshold(values: Array, threshold: Array | float) -> Array:
    """Keep the entries larger than `threshold` in magnitude, and zero the rest."""
    return values * (np.abs(values) > threshold)


def shrink_columns(values: Array, threshold: Array | float) -> Array:
    """Minimise ``threshold * ||z|| + ||z - column||**2 / 2`` for each column."""
    norms = column_norms(values)
    kept = np.maximum(norms - threshold, 0)
    shrunk: Array = values * np.divide(kept, norms, out=np.zeros_like(kept), where=norms > 0)
    return shrunk
