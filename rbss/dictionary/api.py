"""The public functions."""

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.validation import check_positive
from rbss.dictionary.detector import Detector
from rbss.dictionary.exact import solve_exactly
from rbss.dictionary.inputs import check_dictionary, check_samples
from rbss.dictionary.parts import Problem
from rbss.dictionary.result import Coding, finish


def rddr(
    X: ArrayLike, dictionary: ArrayLike, *, lam: float | None = None, fdr: float = 0.05
) -> Coding:
    """Code samples in a dictionary, and reject those that it cannot represent."""
    if lam is None:
        return Detector(dictionary, X).code(X, fdr)
    check_positive(lam, "lam")
    D = check_dictionary(dictionary)
    data = check_samples(X, D.shape)
    return finish(solve_exactly(Problem(data, D, np.full(data.shape[1], float(lam)))), 1e-8, {})
