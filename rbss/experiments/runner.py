"""The Monte-Carlo runner: a grid, methods and a seed in, one row per run out."""

import hashlib
import inspect
import json
import sqlite3
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from contextlib import closing
from functools import cache, partial
from itertools import product
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import pandas as pd
from sklearn.model_selection import ParameterGrid
from threadpoolctl import ThreadpoolController
from tqdm import tqdm

from rbss import metrics
from rbss.core.transforms import choose_transform
from rbss.core.validation import check_choice, check_count
from rbss.datasets import Problem, make_sparse
from rbss.experiments.fingerprint import environment, fingerprint
from rbss.experiments.methods import METHODS, Method
from rbss.separation.result import Separation

Point = dict[str, Any]
Grid = Mapping[str, Sequence[Any]] | Sequence[Mapping[str, Sequence[Any]]]

# A failed run keeps these values. Its errors are infinite, since pandas would skip a NaN.
_FAILED = {"delta_a": np.inf, "angle": np.inf, "recovered": False, "source_db": np.nan}
_FAILED |= {"outlier_db": np.nan, "seconds": np.nan}
_COLUMNS = ["method", "run", "seed", *_FAILED, "error"]
_thread_pools = cache(ThreadpoolController)  # finding the libraries takes longer than some runs


def sweep(
    grid: Grid,
    methods: Sequence[str] | Mapping[str, str | Method],
    *,
    runs: int = 48,
    seed: int = 0,
    problem: Callable[..., Problem] = make_sparse,
    domain: str = "direct",
    n_jobs: int | None = None,
    checkpoint: str | Path | None = None,
    progress: bool = True,
) -> pd.DataFrame:
    """Score each method on `runs` random problems at each point of a grid.

    A problem's seed depends on `seed`, the point and the run alone, so all methods meet the same
    problems, and no column but ``seconds`` depends on the workers, the order or an interruption.

    Parameters
    ----------
    grid
        Values for keyword arguments of `problem`: a dict of lists, for all their combinations,
        or a list of such dicts. Values are numbers, strings, or tuples of them.
    methods
        Names from `METHODS`, or a dict from labels to names or functions. A function is called as
        ``method(X, n_sources)`` and returns A (m, n) or a `Separation`. It also receives
        ``random_state``, ``domain`` and ``truth`` (the `Problem`) if it has such parameters.
    problem
        Called as ``problem(**point, random_state=...)``; returns a `Problem`.
    domain
        Where that problem's sources are sparse.
    n_jobs
        Workers, as in joblib: -1 is all cores. ``joblib.parallel_config`` chooses the backend.
    checkpoint
        A file that keeps every finished run. A run is reused only if its settings, the code of
        its method and problem, and rbss are unchanged; files that this code reads are not watched.
        By default it is ``unfinished-sweep-*.sqlite`` in the working directory, deleted at the
        end. Either way, repeat the call to resume.
    progress
        Whether to show a bar with the time left.

    Returns
    -------
    DataFrame
        The grid's columns, then ``method``, ``run``, ``seed`` (the problem's ``random_state``),
        ``delta_a``, ``angle`` (the worst column's, in degrees), ``recovered``, ``source_db`` and
        ``outlier_db`` (see `rbss.metrics.snr_db`), ``seconds`` (of CPU, on one thread) and
        ``error``: empty, or what the method raised, in which case ``delta_a`` is infinite.

    Examples
    --------
    >>> table = sweep({"outlier_share": [0, 0.2]}, ["fastica", "oracle"], runs=2, progress=False)
    >>> table.groupby(["method", "outlier_share"]).recovered.mean().tolist()
    [1.0, 0.0, 1.0, 1.0]
    """
    check_count(runs, "runs")
    check_count(seed, "seed", least=0)
    points, solvers = _points(grid), _solvers(methods)
    # A mistyped key or domain should stop the sweep now, not fill a table with failures.
    for point in points:
        choose_transform(domain, problem(**point, random_state=seed).X.shape[1])
    shared = fingerprint([environment(), problem, domain])
    codes = {label: fingerprint(solver) for label, solver in solvers.items()}
    rows, tasks = [], {}
    for point, label, run in product(points, solvers, range(runs)):
        state = run_seed(seed, point, run)
        key = json.dumps([shared, codes[label], label, point, state], sort_keys=True)
        rows.append(({**point, "method": label, "run": run, "seed": state}, key))
        tasks[key] = joblib.delayed(_run)(key, problem, point, state, solvers[label], domain)

    path = Path(checkpoint or f"unfinished-sweep-{joblib.hash(sorted(tasks))[:12]}.sqlite")
    scores = _complete(tasks, path, n_jobs, progress)
    if not checkpoint:
        path.unlink()
    names = list(dict.fromkeys(name for point in points for name in point))
    return pd.DataFrame([row | scores[key] for row, key in rows], columns=names + _COLUMNS)


