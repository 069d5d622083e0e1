"""What a chemist takes away from a separation: amounts, fit, figures and files."""

import csv
import html
import json
import textwrap
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import scipy

from rbss.core.doubt import warn_of
from rbss.core.types import Array, ConvergenceWarning
from rbss.core.validation import check_mixtures
from rbss.metrics import column_angles
from rbss.separation.result import Separation
from rbss.spectra.figures import FIGURES
from rbss.spectra.intervals import mixing_margins
from rbss.spectra.series import Spectra

__all__ = ["Report", "analyse", "check_destination"]

FORMAT = 1
TABLES = ("amounts", "fit", "alternatives", "flagged", "components", "residuals")
SCALE_NOTE = textwrap.fill(
    "Blind separation fixes no absolute scale. Each component's largest amount is set to 1, so "
    "compare mixtures within a component, not one component with another. Intervals are 95% "
    "block-bootstrap intervals: they cover noise and disagreement between a component's peaks, "
    "but not a wrong number of components, a component with no peak of its own, or spectra that "
    "do not simply add."
)
Table = list[Sequence[Any]]  # a row of headings, then the rows


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """A separation with its uncertainty and its checks, as `analyse` returns it.

    Attributes
    ----------
    spectra, separation
        What was separated, and the result.
    amounts, margins : (m, n) arrays
        Each component's amounts, the largest being 1, and half widths of their 95% intervals.
    components : (n, t) array
        Each component's spectrum at an amount of 1.
    residuals : (m, t) array
        What neither components nor outliers explain; zero at flagged points.
    lack_of_fit : float
        The norm of the residuals, in per cent of that of the spectra without their outliers.
    lack_of_fit_each : (m,) array
        The same for each spectrum.
    alternatives : list of tuples
        For one component fewer, as many, and one more: the count, the lack of fit, the largest
        angle in degrees by which a shared component's amounts move, and whether it converged.
    doubts : tuple of str
        Why the result should not be trusted; empty if no check failed. Besides the separation's
        own diagnosis, a margin over 0.5 is a doubt, or over 0.04 with at most one spare spectrum.
    """

    spectra: Spectra
    separation: Separation
    amounts: Array
    margins: Array
    components: Array
    residuals: Array
    lack_of_fit: float
    lack_of_fit_each: Array
    alternatives: list[tuple[int, float, float, bool]]
    doubts: tuple[str, ...]

    def __repr__(self) -> str:
        return f"Report({len(self.components)} components, trusted={not self.doubts})"

    def summary(self) -> str:
        """Return the verdict and the main figures, in words."""
        (m, n), result = self.amounts.shape, self.separation
        lines = ["DO NOT TRUST THIS RESULT.", *self.doubts] if self.doubts else []
        lines += [
            f"{n} component{'s' * (n > 1)} in {m} spectra, "
            f"with a lack of fit of {self.lack_of_fit:.1f}%."
            + " With no spectrum to spare, any data would fit: it proves nothing."
            * (m == n),
            f"{result.outlier_mask.sum()} of {len(result.outlier_mask)} points are flagged as "
            "beyond recovery.",
        ]
        return "\n".join(map(textwrap.fill, lines + ["No check failed."] * (not self.doubts)))

    def table(self, name: str) -> Table:
        """Return "amounts", "fit", "alternatives", "flagged", "components" or "residuals"."""
        names, axis, unit = self.spectra.names, self.spectra.axis, self.spectra.unit or "axis"
        labels = [f"component {i + 1}" for i in range(len(self.components))]
        match name:
            case "amounts":
                ends = self.amounts[..., None] + self.margins[..., None] * [0, -1, 1]
                heads = [label + end for label in labels for end in ("", " low", " high")]
                return [
                    ["spectrum", *heads],
                    *zip(names, *ends.reshape(len(names), -1).T, strict=True),
                ]
            case "fit":
                each = zip(names, self.lack_of_fit_each, strict=True)
                return [["spectrum", "lack of fit (%)"], *each, ["all spectra", self.lack_of_fit]]
            case "alternatives":
                heads = ["components", "lack of fit (%)", "amounts move (degrees)", "converged"]
                return [heads, *self.alternatives]
            case "flagged":
                return [[f"from ({unit})", f"to ({unit})", "spectrum", "what"], *self._flagged()]
            case "components":
                flags = self.separation.outlier_mask.astype(int)
                return [
                    [unit, *labels, "flagged"],
                    *zip(axis, *self.components, flags, strict=True),
                ]
            case "residuals":
                return [[unit, *names], *np.vstack([axis, self.residuals]).T.tolist()]
        raise ValueError(f"name must be one of {TABLES}, not {name!r}.")

    def text(self, name: str, most: int = 60) -> str:
        """Return the first `most` rows of a `table`, aligned for reading."""
        head, *rows = self.table(name)
        if name == "amounts":
            head = [head[0], *head[1::3]]
            cells = np.char.add(
                np.char.mod("%.3f ± ", self.amounts), np.char.mod("%.3f", self.margins)
            )
            rows = list(zip(self.spectra.names, *cells.T, strict=True))
        style = ".6g" if name == "flagged" else ".2f"
        shown = [
            [f"{c:{style}}" if isinstance(c, float) else str(c) for c in row]
            for row in [head, *rows[:most]]
        ]
        widths = [max(map(len, column)) for column in zip(*shown, strict=True)]
        lines = ["   ".join(map(str.rjust, row, widths)) for row in shown]
        lines += [f"... and {len(rows) - most} more in {name}.csv"] * (len(rows) > most)
        return "\n".join(lines) if rows else "Nothing is flagged."

    def figure(self, name: str) -> tuple[Any, str]:
        """Return the figure "spectra", "components", "amounts" or "residuals", and its caption."""
        draw, caption = FIGURES[name]
        return draw(self), caption

    def write(self, folder: str | Path) -> Path:
        """Write the tables as CSV, the figures as PNG, and return the path of ``report.html``."""
        folder = check_destination(folder, self.spectra)
        folder.mkdir(parents=True, exist_ok=True)
        record = {"rbss_report_format": FORMAT, **self.separation.settings, "doubts": self.doubts}
        record["files"] = self.spectra.files
        (folder / "report.json").write_text(json.dumps(record, indent=1, default=str), "utf-8")
        for name in TABLES:
            with open(folder / f"{name}.csv", "w", newline="", encoding="utf-8-sig") as file:
                csv.writer(file).writerows(map(_csv_cell, row) for row in self.table(name))
        page = ['<!doctype html><meta charset="utf-8"><title>Separation report</title>']
        page += ['<body style="max-width:52em;margin:auto;font-family:sans-serif">']
        page += [f"<h1>Separation report</h1><pre>{html.escape(self.summary())}</pre>"]
        tables = {
            "spectra": ["flagged"],
            "amounts": ["amounts"],
            "residuals": ["alternatives", "fit"],
        }
        for name in FIGURES:
            figure, caption = self.figure(name)
            figure.savefig(folder / f"{name}.png", dpi=150)
            page += [f"<h2>{name.title()}</h2><p>{caption} {SCALE_NOTE * (name == 'amounts')}</p>"]
            page += [f'<img src="{name}.png" alt="{caption}" width="100%">']
            page += [
                f"<pre>{html.escape(self.text(table))}</pre>" for table in tables.get(name, [])
            ]
        (folder / "report.html").write_text("\n".join(page), "utf-8")
        return folder / "report.html"

    def _flagged(self) -> Table:
        mask, axis = self.separation.outlier_mask, self.spectra.axis
        repaired = zip(self.spectra.names, (self.separation.outliers != 0) & ~mask, strict=True)
        kinds = [("all", mask, "not recovered"), *((*pair, "repaired") for pair in repaired)]
        return [
            [axis[run][0], axis[run][-1], name, what]
            for name, points, what in kinds
            for (run,) in scipy.ndimage.find_objects(scipy.ndimage.label(points)[0])
        ]


