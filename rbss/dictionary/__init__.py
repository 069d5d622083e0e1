"""Robust representation in a known dictionary: RDDR and RSDSR."""

from rbss.dictionary.api import rddr
from rbss.dictionary.detector import Detector
from rbss.dictionary.result import Coding

__all__ = ["Coding", "Detector", "rddr"]
