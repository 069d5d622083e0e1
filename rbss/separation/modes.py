"""Directions on which samples pile up: a sample with one active source lies on a column of A."""

import numpy as np

from rbss.core.linalg import column_energies, unit_columns
from rbss.core.types import Array

NEIGHBOURS = 6
APART = 3  # two modes are distinct beyond this many of their own radii


def find_modes(
    columns: Array,
    count: int,
    noise: float = 0.0,
    probes: int = 1024,
    *,
    neighbours: int = NEIGHBOURS,
    fill: bool = True,
) -> Array:
    """Return the `count` directions (m, count) around which `columns` are packed most tightly.

    The first `probes` columns are tried as centres, so shuffle them. A probe's radius is the sine
    of the angle that holds its nearest `neighbours`, widened by what `noise` does to it. When
    there are too few distinct modes, `fill` makes up the count with the next best probes.
    """
    directions = unit_columns(columns)
    coarse = directions.astype(np.float32)  # halves the cost, and resolves 0.05 degrees
    cosines = coarse[:, :probes].T @ coarse
    np.abs(cosines, out=cosines)
    rank = min(neighbours + 1, cosines.shape[1])
    edges = np.partition(cosines, -rank, axis=1)[:, -rank]
    blur = (len(columns) - 1) * noise**2 / column_energies(columns[:, :probes])
    squared_radii = np.abs(1 - edges**2) + blur + 1e-6

    chosen: list[int] = []
    gaps = np.ones(len(edges))  # each probe's squared sine to the nearest mode so far
    while len(chosen) < count:
        distinct = gaps > APART**2 * squared_radii
        if not (distinct.any() or fill):
            break
        best = int(np.argmax((distinct if distinct.any() else gaps) / squared_radii))
        chosen.append(best)
        gaps = np.minimum(gaps, 1 - cosines[best, : len(edges)] ** 2)

    # Averaging over the neighbours, the strong ones most, removes most of the probe's own noise.
    members = cosines[chosen] >= edges[chosen, None]
    return unit_columns(columns @ (members * (directions[:, chosen].T @ columns)).T)
