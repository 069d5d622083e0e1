"""Simulated separation problems, each with its truth."""

from rbss.datasets.nmr import COMPOUNDS, compound_spectra, make_nmr
from rbss.datasets.problem import Problem
from rbss.datasets.subspaces import corrupt_samples, make_subspaces
from rbss.datasets.synthetic import make_sparse, make_two_morphologies

__all__ = [
    "COMPOUNDS",
    "Problem",
    "compound_spectra",
    "corrupt_samples",
    "make_nmr",
    "make_sparse",
    "make_subspaces",
    "make_two_morphologies",
]
