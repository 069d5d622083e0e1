"""Sparse codes by greedy pursuit, for all columns at once."""

import numpy as np

from rbss.core.types import Array, Mask

WORTH = 13.0  # noise variances that an atom must remove; noise does so once in 3,000 tries


def pursue(
    correlations: Array, gram: Array, variances: Array, depth: int, first: Mask | None = None
) -> Array:
    """Return least-squares codes (atoms, t) on at most `depth` atoms a column.

    Each step adds the atom that lowers the residual most once all are refitted (orthogonal least
    squares), until no atom is worth it. It needs only ``atoms.T @ columns`` and the atoms' Gram
    matrix, so its cost does not depend on the number of channels. Atoms marked in `first`,
    of shape (atoms, t), are taken before any other that is worth it.
    """
    k = len(gram)
    codes = np.zeros_like(correlations)
    # An atom's row holds its correlations with all atoms, then the code that it stands for.
    rows = np.hstack([gram, -np.eye(k)])
    todo = np.flatnonzero((correlations**2).max(axis=0) > WORTH * variances)
    for alive in np.array_split(todo, 1 + len(todo) * k * depth // 500_000):
        state = np.zeros((len(alive), 2 * k))
        state[:, :k] = correlations.T[alive]
        room = np.ones((len(alive), k))  # each atom's energy outside the span of those chosen
        chosen: list[Array] = []
        for step in range(depth + 1):
            gains = state[:, :k] ** 2 / np.where(room > 1e-10, room, np.inf)
            ranks = gains
            if first is not None:
                ranks = gains * (
                    1 + 1e12 * (first.T[alive] & (gains > WORTH * variances[alive, None]))
                )
            best = ranks.argmax(axis=1)
            going = gains[np.arange(len(best)), best] > WORTH * variances[alive]
            going &= step < depth
            if not going.all():
                codes.T[alive[~going]] = state[~going, k:]
                alive, best, state, room = alive[going], best[going], state[going], room[going]
                chosen = [earlier[going] for earlier in chosen]
            if not len(alive):
                break
            at = np.arange(len(best)), best
            new = rows[best]
            for earlier in chosen:
                new -= earlier * earlier[at][:, None]
            length = np.sqrt(room[at])[:, None]
            new /= length
            state -= new * (state[at][:, None] / length)
            room -= new[:, :k] ** 2
            chosen.append(new)
    return codes
