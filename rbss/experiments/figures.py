"""The standard figure of a sweep."""

from typing import Any

import numpy as np
import pandas as pd

from rbss.core.extras import needs_extra
from rbss.experiments.summary import summarise
from rbss.plotting import COLOURS, LABELS

with needs_extra("plot"):
    import matplotlib.pyplot as plt
    from matplotlib.figure import Figure

__all__ = ["line_style", "plot_sweep"]

_MARKERS = {"ramca": "o", "amca": "x", "rgmca": "s", "gmca": "v", "consensus": "D", "picard": "+"}


def line_style(method: str) -> dict[str, Any]:
    """Give a method's label and look, for ``ax.plot``. One that is told the truth is dashed.

    Examples
    --------
    >>> line_style("pcp-gmca (tuned)")["label"]
    'PCP + GMCA, tuned on true A'
    """
    name = method.removesuffix(" (paper)").removesuffix(" (tuned)")
    tuned = method.endswith(" (tuned)")
    return {
        "label": LABELS.get(name, name).replace("$", r"\$") + ", tuned on true A" * tuned,
        "color": COLOURS.get(name),
        "linestyle": "--" if tuned or name == "oracle" else "-",
        "marker": _MARKERS.get(name, "."),
    }


def plot_sweep(
    table: pd.DataFrame, x: str, xlabel: str, *groups: list[str], log: bool = False
) -> Figure:
    """Plot the median Delta_A with its quartiles, above the recovery rate with its 95% interval.

    `x` is a column of the grid, on a logarithmic axis if `log`. Each of `groups` lists the methods
    of one column of panels; by default there is one, with all the methods.

    Examples
    --------
    >>> runs = pd.DataFrame({"method": "gmca", "m": [8, 9], "delta_a": 0.1, "recovered": False})
    >>> len(plot_sweep(runs, "m", "Channels").axes)
    2
    """
    summary = summarise(table, x).sort_index()
    groups = groups or (list(table.method.unique()),)
    layout: dict[str, Any] = {"sharex": True, "sharey": "row", "height_ratios": [3, 2]}
    figure = plt.figure(figsize=(7.5, 5.6), layout="constrained")
    axes = figure.subplots(2, len(groups), squeeze=False, **layout)
    legend = {}
    for (errors, rates), methods in zip(axes.T, groups, strict=True):
        for rank, method in enumerate(methods):
            rows, style = summary.loc[method], line_style(method) | {"zorder": 3 - rank / 100}
            (legend[method],) = errors.plot(rows["median"], **style)
            style["color"] = legend[method].get_color()
            rates.plot(rows.recovered, **style)
            band = {"color": style["color"], "alpha": 0.13, "linewidth": 0}
            errors.fill_between(rows.index, rows.q1, rows.q3, **band)
            rates.fill_between(rows.index, rows.low, rows.high, **band)
        rates.set(xlabel=xlabel, xscale="log" if log else "linear", ylim=(-0.04, 1.04))
    if log and len(values := table[x].unique()) < 7:
        axes[1, 0].set_xticks(values, [f"{value:g}" for value in values])
        axes[1, 0].set_xticks([], minor=True)
    axes[0, 0].set(yscale="log", ylabel=r"Error $\Delta_A$")
    # Past 1 an estimate is useless, however large its error.
    axes[0, 0].set_ylim(np.clip(summary.q1.min() / 2, 1e-16, 0.1), min(2 * summary.q3.max(), 3))
    axes[1, 0].set(ylabel="Share of runs\nthat recover A")
    figure.legend(handles=list(legend.values()), loc="outside lower center", ncols=4)
    return figure