def analyse(
    spectra: Spectra, n_sources: int | None = None, *, align: bool = True, **options: Any
) -> Report:
    """Separate spectra, and find out how far the result can be trusted.

    It aligns them unless `align` is false, and also separates them with one component more and
    one fewer. `options` go to `Spectra.separate`.

    Examples
    --------
    >>> axis = np.arange(600)
    >>> pure = [1 / (9 + (axis - a) ** 2) + 1 / (9 + (axis - a - 250) ** 2) for a in (100, 200)]
    >>> noise = np.random.default_rng(0).normal(0, 1e-4, (3, 600))
    >>> report = analyse(Spectra(axis, np.dot([[4, 1], [2, 1], [1, 2]], pure) + noise), 2)
    >>> report.amounts.round(2).tolist()
    [[1.0, 0.5], [0.5, 0.5], [0.25, 1.0]]
    """
    m = len(spectra.names)
    if m < 2:
        raise ValueError("Separation needs spectra of two or more mixtures, but there is one.")
    check_mixtures(spectra.intensities, n_sources)
    measured, spectra = spectra.intensities, spectra.align() if align else spectra
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        result = spectra.separate(n_sources, **options)
        n = len(result.sources)
        counts = range(max(n - 1, 1), min(n + 1, m) + 1)
        fits = {k: result if k == n else spectra.separate(k, **options) for k in counts}
    A, mask = result.mixing, result.outlier_mask
    repaired = spectra.intensities - result.outliers
    known = repaired * ~mask

    def misfit(mixing: Array) -> Array:  # on the same points for every count, so that they compare
        return known - mixing @ (np.linalg.pinv(mixing) @ known)

    def percent(residuals: Array, axis: int | None = None) -> Any:
        size = np.linalg.norm(known, axis=axis)
        return 100 * np.linalg.norm(residuals, axis=axis) / np.where(size > 0, size, np.inf)

    def movement(mixing: Array) -> float:
        more, fewer = (mixing, A) if mixing.shape[1] > n else (A, mixing)
        return float(column_angles(more, fewer).max())

    largest = A[np.abs(A).argmax(axis=0), np.arange(n)]
    margins = mixing_margins(repaired, A, mask, options.get("random_state", 0)) / np.abs(largest)
    doubts = [result.diagnosis] if result.diagnosis else []
    if m == 2 and not np.array_equal(measured, spectra.intensities):
        doubts.append("Peaks drift, and two spectra cannot show where they overlap: add mixtures.")
    # Without spare spectra, drift leaves no residual: it shows only as peaks that disagree.
    few = m <= n + 1
    if (loose := np.flatnonzero(margins.max(axis=0) > (0.04 if few else 0.5)) + 1).size:
        doubts.append(
            f"The amounts of component{'s' * (len(loose) > 1)} {', '.join(map(str, loose))} are "
            "poorly determined: the peaks are weak, overlap others or disagree."
            + " With so few spectra, drifting peaks may be the cause: add mixtures."
            * few
        )
    report = Report(
        spectra,
        result,
        A / largest,
        margins,
        result.sources * largest[:, None],
        residuals := misfit(A),
        float(percent(residuals)),
        percent(residuals, axis=1),
        [
            (k, float(percent(misfit(f.mixing))), movement(f.mixing), f.converged)
            for k, f in fits.items()
        ],
        tuple(doubts),
    )
    warn_of(" ".join(doubts))
    return report


def check_destination(folder: str | Path, spectra: Spectra) -> Path:
    """Refuse a folder where a report would overwrite an input, or anything but an earlier report.

    Examples
    --------
    >>> check_destination("a_new_folder", Spectra([1, 2], [3, 4])).name
    'a_new_folder'
    """
    folder = Path(folder).expanduser()
    if any(place.is_file() for place in (folder, *folder.parents)):
        raise ValueError(f"The output must be a folder, but {folder} is a file or lies under one.")
    names = [f"{name}.csv" for name in TABLES] + [f"{name}.png" for name in FIGURES]
    record = folder / "report.json"
    earlier = record.is_file() and b"rbss_report_format" in record.read_bytes()
    for target in filter(
        Path.exists, (folder / name for name in [*names, "report.html", record.name])
    ):
        if not earlier or any(file.exists() and target.samefile(file) for file in spectra.files):
            raise ValueError(f"The report would overwrite {target}: choose another output folder.")
    return folder


def _csv_cell(cell: object) -> object:
    if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")):
        return "'" + cell  # or a spreadsheet would run it as a formula
    return f"{cell:.9g}" if isinstance(cell, float) else cell
