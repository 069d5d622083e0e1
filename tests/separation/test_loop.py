"""GMCA, AMCA, rGMCA and rAMCA on planted problems."""

import numpy as np
import pytest

from rbss import ConvergenceWarning, amca, gmca, ramca, rgmca, separate
from rbss.datasets import make_nmr, make_sparse
from rbss.metrics import column_angles, matching, outlier_f1, snr_db, source_snr_db

pytestmark = pytest.mark.filterwarnings("error")


def worst_angle(result, problem):
    return column_angles(result.mixing, problem.mixing).max()


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("preset", ["paper", "fast"])
@pytest.mark.parametrize(
    ("method", "m", "share"),
    [(gmca, 12, 0), (rgmca, 20, 0.1), (amca, 8, 0.1), (ramca, 8, 0.3), (ramca, 20, 0.4)],
)
def test_each_method_succeeds_where_the_paper_says(method, m, share, preset, seed):
    problem = make_sparse(8, m, outlier_share=share, random_state=seed)
    result = method(problem.X, 8, preset=preset)
    assert result.converged
    assert worst_angle(result, problem) < 0.2


@pytest.mark.parametrize("method", [gmca, rgmca])
def test_a_failure_in_the_determined_case_is_reported(method):
    problem = make_sparse(8, 8, outlier_share=0.2)
    with pytest.warns(ConvergenceWarning, match="support only"):
        result = method(problem.X, 8, preset="paper")
    assert worst_angle(result, problem) > 5


def test_ramca_finds_a_source_that_its_start_lacks():
    problem = make_sparse(4, 10)
    start = problem.mixing.copy()
    start[:, 0] = np.linalg.svd(problem.mixing)[0][:, -1]
    assert worst_angle(ramca(problem.X, 4, preset="paper", start=start), problem) < 0.2


@pytest.mark.parametrize(("method", "least"), [(ramca, 0.75), (rgmca, 0.95)])
def test_the_corrupted_columns_are_flagged(method, least):
    problem = make_sparse()
    result = method(problem.X, 8)
    assert outlier_f1(result.outlier_mask, problem.outlier_mask) > least
    clean = ~problem.outlier_mask & ~result.outlier_mask
    sources = matching(result.mixing, problem.mixing).T @ result.sources
    assert snr_db(sources[:, clean], problem.sources[:, clean]) > 40


@pytest.mark.parametrize("seed", range(2))
def test_artefacts_do_not_come_back_as_peaks(seed):
    problem = make_nmr(random_state=seed)
    result = ramca(problem.X, 6, domain="wavelet")
    assert worst_angle(result, problem) < 1
    assert result.outlier_mask[problem.outlier_mask].all()
    assert result.outlier_mask.mean() < 0.1
    assert source_snr_db(result.mixing, result.sources, problem.mixing, problem.sources) > 8


def test_the_callback_sees_every_iteration_in_the_callers_units():
    problem, steps = make_sparse(4, 4), []
    result = ramca(
        problem.X, 4, n_iterations=7, pass_iterations=3, step=0.02, callback=steps.append
    )
    passes = [step for step in steps if step.last]
    assert [step.iteration for step in passes] == [6] + [2] * (len(passes) - 1)
    assert [step.outer_pass for step in passes] == list(range(len(passes)))
    growth = np.diff([step.outlier_mask.sum() for step in passes])
    assert growth.max() == growth[0] == np.ceil(0.02 * 4096)
    last, clean = steps[-1], ~problem.outlier_mask & ~result.outlier_mask
    assert column_angles(last.mixing, result.mixing).max() < 1e-5
    assert snr_db((last.mixing @ last.sources)[:, clean], problem.X[:, clean]) > 30


@pytest.mark.parametrize("seed", range(8))
def test_weak_directions_of_sparse_sources_are_not_taken_for_noise(seed):
    problem = make_sparse(6, 6, 1500, outlier_share=0, noise_level=0, random_state=seed)
    assert worst_angle(gmca(problem.X, 6), problem) < 0.01


def test_an_alpha_of_n_flags_nothing():
    assert not ramca(make_sparse(4, 6).X, 4, alpha=4).outliers.any()


@pytest.mark.parametrize("preset", ["paper", "fast"])
def test_a_threshold_of_zero_keeps_an_exact_answer(preset):
    problem = make_sparse(3, 3, outlier_share=0, noise_level=0)
    result = amca(
        problem.X, 3, preset=preset, thresholds=(0, 0), ridge=(0, 0), start=problem.mixing
    )
    assert worst_angle(result, problem) < 0.1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_sources": None}, "consensus"),
        ({"outlier_domain": "direct"}, "consensus"),
        ({"method": "rAMCA"}, "method must be one of"),
        ({"preset": "slow"}, "preset must be one of"),
        ({"iterations": 5}, "'n_iterations'.*not 'iterations'"),
        ({"n_iterations": 0}, "n_iterations"),
        ({"q": 0.5}, "pair"),
        ({"thresholds": (3, -1)}, "pair"),
        ({"start": np.eye(3)}, r"shape of A, \(5, 3\)"),
        ({"alpha": np.nan}, "alpha"),
        ({"step": 0}, "step"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        separate(make_sparse(3, 5, 500).X, **{"n_sources": 3, "method": "ramca", **options})
