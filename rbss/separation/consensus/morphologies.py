"""Sources that are sparse in a transform, and outliers that are sparse in the samples."""

from collections.abc import Callable

import numpy as np
import scipy

from rbss.core.gaps import bridge
from rbss.core.linalg import column_energies, unit_columns
from rbss.core.transforms import Transform
from rbss.core.types import Array, Mask
from rbss.separation.consensus.background import measure_background
from rbss.separation.consensus.estimate import Parts
from rbss.separation.consensus.repair import repair, sparse_fit

MAX_ROUNDS = 6
PROBES = 16


def separate_morphologies(
    X: Array, transform: Transform, separate: Callable[[Array], Parts], rng: np.random.Generator
) -> Parts:
    """Alternate between repairing X (m, t), at first without A, and fitting A to the repaired X.

    `separate` takes the signals if the transform is "wavelet", and their coefficients otherwise.
    """
    m, t = X.shape
    spectra = transform.name == "wavelet"
    transform, coherence = _calibrate(transform, t, rng)
    gains, turn = np.ones((m, 1)), 90.0
    mixing: Array | None = None
    for _ in range(MAX_ROUNDS):
        signals = X / gains
        white = None if mixing is None else unit_columns(mixing / gains)
        repaired, lost = repair(signals, transform, coherence, white)
        outliers = gains * (signals - repaired)
        scale = np.abs(gains * repaired).max() or 1.0
        repaired *= gains / scale
        coefficients = transform.forward(repaired)
        coefficients = coefficients.compress(coefficients.any(axis=0), axis=1)
        if not coefficients.size:
            raise ValueError("X holds nothing but outliers: try another domain.")
        gains = measure_background(coefficients).gains
        parts = separate(repaired if spectra else coefficients)
        estimate = parts.estimate
        before, mixing = mixing, unit_columns(estimate.mixing)
        if before is not None:
            cosines = np.abs(before.T @ mixing)
            cosine = min(cosines.max(axis=0).min(), cosines.max(axis=1).min(), 1)
            turn = np.degrees(np.arccos(cosine))
        if turn < 0.02 + min(2 * estimate.errors.max(), 1):
            break

    if lost.mean() > 0.6:
        doubt = f"{lost.mean():.0%} of the samples were taken for outliers: too many to repair."
        estimate = estimate._replace(diagnosis=doubt)
    elif turn > 3 and not estimate.diagnosis:
        estimate = estimate._replace(
            diagnosis=f"The last repair still turned A {turn:.1f} degrees."
        )
    mask = _beyond_repair(lost, transform, rng)
    if spectra:
        outliers += scale * parts.outliers
        sources, mask = scale * parts.sources, mask | parts.mask
        if m == len(sources):
            # A long burst has smooth flanks, which pass for peaks when no spare channel shows them.
            long = scipy.ndimage.minimum_filter1d(mask, 5)
            flanks = scipy.ndimage.maximum_filter1d(long, 35)
            sources, mask = bridge(sources, flanks), mask | flanks
            outliers[:, flanks] = (X - estimate.mixing @ sources)[:, flanks]
        return Parts(estimate, sources, outliers, mask)
    white, repaired = unit_columns(estimate.mixing / gains), scale * repaired / gains
    if estimate.exact:
        sources = sparse_fit(repaired, transform, white, None)[0]
    else:  # weak coefficients are detail, and not noise
        sources = np.linalg.pinv(white) @ repaired
    return Parts(estimate._replace(mixing=gains * white), sources, outliers, mask)


def _calibrate(transform: Transform, t: int, rng: np.random.Generator) -> tuple[Transform, float]:
    """Scale each band to keep the level of white noise, and measure a spike's top coefficient."""
    noise = rng.standard_normal((1 + 2**14 // t, t))
    powers = column_energies(transform.forward(noise / noise.std())) / len(noise)
    bands = powers.reshape(transform.bands, -1)
    gains = np.repeat(np.sqrt(bands.mean(axis=1)), bands.shape[1])
    scaled = Transform(
        lambda X: transform.forward(X) / gains, lambda C: transform.inverse(C * gains)
    )
    spikes = (np.eye(1, t, place) for place in rng.integers(t, size=5))
    return scaled, float(np.median([np.abs(scaled.forward(spike)).max() for spike in spikes]))


def _beyond_repair(lost: Mask, transform: Transform, rng: np.random.Generator) -> Mask:
    """Return the lost samples in gaps so wide that a whole atom could hide in them.

    Random probes measure each atom's energy in the gaps and out of them, without forming it.
    """
    probes = (rng.standard_normal(len(lost)) * [lost, ~lost] for _ in range(PROBES))
    inside, outside = sum((transform.forward(probe) ** 2 for probe in probes), np.zeros((2, 1)))
    hidden = inside > 20 * outside
    ghosts = transform.inverse(hidden * rng.standard_normal((4, len(hidden))))
    return lost & (column_energies(ghosts) > 1e-4)
