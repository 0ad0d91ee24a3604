"""Saved predictions, boosters' quantiles, and arguments of the model's predict."""

import pickle

import numpy as np
import pandas as pd
import pytest
from catboost import CatBoostRegressor
from lightgbm import LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from skcalib.conformal import (
    ConformalClassifier,
    ConformalRegressor,
    SelectiveClassifier,
    SelectiveRegressor,
    predict_interval,
    predict_set,
)
from skcalib.metrics import get_scorer
from tests.conformal.models import (
    covered,
    echo,
    first_column,
    noisy_line,
    true_probabilities,
)

CAT = {"iterations": 15, "depth": 3, "learning_rate": 0.4, "thread_count": 1}
CAT |= {"verbose": 0, "allow_writing_files": False}
STEPS = {"n_estimators": 15, "max_depth": 3, "learning_rate": 0.4, "n_jobs": 1}


@pytest.mark.parametrize(
    ("options", "columns"),
    [
        ({"method": "cv+"}, lambda X: X[:, 0]),
        ({"conformity_score": "relative"}, lambda X: pd.DataFrame({"mean": X[:, 0]})),
        ({"conformity_score": "normalized"}, lambda X: X.tolist()),
        (
            {"method": "quantile"},
            lambda X: first_column().predict_quantiles(X, [0.05, 0.95]),
        ),
    ],
)
def test_saved_predictions_give_what_their_model_does(options, columns, rng):
    X = rng.uniform(1, 2, (300, 2))
    y, site = rng.normal(*X.T), rng.integers(2, size=300)
    design = {
        "sample_weight": X[:, 1],
        "groups": np.arange(300) // 2,
        "subgroups": site,
    }
    frozen = ConformalRegressor(first_column(), **options).fit(X, y, **design)
    saved = ConformalRegressor("precomputed", **options).fit(columns(X), y, **design)
    stored = pickle.dumps(saved)
    assert stored.count(b"skcalib") == 1
    found = pickle.loads(stored).predict(columns(X), True, subgroups=site)
    assert_allclose(found[0], X[:, 0])
    assert_allclose(found[1], frozen.predict_interval(X, subgroups=site))
    with config_context(enable_metadata_routing=True):
        scoring = get_scorer("neg_interval_score")
        params = {"subgroups": site}
        scores = cross_val_score(saved, columns(X), y, scoring=scoring, params=params)
    assert np.isfinite(scores).all()


def test_saved_probabilities_are_read_by_name_or_by_classes(rng):
    proba, codes = true_probabilities(rng, 400, [1, 1, 1])
    names, order = np.array(["a", "b", "c"]), [2, 0, 1]
    options = {
        "conformity_score": "aps",
        "randomized": False,
        "class_conditional": True,
    }
    y = names[codes]
    expected = (
        ConformalClassifier(echo(names), **options).fit(proba, y).predict_set(proba)
    )
    table = pd.DataFrame(proba[:, order], columns=names[order])
    model = ConformalClassifier("precomputed", **options)
    assert_array_equal(model.fit(proba, y).predict_set(proba), expected)
    assert_array_equal(
        model.fit(table, y).predict_set(table[names]), expected[:, order]
    )
    assert_array_equal(model.predict(table), names[proba.argmax(axis=1)])
    assert model.feature_names_in_.tolist() == model.classes_.tolist() == list("cab")
    model, some = ConformalClassifier("precomputed"), y != "b"
    with pytest.raises(ValueError, match="Pass classes="):
        model.fit(proba[some], y[some])
    sets = model.set_params(classes=names).fit(proba[some], y[some]).predict_set(proba)
    assert sets.shape == (400, 3)


