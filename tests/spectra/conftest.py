import numpy as np
import pytest


@pytest.fixture
def mixtures():
    """Return a maker of Lorentzian mixtures with 18 peaks: X and A. Shifts are in line widths."""

    def make(m=6, n=3, seed=0, shift=0.0, drift=0.0, noise=0.002, width=6):
        rng = np.random.default_rng(seed)
        A = rng.uniform(0.1, 1, (m, n))
        centres = 100 * np.arange(1, 19) + rng.uniform(-15, 15, 18)
        moves = rng.uniform(-shift, shift, (m, 1)) + rng.uniform(-drift, drift, (m, 18))
        centres = centres + width * (moves - np.median(moves, axis=0))
        heights = A[:, np.arange(18) % n] * rng.uniform(0.3, 1, 18)
        lines = 1 / (1 + ((np.arange(1900) - centres[..., None]) / (width / 2)) ** 2)
        X = np.einsum("mp,mpt->mt", heights, lines)
        return X + noise * rng.standard_normal(X.shape), A / np.linalg.norm(A, axis=0)

    return make
