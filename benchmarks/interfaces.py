"""Every method through function, estimator and notebook; then scale, and the cost of importing."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import nbformat
import numpy as np
import papermill
from sklearn.decomposition import FastICA

import rbss
from benchmarks.timing import peak_bytes, seconds, wall_seconds
from rbss.datasets import make_nmr, make_sparse, make_subspaces
from rbss.estimators import RDDR, SparseSeparation
from rbss.separation.api import METHODS

NOTEBOOKS = Path(__file__).resolve().parents[1] / "notebooks"
CHAPTERS = {
    "gmca": "sparse_bss",
    "rgmca": "rgmca",
    "amca, ramca": "ramca",
    "consensus": "consensus",
    "pcp-gmca, beta-ica": "experiments_baselines",
    "rddr": "rddr",
    "rsdsr": "rsdsr",
}


def functions(quick):
    sizes = {"small": 2000, "large": 10_000 if quick else 100_000}
    mixtures = {size: make_sparse(5, 12, t, random_state=11).X for size, t in sizes.items()}
    samples = {size: make_subspaces(t, 128, random_state=11) for size, t in sizes.items()}

    def calls(size):
        X, (Y, D) = mixtures[size], samples[size]
        ica = partial(FastICA(5, random_state=0).fit_transform, X.T)
        yield "FastICA", None, ica
        for method in METHODS:
            estimator = SparseSeparation(5, method=method)
            yield (
                method,
                partial(rbss.separate, X, 5, method=method),
                partial(estimator.fit_transform, X.T),
            )
        for name, lam in (("rddr, λ = 5", 5), ("rddr, the detector", None)):
            yield (
                name,
                partial(rbss.rddr, Y, D, lam=lam),
                partial(RDDR(D.T, lam=lam).fit_transform, Y.T),
            )
        yield "rsdsr, λ = 5", partial(rbss.rsdsr, Y, D, lam=5), None

    for both in zip(*map(calls, sizes), strict=True):
        row = {"Method": both[0][0]}
        for size, (_, *runs) in zip(sizes, both, strict=True):
            for interface, run in zip(("Function", "Estimator"), runs, strict=True):
                row[f"{interface}, {size}"] = 1000 * seconds(run) if run else np.nan
        yield row


def notebooks(quick):
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)

        def run(name, **parameters):
            path = NOTEBOOKS / f"{name}.ipynb"
            execute = partial(papermill.execute_notebook, progress_bar=False, cwd=NOTEBOOKS)
            return wall_seconds(partial(execute, path, folder / "out.ipynb", parameters))

        for methods, name in list(CHAPTERS.items())[: 1 if quick else None]:
            small = nbformat.read(NOTEBOOKS / f"{name}.ipynb", 4).metadata.rbss.small
            yield {
                "Notebook": name,
                "Methods": methods,
                "Small": run(name, **small),
                "Large": run(name),
            }

        row = {"Notebook": "your_data", "Methods": "consensus"}
        for size, (m, t) in {"Small": (8, 4096), "Large": (24, 32_768)}.items():
            p, files = make_nmr(m, t, random_state=11), folder / size
            files.mkdir()
            for i, spectrum in enumerate(p.X):
                np.savetxt(files / f"{i}.csv", np.column_stack([p.axis, spectrum]), delimiter=",")
            row[size] = run("your_data", paths=str(files), output=str(folder / f"{size} report"))
        yield row


def scale(quick):
    for method, domain in (("consensus", "direct"), ("ramca", "direct"), ("consensus", "wavelet")):
        row = {"Method": method, "Domain": domain}
        for t in (20_000, 200_000) if quick else (20_000, 200_000, 1_000_000):
            p = make_sparse(6, 10, t) if domain == "direct" else make_nmr(10, t, width=t / 5000)
            run = partial(rbss.separate, p.X, 6, method=method, domain=domain)
            run()  # so that the system has handed over its memory
            row[f"Seconds, t = {t:,}"] = seconds(run, budget=1)
            if t == 200_000:
                memory = peak_bytes(run) / p.X.nbytes
        yield row | {"Peak memory / X": memory}


def imports(quick):
    for modules in ("numpy, scipy.linalg, pywt", "rbss"):
        run = partial(subprocess.run, [sys.executable, "-c", f"import {modules}"], check=True)
        yield {
            "Import": modules,
            "ms": 1000 * min(wall_seconds(run) for _ in range(3 if quick else 15)),
        }
