"""The delta-density, and the value above which a sample looks corrupted (section IV-C)."""

from functools import cache

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.types import Array
from rbss.core.validation import as_real_array, check_count

_DRAWS = 4_000_000  # entries simulated under each law, whatever the number of sources


def delta_density(sources: ArrayLike) -> Array:
    """Count how many sources are active in each sample, whatever its amplitude.

    Takes (n, t) and returns (t,): each column's l1 norm over its largest magnitude. That is 1 for
    a single active source, n for n equal ones, and 0 for an empty column.

    Examples
    --------
    >>> delta_density([[5, 2, 0], [0, -2, 0]]).tolist()
    [1.0, 2.0, 0.0]
    """
    magnitudes = np.abs(as_real_array(sources, "sources"))
    peaks = magnitudes.max(axis=0)
    density: Array = magnitudes.sum(axis=0) / np.where(peaks > 0, peaks, 1)
    return density


def density_threshold(n_sources: int) -> float:
    """Find alpha, the delta-density that is equally likely for sources and for an outlier.

    As in section IV-C of the rAMCA paper, a clean sample has `n_sources` Laplacian entries and a
    corrupted one Gaussian entries. The simulation has a fixed seed, and its result is cached.

    Examples
    --------
    >>> [round(density_threshold(n), 1) for n in (4, 8, 16)]
    [2.0, 3.3, 5.5]
    """
    check_count(n_sources, "n_sources")
    return 1.0 if n_sources == 1 else _crossing(int(n_sources))


@cache
def _crossing(n: int) -> float:
    rng = np.random.default_rng(0)
    shape = n, int(np.clip(_DRAWS // n, 16, 400_000))
    # Signs do not change the density, and a Laplacian's magnitude is exponential.
    clean = np.sort(delta_density(rng.standard_exponential(shape)))
    corrupted = np.sort(delta_density(rng.standard_normal(shape)))
    # Two histograms cross where the gap between their cumulative sums peaks, which needs no bins.
    grid = np.linspace(np.quantile(clean, 0.25), np.quantile(corrupted, 0.75), 1001)
    gap = np.searchsorted(clean, grid) - np.searchsorted(corrupted, grid)
    return float(grid[np.polynomial.Polynomial.fit(grid, gap, 4)(grid).argmax()])
