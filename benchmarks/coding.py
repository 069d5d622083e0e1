"""Time RDDR and RSDSR beside SPAMS, at equal accuracy, and measure their memory.

Times are CPU seconds on one thread, the best of a few runs. An iterative method gets the fewest
iterations, from a ladder that rises by a quarter, that bring its objective within 1e-6 of the
minimum, and SPAMS the better of its two step rules: no user could stop so well. "rbss, defaults"
is what a user gets, a certified gap of 1e-8 on every sample. SPAMS treats samples one by one, so it
is timed on some of the columns and scaled up.
"""

from functools import partial

import numpy as np
import spams

import rbss
from benchmarks.timing import peak_bytes, seconds
from rbss.core.linalg import column_norms, unit_columns
from rbss.datasets import corrupt_samples, make_subspaces

ACCURACY = 1e-6
LADDER = np.unique(np.round(1.25 ** np.arange(5, 39)).astype(int)).tolist()
# Features, atoms, samples, and the samples on which SPAMS is timed.
SIZES = [(64, 256, 2000, 200), (256, 1024, 10_000, 20)]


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


def speed(quick):
    for m, k, t, subset in SIZES[: 1 if quick else None]:
        clean, D = make_subspaces(t, k, n_features=m, n_subspaces=5 * m // 64)
        X, D = unit_columns(corrupt_samples(clean)[0]), unit_columns(D)
        product, pull = seconds(partial(np.matmul, D.T, X)), np.median(column_norms(D.T @ X))
        for lam, beta in [(1.3 / pull, None), (30 / pull, None), (5.0, 2.0), (30.0, 1.0)]:
            results = {name: rest for name, *rest in compare(X, D, lam, beta, subset)}
            ours, (theirs, excess, _) = results["rbss, defaults"][0], results["SPAMS"]
            yield {
                "Size": f"{m} × {k}, {t:,}",
                "Problem": f"(5), λ = {lam:.2g}"
                if beta is None
                else f"(19), λ = {lam:g}, β = {beta:g}",
                "ms": 1000 * ours,
                "Products": ours / product,
                "Speed-up, defaults": theirs / ours,
                "Speed-up, equal accuracy": theirs / results.get("rbss, equal accuracy", [ours])[0],
                "SPAMS's excess": f"{excess:.0e}",
            }


def memory(quick, m=16, k=32):
    t = 50_000 if quick else 1_000_000
    X, D = make_subspaces(t, k, n_features=m, n_subspaces=1)
    for problem, run in {
        "(5), λ = 5": partial(rbss.rddr, X, D, lam=5),
        "(19), λ = 5, β = 2": partial(rbss.rsdsr, X, D, lam=5, beta=2),
        "The detector": partial(rbss.rddr, X, D),
    }.items():
        yield {
            "Problem": problem,
            "Samples": f"{t:,}",
            "Seconds": seconds(run),
            "Peak memory / (X and Z)": peak_bytes(run) / (X.itemsize * (m + k) * t),
        }
