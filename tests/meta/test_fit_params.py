"""Weights, groups and early-stopping sets reach the right model, or are refused."""

import numpy as np
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor, Pool
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMRegressor, early_stopping
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.compose import TransformedTargetRegressor, make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingRegressor,
    StackingClassifier,
    VotingRegressor,
)
from sklearn.feature_selection import RFE, RFECV, SelectFromModel
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import f1_score, make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, TunedThresholdClassifierCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from sklearn.preprocessing import StandardScaler
from sklearn.utils.class_weight import compute_sample_weight
from xgboost import XGBRegressor

from skcalib import conformal
from skcalib.metrics import get_scorer
from skcalib.recalibration import RecalibratedClassifier
from tests.meta.watching import LABEL, PATIENT, TARGET, WEIGHTS, X, watch
from tests.meta.wrappers import CLASSIFIERS, WRAPPERS, name_of

CAT = {"thread_count": 1, "verbose": 0, "allow_writing_files": False}
CALIBRATING = [w for w in CLASSIFIERS if w.name not in ("scores", "ensemble")]


def learner_and_outcome(wrapper):
    return (LogisticRegression(), LABEL) if wrapper.classifies else (Ridge(), TARGET)


def prepare():
    return make_column_transformer(("passthrough", [0]), (StandardScaler(), [1]))


CONTAINERS = {
    "nested": lambda m: make_pipeline(make_pipeline(prepare()), make_pipeline(m)),
    "search": lambda m: GridSearchCV(make_pipeline(prepare(), m), {}, cv=2),
    "union": lambda m: make_pipeline(
        make_union(StandardScaler(with_mean=False, with_std=False)), m
    ),
    "elimination": lambda m: RFE(m, n_features_to_select=2),
    "selection": lambda m: make_pipeline(SelectFromModel(m, threshold=0), m),
}


def assert_weighted(fits):
    assert fits
    for fit in fits:
        assert_array_equal(fit.weights, WEIGHTS[fit.rows])


@pytest.mark.parametrize("container", CONTAINERS)
@pytest.mark.parametrize("wrapper", WRAPPERS, ids=name_of)
def test_weights_pass_through_containers(wrapper, container, monkeypatch):
    learner, y = learner_and_outcome(wrapper)
    fits = watch(monkeypatch, type(learner))
    wrapper.build(CONTAINERS[container](learner)).fit(X, y, sample_weight=WEIGHTS)
    assert_weighted(fits)


def test_weights_pass_through_containers_of_regressors(monkeypatch):
    fits = watch(monkeypatch, Ridge)
    voting = VotingRegressor([("ridge", Ridge()), ("other", "drop")])
    model = conformal.ConformalRegressor(TransformedTargetRegressor(voting))
    model.fit(X, TARGET, sample_weight=WEIGHTS)
    assert_weighted(fits)


class Swallower(BaseEstimator):
    def fit(self, X, y, **kwargs):
        raise AssertionError("The weights would be lost.")


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=name_of)
def test_open_keywords_are_not_taken_for_weights(wrapper):
    learner, y = learner_and_outcome(wrapper)
    for model in (
        Swallower(),
        make_pipeline(StandardScaler(), Swallower()),
        GridSearchCV(Swallower(), {}),
        RFECV(learner),
    ):
        with pytest.raises(TypeError, match=r"by that name.*metadata routing"):
            wrapper.build(model).fit(X, y, sample_weight=WEIGHTS)


@pytest.mark.parametrize(
    "build",
    [
        lambda m: TunedThresholdClassifierCV(m, cv=2, thresholds=3, scoring="f1"),
        lambda m: StackingClassifier([("pipeline", make_pipeline(m))], m, cv=2),
        OneVsRestClassifier,
    ],
)
def test_routing_is_the_remedy_for_weights(build, monkeypatch):
    with pytest.raises(TypeError, match="enable_metadata_routing=True"):
        RecalibratedClassifier(build(LogisticRegression())).fit(X, LABEL, WEIGHTS)
    fits = watch(monkeypatch, LogisticRegression)
    with config_context(enable_metadata_routing=True):
        model = build(LogisticRegression().set_fit_request(sample_weight=True))
        if hasattr(model, "scoring"):
            model.scoring = make_scorer(f1_score).set_score_request(sample_weight=True)
        RecalibratedClassifier(model, cv=2).fit(X, LABEL, WEIGHTS)
    assert fits
    assert all(fit.weights is not None for fit in fits)


