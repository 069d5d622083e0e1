"""Imports of optional dependencies."""

from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def needs_extra(extra: str) -> Iterator[None]:
    """Turn a failed import inside the block into an error that names the extra to install."""
    try:
        yield
    except ImportError as error:
        raise ImportError(
            f"This needs {error.name}, from the '{extra}' extra of rbss: "
            f'run pip install ".[{extra}]" in a clone of the project.'
        ) from error
