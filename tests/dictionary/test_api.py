import numpy as np
import pytest

import rbss
from rbss.datasets import make_subspaces
from rbss.dictionary import Mixture

X, D = make_subspaces(12, 40, n_features=16, n_subspaces=1)
MODELS = [
    (rbss.rddr, {}),
    (rbss.rddr, {"lam": 5}),
    (rbss.rddr, {"lam": 5, "solver": "irls"}),
    (rbss.rddr, {"lam": 5, "q": 0.5}),
    (rbss.rddr, {"lam": 5, "loss": "weighted"}),
    (rbss.rddr, {"lam": 5, "loss": "mixture"}),
    (rbss.rsdsr, {"lam": 5, "loss": "l1"}),
    (rbss.rsdsr, {"lam": 20, "select": "diagonal"}),
    (rbss.rsdsr, {"lam": 20, "select": "full"}),
]


@pytest.mark.parametrize(
    ("samples", "dictionary", "cause"),
    [
        (X.T, D, r"X\.T"),
        (X, D.T, r"dictionary\.T"),
        (np.where(X > 0.5, np.nan, X), D, "X has .* NaN"),
        (X, np.where(D > 0.5, np.inf, D), "dictionary has .* infinite"),
        (X + 0j, D, "complex"),
        (X[:, :0], D, "empty"),
        (X[None], D, "3-D"),
        (X, 0 * D, "all zero"),
    ],
)
@pytest.mark.parametrize("lam", [None, 1.0])
def test_bad_arrays_are_refused_with_the_cause(samples, dictionary, cause, lam):
    with pytest.raises(ValueError, match=cause):
        rbss.rddr(samples, dictionary, lam=lam)


@pytest.mark.parametrize(
    ("function", "options", "cause"),
    [
        *[(rbss.rddr, {"lam": lam}, "lam must") for lam in (0, -1, np.nan, np.inf, "1")],
        *[(rbss.rddr, {"lam": 1, "q": q}, "q must") for q in (0, 1, 1.5, 3, np.nan, "2")],
        *[(rbss.rddr, {"fdr": fdr}, "fdr") for fdr in (0, 1)],
        (rbss.rddr, {"loss": "l1"}, "numeric lam"),
        (rbss.rddr, {"lam": 1, "loss": "huber"}, "loss must"),
        (rbss.rddr, {"lam": 1, "tol": 0}, "tol must"),
        (rbss.rddr, {"lam": 1, "max_iterations": 0}, "max_iterations must"),
        (rbss.rddr, {"lam": 1, "solver": "irls", "nonnegative": True}, r"problem \(5\) only"),
        (rbss.rddr, {"lam": 1, "loss": Mixture(covariance="full")}, "more samples than features"),
        (rbss.rsdsr, {"lam": 1, "solver": "ladmap"}, r"problem \(5\) only"),
        (rbss.rsdsr, {"lam": 1, "beta": -1}, "beta must"),
        (rbss.rsdsr, {"lam": 1, "beta": 0, "select": "full"}, "beta must"),
        (rbss.rsdsr, {"lam": 1, "select": "rows"}, "select must"),
        (rbss.rsdsr, {"lam": 1, "select": "full", "loss": "l1"}, "squared loss only"),
        (rbss.rsdsr, {"lam": 1, "select": "full", "nonnegative": True}, "diagonal"),
    ],
)
def test_bad_options_are_refused_with_the_cause(function, options, cause):
    with pytest.raises(ValueError, match=cause):
        function(X, D, **options)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("function", "options"), MODELS)
def test_one_sample_zero_samples_and_read_only_input(function, options):
    x, dictionary = X[:, 0].astype(np.float32), np.asfortranarray(np.c_[D, D[:, 0], np.zeros(16)])
    x.flags.writeable = dictionary.flags.writeable = False
    result = function(x, dictionary, **options)
    assert result.codes.shape == (42, 1) and result.codes.any()
    np.testing.assert_allclose(result.residual, x[:, None] - dictionary @ result.codes, atol=1e-12)
    nothing = function(0 * X, dictionary, **options)
    assert (
        nothing.converged and not nothing.codes.any() and np.isfinite(nothing.outlier_score).all()
    )


def test_the_score_agrees_with_the_mask_when_the_l1_loss_meets_zero_entries():
    # The first sample's two zeros outvote its one, though the slope sign(x) would keep its code.
    result = rbss.rddr([[1.0, 1], [0, 1], [0, 1]], np.ones((3, 1)), lam=4, loss="l1")
    assert result.outlier_mask.tolist() == (result.outlier_score >= 0).tolist() == [True, False]
