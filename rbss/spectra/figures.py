"""The figures of a report. Names and units come from users' files, so none is read as maths."""

from typing import TYPE_CHECKING

import numpy as np

from rbss.core.extras import needs_extra
from rbss.core.types import Array
from rbss.plotting import COLOURS, stack_spectra
from rbss.spectra.series import Spectra

with needs_extra("plot"):
    from matplotlib import colormaps
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

if TYPE_CHECKING:
    from rbss.spectra.report import Report

AXIS_LABELS = {"ppm": "Chemical shift (ppm)", "cm-1": "Wavenumber (cm⁻¹)", "nm": "Wavelength (nm)"}
MOST_NAMES = 24


def _canvas(height: float) -> tuple[Figure, Axes]:
    figure = Figure((7.5, height), layout="constrained")
    return figure, figure.subplots()


def _named(spectra: Spectra) -> tuple[range, list[str]]:
    """Return as many of the spectra as can be told apart on an axis, with their short names."""
    rows = range(0, len(spectra.names), -(-len(spectra.names) // MOST_NAMES))
    return rows, [_short(spectra.names[row]) for row in rows]


def _short(name: str) -> str:
    return name if len(name) <= 24 else f"{name[:8]}…{name[-15:]}"


def _broken(spectra: Spectra, rows: Array) -> tuple[Array, Array]:
    """Return the axis and the rows with NaN in each gap, so that no line crosses it."""
    return np.insert(spectra.axis, spectra.gaps, np.nan), np.insert(rows, spectra.gaps, np.nan, 1)


def _label(spectra: Spectra) -> str:
    return AXIS_LABELS.get(spectra.unit, spectra.unit or "Axis")


def _spectra(report: "Report") -> Figure:
    figure, ax = _canvas(3.4)
    spectra = report.spectra
    names = [_short(name) for name in spectra.names]
    ax.set_prop_cycle(color=colormaps["viridis"](np.linspace(0, 0.9, len(names))))
    axis, intensities = _broken(spectra, spectra.intensities)
    lines = ax.plot(axis, intensities.T, linewidth=0.6)
    flagged = spectra.axis[report.separation.outlier_mask]
    ax.plot(
        flagged,
        0 * flagged,
        "|",
        color=COLOURS["outliers"],
        ms=14,
        transform=ax.get_xaxis_transform(),
    )
    legend = figure.legend(
        [lines[0], lines[-1]], [names[0], names[-1]], loc="outside upper right", ncols=2
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    ax.set_xlabel(_label(spectra), parse_math=False)
    ax.set(ylabel="Intensity", xmargin=0)
    ax.xaxis.set_inverted(spectra.unit == "ppm")
    return figure


def _components(report: "Report") -> Figure:
    figure, ax = _canvas(min(1.2 + 0.9 * len(report.components), 12))
    heights = np.abs(report.components).max(axis=1, keepdims=True)
    shapes = report.components / np.where(heights > 0, heights, 1)
    shapes[:, report.separation.outlier_mask] = np.nan
    names = [f"component {i + 1}" for i in range(len(shapes))]
    stack_spectra(
        ax, *_broken(report.spectra, shapes), names, step=1.2, xlabel=_label(report.spectra)
    )
    for i, line in enumerate(ax.lines):
        line.set_color(f"C{i}")
    return figure


def _amounts(report: "Report") -> Figure:
    figure, ax = _canvas(4)
    for i, (amount, margin) in enumerate(zip(report.amounts.T, report.margins.T, strict=True)):
        bars = np.minimum(margin, 1)
        ax.errorbar(range(len(amount)), amount, bars, fmt="o-", lw=0.9, label=f"component {i + 1}")
    ax.set_xticks(*_named(report.spectra), rotation=90, parse_math=False, fontsize="small")
    ax.set(xlabel="Spectrum", ylabel="Relative amount")
    figure.legend(loc="outside upper right", ncols=4)
    return figure


def _residuals(report: "Report") -> Figure:
    rows, names = _named(report.spectra)
    figure, ax = _canvas(2 + 0.16 * len(rows))
    step = float(np.abs(report.residuals[rows]).max())
    tallest = np.abs(report.amounts @ report.components).max()
    step = max(step, 1e-3 * tallest)  # or rounding error would fill the picture
    lines = _broken(report.spectra, report.residuals[rows])
    stack_spectra(ax, *lines, names, step=step, xlabel=_label(report.spectra), linewidth=0.5)
    ax.tick_params(axis="y", labelsize="small")
    ax.set_title(f"Residuals: lines are {100 * step / tallest:.2g}% of the tallest peak apart")
    return figure


FIGURES = {
    "spectra": (_spectra, "The spectra from first to last, with flagged points marked in red."),
    "components": (_components, "The spectrum of each component, scaled to the same height."),
    "amounts": (_amounts, "The relative amount of each component, with 95% intervals."),
    "residuals": (_residuals, "What the components leave unexplained in each spectrum."),
}
