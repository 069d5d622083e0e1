import numpy as np
import pandas as pd
import pytest

from rbss.experiments import performance_profile, summarise
from rbss.experiments.figures import plot_sweep

RUNS = pd.DataFrame(
    {
        "method": ["a"] * 4 + ["b (tuned)"] * 4,
        "x": 1,
        "run": [0, 1, 2, 3] * 2,
        "seed": [5, 6, 7, 8] * 2,
        "delta_a": [1, 4, 9, np.inf, 3, 2, 8, np.inf],
        "recovered": [True, True, False, False, True, False, False, False],
        "source_db": [30, 20, 10, np.nan] * 2,
    }
)


def test_failed_runs_count_as_the_worst():
    assert summarise(RUNS).loc["a", ["q1", "median", "q3"]].tolist() == [1, 4, 9]
    decibels = summarise(RUNS, score="source_db")
    assert decibels.loc["a", ["q1", "median", "q3"]].tolist() == [-np.inf, 10, 20]


def test_the_interval_solves_wilsons_equation():
    row = summarise(RUNS, "x").loc["b (tuned)", 1]
    for p in row.low, row.high:
        assert abs(0.25 - p) / np.sqrt(p * (1 - p) / 4) == pytest.approx(1.96, abs=1e-3)


def test_only_a_method_that_recovered_sets_the_best_error():
    profile = performance_profile(RUNS, [1, 3, 1e9])
    assert profile.to_dict("list") == {"a": [0.5, 0.5, 0.5], "b (tuned)": [0.25, 0.5, 0.5]}


def test_the_figure_shows_medians_and_owns_up_to_tuning():
    figure = plot_sweep(RUNS, "x", "x")
    assert [line.get_ydata()[0] for line in figure.axes[0].lines] == [4, 3]
    assert [text.get_text() for text in figure.legends[0].texts] == ["a", "b, tuned on true A"]
