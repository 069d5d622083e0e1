"""Undoing shifts between spectra, of the whole axis and of single peaks."""

from itertools import pairwise

import numpy as np
import scipy
from numpy.typing import ArrayLike

from rbss.core.linalg import column_energies
from rbss.core.types import Array
from rbss.core.validation import check_mixtures
from rbss.spectra.lines import line_curvature, line_width, noise_power, without_artefacts

REACHES = (4, 2, 1, 0.5)  # in line widths: how far apart peaks may be and still move as a group


def align_peaks(X: ArrayLike) -> Array:
    """Move peaks that drift between mixtures back into line, so that X = AS can hold.

    First each spectrum is shifted as a whole, by a fraction of a point if need be. Then each
    group of peaks is moved on its own, by up to about five line widths. A move is made only when
    the data show it: a changing ratio of two neighbouring peaks is not mistaken for drift, and
    spectra that are in line come back unchanged. Peaks that drift across one another stay put.

    Parameters
    ----------
    X : (m, t) array
        One spectrum per row, on an even axis.

    Returns
    -------
    (m, t) array
        The spectra, with each peak at its median position.

    Examples
    --------
    >>> points = np.arange(400)
    >>> X = [1 / (4 + (points - centre) ** 2) for centre in (197, 200, 204)]
    >>> align_peaks(X).argmax(axis=1).tolist()
    [200, 200, 200]
    """
    data = check_mixtures(X, None)
    smooth = without_artefacts(data)
    width = line_width(smooth)
    if len(data) < 2 or not 0 < width < data.shape[1] / 3:
        return data.copy()
    curvature = line_curvature(smooth / np.ptp(smooth), width)
    # Even the rows out, so that a dilute mixture counts too but a blank does not.
    norms = np.linalg.norm(curvature, axis=1, keepdims=True)
    curvature /= norms + 0.2 * norms.max()
    noise = noise_power(curvature, width)
    moves = np.zeros_like(data) + _whole_lags(curvature, width, noise)[:, None]
    for reach in REACHES:
        moves += _peak_lags(_moved(curvature, moves), width, reach * width, noise)
    if not moves.any():
        return data.copy()
    # Interpolation would smear a spike, which is easier to repair while it is one point wide.
    return _moved(smooth, moves) + _moved(data - smooth, moves, order=0)


def _moved(X: Array, lags: Array, order: int = 3) -> Array:
    """Read each row `lags` points further on; `lags` has one column, or one for each point."""
    places = np.arange(X.shape[1]) + lags
    read = scipy.ndimage.map_coordinates
    return np.array(
        [read(x, [u], order=order, mode="nearest") for x, u in zip(X, places, strict=True)]
    )


def _lags(X: Array, most: int) -> Array:
    """Return where each row best matches the rows' common shape, by cross-correlation."""
    rows, shape = np.arange(len(X)), X[np.linalg.norm(X, axis=1).argmax()]
    centre = X.shape[1] - 1
    most = min(max(most, 1), centre - 1)
    for _ in range(2):
        match = scipy.signal.fftconvolve(X, shape[None, ::-1], axes=1)
        best = centre - most + match[:, centre - most : centre + most + 1].argmax(axis=1)
        left, top, right = (match[rows, best + step] for step in (-1, 0, 1))
        bend = np.maximum(2 * top - left - right, np.abs(right - left))  # of a parabola
        lags: Array = best - centre + (right - left) / np.where(bend > 0, 2 * bend, np.inf)
        lags[top <= 1e-9 * top.max()] = 0
        shape = _moved(X, lags[:, None], order=1).sum(axis=0)
    return lags


def _windows(X: Array, width: float) -> Array:
    """Cut the rows into windows of eight line widths: shape (windows, m, points)."""
    thinned = X[:, :: max(int(width / 3), 1)]
    size = int(8 * width / max(int(width / 3), 1))
    padded = np.pad(thinned, ((0, 0), (0, -thinned.shape[1] % size)))
    return padded.reshape(len(X), -1, size).swapaxes(0, 1)


def _floors(windows: Array, noise: Array) -> Array:
    """Return the energy below which a direction of each window is noise or misfit."""
    floors: Array = 4 * noise.mean() * sum(windows.shape[1:]) + 1e-3 * (windows**2).sum(axis=(1, 2))
    return floors[:, None]


def _soft_ranks(windows: Array, noise: Array) -> Array:
    """Return log det(I + W W' / floor) for each window W, which counts its compounds smoothly."""
    energies = np.linalg.svd(windows, compute_uv=False) ** 2
    ranks: Array = np.log1p(energies / _floors(windows, noise)).sum(axis=1)
    return ranks


