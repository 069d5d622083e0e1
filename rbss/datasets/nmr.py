"""Mixtures of simulated proton NMR spectra, with blocks of artefacts."""

import csv
from collections.abc import Sequence
from importlib.resources import files
from itertools import product

import numpy as np
import scipy

from rbss.core.linalg import unit_columns
from rbss.core.types import Array
from rbss.core.validation import check_choice, check_count, check_positive
from rbss.datasets.problem import Problem, at_level, check_range, noise_below, observe

COMPOUNDS = ("cholesterol", "folic acid", "adenosine", "oleic acid", "menthone", "sucrose")
SPECTROMETER_MHZ = 400.0
HIGHEST_PPM = 10.0


def multiplet(shift: float, couplings: Sequence[float]) -> Array:
    """Return the ppm of a first-order multiplet's equal lines: each coupling splits all in two."""
    offsets = [sum(halves) for halves in product(*((-j / 2, j / 2) for j in couplings))]
    return np.array([shift + offset / SPECTROMETER_MHZ for offset in offsets])


def broaden(sticks: Array, width: float) -> Array:
    """Convolve each row with a Laplacian kernel of unit area and this full width at half height."""
    reach = min(int(20 * width), sticks.shape[1])
    kernel = 2.0 ** (-2 * np.abs(np.arange(-reach, reach + 1)) / width)
    lines: Array = scipy.ndimage.convolve1d(sticks, kernel / kernel.sum(), mode="constant")
    return lines


def compound_spectra(
    compounds: Sequence[str] = COMPOUNDS, n_samples: int = 8192, width: float = 3.0
) -> tuple[Array, Array]:
    """Simulate 400 MHz proton spectra, from tables that are model-written and approximate.

    They look like the compounds' spectra, and are no reference for assigning real ones. Lines
    are Laplacian, `width` samples wide at half height. Returns the axis (t,), falling from 10 to
    0 ppm, and the spectra (n, t), each of which sums to the number of protons in its table.

    Examples
    --------
    >>> ppm, spectra = compound_spectra(["menthone"])
    >>> round(spectra.sum())
    18
    """
    check_count(len(compounds), "The number of compounds")
    check_count(n_samples, "n_samples", least=32)
    check_positive(width, "width")
    table = files("rbss.datasets").joinpath("proton_shifts.csv").read_text("utf-8").splitlines()
    rows = list(csv.DictReader(line for line in table if not line.startswith("#")))
    sticks = np.zeros((len(compounds), n_samples))
    for spectrum, compound in zip(sticks, compounds, strict=True):
        check_choice(compound, "Each compound", COMPOUNDS)
        for row in (row for row in rows if row["compound"] == compound):
            lines = multiplet(float(row["ppm"]), [float(j) for j in row["couplings_hz"].split()])
            positions = np.rint((1 - lines / HIGHEST_PPM) * (n_samples - 1)).astype(int)
            np.add.at(spectrum, positions, int(row["protons"]) / len(lines))
    return np.linspace(HIGHEST_PPM, 0, n_samples), broaden(sticks, width)


def make_nmr(
    n_channels: int = 10,
    n_samples: int = 8192,
    *,
    compounds: Sequence[str] = COMPOUNDS,
    width: float = 3.0,
    n_blocks: int = 10,
    block_length: int = 20,
    outlier_scale: float = 1.0,
    snr_db: float = 60.0,
    random_state: int | None = 0,
) -> Problem:
    """Simulate corrupted NMR spectra of mixtures (rAMCA paper, section V-G).

    The sources are `compound_spectra`, scaled to unit norm, and A is uniform and positive.
    `n_blocks` separate runs of `block_length` samples hold Gaussian artefacts, broadened like the
    lines, with ``|O| = outlier_scale * n_blocks * |AS| / n``. `outlier_mask` marks those runs;
    their tails reach a few widths further. The noise lies `snr_db` below AS.

    Examples
    --------
    >>> make_nmr()
    Problem(6 sources, 10 channels, 200 of 8192 samples corrupted)
    """
    check_count(n_channels, "n_channels")
    check_count(n_blocks, "n_blocks", least=0)
    check_count(block_length, "block_length")
    check_range(0, np.inf, outlier_scale=outlier_scale)
    axis, spectra = compound_spectra(compounds, n_samples, width)
    if n_blocks * block_length > n_samples:
        raise ValueError(f"{n_blocks} blocks of {block_length} do not fit in {n_samples} samples.")
    for_a, for_o, for_n = np.random.default_rng(random_state).spawn(3)
    sources = unit_columns(spectra.T).T
    mixing = unit_columns(for_a.random((n_channels, len(sources))))
    signal = mixing @ sources

    blocks = for_o.choice(n_samples // block_length, n_blocks, replace=False)
    mask = np.isin(np.arange(n_samples) // block_length, blocks)
    size = outlier_scale * n_blocks * float(np.linalg.norm(signal)) / len(sources)
    outliers = at_level(broaden(for_o.standard_normal(signal.shape) * mask, width), size)

    noise_level = noise_below(signal, snr_db)
    X = observe(mixing, sources, outliers, noise_level, for_n)
    return Problem(
        X, mixing, sources, outliers, mask & (size > 0), noise_level, axis, tuple(compounds)
    )