def test_routing_cannot_reach_catboost_in_a_pipeline():
    model = make_pipeline(prepare(), CatBoostClassifier(iterations=1, **CAT))
    with config_context(enable_metadata_routing=True):
        model[0].transformers[1][1].set_fit_request(sample_weight=False)
        with pytest.raises(TypeError, match="Turn routing off"):
            RecalibratedClassifier(model).fit(X, LABEL, WEIGHTS)


class WatchedFolds(GroupKFold):
    seen = []

    def split(self, X, y=None, groups=None):
        self.seen.append(np.array_equal(groups, PATIENT[X[:, 0].astype(int)]))
        return super().split(X, y, groups)


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize("wrapper", WRAPPERS, ids=name_of)
def test_groups_reach_a_feature_search(wrapper, routing):
    learner, y = learner_and_outcome(wrapper)
    search = RFECV(learner, cv=WatchedFolds(2))
    WatchedFolds.seen.clear()
    with config_context(enable_metadata_routing=routing):
        wrapper.build(search).fit(X, y, groups=PATIENT)
    assert set(WatchedFolds.seen) == {True}


def test_groups_reach_a_feature_search_inside_a_search():
    steps = RFECV(Ridge(), cv=WatchedFolds(2)), Ridge()
    search = GridSearchCV(make_pipeline(*steps), {}, cv=WatchedFolds(2))
    WatchedFolds.seen.clear()
    conformal.ConformalRegressor(search).fit(X, TARGET, groups=PATIENT)
    assert WatchedFolds.seen == [True] * 4


@pytest.mark.parametrize("wrapper", CLASSIFIERS, ids=name_of)
def test_routing_is_the_remedy_for_groups(wrapper):
    model = TunedThresholdClassifierCV(
        LogisticRegression(), cv=WatchedFolds(2), thresholds=3
    )
    with pytest.raises(TypeError, match="enable_metadata_routing=True"):
        wrapper.build(model).fit(X, LABEL, groups=PATIENT)
    WatchedFolds.seen.clear()
    with config_context(enable_metadata_routing=True):
        wrapper.build(model).fit(X, LABEL, groups=PATIENT)
    assert set(WatchedFolds.seen) == {True}


@pytest.mark.parametrize("routing", [False, True])
def test_groups_cannot_reach_the_folds_of_a_stack(routing):
    stack = StackingClassifier([("one", LogisticRegression())], cv=GroupKFold(2))
    with (
        config_context(enable_metadata_routing=routing),
        pytest.raises(TypeError, match=r"a cv that needs none, such as 5\.$"),
    ):
        RecalibratedClassifier(stack).fit(X, LABEL, groups=PATIENT)


def test_a_frozen_part_needs_no_groups():
    search = GridSearchCV(Ridge(), {}, cv=GroupKFold(2)).fit(X, TARGET, groups=PATIENT)
    voting = VotingRegressor([("search", FrozenEstimator(search))])
    model = conformal.ConformalRegressor(voting).fit(X, TARGET, groups=PATIENT)
    assert_allclose(model.predict(X), search.predict(X))


def test_groups_cannot_follow_a_sampler():
    search = RFECV(LogisticRegression(), cv=GroupKFold(2))
    model = make_sampling_pipeline(RandomUnderSampler(), search)
    with pytest.raises(ValueError, match="groups cannot follow"):
        RecalibratedClassifier(model).fit(X, LABEL, groups=PATIENT)


def test_declined_weights_go_past_a_sampler():
    with config_context(enable_metadata_routing=True):
        last = LogisticRegression().set_fit_request(sample_weight=False)
        inner = make_sampling_pipeline(RandomUnderSampler(random_state=0), last)
        model = RecalibratedClassifier(inner).fit(X, LABEL, WEIGHTS)
    assert_allclose(model.estimator_[-1].coef_, inner.fit(X, LABEL)[-1].coef_)


