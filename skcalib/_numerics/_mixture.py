"""Distributions given by a few quantiles, and equal mixtures of them.

``knots`` holds quantiles on its last axis, in rising order, and ``scores`` the normal
scores of their levels. Between and beyond the knots the quantile is linear in the
score, so two knots describe a normal distribution exactly.
"""

import numpy as np
from scipy.special import ndtr, ndtri
from sklearn.utils import gen_batches

_HALVINGS = 40
_VALUES_PER_BLOCK = 1 << 18
_QUADRATURE_POINTS = 4_001


def interpolate_quantiles(
    knots: np.ndarray, scores: np.ndarray, wanted: np.ndarray
) -> np.ndarray:
    """Return the quantiles at the ``wanted`` normal scores, on the last axis."""
    left = np.searchsorted(scores[1:-1], wanted)
    share = (wanted - scores[left]) / (scores[left + 1] - scores[left])
    return knots[..., left] + share * (knots[..., left + 1] - knots[..., left])


def knot_moments(
    knots: np.ndarray, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return each distribution's mean and standard deviation."""
    points = np.linspace(-8, 8, _QUADRATURE_POINTS)
    mass = np.exp(-np.square(points) / 2)
    mass /= mass.sum()
    # A quantile is linear in the knots, so both integrals are taken once for all rows.
    basis = interpolate_quantiles(np.eye(len(scores)), scores, points)
    mean = (knots * (basis @ mass)).sum(axis=-1)
    centered = knots - mean[..., np.newaxis]
    variance = (centered @ ((basis * mass) @ basis.T) * centered).sum(axis=-1)
    return mean, np.sqrt(np.maximum(variance, 0))


def mixture_quantiles(
    knots: np.ndarray, scores: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """Return (n, levels) quantiles of the mixture of (members, n, knots)."""
    if len(knots) == 1:
        return interpolate_quantiles(knots[0], scores, ndtri(levels))
    rows_per_block = max(1, _VALUES_PER_BLOCK // (knots[:, 0].size * len(levels)))
    blocks = gen_batches(knots.shape[1], rows_per_block)
    return np.concatenate([_bisect(knots[:, rows], scores, levels) for rows in blocks])


def _bisect(knots: np.ndarray, scores: np.ndarray, levels: np.ndarray) -> np.ndarray:
    own = interpolate_quantiles(knots, scores, ndtri(levels))
    low, high = own.min(axis=0), own.max(axis=0)
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        below = _cdf(knots, scores, middle).mean(axis=0) < levels
        low, high = np.where(below, middle, low), np.where(below, high, middle)
    return high


def _cdf(knots: np.ndarray, scores: np.ndarray, values: np.ndarray) -> np.ndarray:
    left = (knots[:, :, np.newaxis, 1:-1] <= values[..., np.newaxis]).sum(axis=-1)
    start = np.take_along_axis(knots, left, axis=-1)
    width = np.take_along_axis(knots, left + 1, axis=-1) - start
    # Equal outer knots are a point mass.
    share = np.where(values < start, -np.inf, np.inf)
    np.divide(values - start, width, out=share, where=width > 0)
    return ndtr(scores[left] + share * np.diff(scores)[left])
