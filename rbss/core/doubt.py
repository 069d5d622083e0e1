"""The one warning that a result which should not be trusted gives."""

import inspect
import warnings

from rbss.core.types import ConvergenceWarning


def warn_of(diagnosis: str) -> None:
    """Warn of a diagnosis, if there is one, at the line that called into rbss."""
    if diagnosis:
        frame, level = inspect.currentframe(), 1
        while frame and frame.f_globals.get("__name__", "").startswith("rbss."):
            frame, level = frame.f_back, level + 1
        warnings.warn(diagnosis, ConvergenceWarning, stacklevel=level)
