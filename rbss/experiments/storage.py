"""A study on disk: its rows in NAME.csv, and what made them in NAME.json."""

import json
from collections.abc import Collection
from pathlib import Path
from typing import Any

import pandas as pd

from rbss.core.validation import check_choice
from rbss.experiments.fingerprint import environment
from rbss.experiments.runner import sweep
from rbss.experiments.studies import STUDIES

FORMAT_VERSION = 1


def run_study(
    name: str,
    folder: str | Path,
    *,
    runs: int = 48,
    seed: int = 0,
    methods: Collection[str] | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Compute one of `STUDIES`, write it into `folder`, and return it as `load_study` would.

    Given `methods`, only their rows are computed, and the folder's other rows are kept.
    `options` go to `sweep`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> with TemporaryDirectory() as folder:
    ...     len(run_study("beta", folder, runs=3, methods=["oracle"], progress=False))
    3
    """
    check_choice(name, "The study", STUDIES)
    study, path = STUDIES[name], Path(folder, f"{name}.csv")
    chosen = {k: v for k, v in study.methods.items() if methods is None or k in methods}
    settings = {
        "runs": runs,
        "seed": seed,
        "problem": study.problem.__name__,
        "domain": study.domain,
        "grid": study.grid,
    }
    tables, versions = [], {}
    if methods is not None and path.exists():
        stored = load_study(name, folder)
        if stored.attrs["settings"] != settings:
            raise ValueError(f"{path} has other settings: run all methods, or name another folder.")
        tables, versions = [stored[~stored.method.isin(chosen)]], stored.attrs["versions"]
    path.parent.mkdir(parents=True, exist_ok=True)
    options |= {"runs": runs, "seed": seed, "problem": study.problem, "domain": study.domain}
    versions |= dict.fromkeys(chosen, ", ".join(map(" ".join, environment().items())))
    table = pd.concat([*tables, sweep(study.grid, chosen, **options)])
    order = {label: i for i, label in enumerate(study.methods)}
    table = table.sort_values("method", key=lambda labels: labels.map(order), kind="stable")
    table.to_csv(path, index=False, float_format="%.4g", lineterminator="\n")
    record = {
        "format_version": FORMAT_VERSION,
        "command": f"python -m rbss.experiments data/experiments --runs {runs} --seed {seed}",
        "settings": settings,
        "versions": versions,
    }
    path.with_suffix(".json").write_text(json.dumps(record, indent=1) + "\n", encoding="utf-8")
    return load_study(name, folder)


def load_study(name: str, folder: str | Path) -> pd.DataFrame:
    """Read the table that `run_study` wrote. Its ``attrs`` hold the settings and versions.

    Examples
    --------
    >>> load_study("nmr", "absent")
    Traceback (most recent call last):
    FileNotFoundError: ...
    """
    path = Path(folder, f"{name}.csv")
    record = json.loads(path.with_suffix(".json").read_text(encoding="utf-8"))
    if (found := record.get("format_version")) != FORMAT_VERSION:
        raise ValueError(f"{path} has format {found}, not {FORMAT_VERSION}: run the study again.")
    table = pd.read_csv(path, dtype={"error": str}).fillna({"error": ""})
    table.attrs = record
    return table
