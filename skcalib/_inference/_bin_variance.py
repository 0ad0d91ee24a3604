"""The variance of sums of residuals in bins, under weights and groups.

Dependence within groups is estimated from the residuals. A bin with few events can hide
it, and so borrows from the other bins. A sample in which few groups have an event can
hide it too, and so is shrunk toward groups whose rows all err together.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import betaincinv, ndtr, ndtri, stdtrit

from skcalib._inference._design import count_rarer, ratio, renumber
from skcalib._inference._outcome_weights import (
    event_weight,
    scale_odds,
    without_event_weight,
)
from skcalib._inputs._predictions import Column

_N_PROBES = 48


def pseudo_count(tail: float) -> float:
    """Return the pseudo-count of Agresti and Coull's interval, but at least one."""
    return max(float(ndtri(tail)) ** 2 / 2, 1.0)


class GroupBins(NamedTuple):
    """The pairs of a group and a bin that hold rows."""

    group: np.ndarray
    bin: np.ndarray
    of_row: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def find(cls, groups: np.ndarray, bins: np.ndarray, n_bins: int) -> Self:
        """Pair each row's group with its bin."""
        keys, of_row = renumber(groups * n_bins + bins)
        group, bin_ = np.divmod(keys, n_bins)
        return cls(group, bin_, of_row, (int(group[-1]) + 1, n_bins))

    def total(self, per_row: np.ndarray) -> np.ndarray:
        """Sum over the rows of each pair."""
        return np.bincount(self.of_row, per_row)

    def squares(self, per_pair: np.ndarray) -> np.ndarray:
        """Sum the squares over the groups of each bin."""
        return np.bincount(self.bin, per_pair**2, self.shape[1])

    def matrix(self, *per_pair: np.ndarray) -> sparse.csr_matrix:
        """Return a matrix of groups by bins for each array, one below the other."""
        copies, (n_groups, n_bins) = len(per_pair), self.shape
        starts = np.append(0, np.tile(np.bincount(self.group), copies).cumsum())
        entries = np.concatenate(per_pair), np.tile(self.bin, copies), starts
        return sparse.csr_matrix(entries, (copies * n_groups, n_bins))


def hidden_dependence(events: np.ndarray, groups: np.ndarray) -> float:
    """Return the weight, from 0 to 1, of the guess that a group's rows are copies."""
    n_rarer = count_rarer(events, groups)
    return (1 - n_rarer / (int(groups.max()) + 1)) / (1 + n_rarer)


class SumsOfSquares(NamedTuple):
    """Per bin, the sums of squares that decide its precision."""

    weight: np.ndarray  # not squared
    row_weight: np.ndarray
    group_weight: np.ndarray
    row_residual: np.ndarray  # of weight times residual, about the bin's mean
    group_residual: np.ndarray
    shrinkage: float = 0.0  # toward copies; see hidden_dependence
    inflated: np.ndarray | None = None  # row_weight, for the noise of pseudo-values

    def leverage(self) -> np.ndarray:
        """Return one over the effective number of groups."""
        return ratio(self.group_weight, self.weight**2, 1.0)

    def design_effect(self, n_pseudo: float) -> np.ndarray:
        """Return the factor by which dependence within groups changes a variance."""
        if self.group_weight is self.row_weight:
            return np.ones(len(self.weight))
        copies = ratio(self.group_weight, self.row_weight, 1.0)
        free = 1 - self.leverage()
        known, unit = free > 1e-9, ratio(self.row_weight, self.weight) ** 2
        by_row, seen = self.row_residual * known, self.group_residual * known
        # A bin's mean follows its groups more closely than its rows, which shrinks
        # their residuals. Copies need no such allowance: they count as single rows.
        by_group = ratio(seen * (1 - ratio(unit, self.row_weight)), free)
        by_group = np.minimum(by_group, np.maximum(seen, copies * by_row))
        pooled = max(by_group.sum() / (by_row.sum() or 1), 1)
        pseudo = n_pseudo * pooled * unit * (len(unit) > 1)
        effect = ratio(by_group + pooled * pseudo, by_row + pseudo, 1.0)
        effect = np.where(known, effect.clip(1e-12), copies)
        return effect * np.maximum(copies / effect, 1) ** self.shrinkage

    def effective_size(self, variance: np.ndarray, n_pseudo: float) -> np.ndarray:
        """Return how many independent rows are as precise, never more than Kish's.

        ``variance`` is the weighted variance of the residuals. The size
        also allows for the groups' degrees of freedom (Korn and Graubard, 1998),
        but no more than if their rows were copies.
        """
        effect = self.design_effect(n_pseudo)
        if self.group_weight is not self.row_weight:
            z, df = (2 * n_pseudo) ** 0.5, np.maximum(1 / self.leverage() - 1, 1)
            wider = effect * (stdtrit(df, ndtr(-z)) / z) ** 2
            copies = ratio(self.group_weight, self.row_weight, 1.0)
            effect = np.minimum(wider, np.maximum(effect, copies))
        by_rows = np.maximum(ratio(self.row_residual, variance), self.row_weight)
        by_rows = by_rows if self.inflated is None else self.inflated
        return np.maximum(ratio(self.weight**2, by_rows * np.maximum(effect, 1)), 1)


