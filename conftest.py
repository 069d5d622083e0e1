"""The whole suite runs in one process per core, each with one BLAS thread."""

import os

import pytest

for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):
    os.environ.setdefault(name, "1")


@pytest.hookimpl(tryfirst=True)
def pytest_xdist_auto_num_workers(config):
    """Run tests that are named on the command line in this process, which starts sooner."""
    return 0 if config.args_source == config.ArgsSource.ARGS else None
