import importlib
import os
import subprocess
import sys

import pytest

from rbss.experiments.fingerprint import fingerprint

CODE = """
import numpy as np
from functools import cache, partial

SCALE, WEIGHTS = 1, np.array([2, 2])

@cache
def helper(x):
    return helper(x - 3) if x in {"a", "b", "c"} else np.sin(x)

class Model:
    rate = 4
    def fit(self, X):
        return self.rate * 5
    @staticmethod
    def size():
        return 11
    @property
    def width(self):
        return 12

def make(shift):
    def solve(X, n=6, *, k=7):
        return [SCALE * helper(x) + shift for x in X @ WEIGHTS], Model().fit(X)
    return solve

method = partial(make(8), k=9)
"""
EDITS = ["= 1,", "[2,", "- 3", "= 4", "* 5", "=6", "(8", "=9", "n 11", "n 12"]


def defined(code):
    scope = {"__name__": "notebook"}
    exec(code, scope)
    return scope["method"]


@pytest.mark.parametrize("text", EDITS)
def test_any_edit_changes_the_hash(text):
    edited = CODE.replace(text, text.translate(str.maketrans("123456789", "234567891")))
    assert edited != CODE
    assert fingerprint(defined(edited)) != fingerprint(defined(CODE))


def test_moving_or_using_code_does_not_change_it():
    method = defined("\n# A comment.\n" + CODE)
    method([[1, 2]])
    assert fingerprint(method) == fingerprint(defined(CODE))


def test_it_is_the_same_in_another_process():
    script = f"{CODE}\nfrom {fingerprint.__module__} import *\nprint(fingerprint(method))"
    hashes = {
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"PYTHONHASHSEED": k}
        )
        for k in "12"
    }
    assert len(hashes) == 1


def test_an_edit_in_the_readers_own_module_changes_it(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    (tmp_path / "readers_module.py").write_text("def solve(X): return X")
    module = importlib.import_module("readers_module")
    before = fingerprint(lambda X: module.solve(X))
    (tmp_path / "readers_module.py").write_text("def solve(X): return 2 * X")
    importlib.reload(module)
    assert fingerprint(lambda X: module.solve(X)) != before


def test_what_cannot_be_pickled_is_told_apart():
    first, second = (iter(x for x in "a") for _ in range(2))
    assert fingerprint(first) != fingerprint(second)
