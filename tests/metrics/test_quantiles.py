import numpy as np
import pytest
import scoringrules
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from scipy import stats
from sklearn.linear_model import BayesianRidge
from sklearn.metrics import mean_pinball_loss
from sklearn.model_selection import GridSearchCV

from skcalib import metrics
from skcalib._meta import _responses
from skcalib.metrics import get_scorer, quantile_calibration_error, quantile_crps
from skcalib.recalibration import (
    QuantileRecalibrator,
    RecalibratedRegressor,
    VarianceScaling,
)

FINE = (np.arange(500) + 0.5) / 500


def skewed(rng, n_rows=3000):
    X = rng.normal(size=(n_rows, 2))
    return X, X[:, 0] + rng.lognormal(size=n_rows)


@given(st.integers(0, 1000), st.integers(1, 30))
def test_crps_is_that_of_scoringrules(seed, n_levels):
    rng = np.random.default_rng(seed)
    y, table = rng.normal(size=40), np.sort(rng.normal(size=(40, n_levels)))
    levels, weights = np.sort(rng.uniform(0.01, 0.99, n_levels)), rng.random(40)
    theirs = scoringrules.crps_quantile(y, table, levels, backend="numpy")
    ours = quantile_crps(y, table, quantiles=levels, sample_weight=weights)
    assert ours == approx(np.average(theirs, weights=weights))


def test_many_quantiles_give_the_crps_of_the_distribution(rng):
    y, location = rng.lognormal(size=400), rng.normal(size=400)
    table = np.exp(location[:, None] + 0.7 * stats.norm.ppf(FINE))
    exact = scoringrules.crps_lognormal(y, location, 0.7, backend="numpy").mean()
    assert quantile_crps(y, table, quantiles=FINE) == approx(exact, rel=1e-3)


def test_true_quantiles_have_no_error_even_of_a_count(rng):
    rate, levels = rng.uniform(0.5, 3, 20_000), np.arange(1, 10) / 10
    y, table = rng.poisson(rate), stats.poisson.ppf(levels, rate[:, None])
    assert quantile_calibration_error(y, table, quantiles=levels) == 0
    assert quantile_calibration_error(y, table + 2, quantiles=levels) > 0.2
    z, shifted = rng.normal(size=20_000), stats.norm.ppf(levels) + 0.5
    found = quantile_calibration_error(z, [shifted] * len(z), quantiles=levels)
    assert found == approx(np.mean(stats.norm.cdf(shifted) - levels), abs=0.01)


@pytest.mark.parametrize("metric", [quantile_crps, quantile_calibration_error])
def test_weights_repeat_rows_and_bad_input_is_named(metric, rng):
    y, table = rng.normal(size=50), rng.normal(size=(50, 2))
    counts, levels = rng.integers(3, size=50), {"quantiles": [0.9, 0.2]}
    repeated = metric(y.repeat(counts), table.repeat(counts, axis=0), **levels)
    assert metric(y, table, sample_weight=counts, **levels) == approx(repeated)
    with pytest.raises(ValueError, match="a column for each of the 1 quantiles"):
        metric(y, table, quantiles=0.5)
    with pytest.raises(ValueError, match=r"quantiles must be a number in \(0, 1\)"):
        metric(y, table, quantiles=[5, 95])
    table[3] = np.inf, -np.inf
    assert metric(y, table, **levels) >= 0
    table[7, 1] = np.nan
    with pytest.raises(ValueError, match=r"y_quantiles has a missing .* row 7"):
        metric(y, table, **levels)


@pytest.mark.parametrize(
    ("side", "column", "tau"), [("lower", 0, 0.2), ("upper", 1, 0.8)]
)
def test_one_bound_is_scored_by_its_pinball_loss(side, column, tau, rng):
    y, bounds = rng.normal(size=50), np.tile([-np.inf, np.inf], (50, 1))
    bounds[:, column] = rng.normal(size=50)
    found = metrics.interval_score(y, bounds, confidence_level=0.8, side=side)
    assert found == approx(mean_pinball_loss(y, bounds[:, column], alpha=tau) / 0.2)


@pytest.mark.parametrize(
    "name",
    ["quantile_crps", "quantile_calibration_error", "coverage_calibration_error"],
)
def test_a_search_tells_the_recalibrator_that_follows_a_skew(name, rng):
    search = GridSearchCV(
        RecalibratedRegressor(BayesianRidge(), cv=2),
        {"recalibrator": [VarianceScaling(), QuantileRecalibrator()]},
        scoring=get_scorer(f"neg_{name}"),
        cv=2,
        error_score="raise",
    ).fit(*skewed(rng))
    normal, own = search.cv_results_["mean_test_score"]
    assert own > 0.95 * normal


def test_coverage_error_is_that_of_the_models_own_intervals(rng, monkeypatch):
    monkeypatch.setattr(_responses, "_ROWS_PER_BLOCK", 700)
    (X, y), levels = skewed(rng), np.arange(1, 100) / 100
    model = RecalibratedRegressor(BayesianRidge(), QuantileRecalibrator()).fit(X, y)
    weights, y = rng.random(len(y)), y + 0.2
    low, high = model.predict_interval(X, confidence_level=levels).transpose(1, 2, 0)
    coverage = np.average((low <= y) & (y <= high), axis=1, weights=weights)
    found = get_scorer("neg_coverage_calibration_error")(model, X, y, weights)
    assert -found == approx(np.abs(coverage - levels).mean())


def test_a_model_without_quantiles_is_scored_as_normal(rng):
    X, y = skewed(rng, 300)
    model = BayesianRidge().fit(X, y)
    exact = get_scorer("neg_gaussian_crps")(model, X, y)
    fine = get_scorer("neg_quantile_crps", quantiles=FINE)(model, X, y)
    assert fine == approx(exact, rel=1e-3)
    assert get_scorer("neg_quantile_crps")(model, X, y) == approx(exact, rel=0.01)
