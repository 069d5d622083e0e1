"""One entry point for every separation method."""

import inspect
from collections.abc import Callable
from typing import Any

from numpy.typing import ArrayLike

from rbss.core.transforms import Domain
from rbss.core.validation import check_choice
from rbss.separation.amca import amca
from rbss.separation.beta_ica import beta_ica
from rbss.separation.consensus import consensus
from rbss.separation.gmca import gmca
from rbss.separation.pcp import pcp_gmca
from rbss.separation.ramca import ramca
from rbss.separation.result import Separation
from rbss.separation.rgmca import rgmca

METHODS: dict[str, Callable[..., Separation]] = {
    "consensus": consensus,
    "gmca": gmca,
    "amca": amca,
    "rgmca": rgmca,
    "ramca": ramca,
    "pcp-gmca": pcp_gmca,
    "beta-ica": beta_ica,
}


def separate(
    X: ArrayLike,
    n_sources: int | None = None,
    *,
    method: str = "consensus",
    domain: Domain = "direct",
    random_state: int | None = 0,
    **options: Any,
) -> Separation:
    """Split mixtures X = AS + O + N into a mixing matrix, sparse sources and outliers.

    Parameters
    ----------
    X : (m, t) array
        One mixture per row.
    n_sources
        n, at most m. Only "consensus" can do without it.
    method
        "consensus", "gmca", "amca", "rgmca", "ramca", "pcp-gmca" or "beta-ica".
    domain
        Where the sources are sparse: "direct", "wavelet", "dct", or a `Transform`.
    random_state
        The seed of any random choice.
    **options
        Passed on to the method's own function: ``preset``, ``wavelet``, ``levels`` and so on.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> S = rng.normal(size=(2, 2000)) * (rng.random((2, 2000)) < 0.1)
    >>> abs(separate([[1.6, 0], [1.2, 1]] @ S, 2).mixing).round(2).tolist()
    [[0.8, 0.0], [0.6, 1.0]]
    """
    check_choice(method, "method", METHODS)
    if method != "consensus" and options.pop("outlier_domain", None) is not None:
        raise ValueError(
            f'"{method}" takes outliers to be sparse in the same domain as the sources: '
            'outlier_domain needs method="consensus".'
        )
    parameters = inspect.signature(METHODS[method]).parameters
    if "schedule" not in parameters:  # the loop checks its own settings
        for name in options:
            check_choice(name, f'An option of method="{method}"', list(parameters)[2:])
    return METHODS[method](X, n_sources, domain=domain, random_state=random_state, **options)
