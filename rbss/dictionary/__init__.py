"""Robust representation in a known dictionary: RDDR and RSDSR."""

from rbss.dictionary.api import rddr, rsdsr
from rbss.dictionary.detector import Detector
from rbss.dictionary.mixture import Mixture
from rbss.dictionary.result import Coding

__all__ = ["Coding", "Detector", "Mixture", "rddr", "rsdsr"]
