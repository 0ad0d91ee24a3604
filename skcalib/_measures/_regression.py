"""Measures of predicted means with standard deviations, of intervals and of sets."""

import math
from functools import partial
from typing import Any

import numpy as np
from scipy.special import ndtri

from skcalib._inference._influence import cell_covariance, row_shares
from skcalib._inference._intervals import ROWS_PER_BIN, Estimate, UndefinedError
from skcalib._inference._wording import count
from skcalib._inputs._regression import GaussianPredictions
from skcalib._measures._measure import Measure, mean_measure
from skcalib._numerics._binning import bin_edges
from skcalib._numerics._regression import (
    COVERAGE_LEVELS,
    central_coverage,
    coverage_error,
    crps_rows,
    interval_score_rows,
    nll_rows,
    normalized_error,
    quantile_crps_rows,
    quantile_error,
)


def require_spread(rows: GaussianPredictions) -> GaussianPredictions:
    """Return the rows, if each has a z-score."""
    if n_zero := int(np.count_nonzero(rows.std == 0)):
        raise UndefinedError(
            f"Undefined: the standard deviation is 0 in {count(n_zero, 'row')}."
        )
    return rows


def _coverage_interval(assessment: Any) -> Estimate:
    level = assessment.interval_level
    return assessment.design.share(assessment.rows.covered(level), ideal=level)


def _coverage_error_interval(assessment: Any) -> Estimate:
    rows, n_levels = assessment.rows, len(COVERAGE_LEVELS)
    cells = ndtri((1 + COVERAGE_LEVELS) / 2).searchsorted(np.abs(rows.z_scores()))
    shares = row_shares(rows.weights, len(rows))
    of_cells = cell_covariance(shares, cells, n_levels + 1, rows.groups)
    # A row in a cell is covered at that level and at all higher ones.
    influence = np.triu(np.ones((n_levels + 1, n_levels))) - central_coverage(rows)
    mass = np.full(n_levels, 1 / n_levels)
    covariance = influence.T @ of_cells @ influence
    return assessment.design.absolute_gap(coverage_error(rows), mass, covariance)


def _normalized_error_interval(assessment: Any) -> Estimate:
    rows, n_bins = require_spread(assessment.rows), assessment.n_bins
    edges = bin_edges(rows.std, rows.weights, n_bins, "quantile")
    bins = np.unique(edges.searchsorted(rows.std), return_inverse=True)[1]
    value, n_filled = normalized_error(rows, n_bins), int(bins.max()) + 1
    if len(bins) < ROWS_PER_BIN * n_filled:
        reason = f"No interval: one needs {ROWS_PER_BIN} rows for each bin."
        return Estimate(value, reason=reason)
    shares = row_shares(rows.weights, len(bins))
    errors, variances = shares * rows.residuals() ** 2, shares * rows.std**2
    expected = np.bincount(bins, variances)
    squared_ratio = np.bincount(bins, errors) / expected
    scale = np.maximum(2 * np.sqrt(squared_ratio) * expected, 1e-300)[bins]
    influence = (errors - squared_ratio[bins] * variances) / scale
    covariance = cell_covariance(influence, bins, n_filled, rows.groups)
    return assessment.design.absolute_gap(value, np.bincount(bins, shares), covariance)


_mean = partial(mean_measure, tasks=("regression",), decimals=None)
_loss = partial(_mean, least=0.0, better="lower")
_gap = partial(
    Measure,
    tasks=("regression",),
    ideal=0,
    tested=True,
    better="lower",
    aspect="calibration",
)
DEFINED = [
    _loss(
        *("root_mean_squared_error", "Root mean squared error"),
        lambda rows: np.square(rows.residuals()),
        root=True,
        aspect="means",
        meaning="In the outcome's unit",
        short="RMSE",
        in_sklearn="root_mean_squared_error",
    ),
    _loss(
        *("mean_absolute_error", "Mean absolute error"),
        lambda rows: np.abs(rows.residuals()),
        aspect="means",
        meaning="In the outcome's unit",
        in_sklearn="mean_absolute_error",
    ),
    _mean(
        *("mean_error", "Mean error", lambda rows: rows.residuals()),
        ideal=0,
        tested=True,
        aspect="means",
        meaning="Ideal 0; above 0, predictions are too low",
    ),
    mean_measure(
        *("interval_coverage", "Coverage", lambda rows, level: rows.covered(level)),
        interval=_coverage_interval,
        tasks=("interval", "regression"),
        options=("interval_level",),
        ideal="interval_level",
        tested=True,
        aspect="calibration",
        meaning="Share of outcomes inside the {level} prediction interval",
    ),
    _mean(
        *("mean_squared_z_score", "Mean squared z-score"),
        *(lambda rows: np.square(require_spread(rows).z_scores()), 0.0),
        ideal=1,
        tested=True,
        aspect="calibration",
        meaning="Ideal 1; above 1, the uncertainty is understated",
        decimals=2,
    ),
    _gap(
        *("coverage_calibration_error", "Coverage error", coverage_error),
        interval=_coverage_error_interval,
        meaning="Ideal 0; mean gap between coverage and level, over all levels",
    ),
    _gap(
        *("expected_normalized_calibration_error", "Spread error (ENCE)"),
        lambda rows, n_bins: normalized_error(require_spread(rows), n_bins),
        interval=_normalized_error_interval,
        options=("n_bins",),
        meaning="Ideal 0; relative gap between stated and actual spread",
    ),
    _loss(
        *("sharpness", "Sharpness", lambda rows: np.square(rows.std)),
        root=True,
        aspect="overall",
        meaning="Root of the mean predicted variance",
    ),
    _loss(
        *("gaussian_crps", "CRPS", crps_rows),
        aspect="overall",
        meaning="Continuous ranked probability score; lower is better",
    ),
    _loss(
        *("gaussian_nll", "Negative log-likelihood"),
        lambda rows: nll_rows(require_spread(rows)),
        least=-math.inf,
        aspect="overall",
        meaning="Lower is better",
        decimals=3,
    ),
    _loss(
        *("interval_score", "Interval score", interval_score_rows),
        tasks=("interval",),
        options=("interval_level",),
        aspect="overall",
    ),
    _loss(
        *("interval_width", "Interval width", lambda rows: rows.high - rows.low),
        tasks=("interval",),
        aspect="overall",
    ),
    _loss(
        *("quantile_crps", "CRPS", quantile_crps_rows),
        tasks=("quantiles",),
        aspect="overall",
    ),
    Measure(
        *("quantile_calibration_error", "Quantile error", quantile_error),
        tasks=("quantiles",),
        ideal=0,
        better="lower",
        aspect="calibration",
    ),
    _mean("set_coverage", "Coverage", lambda rows: rows.covered(), tasks=("set",)),
    _loss("set_size", "Set size", lambda rows: rows.members.sum(1), tasks=("set",)),
]
