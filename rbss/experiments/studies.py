"""The experiments of section V of the rAMCA paper, as grids and methods."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from rbss.datasets import Problem, make_nmr, make_sparse
from rbss.experiments.methods import Method
from rbss.separation.beta_ica import beta_ica
from rbss.separation.pcp import pcp_gmca

# The paper gives the shares and the number of amplitudes; the other values are chosen here.
SHARES = [0.01, 0.05, 0.1, 0.15, 0.2, 0.25, 0.3, 0.35, 0.4]
AMPLITUDES = [10, 25, 50, 100, 200, 400, 700, 1000, 1500, 2000, 3000, 4000, 5000, 7000, 10000]
CHANNELS = [8, 10, 14, 20, 40, 80]
WIDTHS = [2, 4, 8, 16]
BETAS = [0.002, 0.005, 0.007, 0.009, 0.011, 0.013, 0.015, 0.017, 0.02, 0.03, 0.1]
LAMBDAS = [1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 8, 10]  # times sqrt(t)


class Study(NamedTuple):
    """The arguments of one `sweep`.

    Examples
    --------
    >>> STUDIES["nmr"].grid
    [{'width': [2, 4, 8, 16]}]
    """

    grid: list[dict[str, list[Any]]]
    methods: dict[str, str | Method]
    problem: Callable[..., Problem] = make_sparse
    domain: str = "direct"


def _named(*names: str) -> dict[str, str | Method]:
    return {name: name for name in names}


def _grid(n: int, m: int, shares: list[float], amplitudes: list[Any]) -> dict[str, list[Any]]:
    return dict(n_sources=[n], n_channels=[m], outlier_share=shares, outlier_std=amplitudes)


def _corruption(m: int, amplitudes: list[int]) -> list[dict[str, list[Any]]]:
    return [_grid(8, m, [0.1], amplitudes), _grid(8, m, SHARES, [100])]


_PAPER = _named("ramca (paper)", "amca (paper)", "rgmca (paper)", "gmca (paper)")
_PCP, _BETA = _named("pcp-gmca (tuned)"), _named("beta-ica (tuned)")
_TODAY = _named("consensus", "fastica", "picard", "oracle")
_BETAS = {f"beta={beta}": partial(beta_ica, beta=beta) for beta in BETAS}
_PCP_GMCA = partial(pcp_gmca, preset="paper", n_iterations=100)
_LAMBDAS = {f"lambda={c}": partial(_PCP_GMCA, lam=c / 4096**0.5) for c in LAMBDAS}

#: The stored experiments: "beta" and "lambda" (the paper's Fig. 3), "observations" (Figs. 4, 5),
#: "determined" (Figs. 6, 8, 10), "overdetermined" (Figs. 7, 9, 10) and "nmr" (Fig. 12).
STUDIES = {
    "beta": Study([_grid(4, 4, [0.05], [50])], _BETAS | _BETA | _named("beta-ica") | _TODAY),
    "lambda": Study(
        [_grid(4, 40, [0.02, 0.05], [50])],
        _LAMBDAS | _PCP | _named("pcp-gmca", "gmca", "gmca (paper)") | _TODAY,
    ),
    "observations": Study(
        [_grid(8, m, [0.1], [round(100 * (8 / m) ** 0.5, 1)]) for m in CHANNELS],
        _PAPER | _PCP | _BETA | _TODAY,
    ),
    "determined": Study(_corruption(8, AMPLITUDES[:8]), _PAPER | _BETA | _TODAY),
    "overdetermined": Study(_corruption(20, AMPLITUDES), _PAPER | _PCP | _TODAY),
    "nmr": Study([{"width": WIDTHS}], _PAPER | _PCP | _BETA | _TODAY, make_nmr, "wavelet"),
}
