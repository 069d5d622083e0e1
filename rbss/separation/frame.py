"""The way from the caller's X to the coefficients that a solver sees, and back."""

from typing import Any

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rbss.core.linalg import column_energies, unit_columns
from rbss.core.transforms import Domain, choose_transform
from rbss.core.types import Array, Mask
from rbss.core.validation import check_mixtures
from rbss.separation.result import Separation, finish

_ROUNDING = 1e-7  # relative size under which a direction of the data is rounding error
_CORRUPTED = 0.1  # share of a sample's energy above which its outliers spoil it
_REACH = 17  # samples over which that share is pooled in the wavelet domain


class Frame:
    """Validate, rescale and transform X for a solver; `finish` takes the solver's answer back.

    Attributes
    ----------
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
        self.X = check_mixtures(X, n_sources)
        self.asked = n_sources
        self.transform = choose_transform(domain, self.X.shape[1], wavelet, levels)
        self.scale = float(np.abs(self.X).max())

        first: dict[bytes, int] = {}
        twins = np.array([first.setdefault(x.tobytes(), i) for i, x in enumerate(self.X)])
        del first
        self.channels = np.unique(twins[self.X.any(axis=1)])
        self.copies = (twins[:, None] == self.channels).astype(float)

        coefficients = self.transform.forward(self.X[self.channels] / self.scale)
        energies = column_energies(coefficients)
        self.columns = energies > np.finfo(float).eps ** 1.8 * energies.max()
        if not self.columns.any():
            raise ValueError(f"X is zero in the {self.transform.name} domain: try another domain.")
        self.coefficients = (
            coefficients if self.columns.all() else coefficients.compress(self.columns, axis=1)
        )
        self.n_sources = _rank(self.coefficients, n_sources)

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
        signals = self.X[self.channels] / self.scale
        errors, mask = np.zeros_like(signals), np.zeros(signals.shape[1], dtype=bool)
        if outliers is not None and self.transform.name == "wavelet":
            errors, mask = self._bridge(signals, self.spread(column_energies(outliers), where))
        elif outliers is not None:
            errors = self.transform.inverse(self.spread(outliers, where))
            mask = column_energies(errors) > _CORRUPTED * column_energies(signals)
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
        return finish(
            mixing,
            sources * self.scale,
            self.copies * self.scale @ errors,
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
        mask = flagged > _CORRUPTED * total
        if mask.all():
            return signals.copy(), mask
        clean = np.flatnonzero(~mask)
        return np.array([x - np.interp(np.arange(t), clean, x[clean]) for x in signals]), mask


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
