"""Samples from a union of subspaces, and ways to corrupt whole samples."""

from collections.abc import Sequence
from math import isqrt

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.linalg import column_norms, unit_columns
from rbss.core.types import Array, Mask
from rbss.core.validation import as_real_array, check_choice, check_count
from rbss.datasets.problem import check_range

CORRUPTIONS = ("noise", "bright", "salt", "dark", "gain")


def make_subspaces(
    n_samples: int = 500,
    n_atoms: int = 256,
    *,
    n_features: int = 64,
    n_subspaces: int = 5,
    dimension: int = 4,
    noise: float = 0.05,
    random_state: int | np.random.Generator = 0,
) -> tuple[Array, Array]:
    """Draw clean samples, and a dictionary of more of them, from a few random subspaces.

    Every column is a unit vector in one subspace, plus white noise of norm about `noise`.
    Columns are sorted by subspace.

    Returns
    -------
    X : (n_features, n_samples) array
    dictionary : (n_features, n_atoms) array

    Examples
    --------
    >>> X, dictionary = make_subspaces(100, 40, n_subspaces=2, dimension=3, noise=0)
    >>> X.shape, int(np.linalg.matrix_rank(np.hstack([X, dictionary])))
    ((64, 100), 6)
    """
    sizes = {"n_samples": n_samples, "n_atoms": n_atoms, "n_features": n_features}
    for name, size in (sizes | {"n_subspaces": n_subspaces, "dimension": dimension}).items():
        check_count(size, name)
    rng = np.random.default_rng(random_state)
    bases = rng.standard_normal((n_subspaces, n_features, dimension))

    def draw(count: int) -> Array:
        shares = np.bincount(np.arange(count) % n_subspaces, minlength=n_subspaces)
        parts = [
            b @ rng.standard_normal((dimension, n)) for b, n in zip(bases, shares, strict=True)
        ]
        white = rng.standard_normal((n_features, count)) / n_features**0.5
        columns: Array = unit_columns(np.hstack(parts)) + noise * white
        return columns

    dictionary = draw(n_atoms)
    return draw(n_samples), dictionary


def corrupt_samples(
    X: ArrayLike,
    share: float = 0.2,
    *,
    kinds: Sequence[str] = ("noise", "bright", "salt"),
    gain: float = 10.0,
    random_state: int | np.random.Generator = 0,
) -> tuple[Array, Mask]:
    """Ruin a share of the columns of X (features, samples), each read as a square image.

    Parameters
    ----------
    share
        The fraction of the samples to corrupt.
    kinds
        Used in turn. "noise" replaces the sample by uniform noise of the same norm. "bright" and
        "dark" set a block of half the image's width to the sample's largest or smallest value.
        "salt" sets a fifth of the entries to one or the other. "gain" changes the gain alone.
    gain
        Each corrupted sample is then scaled by a log-uniform factor from 1 / gain to gain.

    Returns
    -------
    corrupted : (features, samples) array
    mask : (samples,) bool array

    Examples
    --------
    >>> corrupted, mask = corrupt_samples(make_subspaces(50)[0], 0.1)
    >>> int(mask.sum())
    5
    """
    data = as_real_array(X, "X").copy()
    if data.ndim != 2:
        raise ValueError(f"X is {data.ndim}-D, but must be 2-D (features, samples).")
    check_range(0, 1, share=share)
    check_range(1, np.inf, gain=gain)
    for kind in kinds or [""]:
        check_choice(kind, "each of kinds", CORRUPTIONS)
    rng = np.random.default_rng(random_state)
    m, t = data.shape
    side, norms = isqrt(m), column_norms(data)
    width = max(side // 2, 1)
    chosen = rng.permutation(t)[: round(share * t)]
    for turn, j in enumerate(chosen):
        x, kind = data[:, j], kinds[turn % len(kinds)]
        low, high = x.min(), x.max()
        if kind == "noise":
            x[:] = rng.uniform(low, high, m)
            x *= norms[j] / (np.linalg.norm(x) or 1)
        elif kind == "salt":
            x[rng.permutation(m)[: round(m / 5)]] = rng.choice([low, high], round(m / 5))
        elif kind != "gain":
            rows, columns = rng.integers(side - width + 1, size=(2, 1)) + np.arange(width)
            x[side * rows[:, None] + columns] = high if kind == "bright" else low
        x *= gain ** rng.uniform(-1, 1)
    return data, np.isin(np.arange(t), chosen)
