import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import ParameterGrid

from rbss.experiments import STUDIES, load_study, run_study, sweep
from rbss.experiments.__main__ import main

DATA = Path(__file__).resolve().parents[2] / "data" / "experiments"
every_study = pytest.mark.parametrize("name", STUDIES)


@every_study
def test_stored_results_are_complete(name):
    table, study = load_study(name, DATA), STUDIES[name]
    assert table.attrs["settings"]["grid"] == study.grid
    points = {tuple(sorted(point.items())) for point in ParameterGrid(study.grid)}
    assert table.method.value_counts().to_dict() == dict.fromkeys(study.methods, 48 * len(points))
    assert (table.error == "").all()


@every_study
def test_stored_rows_are_what_the_code_gives_today(name, tmp_path):
    table, study = load_study(name, DATA), STUDIES[name]
    point = ParameterGrid(study.grid)[0]
    stored = table[(table[list(point)] == pd.Series(point)).all(axis=1) & (table.run == 0)]
    # A search that ends in a wrong minimum amplifies rounding, so another CPU may find another.
    stored = stored[stored.angle < 1].set_index("method")
    fresh = sweep(
        {key: [value] for key, value in point.items()},
        {label: study.methods[label] for label in stored.index},
        runs=1,
        seed=table.attrs["settings"]["seed"],
        problem=study.problem,
        domain=study.domain,
        checkpoint=tmp_path / "runs",
        progress=False,
    ).set_index("method")
    stale = f"data/experiments is stale: run {table.attrs['command']}"
    assert len(fresh) >= 3 and fresh.seed.tolist() == stored.seed.tolist(), stale
    np.testing.assert_allclose(fresh.delta_a, stored.delta_a, rtol=0.1, err_msg=stale)
    assert fresh.delta_a["oracle"] == pytest.approx(stored.delta_a["oracle"], rel=1e-3), stale


def test_the_command_recomputes_and_keeps_other_methods(tmp_path, capsys):
    command = [str(tmp_path), "--studies", "beta", "--runs", "2", "--jobs", "1"]
    main(command)
    first = load_study("beta", tmp_path)
    first.assign(delta_a=7).to_csv(tmp_path / "beta.csv", index=False)
    main([*command, "--methods", "oracle"])
    partly = load_study("beta", tmp_path)
    assert partly.delta_a.tolist() == first.delta_a.where(first.method == "oracle", 7).tolist()
    main(command)
    assert load_study("beta", tmp_path).delta_a.tolist() == first.delta_a.tolist()
    assert sorted(path.name for path in tmp_path.iterdir()) == ["beta.csv", "beta.json"]
    with pytest.raises(SystemExit):
        main([*command, "--methods", "oracle", "--seed", "1"])
    assert "other settings" in capsys.readouterr().err


def test_another_format_is_refused(tmp_path):
    run_study("beta", tmp_path, runs=1, methods=["oracle"], checkpoint=tmp_path / "runs")
    (tmp_path / "beta.json").write_text(json.dumps({"format_version": 2}))
    with pytest.raises(ValueError, match="format 2"):
        load_study("beta", tmp_path)
