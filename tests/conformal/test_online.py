"""Intervals that adapt to a stream."""

import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.signal import lfilter
from sklearn import config_context
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, TimeSeriesSplit

from examples.studies import online_intervals as study
from skcalib.conformal import (
    ConformalRegressor,
    OnlineConformalRegressor,
    predict_interval,
)
from skcalib.metrics import get_scorer
from tests.estimator_checks import parametrize_with_checks, run_check


def started(residuals=None, **options):
    if residuals is None:
        residuals = np.random.default_rng(1).normal(size=200)
    model = OnlineConformalRegressor("precomputed", **options)
    return model.fit(np.zeros(len(residuals)), residuals)


@parametrize_with_checks([OnlineConformalRegressor(Ridge())])
def test_estimator_checks(estimator, check):
    run_check(estimator, check)


@pytest.mark.parametrize("drift", list(study.DRIFTS)[1:])
def test_the_level_holds_under_drift(drift):
    X, y = study.draw(drift, 3000, np.random.default_rng(0))
    covered, infinite, _ = study.judge(X, y, study.ours(X, y, batch=10))
    assert abs(covered - 90) < 1
    assert infinite == 0


def test_a_jump_of_the_mean_costs_less_than_with_mapie():
    X, y = study.draw("mean jumps by 3", 800, np.random.default_rng(0))
    runs = study.ours(X, y, batch=10), study.mapie(X, y, 0.02, True, batch=10)
    ours, theirs = (study.judge(X, y, intervals)[2] for intervals in runs)
    assert ours < theirs


def test_the_first_intervals_are_the_split_ones_on_the_latest_rows():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    y = X[:, 0] + rng.normal(size=200)
    model = OnlineConformalRegressor(Ridge(), calibration_size=50).fit(X, y)
    earlier = FrozenEstimator(Ridge().fit(X[:150], y[:150]))
    split = ConformalRegressor(earlier).fit(X[150:], y[150:])
    assert_allclose(model.predict_interval(X), split.predict_interval(X))
    for batch in np.split(np.arange(200), 10):
        model.partial_fit(X[batch], y[batch] + 9)
    assert_allclose(model.predict(X), split.predict(X))
    assert model.thresholds_.mean() > 2
    assert_array_equal(started([1.0, -2.0]).thresholds_, [-2, 2])


@pytest.mark.parametrize("start", [None, np.zeros(20)], ids=["noisy", "perfect"])
def test_an_adversary_cannot_keep_it_missing(start):
    model = started(start, delay=0, learning_rate=0.5)
    misses = []
    for row in range(1000):
        misses.append(model.n_misses_)
        low, high = model.thresholds_
        escape = high + 1e-3 if row % 2 else low - 1e-3
        model.partial_fit([0], [escape if abs(escape) < 50 else (low + high) / 2 % 50])
    assert np.isfinite(model.thresholds_).all()
    assert (model.n_misses_ - misses[400]) / 600 < 0.14


def test_late_outcomes_are_judged_by_the_intervals_that_they_got():
    y = lfilter([0.6], [1, -0.8], np.random.default_rng(0).normal(size=2500))
    X = np.zeros((2500, 1))
    for delay in 40, None:
        model = started(y[:500], delay=delay)
        found = study.stream(X, y, model.predict_interval, model.partial_fit, 5, 40)
        missed = (y[500:] < found[:, 0]) | (y[500:] > found[:, 1])
        assert abs(missed.mean() - 0.1) < (0.015 if delay else 0.03)
        assert (model.n_misses_ == missed[:-40].sum()) == bool(delay)


def test_outcomes_out_of_order_bring_their_intervals():
    rng, model = np.random.default_rng(0), started()
    y = rng.normal(0, np.linspace(1, 5, 3000))
    day, intervals = np.arange(3000) // 10, np.empty((3000, 2))
    arrives = day + rng.integers(20, size=3000)
    for today in range(320):
        intervals[day == today] = model.thresholds_
        if (due := arrives == today).any():
            model.partial_fit(np.zeros(due.sum()), y[due], y_interval=intervals[due])
    missed = (y < intervals[:, 0]) | (y > intervals[:, 1])
    assert model.n_misses_ == missed.sum()
    assert abs(missed.mean() - 0.1) < 0.01


def test_one_wild_outcome_or_one_large_batch_leaves_the_width_sane():
    model = started()
    width = np.ptp(model.thresholds_)
    assert np.ptp(model.partial_fit([0], [1e12]).thresholds_) < 1.3 * width
    model.partial_fit(np.zeros(3000), np.random.default_rng(0).normal(0, 3, 3000))
    assert 2.5 * width < np.ptp(model.thresholds_) < 10 * width


@settings(max_examples=20, deadline=None)
@given(st.lists(st.floats(-1e6, 1e6), min_size=1, max_size=30), st.integers(-20, 20))
def test_units_and_pickling_change_nothing(stream, power):
    first, unit = np.array([1.0, -2, 0.5]), 2.0**power
    one, other = started(first, delay=2), started(first * unit, delay=2)
    for y in stream:
        one.partial_fit([0], [y])
        other = pickle.loads(pickle.dumps(other)).partial_fit([0], [y * unit])
    assert_allclose(other.thresholds_ / unit, one.thresholds_, rtol=1e-6, atol=1e-9)
    assert one.thresholds_[0] <= one.thresholds_[1]


def test_spreads_and_bounds():
    model = OnlineConformalRegressor(
        "precomputed", conformity_score="normalized", bounds=(0, None)
    ).fit([[10, 2]] * 9, [8, 12] * 4 + [10])
    assert_allclose(model.predict_interval([[9, 1], [3, 5]]), [[8, 10], [0, 8]])
    with pytest.raises(ValueError, match="y has -1 in row 0, outside bounds"):
        model.partial_fit([[1, 1]], [-1])


@pytest.mark.parametrize("routing", [False, True])
def test_in_a_search(routing):
    rng = np.random.default_rng(0)
    X = rng.uniform(0, 5, (1500, 1))
    with config_context(enable_metadata_routing=routing):
        search = GridSearchCV(
            OnlineConformalRegressor(Ridge()),
            {"conformity_score": ["absolute", "normalized"]},
            scoring=get_scorer("neg_interval_score"),
            cv=TimeSeriesSplit(2),
        ).fit(X, rng.normal(0, X[:, 0]))
    assert search.best_params_ == {"conformity_score": "normalized"}
    assert predict_interval(search, X, confidence_level=0.9).shape == (1500, 2)


def test_wrong_input_is_named_and_changes_nothing():
    model = started()
    before = pickle.dumps(model)
    for call, message in [
        (lambda: model.partial_fit([0, 0], [1, np.nan]), "NaN"),
        (lambda: model.partial_fit([0, 0], [1]), "X has 2 rows but y has 1"),
        (lambda: model.partial_fit([0], [1], y_interval=[[0, 1]] * 2), "y_interval"),
        (lambda: model.predict_interval([0], confidence_level=0.8), "track"),
        (lambda: started(delay=-1), "delay"),
        (lambda: started(confidence_level=[0.8, 0.9]), "confidence_level"),
        (lambda: started(conformity_score="signed"), "conformity_score"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()
    model.predict_interval([0])
    assert pickle.dumps(model) == before
