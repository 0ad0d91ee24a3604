"""Means and quantiles of rows whose weights are positive, or None."""

import math

import numpy as np

from skcalib._numerics._order import values_reaching


def weighted_mean(values: np.ndarray, weights: np.ndarray | None) -> float:
    """Return the mean, summed in float64."""
    if weights is None:
        return float(values.sum(dtype=np.float64)) / len(values)
    # Not a dot product, whose rounding would depend on BLAS's number of threads.
    return float((values * weights).sum() / weights.sum())


def weighted_quantile(
    values: np.ndarray, weights: np.ndarray | None, level: float
) -> float:
    """Return the smallest value whose cumulative weight reaches ``level`` of all."""
    level *= 1 - 1e-12  # a sum may fall short of its target by rounding alone
    if weights is None:
        target: float = max(math.ceil(level * len(values)), 1)
    else:
        target = level * weights.sum()
    return float(values_reaching(values, weights, np.array([target]))[0])
