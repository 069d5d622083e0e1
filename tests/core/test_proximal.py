import numpy as np
import pytest

from rbss.core.proximal import hard_threshold, shrink_columns, soft_threshold


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    ("proximal", "penalty"),
    [
        (soft_threshold, lambda Z: np.abs(Z).sum(axis=0)),
        (shrink_columns, lambda Z: np.linalg.norm(Z, axis=0)),
        (hard_threshold, lambda Z: 0.5 * np.count_nonzero(Z, axis=0)),
    ],
)
def test_no_nearby_point_has_a_lower_cost(proximal, penalty, seed):
    rng = np.random.default_rng(seed)
    values = rng.normal(size=(3, 200)) * (rng.random(200) < 0.9)

    def cost(Z):
        return penalty(Z) + ((Z - values) ** 2).sum(axis=0) / 2

    best = proximal(values, 1.0)
    for other in (values, 0 * values, *(best + 0.05 * rng.normal(size=(20, *best.shape)))):
        assert (cost(best) <= cost(other) + 1e-12).all()
