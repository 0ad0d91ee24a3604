"""Bounds on errors that no choice of bins can hide."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from skcalib._inference._bin_variance import pseudo_count
from skcalib._inference._design import group_shares
from skcalib._inference._gaps import Gaps, measure_gaps
from skcalib._inference._influence import row_shares
from skcalib._inference._inversion import SquaredErrorTest
from skcalib._inference._null import cumulative_range
from skcalib._inputs._predictions import Column, Predictions
from skcalib._inputs._weights import take_rows
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._order import sort_with_order

# Output counts as continuous if this share of the rows has a value of its own.
CONTINUOUS_SHARE = 0.5


class ErrorBounds(NamedTuple):
    """An estimate between its bounds."""

    value: float
    low: float
    high: float
    lone_share: float = 0.0  # of the rows whose value only one group has

    def decide(self, tolerance: float) -> str:
        """Say whether the error is shown to be beyond a tolerance, or within it."""
        if self.low > tolerance:
            return "refuted"
        return "certified" if self.high <= tolerance else "undecided"


def l2_bounds(predictions: Predictions, n_bins: int, tail: float) -> ErrorBounds:
    """Bound the true l2 error: from below by any bins, from above by the values."""
    n_pseudo = pseudo_count(tail)
    n_columns = len(predictions.column_labels())
    views, lone_share = [], _share_seen_once(predictions)
    if lone_share <= CONTINUOUS_SHARE:  # which spares continuous output a bin per row
        values, by_value = measure_gaps(predictions, 1, "distinct", n_pseudo)
        lone_share = values.lone_mass
    if lone_share < CONTINUOUS_SHARE:
        views.append((values, by_value))
    if not views or lone_share > 0 or len(values.mass) > n_bins * n_columns:
        # Thinly filled values can miss an error that pooling them reveals.
        views.append(measure_gaps(predictions, n_bins, "quantile", n_pseudo))
    low = max(SquaredErrorTest(gaps, tail / len(views)).low() for gaps, _ in views)
    value = max(0.0, *(debiased for _, debiased in views))

    high = 1.0
    if lone_share < CONTINUOUS_SHARE:
        n_rows = len(predictions)
        shares = group_shares(predictions.weights, predictions.groups, n_rows)
        high = squared_upper_bound(values, float(shares @ shares), tail)
    low, high = min(low, value), max(high, value)
    return ErrorBounds(value**0.5, low**0.5, high**0.5, lone_share)


def _share_seen_once(predictions: Predictions) -> float:
    """Return the share of the rows whose value no other row has."""
    shares = []
    for column in predictions.columns():
        rising, order = sort_with_order(column.scores)
        differs = np.r_[True, rising[1:] > rising[:-1], True]
        weights = take_rows(column.weights, order)
        shares.append(weighted_mean(differs[1:] & differs[:-1], weights))
    return float(np.mean(shares))


def squared_upper_bound(values: Gaps, leverage: float, tail: float) -> float:
    """Bound the squared error of discrete output, from 1 / ``leverage`` groups.

    A value too rare to have been seen may be wholly wrong. That margin (the "rule of
    three") and the margin of the seen values are independent, so their squares add.
    """
    estimate = max(values.estimate, 0.0)
    seen = SquaredErrorTest(replace(values, lone_mass=0.0), tail).high() - estimate
    unseen = -math.log(tail) * leverage
    return min(estimate + math.hypot(seen, unseen) + values.lone_mass, 1.0)


def cutoff_bounds(predictions: Predictions, tail: float) -> ErrorBounds:
    """Bound the largest mean residual over a range of predictions, and over classes."""
    n_rows, groups = len(predictions), predictions.groups
    shares = group_shares(predictions.weights, groups, n_rows)
    of_rows = row_shares(predictions.weights, n_rows)
    n_columns, heaviest = len(predictions.column_labels()), float(shares.max())
    value = low = high = 0.0
    for scores, events, _ in predictions.columns():
        error = cumulative_range(Column(scores, events, of_rows))
        terms = of_rows * (events - scores.astype(np.float64))
        # Over no range can a group's sum exceed all of its terms of one sign.
        above, below = np.maximum(terms, 0), np.minimum(terms, 0)
        if groups is not None:
            above, below = np.bincount(groups, above), np.bincount(groups, below)
        variance = float(above @ above + below @ below + error**2 * shares @ shares)
        value = max(value, error)
        heaviest *= max(float(events.max()), 1)  # a pseudo-value can exceed 1
        low = max(low, error - cutoff_margin(variance, heaviest, tail / n_columns))
        # Only the truly worst class must be bounded from above, so no correction.
        high = max(high, error + cutoff_margin(variance, heaviest, tail))
    return ErrorBounds(value, low, min(high, 1.0))


def cutoff_margin(variance: float, heaviest: float, tail: float) -> float:
    """Return a margin of the empirical Bernstein form (Maurer and Pontil, 2009).

    Upward it has to hold for one fixed range, the truly worst. Downward it has to
    hold for all, and its first term exceeds the quantile of a Brownian range.
    """
    log_odds = math.log(2 / tail)
    return math.sqrt(2 * variance * log_odds) + 7 / 3 * heaviest * log_odds