def _whole_lags(curvature: Array, width: float, noise: Array) -> Array:
    """Return one lag per spectrum: those that leave the fewest compounds in each window.

    Matching each spectrum to the mean would be biased wherever the composition differs.
    """
    still = np.zeros(len(curvature))
    before = _soft_ranks(_windows(curvature, width), noise)
    outline = np.sqrt(np.maximum(curvature - 3 * np.sqrt(noise)[:, None], 0))
    near, far = (_lags(outline, most) for most in (int(2 * width), curvature.shape[1] // 10))
    starts = [still] + [new for old, new in pairwise([still, near, far]) if np.ptp(new - old) > 1]
    candidates = [_descend(curvature, start, width, noise) for start in starts]
    ranks = [_soft_ranks(_windows(_moved(curvature, c[:, None]), width), noise) for c in candidates]
    lags, after = min(zip(candidates, ranks, strict=True), key=lambda pair: pair[1].sum())
    moved = _moved(curvature, lags[:, None])
    gains = (before - after)[np.maximum(before, after) > 3]
    if len(gains) < 3:  # too few windows to outvote a pair of overlapping bands
        return lags if _is_drift(curvature, moved, width, noise) else still
    agreed = (gains > 0.1).mean() > 0.25 and gains.sum() > 2 * -gains[gains < 0].sum()
    # Merging the bands of two compounds simplifies windows, but not the spectra as a whole.
    # Windows of high rank are artefacts, and must not decide this.
    ordinary = after <= np.quantile(after[np.maximum(before, after) > 3], 0.7)
    wholes = np.stack([np.hstack([*_windows(X, width)[ordinary]]) for X in (curvature, moved)])
    return lags if agreed and np.diff(_soft_ranks(wholes, 0 * noise))[0] < 0 else still


def _descend(curvature: Array, lags: Array, width: float, noise: Array) -> Array:
    """Lower the sum of the soft ranks by reweighted Gauss-Newton steps."""
    for _ in range(20):
        moved = _moved(curvature, lags[:, None])
        windows, slopes = _windows(moved, width), _windows(np.gradient(moved, axis=1), width)
        strong = np.argsort(-(windows**2).sum(axis=(1, 2)))[:100]
        hessian, gradient = np.zeros((len(lags), len(lags))), np.zeros(len(lags))
        for W, slope, floor in zip(
            windows[strong], slopes[strong], _floors(windows[strong], noise), strict=True
        ):
            U, values, _ = np.linalg.svd(W, full_matrices=False)
            weights = (np.eye(len(W)) - U * (values**2 / (values**2 + floor)) @ U.T) / floor
            hessian += weights * (slope @ slope.T)
            gradient += (weights @ W * slope).sum(axis=1)
        # Moving all the spectra together changes nothing, so that direction is left out.
        centring = np.eye(len(lags)) - 1 / len(lags)
        step = np.linalg.lstsq(centring @ hessian @ centring, centring @ gradient, rcond=1e-6)[0]
        lags = lags - np.clip(step, -width / 2, width / 2)
        if np.abs(step).max() < 1e-3 * width:
            break
    return lags - np.median(lags)


def _peak_lags(curvature: Array, width: float, reach: float, noise: Array) -> Array:
    """Return a lag for every point, which moves each group of peaks that drifts as one."""
    m, t = curvature.shape
    envelope = scipy.ndimage.gaussian_filter1d(np.linalg.norm(curvature, axis=0), reach)
    cuts = [0, *scipy.signal.find_peaks(-envelope)[0], t]
    moves, gram = np.zeros((m, t)), curvature @ curvature.T
    for start, stop in pairwise(cuts):
        group = curvature[:, start:stop]
        present = group.max(axis=1) > 6 * noise**0.5
        if present.sum() < 2 or stop - start < 3 * width:
            continue
        lags = _lags(group[present], (stop - start) // 2)
        lags -= np.median(lags)
        # The lag fades out towards both cuts, so that the spectrum stays continuous.
        inside = np.minimum(np.arange(stop - start), np.arange(stop - start)[::-1])
        fading = np.zeros_like(group)
        fading[present] = np.clip(lags[:, None], -0.75 * inside, 0.75 * inside)
        if _is_drift(group, _moved(group, fading), width, noise) and _is_foreign(group, gram):
            moves[:, start:stop] = fading
    return moves


def _is_drift(before: Array, after: Array, width: float, noise: Array) -> bool:
    """Tell whether one shape that moves explains the rows better than two compounds that do not."""
    t = before.shape[1]

    def misfit(rows: Array, rank: int) -> float:
        """Return the share of the energy that neither `rank` shapes nor noise explain."""
        U, values, _ = np.linalg.svd(rows, full_matrices=False)
        of_noise = noise @ (1 - column_energies(U[:, :rank].T)) * (t - rank * width)
        return max(float((values[rank:] ** 2).sum() - of_noise), 0) / float((values**2).sum())

    if not after.any():
        return False
    doubt = np.sqrt(2 * t * width * noise @ noise) / (before**2).sum()
    moving, one, two = misfit(after, 1) + doubt, misfit(before, 1), misfit(before, 2)
    # A peak seen at only two places has rank two as well; it must then fit almost perfectly,
    # and the more so the more spectra there are to show a third place.
    return bool(moving < min(max(0.5 * two, 0.4 * one**2 / len(before)), 0.1))


def _is_foreign(group: Array, gram: Array) -> bool:
    """Tell whether the compounds seen in the rest of the spectra fail to explain a group."""
    own = group @ group.T
    powers, axes = np.linalg.eigh(gram - own)
    spare = axes[:, powers <= 1e-3 * powers[-1]]
    beyond_one_shape = np.linalg.eigvalsh(own)[:-1].sum()
    return bool(((spare.T @ group) ** 2).sum() >= 0.2 * beyond_one_shape * spare.size / own.size)
