"""The recalibrators of a regressor's uncertainty, and RecalibratedRegressor."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import config_context
from sklearn.compose import TransformedTargetRegressor
from sklearn.datasets import make_regression
from sklearn.dummy import DummyRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import BayesianRidge, Ridge
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    ShuffleSplit,
    TimeSeriesSplit,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib.conformal import predict_interval
from skcalib.datasets import make_regression_predictions
from skcalib.ensemble import EnsembleRegressor
from skcalib.metrics import get_scorer, interval_coverage
from skcalib.recalibration import (
    IsotonicVariance,
    QuantileRecalibrator,
    RecalibratedRegressor,
    VarianceScaling,
)
from tests.conformal.models import costs, noisy_line, on_log_scale
from tests.estimator_checks import parametrize_with_checks, run_check

METHODS = [VarianceScaling, IsotonicVariance, QuantileRecalibrator]
every_method = pytest.mark.parametrize("method", METHODS)
FEATURES, TARGET = make_regression(120, 4, noise=5, random_state=0)


def simulate(n_rows, seed=0, **options):
    data = make_regression_predictions(n_rows, random_state=seed, **options)
    return np.column_stack((data.y_pred, data.y_std)), data.y_true, data.true_std


@every_method
def test_finds_the_true_deviation_and_keeps_the_mean(method):
    (X, y, _), (new, y_new, truth) = (
        simulate(20_000, seed, scale=3) for seed in (0, 1)
    )
    fitted = method(confidence_level=0.8).fit(X, y)
    mean, std, interval = fitted.predict(new, return_std=True, return_interval=True)
    assert_array_equal(fitted.transform(new), np.column_stack((new[:, 0], std)))
    assert_array_equal(mean, new[:, 0])
    assert np.abs(std / truth - 1).mean() < 0.04
    assert interval_coverage(y_new, interval) == pytest.approx(0.8, abs=0.015)


def test_isotonic_variance_mends_what_one_factor_cannot():
    X, y, truth = simulate(5_000, power=0.3)
    misses = [
        np.abs(np.log(method().fit_transform(X, y)[:, 1] / truth)).mean()
        for method in (IsotonicVariance, VarianceScaling)
    ]
    assert misses[0] < 0.05 < 0.2 < misses[1]


def test_isotonic_variance_is_positive_and_never_decreases():
    X, y, _ = simulate(300)
    X[:30, 1] = 0
    grid = np.column_stack((np.zeros(200), np.linspace(0, 50, 200)))
    std = IsotonicVariance().fit(X, y).transform(grid)[:, 1]
    assert std[0] > 0.2
    assert (np.diff(std) >= 0).all()
    with pytest.raises(ValueError, match="is 0 in row 0"):
        VarianceScaling().fit(X, y)


def test_quantiles_follow_a_skewed_error(rng):
    X, _, _ = simulate(50_000)
    fitted = QuantileRecalibrator().fit(
        X, X[:, 0] + X[:, 1] * rng.exponential(size=len(X))
    )
    levels = [0.05, 0.5, 0.95]
    expected = 10 + 2 * stats.expon.ppf(levels)
    assert_allclose(fitted.predict_quantiles([[10, 2]], levels)[0], expected, atol=0.1)


def test_quantiles_keep_widening_beyond_the_sample():
    fitted = QuantileRecalibrator().fit(*simulate(10)[:2])
    intervals = fitted.predict_interval([[0, 1]], confidence_level=[0.5, 0.99, 0.9999])
    assert intervals.shape == (1, 2, 3)
    assert (np.diff(intervals[0, 1] - intervals[0, 0]) > 0).all()


@every_method
@pytest.mark.parametrize("unit", [1, 30_000])
def test_a_weight_repeats_a_row(method, unit, rng):
    (X, y, _), weights = simulate(200), rng.integers(0, 4, 200)
    repeated = method().fit(X.repeat(weights, axis=0), y.repeat(weights))
    weighted = method().fit(X, y, weights * unit)
    assert_allclose(weighted.predict_interval(X), repeated.predict_interval(X))


@every_method
def test_containers_and_mistakes(method):
    X, y, _ = simulate(50)
    table = pd.DataFrame(X, columns=["mu", "sigma"])
    fitted = method().set_output(transform="pandas").fit(table, y)
    assert list(fitted.transform(table)) == ["mean", "calibrated_std"]
    assert not np.shares_memory(method().fit(X, y).predict(X[:1]), X)
    with pytest.raises(ValueError, match="two columns"):
        method().fit(X[:, 1], y)
    with pytest.raises(ValueError, match=r"X\[:, 1\] must not be negative"):
        method().fit(-X, y)
    with pytest.raises(ValueError, match="quantiles must be a number in"):
        fitted.predict_quantiles(table, [0.5, 1])


def test_the_regressor_equals_cross_fitting_by_hand(rng):
    groups, weights = rng.integers(20, size=120), rng.random(120)
    model = RecalibratedRegressor(make_pipeline(BayesianRidge()), cv=GroupKFold(3))
    model.fit(FEATURES, TARGET, sample_weight=weights, groups=groups)
    z = np.empty(120)
    for train, test in GroupKFold(3).split(FEATURES, groups=groups):
        fold = BayesianRidge().fit(FEATURES[train], TARGET[train], weights[train])
        mean, std = fold.predict(FEATURES[test], return_std=True)
        z[test] = (TARGET[test] - mean) / std
    mean, std = BayesianRidge().fit(FEATURES, TARGET, weights).predict(FEATURES, True)
    expected = mean, std * np.sqrt(np.average(z**2, weights=weights))
    assert_allclose(model.predict(FEATURES, return_std=True), expected)


def test_a_frozen_search_calibrates_on_all_rows():
    search = GridSearchCV(BayesianRidge(), {}).fit(FEATURES[:60], TARGET[:60])
    X, y = FEATURES[60:], TARGET[60:]
    model = RecalibratedRegressor(FrozenEstimator(search)).fit(X, y)
    mean, std = model.predict(X, return_std=True)
    assert np.mean(((y - mean) / std) ** 2) == pytest.approx(1)


@pytest.mark.parametrize("routing", [False, True])
def test_in_a_pipeline_in_a_search(routing):
    pipeline = make_pipeline(StandardScaler(), RecalibratedRegressor(BayesianRidge()))
    grid = {"recalibratedregressor__recalibrator": [method() for method in METHODS]}
    with config_context(enable_metadata_routing=routing):
        scoring = get_scorer("neg_interval_score")
        search = GridSearchCV(pipeline, grid, scoring=scoring, cv=KFold(2))
        best = search.fit(FEATURES, TARGET).best_estimator_
        _, interval = best.predict(FEATURES, return_interval=True)
    assert interval_coverage(TARGET, interval) == pytest.approx(0.9, abs=0.07)


TREE = DecisionTreeRegressor(min_samples_leaf=60, random_state=0)


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (TREE, {}),
        (Ridge(), {"cv": TimeSeriesSplit(3)}),
        (TREE, {"cv": ShuffleSplit(3, test_size=0.5, random_state=0)}),
        (BayesianRidge(), {"spread_estimator": TREE}),
        (
            FrozenEstimator(Ridge().fit([[0, 0], [1, 0]], [0, 9])),
            {"spread_estimator": Ridge()},
        ),
        (
            TransformedTargetRegressor(TREE, func=np.cbrt, inverse_func=lambda t: t**3),
            {},
        ),
    ],
)
def test_a_model_of_the_spread_gives_any_regressor_a_deviation(estimator, options, rng):
    (X, y), (new, y_new) = noisy_line(rng, 3000), noisy_line(rng, 5000)
    weights = (np.arange(3000) % 10 > 0) * 1.0
    model = RecalibratedRegressor(estimator, **options)
    mean, std = model.fit(X, np.where(weights, y, 1e3), weights).predict(new, True)
    assert_array_equal(mean, model.estimator_.predict(new))
    for part in new[:, 0] < 0.4, new[:, 0] > 0.7:
        z = (y_new - mean)[part] / std[part]
        assert np.sqrt(np.mean(z**2)) == pytest.approx(1, abs=0.17)


def test_a_spread_that_is_noise_is_shrunk_to_a_constant(rng):
    X, y = rng.normal(size=(2000, 2)), rng.normal(size=2000)
    model = RecalibratedRegressor(Ridge(), spread_estimator=DecisionTreeRegressor())
    _, std = model.fit(X, y).predict(rng.normal(size=(200, 2)), return_std=True)
    assert_allclose(std, 1, atol=0.25)


def test_a_transformed_target_goes_outside_or_is_linear(rng):
    (X, y), (new, y_new) = costs(rng), costs(rng)
    interval = predict_interval(
        on_log_scale(RecalibratedRegressor(Ridge())).fit(X, y), new
    )
    assert interval.min() > 0
    assert interval_coverage(y_new, interval) == pytest.approx(0.9, abs=0.03)
    scaled = TransformedTargetRegressor(BayesianRidge(), transformer=StandardScaler())
    found, expected = (
        RecalibratedRegressor(model).fit(X, y).predict(new, return_std=True)[1]
        for model in (scaled, BayesianRidge())
    )
    assert_allclose(found, expected, rtol=1e-3)


def test_the_regressor_names_what_is_missing():
    frozen = FrozenEstimator(Ridge().fit(FEATURES, TARGET))
    with pytest.raises(TypeError, match="Pass a spread_estimator"):
        RecalibratedRegressor(frozen).fit(FEATURES, TARGET)
    alike = EnsembleRegressor(
        DummyRegressor(strategy="constant", constant=1), bootstrap=True
    )
    with (
        pytest.warns(UserWarning, match="identical"),
        pytest.raises(ValueError, match=r"0 for 120 of 120 rows.* spread_estimator"),
    ):
        RecalibratedRegressor(alike).fit(FEATURES, TARGET)
    model = RecalibratedRegressor(
        BayesianRidge(), VarianceScaling(confidence_level=0.5)
    )
    with pytest.raises(ValueError, match="Set it on RecalibratedRegressor"):
        model.fit(FEATURES, TARGET)


class FromFeatures:
    """Makes a mean and a deviation of the checks' random features."""

    def _read(self, X, reset=False):
        if not reset:
            check_is_fitted(self)
        features = validate_data(self, X, dtype=float, reset=reset)
        return features.mean(axis=1), 1 + np.abs(features[:, 0])

    def __sklearn_tags__(self):
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # the mean is not ours to improve
        return tags


class VarianceOnFeatures(FromFeatures, VarianceScaling):
    pass


class IsotonicOnFeatures(FromFeatures, IsotonicVariance):
    pass


class QuantileOnFeatures(FromFeatures, QuantileRecalibrator):
    pass


def expected_failures(estimator):
    if not isinstance(getattr(estimator, "estimator", None), BayesianRidge):
        return {}
    return {"check_dtype_object": "BayesianRidge gives no deviation for object arrays"}


@parametrize_with_checks(
    [
        VarianceOnFeatures(),
        IsotonicOnFeatures(),
        QuantileOnFeatures(),
        RecalibratedRegressor(BayesianRidge()),
        RecalibratedRegressor(Ridge(tol=1e-12), cv=2),
    ],
    expected_failures,
)
def test_estimator_checks(estimator, check):
    run_check(estimator, check)
