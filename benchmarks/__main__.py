"""Measure the package beside its peers, and write the tables of the book's performance page."""

import argparse
import os
import platform
import warnings
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks import accuracy, coding, interfaces

TABLES = {
    "regimes": accuracy.regimes,
    "functions": interfaces.functions,
    "notebooks": interfaces.notebooks,
    "scale": interfaces.scale,
    "imports": interfaces.imports,
    "coding": coding.speed,
    "coding_memory": coding.memory,
}


def three_figures(value):
    return np.format_float_positional(value, 3, fractional=False, trim="-")


def machine(_):
    cores = f"{os.cpu_count()} cores, {platform.machine()}, {platform.system()}"
    packages = ("rbss", "numpy", "scipy", "scikit-learn", "spams-bin")
    yield {"Machine": cores, "Python": platform.python_version()} | {
        p: version(p) for p in packages
    }


parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
parser.add_argument("folder", type=Path, help="where to write; the book reads data/benchmarks")
parser.add_argument("--only", nargs="+", choices=TABLES, default=list(TABLES), metavar="TABLE")
parser.add_argument("--quick", action="store_true", help="fewer runs and smaller sizes")
arguments = parser.parse_args()
arguments.folder.mkdir(parents=True, exist_ok=True)
os.environ["OMP_NUM_THREADS"] = "1"  # for the notebooks' kernels
# Failures are counted, and some runs are cut short on purpose.
with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
    for name, rows in ({"machine": machine} | {n: TABLES[n] for n in arguments.only}).items():
        table = pd.DataFrame(rows(arguments.quick))
        table.to_csv(arguments.folder / f"{name}.csv", index=False, float_format=three_figures)
        print(
            f"\n{name}\n{table.to_string(index=False, float_format=three_figures, na_rep='')}",
            flush=True,
        )
