"""The domains in which sources are sparse."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pywt
import scipy

from rbss.core.types import Array
from rbss.core.validation import check_choice, check_count


class Transform(NamedTuple):
    """A linear transform of each row, which `domain` accepts in place of a name.

    Attributes
    ----------
    forward
        Takes signals (rows, samples) to coefficients (rows, coefficients).
    inverse
        Takes coefficients back to signals. The pair may leave out a part that is not sparse,
        such as a coarse scale: the separation restores ``X - inverse(forward(X))`` itself.
    name
        What ``Separation.settings`` records.
    bands
        How many equal, consecutive runs of coefficients have a noise level of their own.

    Examples
    --------
    >>> flip = Transform(lambda X: X[:, ::-1], lambda C: C[:, ::-1])
    >>> flip.inverse(flip.forward(np.eye(2))).tolist()
    [[1.0, 0.0], [0.0, 1.0]]
    """

    forward: Callable[[Array], Array]
    inverse: Callable[[Array], Array]
    name: str = "custom"
    bands: int = 1


Domain = str | Transform | tuple[Callable[[Array], Array], Callable[[Array], Array]]

DIRECT = Transform(lambda signals: signals, lambda coefficients: coefficients, "direct")
DCT = Transform(
    lambda signals: scipy.fft.dct(signals, norm="ortho"),
    lambda coefficients: scipy.fft.idct(coefficients, norm="ortho"),
    "dct",
)


def undecimated_wavelets(length: int, wavelet: str = "db2", levels: int | None = None) -> Transform:
    """Return the detail bands of the undecimated wavelet transform, for signals of any length.

    The coefficients are `levels` bands of `length` each, finest first, each centred on the
    signal's axis. White noise has the same level in every band as in the signal. `levels`
    defaults to 5, or as many as a short signal holds.

    Examples
    --------
    >>> undecimated_wavelets(1000, "haar", levels=3).forward(np.ones((2, 1000))).shape
    (2, 3000)
    """
    if wavelet not in pywt.wavelist(kind="discrete"):
        raise ValueError(f"wavelet must be a discrete PyWavelets name like 'db2', not {wavelet!r}.")
    most = max(length.bit_length() - 1, 1)
    depth = max(1, min(5, most - 3)) if levels is None else levels
    check_count(depth, "levels")
    if depth > most:
        raise ValueError(f"levels={depth} is too many for {length} samples: use at most {most}.")
    filters = pywt.Wavelet(wavelet)
    # PyWavelets wraps around, so a mirrored margin keeps one end from seeing the other.
    margin = filters.dec_len * 2**depth
    padded = length + 2 * margin + -length % 2**depth
    padding = ((0, 0), (margin, padded - length - margin))

    def details(signals: Array) -> list[Array]:
        return list(pywt.swt(signals, wavelet, depth, trim_approx=True)[:0:-1])

    impulse = np.zeros(2 * margin)
    impulse[margin] = 1
    responses = details(impulse)
    # A symmetric filter is centred on a half, and 0.75 keeps rounding error from picking a side.
    starts = [int(np.average(np.arange(2 * margin), weights=d**2) + 0.75) for d in responses]
    gains = np.linalg.norm(responses, axis=1)  # 1 for an orthogonal wavelet

    def forward(signals: Array) -> Array:
        bands = details(np.pad(signals, padding, mode="symmetric"))
        coefficients = np.empty((len(signals), depth, length))
        for level, (d, start) in enumerate(zip(bands, starts, strict=True)):
            np.divide(d[:, start : start + length], gains[level], out=coefficients[:, level])
        return coefficients.reshape(len(signals), -1)

    def inverse(coefficients: Array) -> Array:
        # This is pywt.iswt, which loops over the phases in Python and takes ten times as long.
        signals: Array = np.zeros((len(coefficients), padded))
        band = np.zeros_like(signals)
        for level, d in reversed(list(enumerate(np.hsplit(coefficients, depth)))):
            band[:] = 0
            band[:, starts[level] : starts[level] + length] = d * gains[level]
            phases = (len(d), -1, 2**level)
            low, high = (
                scipy.ndimage.convolve1d(x.reshape(phases), np.divide(taps, 2), 1, origin=-1)
                for x, taps in ((signals, filters.rec_lo), (band, filters.rec_hi))
            )
            signals = (low + high).reshape(band.shape)
        return signals[:, margin : margin + length]

    return Transform(forward, inverse, "wavelet", depth)


def choose_transform(
    domain: Domain, length: int, wavelet: str = "db2", levels: int | None = None
) -> Transform:
    """Return the transform that a `domain` argument names or holds."""
    if isinstance(domain, tuple) and len(domain) >= 2 and all(map(callable, domain[:2])):
        return Transform(*domain)
    if not isinstance(domain, str):
        raise ValueError(f"domain must be a name or Transform(forward, inverse), not {domain!r}.")
    check_choice(domain, "domain", ("direct", "wavelet", "dct"))
    if domain == "wavelet":
        return undecimated_wavelets(length, wavelet, levels)
    return DCT if domain == "dct" else DIRECT
