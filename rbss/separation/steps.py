"""The steps of Algorithm 2, as plain functions."""

import numpy as np

from rbss.core.linalg import column_energies, column_norms, principal_axes, unit_columns
from rbss.core.noise import GAUSSIAN_QUARTILE, chi_squared
from rbss.core.types import Array, Indices
from rbss.separation.modes import NEIGHBOURS, find_modes
from rbss.separation.subspace import distances_to, robust_subspace


def pca_start(X: Array, n_sources: int) -> Array:
    """Guess A, (m, n), as the principal axes of the smaller half of the columns of X, (m, t).

    Examples
    --------
    >>> abs(pca_start(np.array([[1.0, 2, 3, 0], [0, 0, 0, 99]]), 1)).tolist()
    [[1.0], [0.0]]
    """
    norms = column_norms(X)
    return principal_axes(X[:, norms <= np.median(norms)], n_sources)


def modes_start(
    X: Array, n_sources: int, noise: float = 0.0, random_state: int | np.random.Generator = 0
) -> Array:
    """Guess A, (m, n), as the directions on which the columns of X, (m, t), pile up.

    It looks at 2,000 columns at most that stand clear of the `noise`, inside the subspace that
    holds most of them.

    Examples
    --------
    >>> X = np.hstack([np.outer([3, 4], range(1, 9)), [[99, 5], [0, -70]]])
    >>> abs(modes_start(X, 1)).round(2).tolist()
    [[0.6], [0.8]]
    """
    norms = column_norms(X)
    strong = np.flatnonzero(norms >= min(3 * noise * np.sqrt(len(X)), np.median(norms)))
    columns = X[:, np.random.default_rng(random_state).permutation(strong)[:2000]]
    basis = robust_subspace(columns, n_sources, noise)
    # Projected into the subspace, the collinear tails of an artefact would pass for a mode.
    distances = distances_to(basis, columns)
    near = distances <= 10 * np.quantile(distances, 0.25) + 1e-12 * column_energies(columns)
    inside = basis.T @ columns[:, near]
    inside = inside[:, inside.any(axis=0)]
    # The tails of two overlapping peaks make a mode as tight as a source's, but of fewer columns.
    modes = find_modes(inside, 4 * n_sources, noise, probes=max(512, 25 * n_sources))
    cone = 2 if n_sources > 2 else 0.2  # in a plane, two true columns are often 2 degrees apart
    votes = count_votes(inside, modes, noise, cone).clip(NEIGHBOURS)
    winners = modes[:, np.argsort(-votes, kind="stable")[:n_sources]]
    # A candidate beside a pile can win by a stray vote: take the one in its cone that is on it.
    rivals = np.abs(winners.T @ modes) > np.cos(np.radians(cone))
    centred = (rivals * (1 + count_votes(inside, modes, noise, 0.2))).argmax(axis=1)
    start: Array = basis @ modes[:, centred]
    return start


def count_votes(X: Array, directions: Array, noise: float, *cones: float) -> Indices:
    """Count the columns of X within a cone (in degrees, plus noise) around each unit direction.

    A column in several directions' cones votes only for the most popular. Each direction gets its
    best count: a wide cone forgives errors, and a narrow one tells close directions apart.
    """
    energies = column_energies(X)
    distances = energies - (directions.T @ X) ** 2
    votes = np.zeros(len(distances), dtype=np.intp)
    for degrees in cones:
        slack = chi_squared(len(X), 0.99) * noise**2 + np.radians(degrees) ** 2 * energies
        near = distances < slack
        favourites = (near * near.sum(axis=1, keepdims=True)).argmax(axis=0)[near.any(axis=0)]
        votes = np.maximum(votes, np.bincount(favourites, minlength=len(votes)))
    return votes


def unmixing_matrix(mixing: Array, ridge: float = 0.0) -> Array:
    """Return inv(A'A + ridge I) A', (n, m): the pseudo-inverse, damped when `ridge` is positive.

    Examples
    --------
    >>> unmixing_matrix(np.eye(2), ridge=1).tolist()
    [[0.5, 0.0], [0.0, 0.5]]
    """
    gram = mixing.T @ mixing
    gram.flat[:: len(gram) + 1] += max(ridge, 1e-13)  # two columns may coincide
    return np.asarray(np.linalg.solve(gram, mixing.T), dtype=np.float64)


