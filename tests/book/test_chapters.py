"""What every chapter promises: its structure, its stored outputs, and parameters that matter."""

import ast
import re
from pathlib import Path

import nbformat
import papermill
import pytest
import yaml

ROOT = Path(__file__).resolve().parents[2]
CHAPTERS = sorted((ROOT / "notebooks").glob("*.ipynb"))
# A report on the reader's files, and a table of verdicts.
NOT_LESSONS = {"your_data", "claims"}
LESSONS = [path for path in CHAPTERS if path.stem not in NOT_LESSONS]
every_chapter = pytest.mark.parametrize("path", CHAPTERS, ids=lambda path: path.stem)


def cells(path, kind):
    return [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == kind]


def checked(code_cells):
    return [cell for cell in code_cells if "# NBVAL_CHECK_OUTPUT" in cell.source]


def printed(code_cells):
    return [
        "".join(o.get("text") or o.get("data", {}).get("text/plain", "") for o in cell.outputs)
        for cell in checked(code_cells)
    ]


def test_every_chapter_is_in_the_table_of_contents():
    parts = yaml.safe_load((ROOT / "_toc.yml").read_text("utf-8"))["parts"]
    listed = {chapter["file"] for part in parts for chapter in part["chapters"]}
    assert {f"notebooks/{path.stem}" for path in CHAPTERS} <= listed


@every_chapter
def test_parameters_come_first_and_are_checked(path):
    code = cells(path, "code")
    assert "parameters" in code[0].metadata.get("tags", [])
    names = {
        node.id
        for node in ast.walk(ast.parse(code[0].source))
        if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
    }
    assert "seed" in names
    assert set(papermill.inspect_notebook(str(path))) == names, "papermill misreads a parameter"
    assert any("check_parameters()" in cell.source for cell in code[1:3])


@every_chapter
def test_outputs_are_stored_for_nbval_and_nothing_else(path):
    code = cells(path, "code")
    assert len(checked(code)) >= 2
    assert all(cell.outputs and cell.execution_count for cell in checked(code))
    assert not any(cell.outputs for cell in code if cell not in checked(code))
    assert "image/png" not in {k for c in code for o in c.outputs for k in o.get("data", {})}
    assert path.stat().st_size < 100_000


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_lesson_has_objectives_prose_a_checked_step_and_solved_exercises(path):
    prose = "\n".join(cell.source for cell in cells(path, "markdown"))
    assert prose.startswith("# ")
    assert "\n## Objectives" in prose
    assert len(re.findall(r"[A-Za-z]{2,}|\b[aA]\b", re.sub(r"\$+[^$]+\$+", "", prose))) >= 1200
    assert any("assert" in cell.source for cell in cells(path, "code"))
    exercises = re.findall(r"\{exercise\}.*\n:label: (\S+)", prose)
    assert len(exercises) >= 2
    assert re.findall(r"\{solution-start\} (\S+)\n:class: dropdown", prose) == exercises


@every_chapter
def test_another_seed_and_smaller_sizes_move_the_results(path, tmp_path):
    small = nbformat.read(path, as_version=4).metadata.rbss.small
    run = papermill.execute_notebook(
        path, tmp_path / path.name, {**small, "seed": 11}, cwd=path.parent, progress_bar=False
    )
    code = [cell for cell in run.cells if cell.cell_type == "code"]
    assert printed(code) != printed(cells(path, "code"))
    figures = [o for cell in code for o in cell.outputs if "image/png" in o.get("data", {})]
    assert figures
    assert all(figure.metadata.get("image/png", {}).get("alt") for figure in figures)


def test_a_mistyped_parameter_stops_a_chapter_before_it_computes(tmp_path):
    output = tmp_path / "out.ipynb"
    with pytest.raises(papermill.PapermillExecutionError, match="no parameter 'sead'"):
        papermill.execute_notebook(ROOT / "notebooks/ramca.ipynb", output, {"sead": 1})
    assert not any(printed(cells(output, "code")))
