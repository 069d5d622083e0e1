"""What every separation method returns."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np

from rbss.core.doubt import warn_of
from rbss.core.linalg import column_energies, column_norms
from rbss.core.types import Array, Mask
from rbss.core.version import __version__


@dataclass(frozen=True, eq=False, repr=False)
class Separation:
    """An estimate of X = AS + O + N, on the caller's axis and in the caller's units.

    Attributes
    ----------
    mixing : (m, n) array
        The matrix A, whose columns have unit norm.
    sources : (n, t) array
        The matrix S, ordered by falling energy. Each source's main peak is positive.
    outliers : (m, t) array
        The matrix O. A spike that was repaired appears here, and not in `outlier_mask`.
    outlier_mask : (t,) bool array
        The samples whose sources cannot be recovered.
    converged : bool
        False when the result should not be trusted.
    diagnosis : str
        Why not, in words; empty when `converged` is true.
    settings : dict
        The method, domain, seed and version, and the method's own options.
    support : (n,) array or None
        For each column of A, how many samples vouch for it ("consensus" only).
    """

    mixing: Array
    sources: Array
    outliers: Array
    outlier_mask: Mask
    converged: bool
    diagnosis: str = ""
    settings: dict[str, Any] = field(default_factory=dict)
    support: Array | None = None

    def __repr__(self) -> str:
        m, t = self.outliers.shape
        return (
            f"Separation({self.settings.get('method')}: {len(self.sources)} sources, {m} channels, "
            f"{self.outlier_mask.sum()} of {t} samples flagged, converged={self.converged})"
        )


def finish(
    mixing: Array,
    sources: Array,
    outliers: Array,
    outlier_mask: Mask,
    *,
    diagnosis: str,
    settings: dict[str, Any],
    support: Array | None = None,
) -> Separation:
    """Fix the scale, order and signs that the model leaves free, and warn once of a diagnosis."""
    norms = column_norms(mixing)
    signs = np.where(sources.max(axis=1) >= -sources.min(axis=1), 1.0, -1.0)
    scales = signs * np.where(norms > 0, norms, 1)
    sources = sources * scales[:, None]
    order = np.argsort(-column_energies(sources.T), kind="stable")
    warn_of(diagnosis)
    return Separation(
        mixing=(mixing / scales)[:, order],
        sources=sources[order],
        outliers=outliers,
        outlier_mask=outlier_mask,
        converged=not diagnosis,
        diagnosis=diagnosis,
        settings={**settings, "version": __version__},
        support=None if support is None else support[order],
    )