def source_noise(estimates: Array) -> Array:
    """Estimate the noise level of each row of pinv(A) X, (n, t), as an (n, 1) array.

    This is the paper's mad with the lower quartile of the magnitudes in place of their median,
    which stops being noise once half of the samples are active or corrupted.

    Examples
    --------
    >>> source_noise(np.random.default_rng(0).normal(0, 2, (1, 9999))).round().tolist()
    [[2.0]]
    """
    quartile = estimates.shape[1] // 4
    levels: Array = np.sort(np.abs(estimates))[:, quartile, None] / GAUSSIAN_QUARTILE
    return levels


def source_thresholds(
    estimates: Array, floors: Array, share: float = 1.0, priority: Array | None = None
) -> Array:
    """Choose thresholds, (n, 1), that keep a `share` of each row's entries above `floors`, (n, 1).

    At least n entries are kept in each row of `estimates`, (n, t). With a `priority` for each
    sample, (t,), entries are ranked by magnitude times priority, and the threshold is the plain
    magnitude of the first that is left out.

    Examples
    --------
    >>> source_thresholds(np.array([[9.0, -7, 5, 3, 0.1]]), np.ones((1, 1)), share=0.5).tolist()
    [[5.0]]
    """
    n, t = estimates.shape
    magnitudes = np.abs(estimates)
    candidates = magnitudes > floors
    counts = np.count_nonzero(candidates, axis=1)
    if share >= 1 and counts.min() >= n:
        return floors
    kept = np.minimum(np.maximum(share * counts, n).astype(int), t - 1)
    ranks = magnitudes if priority is None else np.where(candidates, magnitudes * priority, 0)
    rows = np.arange(n)
    cut = np.sort(ranks)[rows, t - 1 - kept, None]
    if priority is not None:
        cut = magnitudes[rows, (ranks == cut).argmax(axis=1), None] * (cut > 0)
    thresholds: Array = np.where(
        counts[:, None] > n, np.maximum(cut, floors), np.minimum(cut, floors)
    )
    return thresholds


def amca_weights(sources: Array, q: float) -> Array:
    """Weigh each sample by how few sources are active in it: equation (5), squared.

    Takes S, (n, t), and returns (t,): one over the l_q norm of each column, once each source has
    unit norm. Empty columns say nothing about A, and get 0.

    Examples
    --------
    >>> amca_weights(np.array([[3.0, 4, 0], [0, 4, 3]]), q=0.5).round(2).tolist()
    [1.67, 0.31, 1.67]
    """
    powers = unit_columns(sources.T).T
    np.abs(powers, out=powers)
    active = powers > 0
    powers += ~active  # a power of zero is several times slower than any other, and most are zero
    powers **= q
    powers *= active
    sums = powers.sum(axis=0)
    weights: Array = (sums + (sums == 0)) ** (-1 / q) * (sums > 0)
    return weights


def update_mixing(X: Array, sources: Array, mixing: Array, weights: Array | None = None) -> Array:
    """Minimise the sum of ``weights[j] * ||x_j - A s_j||**2`` over A, then normalise its columns.

    X is (m, t), S (n, t) and `weights` (t,). The column of a source that is empty stays as it is
    in the current `mixing`, (m, n).

    Examples
    --------
    >>> update_mixing(np.array([[3.0, 6], [4, 8]]), np.array([[1.0, 2]]), np.eye(2, 1)).round(3)
    array([[0.6],
           [0.8]])
    """
    weighted = sources if weights is None else sources * weights
    gram, products = weighted @ sources.T, weighted @ X.T
    # Weights span many orders of magnitude: a unit diagonal keeps the system well conditioned.
    scales = np.sqrt(gram.diagonal())[:, None]
    scales = np.where(scales > 0, scales, 1)
    gram = gram / scales / scales.T + 1e-12 * np.eye(len(gram))
    updated = unit_columns(np.asarray(np.linalg.solve(gram, products / scales).T, np.float64))
    return np.where(updated.any(axis=0), updated, mixing)