def test_a_sampler_in_front_of_the_calibration_is_pointed_out():
    last = conformal.ConformalClassifier(LogisticRegression())
    model = make_sampling_pipeline(RandomUnderSampler(), last).fit(X, LABEL)
    with pytest.warns(UserWarning, match="sampler inside"):
        assert_array_equal(conformal.predict_set(model, X), last.predict_set(X))
    with pytest.warns(UserWarning, match="sampler inside"):
        size = -get_scorer("neg_set_size")(model, X, LABEL)
    assert size == last.predict_set(X).sum(axis=1).mean()


# Weights that balance the classes

rng = np.random.default_rng(1)
RISKS = rng.normal(size=(2000, 1))
RARE = (rng.random(2000) < expit(1.5 * RISKS[:, 0] - 2.7)).astype(int)
BALANCED = compute_sample_weight("balanced", RARE)


@pytest.mark.parametrize(
    "weights",
    [BALANCED, 1 + 2 * RARE, BALANCED * rng.uniform(0.2, 3, 2000)],
    ids=["balanced", "halfway", "times-a-survey"],
)
@pytest.mark.parametrize("wrapper", CALIBRATING, ids=name_of)
def test_balancing_weights_are_pointed_out(wrapper, weights):
    with pytest.warns(UserWarning, match="balances the classes.*model alone"):
        wrapper.build(LogisticRegression()).fit(RISKS, RARE, sample_weight=weights)


@pytest.mark.parametrize(
    "weights",
    [np.ones(2000), 10 - 9 * RARE, rng.lognormal(size=2000), 1 + (RISKS[:, 0] > 0)],
    ids=["equal", "case-control", "survey", "by-stratum"],
)
def test_sampling_weights_are_followed_in_silence(weights):
    model = RecalibratedClassifier(LogisticRegression()).fit(RISKS, RARE, weights)
    risk = np.average(model.predict_proba(RISKS)[:, 1], weights=weights)
    assert risk == pytest.approx(np.average(RARE, weights=weights), abs=0.01)


@pytest.mark.parametrize("remedy", ["class_weight", "step", "alias", "alias-in-step"])
def test_the_model_alone_is_weighed(remedy):
    with config_context(enable_metadata_routing="alias" in remedy):
        learner, params = LogisticRegression(), {}
        if remedy == "class_weight":
            learner.set_params(class_weight="balanced")
        elif remedy == "step":
            params = {"logisticregression__sample_weight": BALANCED}
        else:
            learner.set_fit_request(sample_weight="model_weight")
            params = {"model_weight": BALANCED}
        inner = make_pipeline(learner) if "step" in remedy else learner
        model = RecalibratedClassifier(inner).fit(RISKS, RARE, **params)
    balanced = LogisticRegression().fit(RISKS, RARE, BALANCED).predict_proba(RISKS)
    assert_allclose(model.estimator_.predict_proba(RISKS), balanced, atol=1e-6)
    assert model.predict_proba(RISKS)[:, 1].mean() == pytest.approx(
        RARE.mean(), abs=0.01
    )


# Early stopping. The noise is 6.6 times as wide at 0.95 as at 0.05.

AGE, HELD_AGE = rng.random((2, 1200, 1))
PRESSURE, HELD = (100 + rng.normal(0, 1 + 9 * a[:, 0]) for a in (AGE, HELD_AGE))
STEPS = {"learning_rate": 0.2, "max_depth": 2}


def histogram():
    return HistGradientBoostingRegressor(
        early_stopping=True, n_iter_no_change=2, **STEPS
    )


def in_a_step():
    params = {"last__X_val": HELD_AGE, "last__y_val": HELD}
    return Pipeline([("first", "passthrough"), ("last", histogram())]), params


def routed_and_transformed():
    last = histogram().set_fit_request(X_val="rows", y_val="targets")
    model = make_pipeline(StandardScaler(), last, transform_input=["X_val"])
    return model, {"rows": HELD_AGE, "targets": HELD}


