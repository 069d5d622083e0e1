"""The calibrated detector: the zero test of problem (5), made to measure representability."""

import numpy as np
from numpy.typing import ArrayLike

from rbss.core.linalg import column_energies, column_norms, unit_columns
from rbss.core.types import Array, Mask
from rbss.core.validation import check_positive
from rbss.dictionary.exact import factorise, solve_exactly
from rbss.dictionary.inputs import check_dictionary, check_samples
from rbss.dictionary.null import FEWEST, UNINFORMED, Null, fit_null
from rbss.dictionary.parts import Fit, Problem, blocks, column_products, ratio
from rbss.dictionary.pursuit import pursue
from rbss.dictionary.result import Coding, finish

RIDGE = 0.3  # of the mean eigenvalue of D D'
REFIT = 100  # clean samples are coded at this multiple of the lam that would reject them
SPARSE_ENOUGH = 3e-3  # the share of its energy that a sparse sample may leave unexplained
CALIBRATION_SAMPLES = 20_000
TINY = 1e-15


def benjamini_hochberg(p_values: Array, fdr: float) -> Mask:
    """Flag the most p-values for which the expected share of false flags is at most `fdr`."""
    ranked = np.sort(p_values)
    passing = ranked <= fdr * np.arange(1, len(ranked) + 1) / len(ranked)
    return p_values <= float(ranked[passing].max(initial=-1))


def _distinct(atoms: Array) -> Array:
    """Drop zero atoms and copies, which would vouch for each other when one is left out."""
    signs = np.sign(np.cos(np.arange(len(atoms))) @ atoms)
    first = np.unique(np.round(atoms * signs, 9).T + 0.0, axis=0, return_index=True)[1]
    return atoms[:, np.intersect1d(first, np.flatnonzero(atoms.any(axis=0)))]


