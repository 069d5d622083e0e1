"""Write the chapters without their solutions or outputs, for a class or for each student.

With --students, each student gets a folder of notebooks with a seed of their own, which follows
from the name alone and is listed in seeds.csv.
"""

import argparse
import csv
import re
import tempfile
import zlib
from pathlib import Path

import nbformat
import papermill

CHAPTERS = Path(__file__).resolve().parents[1] / "notebooks"
EXERCISE = re.compile(r"(`{3,})\{exercise\}(.*?)\n(?::.*?\n)*(.*)\1", re.DOTALL)


def without_solutions(path):
    """The chapter with an empty cell for each solution, and exercises in plain Markdown."""
    notebook = nbformat.read(path, as_version=4)
    cells, in_solution, exercises = [], False, 0
    for cell in notebook.cells:
        in_solution |= "{solution-start}" in cell.source
        if "{solution-end}" in cell.source:
            in_solution = False
            cells.append(nbformat.v4.new_code_cell("# Your answer"))
        elif not in_solution:
            if cell.cell_type == "code":
                cell.outputs, cell.execution_count = [], None
                cell.source = cell.source.replace("# NBVAL_CHECK_OUTPUT\n", "")
            elif match := EXERCISE.search(cell.source):
                exercises += 1
                heading = f"### Exercise {exercises}" + (f":{match[2]}" if match[2] else "")
                cell.source = cell.source.replace(match[0], f"{heading}\n\n{match[3].strip()}")
            cells.append(cell)
    notebook.cells = cells
    return notebook


def write_variants(chapters, folder, seeds):
    with tempfile.TemporaryDirectory() as scratch:
        for path in chapters:
            blank = Path(scratch, path.name)
            nbformat.write(without_solutions(path), blank)
            for student, seed in seeds.items():
                (folder / student).mkdir(exist_ok=True)
                variant = folder / student / path.name
                papermill.execute_notebook(blank, variant, {"seed": seed}, prepare_only=True)
    with (folder / "seeds.csv").open("w", newline="", encoding="utf-8") as table:
        csv.writer(table).writerows([("student", "seed"), *seeds.items()])


def main():
    known = sorted(path.stem for path in CHAPTERS.glob("*.ipynb"))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="a new or empty folder to write into")
    parser.add_argument("--chapters", nargs="+", choices=known, default=known, metavar="NAME")
    parser.add_argument("--students", nargs="+", default=[], metavar="NAME")
    arguments = parser.parse_args()
    folder, students = arguments.folder, arguments.students
    if folder.is_file() or any(folder.glob("*")):
        parser.error(f"{folder} already holds something, which may be a student's work.")
    for student in students:
        if not re.fullmatch(r"\w[\w .'-]*", student):
            parser.error(f"{student!r} cannot name a folder: use letters, digits and spaces.")
    if len({student.casefold() for student in students}) < len(students):
        parser.error("Two students have the same name, and would get the same seed.")

    folder.mkdir(parents=True, exist_ok=True)
    chapters = [CHAPTERS / f"{name}.ipynb" for name in arguments.chapters]
    if students:
        # Halved to leave room for chapters that count on from the seed within 32 bits.
        write_variants(chapters, folder, {s: zlib.crc32(s.encode()) // 2 for s in students})
    else:
        for path in chapters:
            nbformat.write(without_solutions(path), folder / path.name)
    print(f"Wrote {len(chapters) * max(len(students), 1)} notebooks to {folder}")


if __name__ == "__main__":
    main()
