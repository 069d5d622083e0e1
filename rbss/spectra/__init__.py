"""From instrument files to spectra that can be separated. `rbss.spectra.report` writes up."""

from rbss.spectra.alignment import align_peaks
from rbss.spectra.reading import read_spectra
from rbss.spectra.series import Spectra

__all__ = ["Spectra", "align_peaks", "read_spectra"]
