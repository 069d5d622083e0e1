"""scikit-learn transformers. Here alone, as in scikit-learn, X holds one sample per row."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.extras import needs_extra
from rbss.core.transforms import Domain
from rbss.core.types import Array
from rbss.core.validation import as_real_array, check_positive
from rbss.dictionary.api import rddr
from rbss.dictionary.detector import Detector
from rbss.dictionary.result import Coding
from rbss.separation.api import separate

with needs_extra("sklearn"):
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.utils.validation import check_array, check_is_fitted, validate_data

__all__ = ["RDDR", "SparseSeparation"]


class _Transformer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    components_: Array

    @property
    def _n_features_out(self) -> int:
        return len(self.components_)

    def _mix(self, X: ArrayLike, parts: Array) -> Array:
        weights = check_array(X)
        if weights.shape[1] != len(parts):
            raise ValueError(f"X has {weights.shape[1]} columns, but transform gives {len(parts)}.")
        return np.asarray(weights @ parts)

    def _checked(self, X: ArrayLike, **options: Any) -> Array:
        if np.ma.is_masked(X):  # scikit-learn would drop the mask
            as_real_array(X, "X")
        return np.asarray(validate_data(self, X, dtype=np.float64, **options))

    def _new_samples(self, X: ArrayLike) -> Array:
        check_is_fitted(self)
        return self._checked(X, reset=False)


class SparseSeparation(_Transformer):
    """Unmix sparse sources in spite of outliers: `rbss.separate`, in the place of FastICA.

    X is (samples, channels), so spectra are its columns. Nothing is centred or whitened.
    `transform` is linear: outliers do not disturb the fit, but they do pass through it.

    Parameters
    ----------
    n_components
        The number of sources; "consensus" estimates it if it is None.
    method, domain, random_state
        As for `rbss.separate`.
    options
        A dict of further keywords for the method, such as ``{"preset": "paper"}``.

    Attributes
    ----------
    mixing_ : (channels, n_components) array
    components_ : (n_components, channels) array
        The unmixing matrix.
    separation_ : Separation
        The whole result on the training samples, with their outliers and the diagnosis.

    Examples
    --------
    >>> from rbss.datasets import make_sparse
    >>> X = make_sparse(n_sources=3, n_channels=5).X.T
    >>> SparseSeparation(3).fit(X[:3000]).transform(X[3000:]).shape
    (1096, 3)
    """

    def __init__(
        self,
        n_components: int | None = None,
        *,
        method: str = "consensus",
        domain: Domain = "direct",
        random_state: int | None = 0,
        options: dict[str, Any] | None = None,
    ) -> None:
        self.n_components = n_components
        self.method = method
        self.domain = domain
        self.random_state = random_state
        self.options = options

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Estimate the mixing matrix from X, of shape (samples, channels)."""
        data = self._checked(X, ensure_min_samples=2)
        self.separation_ = separate(
            data.T,
            self.n_components,
            method=self.method,
            domain=self.domain,
            random_state=self.random_state,
            **(self.options or {}),
        )
        self.mixing_ = self.separation_.mixing
        self.components_ = np.asarray(np.linalg.pinv(self.mixing_))
        return self

    def transform(self, X: ArrayLike) -> Array:
        """Return the sources of any samples, with shape (samples, n_components)."""
        return self._new_samples(X) @ self.components_.T

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Mix sources of shape (samples, n_components) back into channels."""
        check_is_fitted(self)
        return self._mix(X, self.mixing_.T)


class RDDR(_Transformer):
    """Code samples in a dictionary, giving zeros to those it cannot represent: `rbss.rddr`.

    Parameters
    ----------
    dictionary : (atoms, features) array, optional
        By default, the training samples are the atoms, so they must be clean: each one
        represents itself, and is never rejected.
    lam
        As for `rbss.rddr`. Without it, `fit` calibrates the detector.
    false_alarm
        The chance that a clean sample is rejected, when `lam` is None. Each sample is judged on
        its own, so that its code does not depend on the rest of the batch.

    Attributes
    ----------
    components_ : (atoms, features) array
        The dictionary.

    Examples
    --------
    >>> RDDR(lam=10.0).fit([[1, 0, 0], [0, 1, 0]]).transform([[0, 2, 0], [0, 0, 2]]).round()
    array([[0., 2.],
           [0., 0.]])
    """

    def __init__(
        self,
        dictionary: ArrayLike | None = None,
        *,
        lam: float | None = None,
        false_alarm: float = 0.05,
    ) -> None:
        self.dictionary = dictionary
        self.lam = lam
        self.false_alarm = false_alarm

    def fit(self, X: ArrayLike, y: object = None) -> Self:
        """Learn from X, of shape (samples, features), what clean samples are like."""
        data = self._checked(X)
        given = self.dictionary is not None
        self.components_ = check_array(self.dictionary if given else data, dtype=float, copy=True)
        if self.components_.shape[1] != data.shape[1]:
            raise ValueError(
                f"The atoms have {self.components_.shape[1]} features and X has {data.shape[1]}: "
                "here atoms are rows, as samples are."
            )
        if self.lam is None:
            self.detector_ = Detector(self.components_.T, data.T if given else None)
        else:
            check_positive(self.lam, "lam")
        return self

    def code(self, X: ArrayLike) -> Coding:
        """Return the whole result for the rows of X, with `outlier_mask` and `outlier_score`."""
        data = self._new_samples(X).T
        if self.lam is None:
            return self.detector_.code(data, self.false_alarm, separately=True)
        return rddr(data, self.components_.T, lam=self.lam)

    def transform(self, X: ArrayLike) -> Array:
        """Return the codes, with shape (samples, atoms)."""
        return self.code(X).codes.T

    def inverse_transform(self, X: ArrayLike) -> Array:
        """Rebuild samples from codes of shape (samples, atoms)."""
        check_is_fitted(self)
        return self._mix(X, self.components_)