class Detector:
    """Find the samples that a dictionary cannot represent, and code the others.

    ``rddr(X, D)`` is ``Detector(D, X).code(X)``. Keep a detector to judge new samples with one
    calibration: its scores and p-values treat each sample on its own.

    Parameters
    ----------
    dictionary : (m, k) array
    samples : (m, t) array, optional
        Typical samples, of which some may be corrupted. The clean ones should be of one kind: a
        second run with several times the noise stands out from the first, and is flagged.

    Attributes
    ----------
    statistic : str
        "span" is the zero test on whitened samples of unit norm. An analytic dictionary such as
        the DCT spans every direction alike, so there "sparse" asks instead how much a few atoms,
        chosen greedily, leave unexplained.
    reference : str
        What stands for clean samples. "atoms": each atom, scored against the others. "batch": the
        lowest-scoring group of `samples`, when the atoms are few, analytic or unlike that group.
        "noise": nothing can, and a sample is flagged if it scores like white noise or, for
        "span", like an atom with as much noise added.

    Examples
    --------
    >>> from rbss.datasets import make_subspaces
    >>> X, D = make_subspaces()
    >>> detector = Detector(D)
    >>> detector.statistic, detector.reference
    ('span', 'atoms')
    >>> (detector.p_values(np.c_[X[:, 0], np.ones(64)]) < 1e-6).tolist()
    [False, True]
    """

    def __init__(self, dictionary: ArrayLike, samples: ArrayLike | None = None) -> None:
        self._dictionary = D = check_dictionary(dictionary).copy()
        self._atoms = _distinct(unit_columns(D))
        m, k = self._atoms.shape
        self._ridge = RIDGE * k / m
        self._U, s, Vt = factorise(self._atoms)
        self._spanned = s[:, 0] ** 2 / (s[:, 0] ** 2 + self._ridge)

        # By the Sherman-Morrison formula, each atom's score without itself needs no new SVD.
        leverage = self._spanned @ Vt**2
        kept = (self._spanned**2 @ Vt**2 - leverage**2) / (leverage * (1 - leverage))
        left_out = np.log(np.maximum(1 - kept, TINY) / np.maximum(kept, TINY))
        unexplained = self._ridge * (1 - kept) * leverage / (1 - leverage)
        rng = np.random.default_rng(0)
        noise = unit_columns(rng.standard_normal((m, 200)))
        self.statistic, self._diagnosis = "span", ""
        unlike_noise = np.quantile(left_out, 0.75) < np.quantile(self.scores(noise), 0.05)
        atoms = left_out if unlike_noise and np.median(unexplained) < 0.5 else None

        X = np.zeros((m, 1)) if samples is None else check_samples(samples, D.shape)
        X = X[:, rng.permutation(np.flatnonzero(X.any(axis=0)))[:CALIBRATION_SAMPLES]]

        def calibrate(statistic: str) -> Null:
            self.statistic = statistic
            return fit_null(atoms, self.scores(X) if X.size else np.zeros(0), self.scores(noise))

        full = atoms is None and len(s) > 0.75 * m
        null = calibrate("sparse" if full else "span")
        # If nothing is sparser than noise, the clean samples may just as well have dense codes.
        if full and null.reference == "noise" and (X.shape[1] >= FEWEST or m < 16):
            null = calibrate("span")
            if null.reference == "noise":
                null = UNINFORMED
                self._diagnosis = (
                    f"No sample can be told from a corrupted one, so none is flagged: the {k} "
                    f"atoms span {len(s)} of {m} dimensions, and the samples are no sparser in "
                    "them than noise is. Use a dictionary of clean samples."
                )
        elif full:
            null = null._replace(start=max(null.start, np.log(SPARSE_ENOUGH)))
        elif null.reference == "noise":
            half_noise = self.scores(self._atoms[:, np.arange(200) % k] + noise)
            null = null._replace(hopeless=min(null.hopeless, float(np.median(half_noise))))
        self._null, self.reference = null, null.reference

    def _whiten(self, X: Array) -> Array:
        """Return the coordinates of (D D' + ridge)^(-1/2) X that lie in the span of the atoms."""
        white: Array = np.sqrt((1 - self._spanned) / self._ridge)[:, None] * (self._U.T @ X)
        return white

    def _odds(self, X: Array) -> Array:
        # A gross outlier may be so large that its square overflows.
        X = unit_columns(X * ratio(1.0, np.abs(X).max(axis=0)))
        if self.statistic == "sparse":
            *_, (_, rest) = pursue(X, self._atoms, min(max(len(X) // 4, 1), 32))
            return column_energies(rest) + np.where(X.any(axis=0), SPARSE_ENOUGH / 100, 0)
        outside = column_energies(X - self._U @ (self._U.T @ X)) / self._ridge
        inside = self._whiten(X) ** 2
        return ratio(outside + (1 - self._spanned) @ inside, self._spanned @ inside + TINY)

    def scores(self, X: ArrayLike) -> Array:
        """Return for each column of X the logarithm of what the atoms leave over what they explain.

        For "span" this is ``log((1 - s**2) / s**2)``, where s is the statistic of the zero test;
        for "sparse", the logarithm of the unexplained share. A zero sample scores lowest.
        """
        data = check_samples(X, self._dictionary.shape)
        odds = [self._odds(data[:, block]) for block in blocks(*data.shape[::-1])]
        return np.log(np.maximum(np.concatenate(odds), TINY))

    def p_values(self, X: ArrayLike) -> Array:
        """Return for each column of X the chance that a clean sample scores as high."""
        return self._null.p_values(self.scores(X))

    def code(self, X: ArrayLike, fdr: float = 0.05, *, separately: bool = False) -> Coding:
        """Flag columns of X at the false discovery rate `fdr`, and code the others.

        With `separately`, no sample's result depends on the rest of X, and `fdr` is the chance
        that a clean sample is flagged.
        """
        check_positive(fdr, "fdr")
        if fdr >= 1:
            raise ValueError(f"fdr is a share, and must be below 1, not {fdr!r}.")
        D = self._dictionary
        data = check_samples(X, D.shape)
        scores = self.scores(data)
        p_values = self._null.p_values(scores)
        mask = p_values <= fdr if separately else benjamini_hochberg(p_values, fdr)
        mask |= scores >= self._null.hopeless

        atoms, white = self._whiten(unit_columns(D)), unit_columns(self._whiten(data * ~mask))
        pull = np.sqrt(column_products(white, atoms @ atoms.T @ white))
        fit = solve_exactly(Problem(white, atoms, ratio(REFIT, pull, 1.0)))
        codes = fit.codes
        codes *= ratio(1.0, column_norms(D))[:, None]
        # The best gain restores each sample's units, and undoes the penalty's shrinkage.
        residual = D @ codes
        gains = ratio(column_products(data, residual), column_energies(residual))
        codes *= gains
        residual *= -gains
        residual += data
        settings = {"fdr": fdr, "statistic": self.statistic, "reference": self.reference}
        fit = Fit(codes, residual, fit.values, fit.gaps, -scores)
        return finish(fit, 1e-8, settings, self._diagnosis, outlier_mask=mask, p_values=p_values)
