import numpy as np
import pytest
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from rbss import datasets, metrics
from rbss.estimators import RDDR, SparseSeparation


@pytest.mark.filterwarnings("ignore")  # the checks' random data hold nothing sparse
@pytest.mark.parametrize("estimator", [SparseSeparation(), RDDR(), RDDR(lam=2.0)], ids=repr)
def test_scikit_learn_checks(estimator):
    assert any(check["status"] == "passed" for check in check_estimator(estimator))


def test_fitted_separation_applies_to_new_samples_in_a_pipeline():
    problem = datasets.make_sparse(n_sources=3, n_channels=6, random_state=4)
    X, clean = problem.X.T, ~problem.outlier_mask[3000:]
    separation = SparseSeparation(3).fit(X[:3000])
    order = metrics.matching(separation.mixing_, problem.mixing)
    sources = separation.transform(X[3000:][clean])
    np.testing.assert_allclose(sources @ order, problem.sources.T[3000:][clean], atol=2)
    np.testing.assert_allclose(separation.inverse_transform(sources), X[3000:][clean], atol=1)

    X, y = X[~problem.outlier_mask], problem.sources[0, ~problem.outlier_mask]
    pipeline = make_pipeline(SparseSeparation(3), LinearRegression()).fit(X[:2000], y[:2000])
    assert pipeline.score(X[2000:], y[2000:]) > 0.999


def test_rddr_codes_clean_samples_and_rejects_others():
    X, D = datasets.make_subspaces()
    X, corrupted = datasets.corrupt_samples(X, 0.2)
    coder = RDDR(false_alarm=0.001).fit(D.T)
    codes = coder.transform(X.T)
    assert metrics.outlier_f1(~codes.any(axis=1), corrupted) > 0.95
    assert metrics.snr_db(coder.inverse_transform(codes)[~corrupted], X.T[~corrupted]) > 15


def test_bad_input_is_named_in_the_estimators_own_orientation():
    X = np.random.default_rng(0).normal(size=(30, 4))
    with pytest.raises(ValueError, match="masked"):
        SparseSeparation(2).fit(np.ma.masked_greater(X, 2))
    with pytest.raises(ValueError, match="atoms are rows"):
        RDDR(np.ones((4, 9)), lam=1).fit(X)
    with pytest.raises(ValueError, match="lam"):
        RDDR(lam=-1).fit(X)
    with pytest.raises(ValueError, match="transform gives 30"):
        RDDR(lam=1).fit(X).inverse_transform(X)
