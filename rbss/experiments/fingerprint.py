"""A hash of settings and code, so that a resumed sweep never reuses a stale run.

Pickling names a function without reading it, so an edited method would hash as before.
"""

import pickle
import sys
import sysconfig
from collections.abc import Iterator
from importlib.metadata import version
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import joblib.hashing

from rbss.core.version import __version__

PACKAGE = Path(__file__).parents[1]
LIBRARIES = [str(PACKAGE), *(sysconfig.get_path(kind) for kind in ("stdlib", "purelib", "platlib"))]
DEPENDENCIES = ("numpy", "scipy", "PyWavelets", "scikit-learn", "python-picard")


def _source() -> str:
    return "".join(path.read_text(encoding="utf-8") for path in sorted(PACKAGE.rglob("*.py")))


_IMPORTED = _source()  # after an edit, the code that runs may be this or the one on disk


def environment() -> dict[str, str]:
    """Return the versions that results depend on, and a hash of the source of rbss."""
    source = joblib.hash([_IMPORTED, _source()])
    own = {"rbss": __version__, "source": source, "python": sys.version.split()[0]}
    return own | {name: version(name) for name in DEPENDENCIES}


def fingerprint(value: object) -> str:
    """Hash `value`, following the reader's own functions into the code and globals they use."""
    return str(_CodeHasher().hash(value))


def _is_own(module_name: str | None) -> bool:
    file = getattr(sys.modules.get(module_name or ""), "__file__", None)
    if file is None:
        return module_name not in sys.builtin_module_names
    return not any(Path(file).is_relative_to(folder) for folder in LIBRARIES)


def _names_used(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names_used(constant)


def _contents(value: Any) -> list[Any] | None:
    """Return what a piece of code is made of, without its file or line; None for plain data."""
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names, value.co_varnames]
    if isinstance(value, property):
        return [value.fget]
    if isinstance(value, frozenset):
        return sorted(map(fingerprint, value))
    if isinstance(value, FunctionType):
        scope = value.__globals__ if _is_own(value.__globals__.get("__name__")) else {}
        used = {name: scope[name] for name in _names_used(value.__code__) if name in scope}
        enclosed = [cell.cell_contents for cell in value.__closure__ or ()]
        return [value.__code__, value.__defaults__, value.__kwdefaults__, enclosed, used]
    if isinstance(value, ModuleType) and not _is_own(value.__name__):
        return [value.__name__, getattr(value, "__version__", None)]
    if isinstance(value, ModuleType) or (isinstance(value, type) and _is_own(value.__module__)):
        members = {k: v for k, v in vars(value).items() if k[0:2] != "__" or callable(v)}
        return [value.__name__, members, getattr(value, "__bases__", None)]
    return [value.__wrapped__] if callable(value) and hasattr(value, "__wrapped__") else None


class _CodeHasher(joblib.hashing.NumpyHasher):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__()
        self.visited: list[object] = []

    def save(self, value: object) -> None:
        if (contents := _contents(value)) is not None:
            earlier = [i for i, seen in enumerate(self.visited) if seen is value]
            self.visited.append(value)
            value = earlier or contents  # functions may call each other in a cycle
        try:
            super().save(value)
        except (TypeError, pickle.PicklingError):
            # A lock or an open file: its repr holds an address, which errs towards recomputing.
            super().save(repr(value))
