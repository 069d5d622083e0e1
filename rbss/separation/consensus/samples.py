"""The estimator where each sample stands alone: the direct domain, or any orthogonal transform."""

from collections.abc import Collection

import numpy as np

from rbss.core.linalg import column_energies, column_norms, left_inverse
from rbss.core.noise import chi_squared, lowest_cluster
from rbss.core.types import Array
from rbss.separation.consensus.approximate import fit_and_count, fit_approximate, keep_positive
from rbss.separation.consensus.background import FLOOR, measure_background
from rbss.separation.consensus.cells import MOST, gather
from rbss.separation.consensus.estimate import Estimate, Parts
from rbss.separation.consensus.explain import explain
from rbss.separation.consensus.refit import refit, regress
from rbss.separation.consensus.span import count_directions
from rbss.separation.consensus.trust import NOT_SPARSE, looks_gaussian, too_noisy, too_smooth
from rbss.separation.consensus.votes import DECISIVE, STRONG, Poll, elect, hold_poll, tube, winners
from rbss.separation.subspace import distances_to


def separate_samples(
    X: Array,
    n: int | None,
    rng: np.random.Generator,
    nonnegative: bool | None = None,
    skip: Collection[str] = (),
    zeros: int = 0,
) -> Parts:
    """Separate columns X (m, t), scaled to a largest entry near 1, less `zeros` all-zero ones.

    If the vote elects n directions, the sources are exactly sparse and least squares on their
    supports finishes the job. If not, the approximate fit proposes directions for a second vote,
    and stands as it is when that fails too.
    """
    offset, gains, noise, is_noise = measure_background(X)
    if "whitening" in skip:
        gains = np.ones_like(gains)
    columns = (X - offset) / gains if offset.any() else X / gains
    estimate, noise = _find_mixing(columns, n, noise, is_noise, rng, skip)
    exact = estimate.exact

    found = None
    if exact and "refit" not in skip:
        mixing, noise, found = refit(columns, estimate.mixing, noise, "spikes" not in skip, zeros)
        strengths = column_norms(found.codes.T) * column_norms(gains * mixing)
        doubt = estimate.diagnosis or too_noisy(strengths, noise, len(X) - 1)
        estimate = estimate._replace(mixing=mixing, diagnosis=doubt)
    if nonnegative or not exact:
        estimate, found = keep_positive(estimate, nonnegative, columns), None
    found = found or explain(columns, estimate.mixing, noise, exact, "spikes" not in skip, zeros)

    outliers = np.multiply(columns, found.flagged, out=columns)
    outliers[:, found.spiked] = found.spikes
    outliers *= gains
    sources = found.codes
    if offset.any():
        sources += left_inverse(estimate.mixing) @ (offset / gains)
    return Parts(
        estimate._replace(mixing=gains * estimate.mixing), sources, outliers, found.flagged
    )


def _find_mixing(
    columns: Array,
    n: int | None,
    noise: float,
    is_noise: bool,
    rng: np.random.Generator,
    skip: Collection[str],
) -> tuple[Estimate, float]:
    """Return A and the noise level, by vote if that succeeds."""
    m, t = columns.shape
    energies = column_energies(columns)

    def voters(level: float) -> Array:
        strong = np.flatnonzero(energies > STRONG * tube(m, level))
        count = min(len(strong), MOST * max(1, (n or 0) // 16))
        return columns.take(rng.choice(strong, count, replace=False), axis=1)

    def valid(poll: Poll) -> int:
        # A tube as wide as the signal elects any broad hump. Spare channels prove the noise level;
        # without them the voters must stand clear of it, and very clear if it is only a guess.
        count = len(poll.evidence)
        needed = 1000 if not is_noise else STRONG if m > (n or count) + 1 else 3 * STRONG
        return count if poll.clearance >= needed else 0

    poll = elect(voters(np.inf if "vote" in skip else noise), noise, n)
    elected = valid(poll)
    if n is not None and elected >= n:
        return _from_poll(poll, n)

    if n is not None and not elected and m > 2 * (few := max(2 * n, 16)) and "spikes" not in skip:
        # With this many channels a few spikes leave no sample whole. A few channels can still vote.
        part = separate_samples(columns[rng.choice(m, few, replace=False)], n, rng)
        if part.estimate.exact and len(part.sources) == n:
            mixing, level = regress(columns[:, ~part.mask], part.sources[:, ~part.mask])
            return part.estimate._replace(mixing=mixing), level

    cells = gather([columns], np.zeros(t, dtype=bool), 1, rng)
    clear = count_directions(cells)[0]
    if n is None and elected:
        # A source can miss a vote that the others only just won, so try for more.
        sure = is_noise and poll.evidence.min() > 4 * DECISIVE and (clear <= elected or clear == m)
        estimate = None if sure or elected >= m else fit_and_count(cells, skip, elected + 1)
        if estimate is None or estimate.diagnosis:
            return _from_poll(poll, min(elected, m))
    else:
        estimate = fit_approximate(cells, n, skip)
    mixing, support, doubt = estimate.mixing, estimate.support, estimate.diagnosis
    n = len(support)
    some = columns[:, :: max(1, t // MOST)]
    if m > n:
        noise = _residual_noise(distances_to(np.linalg.qr(mixing)[0], some), m - n)
    if m > 1 and "vote" not in skip:
        misses = column_energies(some) - ((mixing.T @ some) ** 2).max(axis=0)
        level = noise if m > n else min(noise, _residual_noise(misses, m - 1))
        second = hold_poll(voters(level), mixing, level)
        confirmed = valid(winners(second))
        axes = (mixing**2).max(axis=0) > 0.999
        if (
            axes.any()
            and len(winners(hold_poll(voters(level), np.eye(m), level)).votes) > axes.sum()
        ):
            doubt, support = "Spikes in single channels were taken for sources.", support * ~axes
        elif confirmed == n:
            return _from_poll(second, n)
        elif confirmed and second.evidence.min() < DECISIVE / 4:
            doubt = doubt or "Samples lie exactly on some columns of A, but none on others."
    if looks_gaussian(left_inverse(mixing) @ some):
        doubt = NOT_SPARSE
    elif too_smooth(columns[:, :100_000], estimate.errors):
        doubt = doubt or 'Neighbouring samples are alike, as in spectra: try domain="wavelet".'
    elif clear < m and (clear > n or (clear < n and support.min() <= 2)):
        doubt = doubt or f"The samples fill {clear} directions, but A has {n} columns."
    if doubt and elected >= max((support > 2).sum(), 1):
        return _from_poll(poll, min(elected, n))
    return estimate._replace(diagnosis=doubt), noise


def _residual_noise(energies: Array, dof: int) -> float:
    lowest = energies[energies <= lowest_cluster(energies, dof)]
    return max(float(np.sqrt(max(np.median(lowest), 0) / chi_squared(dof, 0.5))), FLOOR)


def _from_poll(poll: Poll, n: int) -> tuple[Estimate, float]:
    """Take the n best directions and the noise level, and say so if others are nearly as good."""
    support = poll.votes.sum(axis=1).astype(float)
    diagnosis = ""
    if others := int((support[n:] > support[:n].min() / 4).sum()):
        diagnosis = (
            f"Samples pile up on at least {n + others} directions, but A has only {n} columns: "
            "the other sources were taken for outliers or mixtures."
        )
    estimate = Estimate(poll.directions[:, :n], support[:n], np.zeros(n), diagnosis, exact=True)
    return estimate, max(poll.noise, FLOOR)
