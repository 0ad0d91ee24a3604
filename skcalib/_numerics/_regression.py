"""Losses of means, deviations and intervals for each row, and their local means."""

import math
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.special import erf, ndtri

from skcalib._inputs._regression import (
    GaussianPredictions,
    IntervalPredictions,
    QuantilePredictions,
)
from skcalib._kernels._bins import assign_bins, binned_sums
from skcalib._numerics._binning import bin_edges
from skcalib._numerics._blockwise import blockwise

COVERAGE_LEVELS = np.arange(1, 100) / 100
COVERAGE_LEVELS.setflags(write=False)
# The centres of 20 equal steps. A conformal model has them all from 39 rows on.
SCORED_QUANTILES = (np.arange(20) + 0.5) / 20
SCORED_QUANTILES.setflags(write=False)
_VALUES_PER_BLOCK = 1 << 16
_BEYOND_ANY_LEVEL = 40.0  # in standard deviations


class LocalMeans(NamedTuple):
    """Means of several quantities in the non-empty bins of another, in rising order."""

    means: np.ndarray  # (n_quantities, n_bins)
    n_rows: np.ndarray
    mass: np.ndarray
    low: np.ndarray  # the outer two are the extremes of what was binned
    high: np.ndarray


def nll_rows(predictions: GaussianPredictions) -> np.ndarray:
    """Return the negative log of the normal density at each target."""
    squares = np.square(predictions.z_scores())
    return (squares + math.log(2 * math.pi)) / 2 + np.log(predictions.std)


def crps_rows(predictions: GaussianPredictions) -> np.ndarray:
    """Return each row's CRPS, which at a std of 0 is the absolute error."""
    u = np.minimum(np.abs(predictions.z_scores()), 30.0) / math.sqrt(2)
    spread = (math.sqrt(2) * np.exp(-u * u) - 1) / math.sqrt(math.pi)
    return np.abs(predictions.residuals()) * erf(u) + predictions.std * spread


def interval_score_rows(
    predictions: IntervalPredictions, level: float, side: str = "both"
) -> np.ndarray:
    """Return each width, plus 2 / (1 - level) times the distance of a miss.

    One bound alone gets its pinball loss, over 1 - level.
    """
    y, low, high = predictions.y, predictions.low, predictions.high
    if side != "both":
        slack = high - y if side == "upper" else y - low
        return np.maximum(slack, -slack * (level / (1 - level)))

    def score(y: np.ndarray, low: np.ndarray, high: np.ndarray) -> np.ndarray:
        miss = np.maximum(np.maximum(low - y, y - high), 0)
        return (high - low) + miss * (2 / (1 - level))

    return blockwise(score, y, low, high)


def quantile_crps_rows(predictions: QuantilePredictions) -> np.ndarray:
    """Return twice each row's mean pinball loss."""
    levels, losses = np.array(predictions.levels), np.empty(len(predictions))
    for rows, excess in _excess_by_block(predictions):
        losses[rows] = np.maximum(levels * excess, (levels - 1) * excess).mean(axis=1)
    return 2 * losses


def shares_below(predictions: QuantilePredictions) -> np.ndarray:
    """Return the shares of targets under each quantile, and of those not above it."""
    weights, sums = predictions.weights, np.zeros((2, len(predictions.levels)))
    weights = np.ones(len(predictions)) if weights is None else weights / weights.max()
    for rows, excess in _excess_by_block(predictions):
        sums += weights[rows] @ (excess < 0), weights[rows] @ (excess <= 0)
    return sums / weights.sum()


def level_reached(predictions: QuantilePredictions) -> np.ndarray:
    """Return the share of targets below each quantile, with ties in its favour."""
    return np.clip(predictions.levels, *shares_below(predictions))


def quantile_error(predictions: QuantilePredictions) -> float:
    """Return the mean gap between the shares below the quantiles and their levels."""
    return float(np.abs(level_reached(predictions) - predictions.levels).mean())


