"""Spectra on one axis, and what they need before separation."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rbss.core.types import Array, Mask
from rbss.core.validation import as_real_array
from rbss.separation.api import separate
from rbss.separation.result import Separation
from rbss.spectra.alignment import align_peaks


@dataclass(frozen=True, eq=False, repr=False, init=False)
class Spectra:
    """Spectra of several mixtures on one axis: build it from any reader's arrays.

    Attributes
    ----------
    axis : (t,) array
        Rising or falling; it may be uneven and have gaps.
    intensities : (m, t) array
        One spectrum per row, in a quantity that adds, such as absorbance.
    names : tuple of m str
        "1", "2", ... by default.
    unit : str
        Of the axis, such as "ppm", "cm-1" or "nm"; empty if unknown.
    files : tuple of Path
        Where the spectra were read from. A report never writes to these.

    Examples
    --------
    >>> spectra = Spectra(np.linspace(0, 10, 101), np.ones((3, 101)), unit="ppm")
    >>> spectra.select(keep=(1, 9), exclude=[(4.55, 5.05)])
    Spectra(3 spectra of 76 points, from 1 to 9 ppm)
    """

    axis: Array
    intensities: Array
    names: tuple[str, ...]
    unit: str
    files: tuple[Path, ...]

    def __init__(
        self,
        axis: ArrayLike,
        intensities: ArrayLike,
        names: Iterable[object] | None = None,
        unit: str = "",
        files: Iterable[Path] = (),
    ) -> None:
        x = as_real_array(axis, "axis").copy()
        X = np.array(as_real_array(intensities, "intensities"), ndmin=2)
        if x.ndim != 1 or len(x) < 2 or not ((np.diff(x) > 0).all() or (np.diff(x) < 0).all()):
            raise ValueError("axis must be 1-D, and rise or fall through two or more points.")
        if X.shape[1:] != x.shape:
            hint = ": pass intensities.T" if X.ndim == 2 and len(X) == len(x) else ""
            raise ValueError(f"intensities must be (spectra, {len(x)}), not {X.shape}{hint}.")
        labels = tuple(map(str, range(1, len(X) + 1) if names is None else names))
        if isinstance(names, str) or len(labels) != len(X):
            raise ValueError(f"names must be a list with one name for each of {len(X)} spectra.")
        vars(self).update(axis=x, intensities=X, names=labels, unit=str(unit), files=tuple(files))

    def __repr__(self) -> str:
        m, t = self.intensities.shape
        span = f"from {self.axis[0]:.5g} to {self.axis[-1]:.5g} {self.unit}".rstrip()
        return f"Spectra({m} spectra of {t} points, {span})"

    def select(self, keep: ArrayLike | None = None, exclude: ArrayLike | None = None) -> "Spectra":
        """Drop what should not be separated, such as a solvent's peak.

        `keep` and `exclude` are each a range ``(from, to)`` on the axis, or a list of ranges,
        or the same as text: ``"4.6:5.0, 7.2:7.3"``.
        """
        kept = self._inside(_ranges(keep, "keep") or [[-np.inf, np.inf]])
        kept &= ~self._inside(_ranges(exclude, "exclude"))
        if kept.sum() < 2:
            raise ValueError(f"keep={keep!r} and exclude={exclude!r} leave nothing of {self}.")
        return replace(self, axis=self.axis[kept], intensities=self.intensities[:, kept])

    def align(self) -> "Spectra":
        """Undo shifts between the spectra, with `align_peaks`."""
        X, measured = self._bridged()
        return replace(self, intensities=align_peaks(X)[:, measured])

    def separate(self, n_sources: int | None = None, **options: Any) -> Separation:
        """Find the pure spectra and their amounts: `rbss.separate` in the wavelet domain."""
        X, measured = self._bridged()
        result = separate(X, n_sources, **{"domain": "wavelet", **options})
        return replace(
            result,
            sources=result.sources[:, measured],
            outliers=result.outliers[:, measured],
            outlier_mask=result.outlier_mask[measured],
        )

    @property
    def gaps(self) -> list[int]:
        """The index of the first point after each gap in the axis."""
        steps = np.abs(np.diff(self.axis))
        usual = scipy.ndimage.median_filter(steps, 9, mode="mirror")
        return [int(j) + 1 for j in np.flatnonzero(steps > 2.5 * usual)]

    def _inside(self, ranges: list[list[float]]) -> Mask:
        inside = np.zeros(len(self.axis), bool)
        for low, high in ranges:
            if high < self.axis.min() or low > self.axis.max():
                raise ValueError(f"The range {low:g} to {high:g} lies outside {self}.")
            inside |= (self.axis >= low) & (self.axis <= high)
        return inside

    def _bridged(self) -> tuple[Array, Mask]:
        """Return the intensities with each gap bridged, and which columns were measured.

        A step at a cut would look like a peak to a wavelet. The bridge fades from the mirror image
        of one side to that of the other; it treats every spectrum alike, so X = AS still holds.
        """
        pieces = np.split(self.intensities, self.gaps, axis=1)
        steps, parts = np.abs(np.diff(self.axis)), pieces[:1]
        for gap, (left, right) in zip(self.gaps, pairwise(pieces), strict=True):
            # As long as the gap, so that a baseline keeps its slope, but no longer than its sides.
            size = 1 + int(min(steps[gap - 1] / np.median(steps), left.shape[1] + right.shape[1]))
            fade = np.linspace(0, 1, size)
            after = np.pad(left, ((0, 0), (0, size)), "symmetric")[:, -size:]
            before = np.pad(right, ((0, 0), (size, 0)), "symmetric")[:, :size]
            parts += [(1 - fade) * after + fade * before, right]
        measured = np.repeat(np.arange(len(parts)) % 2 == 0, [part.shape[1] for part in parts])
        return np.hstack(parts), measured


def _ranges(given: ArrayLike | None, name: str) -> list[list[float]]:
    """Return [low, high] for each range in a pair, a list of pairs, or their text."""
    wrong = ValueError(f"{name} must be ranges like '4.6:5, 7:8' or [[4.6, 5]], not {given!r}.")
    if isinstance(given, str):
        number = r"(?<![\d.])-?\d*\.?\d+"
        ends = re.findall(number, given)
        joints = re.findall(":|-|to", between := re.sub(number, " ", given))
        if re.sub(r"to|[][\s():,;-]", "", between) or len(ends) % 2:
            raise wrong
        if joints and len(ends) != 2 * len(joints):  # decimal commas would pass for more ranges
            raise wrong
        given = np.reshape(ends, (-1, 2))
    if given is None or not np.asarray(given, object).size:
        return []
    pairs = np.atleast_2d(as_real_array(given, name))
    if pairs.shape[1:] != (2,):
        raise wrong
    return [sorted(pair) for pair in pairs.tolist()]
