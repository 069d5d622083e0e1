"""Rebuild the CSV files beside this script from the unpacked wheels: see README.md."""

import sys
from pathlib import Path

import nmrglue
import numpy as np
import scipy

HERE = Path(__file__).parent
LINE_BROADENING_HZ = 5
PEAKS_PPM = {"G6P": (4.53, 4.81), "F6P": (4.03, 4.27), "TEP": (0.48, 0.63)}


def write(name, header, columns, formats):
    table = np.column_stack(columns)
    np.savetxt(HERE / name, table, formats, ",", header=",".join(header), comments="")


def enzyme(wheels):
    header, fids = nmrglue.varian.read(wheels / "nmrpy/tests/test_data/test1.fid")
    width, frequency, delay, duration, scans = (
        float(header["procpar"][key]["values"][0]) for key in ("sw", "sfrq", "d1", "at", "nt")
    )
    fids = nmrglue.proc_base.em(fids.astype(complex), LINE_BROADENING_HZ / width)
    fids[:, 0] /= 2  # the trapezoidal rule: a whole first point would lift the baseline
    ppm = np.fft.fftshift(np.fft.fftfreq(fids.shape[1], 1 / width))[::-1] / frequency
    kept = (ppm > -1) & (ppm < 7)
    ppm, spectra = ppm[kept], np.fft.fftshift(np.fft.fft(fids), axes=1)[:, kept]

    def phased(angles):
        return (spectra * np.exp(1j * (angles[0] + angles[1] * ppm))).real

    # One phase for the whole series, which leaves the mean spectrum flat between the peaks.
    empty = (np.abs(ppm - 4.45) > 0.55) & (np.abs(ppm - 0.55) > 0.25)
    fit = scipy.optimize.least_squares(
        lambda p: np.diff(phased(p).mean(axis=0)[empty][::20]), [0, 0]
    )
    X = phased(fit.x)
    X *= 1000 / X.flat[np.abs(X).argmax()]
    minutes = (np.arange(len(X)) + 0.5) * scans * (delay + duration) / 60
    names = [f"{minute:.1f} min" for minute in minutes]
    write("enzyme_31p.csv", ["ppm", *names], [ppm, *X], ["%.6f"] + ["%.1f"] * len(X))

    X -= np.median(X[:, empty], axis=1, keepdims=True)
    areas = [X[:, (ppm > low) & (ppm < high)].sum(axis=1) for low, high in PEAKS_PPM.values()]
    write("enzyme_31p_areas.csv", ["minutes", *PEAKS_PPM], [minutes, *areas], "%.1f")


def raman(wheels):
    table = np.genfromtxt(wheels / "mcrnmf/datasets/raman.csv", delimiter=",")
    spectra = table[:, 1::10]
    names = [f"{hours:.2f} h" for hours in spectra[0]]
    write("reaction_raman.csv", ["cm-1", *names], [table[1:, 0], spectra[1:]], "%.0f")


if __name__ == "__main__":
    enzyme(Path(sys.argv[1]))
    raman(Path(sys.argv[1]))
