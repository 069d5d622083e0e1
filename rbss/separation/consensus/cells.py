"""Cells: short runs of coefficients within which each source has one strength.

In the direct domain a cell is one sample. In undecimated wavelets one peak gives a run of
coefficients in each band, and pooling them tells a silent source from one that is crossing zero.
"""

from typing import NamedTuple

import numpy as np

from rbss.core.linalg import column_energies
from rbss.core.noise import chi_squared
from rbss.core.types import Array, Indices, Mask

MOST = 4096  # cells that a fit looks at: past this, the model's misfit limits it and not the noise


class Cells(NamedTuple):
    """Coefficients (m, cells, size) in units of their noise, and a weight for each cell."""

    values: Array
    weights: Array

    def powers(self) -> Array:
        """Return each cell's mean squared norm."""
        total: Array = np.einsum("ibg,ibg->b", self.values, self.values)
        return np.divide(total, self.values.shape[2], out=total)

    def moments(self) -> Array:
        """Return each cell's mean of z z', of shape (m, m, cells)."""
        total: Array = np.einsum("ibg,jbg->ijb", self.values, self.values, order="C")
        return np.divide(total, self.values.shape[2], out=total)

    def strongest(self) -> Array:
        """Return each cell's strongest coefficient vector, of shape (m, cells)."""
        best = (self.values**2).sum(axis=0).argmax(axis=1)
        return self.values[:, np.arange(len(best)), best]

    def through(self, matrix: Array) -> "Cells":
        """Apply a matrix to every coefficient vector."""
        return Cells(np.tensordot(matrix, self.values, 1), self.weights)

    def take(self, which: Indices) -> "Cells":
        """Keep some of the cells."""
        return Cells(self.values.take(which, axis=1), self.weights[which])


def loud(powers: Array, least: float, size: int) -> Indices:
    """Return the cells of at least a power, or the strongest few if hardly any have it."""
    # Single samples with no loud minority are no mix of noise and signal: all are signal.
    strong = np.sort(powers)[-16:][0] / (1 if size > 1 else 16)
    return np.flatnonzero((powers >= min(least, strong)) & (powers > 0))


def stride(level: int) -> int:
    """Return the step at which to read a band: each is twice as smooth as the one before."""
    return 1 << max(level - 1, 0)


def gather(
    bands: list[Array], gaps: Mask, size: int, rng: np.random.Generator, local: Array | None = None
) -> Cells:
    """Cut the thinned bands, finest first, into cells, and keep those above the noise.

    `gaps` marks the samples to leave out, and `local` is the noise at each, where that is higher.
    """
    m = len(bands[0])
    kept, noises, raised = [], [], []
    for level, band in enumerate(bands):
        usable = np.flatnonzero(~gaps[:: stride(level)])
        count = len(usable) // size
        band = band.take(usable[: count * size], axis=1)
        if band.any():
            # A coarser band blends more peaks into each cell, so it weighs less.
            kept.append(Cells(band.reshape(m, count, size), np.full(count, 2 ** (-level / 2))))
            noises.append(noise_bound(band))
            at = stride(level) * usable[: count * size].reshape(count, size)
            raised.append(np.zeros(count) if local is None else local[at].max(axis=1) / 1.5)
    if not kept:
        raise ValueError("X is zero in this domain, but for its artefacts: try another domain.")
    # Smoothed noise all but vanishes from the finest bands, where no model is as good as that.
    floors = np.maximum(noises, np.median(noises) / 2)
    levels = [np.maximum(*both) for both in zip(floors, raised, strict=True)]

    powers = np.hstack([c.powers() / noise**2 for c, noise in zip(kept, levels, strict=True)])
    dof = m * max(size / 2, 1)  # neighbours in a band are correlated
    chosen = loud(powers, float(m * chi_squared(dof, 0.999) / dof), size)
    chosen = rng.permutation(chosen)[:MOST]
    cells = Cells(np.empty((m, len(chosen), size)), np.empty(len(chosen)))
    for (values, weights), noise in zip(kept, levels, strict=True):
        here = (chosen >= 0) & (chosen < len(weights))
        cells.values[:, here] = values[:, chosen[here]] / noise[chosen[here], None]
        cells.weights[here] = weights[0]
        chosen = chosen - len(weights)
    return cells


def noise_bound(band: Array) -> float:
    """Return the noise level of a band, even if it is too crowded to have quiet columns."""
    energies = column_energies(band)
    some = np.flatnonzero(energies > 1e-24 * energies.max())
    some = some[:: max(1, len(some) // 4096)]
    low, high = np.quantile(energies[some], [0.15, 0.75])
    variance = low / chi_squared(len(band), 0.15)
    weak = band.take(some[energies[some] <= high], axis=1)
    m, count = weak.shape
    if count > 4 * m:
        # No direction holds less than the noise, but for the spread of sample eigenvalues.
        least = np.linalg.eigvalsh(weak @ weak.T / count)[0] / (1 - np.sqrt(m / count)) ** 2
        variance = np.clip(2 * least, 1e-6 * variance, variance)
    return float(np.sqrt(max(variance, 1e-14 * energies.mean())))