def test_one_column_is_the_probability_of_the_second_class(rng):
    proba, y = true_probabilities(rng, 400, [0.3, 0.3])
    for kind, method in (
        (ConformalClassifier, "predict_set"),
        (SelectiveClassifier, "accept"),
    ):
        expected = getattr(kind(echo([0, 1])).fit(proba, y), method)(proba)
        found = getattr(kind("precomputed").fit(proba[:, 1], y), method)(proba[:, 1])
        assert_array_equal(found, expected)
    X = rng.uniform(0.1, 2, (400, 2))
    y = rng.normal(*X.T)
    saved, frozen = (
        SelectiveRegressor(model, tolerance=1.5).fit(X, y).accept(X)
        for model in ("precomputed", first_column())
    )
    assert_array_equal(saved, frozen)


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({}, np.ones((9, 2)), "must have one column, the predictions; got 2"),
        ({"conformity_score": "normalized"}, np.ones(9), "the mean and the spread"),
        ({"conformity_score": "normalized"}, -np.ones((9, 2)), "must not be negative"),
        ({"method": "quantile"}, np.ones((9, 3)), "the lower and the upper quantile"),
        ({}, [1] * 8 + [np.nan], r"X has a missing value \(NaN\) in row 8"),
        (
            {"conformity_score": "signed", "spread_estimator": Ridge()},
            np.ones(9),
            "no features",
        ),
    ],
)
def test_wrong_columns_are_named(options, X, message):
    with pytest.raises(ValueError, match=message):
        ConformalRegressor("precomputed", **options).fit(X, np.ones(9))


def test_thresholds_rebuild_the_intervals_and_the_sets(rng):
    X, site = rng.uniform(1, 2, (300, 2)), np.arange(300) % 3
    y = rng.normal(*X.T)
    model = ConformalRegressor("precomputed", conformity_score="normalized").fit(X, y)
    assert_allclose(model.predict_interval(X), X[:, :1] + X[:, 1:] * model.thresholds_)
    model.set_params(
        conformity_score="relative", confidence_level=[0.5, 0.8, 0.9, 0.95]
    )
    thresholds = model.fit(X[:, 0], y, subgroups=site).thresholds_
    assert thresholds.shape == (3, 2, 4)
    expected = X[:, :1, None] * (1 + thresholds[site])
    assert_allclose(model.predict_interval(X[:, 0], subgroups=site), expected)
    for options in {"method": "cv+"}, {"density_ratio": lambda X: X[:, 0]}:
        assert not hasattr(
            ConformalRegressor(Ridge(), **options).fit(X, y), "thresholds_"
        )
    proba, labels = true_probabilities(rng, 300, [1, 1, 1])
    for by_class in False, True:
        model = ConformalClassifier("precomputed", class_conditional=by_class)
        sets = model.fit(proba, labels).predict_set(proba)
        assert_array_equal(sets, 1 - proba <= model.thresholds_)


@pytest.mark.parametrize(
    "booster",
    [
        LGBMRegressor(verbose=-1, **STEPS),
        XGBRegressor(**STEPS),
        XGBRegressor(objective="reg:quantileerror", quantile_alpha=[0.1, 0.9], **STEPS),
        CatBoostRegressor(**CAT),
        CatBoostRegressor(objective="Quantile:alpha=0.3", **CAT),
    ],
    ids=lambda booster: type(booster).__name__,
)
def test_a_booster_is_given_its_quantile_loss(booster, rng):
    X, y = noisy_line(rng, 1500)
    model = ConformalRegressor(booster, method="quantile", confidence_level=0.8).fit(
        X, y
    )
    models = model.estimator_, *model.quantile_estimators_
    below = [(y <= each.predict(X)).mean() for each in models]
    assert_allclose(below, [0.5, 0.1, 0.9], atol=0.05)


