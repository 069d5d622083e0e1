import signal
import subprocess
import sys
from functools import partial

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

from rbss import metrics, separate
from rbss.datasets import make_sparse
from rbss.experiments import sweep

SMALL = {"n_sources": [2], "n_channels": [3], "n_samples": [400]}
GRID = {**SMALL, "outlier_share": [0, 0.1]}
METHODS = ["ramca", "fastica", "oracle"]
quiet_sweep = partial(sweep, runs=3, progress=False)


@pytest.fixture(autouse=True)
def in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def assert_same(first, second):
    pd.testing.assert_frame_equal(
        first.drop(columns="seconds"), second.drop(columns="seconds"), check_exact=True
    )


def test_a_row_can_be_reproduced_from_its_seed(tmp_path):
    table = quiet_sweep(GRID, METHODS)
    assert len(table) == 2 * 3 * 3
    assert table.seed.nunique() == 2 * 3
    assert (table.seconds > 0).all()
    row = table.query("method == 'ramca'").iloc[-1]
    problem = make_sparse(2, 3, 400, outlier_share=0.1, random_state=row.seed)
    result = separate(problem.X, 2, method="ramca", random_state=row.seed + 1)
    assert row.delta_a == pytest.approx(metrics.delta_a(result.mixing, problem.mixing))
    assert not list(tmp_path.iterdir())
    assert not set(table.seed) & set(quiet_sweep(GRID, ["oracle"], seed=1).seed)


def test_order_and_company_do_not_change_a_row():
    keys = ["outlier_share", "method", "run"]
    other = {"outlier_share": np.array([0.3, 0.1, 0.0, 0.1]), **SMALL}
    larger = quiet_sweep(other, METHODS[::-1], runs=4).query("outlier_share < 0.2 and run < 3")
    tables = quiet_sweep(GRID, METHODS), larger
    assert_same(*(table.sort_values(keys, ignore_index=True) for table in tables))


def test_workers_do_not_change_the_table():
    methods = {"ramca": "ramca", "own": lambda X, n: np.linalg.svd(X)[0][:, :n]}
    assert_same(quiet_sweep(GRID, methods), quiet_sweep(GRID, methods, n_jobs=2))


def test_a_dask_cluster_gives_the_same_table():
    methods = {"ramca": "ramca", "fastica": "fastica", "own": lambda X, n: X[:, :n]}
    private = {"host": "127.0.0.1", "dashboard_address": None}
    with (
        LocalCluster(n_workers=2, threads_per_worker=1, **private) as cluster,
        Client(cluster) as client,
        joblib.parallel_config(backend="dask"),
    ):
        table = quiet_sweep(GRID, methods)
        assert client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks) >= len(table)
    assert_same(table, quiet_sweep(GRID, methods))


@pytest.mark.parametrize(
    ("method", "error"),
    [
        (lambda X, n: 1 / 0, "ZeroDivisionError"),
        (lambda X, n: np.full((3, n), np.nan), "NaN"),
        (lambda X, n: X.T, "same channels"),
    ],
)
def test_a_failure_is_a_row(method, error):
    table = quiet_sweep(GRID, {"bad": method, "oracle": "oracle"}).set_index("method")
    assert len(table.loc["bad"]) == 6
    assert table.error["bad"].str.contains(error).all()
    assert np.isinf(table.delta_a["bad"]).all() and not table.recovered["bad"].any()
    assert table.recovered["oracle"].all() and (table.error["oracle"] == "").all()


def test_a_readers_generator_and_bound_options_are_respected():
    def problem(kind, random_state):
        return make_sparse(2, 3, 400, outlier_pattern=kind, random_state=random_state)

    def method(X, n, truth, domain):
        assert domain == "dct"
        return truth.mixing

    table = quiet_sweep(
        {"kind": ["entries"]}, {"a": partial(method, domain="dct")}, problem=problem
    )
    assert table.recovered.all() and set(table.kind) == {"entries"}


SCRIPT = """
import os
from pathlib import Path
from rbss import ramca
from rbss.experiments import sweep

def method(X, n):
    with open("calls", "a") as calls:
        calls.write(".")
    if len(Path("calls").read_text()) == 4:
        os.kill(os.getpid(), int(os.environ["SIGNAL"]))
    return ramca(X, n).mixing

sweep({grid}, dict(ramca=method), runs=3).to_pickle("table")
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("name", ["SIGKILL", "SIGINT"])
def test_a_sweep_killed_half_way_resumes(name, tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNAL", str(int(getattr(signal, name))))
    script = SCRIPT.format(grid=GRID)
    run = partial(subprocess.run, [sys.executable, "-c", script], capture_output=True, text=True)
    assert run().returncode != 0
    resumed = run(check=True)
    assert "3/6" in resumed.stderr and "6/6" in resumed.stderr
    assert len((tmp_path / "calls").read_text()) == 6 + 1, "only the killed run is repeated"
    unbroken = quiet_sweep(GRID, {"ramca": lambda X, n: separate(X, n, method="ramca").mixing})
    assert_same(pd.read_pickle("table"), unbroken)
    assert not list(tmp_path.glob("*.sqlite"))


def test_a_checkpoint_is_reused_for_the_same_settings_only():
    def run(grid=GRID, method="fastica", **options):
        return quiet_sweep(grid, {"label": method}, **options)

    first = run(checkpoint="runs")
    pd.testing.assert_frame_equal(first, run(checkpoint="runs"), check_exact=True)
    for change in (
        {"seed": 1},
        {"method": "picard"},
        {"domain": "dct"},
        {"grid": {**GRID, "noise_level": [1]}},
        {"problem": partial(make_sparse, activation=0.2)},
    ):
        assert_same(run(checkpoint="runs", **change), run(**change))


def test_another_file_is_not_taken_for_a_checkpoint(tmp_path):
    (tmp_path / "notes.txt").write_text("Precious. " * 20)
    with pytest.raises(ValueError, match="name another checkpoint"):
        quiet_sweep(GRID, METHODS, checkpoint="notes.txt")
    assert (tmp_path / "notes.txt").read_text() == "Precious. " * 20


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"grid": {"n_sources": 2}}, "lists"),
        ({"grid": []}, "must have a point"),
        ({"grid": {"seed": [1]}}, "no key among"),
        ({"methods": "gmca"}, "list of names"),
        ({"methods": [len]}, "list of names"),
        ({"methods": ["gmac"]}, "one of"),
        ({"runs": 0}, "runs must"),
        ({"domain": "fourier"}, "domain must"),
    ],
)
def test_bad_arguments_are_refused(change, cause):
    with pytest.raises(ValueError, match=cause):
        sweep(**{"grid": GRID, "methods": METHODS, **change})


def test_a_mistyped_grid_key_stops_the_sweep_and_leaves_no_file(tmp_path):
    with pytest.raises(TypeError, match="outlier_shar"):
        quiet_sweep({"outlier_shar": [0.1]}, METHODS)
    assert not list(tmp_path.iterdir())
