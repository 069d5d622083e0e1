import numpy as np
import pytest

from rbss.core.linalg import column_norms, unit_columns
from rbss.datasets import corrupt_samples, make_subspaces


def test_samples_lie_in_the_atoms_subspace_up_to_the_noise():
    X, D = make_subspaces(500, 2000, n_subspaces=1, dimension=3, noise=0.1)
    basis = np.linalg.svd(D, full_matrices=False)[0][:, :3]
    assert column_norms(X - basis @ basis.T @ X).mean() == pytest.approx(0.1, rel=0.05)


@pytest.mark.parametrize(
    ("kind", "entries"), [("noise", 64), ("bright", 16), ("dark", 16), ("salt", 13)]
)
def test_a_corruption_changes_its_entries_in_the_masked_samples_only(kind, entries):
    clean, _ = make_subspaces(100)
    X, mask = corrupt_samples(clean, 0.3, kinds=[kind], gain=1)
    changed = (clean != X).sum(axis=0)
    assert mask.sum() == 30 and not changed[~mask].any()
    assert entries - 2 <= changed[mask].min() and changed.max() == entries


def test_a_gain_keeps_the_direction():
    clean, _ = make_subspaces(100)
    X, _ = corrupt_samples(clean, 1, kinds=["gain"])
    np.testing.assert_allclose(unit_columns(X), unit_columns(clean))
    assert 0.09 < column_norms(X).min() < 0.2 and 5 < column_norms(X).max() < 11
