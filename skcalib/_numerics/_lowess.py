"""The lowess curve of events on probabilities, in time close to that of one sort."""

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._kernels._bins import binned_sums, interpolate
from skcalib._kernels._smooth import lowess
from skcalib._numerics._binning import quantile_edges

SPAN = 2 / 3
_BINS = 256
_EVEN_STEPS = np.arange(1, _BINS) / _BINS
_MOST_KNOTS = 80


def lowess_curve(column: Column, span: float = SPAN) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots and heights of a local linear fit, without robustness steps.

    Rows are pooled first, in bins that are small in both weight and width.
    """
    low, high = float(column.scores.min()), float(column.scores.max())
    by_weight = quantile_edges(column.scores, column.weights, _BINS)
    edges = np.sort(np.concatenate((by_weight, low + (high - low) * _EVEN_STEPS)))
    sums = binned_sums(*column, edges)
    _, score, event, weight, _ = sums[:, sums[0] > 0]
    # Rounding must not put the means of two neighbouring bins out of order.
    points = np.maximum.accumulate(score / weight)
    stride = -(-len(points) // _MOST_KNOTS)
    knots = np.concatenate((points[:-1:stride], points[-1:]))
    return knots, lowess(points, event / weight, weight / weight.sum(), knots, span)


def lowess_gaps(column: Column, span: float = SPAN) -> np.ndarray:
    """Return each row's distance from its probability to the curve."""
    gaps = interpolate(column.scores, *lowess_curve(column, span))
    gaps -= column.scores
    return np.abs(gaps, out=gaps)
