import numpy as np
import pytest

from rbss import Spectra, metrics

FLAT = Spectra(np.arange(-5, 11), np.ones((2, 16)))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (([1, 3, 2], np.ones((2, 3))), "rise or fall"),
        (([1, 2, 3], np.ones((3, 2))), r"intensities\.T"),
        (([1, 2], [[1, np.nan]]), "NaN"),
        (([1, 2], np.ones((2, 2)), "ab"), "one name for each"),
    ],
)
def test_constructor_refuses(arguments, message):
    with pytest.raises(ValueError, match=message):
        Spectra(*arguments)


@pytest.mark.parametrize(
    "ranges",
    ["-3:-2, 7:8", "-2--3; 7-8", "[[-3, -2], [8, 7]]", "-3 to -2 7 to 8", [(-3, -2), (7, 8)]],
)
def test_ways_to_write_ranges(ranges):
    assert FLAT.select(ranges).axis.tolist() == [-3, -2, 7, 8]
    assert FLAT.select((-4, 0), ranges).axis.tolist() == [-4, -1, 0]


@pytest.mark.parametrize("ranges", ["4,6:5,0", "4", "water", [1, 2, 3], "20:30", "1.2:1.4"])
def test_bad_ranges(ranges):
    with pytest.raises(ValueError, match=r"must be ranges|lies outside|leave nothing"):
        FLAT.select(ranges)


def test_a_cut_across_sloping_baselines_makes_no_peak(mixtures):
    X, A = mixtures()
    axis = np.arange(X.shape[1])[::-1]
    X += np.outer([3, -1, 4, 1, -5, 2], axis / 10_000)
    X[:, 900:1000] += np.outer([3, 1, 4, 1, 5, 9], np.hanning(100))  # the solvent
    spectra = Spectra(axis, X).select(exclude=(850, 1250))
    result = spectra.separate(3)
    assert spectra.gaps == [649]
    assert result.sources.shape == (3, len(spectra.axis))
    assert metrics.column_angles(result.mixing, A).max() < 1
    assert not result.outliers[:, 630:670].any()
