"""The way from the caller's X to the coefficients that a solver sees, and back."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rbss.core.gaps import bridge
from rbss.core.linalg import column_energies, unit_columns
from rbss.core.transforms import Domain, Transform, choose_transform
from rbss.core.types import Array, Mask
from rbss.core.validation import as_real_array, check_mixtures
from rbss.separation.result import Separation, finish

_ROUNDING = 1e-7  # relative size under which a direction of the data is rounding error
CORRUPTED = 0.1  # share of a sample's energy above which its outliers spoil it
_GROSS = 1e5  # ratio by which a fill value exceeds all the data
_REACH = 17  # samples over which that share is pooled in the wavelet domain


class Frame:
    """Validate, rescale and transform X for a solver; `finish` takes the solver's answer back.

    Attributes
    ----------
    X : (m, t) array
        The data, with any gross values clipped; `restore` adds the excess to the outliers.
    coefficients : (channels, columns) array
        X in the sparse domain over its largest entry, without zero or duplicated channels and
        without zero columns. Do not write to it.
    n_sources : int
        How many sources to solve for: those asked for, or the rank of the data if that is lower.
    """

    def __init__(
        self,
        X: ArrayLike,
        n_sources: int | None,
        domain: Domain = "direct",
        wavelet: str = "db2",
        levels: int | None = None,
    ) -> None:
        if n_sources is None:
            raise ValueError(
                'This method needs n_sources: pass it, or let method="consensus" estimate it.'
            )
        self._given = check_mixtures(X, n_sources)
        self.X = _cap_gross_values(self._given)
        self.asked = n_sources
        self.transform = choose_transform(domain, self.X.shape[1], wavelet, levels)
        self.scale = float(np.abs(self.X).max())
        if not isinstance(domain, str):
            _check_transform(self.transform, self.X / self.scale)

        first: dict[bytes, int] = {}
        twins = np.array([first.setdefault(x.tobytes(), i) for i, x in enumerate(self.X)])
        del first
        self.channels = np.unique(twins[self.X.any(axis=1)])
        self.copies = (twins[:, None] == self.channels).astype(float)

        coefficients = self.transform.forward(self.signals())
        energies = column_energies(coefficients)
        self.columns = energies > np.finfo(float).eps ** 1.8 * energies.max()
        if not self.columns.any():
            raise ValueError(f"X is zero in the {self.transform.name} domain: try another domain.")
        self.coefficients = (
            coefficients if self.columns.all() else coefficients.compress(self.columns, axis=1)
        )
        self.n_sources = _rank(self.coefficients, n_sources)

    def signals(self) -> Array:
        """Return a fresh copy of the kept channels over X's largest entry, on the caller's axis."""
        scaled: Array = self.X[self.channels] / self.scale
        return scaled

    def spread(self, values: Array | Mask, where: Mask | None = None) -> Any:
        """Put the columns that were dropped back as zeros; `where` picks among those kept."""
        if where is None and self.columns.all():
            return values
        full = np.zeros((*values.shape[:-1], len(self.columns)), dtype=values.dtype)
        kept = np.flatnonzero(self.columns)
        full[..., kept if where is None else kept[where]] = values
        return full

    def finish(
        self,
        mixing: Array,
        outliers: Array | None,
        diagnosis: str,
        settings: dict[str, Any],
        where: Mask | None = None,
    ) -> Separation:
        """Return the result on the caller's axis, given A and O (or None) for `coefficients`.

        The sources are the least-squares fit to X - O, so they keep any coarse scale. O may hold
        only the columns in `where`.
        """
        signals = self.signals()
        errors, mask = np.zeros_like(signals), np.zeros(signals.shape[1], dtype=bool)
        if outliers is not None and self.transform.name == "wavelet":
            errors, mask = self._bridge(signals, self.spread(column_energies(outliers), where))
        elif outliers is not None:
            errors = self.transform.inverse(self.spread(outliers, where))
            mask = column_energies(errors) > CORRUPTED * column_energies(signals)
        signals -= errors
        return self.restore(
            mixing, np.linalg.pinv(mixing) @ signals, errors, mask, diagnosis, settings
        )

    def restore(
        self,
        mixing: Array,
        sources: Array,
        errors: Array,
        mask: Mask,
        diagnosis: str,
        settings: dict[str, Any],
        support: Array | None = None,
    ) -> Separation:
        """Give back the caller's units and channels, and an empty source for each missing one."""
        mixing, found = self.copies @ mixing, len(sources)
        if missing := self.asked - found:
            spare = scipy.linalg.null_space(mixing.T)[:, :missing]
            mixing, sources = np.hstack([mixing, spare]), np.pad(sources, ((0, missing), (0, 0)))
            support = None if support is None else np.pad(support, (0, missing))
            shortage = f"The data support only {found} of the {self.asked} sources asked for."
            diagnosis = f"{shortage} {diagnosis}".strip()
        errors = self.copies * self.scale @ errors
        if self.X is not self._given:
            errors += self._given - self.X
        return finish(
            mixing,
            sources * self.scale,
            errors,
            mask,
            diagnosis=diagnosis,
            settings={"domain": self.transform.name, **settings},
            support=support,
        )

    def _bridge(self, signals: Array, outlier_energies: Array) -> tuple[Array, Mask]:
        """Locate the outliers in the finest band, and cut them out along straight lines.

        Inverting their coefficients would hand back their coarse scale, and the details that
        escaped detection, as peaks. Interpolation keeps X = AS true.
        """
        t = signals.shape[1]
        flagged, total = (
            scipy.ndimage.convolve1d(energies[:t], np.ones(_REACH))
            for energies in (outlier_energies, self.spread(column_energies(self.coefficients)))
        )
        mask = flagged > CORRUPTED * total
        return signals - bridge(signals, mask), mask


