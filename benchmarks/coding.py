"""Time RDDR and RSDSR beside SPAMS, at equal accuracy, and measure their memory.

    python benchmarks/coding.py [--quick]

Times are CPU seconds on one thread, the best of a few runs. An iterative method gets the fewest
iterations, from a ladder that rises by a quarter, that bring its objective within 1e-6 of the
minimum, and SPAMS the better of its two step rules: no user could stop so well. "rbss, defaults"
is what a user gets, a certified gap of 1e-8 on every sample. SPAMS treats samples one by one, so it
is timed on some of the columns and scaled up; `timed_samples` says on how many.
"""

import argparse
import time
import tracemalloc
import warnings
from functools import partial

import numpy as np
import pandas as pd
import spams
from threadpoolctl import threadpool_limits

import rbss
from rbss.core.linalg import column_norms, unit_columns
from rbss.datasets import corrupt_samples, make_subspaces

ACCURACY = 1e-6
LADDER = np.unique(np.round(1.25 ** np.arange(5, 39)).astype(int)).tolist()
# Features, atoms, samples, and the samples on which SPAMS is timed.
SIZES = [(64, 256, 2000, 200), (256, 1024, 10_000, 20)]


def seconds(run, budget=0.5):
    """Return the best CPU time of the runs that fit in the budget."""
    times = []
    while sum(times) < budget and len(times) < 20:
        start = time.process_time()
        run()
        times.append(time.process_time() - start)
    return min(times)


def costs(X, D, Z, lam, beta):
    """Return each sample's objective in problem (19), or in (5) if beta is None."""
    penalty = column_norms(Z) if beta is None else np.abs(Z).sum(axis=0) + beta * column_norms(Z)
    return penalty + lam / 2 * column_norms(X - D @ Z) ** 2


def with_rbss(X, D, lam, beta, iterations=10_000):
    solve = rbss.rddr if beta is None else partial(rbss.rsdsr, beta=beta)
    return solve(X, D, lam=lam, max_iterations=iterations).codes


def with_spams(X, D, lam, beta, iterations, **step_rule):
    if beta is None:
        model = {"regul": "group-lasso-l2", "lambda1": 1 / lam}
    else:
        model = {"regul": "sparse-group-lasso-l2", "lambda1": beta / lam, "lambda2": 1 / lam}
    start = np.zeros((D.shape[1], X.shape[1]), order="F")
    # With it0 past the last iteration, SPAMS spends no time on a stopping test.
    options = {"loss": "square", "size_group": D.shape[1], "numThreads": 1, "it0": iterations + 1}
    return spams.fistaFlat(
        X, D, start, False, max_it=iterations, tol=0.0, **model, **options, **step_rule
    )


def fewest_iterations(solve, X, D, lam, beta, minima):
    """Return the first rung of the ladder that is accurate enough, or else the last."""
    for iterations in LADDER:
        if costs(X, D, solve(X, D, lam, beta, iterations), lam, beta).sum() <= minima.sum() * (
            1 + ACCURACY
        ):
            break
    return iterations


def compare(X, D, lam, beta, subset):
    """Yield each method's name, seconds, relative excess over the minimum, and samples timed."""
    t, chosen = X.shape[1], np.linspace(0, X.shape[1] - 1, subset).astype(int)
    minima = costs(X, D, with_rbss(X, D, lam, beta), lam, beta)
    few = np.asfortranarray(X[:, chosen]), np.asfortranarray(D), lam, beta

    def measure(solve, problem, least):
        excess = costs(*problem[:2], solve(*problem), lam, beta).sum() / least.sum() - 1
        return seconds(lambda: solve(*problem)) * t / len(least), excess, len(least)

    yield "rbss, defaults", seconds(lambda: with_rbss(X, D, lam, beta)), 0.0, t
    if beta is not None:
        sample = slice(None, None, max(t // 1000, 1))
        iterations = fewest_iterations(with_rbss, X[:, sample], D, lam, beta, minima[sample])
        yield (
            "rbss, equal accuracy",
            *measure(partial(with_rbss, iterations=iterations), (X, D, lam, beta), minima),
        )
    timings = []
    for rule in ({"L0": 0.1}, {"L0": np.linalg.norm(D, 2) ** 2, "fixed_step": True}):
        solve = partial(with_spams, **rule)
        iterations = fewest_iterations(solve, *few, minima[chosen])
        timings.append(measure(partial(solve, iterations=iterations), few, minima[chosen]))
    yield "SPAMS", *min(timings)


def speed_rows(m, k, t, subset):
    clean, D = make_subspaces(t, k, n_features=m, n_subspaces=5 * m // 64)
    X, D = unit_columns(corrupt_samples(clean)[0]), unit_columns(D)
    product, pull = seconds(lambda: D.T @ X), np.median(column_norms(D.T @ X))
    size = {"features": m, "atoms": k, "samples": t}
    for lam, beta in [(1.3 / pull, None), (30 / pull, None), (5.0, 2.0), (30.0, 1.0)]:
        results = list(compare(X, D, lam, beta, subset))
        problem = f"(5), lam={lam:.2g}" if beta is None else f"(19), lam={lam:g}, beta={beta:g}"
        for method, cost, excess, timed in results:
            yield {
                "problem": problem,
                "method": method,
                **size,
                "timed_samples": timed,
                "seconds": cost,
                "products": cost / product,
                "speedup": results[-1][1] / cost,
                "excess": excess,
            }
    cost = seconds(lambda: rbss.rddr(X, D))
    yield {
        "problem": "detector",
        "method": "rbss, defaults",
        **size,
        "timed_samples": t,
        "seconds": cost,
        "products": cost / product,
    }


def memory_rows(t, m=16, k=32):
    X, D = make_subspaces(t, k, n_features=m, n_subspaces=1)
    size = {"features": m, "atoms": k, "samples": t, "timed_samples": t}
    for problem, run in {
        "(5), lam=5": partial(rbss.rddr, X, D, lam=5),
        "(19), lam=5, beta=2": partial(rbss.rsdsr, X, D, lam=5, beta=2),
        "detector": partial(rbss.rddr, X, D),
    }.items():
        tracemalloc.start()
        run()
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        memory = peak / (X.itemsize * (m + k) * t)
        yield {
            "problem": problem,
            "method": "rbss, defaults",
            **size,
            "seconds": seconds(run),
            "memory": memory,
        }


def rows(quick=False):
    """Return one dict per problem, size and method.

    "products" is the time over that of ``D.T @ X``, "speedup" is SPAMS's time over the method's,
    "excess" is the objective's relative excess over that of "rbss, defaults", and "memory" is the
    peak allocation over the size of X and Z together.
    """
    with threadpool_limits(1), warnings.catch_warnings():
        warnings.simplefilter("ignore", rbss.ConvergenceWarning)  # runs are cut short on purpose
        table = [row for size in SIZES[: 1 if quick else None] for row in speed_rows(*size)]
        return table + list(memory_rows(50_000 if quick else 1_000_000))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--quick", action="store_true", help="only the small sizes")
    print(
        pd.DataFrame(rows(parser.parse_args().quick)).to_string(
            index=False, na_rep="", float_format="{:.3g}".format
        )
    )
