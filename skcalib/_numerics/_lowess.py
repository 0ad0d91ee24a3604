"""The lowess curve of events on probabilities, in time close to that of one sort."""

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._kernels._bins import interpolate
from skcalib._kernels._smooth import lowess
from skcalib._numerics._binning import quantile_edges, summarize_bins

SPAN = 2 / 3
_BINS = 256
_EVEN_STEPS = np.arange(1, _BINS) / _BINS
_MOST_KNOTS = 100


def lowess_curve(column: Column, span: float = SPAN) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots and heights of a local linear fit, without robustness steps.

    Rows are pooled first, in bins that are small in both weight and width.
    """
    low, high = float(column.scores.min()), float(column.scores.max())
    by_weight = quantile_edges(column.scores, column.weights, _BINS)
    edges = np.sort(np.concatenate((by_weight, low + (high - low) * _EVEN_STEPS)))
    bins = summarize_bins(column, edges)
    points = bins.mean_score
    stride = -(-len(points) // _MOST_KNOTS)
    knots = np.concatenate((points[:-1:stride], points[-1:]))
    return knots, lowess(points, bins.event_rate, bins.mass, knots, span)


def lowess_gaps(column: Column, span: float = SPAN) -> np.ndarray:
    """Return each row's distance from its probability to the curve."""
    gaps = interpolate(column.scores, *lowess_curve(column, span))
    gaps -= column.scores
    return np.abs(gaps, out=gaps)
