"""Random sparse sources with outliers."""

from dataclasses import replace

import numpy as np
import scipy

from rbss.core.linalg import unit_columns
from rbss.core.transforms import DCT
from rbss.core.validation import check_choice, check_count, check_positive
from rbss.datasets.problem import Problem, at_level, check_range, noise_below, observe


def make_sparse(
    n_sources: int = 8,
    n_channels: int = 20,
    n_samples: int = 4096,
    *,
    activation: float = 0.05,
    source_std: float = 100.0,
    source_shape: float | None = None,
    outlier_share: float = 0.1,
    outlier_std: float = 100.0,
    outlier_pattern: str = "columns",
    outlier_dof: float | None = None,
    noise_level: float = 0.1,
    random_state: int | None = 0,
) -> Problem:
    """Simulate sparse sources, a Gaussian A, outliers and noise (rAMCA paper, section V-A).

    A, S, O and N draw on separate random streams. With one seed, a larger `outlier_share`
    therefore corrupts more samples of the same problem.

    Parameters
    ----------
    n_sources, n_channels, n_samples
        n, m and t.
    activation, source_std
        The share of entries of S that are non-zero, and the standard deviation of those.
    source_shape
        If given, every entry of S is generalised Gaussian with this exponent (1 is Laplacian,
        0.3 nearly sparse), at the power of the exactly sparse sources.
    outlier_share, outlier_std
        The chance of being corrupted, and the scale of a corrupted entry.
    outlier_pattern
        "columns" corrupts whole samples; "entries" corrupts each entry by itself.
    outlier_dof
        If given, outliers follow Student's law with these degrees of freedom (1 is Cauchy).
    noise_level
        The standard deviation of N.

    Examples
    --------
    >>> make_sparse(n_sources=3, n_channels=4, n_samples=500).X.shape
    (4, 500)
    """
    m, n, t = n_channels, n_sources, n_samples
    for name, count in {"n_sources": n, "n_channels": m, "n_samples": t}.items():
        check_count(count, name)
    check_range(0, 1, activation=activation, outlier_share=outlier_share)
    check_range(0, np.inf, source_std=source_std, outlier_std=outlier_std, noise_level=noise_level)
    check_choice(outlier_pattern, "outlier_pattern", ("columns", "entries"))
    for_a, for_s, for_o, for_n = np.random.default_rng(random_state).spawn(4)

    mixing = unit_columns(for_a.standard_normal((m, n)))
    if source_shape is None:
        sources = for_s.normal(0, source_std, (n, t)) * (for_s.random((n, t)) < activation)
    else:
        check_positive(source_shape, "source_shape")
        law = scipy.stats.gennorm(source_shape)
        sources = law.rvs((n, t), for_s) * source_std * np.sqrt(activation) / law.std()

    corrupted = for_o.random((1 if outlier_pattern == "columns" else m, t)) < outlier_share
    if outlier_dof is None:
        amplitudes = for_o.standard_normal((m, t))
    else:
        check_positive(outlier_dof, "outlier_dof")
        amplitudes = for_o.standard_t(outlier_dof, (m, t))
    outliers = outlier_std * amplitudes * corrupted

    X = observe(mixing, sources, outliers, noise_level, for_n)
    return Problem(X, mixing, sources, outliers, np.any(outliers, axis=0), noise_level)


def make_two_morphologies(
    n_sources: int = 6,
    n_channels: int = 6,
    n_samples: int = 4096,
    *,
    activation: float = 0.05,
    outlier_share: float = 0.1,
    outlier_db: float = 10.0,
    snr_db: float = 50.0,
    random_state: int | None = 0,
) -> Problem:
    """Simulate sources that are sparse in the DCT, with outliers that corrupt whole samples.

    A share `activation` of the DCT coefficients is non-zero. In total energy, the outliers lie
    `outlier_db` above AS and the noise `snr_db` below it. All arrays are on the samples' axis.

    Examples
    --------
    >>> problem = make_two_morphologies(outlier_db=20)
    >>> signal = problem.mixing @ problem.sources
    >>> round(np.linalg.norm(problem.outliers) / np.linalg.norm(signal))
    10
    """
    check_range(-np.inf, np.inf, outlier_db=outlier_db)
    drawn = make_sparse(
        n_sources,
        n_channels,
        n_samples,
        activation=activation,
        outlier_share=outlier_share,
        random_state=random_state,
    )
    sources = DCT.inverse(drawn.sources)
    signal = drawn.mixing @ sources
    outliers = at_level(drawn.outliers, float(np.linalg.norm(signal)) * 10 ** (outlier_db / 20))
    noise_level = noise_below(signal, snr_db)
    X = observe(drawn.mixing, sources, outliers, noise_level, np.random.default_rng(random_state))
    return replace(drawn, X=X, sources=sources, outliers=outliers, noise_level=noise_level)
