import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.dummy import DummyRegressor
from sklearn.ensemble import GradientBoostingRegressor, HistGradientBoostingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, QuantileRegressor, Ridge
from sklearn.model_selection import ShuffleSplit, TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import SVR

from skcalib.conformal import ConformalRegressor, _intervals
from tests.conformal.models import FirstColumn, covered, first_column, noisy_line

METHODS = ["split", "cv+", "jackknife+", "quantile"]


def shifted_rows(rng, n_rows):
    """Return (mean, std) and a target whose true deviation is twice that std."""
    X = np.column_stack((rng.normal(size=n_rows), rng.uniform(0.1, 2, n_rows)))
    return X, rng.normal(X[:, 0], 2 * X[:, 1])


def test_mean_coverage_of_a_small_sample_is_the_rank_over_n_plus_one(rng):
    # With 14 rows at level 0.8 the rank is 12; one more or less moves it by 0.067.
    model = ConformalRegressor(first_column(), confidence_level=0.8)
    upper = [
        model.fit(np.zeros((14, 1)), y).predict_interval([[0]])[0, 1]
        for y in rng.normal(size=(400, 14))
    ]
    assert np.mean(2 * norm.cdf(upper) - 1) == pytest.approx(12 / 15, abs=0.015)


@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (LinearRegression(), {"conformity_score": "normalized"}),
        (LinearRegression(), {"conformity_score": "normalized", "method": "cv+"}),
        (
            KNeighborsRegressor(20, weights="distance"),  # fits its own rows exactly
            {"conformity_score": "normalized", "spread_estimator": Ridge()},
        ),
        (
            HistGradientBoostingRegressor(max_iter=30, max_depth=2),
            {"method": "quantile"},
        ),
    ],
)
def test_adaptive_intervals_cover_quiet_and_noisy_rows(estimator, options, rng):
    (X, y), (new, y_new) = noisy_line(rng, 6000), noisy_line(rng, 10_000)
    model = ConformalRegressor(estimator, random_state=0, **options).fit(X, y)
    hit, noisy = covered(y_new, model.predict_interval(new)), new[:, 0] > 0.7
    assert hit.mean() == pytest.approx(0.9, abs=0.025)
    assert hit[noisy].mean() == pytest.approx(0.9, abs=0.05)
    plain = ConformalRegressor(LinearRegression(), random_state=0).fit(X, y)
    assert covered(y_new, plain.predict_interval(new))[noisy].mean() < 0.8


def test_normalized_scores_use_return_std_at_the_end_of_a_pipeline():
    doubled = make_pipeline(FunctionTransformer(lambda X: 2 * X), FirstColumn())
    X = np.column_stack((np.zeros(9), np.arange(1, 10)))
    model = ConformalRegressor(
        FrozenEstimator(doubled.fit(X, X[:, 0])), conformity_score="normalized"
    )
    model.fit(X, 2 * X[:, 1] * np.arange(1, 10))
    assert_allclose(model.predict_interval(np.array([[5, 2]])), [[10 - 36, 10 + 36]])


def test_a_spread_of_zero_gives_finite_intervals(rng):
    X, y = shifted_rows(rng, 200)
    for zeros in 50, 200:
        X[:zeros, 1] = 0
        model = ConformalRegressor(first_column(), conformity_score="normalized")
        interval = model.fit(X, y).predict_interval(X)
        assert np.isfinite(interval).all()
        assert covered(y, interval).sum() == 181


@pytest.mark.parametrize(("freeze", "n_rows"), [(True, 400), (False, 100)])
def test_a_frozen_model_gives_up_rows_only_to_fit_a_spread(freeze, n_rows, rng):
    X, y = noisy_line(rng, 400)
    spread = FrozenEstimator(DummyRegressor().fit([[0]], [1])) if freeze else Ridge()
    model = ConformalRegressor(
        FrozenEstimator(Ridge().fit(*noisy_line(rng, 100))),
        conformity_score="normalized",
        spread_estimator=spread,
    )
    assert model.fit(X, y).n_calibration_rows_ == n_rows