class BinnedResiduals:
    """Residuals about the mean of their bin, summed by row and by group."""

    def __init__(
        self,
        residuals: np.ndarray,
        index: np.ndarray,
        weights: np.ndarray | None,
        groups: np.ndarray | None,
        shrinkage: float = 0.0,
    ) -> None:
        weight = np.bincount(index, weights).astype(np.float64, copy=False)
        weighted = residuals if weights is None else weights * residuals
        self.mean = np.bincount(index, weighted) / weight
        centered = residuals - self.mean[index]
        weighted = centered if weights is None else weights * centered
        by_row = np.bincount(index, weighted * centered)
        self.variance = by_row / weight
        row_weight: np.ndarray = weight
        if weights is not None:
            row_weight = np.bincount(index, weights**2)
            by_row = np.bincount(index, weighted**2)
        self.squares = SumsOfSquares(weight, row_weight, row_weight, by_row, by_row)
        self.group_bins = None
        if groups is not None:
            self.group_bins = group_bins = GroupBins.find(groups, index, len(weight))
            self.group_bin_weight = group_bins.total(
                np.ones(len(index)) if weights is None else weights
            )
            self.group_bin_residual = group_bins.total(weighted)
            self.squares = self.squares._replace(
                group_weight=group_bins.squares(self.group_bin_weight),
                group_residual=group_bins.squares(self.group_bin_residual),
                shrinkage=shrinkage,
            )

    def effective_size(self, n_pseudo: float) -> np.ndarray:
        """Return how many independent, unweighted rows each bin is worth."""
        return self.squares.effective_size(self.variance, n_pseudo)

    def has_pairs(self) -> np.ndarray:
        """Tell which bins hold more than one group of any weight."""
        return self.squares.leverage() < 1 - 1e-9


def inflated_weights(column: Column, index: np.ndarray) -> np.ndarray | None:
    """Return each bin's squared weights times the inflation of pseudo-values."""
    if column.inflation is None:
        return None
    squares = 1 if column.weights is None else column.weights**2
    return np.bincount(index, column.inflation * squares)


def column_rates(
    column: Column, index: np.ndarray, groups: np.ndarray | None
) -> BinnedResiduals:
    """Return the event rate in each bin, be it of events or of pseudo-values."""
    shrinkage = (
        0.0 if groups is None else hidden_dependence(column.happened != 0, groups)
    )
    events = column.events.astype(float, copy=False)
    found = BinnedResiduals(events, index, column.weights, groups, shrinkage)
    found.squares = found.squares._replace(inflated=inflated_weights(column, index))
    return found


