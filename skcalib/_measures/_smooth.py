"""Calibration errors that smooth instead of binning: the ICI and the smooth error."""

import math
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from skcalib._inference._influence import (
    cell_covariance,
    mean_term,
    row_shares,
)
from skcalib._inference._intervals import Estimate
from skcalib._inference._null import NullModel
from skcalib._inputs._predictions import Column, Judged, Predictions, sum_rows
from skcalib._kernels._bins import binned_sums, interpolate
from skcalib._kernels._smooth import lowess
from skcalib._measures._kernel_smoothing import grid_sums, smooth_error
from skcalib._measures._measure import Measure
from skcalib._numerics._averages import weighted_mean, weighted_quantile
from skcalib._numerics._binning import Bins, cut_at, quantile_edges

SPAN = 2 / 3
_BINS = 256
_EVEN_STEPS = np.arange(1, _BINS) / _BINS
_MOST_KNOTS = 80
_NODES, _NODES_PER_BANDWIDTH = 256, 2.4


def _fine_edges(column: Column) -> np.ndarray:
    """Return the edges of bins that are small in both weight and width."""
    low, high = float(column.scores.min()), float(column.scores.max())
    by_weight = quantile_edges(column.scores, column.weights, _BINS)
    return np.sort(np.concatenate((by_weight, low + (high - low) * _EVEN_STEPS)))


