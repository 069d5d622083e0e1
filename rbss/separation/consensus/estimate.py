"""What the stages of the estimator hand to each other."""

from typing import NamedTuple

from rbss.core.types import Array, Mask


class Estimate(NamedTuple):
    """A (m, n), each column's support and standard error in degrees, and any doubt about it.

    `exact` says that a vote found it, so that the sources are zero to within the noise.
    """

    mixing: Array
    support: Array
    errors: Array
    diagnosis: str = ""
    exact: bool = False


class Parts(NamedTuple):
    """An estimate of A, with the sources (n, t), outliers (m, t) and mask (t,) that go with it."""

    estimate: Estimate
    sources: Array
    outliers: Array
    mask: Mask