@pytest.mark.parametrize(
    "estimator",
    [
        QuantileRegressor(alpha=0),
        GradientBoostingRegressor(n_estimators=5),
        make_pipeline(StandardScaler(), HistGradientBoostingRegressor(max_iter=5)),
        DummyRegressor(),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_scikit_learn_quantile_regressors_learn_each_end(estimator, rng):
    X, y = noisy_line(rng, 400)
    model = ConformalRegressor(
        estimator, method="quantile", confidence_level=[0.8, 0.4], random_state=0
    ).fit(X, y)
    below = [(y <= each.predict(X)).mean() for each in model.quantile_estimators_]
    assert_allclose(below, [0.1, 0.3, 0.7, 0.9], atol=0.08)
    hit = covered(y[:, None], model.predict_interval(X))
    assert_allclose(hit.mean(axis=0), [0.8, 0.4], atol=0.12)


@pytest.mark.parametrize(
    "estimator",
    [FirstColumn(), first_column(), make_pipeline("passthrough", FirstColumn())],
)
def test_predict_quantiles_serves_any_level_and_any_dimensions(estimator, rng):
    (X, y), (new, y_new) = shifted_rows(rng, 20_000), shifted_rows(rng, 20_000)
    model = ConformalRegressor(estimator, method="quantile", random_state=0)
    model.fit(X[:, :, None], y)
    interval = model.predict_interval(new[:, :, None], confidence_level=[0.9, 0.6])
    hit = covered(y_new[:, None], interval)
    assert_allclose(hit.mean(axis=0), [0.9, 0.6], atol=0.02)
    margin = interval[:, 1, 0] - new[:, 0] - new[:, 1] * norm.ppf(0.95)
    assert np.ptp(margin) < 1e-9


def test_a_negative_correction_never_crosses_the_bounds(rng):
    X, y = np.tile([0.0, 10], (50, 1)), rng.normal(size=50)
    model = ConformalRegressor(first_column(), method="quantile").fit(X, y)
    ((low, high),) = model.predict_interval([[3, 0.1]])
    assert low == high == pytest.approx(3)


@pytest.mark.parametrize("method", METHODS)
def test_levels_add_a_last_axis_and_rows_ignore_their_batch(method, rng, monkeypatch):
    X, y = shifted_rows(rng, 120)
    model = ConformalRegressor(
        FirstColumn(), method=method, subgroup_by=lambda X: X[:, 1] > 1, random_state=0
    ).fit(X, y)
    several = model.predict_interval(X, confidence_level=[0.8, 0.5])
    assert several.shape == (120, 2, 2)
    assert model.predict_interval(X, confidence_level=[0.8]).shape == (120, 2, 1)
    monkeypatch.setattr(_intervals, "_PREDICTIONS_PER_BLOCK", 1000)
    for axis, level in enumerate([0.8, 0.5]):
        y_pred, alone = model.predict(X, return_interval=True, confidence_level=level)
        assert_array_equal(alone, several[..., axis])
        assert_array_equal(
            model.predict_interval(X[7:8], confidence_level=level), alone[7:8]
        )
        assert_array_equal(y_pred, X[:, 0])


@pytest.mark.parametrize("method", ["cv+", "jackknife+"])
def test_cross_methods_with_a_frozen_model_are_the_split(method, rng):
    X, y = shifted_rows(rng, 50)
    assert_array_equal(
        ConformalRegressor(first_column(), method=method).fit(X, y).predict_interval(X),
        ConformalRegressor(first_column()).fit(X, y).predict_interval(X),
    )


@pytest.mark.parametrize("method", ["split", "cv+"])
def test_density_ratio_restores_coverage_under_a_shift(method, rng):
    (X, y), (new, y_new) = noisy_line(rng, 10_000), noisy_line(rng, 30_000)
    kept = rng.uniform(size=len(new)) < new[:, 0] ** 2
    coverage = [
        covered(y_new[kept], model.fit(X, y).predict_interval(new[kept])).mean()
        for ratio in (None, lambda X: X[:, 0] ** 2)
        for model in [
            ConformalRegressor(
                Ridge(), method=method, density_ratio=ratio, random_state=0
            )
        ]
    ]
    assert coverage[0] < 0.84
    assert coverage[1] == pytest.approx(0.9, abs=0.025)


@pytest.mark.parametrize("method", ["split", "jackknife+"])
def test_three_rows_fit_and_no_rows_are_refused(method, rng):
    X, y = noisy_line(rng, 3)
    model = ConformalRegressor(Ridge(), method=method, conformity_score="normalized")
    with pytest.warns(UserWarning, match="9 rows are needed"):
        assert np.isinf(model.fit(X, y).predict_interval(X)).all()
    with pytest.raises(ValueError, match="X has no rows"):
        model.predict_interval(X[:0])


def test_cv_plus_needs_no_matrix_of_training_by_new_rows(rng):
    X, y = noisy_line(rng, 20_000)
    tracemalloc.start()
    ConformalRegressor(Ridge(), method="cv+").fit(X, y).predict_interval(X)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 20e6  # the matrix would take 3,200e6


@pytest.mark.parametrize(
    ("options", "n_rows"),
    [
        ({}, 25),
        ({"calibration_size": 0.55}, 55),
        ({"calibration_size": 7}, 7),
        ({"cv": 5}, 20),
        ({"cv": TimeSeriesSplit(9)}, 10),
    ],
)
def test_size_of_the_split(options, n_rows, rng):
    model = ConformalRegressor(FirstColumn(), **options).fit(*shifted_rows(rng, 100))
    assert model.n_calibration_rows_ == n_rows
    assert len(model.estimator_.seen_) == 100 - n_rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "plus"}, "method must be one of"),
        ({"confidence_level": 90}, r"confidence_level must be a number in \(0, 1\)"),
        ({"confidence_level": [0.9, "a"]}, "confidence_level must be a number"),
        ({"confidence_level": []}, "at least one"),
        ({"calibration_size": 1.0}, "calibration_size must be a number"),
        ({"calibration_size": 40}, "leaves none of the 40"),
        ({"cv": [(range(30), range(29, 40))]}, "trains and calibrates on row 29"),
        ({"method": "cv+", "cv": ShuffleSplit(random_state=0)}, "partitions"),
        ({"method": "cv+", "cv": 41}, "at least 41 rows or groups, but there are 40"),
        ({"method": "quantile"}, "needs a quantile regressor, which Ridge is not"),
        ({"method": "quantile", "conformity_score": "normalized"}, "Choose one"),
        ({"spread_estimator": Ridge()}, "used only with"),
        ({"density_ratio": np.ones(40)}, "function of X"),
        ({"density_ratio": lambda X: -X[:, 0]}, "negative, but has .* in row 0"),
        ({"density_ratio": lambda X: 0 * X[:, 0]}, "0 on every calibration row"),
        ({"density_ratio": lambda X: [1]}, r"40 rows but density_ratio\(X\) has 1"),
        ({"estimator": SVR(kernel="precomputed")}, "precomputed kernel"),
        (
            {"estimator": FrozenEstimator(QuantileRegressor()), "method": "quantile"},
            "cannot refit a frozen",
        ),
        (
            {"estimator": FrozenEstimator(Ridge()), "conformity_score": "normalized"},
            "Pass a spread_estimator",
        ),
    ],
)
def test_refusals(options, message, rng):
    with pytest.raises((ValueError, TypeError), match=message):
        ConformalRegressor(**{"estimator": Ridge()} | options).fit(*noisy_line(rng, 40))
