import csv
from pathlib import Path

import numpy as np
import papermill
import pytest

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "your_data.ipynb"


def run(folder, **parameters):
    papermill.execute_notebook(NOTEBOOK, None, parameters, cwd=folder, progress_bar=False)


def test_from_files_to_amounts_with_parameters_given_as_text(mixtures, tmp_path):
    X, A = mixtures(shift=1)
    for i, x in enumerate(X):
        np.savetxt(tmp_path / f"run{5 * i}.txt", np.c_[np.arange(len(x)), x])
    run(tmp_path, paths="run*.txt", keep="[50, 1850]", exclude="450:550,850:950")
    with open(tmp_path / "output/report/amounts.csv", encoding="utf-8-sig") as file:
        rows = np.array(list(csv.reader(file))[1:])
    assert rows[:, 0].tolist() == [f"run{5 * i}" for i in range(6)]
    found, planted = rows[:, 1::3].astype(float), A / A.max(axis=0)
    np.testing.assert_allclose(sorted(found.T.tolist()), sorted(planted.T.tolist()), atol=0.02)


def test_a_wrong_path_fails_in_one_sentence(tmp_path):
    with pytest.raises(papermill.PapermillExecutionError) as failure:
        run(tmp_path, paths="absent")
    assert failure.value.evalue == "There is no file or folder 'absent'."
    assert not any(tmp_path.iterdir())