@pytest.mark.parametrize(
    "booster",
    [
        XGBRegressor(
            objective="reg:quantileerror", quantile_alpha=[0.05, 0.5, 0.95], **STEPS
        ),
        CatBoostRegressor(loss_function="MultiQuantile:alpha=0.05,0.5,0.95", **CAT),
    ],
    ids=lambda booster: type(booster).__name__,
)
def test_a_frozen_booster_of_several_quantiles_is_corrected(booster, rng):
    fitted, (X, y) = booster.fit(*noisy_line(rng, 500)), noisy_line(rng, 500)
    table = np.sort(fitted.predict(X))
    model = ConformalRegressor(FrozenEstimator(fitted), method="quantile").fit(X, y)
    saved = ConformalRegressor("precomputed", method="quantile").fit(table[:, ::2], y)
    y_pred, interval = model.predict(X, return_interval=True)
    assert_allclose(y_pred, table[:, 1])
    assert_allclose(interval, saved.predict_interval(table[:, ::2]))


class WithOffset(Ridge):
    def fit(self, X, y, baseline=0):
        return super().fit(X, y - baseline)

    def predict(self, X, baseline=0):
        return super().predict(X) + baseline


class Tempered(LogisticRegression):
    def predict_proba(self, X, temperature=1):
        return super().predict_proba(X / np.reshape(temperature, (-1, 1)))


@pytest.mark.parametrize(
    "options", [{}, {"method": "cv+", "cv": 2, "conformity_score": "normalized"}]
)
def test_an_offset_reaches_calibration_and_new_rows(options, rng):
    (X, y), offset = noisy_line(rng, 200), rng.normal(0, 50, 200)
    plain = ConformalRegressor(Ridge(), random_state=0, **options).fit(X, y)
    expected = plain.predict_interval(X) + offset[:, None]
    model, given = clone(plain).set_params(estimator=WithOffset()), {"baseline": offset}
    model.fit(X, y + offset, predict_params=given, **given)
    assert_allclose(model.predict(X, **given), plain.predict(X) + offset)
    assert_allclose(predict_interval(model, X, **given), expected)
    assert_allclose(
        model.predict_cdf(X, y + offset, **given), plain.predict_cdf(X, y), atol=0.01
    )
    with pytest.raises(TypeError, match=r"were predicted with \['baseline'\]"):
        model.predict_interval(X)
    with pytest.warns(UserWarning, match=r"predicted without \['baseline'\]"):
        model.fit(X, y).predict_interval(X, **given)
    with pytest.raises(TypeError, match="unexpected keyword argument 'level'"):
        model.predict_interval(X, level=0.5)
    with config_context(enable_metadata_routing=True):
        model.estimator.set_fit_request(baseline="start")
        model.fit(X, y + offset, start=offset)  # predict has made no request yet
        model.estimator.set_predict_request(baseline="start")
        search = GridSearchCV(make_pipeline(model), {}, scoring=lambda *_: 0, cv=2)
        pipeline = search.fit(X, y + offset, start=offset).best_estimator_
        assert_allclose(
            pipeline.predict(X, return_interval=True, start=offset)[1], expected
        )


def test_a_frozen_pipeline_and_a_classifier_get_what_they_request(rng):
    (X, y), offset = noisy_line(rng, 300), rng.uniform(1, 50, 300)
    with config_context(enable_metadata_routing=True):
        inner = WithOffset().set_predict_request(baseline=True)
        frozen = FrozenEstimator(make_pipeline(StandardScaler(), inner).fit(X, y))
        model = ConformalRegressor(frozen).fit(X, y + offset, baseline=offset)
        interval = model.predict_interval(X, baseline=offset)
        inner = Tempered().set_predict_proba_request(temperature=True).fit(X, y > 1)
        model = ConformalClassifier(FrozenEstimator(inner))
        sets = predict_set(
            model.fit(X, y > 1, temperature=offset), X, temperature=offset
        )
        proba = model.predict_proba(X, temperature=offset)
    assert covered(y + offset, interval).sum() == 271
    assert np.ptp(interval, axis=1).max() < 4
    assert_array_equal(proba, inner.predict_proba(X, offset))
    saved = ConformalClassifier("precomputed").fit(proba, y > 1)
    assert_array_equal(sets, saved.predict_set(proba))
