"""From outlier scores to p-values: what clean samples score, and how far their tail reaches."""

from typing import NamedTuple

import numpy as np

from rbss.core.types import Array

FEWEST = 10  # samples in a batch before it can speak for itself
PLENTY = 30  # atoms before they are preferred to a larger batch
NARROWEST = 0.05  # scores are logarithms: without noise, a few per cent is still no evidence
RARE = 2e-3  # the largest share of clean samples that may be given up as noise
DEVIATIONS = 6  # generous, as clean scores are skewed and a tail cut short gives false flags


class Null(NamedTuple):
    """The law of a clean sample's score: empirical, with an exponential upper tail.

    Scores from `hopeless` upwards are both as high as white noise's and rare among clean samples.
    """

    reference: str
    ranked: Array
    start: float
    size: int
    scale: float
    hopeless: float

    def p_values(self, scores: Array) -> Array:
        n = len(self.ranked)
        counted = (1 + np.maximum(n - np.searchsorted(self.ranked, scores), self.size)) / (1 + n)
        # Averaged over the uncertainty in its scale, an exponential tail becomes Lomax's.
        excess = np.maximum(scores - self.start, 0) / (max(self.size, 1) * self.scale)
        p_values: Array = counted * (1 + excess) ** -self.size
        return p_values


UNINFORMED = Null("noise", np.zeros(0), np.inf, 0, 1.0, np.inf)


def lowest_group(scores: Array, noise: Array) -> Array:
    """Grow a group from the lowest scores, until the next is far above its median or like noise."""
    ranked, floor, typical = np.sort(scores), noise.min(), np.median(noise)
    size = max(FEWEST // 2, len(ranked) // 8)
    for _ in range(100):
        low, middle, high = np.quantile(ranked[:size], [0.16, 0.5, 0.84])
        reach = middle + DEVIATIONS * max((high - low) / 2, NARROWEST) * (1 + 5 / size)
        # A group whose own bulk comes near to noise must not be cut off there. Its narrower side
        # measures that bulk: outliers that joined it would widen the other, and let more in.
        like_noise = min(floor, (middle + typical) / 2)
        reach = min(reach, max(like_noise, middle + 3 * min(middle - low, high - middle)))
        size, before = int(np.searchsorted(ranked, reach, "right")), size
        if size == before:
            break
    return ranked[:size]


def _agree(atoms: Array, batch: Array) -> bool:
    """Whether the samples that score within the atoms' range are spread over it as atoms are."""
    ranks = np.searchsorted(np.sort(atoms), batch) / len(atoms)
    inside = ranks[ranks < 0.9]
    if len(inside) < len(batch) / 20:
        return False
    return bool(abs(inside.mean() - 0.45) < 0.08 + 0.6 * (1 / len(inside) + 1 / len(atoms)) ** 0.5)


def fit_null(atoms: Array | None, batch: Array, noise: Array) -> Null:
    """Choose which scores stand for clean samples, and fit their tail.

    `atoms` holds leave-one-out scores if the atoms are samples. They are the reference unless
    they are few or the batch contradicts them, and the batch's lowest group may stand in: it is
    nearer to the atoms than to white `noise`.
    """
    noise_floor = float(noise.min())
    name, clean = "atoms", atoms
    if len(batch) >= FEWEST:
        group, limit, wanted = lowest_group(batch, noise), noise_floor, True
        if atoms is not None:
            limit = (np.median(atoms) + np.median(noise)) / 2
            wanted = len(atoms) < min(PLENTY, len(group)) or not _agree(atoms, batch)
        if wanted and np.median(group) < limit:
            name, clean = "batch", group
    if clean is None:
        return UNINFORMED._replace(hopeless=noise_floor)
    ranked = np.sort(clean)
    size = max(min(len(ranked) // 2, round(2 * len(ranked) ** 0.5)), 1)
    start = float(ranked[-size - 1])
    scale = max(float(ranked[-size:].mean()) - start, NARROWEST)
    rare = start + scale * np.log(size / len(ranked) / RARE)
    return Null(name, ranked, start, size, scale, max(noise_floor, rare))
