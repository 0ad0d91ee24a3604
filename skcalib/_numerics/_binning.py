"""Bin edges, and what each bin holds.

Edges are the inner ones only, sorted and distinct. Bins are closed on the right, so
equal values never split, and the outer two reach as far as needed.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from skcalib._inputs._options import check_choice, check_count
from skcalib._inputs._predictions import Column, Judged, PseudoColumn, sum_rows
from skcalib._kernels._bins import assign_bins, binned_sums
from skcalib._numerics._blockwise import blockwise
from skcalib._numerics._order import sort_with_order, values_reaching

STRATEGIES = ("quantile", "uniform", "distinct")

_FEW_BINS = 10_000
_TINY, _EPSILON = np.finfo(float).tiny, np.finfo(float).eps


@dataclass(frozen=True)
class Bins:
    """The bins that hold at least one row, in rising order."""

    low: np.ndarray  # -inf for the first bin that the edges define
    high: np.ndarray  # inf for the last
    count: np.ndarray
    mass: np.ndarray  # share of the total weight
    mean_score: np.ndarray
    event_rate: np.ndarray  # of pseudo-values, it may leave [0, 1]
    effective_size: np.ndarray
    noise: np.ndarray  # the variance of the event rate; 0 for a bin of one row


def bin_edges(
    values: np.ndarray, weights: np.ndarray | None, n_bins: int, strategy: str
) -> np.ndarray:
    """Return the float64 inner edges that ``strategy`` gives these values."""
    if strategy == "uniform":
        return uniform_edges(values, n_bins)
    if strategy == "distinct":
        return np.unique(values)[:-1].astype(np.float64)
    return quantile_edges(values, weights, n_bins)


def uniform_edges(values: np.ndarray, n_bins: int) -> np.ndarray:
    """Return the edges j / n_bins; of very many, only those next to a value."""
    if n_bins <= max(_FEW_BINS, 4 * len(values)):
        return np.arange(1, n_bins) / n_bins
    nearest = np.rint(values.astype(np.float64) * n_bins)
    return np.unique(np.add.outer(nearest, [-1, 0, 1]).clip(1, n_bins - 1)) / n_bins


def quantile_edges(
    values: np.ndarray, weights: np.ndarray | None, n_bins: int
) -> np.ndarray:
    """Return the smallest values whose cumulative weight reaches each j / n_bins."""
    n_rows = len(values)
    if weights is None:
        n_bins = min(n_bins, n_rows)
        counts = (np.arange(1, n_bins + 1) * n_rows - 1) // n_bins + 1
        edges = values_reaching(values, None, counts)
    elif n_bins <= n_rows:
        targets = np.arange(1, n_bins) * _step(weights.sum(), n_bins, n_rows)
        edges = values_reaching(values, weights, np.append(targets, np.inf))
    else:  # too many targets to list
        rising, order = sort_with_order(values)
        cuts = count_cuts(weights[order], n_bins, n_rows)
        edges = np.append(rising[cuts > 0], rising[-1])
    # The last of these is the maximum, and no bin starts there.
    return edges[:-1][edges[:-1] < edges[1:]]


def count_cuts(weights: np.ndarray, n_bins: int, n_rows: int) -> np.ndarray:
    """Return how many inner j / n_bins each sum of the ``n_rows`` weights reaches."""
    reached = np.cumsum(weights)
    passed = np.floor(reached / _step(reached[-1], n_bins, n_rows))
    return np.diff(np.minimum(passed, n_bins - 1), prepend=0)


def _step(total: float, n_bins: int, n_rows: int) -> float:
    """Return the weight whose multiples end the quantile bins."""
    # A sum such as 0.1 + 0.1 + 0.1 may fall short of its target by rounding alone.
    return float(total * (1 - min(4 * n_rows * _EPSILON, 1e-10)) / n_bins)


def summarize_bins(column: Column, edges: np.ndarray) -> Bins:
    """Return the non-empty bins of a column."""
    bins = bins_from_sums(sum_rows(binned_sums, column, edges), edges)
    if isinstance(column, PseudoColumn):
        return replace(bins, noise=_influence_variance(column, bins))
    return bins


def _influence_variance(column: PseudoColumn, bins: Bins) -> np.ndarray:
    """Return the variance of each bin's mean pseudo-value; Greenwood's in a stratum."""
    index = assign_bins(column.scores, np.ascontiguousarray(bins.high[:-1]))
    deviations = column.events - bins.event_rate[index]
    if column.weights is not None:
        deviations *= column.weights
    variance = (
        np.bincount(index, deviations**2) / np.bincount(index, column.weights) ** 2
    )
    # That is the published formula. It is too small by a row, which only few rows feel.
    size = bins.effective_size
    return variance * np.where(size < 50, size / np.maximum(size - 1, _EPSILON), 1)


def bins_from_sums(sums: np.ndarray, edges: np.ndarray) -> Bins:
    """Return the non-empty bins, given what the kernel ``binned_sums`` returns."""
    filled = slice(None) if sums[0].all() else np.flatnonzero(sums[0])
    count, score, event, weight, squared_weight, absent, present = sums[:, filled]
    rate = event / weight
    bounds = np.concatenate(([-np.inf], edges, [np.inf]))
    low, high = bounds[:-1][filled], bounds[1:][filled].copy()
    return Bins(
        low=low,
        high=high,
        count=count.astype(np.intp),
        mass=weight / weight.sum(),
        # Rounding must not carry a mean out of its bin.
        mean_score=np.minimum(np.maximum(score / weight, low), high),
        event_rate=rate,
        effective_size=weight**2 / np.maximum(squared_weight, _TINY),
        noise=blockwise(_noise, rate, weight, absent, present),
    )


def _noise(
    rate: np.ndarray, weight: np.ndarray, absent: np.ndarray, present: np.ndarray
) -> np.ndarray:
    """Return sum(w**2 * (e - rate)**2) / (1 - sum(w**2)), for weights that sum to 1."""
    rest = 1 - rate
    absent, present = absent / weight / weight, present / weight / weight
    # One huge weight cancels the divisor, but pairs of unlike rows bound it below.
    pairs = np.maximum(1 - absent - present, 2 * rate * rest)
    return (absent * rate**2 + present * rest**2) / np.maximum(pairs, _EPSILON)


def bin_column(column: Column, n_bins: int, strategy: str) -> Bins:
    """Cut a column into bins by ``strategy``, and return the non-empty ones."""
    edges = bin_edges(column.scores, column.weights, n_bins, strategy)
    return summarize_bins(column, edges)


def read_binning(n_bins: int, strategy: str) -> tuple[int, str]:
    """Check a user's options."""
    return check_count(n_bins, "n_bins"), check_choice(strategy, "strategy", STRATEGIES)


def cut_column(column: Column, n_bins: int, strategy: str) -> tuple[Bins, np.ndarray]:
    """Return the non-empty bins, and each row's position among them."""
    return cut_at(column, bin_edges(column.scores, column.weights, n_bins, strategy))


def cut_at(column: Column, edges: np.ndarray) -> tuple[Bins, np.ndarray]:
    """Return what ``cut_column`` does, for given edges."""
    bins = summarize_bins(column, edges)
    return bins, assign_bins(column.scores, np.ascontiguousarray(bins.high[:-1]))


def bin_predictions(predictions: Judged, n_bins: int, strategy: str) -> Iterator[Bins]:
    """Check a user's options, and bin each column that the predictions' kind judges."""
    n_bins, strategy = read_binning(n_bins, strategy)
    return (bin_column(column, n_bins, strategy) for column in predictions.columns())
