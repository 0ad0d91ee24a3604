"""Losses of means, deviations and intervals for each row, and their local means."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import erf, ndtri

from skcalib._inputs._regression import GaussianPredictions, IntervalPredictions
from skcalib._kernels._bins import assign_bins, binned_sums
from skcalib._numerics._binning import bin_edges

COVERAGE_LEVELS = np.arange(1, 100) / 100
COVERAGE_LEVELS.setflags(write=False)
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


def interval_score_rows(predictions: IntervalPredictions, level: float) -> np.ndarray:
    """Return each width, plus 2 / (1 - level) times the distance of a miss."""
    y, low, high = predictions.y, predictions.low, predictions.high
    miss = np.maximum(np.maximum(low - y, y - high), 0)
    return (high - low) + miss * (2 / (1 - level))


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
