import csv

import numpy as np
import pytest
import scipy

from rbss import ConvergenceWarning, Spectra, metrics, read_spectra
from rbss.spectra.report import analyse

NAMES = ["=1+1", r"$\nocommand$", "<b>x</b>", "_a", "@home", "é, ü"]


def spectra_of(X, names=None):
    return Spectra(np.arange(X.shape[1]), X, names, "$^$")


def read(path):
    with open(path, encoding="utf-8-sig", newline="") as file:
        return list(csv.reader(file))


def test_intervals_cover_planted_amounts_under_coloured_noise(mixtures):
    covered, margins = [], []
    for seed in range(6):
        X, A = mixtures(seed=seed, noise=0)
        white = np.random.default_rng(seed).normal(0, 0.01, X.shape)
        report = analyse(spectra_of(X + scipy.ndimage.gaussian_filter1d(white, 1.5)), 3)
        truth = A @ np.abs(metrics.matching(report.separation.mixing, A)).T
        truth *= np.linalg.norm(report.amounts, axis=0)
        covered.append(np.abs(report.amounts - truth) <= report.margins)
        margins.append(report.margins)
    assert np.mean(covered) > 0.9
    assert np.median(margins) < 0.03


def test_fit_files_and_names(mixtures, tmp_path):
    X, _ = mixtures()
    noise = X - mixtures(noise=0)[0]
    X[1, 650] += 20
    report = analyse(spectra_of(X, NAMES), 3)
    assert not report.doubts
    # Three of the six dimensions of the noise are left over.
    expected = 100 * np.linalg.norm(noise) / np.linalg.norm(mixtures()[0]) / np.sqrt(2)
    assert report.lack_of_fit == pytest.approx(expected, rel=0.1)
    fewer, same, more = (row[1] for row in report.alternatives)
    assert fewer > 3 * same > 3 * more

    page = report.write(tmp_path).read_text("utf-8")
    assert "<b>x" not in page
    assert "&lt;b&gt;x" in page
    assert "no absolute scale" in page
    amounts = read(tmp_path / "amounts.csv")
    assert [row[0] for row in amounts[1:]] == ["'=1+1", *NAMES[1:4], "'@home", NAMES[5]]
    rebuilt = np.array(amounts)[1:, 1::3].astype(float)
    rebuilt = rebuilt @ np.array(read(tmp_path / "components.csv")[1:], float).T[1:4]
    np.testing.assert_allclose(rebuilt[:, :600], X[:, :600], atol=0.02)
    assert any(float(a) <= 650 <= float(b) for a, b, *_ in read(tmp_path / "flagged.csv")[1:])


def test_nothing_but_an_earlier_report_is_overwritten(mixtures, tmp_path):
    report = analyse(spectra_of(mixtures()[0]), 3)
    (tmp_path / "fit.csv").write_text("mine")
    with pytest.raises(ValueError, match=r"overwrite .*fit\.csv"):
        report.write(tmp_path)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]

    report.write(tmp_path / "out")
    again = analyse(read_spectra(tmp_path / "out" / "components.csv"), 2)
    with pytest.raises(ValueError, match=r"overwrite .*components\.csv"):
        again.write(tmp_path / "out" / ".." / "out")
    assert report.write(tmp_path / "out").is_file()


@pytest.mark.filterwarnings("ignore::rbss.ConvergenceWarning")
@pytest.mark.parametrize("m", [3, 4])
def test_drift_in_few_mixtures_is_corrected_or_doubted(mixtures, m):
    X, A = mixtures(m, drift=1.5)
    report = analyse(spectra_of(X), 3)
    assert metrics.column_angles(report.separation.mixing, A).max() < 2
    with pytest.warns(ConvergenceWarning):
        report = analyse(spectra_of(X), 3, align=False)
    assert report.summary().startswith("DO NOT TRUST")
