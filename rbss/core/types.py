"""Array aliases, and the warning that every solver shares."""

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]


class ConvergenceWarning(UserWarning):
    """A result came back with ``converged`` false; the message says why."""