def _cap_gross_values(X: Array) -> Array:
    """Clip a few columns that dwarf all the others, as fill values do, or return X itself.

    Left alone, they would push the data below rounding error. Sources also dwarf faint noise, so
    they must be rare and all of one size, or the others must hold many more that stand out.
    """
    peaks = np.sort(np.maximum(X.max(axis=0), -X.min(axis=0)))
    for last in np.flatnonzero((peaks[1:] / _GROSS > peaks[:-1]) & (peaks[:-1] > 0)):
        rest, gross = np.split(peaks, [last + 1])
        low, middle = np.quantile(rest, [0.1, 0.5])
        loud = rest > max(middle + 10 * (middle - low), rest[-1] / 100)
        filled = gross[0] == gross[-1] and len(rest) >= 100 * len(gross)
        if filled or loud.sum() >= 10 * len(gross):
            return np.clip(X, -100 * rest[-1], 100 * rest[-1])
    return X


def _check_transform(transform: Transform, signals: Array) -> None:
    """Refuse a caller's transform that does not take real rows to real rows, and back."""
    coefficients = as_real_array(transform.forward(signals), "The output of the forward transform")
    if coefficients.ndim != 2 or len(coefficients) != len(signals):
        raise ValueError(
            f"The forward transform took shape {signals.shape} to {coefficients.shape}: "
            "it must return one row of coefficients for each row."
        )
    back = as_real_array(transform.inverse(coefficients), "The output of the inverse transform")
    if back.shape != signals.shape:
        raise ValueError(
            f"The inverse transform returned shape {back.shape}, not the signals' {signals.shape}."
        )


def _rank(X: Array, most: int) -> int:
    """Count X's directions, up to `most`, that are neither rounding error nor plainly noise."""
    powers, axes = (part[..., ::-1] for part in np.linalg.eigh(X @ X.T))
    powers = powers[powers > _ROUNDING**2 * powers[0]]
    # Noise is a flat, Gaussian floor under a cliff; weak sparse sources have heavier tails.
    above = int((powers > 3 * powers[-1]).sum())
    if 0 < above < min(most, len(powers) - 1) and powers[above - 1] > 10 * powers[above]:
        weak, t = unit_columns(X.T @ axes[:, above : min(most, len(powers))]), X.shape[1]
        if (t * (weak**4).sum(axis=0) < 3.2 + 4 * np.sqrt(24 / t)).all():
            return above
    return min(most, len(powers))
