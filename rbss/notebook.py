"""What a chapter needs to run from anywhere: checked parameters, and the way to its data."""

import difflib
import re
from pathlib import Path
from types import GenericAlias, UnionType
from typing import Any, get_args, get_origin

from rbss.core.extras import needs_extra

__all__ = ["check_parameters", "data_path"]


def check_parameters() -> None:
    """Stop a papermill run that was given an unknown parameter, or one of the wrong type.

    papermill itself only warns of the first and ignores the second. A parameter has the type of
    its default, unless its comment gives one, as in ``n = None  # type: int|None``. An integer
    passes for a float, and a list for a tuple. When nothing was injected, nothing happens.

    Examples
    --------
    >>> check_parameters()
    """
    with needs_extra("notebooks"):
        from IPython.core.getipython import get_ipython

    shell = get_ipython()
    # The history counts from 1. papermill runs the parameters cell, then a cell of its own.
    cells = shell.user_ns["In"] if shell else []
    if len(cells) < 3 or not cells[2].startswith("# Parameters\n"):
        return
    declared, given = _declared_types(cells[1]), _assignments(cells[2])
    for name, value in given.items():
        if name not in declared:
            close = difflib.get_close_matches(name, declared, n=1)
            guess = f" (did you mean {close[0]!r}?)" if close else ""
            raise ValueError(
                f"This notebook has no parameter {name!r}{guess}: it takes {', '.join(declared)}."
            )
        if not _fits(value, kind := declared[name]):
            wanted = kind.__name__ if type(kind) is type else str(kind)
            hint = f' (give lists as -y "{name}: [...]")' if "list" in wanted else ""
            raise ValueError(
                f"The parameter {name!r} must be of type {wanted}, not {value!r}{hint}."
            )


def data_path(name: str) -> Path:
    """Find ``data/<name>`` in the working directory or the nearest folder above that has it.

    The data come with the project's repository, and are not installed with the package.

    Examples
    --------
    >>> data_path("absent.csv")
    Traceback (most recent call last):
    FileNotFoundError: data/absent.csv is not in the working directory or above it: ...
    """
    for folder in (Path.cwd(), *Path.cwd().parents):
        if (path := folder / "data" / name).exists():
            return path
    raise FileNotFoundError(
        f"data/{name} is not in the working directory or above it: run this notebook inside a "
        "clone of the project, or copy the project's data folder beside it."
    )


def _assignments(cell: str) -> dict[str, Any]:
    values: dict[str, Any] = {}
    exec(cell, {}, values)
    return {name: value for name, value in values.items() if name[0] != "_"}


def _declared_types(cell: str) -> dict[str, Any]:
    # Comments, because papermill's help leaves out a parameter whose annotation has a "|".
    comments = dict(re.findall(r"^(\w+) *=.*# type: *(\S+)", cell, re.MULTILINE))
    return {
        name: eval(comments[name]) if name in comments else _type_of(default)
        for name, default in _assignments(cell).items()
    }


def _type_of(default: Any) -> Any:
    if isinstance(default, list | tuple):
        return GenericAlias(list, _type_of(default[0])) if default else list
    return object if default is None else type(default)


def _fits(value: Any, kind: Any) -> bool:
    origin, parts = get_origin(kind) or kind, get_args(kind)
    if isinstance(kind, UnionType):
        return any(_fits(value, part) for part in parts)
    if origin in (list, tuple):
        return type(value) in (list, tuple) and all(_fits(v, parts[0]) for v in value if parts)
    return origin in (object, type(value)) or (origin is float and type(value) is int)
