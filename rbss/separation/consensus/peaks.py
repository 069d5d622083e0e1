"""The estimator for spectra: peaks, which are sparse in undecimated wavelets."""

from collections.abc import Collection

import numpy as np

from rbss.core.gaps import bridge
from rbss.core.linalg import column_norms, left_inverse
from rbss.core.transforms import undecimated_wavelets
from rbss.core.types import Array
from rbss.separation.consensus.approximate import fit_approximate, keep_positive
from rbss.separation.consensus.background import measure_roughness
from rbss.separation.consensus.bursts import find_bursts, find_outside, local_noise
from rbss.separation.consensus.cells import gather, stride
from rbss.separation.consensus.estimate import Parts
from rbss.separation.consensus.misfit import check_flagged, check_shapes
from rbss.separation.consensus.spikes import find_spikes, size_spikes
from rbss.separation.consensus.trust import PRECISE

CELL = 6  # coefficients, which span about one lobe and a half of the wavelet


def separate_peaks(
    X: Array,
    n: int | None,
    rng: np.random.Generator,
    nonnegative: bool | None,
    skip: Collection[str],
    wavelet: str,
    levels: int | None,
) -> Parts:
    """Separate spectra X (m, t), scaled to a largest entry near 1."""
    m, t = X.shape
    if t < 4 * CELL:
        raise ValueError(f'X has {t} samples, too few for wavelets: use domain="direct".')
    if levels is None:
        levels = int(np.clip((t // 32).bit_length(), 1, 8))
    transform = undecimated_wavelets(t, wavelet, levels)

    gains, noise = measure_roughness(X)
    if "whitening" in skip:
        gains = np.ones_like(gains)
    X = X / gains
    suspects = find_spikes(X, np.inf if "spikes" in skip else noise)
    spiky = suspects.where
    bursts = find_bursts(bridge(X, spiky), noise)
    repaired = bridge(X, spiky | bursts)

    # A channel at a time, so that only the thinned bands are ever held for all of them.
    bands = [np.empty((m, -(-t // stride(level)))) for level in range(levels)]
    for i in range(m):
        for level, band in enumerate(transform.forward(repaired[i : i + 1]).reshape(levels, t)):
            bands[level][i] = band[:: stride(level)]
    cells = gather(bands, spiky | bursts, CELL, rng, local_noise(repaired))
    estimate = fit_approximate(cells, n, skip)
    estimate = keep_positive(estimate, nonnegative, repaired)
    mixing = estimate.mixing
    del bands, band

    outliers = size_spikes(X, suspects, mixing, noise)
    cleaned = np.subtract(X, outliers, out=repaired)
    mask = find_outside(cleaned, mixing, bursts)
    unmixing = left_inverse(mixing)
    sources = bridge(unmixing @ cleaned, mask)
    fine = undecimated_wavelets(t, wavelet, min(levels, 3))
    for source, level in zip(sources[:, None], noise * column_norms(unmixing.T), strict=True):
        details = fine.forward(source)
        source -= fine.inverse(details * (np.abs(details) < 3 * level))
    doubt = estimate.diagnosis or check_flagged(cleaned, mixing, mask & ~bursts)
    if not doubt and nonnegative is not False:
        precise = estimate.errors.max() < PRECISE
        misfits, doubt = check_shapes(bridge(cleaned, mask), sources, precise)
        sources, mask = bridge(sources, misfits), mask | misfits
    outliers[:, mask] = X[:, mask] - mixing @ sources[:, mask]
    estimate = estimate._replace(mixing=gains * mixing, diagnosis=doubt)
    return Parts(estimate, sources, gains * outliers, mask)
