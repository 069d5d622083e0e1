"""What every simulator returns."""

from dataclasses import dataclass

import numpy as np

from rbss.core.types import Array, Mask


@dataclass(frozen=True, eq=False, repr=False)
class Problem:
    """Data X = AS + O + N, with the truth that a solver must not see.

    Attributes
    ----------
    X : (m, t) array
        The mixtures.
    mixing : (m, n) array
        The matrix A, whose columns have unit norm.
    sources : (n, t) array
        The matrix S.
    outliers : (m, t) array
        The matrix O.
    outlier_mask : (t,) bool array
        The corrupted samples.
    noise_level : float
        The standard deviation of each entry of N.
    axis : (t,) array or None
        The chemical shift of each sample in ppm, for spectra.
    names : tuple of str
        The sources' names, for spectra.

    Examples
    --------
    >>> from rbss.datasets import make_sparse
    >>> make_sparse(2, 3, 100, outlier_share=0)
    Problem(2 sources, 3 channels, 0 of 100 samples corrupted)
    """

    X: Array
    mixing: Array
    sources: Array
    outliers: Array
    outlier_mask: Mask
    noise_level: float
    axis: Array | None = None
    names: tuple[str, ...] = ()

    def __repr__(self) -> str:
        m, t = self.X.shape
        return (
            f"Problem({len(self.sources)} sources, {m} channels, "
            f"{self.outlier_mask.sum()} of {t} samples corrupted)"
        )


def observe(
    mixing: Array, sources: Array, outliers: Array, noise_level: float, rng: np.random.Generator
) -> Array:
    """Return AS + O + N."""
    return mixing @ sources + outliers + noise_level * rng.standard_normal(outliers.shape)


def at_level(values: Array, norm: float) -> Array:
    """Scale `values` to a Frobenius norm; zeros stay zero."""
    return values * (norm / (float(np.linalg.norm(values)) or 1))


def noise_below(signal: Array, snr_db: float) -> float:
    """Return the standard deviation of white noise that lies `snr_db` below `signal`."""
    check_range(-np.inf, np.inf, snr_db=snr_db)
    return float(np.sqrt(np.mean(signal**2)) * 10 ** (-snr_db / 20))


def check_range(low: float, high: float, **values: float) -> None:
    """Refuse any of the named values that is outside [low, high], or NaN."""
    for name, value in values.items():
        if not low <= value <= high:
            raise ValueError(f"{name} must be between {low} and {high}, not {value!r}.")
