"""Robust sparse source separation."""

from rbss import datasets, metrics
from rbss.core.transforms import Transform
from rbss.core.types import ConvergenceWarning
from rbss.core.version import __version__
from rbss.dictionary import Coding, rddr, rsdsr
from rbss.separation.amca import amca
from rbss.separation.api import separate
from rbss.separation.consensus import consensus
from rbss.separation.density import delta_density, density_threshold
from rbss.separation.gmca import gmca
from rbss.separation.ramca import ramca
from rbss.separation.result import Separation
from rbss.separation.rgmca import rgmca
from rbss.spectra import Spectra, align_peaks, read_spectra

__all__ = [
    "Coding",
    "ConvergenceWarning",
    "Separation",
    "Spectra",
    "Transform",
    "__version__",
    "align_peaks",
    "amca",
    "consensus",
    "datasets",
    "delta_density",
    "density_threshold",
    "gmca",
    "metrics",
    "ramca",
    "rddr",
    "read_spectra",
    "rgmca",
    "rsdsr",
    "separate",
]
