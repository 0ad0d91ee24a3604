"""Subgroups, groups, weights, Pipelines, searches and scikit-learn's checks."""

import io
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, QuantileRegressor, Ridge
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    GroupKFold,
    KFold,
)
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils import get_tags

from skcalib.conformal import (
    ConformalClassifier,
    ConformalRegressor,
    SelectiveClassifier,
    SelectiveRegressor,
    predict_interval,
    predict_set,
)
from skcalib.metrics import get_scorer
from tests.conformal.models import FirstColumn, covered, first_column, noisy_line
from tests.estimator_checks import parametrize_with_checks, run_check

LOGISTIC = LogisticRegression(solver="newton-cholesky")
ESTIMATORS = [
    ConformalRegressor(Ridge(tol=1e-12)),
    ConformalRegressor(Ridge(), method="cv+", cv=2, conformity_score="normalized"),
    ConformalRegressor(QuantileRegressor(alpha=0), method="quantile"),
    ConformalRegressor(
        Ridge(tol=1e-12), conformity_score="relative", bounds=(-1e3, None)
    ),
    ConformalRegressor(Ridge(tol=1e-12), conformity_score="signed", side="upper"),
    ConformalClassifier(LOGISTIC, conformity_score="raps", class_conditional=True),
    SelectiveClassifier(LOGISTIC, risk=0.4),
    SelectiveRegressor(Ridge(tol=1e-12), tolerance=1, risk=0.4),
]


# The check of weights sets cv to fixed splits. A random one could not meet it.
@parametrize_with_checks(ESTIMATORS)
def test_estimator_checks(estimator, check):
    run_check(estimator, check)


def sample_for(model, rng, n_rows=1200):
    X, y = noisy_line(rng, n_rows)
    return X, (y > 1).astype(int) if "Classifier" in type(model).__name__ else y


def answer(model, X, **options):
    for method in "predict_interval", "predict_set", "accept":
        if hasattr(model, method):
            return getattr(model, method)(X, **options)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_weight_of_zero_drops_the_row(estimator, rng):
    model = clone(estimator).set_params(random_state=0)
    X, y = sample_for(model, rng, 600)
    weights = rng.integers(0, 3, len(y))
    kept = weights > 0
    expected = answer(model.fit(X[kept], y[kept], weights[kept]), X)
    assert_allclose(answer(model.fit(X, y, weights), X), expected)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_every_way_to_name_subgroups_agrees(estimator, frame, rng):
    model = clone(estimator).set_params(random_state=0)
    X, y = sample_for(model, rng)
    site = np.where(X[:, 0] > 0.5, "north", "south")
    expected = answer(model.fit(X, y, subgroups=site), X, subgroups=site)
    model.set_params(subgroup_by=lambda X: X[:, 0] <= 0.5).fit(X, y)
    assert_allclose(answer(model, X), expected)
    table = frame({"a": X[:, 0], "site": site, "b": X[:, 1]})
    for column in "site", 1:
        model.set_params(subgroup_by=column, drop_subgroup=True).fit(table, y)
        assert_allclose(answer(model, table), expected)
    assert model.feature_names_in_.tolist() == ["a", "site", "b"]
    assert model.n_features_in_ == 3
    assert model.predict(table).shape == y.shape


@pytest.mark.parametrize("method", ["split", "cv+"])
def test_each_subgroup_is_covered_and_a_missing_one_is_a_level(method, rng):
    X, y = noisy_line(rng, 40_000)
    band = np.array(["low", "middle", None])[(3 * X[:, 0]).astype(int)]
    model = ConformalRegressor(Ridge(), method=method, random_state=0)
    model.fit(X[::2], y[::2], subgroups=band[::2])
    hit = covered(y[1::2], model.predict_interval(X[1::2], subgroups=band[1::2]))
    assert model.subgroups_.tolist() == ["low", "middle", None]
    for name in model.subgroups_:
        assert hit[band[1::2] == name].mean() == pytest.approx(0.9, abs=0.025)


def test_an_unseen_subgroup_gets_the_pooled_answer_and_a_small_one_no_bound():
    site = ["a"] * 9 + ["b"] * 9 + ["c"]
    model = ConformalRegressor(first_column())
    model.fit(np.zeros((19, 1)), np.arange(1, 20), subgroups=site)
    with pytest.warns(UserWarning, match=r"\['z'\] were not seen"):
        interval = model.predict_interval(np.zeros((2, 1)), subgroups=["z", "a"])
    assert interval.tolist() == [[-18, 18], [-9, 9]]
    with pytest.warns(UserWarning, match="9 rows are needed in subgroup 'c'"):
        assert np.isinf(model.predict_interval([[0]], subgroups=["c"])).all()


def test_subgroups_are_given_in_fit_and_later_or_in_neither():
    X, y, model = np.zeros((9, 1)), np.ones(9), ConformalRegressor(first_column())
    with pytest.raises(ValueError, match="fit had none"):
        model.fit(X, y).predict_interval(X, subgroups=y)
    with pytest.raises(ValueError, match="pass subgroups= here too"):
        model.fit(X, y, subgroups=y).predict_interval(X)


