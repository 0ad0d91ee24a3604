"""Displays judge a model by its own quantiles."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.linear_model import BayesianRidge

from skcalib import metrics, plot
from skcalib.recalibration import QuantileRecalibrator, RecalibratedRegressor
from tests.conformal.models import FirstColumn, costs, on_log_scale
from tests.plot.cases import new_ax

LEVELS = np.arange(1, 10) / 10


class Lognormal(FirstColumn):
    def predict_quantiles(self, X, quantiles):
        return np.exp(X[:, :1] + 0.8 * stats.norm.ppf(quantiles))


def density(y, table, quantiles=LEVELS, **options):
    return plot.PITDisplay.from_predictions(
        y, table, quantiles=quantiles, ax=new_ax(), **options
    ).density


def test_the_histogram_is_that_of_the_true_transform(rng):
    y, weights, levels = rng.normal(0.3, 2, 500), rng.random(500), [0.9, 0.1, 0.25]
    expected, _ = np.histogram(
        stats.norm.cdf(y), [0, 0.1, 0.25, 0.9, 1], weights=weights, density=True
    )
    table = [stats.norm.ppf(levels)] * 500
    assert_allclose(density(y, table, levels, sample_weight=weights), expected)
    with pytest.raises(ValueError, match="a level twice"):
        density(y, table, [0.1, 0.1, 0.5])


def test_true_quantiles_of_a_count_give_a_flat_histogram(rng):
    rate = rng.uniform(0.3, 4, 5000)
    y, table = rng.poisson(rate), stats.poisson.ppf(LEVELS, rate[:, None])
    assert_allclose(density(y, table), 1, atol=0.15)
    assert density(y + 1, table)[-1] > 2


def test_the_coverage_drawn_is_what_the_model_covers(rng):
    (X, y), (new, y_new) = costs(rng), costs(rng)
    own = RecalibratedRegressor(BayesianRidge(), QuantileRecalibrator()).fit(X, y)
    models = {
        "own": own,
        "normal": own.estimator_,
        "log": on_log_scale(BayesianRidge()).fit(X, y),
    }
    curves = plot.CoverageDisplay.from_estimator(models, new, y_new, ax=new_ax()).curve
    half = own.predict_interval(new, confidence_level=0.5)
    assert curves["own"].coverage[49] == metrics.interval_coverage(y_new, half)
    assert_allclose(curves["log"].coverage, curves["log"].level, atol=0.04)
    assert curves["normal"].coverage[49] > 0.7
    found = plot.PITDisplay.from_estimator(
        models, new, y_new, quantiles=LEVELS, ax=new_ax()
    ).density
    assert_allclose([found["own"], found["log"]], 1, atol=0.3)
    assert found["normal"].max() > 2


@pytest.mark.parametrize("options", [{}, {"interval_level": 0.6}])
def test_a_model_with_only_quantiles_has_intervals(options, rng):
    (X, y), model, level = costs(rng), Lognormal(), options.get("interval_level", 0.9)
    bounds = model.fit(X, y).predict_quantiles(X, [(1 - level) / 2, (1 + level) / 2])
    for display, more in (
        (plot.LocalCoverageDisplay, {}),
        (plot.SubgroupDisplay, {"subgroups": X[:, 1] > 0}),
    ):
        found = display.from_estimator(model, X, y, ax=new_ax(), **more, **options)
        expected = display.from_predictions(
            y, y_interval=bounds, interval_level=level, ax=new_ax(), **more
        )
        assert_allclose(found.lines_[0].get_xydata(), expected.lines_[0].get_xydata())
    if not options:
        score = metrics.interval_score(y, bounds, confidence_level=0.9)
        assert metrics.get_scorer("neg_interval_score")(model, X, y) == pytest.approx(
            -score
        )
