"""How badly each class conforms to a row's probabilities."""

import numpy as np

# Lets the draw also break the tie between classes of probability 0. Without it, a
# tree that is wrong more often than the level allows would need every class, always.
_TIE_WIDTH = 1e-9


def lac_scores(proba: np.ndarray) -> np.ndarray:
    """Return -p, which ranks as 1 - p does and keeps tiny probabilities apart."""
    return -proba.astype(np.float64)


def adaptive_scores(
    proba: np.ndarray, draws: np.ndarray, penalty: float, n_unpenalized: int
) -> np.ndarray:
    """Return the mass of the likelier classes, a drawn share of its own, and a fine."""
    order = np.argsort(-proba, axis=1, kind="stable")
    falling = np.take_along_axis(proba, order, axis=1).astype(np.float64, copy=False)
    by_rank = (falling + _TIE_WIDTH) * draws[:, None]
    by_rank[:, 1:] += np.cumsum(falling[:, :-1], axis=1)
    by_rank += penalty * np.maximum(np.arange(proba.shape[1]) + 1 - n_unpenalized, 0)
    np.put_along_axis(falling, order, by_rank, axis=1)
    return falling