def lightgbm():
    model = LGBMRegressor(n_jobs=1, verbose=-1, **STEPS)
    stop = [early_stopping(2, verbose=False)]
    return model, {"eval_X": (HELD_AGE,), "eval_y": (HELD,), "callbacks": stop}


def xgboost():
    model = XGBRegressor(n_jobs=1, early_stopping_rounds=2, **STEPS)
    return model, {"eval_set": [(HELD_AGE, HELD)], "verbose": False}


def catboost():
    model = CatBoostRegressor(iterations=50, early_stopping_rounds=2, **STEPS, **CAT)
    return model, {"eval_set": (HELD_AGE, HELD)}


def routed_catboost():
    return catboost()


def bare():
    return histogram(), {"X_val": HELD_AGE, "y_val": HELD}


def with_an_offset():
    model = LGBMRegressor(n_estimators=15, n_jobs=1, verbose=-1, **STEPS)
    return model, {"init_score": np.full(len(AGE), 3.0)}


@pytest.mark.parametrize(
    "make",
    [
        bare,
        in_a_step,
        routed_and_transformed,
        lightgbm,
        xgboost,
        catboost,
        routed_catboost,
        with_an_offset,
    ],
)
@pytest.mark.parametrize("kind", ["intervals", "selective"])
def test_the_spread_model_stops_on_residuals(make, kind):
    with config_context(enable_metadata_routing="routed" in make.__name__):
        booster, params = make()
        if kind == "selective":
            model = conformal.SelectiveRegressor(booster, tolerance=20, random_state=0)
            spread = model.fit(AGE, PRESSURE, **params).spread_estimator_
        else:
            model = conformal.ConformalRegressor(
                booster, conformity_score="normalized", random_state=0
            )
            (spread,) = model.fit(AGE, PRESSURE, **params).spread_estimators_
    residuals = np.abs(HELD - model.predict(HELD_AGE))
    for rows in HELD_AGE[:, 0] < 0.3, HELD_AGE[:, 0] > 0.7:
        expected = pytest.approx(residuals[rows].mean(), abs=0.8)
        assert spread.predict(HELD_AGE[rows]).mean() == expected


def test_an_early_stopping_set_that_cannot_be_turned_into_residuals():
    for booster, params in [
        (catboost()[0], {"eval_set": Pool(HELD_AGE, HELD)}),
        (TransformedTargetRegressor(histogram()), bare()[1]),
    ]:
        model = conformal.ConformalRegressor(booster, conformity_score="normalized")
        with pytest.raises(TypeError, match="Pass a spread_estimator"):
            model.fit(AGE, PRESSURE, **params)
        model.set_params(spread_estimator=Ridge()).fit(AGE, PRESSURE, **params)
        calm, noisy = np.ptp(model.predict_interval([[0.05], [0.95]]), axis=1)
        assert noisy > 3 * calm


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=name_of)
def test_an_early_stopping_set_of_as_many_rows_stays_whole(wrapper):
    learner, y = learner_and_outcome(wrapper)

    class Stopping(type(learner)):
        def fit(self, X, y, X_val=None, y_val=None):
            lengths.update((len(X_val), len(y_val)))
            return super().fit(X, y)

    lengths = set()
    wrapper.build(Stopping()).fit(X, y, X_val=X, y_val=y)
    assert lengths == {len(X)}


@pytest.mark.parametrize(
    "booster",
    [
        LGBMRegressor(
            objective="quantile", n_estimators=30, n_jobs=1, verbose=-1, **STEPS
        ),
        XGBRegressor(objective="reg:quantileerror", n_estimators=30, n_jobs=1, **STEPS),
        CatBoostRegressor(loss_function="Quantile", iterations=30, **STEPS, **CAT),
    ],
    ids=lambda booster: type(booster).__name__,
)
def test_quantiles_of_boosters(booster):
    model = conformal.ConformalRegressor(booster, method="quantile", random_state=0)
    widths = np.ptp(model.fit(AGE, PRESSURE).predict_interval([[0.1], [0.9]]), axis=1)
    assert_allclose(widths, 2 * 1.645 * np.array([1.9, 9.1]), rtol=0.35)
