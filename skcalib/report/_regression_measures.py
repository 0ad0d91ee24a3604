"""A regressor's measures with their intervals."""

from dataclasses import replace
from functools import partial

import numpy as np
from scipy.special import ndtri

from skcalib._inputs._regression import GaussianPredictions
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._binning import bin_edges
from skcalib._numerics._influence import (
    Term,
    absolute_gap_bounds,
    mean_term,
    row_shares,
    sum_by_cell,
)
from skcalib._numerics._regression import (
    COVERAGE_LEVELS,
    central_coverage,
    crps_rows,
    nll_rows,
    normalized_error,
)
from skcalib.report._intervals import (
    NO_VARIATION,
    ROWS_PER_BIN,
    TOO_LARGE,
    Design,
    Recipe,
    UndefinedError,
    or_reason,
)
from skcalib.report._phrases import count
from skcalib.report._summary import Counts, Estimate, Measures, Settings


def with_means(counts: Counts, rows: GaussianPredictions) -> Counts:
    """Add the mean target and the mean prediction."""
    return replace(
        counts,
        observed=weighted_mean(rows.y, rows.weights),
        expected=weighted_mean(rows.mean, rows.weights),
    )


def require_spread(rows: GaussianPredictions) -> GaussianPredictions:
    """Return the rows, if each has a z-score."""
    if n_zero := int(np.count_nonzero(rows.std == 0)):
        raise UndefinedError(
            f"Undefined: the standard deviation is 0 in {count(n_zero, 'row')}."
        )
    return rows


def recipes(rows: GaussianPredictions, interval_level: float) -> dict[str, Recipe]:
    """Return how to compute each measure by which two models are compared."""
    residuals, mean = rows.residuals(), partial(mean_term, weights=rows.weights)

    def squared_z() -> Term:
        return mean(np.square(require_spread(rows).z_scores()), least=0.0)

    return {
        "root_mean_squared_error": lambda: mean(np.square(residuals)).root(),
        "mean_absolute_error": lambda: mean(np.abs(residuals), least=0.0),
        "mean_error": lambda: mean(residuals),
        "interval_coverage": lambda: mean(_covered(rows, interval_level)),
        "mean_squared_z_score": squared_z,
        "sharpness": lambda: mean(np.square(rows.std)).root(),
        "gaussian_crps": lambda: mean(crps_rows(rows), least=0.0),
        "gaussian_nll": lambda: mean(nll_rows(require_spread(rows))),
    }


def main_measures(rows: GaussianPredictions, settings: Settings) -> Measures:
    """Return all the measures of a whole sample."""
    design, level = Design.of(rows, settings), settings.interval_level
    return {
        name: design.of_recipe(recipe, settings.ideals.get(name))
        for name, recipe in recipes(rows, level).items()
    } | {
        "interval_coverage": design.share(_covered(rows, level), ideal=level),
        "coverage_calibration_error": _coverage_error(rows, design),
        "expected_normalized_calibration_error": or_reason(
            _normalized_error, rows, design, settings.n_bins
        ),
    }


def part_measures(rows: GaussianPredictions, settings: Settings) -> Measures:
    """Return the measures that each subgroup gets beside its coverage."""
    design = Design.of(rows, settings)
    found = recipes(rows, settings.interval_level)
    names = "mean_error", "root_mean_squared_error", "mean_squared_z_score"
    return {name: design.of_recipe(found[name]) for name in names}


def _covered(rows: GaussianPredictions, level: float) -> np.ndarray:
    return np.abs(rows.z_scores()) <= ndtri((1 + level) / 2)


def _coverage_error(rows: GaussianPredictions, design: Design) -> Estimate:
    coverage, n_levels = central_coverage(rows), len(COVERAGE_LEVELS)
    edges = ndtri((1 + COVERAGE_LEVELS) / 2)
    cells = edges.searchsorted(np.abs(rows.z_scores()))
    shares = row_shares(rows.weights, len(cells))
    sums = sum_by_cell(shares, cells, n_levels + 1, rows.groups)
    # A row in a cell is covered at that level and at all higher ones.
    influence = np.triu(np.ones((n_levels + 1, n_levels))) - coverage
    covariance = influence.T @ (sums.T @ sums).toarray() @ influence
    mass = np.full(n_levels, 1 / n_levels)
    return _absolute_gap(coverage - COVERAGE_LEVELS, mass, covariance, design)


def _normalized_error(
    rows: GaussianPredictions, design: Design, n_bins: int
) -> Estimate:
    edges = bin_edges(require_spread(rows).std, rows.weights, n_bins, "quantile")
    bins = np.unique(edges.searchsorted(rows.std), return_inverse=True)[1]
    n_bins_filled, shares = int(bins.max()) + 1, row_shares(rows.weights, len(bins))
    if len(bins) < ROWS_PER_BIN * n_bins_filled:
        reason = f"No interval: one needs {ROWS_PER_BIN} rows for each bin."
        return Estimate(normalized_error(rows, n_bins), reason=reason)
    errors, variances = shares * rows.residuals() ** 2, shares * rows.std**2
    expected = np.bincount(bins, variances)
    squared_ratio = np.bincount(bins, errors) / expected
    ratio = np.sqrt(squared_ratio)
    scale = np.maximum(2 * ratio * expected, 1e-300)[bins]
    influence = (errors - squared_ratio[bins] * variances) / scale
    sums = sum_by_cell(influence, bins, n_bins_filled, rows.groups)
    covariance = (sums.T @ sums).toarray()
    return _absolute_gap(ratio - 1, np.bincount(bins, shares), covariance, design)


def _absolute_gap(
    gaps: np.ndarray, mass: np.ndarray, covariance: np.ndarray, design: Design
) -> Estimate:
    value = float(mass @ np.abs(gaps))
    if not np.isfinite(covariance).all():
        return Estimate(reason=TOO_LARGE)
    if design.obstacle:
        return Estimate(value, reason=design.obstacle)
    if np.trace(covariance) < 1e-20:
        return Estimate(value, reason=NO_VARIATION)
    df = design.n_units - 1
    covariance = covariance * (design.n_units / df)
    bounds = partial(absolute_gap_bounds, gaps, mass, covariance, df)
    return design.estimate(value, bounds, ideal=0)
