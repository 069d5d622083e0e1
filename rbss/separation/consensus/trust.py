"""Whether the cells bear out a fitted A."""

import numpy as np

from rbss.core.linalg import column_energies, left_inverse, unit_columns
from rbss.core.types import Array, Mask
from rbss.separation.consensus.cells import Cells

PURE = np.sin(np.radians(4)) ** 2
TILT = np.tan(np.radians(10))
LEAST_CONTRAST = 5.0
MOST_ERROR = 1.5  # degrees of standard error, so that 5 degrees is over three of them
PRECISE = 0.15  # and this little is not reached by a false column
NOT_SPARSE = (
    "The data show no sparse structure: the sources found are no sparser than their own mixtures. "
    "Try another domain, or fewer sources."
)


def looks_gaussian(sources: Array) -> bool:
    """Tell whether two sources, or the only one, have tails no heavier than a Gaussian's."""
    squares = sources**2
    kurtoses = (squares**2).mean(axis=1) / (squares.mean(axis=1) ** 2 + 1e-300)
    limit = 3 + 3 * np.sqrt(24 / sources.shape[1])
    return bool((kurtoses < limit).sum() >= min(2, len(sources)))


def too_noisy(strengths: Array, noise: float, channels: int) -> str:
    """Say so if `noise` in so many `channels` turns the weakest source's column by 4 degrees."""
    angle = np.degrees(noise * np.sqrt(channels) / max(strengths.min(), 1e-150))
    if angle < 4:
        return ""
    return (
        f"One source is so weak that noise alone turns its column by {min(angle, 90):.0f} degrees."
    )


def too_smooth(columns: Array, errors: Array) -> bool:
    """Tell whether neighbouring samples repeat each other so much that the fit means little.

    Repeats make the standard errors look too small, and the tails of peaks, when they stand above
    the noise everywhere, are never zero.
    """
    novelty, turning = (
        np.sum(np.diff(X) ** 2) / np.sum(X**2) for X in (columns, unit_columns(columns))
    )
    return bool(turning < 0.02 or (novelty < 0.1 and errors.max() > np.sqrt(novelty) / 2))


def pure_cells(cells: Cells, directions: Array) -> Mask:
    """Return, for each direction, the strong cells that lie along it to 4 degrees or the noise."""
    n = len(directions)
    powers = cells.powers()
    along = (directions[:, None] * directions).reshape(n * n, -1).T @ cells.moments().reshape(
        n * n, -1
    )
    pure: Mask = along > np.where(powers > 10 * n, (1 - PURE) * powers - 2 * n, np.inf)
    return pure


def find_rival(cells: Cells, mixing: Array) -> tuple[Array, int]:
    """Return the direction away from A along which most cells lie, and how many they are."""
    probes = unit_columns(cells.strongest()[:, :256])
    counts = (pure_cells(cells, probes) & ~pure_cells(cells, mixing).any(axis=0)).sum(axis=1)
    counts *= np.abs(mixing.T @ probes).max(axis=0) < np.cos(np.radians(10))
    return probes[:, counts.argmax()], int(counts.max())


def doubts(cells: Cells, mixing: Array, errors: Array, support: Array, rival: int) -> str:
    """Return the first reason not to trust `mixing`, or nothing."""
    n, count, size = cells.values.shape
    unmixing = left_inverse(mixing)
    moments = cells.through(unmixing).moments()
    noise = 2 * column_energies(unmixing.T)[:, None]
    powers = np.einsum("iib->ib", moments) + noise
    precise = (errors < PRECISE) & (n > 1) & (size > 1)
    if n > 1 and not precise.all() and _contrast(moments, powers, cells.powers()) < LEAST_CONTRAST:
        return NOT_SPARSE
    if size > 1:
        backed = ((support >= 2) & (3 * support > rival)) | precise
    elif n > 1:
        backed = _stiffness(moments, powers, noise, cells.powers(), mixing) > 25 + 0.02 * count
    else:
        backed = support > 0
    if not backed.all():
        return (
            f"The data support only {backed.sum()} of the {n} columns of A: the rest have too "
            "few samples of their own. There may be fewer sources, too many outliers"
            + (", or peaks that drift between mixtures." if size > 1 else ", or too few samples.")
        )
    low, high = np.quantile(np.einsum("iib->ib", moments), [0.1, 0.7], axis=1) ** 0.5
    if size == 1 and (low < 0.01 * high).any() and (low > 0.06 * high).any():
        return "Some sources are often exactly zero, but others never: they may still be mixed."
    if errors.max() > MOST_ERROR:
        return f"A column of A has a standard error of {errors.max():.1f} degrees: too much noise."
    return ""


def _contrast(moments: Array, powers: Array, totals: Array) -> float:
    """Return the least z-score by which two sources are sparser than their sum and difference.

    It is near zero for Gaussian sources, which look alike in every rotation.
    """
    n = len(powers)
    scales = np.exp(np.log(powers).mean(axis=1, keepdims=True))
    sizes = (powers / scales).sum(axis=0)
    # An outlier unmixes into sources that are all large, and that cancel.
    kept = (sizes < 10 * np.quantile(sizes, 0.25)) | (powers.sum(axis=0) < 4 * totals)
    powers = (powers / scales)[:, kept]
    scores = []
    for i in range(n - 1):
        shared = moments[i, i + 1 :][:, kept] ** 2 / (scales[i] * scales[i + 1 :])
        rotated = (powers[i] + powers[i + 1 :]) ** 2 / 4 - shared
        gains = np.log(np.maximum(rotated / (powers[i] * powers[i + 1 :]), 1e-2))
        spread = np.sqrt(np.minimum(gains**2, 4).sum(axis=1)) + 1e-9
        scores.append((np.minimum(gains, 4.6).sum(axis=1) / spread).min())
    return float(min(scores))


def _stiffness(moments: Array, powers: Array, noise: Array, totals: Array, mixing: Array) -> Array:
    """Return how much the logarithmic penalty rises when a column tilts 10 degrees to the others.

    A true column has samples that any tilt spoils. A false one has only the few that it was
    fitted through.
    """
    n = len(mixing)
    tilts = TILT**2 / np.maximum(1 - (mixing.T @ mixing) ** 2, 1e-3) * (1 - np.eye(n))
    rises = np.zeros(n)
    for i, level in enumerate(powers + 1e-4 * totals):
        both_ways = (level + tilts[i, :, None] * (powers - noise)) ** 2
        both_ways -= 4 * tilts[i, :, None] * moments[i] ** 2
        rises += np.log(np.maximum(both_ways / level**2, 1e-12)).sum(axis=1) / 2
    return rises / (n - 1)
