"""The commands for teachers and for maintainers."""

import csv
import runpy
import subprocess
import sys
from pathlib import Path

import nbformat
import papermill
import pytest

ROOT = Path(__file__).resolve().parents[2]
CHAPTERS = sorted((ROOT / "notebooks").glob("*.ipynb"))
refresh = runpy.run_path(str(ROOT / "scripts" / "refresh_outputs.py"))


def sources(notebook):
    return [cell.source for cell in notebook.cells]


def student_notebooks(*arguments):
    command = [sys.executable, ROOT / "scripts" / "student_notebooks.py", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def test_students_get_every_exercise_and_no_solution_or_output(tmp_path):
    assert student_notebooks(tmp_path).returncode == 0
    for path in CHAPTERS:
        full = sources(nbformat.read(path, as_version=4))
        blank = nbformat.read(tmp_path / path.name, as_version=4)
        starts = [i for i, source in enumerate(full) if "{solution-start}" in source]
        ends = [i for i, source in enumerate(full) if "{solution-end}" in source]
        solutions = {s for i, j in zip(starts, ends, strict=True) for s in full[i : j + 1]}
        assert not solutions & set(sources(blank))
        assert sum("### Exercise" in source for source in sources(blank)) == len(starts)
        assert not any(cell.get("outputs") for cell in blank.cells)


def test_each_student_gets_a_notebook_that_runs_with_their_own_seed(tmp_path):
    student_notebooks(tmp_path, "--chapters", "primer", "--students", "ada", "Émile B")
    with (tmp_path / "seeds.csv").open(encoding="utf-8") as table:
        seeds = {row["student"]: int(row["seed"]) for row in csv.DictReader(table)}
    assert seeds["ada"] != seeds["Émile B"]
    notebook = nbformat.read(tmp_path / "ada" / "primer.ipynb", as_version=4)
    notebook.cells.append(nbformat.v4.new_code_cell("print(seed)"))
    run = papermill.execute_notebook(notebook, tmp_path / "run.ipynb", progress_bar=False)
    assert int(run.cells[-1].outputs[0].text) == seeds["ada"]


def test_students_work_is_never_overwritten(tmp_path):
    (tmp_path / "primer.ipynb").write_text("my answers")
    assert "already holds" in student_notebooks(tmp_path).stderr
    assert (tmp_path / "primer.ipynb").read_text() == "my answers"


@pytest.mark.parametrize("students", [["a/b"], ["ada", "Ada"]])
def test_unusable_names_are_refused_before_anything_is_written(tmp_path, students):
    assert student_notebooks(tmp_path / "class", "--students", *students).returncode == 2
    assert not any(tmp_path.iterdir())


@pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)
def test_chapter_says_how_to_get_rbss_from_the_configured_address(path):
    notebook = nbformat.read(path, as_version=4)
    before = sources(notebook)
    refresh["add_setup_cells"](notebook, refresh["repository_url"]())
    assert sources(notebook) == before, "run scripts/refresh_outputs.py --no-run"


def test_an_address_adds_a_colab_cell_and_removing_it_takes_the_cell_away():
    notebook = nbformat.read(CHAPTERS[0], as_version=4)
    refresh["add_setup_cells"](notebook, "")
    without = sources(notebook)
    refresh["add_setup_cells"](notebook, "https://example.org/some/book")
    code = [cell for cell in notebook.cells if cell.cell_type == "code"]
    assert "parameters" in code[0].metadata.tags
    assert "https://example.org/some/book" in code[1].source
    refresh["add_setup_cells"](notebook, "")
    assert sources(notebook) == without
