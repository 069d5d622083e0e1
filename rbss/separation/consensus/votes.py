"""Columns of A by vote: a sample votes for a direction that it lies on to within the noise."""

from typing import NamedTuple

import numpy as np
import scipy

from rbss.core.linalg import column_energies, unit_columns
from rbss.core.noise import chi_squared
from rbss.core.types import Array, Mask
from rbss.separation.consensus.pursuit import pursue
from rbss.separation.modes import find_modes

DECISIVE = 12.0  # log-odds against chance from which a direction counts as a source's
STRONG = 6  # a voter's energy, in tubes: a weaker sample would fit any direction
PROBES = 256
ROUNDS = 16


class Poll(NamedTuple):
    """Directions (m, k), who voted for each (k, samples), and the log-odds against chance (k,).

    `noise` is the level that the voters show, and `clearance` their median energy, in tubes.
    """

    directions: Array
    votes: Mask
    evidence: Array
    noise: float
    clearance: float


def tube(channels: int, noise: float) -> float:
    """Return the squared distance from its own line that noise gives one sample in a thousand."""
    return noise**2 * float(chi_squared(max(channels - 1, 1), 0.999))


def hold_poll(columns: Array, directions: Array, noise: float) -> Poll:
    """Count the votes for each direction, centre it on its voters, and weigh them against chance.

    Samples with two active sources fill an arc through the direction. Of those within a wide
    angle, a share narrow / wide falls within the narrow one, and that is the chance to beat.
    """
    m = len(columns)
    energies = column_energies(columns)
    narrow = tube(m, noise) / energies + 1e-6  # squared sines, like `wide` and `sines`
    wide = np.where(narrow < 1 / STRONG, np.maximum(4 * narrow, 0.04), -1)
    for _ in range(2):
        lengths = directions.T @ columns
        sines = 1 - lengths**2 / energies
        votes = sines < np.minimum(narrow, wide)
        directions = unit_columns(columns @ (lengths * votes).T + 1e-12 * directions)
    shell = (sines < wide) & ~votes.any(axis=0)

    chance = np.sqrt(np.clip(narrow / wide, 0.05**2, 0.25))
    yes, no = votes.sum(axis=1), shell.sum(axis=1)
    share = yes / np.maximum(yes + no, 1)
    evidence = scipy.special.xlogy(yes, share) + scipy.special.xlogy(no, 1 - share)
    evidence -= votes @ np.log(chance) + shell @ np.log1p(-chance)
    evidence *= yes > (votes | shell) @ chance
    if not votes.any():
        return Poll(directions, votes, evidence, noise, 0.0)
    # The mean covers exact data, where only the error of a direction or two is left to see.
    misses, dof = np.abs(sines * energies)[votes], max(m - 1, 1)
    seen = np.maximum(np.median(misses) / chi_squared(dof, 0.5), misses.mean() / (4 * dof))
    clearance = 1 / np.median(narrow[votes.any(axis=0)])
    return Poll(directions, votes, evidence, float(np.sqrt(seen)), float(clearance))


def elect(columns: Array, noise: float, wanted: int | None) -> Poll:
    """Return the directions with a decisive vote, the best first, stopping at `wanted` or more.

    A spike in one channel lies on that channel's axis, and many of them win a vote as a source
    does. So axes stand only when they are exactly what is missing.
    """
    m = len(columns)
    squares = columns**2
    energies = squares.sum(axis=0)
    on_axis = energies - squares.max(axis=0) <= tube(m, noise) + 1e-6 * energies
    waiting = np.flatnonzero(~on_axis & (energies > STRONG * tube(m, noise)))
    poll = Poll(np.empty((m, 0)), np.empty((0, len(energies)), bool), np.empty(0), noise, 0.0)
    untried = len(waiting)
    for attempt in range(ROUNDS):
        found = len(poll.evidence)
        # Sources with a few fixed amplitudes repeat their sums too, so a thin win may be a sum's.
        counts = np.sort(poll.votes.sum(axis=1))[::-1][: wanted or m]
        enough = found >= (wanted or m) and 4 * counts[-1] > counts[0]
        if untried <= 0 or enough or (attempt == 3 and not found):
            break
        # Easy problems, which are most, are settled by a first round that looks at few samples.
        # Later rounds look at all, and for sources that are seldom alone.
        count = (wanted or m) + 2
        if attempt:
            probes, some, search = PROBES, waiting, {"count": 4 * count, "neighbours": 3}
        else:
            probes, some, search = PROBES // 2, waiting[: 3 * PROBES], {"count": count}
        nominees = find_modes(
            columns.take(some, 1), noise=noise, probes=probes, fill=False, **search
        )
        poll = hold_poll(columns, np.hstack([poll.directions, nominees]), noise)
        silent = poll.votes[poll.evidence > DECISIVE].sum(axis=0)[waiting] == 0
        poll = winners(poll, on_axis)
        tried = probes if len(some) == len(waiting) else 0
        untried = int(silent[tried:untried].sum())
        waiting = np.roll(waiting, -tried)[np.roll(silent, -tried)]

    found = len(poll.evidence)
    if found < (wanted or 1) and on_axis.any():
        with_axes = winners(hold_poll(columns, np.hstack([poll.directions, np.eye(m)]), noise))
        if wanted in (None, len(with_axes.evidence)):
            return with_axes
    return poll


def winners(poll: Poll, barred: Mask | bool = False) -> Poll:
    """Keep the decisive directions, the best first, but none that shares most of its voters.

    Nor does one whose voters are mostly `barred`, nor a thinly backed sum of a few others.
    """
    fair = 2 * (poll.votes & barred).sum(axis=1) <= poll.votes.sum(axis=1)
    order = np.argsort(-poll.evidence)
    order = order[(fair & (poll.evidence > DECISIVE))[order]]
    ballots = poll.votes[order].astype(np.float32)
    shared = ballots @ ballots.T
    order = order[~np.triu(shared > 0.5 * shared.diagonal(), 1).any(axis=0)]
    counts = poll.votes[order].sum(axis=1)
    if len(order) and (thin := 4 * counts < counts[0]).any():
        order = order[~(thin & _is_a_sum(poll.directions[:, order], ~thin))]
    return Poll(poll.directions[:, order], poll.votes[order], poll.evidence[order], *poll[3:])


def _is_a_sum(directions: Array, main: Mask) -> Mask:
    """Mark the directions that a few of the `main` ones add up to."""
    atoms = directions[:, main]
    codes = pursue(
        atoms.T @ directions, atoms.T @ atoms, np.full(len(main), 1e-7), min(len(directions), 6)
    )
    return column_energies(directions - atoms @ codes) < 1e-5
