"""Blind separation of X = AS + O + N, one file per method, and the steps that they are made of."""

from rbss.separation.loop import PRESETS, Schedule, Step
from rbss.separation.ramca import detect_outliers, estimate_outliers
from rbss.separation.rgmca import outlier_weights
from rbss.separation.steps import (
    amca_weights,
    modes_start,
    pca_start,
    source_noise,
    source_thresholds,
    unmixing_matrix,
    update_mixing,
)

__all__ = [
    "PRESETS",
    "Schedule",
    "Step",
    "amca_weights",
    "detect_outliers",
    "estimate_outliers",
    "modes_start",
    "outlier_weights",
    "pca_start",
    "source_noise",
    "source_thresholds",
    "unmixing_matrix",
    "update_mixing",
]
