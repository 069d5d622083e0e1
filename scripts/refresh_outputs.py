"""Run chapters, and store them as they are committed.

Only the cells marked ``# NBVAL_CHECK_OUTPUT`` keep their outputs, without images, so that nbval
has something to compare and a diff shows only what changed. The cells that say how to get rbss
are written from the repository's address in _config.yml.
"""

import argparse
import base64
import hashlib
from pathlib import Path

import nbformat
import yaml
from nbclient import NotebookClient

ROOT = Path(__file__).resolve().parents[1]
EVERY_NOTEBOOK = [ROOT / "book" / "intro.ipynb", *sorted((ROOT / "notebooks").glob("*.ipynb"))]
CHECKED = "# NBVAL_CHECK_OUTPUT"
SETUP_TAG = "how-to-run"
KERNEL = {"display_name": "Python 3", "language": "python", "name": "python3"}
COLAB = """\
import sys

repository = "%s"
if "google.colab" in sys.modules:  # Colab starts with this file alone.
    !test -d /content/book || git clone -q --depth 1 {repository} /content/book
    !pip install -q "/content/book[notebooks]"
    %%cd -q /content/book/notebooks"""


def repository_url():
    return yaml.safe_load((ROOT / "_config.yml").read_text("utf-8"))["repository"]["url"]


def add_setup_cells(notebook, url):
    """Say how to run the chapter. Given an address, also let it install rbss on Colab."""
    cells, place = [], 1
    for cell in notebook.cells:
        if SETUP_TAG not in cell.metadata.get("tags", []):
            cells.append(cell)
        elif cell.cell_type == "markdown":
            place = len(cells)
    clone = f"a clone of <{url}>" if url else "a clone of the project"
    note = (
        f"> **To run this notebook** you need `rbss` and its `data/` folder. In {clone}, run "
        '`pip install ".[notebooks]" jupyterlab jupyterlab-myst`, then `jupyter lab`. '
        "Keep a downloaded copy anywhere inside the clone."
    )
    cells.insert(place, nbformat.v4.new_markdown_cell(note, metadata={"tags": [SETUP_TAG]}))
    if url:
        parameters = next(i for i, cell in enumerate(cells) if cell.cell_type == "code")
        tags = {"tags": [SETUP_TAG, "remove-cell"]}
        cells.insert(parameters + 1, nbformat.v4.new_code_cell(COLAB % url, metadata=tags))
    notebook.cells = cells


def normalise(notebook):
    """Drop what differs from run to run, or from editor to editor."""
    own = {"rbss": notebook.metadata["rbss"]} if "rbss" in notebook.metadata else {}
    notebook.metadata = {"kernelspec": KERNEL, "language_info": {"name": "python"}, **own}
    notebook.nbformat_minor = 5
    sources, checked = [], 0
    for cell in notebook.cells:
        repeats = sources.count(cell.source)
        sources.append(cell.source)
        cell.id = hashlib.sha256(f"{repeats}{cell.source}".encode()).hexdigest()[:8]
        cell.metadata = {"tags": cell.metadata["tags"]} if cell.metadata.get("tags") else {}
        if cell.cell_type != "code":
            continue
        if CHECKED not in cell.source:
            cell.outputs, cell.execution_count = [], None
            continue
        # nbval skips a cell that has no execution count.
        cell.execution_count = checked = checked + 1
        for output in cell.outputs:
            output.get("data", {}).pop("image/png", None)
            if "execution_count" in output:
                output.execution_count = checked


def report(notebook, name, folder):
    """Print what the chapter printed, and write its figures where they can be looked at."""
    folder.mkdir(parents=True, exist_ok=True)
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    figures = 0
    for output in outputs:
        data = output.get("data", {})
        if "image/png" in data:
            figures += 1
            path = folder / f"{name}-{figures}.png"
            path.write_bytes(base64.b64decode(data["image/png"]))
            print(f"[{path}]")
        else:
            print(output.get("text", data.get("text/plain", "")).rstrip())


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("notebooks", nargs="*", type=Path, help="default: every chapter")
    parser.add_argument("--no-run", action="store_true", help="keep the stored outputs")
    parser.add_argument("--figures", type=Path, help="save the figures here, and print the text")
    arguments = parser.parse_args()
    for path in arguments.notebooks or EVERY_NOTEBOOK:
        notebook = nbformat.read(path, as_version=4)
        add_setup_cells(notebook, repository_url())
        if not arguments.no_run:
            where = {"metadata": {"path": ROOT / "notebooks"}}
            client = NotebookClient(notebook, kernel_name="python3", resources=where)
            client.coalesce_streams = True
            client.execute()
        if arguments.figures:
            report(notebook, path.stem, arguments.figures)
        normalise(notebook)
        nbformat.write(nbformat.from_dict(notebook), path)
        print(f"Wrote {path}")


if __name__ == "__main__":
    main()
