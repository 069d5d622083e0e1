"""The fit of A that knows what unmixing does to the noise."""

from typing import NamedTuple

import numpy as np

from rbss.core.linalg import column_norms, left_inverse, unit_columns
from rbss.core.types import Array
from rbss.separation.consensus.cells import Cells

# Both are in units of minus twice a log-likelihood.
FEE = 2.0  # for each variance fitted (Akaike's), or noise would pass for sources
RARITY = 6.0  # for calling a cell an outlier


class Fit(NamedTuple):
    """A (n, n), minus twice its log-likelihood per cell, and its standard errors in degrees."""

    mixing: Array
    cost: float
    errors: Array


def fit_likelihood(cells: Cells, mixing: Array, steps: int, margin: float) -> Fit:
    """Refine A under the model that a cell is Gaussian, with covariance A diag(v) A' + I.

    A hyperplane fit takes the noise for a source, and an ill-conditioned A makes that noise large
    and correlated. Here each step updates the cells' source variances v, then moves each column
    by Fisher scoring. No variance falls below `margin` times its cell's power. A cell may instead
    be an outlier, Gaussian alike in every direction, and counts as much as it is likely not to be.
    """
    n = len(mixing)
    i = np.arange(n)
    draws = max(cells.values.shape[2] / 2, 1)
    powers = cells.powers()
    floor = margin * powers
    as_outlier = (
        n * np.log(np.maximum(powers / n, 1)) + np.minimum(powers, n) + (FEE + RARITY) / draws
    )
    variances = None
    for _ in range(steps):
        unmixing = left_inverse(mixing)
        noise = unmixing @ unmixing.T
        observed = cells.through(unmixing).moments()
        observed[i, i] += floor
        variances = observed[i, i] + 1e-3 if variances is None else variances
        precision = np.repeat(noise[:, :, None], len(powers), axis=2)
        precision[i, i] += variances
        log_det = _invert_in_place(precision)
        half = np.einsum("ijb,jkb->ikb", precision, observed)
        fitted = np.einsum("ijb,jkb->ikb", half, precision)
        seen = variances * precision[i, i]
        as_sources = log_det + (half[i, i] + FEE / draws * seen).sum(axis=0)
        as_sources += 2 * np.linalg.slogdet(mixing)[1]
        costs = -2 / draws * np.logaddexp(-draws / 2 * as_sources, -draws / 2 * as_outlier)
        cost = np.average(costs, weights=cells.weights)
        weights = cells.weights * np.exp(draws / 2 * (costs - as_sources))

        scores = (fitted - precision) * (variances * weights)  # [i, j, b]: a_j moving along a_i
        fisher = ((variances * seen * weights) @ precision.reshape(n * n, -1).T).reshape(n, n, n)
        fisher[:, i, i] += (seen * weights) @ seen.T / 2  # a_i moves along a_j in the same step
        fisher[i, i, :] = fisher[i, :, i] = scores[i, i] = 0
        fisher[i, i, i] = fisher.max(axis=(1, 2)) + 1e-300
        pulls = np.linalg.pinv(fisher, hermitian=True) @ scores.transpose(1, 0, 2)
        step = pulls.sum(axis=2).T
        moved = mixing + mixing @ step / max(1, 2 * np.linalg.norm(step, 2))

        variances = variances * fitted[i, i] / precision[i, i]
        variances = np.maximum(variances, floor + 1e-3 * noise.diagonal()[:, None])
        variances *= column_norms(moved)[:, None] ** 2
        before, mixing = mixing, unit_columns(moved)
        # The spread of the cells' pulls on a column is its standard error (the sandwich rule).
        spread = before @ (pulls @ pulls.transpose(0, 2, 1)) @ before.T
        errors = np.einsum("jkk->j", spread) - np.einsum("kj,jkl,lj->j", before, spread, before)
        errors = np.sqrt(np.maximum(errors, 0))
        if (column_norms(mixing - before) < 0.4 * errors + 1e-9).all():
            break
    return Fit(mixing, float(cost), np.degrees(errors))


def _invert_in_place(matrices: Array) -> Array:
    """Invert positive definite (n, n, cells) matrices, and return their log-determinants.

    Sweeping all of them at once is several times faster than LAPACK on each tiny one.
    """
    log_det = np.zeros(matrices.shape[2])
    for k in range(len(matrices)):
        column = matrices[k].copy()
        pivot = np.maximum(column[k], np.finfo(float).tiny ** 0.25)
        row = column / pivot
        matrices -= column[:, None] * row
        matrices[k] = matrices[:, k] = row
        matrices[k, k] = -1 / pivot
        log_det += np.log(pivot)
    matrices *= -1
    return log_det
