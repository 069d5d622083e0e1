from types import SimpleNamespace

import numpy as np
import pytest

from rbss.datasets import make_sparse
from rbss.experiments import METHODS, oracle, sweep, tune
from rbss.metrics import delta_a


def test_every_method_solves_a_clean_problem(tmp_path):
    grid = {"n_sources": [3], "n_channels": [6], "outlier_share": [0]}
    table = sweep(grid, list(METHODS), runs=1, checkpoint=tmp_path / "runs", progress=False)
    assert table.recovered.all(), table


@pytest.mark.parametrize("pattern", ["columns", "entries"])
def test_the_oracle_is_exact_without_noise(pattern):
    problem = make_sparse(outlier_pattern=pattern, noise_level=0)
    np.testing.assert_allclose(oracle(problem.X, 8, problem), problem.mixing, atol=1e-12)


@pytest.mark.parametrize("optimum", [1.3, 5, 40])
def test_tuning_closes_in_on_a_planted_optimum(optimum):
    def fit(value):
        if value < 1:
            raise ValueError("too small")
        return SimpleNamespace(mixing=[[1, 0.1 * np.log(value / optimum)], [0, 1]], value=value)

    best = tune(fit, [0.25, 1, 4, 16, 64], SimpleNamespace(mixing=np.eye(2)), rounds=6)
    assert best.value == pytest.approx(optimum, rel=0.02)


@pytest.mark.filterwarnings("ignore::rbss.ConvergenceWarning")
@pytest.mark.parametrize("seed", range(2))
def test_coarse_to_fine_is_about_as_good_as_the_papers_grid(seed):
    problem = make_sparse(4, 4, outlier_share=0.05, outlier_std=50, random_state=seed)
    fine = [METHODS["beta-ica"](problem.X, 4, beta=b) for b in np.arange(0.005, 0.05, 0.002)]
    tuned = METHODS["beta-ica (tuned)"](problem.X, 4, problem)
    errors = [delta_a(result.mixing, problem.mixing) for result in [tuned, *fine]]
    assert errors[0] < 1.5 * min(errors)
