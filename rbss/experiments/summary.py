"""What a table of runs says: medians, recovery rates and performance profiles."""

import numpy as np
import pandas as pd
import scipy
from numpy.typing import ArrayLike


def summarise(table: pd.DataFrame, *by: str, score: str = "delta_a") -> pd.DataFrame:
    """Reduce a `sweep` to one row per method and value of the columns `by`.

    Gives the ``median`` of `score` with its quartiles ``q1`` and ``q3``, and the share
    ``recovered`` with its 95% Wilson interval, ``low`` to ``high``. A failed run counts as the
    worst. A score that a method does not give is NaN.

    Examples
    --------
    >>> runs = pd.DataFrame({"method": "a", "delta_a": [1, 2, np.inf], "recovered": [1, 1, 0]})
    >>> summarise(runs).loc["a", ["median", "recovered", "low", "high"]].round(2).tolist()
    [2.0, 0.67, 0.21, 0.94]
    """

    def row(runs: pd.DataFrame) -> pd.Series:
        values = runs[score].mask(np.isinf(runs.delta_a), -np.inf if "_db" in score else np.inf)
        # Interpolating between runs would turn an infinite error into NaN.
        q1, median, q3 = np.quantile(values, [0.25, 0.5, 0.75], method="inverted_cdf")
        test = scipy.stats.binomtest(int(runs.recovered.sum()), len(runs))
        low, high = test.proportion_ci(method="wilson")
        rate = {"recovered": test.statistic, "low": low, "high": high}
        return pd.Series({"median": median, "q1": q1, "q3": q3, **rate})

    columns = list({score, "delta_a", "recovered"})
    return table.groupby(["method", *by], sort=False)[columns].apply(row)


def performance_profile(table: pd.DataFrame, taus: ArrayLike) -> pd.DataFrame:
    """Give the share of problems on which each method is within a factor tau of the best.

    The best is the least ``delta_a`` among the table's methods that recovered A, so a problem that
    none solved counts against all (section V-F). Returns one row per tau, one column per method.

    Examples
    --------
    >>> runs = pd.DataFrame(
    ...     {"method": ["a", "b"], "run": 0, "seed": 7, "delta_a": [1, 3], "recovered": True}
    ... )
    >>> performance_profile(runs, [2, 4]).to_dict("list")
    {'a': [1.0, 1.0], 'b': [0.0, 1.0]}
    """
    problems = [table.seed, table.run]
    best = table.delta_a.where(table.recovered).groupby(problems).transform("min")
    shares = {
        tau: (table.delta_a <= tau * best).groupby(table.method, sort=False).mean()
        for tau in np.atleast_1d(taus)
    }
    return pd.DataFrame(shares).T.rename_axis("tau")