def run_seed(seed: int, point: Point, run: int) -> int:
    """Return one problem's seed. The order of the point's keys, and 1 against 1.0, do not count."""
    values = {k: float(v) if isinstance(v, int) else v for k, v in point.items()}
    text = json.dumps([int(seed), values, run], sort_keys=True)
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:4]) // 2


def _points(grid: Grid) -> list[Point]:
    points = {}
    try:
        for given in ParameterGrid(grid):
            point = {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
            points[run_seed(0, point, 0), run_seed(0, point, 1)] = point  # a repeat counts once
    except TypeError as error:
        raise ValueError(f"grid must map names to lists of numbers or strings: {error}") from error
    if not points or any(
        name in [*_COLUMNS, "random_state"] for p in points.values() for name in p
    ):
        raise ValueError(f"grid must have a point, and no key among random_state and {_COLUMNS}.")
    return list(points.values())


def _solvers(methods: Sequence[str] | Mapping[str, str | Method]) -> dict[str, Method]:
    if isinstance(methods, str) or not methods or not all(isinstance(m, str) for m in methods):
        raise ValueError("methods must be a list of names, or a dict from labels to functions.")
    given = methods if isinstance(methods, Mapping) else {name: name for name in methods}
    for method in given.values():
        if not callable(method):
            check_choice(method, "A method's name", METHODS)
    return {label: METHODS[m] if isinstance(m, str) else m for label, m in given.items()}


def _complete(tasks: Point, path: Path, n_jobs: int | None, progress: bool) -> dict[str, Point]:
    """Run the tasks that the checkpoint lacks. Only this process writes: workers need no disk."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, isolation_level=None, timeout=60)) as store:
            store.execute("CREATE TABLE IF NOT EXISTS runs_v1 (key PRIMARY KEY, scores)")
            done = {k: json.loads(v) for k, v in store.execute("SELECT * FROM runs_v1")}
            left = [task for key, task in tasks.items() if key not in done]
            # Mixing cheap and costly runs keeps the estimate of the time left honest.
            shuffled = (left[i] for i in np.random.default_rng(0).permutation(len(left)))
            workers = joblib.Parallel(n_jobs, return_as="generator_unordered", batch_size=1)
            bar = partial(tqdm, total=len(tasks), unit="run", smoothing=0, disable=not progress)
            for key, scores in bar(workers(shuffled), initial=len(tasks) - len(left)):
                store.execute("REPLACE INTO runs_v1 VALUES (?, ?)", (key, json.dumps(scores)))
                done[key] = scores
    except sqlite3.Error as error:
        raise ValueError(
            f"Cannot keep runs in {path} ({error}): name another checkpoint."
        ) from error
    return done


def _run(
    key: str, problem: Callable[..., Problem], point: Point, seed: int, method: Method, domain: str
) -> tuple[str, Point]:
    # One thread: the number of threads changes rounding, which an iteration can amplify.
    with _thread_pools().limit(limits=1), warnings.catch_warnings(action="ignore"):
        truth = problem(**point, random_state=seed)
        X, n_sources = truth.X.copy(), truth.mixing.shape[1]
        # With the problem's own seed, a random start could be the true A.
        offers = {"random_state": seed + 1, "domain": domain, "truth": truth}
        wanted = inspect.signature(method).parameters.keys() - getattr(method, "keywords", {})
        start = time.process_time()
        try:
            result = method(X, n_sources, **{k: v for k, v in offers.items() if k in wanted})
            scores = {"seconds": time.process_time() - start, **_score(result, truth), "error": ""}
        except Exception as error:
            scores = {"seconds": time.process_time() - start}
            scores["error"] = f"{type(error).__name__}: {error}"
    return key, _FAILED | scores


def _score(result: Any, truth: Problem) -> Point:
    A = result.mixing if isinstance(result, Separation) else result
    scores = {
        "delta_a": metrics.delta_a(A, truth.mixing),
        "angle": float(metrics.column_angles(A, truth.mixing).max()),
        "recovered": metrics.is_recovered(A, truth.mixing),
    }
    if isinstance(result, Separation):
        scores["source_db"] = metrics.source_snr_db(A, result.sources, truth.mixing, truth.sources)
        scores["outlier_db"] = metrics.snr_db(result.outliers, truth.outliers)
    return scores
