"""The rules of the architecture page, and the API page's cover."""

import ast
import importlib
import inspect
import pkgutil
import re
import subprocess
import sys
from pathlib import Path

import pytest

import rbss

ROOT = Path(__file__).resolve().parents[2]
LAYERS = [
    {"core"},
    {"separation", "dictionary", "datasets", "metrics"},
    {"experiments", "spectra", "plotting", "estimators", "notebook"},
]
LEVEL = {name: level for level, names in enumerate(LAYERS) for name in names}
PUBLIC = ["rbss"] + [
    f"rbss.{m.name}" for m in pkgutil.iter_modules(rbss.__path__) if m.name != "core"
]


def imports(path):
    for node in ast.walk(ast.parse(path.read_text("utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_imports_point_one_way_and_solvers_cannot_see_the_truth():
    uses = set()
    for path in (ROOT / "rbss").rglob("*.py"):
        part = path.relative_to(ROOT / "rbss").parts[0].removesuffix(".py")
        if part != "__init__":
            names = [name.split(".") for name in imports(path)]
            uses |= {(part, name[1]) for name in names if name[0] == "rbss" and name[1] != part}
    for part, used in uses:
        assert LEVEL[used] <= LEVEL[part] and (used, part) not in uses, f"{part} imports {used}"
    assert not uses & {
        (s, t) for s in ("separation", "dictionary") for t in ("datasets", "metrics")
    }


def test_importing_rbss_loads_only_the_required_dependencies():
    code = (
        "import sys, numpy, scipy.linalg, pywt; before = set(sys.modules); import rbss; "
        "print(*{name.split('.')[0] for name in set(sys.modules) - before})"
    )
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert loaded - sys.stdlib_module_names <= {"rbss", "numpy", "scipy", "pywt"}


def documented():
    """The objects that the API page's directives describe."""
    page = (ROOT / "book" / "api.md").read_text("utf-8")
    for directive, name, options in re.findall(r"\.\. (\S+):: (\S+)\n((?: +:.*\n)*)", page):
        if directive == "automodule":
            module = importlib.import_module(name)
            left_out = re.findall(r"\w+", options.partition(":exclude-members:")[2])
            for member in set(module.__all__) - set(left_out):
                # autodoc finds a constant's comment only in the file that defines it.
                if callable(getattr(module, member)) or not hasattr(module, "__path__"):
                    yield getattr(module, member)
        else:
            yield pkgutil.resolve_name(name) if "." in name else getattr(module, name)


@pytest.mark.parametrize("name", [*PUBLIC, "rbss.spectra.report", "rbss.experiments.figures"])
def test_the_api_page_covers_every_public_name_once(name):
    module, described = importlib.import_module(name), list(documented())
    for member in module.__all__:
        value = getattr(module, member)
        if not inspect.ismodule(value):
            assert sum(value is other for other in described) == 1, member
        if callable(value):
            assert inspect.getdoc(value), member
