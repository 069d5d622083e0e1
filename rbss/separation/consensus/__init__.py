"""The default estimator, which goes beyond the papers."""

from collections.abc import Collection

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.linalg import column_energies
from rbss.core.transforms import Domain, choose_transform
from rbss.core.types import Array
from rbss.core.validation import check_choice
from rbss.separation.consensus.estimate import Parts
from rbss.separation.consensus.morphologies import separate_morphologies
from rbss.separation.consensus.peaks import separate_peaks
from rbss.separation.consensus.samples import separate_samples
from rbss.separation.frame import CORRUPTED, Frame
from rbss.separation.result import Separation

STAGES = ("whitening", "vote", "hyperplanes", "refit", "spikes")


def consensus(
    X: ArrayLike,
    n_sources: int | None = None,
    *,
    domain: Domain = "direct",
    outlier_domain: str | None = None,
    nonnegative: bool | None = None,
    wavelet: str = "rbio2.4",
    levels: int | None = None,
    skip: Collection[str] = (),
    random_state: int | None = 0,
) -> Separation:
    """Estimate X = AS + O + N from the directions on which the samples agree, with nothing to tune.

    A sample with one active source lies on a column of A, and outliers agree on nothing. So the
    samples vote for directions; each sample is then explained by a few of the winners, perhaps
    with spikes, or flagged; and A is fitted by least squares on those explanations. Sources that
    are never exactly zero, such as spectra, are fitted by likelihood from two competing starts.

    Parameters
    ----------
    X : (m, t) array
        One mixture per row.
    n_sources
        n, at most m; None counts the sources.
    domain
        Where the sources are sparse: "direct", "wavelet", "dct", or a `Transform`.
    outlier_domain
        "direct" when the outliers are sparse in the samples and the sources elsewhere. The sources
        are then recovered at corrupted samples too.
    nonnegative
        True makes A non-negative, and False never does. None does so when the data are positive
        and the negative entries are within the fit's own error.
    wavelet, levels
        For ``domain="wavelet"``. The default wavelet is a smooth second derivative, blind to
        sloping baselines; `levels` defaults to what reaches a thirty-second of the axis, 8 at most.
    skip
        Stages to leave out, to see what each buys: "whitening", "vote", "hyperplanes", "refit",
        "spikes".
    random_state
        The seed that picks the samples to try.

    Returns
    -------
    Separation
        Its sources are denoised, and at flagged samples they are zero, or a straight line in the
        wavelet domain. `converged` is false when the data do not bear the answer out.

    Examples
    --------
    >>> from rbss import datasets, metrics
    >>> problem = datasets.make_sparse(n_sources=4, n_channels=6, outlier_share=0.6)
    >>> result = consensus(problem.X)
    >>> len(result.sources), metrics.is_recovered(result.mixing, problem.mixing), result.converged
    (4, True, True)
    """
    skip = (skip,) if isinstance(skip, str) else tuple(skip)
    for stage in skip:
        check_choice(stage, "skip", STAGES)
    if nonnegative not in (None, True, False):
        raise ValueError(f"nonnegative must be True, False or None, not {nonnegative!r}.")
    if outlier_domain is not None:
        check_choice(outlier_domain, "outlier_domain", ("direct",))
    spectra = isinstance(domain, str) and domain == "wavelet"
    frame = Frame(X, 1 if n_sources is None else n_sources, "direct" if spectra else domain)
    n = n_sources and frame.n_sources
    rng = np.random.default_rng(random_state)

    def separate(rows: Array) -> Parts:
        if spectra:
            return separate_peaks(rows, n, rng, nonnegative, skip, wavelet, levels)
        return separate_samples(rows, n, rng, nonnegative, skip, int((~frame.columns).sum()))

    if outlier_domain and (spectra or frame.transform.name != "direct"):
        transform = choose_transform(domain, frame.X.shape[1], wavelet, levels)
        parts = separate_morphologies(frame.signals(), transform, separate, rng)
    elif spectra:
        parts = separate(frame.spread(frame.coefficients))
    else:
        parts = _to_axis(separate(frame.coefficients), frame)

    estimate, sources, outliers, mask = parts
    frame.asked = n_sources or len(sources)
    settings = {
        "method": "consensus",
        "domain": "wavelet" if spectra else frame.transform.name,
        "seed": random_state,
        "outlier_domain": outlier_domain,
        "nonnegative": nonnegative,
        "skip": skip,
    } | ({"wavelet": wavelet, "levels": levels} if spectra else {})
    return frame.restore(
        estimate.mixing, sources, outliers, mask, estimate.diagnosis, settings, estimate.support
    )


def _to_axis(parts: Parts, frame: Frame) -> Parts:
    """Take the sources and outliers from the frame's coefficients back to the caller's axis."""
    sources, outliers = frame.spread(parts.sources), frame.spread(parts.outliers)
    mask = frame.spread(parts.mask)
    if frame.transform.name != "direct":
        inverse, signals = frame.transform.inverse, frame.signals()
        left_out = signals - inverse(frame.spread(frame.coefficients))
        sources = inverse(sources) + np.linalg.pinv(parts.estimate.mixing) @ left_out
        outliers = inverse(outliers)
        mask = column_energies(outliers) > CORRUPTED * column_energies(signals)
    return Parts(parts.estimate, sources, outliers, mask)