def pooled_rate(
    marks: np.ndarray, weights: np.ndarray | None, groups: np.ndarray | None
) -> BinnedResiduals:
    """Return the marked rows as the events of a single bin."""
    index = np.zeros(len(marks), np.intp)
    return column_rates(Column(index, marks, weights), index, groups)


def rate_bounds(
    rate: np.ndarray, size: np.ndarray, tail: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return Clopper and Pearson's bounds, for an effective number of rows."""
    events, others = rate * size, (1 - rate) * size
    low = betaincinv(np.maximum(events, 1e-3), others + 1, tail)
    high = 1 - betaincinv(np.maximum(others, 1e-3), events + 1, tail)
    return np.minimum(np.where(events > 1e-3, low, 0), rate), np.maximum(high, rate)


def bound_rates(
    column: Column, index: np.ndarray, groups: np.ndarray | None
) -> Callable[[float], np.ndarray]:
    """Return a function from the tail to the bounds on each bin's event rate."""
    r = event_weight(column)
    sampled = column_rates(without_event_weight(column, r), index, groups)

    def bounds(tail: float) -> np.ndarray:
        size = sampled.effective_size(pseudo_count(tail))
        return scale_odds(np.array(rate_bounds(sampled.mean.clip(0, 1), size, tail)), r)

    return bounds


def correlation_factor(
    group_bins: GroupBins, residuals: np.ndarray, reach: np.ndarray, shrinkage: float
) -> sparse.csr_matrix:
    """Return F with columns of length 1, so that F'F is the correlation of the bins.

    The groups' ``residuals`` give most of it. The share ``shrinkage`` is that of groups
    which err in all their bins together, as far as their ``reach``.
    """
    of_reach = group_bins.squares(reach)
    pseudo_squares = group_bins.squares(residuals) * shrinkage + 1e-24 * of_reach
    residuals = residuals * (1 - shrinkage) ** 0.5
    scale = np.sqrt(ratio(pseudo_squares, of_reach))
    length = np.sqrt(group_bins.squares(residuals) + pseudo_squares)[group_bins.bin]
    spread = reach * scale[group_bins.bin]
    return group_bins.matrix(ratio(residuals, length), ratio(spread, length))


class Covariance:
    """The covariance of the bins, as an operator: it may be too large to store."""

    def __init__(self, factor: sparse.csr_matrix, variance: np.ndarray) -> None:
        self._factor, self._scale = factor, np.sqrt(variance)[:, None]

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply column vectors by the covariance."""
        return self._scale * (self._factor.T @ (self._factor @ (self._scale * vectors)))

    def fair_traces(self, df: float) -> tuple[float, float]:
        """Return the traces, less the bias of a covariance that few groups estimate.

        That of the square is Bai and Saranadasa's (1996). The cube shrinks with it.
        """
        second, third = self.traces()
        df, first = max(df, 2), float(np.square(self._scale).sum())
        fair = (second - first**2 / df) / ((1 - 1 / df) * (1 + 2 / df))
        shrink = max(fair, 0) / (second or 1)
        return second * shrink, third * shrink**2

    def traces(self) -> tuple[float, float]:
        """Return the traces of the square and the cube; estimates, for many bins."""
        n_bins = len(self._scale)
        if n_bins <= _N_PROBES:
            gram = (self._factor.T @ self._factor).toarray()
            matrix = self._scale * gram * self._scale.T
            return float((matrix**2).sum()), float((matrix @ matrix * matrix).sum())
        # The leading directions exactly and the rest by random signs, which is precise
        # whether or not a few directions dominate (the Hutch++ estimator).
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (n_bins, _N_PROBES))
        leading = np.linalg.qr(self.times(signs[:, : _N_PROBES // 3]))[0]
        rest = signs[:, _N_PROBES // 3 :]
        rest = (rest - leading @ (leading.T @ rest)) / np.sqrt(rest.shape[1])
        once = self.times(np.hstack((leading, rest)))
        return float((once**2).sum()), float((once * self.times(once)).sum())
