"""A for sources that are weak most of the time, but never zero to within the noise."""

from collections.abc import Collection

import numpy as np

from rbss.core.linalg import column_norms, left_inverse, unit_columns
from rbss.core.types import Array
from rbss.separation.consensus.cells import Cells
from rbss.separation.consensus.estimate import Estimate
from rbss.separation.consensus.hyperplanes import fit_hyperplanes
from rbss.separation.consensus.likelihood import Fit, fit_likelihood
from rbss.separation.consensus.span import count_directions, project
from rbss.separation.consensus.trust import doubts, find_rival, pure_cells, too_noisy
from rbss.separation.modes import find_modes

GAUSSIAN_DECILE = 0.1257  # of the magnitude of a standard normal


def fit_approximate(cells: Cells, n: int | None, skip: Collection[str]) -> Estimate:
    """Let two starts compete under one likelihood, inside the span of A; or count, then do so."""
    if n is None:
        return fit_and_count(cells, skip)
    basis, cells = project(cells, n)
    size = cells.values.shape[2]
    starts = [] if "hyperplanes" in skip else [fit_hyperplanes(cells, noisy=size > 1)]
    if starts and size == 1:
        # Without quiet columns the noise was overestimated. No source is quieter than it.
        unmixing = left_inverse(starts[0])
        weak = np.quantile(np.abs(unmixing @ cells.values[:, :, 0]), 0.1, axis=1)
        noise = np.clip((weak / column_norms(unmixing.T)).min() / GAUSSIAN_DECILE, 1e-3, 1)
        cells = Cells(cells.values / noise, cells.weights)
    if "vote" not in skip:
        starts.append(find_modes(cells.strongest(), n, 1.0, probes=512))

    jury = cells.take(np.arange(min(len(cells.weights), 1500)))  # enough to tell starts apart

    def trial(start: Array) -> Fit:
        usable = np.linalg.cond(start) < 1e5
        return fit_likelihood(jury, start if usable else np.eye(n), 3, 1e-4)

    fit = min(map(trial, starts or [np.eye(n)]), key=lambda fit: fit.cost)
    for _ in range(0 if "vote" in skip else n):
        # Small steps cannot move a column from an artefact to a source that was missed.
        support = pure_cells(cells, fit.mixing).sum(axis=1)
        rival, backers = find_rival(cells, fit.mixing)
        if backers <= support.min() + 2:
            break
        swapped = fit.mixing.copy()
        swapped[:, support.argmin()] = rival
        challenger = trial(swapped)
        if challenger.cost >= fit.cost:
            break
        fit = challenger
    if "refit" not in skip:
        fit = fit_likelihood(cells, fit.mixing, 30, 1e-6)

    support = pure_cells(cells, fit.mixing).sum(axis=1).astype(float)
    doubt = doubts(cells, fit.mixing, fit.errors, support, find_rival(cells, fit.mixing)[1])
    sources = cells.through(left_inverse(fit.mixing)).values.reshape(n, -1)
    doubt = doubt or too_noisy(column_norms(sources.T), np.sqrt(max(size / 2, 1)), len(basis) - n)
    return Estimate(basis @ fit.mixing, support, fit.errors, doubt)


def fit_and_count(cells: Cells, skip: Collection[str], least: int = 1) -> Estimate:
    """Start from the directions that stand clear, and add sources while the data bear them out.

    A fit that lacks a source may be doubted for that alone, so the search looks past two doubts.
    """
    clear, above_noise = count_directions(cells)
    m = len(cells.values)
    most = m if above_noise == m - 1 else above_noise  # one weak direction proves no noise floor
    first = least if least > 1 and clear == m else max(clear, least)
    best, misses = fit_approximate(cells, first, skip), 0
    for n in range(first + 1, most + 1):
        larger = fit_approximate(cells, n, skip)
        if not larger.diagnosis:
            best = larger
        elif not best.diagnosis or (misses := misses + 1) > 1:
            break
    return best


def keep_positive(estimate: Estimate, nonnegative: bool | None, X: Array) -> Estimate:
    """Move A, within its span, until it has no negative entry.

    With `nonnegative` None this happens only if the data X are positive, and the move is one that
    the fit's own error allows: a negative entry that the data insist on stays.
    """
    before = unit_columns(estimate.mixing * np.where(estimate.mixing.sum(axis=0) < 0, -1, 1))
    estimate = estimate._replace(mixing=before)
    if nonnegative is False or before.min() >= 0:
        return estimate
    if nonnegative is None and np.sum(np.minimum(X, 0) ** 2) > 0.05 * np.sum(X**2):
        return estimate
    basis, mixing = np.linalg.qr(before)[0], before
    for _ in range(30):
        mixing = basis @ (basis.T @ np.maximum(mixing, 0))
    mixing = unit_columns(np.maximum(mixing, 0))
    moved = np.degrees(column_norms(mixing - before))
    allowed = nonnegative or moved <= 5 * estimate.errors
    return estimate._replace(mixing=np.where(allowed, mixing, before))
