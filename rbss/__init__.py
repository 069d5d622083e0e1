"""Robust sparse source separation."""

from rbss import datasets, metrics
from rbss.core.transforms import Transform
from rbss.core.types import ConvergenceWarning
from rbss.core.version import __version__
from rbss.separation.result import Separation

__all__ = [
    "ConvergenceWarning",
    "Separation",
    "Transform",
    "__version__",
    "datasets",
    "metrics",
]