def pit_edges(levels: np.ndarray) -> np.ndarray:
    """Return 0, the rising levels and 1."""
    if len(np.unique(levels)) < len(levels):
        raise ValueError("quantiles holds a level twice. Give each once.")
    return np.concatenate(([0], np.sort(levels), [1]))


def pit_density(predictions: QuantilePredictions) -> np.ndarray:
    """Return the share of targets between each two levels, over their distance."""
    edges = pit_edges(np.array(predictions.levels))
    first, last = np.empty((2, len(predictions)), dtype=np.intp)
    for rows, excess in _excess_by_block(predictions):
        first[rows], last[rows] = (excess > 0).sum(axis=1), (excess >= 0).sum(axis=1)
    y, weights, tied = predictions.y, predictions.weights, first < last
    weights = np.ones(len(y)) if weights is None else weights / weights.max()
    shares = np.bincount(first, weights * ~tied, minlength=len(edges) - 1)
    # A tied target's levels start and end within a bin, unless no target lies beyond.
    centres = (edges[:-1] + edges[1:]) / 2
    start = np.where((first == 0) & (y == y.min()), 0, centres[first])[tied]
    end = np.where((last == len(centres) - 1) & (y == y.max()), 1, centres[last])[tied]
    heights = weights[tied] / (end - start)
    below = [heights @ (end.clip(max=edge) - start.clip(max=edge)) for edge in edges]
    return (shares + np.diff(below)) / weights.sum() / np.diff(edges)


def _excess_by_block(rows: QuantilePredictions) -> Iterator[tuple[slice, np.ndarray]]:
    step = _VALUES_PER_BLOCK // len(rows.levels) + 1
    for start in range(0, len(rows), step):
        block = slice(start, start + step)
        yield block, rows.y[block, None] - rows.quantiles[block]


def central_coverage(
    predictions: GaussianPredictions, levels: np.ndarray = COVERAGE_LEVELS
) -> np.ndarray:
    """Return the share of targets inside the central interval of each rising level."""
    distance = np.minimum(np.abs(predictions.z_scores()), _BEYOND_ANY_LEVEL)
    no_events = np.zeros(len(distance), np.uint8)
    edges = -ndtri((1 - levels) / 2)
    reached = binned_sums(distance, no_events, predictions.weights, edges)[3].cumsum()
    return reached[:-1] / reached[-1]


def coverage_error(predictions: GaussianPredictions) -> float:
    """Return the mean gap between the coverages and their levels."""
    return float(np.abs(central_coverage(predictions) - COVERAGE_LEVELS).mean())


def local_means(
    by: np.ndarray,
    quantities: tuple[np.ndarray, ...],
    weights: np.ndarray | None,
    n_bins: int,
    strategy: str = "quantile",
) -> LocalMeans:
    """Average each quantity in bins of ``by``, which may hold positive infinity."""
    if strategy == "uniform":
        finite = by[by < np.inf]
        low, high = (finite.min(), finite.max()) if len(finite) else (0.0, 0.0)
        edges = low + (high - low) * (np.arange(1, n_bins) / n_bins)
    else:
        edges = bin_edges(by, weights, n_bins, strategy)
    bins = assign_bins(by, edges)
    count = np.bincount(bins)
    filled = np.flatnonzero(count)
    weight = (count if weights is None else np.bincount(bins, weights))[filled]
    sums = [
        np.bincount(bins, values if weights is None else values * weights)[filled]
        for values in quantities
    ]
    bounds = np.concatenate(([by.min()], edges, [by.max()]))
    return LocalMeans(
        np.array(sums) / weight,
        count[filled],
        weight / weight.sum(),
        bounds[filled],
        bounds[filled + 1],
    )


def normalized_error(predictions: GaussianPredictions, n_bins: int) -> float:
    """Return the mean relative gap between predicted and observed spread (ENCE)."""
    squares = (np.square(predictions.std), np.square(predictions.residuals()))
    bins = local_means(predictions.std, squares, predictions.weights, n_bins)
    predicted, observed = np.sqrt(bins.means)
    return float((bins.mass * np.abs(predicted - observed) / predicted).sum())