@pytest.mark.parametrize("method", ["split", "cv+", "jackknife+", "quantile"])
def test_groups_stay_whole(method, rng):
    patient = rng.integers(40, size=300)
    X = np.column_stack((patient, np.ones(300)))
    model = ConformalRegressor(FirstColumn(), method=method, cv=5)
    model.fit(X, rng.normal(size=300), groups=patient)
    assert len(model.estimators_) == {"cv+": 5, "jackknife+": 40}.get(method, 1)
    for fitted in model.estimators_:
        trained_on = fitted.seen_[:, 0]
        assert len(trained_on) == np.isin(patient, trained_on).sum() < 300
    if method != "jackknife+":
        with pytest.raises(ValueError, match="on both sides"):
            model.set_params(cv=KFold()).fit(X, patient, groups=patient)
        with pytest.raises(ValueError, match="groups"):
            model.set_params(cv=GroupKFold()).fit(X, patient)


def test_a_search_selects_by_interval_score_and_is_reached_through(rng):
    X, y = noisy_line(rng, 1500)
    search = GridSearchCV(
        make_pipeline(StandardScaler(), ConformalRegressor(Ridge(), random_state=0)),
        {"conformalregressor__conformity_score": ["absolute", "normalized"]},
        scoring=get_scorer("neg_interval_score"),
        error_score="raise",
    ).fit(X, y)
    scaler, best = search.best_estimator_
    assert best.conformity_score == "normalized"
    assert_array_equal(
        predict_interval(FrozenEstimator(search), X, confidence_level=0.5),
        best.predict_interval(scaler.transform(X), confidence_level=0.5),
    )
    with pytest.raises(TypeError, match="ConformalRegressor, which has no predict_set"):
        predict_set(search, X)


def test_routing_requests_are_on_by_default(rng):
    X, y = noisy_line(rng, 400)
    metadata = {"groups": np.arange(400) // 2, "subgroups": X[:, 0] > 0.5}
    site, model = metadata["subgroups"], ConformalRegressor(Ridge(), random_state=0)
    scaled = StandardScaler().fit_transform(X)
    expected = model.fit(scaled, y, **metadata).predict_interval(scaled, subgroups=site)
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(make_pipeline(StandardScaler(), model), {}, cv=2)
        pipeline = search.fit(X, y, **metadata).best_estimator_
        _, interval = pipeline.predict(X, return_interval=True, subgroups=site)
        classifier = make_pipeline(ConformalClassifier(LOGISTIC))
        classifier.fit(X, y > 1, **metadata).predict_proba(X, subgroups=site)
    assert_allclose(interval, expected)
    assert_allclose(predict_interval(search, X, subgroups=site), expected)
    assert predict_set(classifier, X, subgroups=site).shape == (400, 2)


def test_text_reaches_the_estimator_untouched(rng):
    words = rng.choice(["good", "bad", "fine", "poor"], (200, 5))
    texts, y = list(map(" ".join, words)), (words == "good").sum(axis=1)
    classifier = make_pipeline(CountVectorizer(), LogisticRegression())
    model = ConformalClassifier(classifier, conformity_score="aps", random_state=0)
    assert model.fit(texts, y > 1).predict_set(texts).shape == (200, 2)
    table = pd.DataFrame(words, index=rng.permutation(200)).add_prefix("word")
    encoder = make_column_transformer((OneHotEncoder(), list(table)))
    model = ConformalRegressor(make_pipeline(encoder, Ridge()), method="cv+")
    assert covered(y, model.fit(table, y).predict_interval(table)).mean() > 0.8


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_a_pickle_holds_no_private_class(estimator, rng):
    class PublicOnly(pickle.Unpickler):
        def find_class(self, module, name):
            assert not module.startswith("skcalib") or name == type(model).__name__
            return super().find_class(module, name)

    model = clone(estimator)
    X, y = sample_for(model, rng, 400)
    with pytest.raises(NotFittedError):
        answer(model, X)
    twin = PublicOnly(io.BytesIO(pickle.dumps(model.fit(X, y)))).load()
    assert_array_equal(answer(twin, X), answer(model, X))


def test_the_tags_show_the_limits_of_the_model():
    for wrap in ConformalClassifier, SelectiveClassifier:
        binary = wrap(FixedThresholdClassifier(LOGISTIC))
        assert not get_tags(binary).classifier_tags.multi_class
        assert get_tags(wrap(LOGISTIC)).classifier_tags.multi_class
        assert get_tags(wrap(DummyClassifier())).classifier_tags.poor_score
    poor = DummyRegressor()
    for model in ConformalRegressor(poor), SelectiveRegressor(poor, tolerance=1):
        assert get_tags(model).regressor_tags.poor_score