def _lowess_at_rows(column: Column) -> np.ndarray:
    """Return a local linear fit of the pooled rows, without robustness steps."""
    sums = sum_rows(binned_sums, column, _fine_edges(column))
    score, event, weight = sums[1:4, sums[0] > 0]
    # Rounding must not put the means of two neighbouring bins out of order.
    points = np.maximum.accumulate(score / weight)
    stride = -(-len(points) // _MOST_KNOTS)
    knots = np.concatenate((points[:-1:stride], points[-1:]))
    heights = lowess(points, event / weight, weight / weight.sum(), knots, SPAN)
    return interpolate(column.scores, knots, heights)


def lowess_gaps(column: Column) -> np.ndarray:
    """Return each row's distance from its probability to the lowess curve."""
    gaps = _lowess_at_rows(column)
    gaps -= column.scores
    return np.abs(gaps, out=gaps)


def mean_smooth_error(rows: Judged) -> float:
    """Return the smooth error, or its mean over the classes if marginal."""
    errors = [smooth_error(grid_sums(column)) for column in rows.columns()]
    return sum(errors) / len(errors)


def _index(rows: Predictions) -> float:
    return weighted_mean(lowess_gaps(rows.judged()), rows.weights)


def _residual_noise(assessment: Any) -> tuple[Bins, np.ndarray, float]:
    """Return fine bins, the covariance of their residuals, and that of the gaps' mix.

    Both smoothers are linear in these residuals. The last variance is what a sample's
    own mix of predictions adds to the mean gap.
    """
    scores, events, weights = column = assessment.rows.judged()
    bins, index = cut_at(column, np.unique(_fine_edges(column)))
    fitted, groups = _lowess_at_rows(column), assessment.design.groups
    shares = row_shares(weights, len(events))
    influence = shares * (events - fitted)
    covariance = cell_covariance(influence, index, len(bins.mass), groups)
    # A sample that happens to have few events must not pass for a precise one.
    model = NullModel(column, None)
    stated = model.variances.sum() / model.weights.sum() ** 2
    covariance *= max(stated / (influence @ influence or 1), 1)
    mix = assessment.design.standard_error(mean_term(np.abs(fitted - scores), weights))
    return bins, covariance, mix.value**2


def _lowess_noise(assessment: Any) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return gaps at knots of equal mass, their covariance, and their least variance.

    That is what a calibrated model's would be, which a stretch without events hides.
    """
    bins, covariance, mix = assessment.shared(_residual_noise)
    points = np.maximum.accumulate(bins.mean_score)
    mass = np.full(_MOST_KNOTS, 1 / _MOST_KNOTS)
    knots = points[bins.mass.cumsum().searchsorted(mass.cumsum() - mass / 2)]
    # A bin's effect on the curve changes slowly with its place, so a few stand for all.
    anchors = np.unique(
        np.linspace(0, len(points) - 1, _MOST_KNOTS).round().astype(int)
    )
    rates = (np.arange(len(points)) == anchors[:, None]) / bins.mass
    effects = np.array([lowess(points, one, bins.mass, knots, SPAN) for one in rates])
    smoother = np.array(
        [np.interp(points, points[anchors], one) for one in effects.T]
    ).T
    gaps = lowess(points, bins.event_rate, bins.mass, knots, SPAN) - knots
    stated = bins.mass**2 * points * (1 - points) / bins.count
    return gaps, smoother.T @ covariance @ smoother + mix, stated @ smoother**2


def _index_interval(assessment: Any) -> Estimate:
    value, design = _index(assessment.rows), assessment.design
    if design.obstacle:
        return Estimate(value, reason=design.obstacle)
    gaps, covariance, _ = assessment.shared(_lowess_noise)
    return design.absolute_gap(value, np.full(len(gaps), 1 / len(gaps)), covariance)


def _percentile(level: float, summary: str) -> Measure:
    """Define a quantile of the rows' distances to the lowess curve."""

    def value(rows: Predictions) -> float:
        return weighted_quantile(lowess_gaps(rows.judged()), rows.weights, level)

    def interval(assessment: Any) -> Estimate:
        found, design = value(assessment.rows), assessment.design
        if design.obstacle:
            return Estimate(found, reason=design.obstacle)
        own = design.gap_quantile(found, level, *assessment.shared(_lowess_noise))
        # A tail of few rows or groups can hide its noise, which the mean gap outlasts.
        is_shown = assessment.estimate("integrated_calibration_index").low
        return replace(own, low=0.0, firm=False) if own.low and not is_shown else own

    name = f"e{level * 100:.0f}"
    return _define(
        *(name, name.upper(), value, None, interval),
        better=None,  # a search takes the ICI
        meaning=f"{level:.0%} of predictions lie this near the smooth curve",
        variant_of="integrated_calibration_index",
        fixed={"summary": summary},
    )


def _smooth_interval(assessment: Any) -> Estimate:
    """Bound the error at one bandwidth, the estimate's or a wider one.

    The error falls as the bandwidth grows, so such bounds also hold for the point at
    which the two are equal.
    """
    value, design = mean_smooth_error(assessment.rows), assessment.design
    if design.obstacle:
        return Estimate(value, reason=design.obstacle)
    bins, covariance, mix = assessment.shared(_residual_noise)
    points = bins.mean_score
    width = max(value, _NODES_PER_BANDWIDTH * np.ptp(points) / _NODES, 1e-9)
    ends = np.clip([points[0] - 4 * width, points[-1] + 4 * width], 0, 1)
    n_nodes = min(
        math.ceil(16 + 2 * _NODES_PER_BANDWIDTH * np.ptp(ends) / width), _NODES
    )
    mass = np.full(n_nodes, np.ptp(ends) / n_nodes)
    nodes = ends[0] + mass.cumsum() - mass / 2
    images = [2 * k + sign * points[:, None] for k in range(-2, 3) for sign in (1, -1)]
    near = np.array(
        [one for one in images if np.abs(one - 0.5).min() < 0.5 + 8 * width]
    )
    smoother = np.exp(-0.5 * ((nodes - near) / width).clip(-12, 12) ** 2).sum(axis=0)
    smoother /= width * math.sqrt(2 * math.pi)
    seen = mass @ np.abs((bins.mass * (bins.event_rate - points)) @ smoother)
    covariance = smoother.T @ covariance @ smoother + mix / mass.sum() ** 2
    return design.absolute_gap(value, mass, covariance, max(value - seen, 0))


_define = partial(Measure, ideal=0, better="lower", aspect="smooth", of_curve=True)
DEFINED = [
    _define(
        *("integrated_calibration_index", "ICI", _index, None, _index_interval),
        meaning="Mean distance from a prediction to the smooth curve",
    ),
    _percentile(0.5, "median"),
    _percentile(0.9, "p90"),
    _define(
        *("smooth_calibration_error", "Smooth calibration error", mean_smooth_error),
        interval=_smooth_interval,
    ),
]
