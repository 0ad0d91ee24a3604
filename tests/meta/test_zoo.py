"""Every wrapper around real models, with weights, groups and routing on and off."""

import inspect
from functools import partial

import numpy as np
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from imblearn import FunctionSampler
from imblearn.pipeline import make_pipeline as make_sampling_pipeline
from imblearn.under_sampling import RandomUnderSampler
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import config_context
from sklearn.base import MetaEstimatorMixin
from sklearn.compose import make_column_transformer
from sklearn.ensemble import StackingClassifier, StackingRegressor
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBClassifier, XGBRegressor

from skcalib import conformal, ensemble, recalibration
from tests.meta.watching import LABEL, PATIENT, TARGET, WEIGHTS, N, X, watch
from tests.meta.wrappers import WRAPPERS, name_of

TREES = {"n_estimators": 3, "max_depth": 2, "learning_rate": 0.7}


def lightgbm(classifies, ask):
    kind = LGBMClassifier if classifies else LGBMRegressor
    return ask(kind(**TREES, n_jobs=1, min_child_samples=5, verbose=-1)), kind


def xgboost(classifies, ask):
    kind = XGBClassifier if classifies else XGBRegressor
    return ask(kind(**TREES, n_jobs=1)), kind


def catboost(classifies, ask):
    kind = CatBoostClassifier if classifies else CatBoostRegressor
    return kind(**TREES, thread_count=1, verbose=0, allow_writing_files=False), kind


def _reverse(X, y):
    return X[::-1], y[::-1]


def sampler(classifies, ask):
    # With as many rows as before, misplaced weights would raise no error.
    step = FunctionSampler(func=_reverse, validate=False)
    if classifies:
        step = RandomUnderSampler(random_state=0)
    last = GaussianNB() if classifies else Ridge()
    return make_sampling_pipeline(step, ask(last)), type(last)


def columns(classifies, ask):
    prepare = make_column_transformer(
        ("passthrough", [0]), (ask(StandardScaler()), [1])
    )
    last = GaussianNB() if classifies else Ridge()
    return make_pipeline(prepare, ask(last)), type(last)


def stack(classifies, ask):
    kind, member, last = (
        (StackingClassifier, GaussianNB, LogisticRegression)
        if classifies
        else (StackingRegressor, Ridge, LinearRegression)
    )
    return kind([("member", ask(member()))], ask(last()), cv=2), member


ZOO = [lightgbm, xgboost, catboost, sampler, columns, stack]


def check_recalibrated(fitted, fits, weights):
    predicting, folds = (fits, fits) if fitted.ensemble else (fits[:1], fits[1:])
    rows = np.concatenate([fold.held_out for fold in folds])
    scores = [fold.model.predict_proba(X[fold.held_out]) for fold in folds]
    platt = recalibration.PlattScaling()
    platt.fit(np.vstack(scores), LABEL[rows], weights[rows])
    each = [platt.transform(fit.model.predict_proba(X)) for fit in predicting]
    assert_allclose(fitted.predict_proba(X), np.mean(each, axis=0), atol=1e-6)


def check_scores(fitted, fits, weights):
    assert_array_equal(fitted.transform(X), fits[0].model.predict_proba(X))


def check_mean(fitted, fits, weights, method):
    expected = np.mean([getattr(fit.model, method)(X) for fit in fits[:2]], axis=0)
    assert_allclose(getattr(fitted, method)(X), expected, atol=1e-6)


def check_sets(fitted, fits, weights):
    rows, proba = fits[0].held_out, fits[0].model.predict_proba(X)
    sets = fitted.predict_set(X)
    assert proba[sets].min() > proba[~sets].max()
    assert np.average(sets[rows, LABEL[rows]], weights=weights[rows]) >= 0.79


def check_intervals(fitted, fits, weights):
    rows = np.concatenate([fit.held_out for fit in fits])
    low, high = fitted.predict_interval(X).T
    covered = (low <= TARGET) & (high >= TARGET)
    assert 0.79 <= np.average(covered[rows], weights=weights[rows]) < 0.95
    if len(fits) == 1:
        assert_allclose((low + high) / 2, fits[0].model.predict(X), atol=1e-6)


def check_accepted(fitted, fits, weights):
    rows, predicted = fits[0].held_out, fits[0].model.predict(X)
    assert_array_equal(fitted.predict(X), predicted)
    rows = rows[fitted.accept(X)[rows]]
    is_regressor = hasattr(fitted, "tolerance")
    wrong = np.abs(predicted - TARGET) > 2 if is_regressor else predicted != LABEL
    assert np.average(wrong[rows], weights=weights[rows]) < fitted.risk


def check_std(fitted, fits, weights):
    members = np.array([fit.model.predict(X) for fit in fits[:2]], dtype=float)
    mean, std = fitted.predict(X, return_std=True)
    assert_allclose(mean, members.mean(axis=0))
    scale = std.sum() / members.std(axis=0).sum()
    assert_allclose(std, scale * members.std(axis=0), rtol=1e-3, atol=1e-3 * scale)


def check_spread(fitted, fits, weights):
    mean, std = fitted.predict(X, return_std=True)
    assert_allclose(mean, fits[0].model.predict(X))
    assert len(fits) == 6  # the model and its spread, each on all rows and two folds
    spread = fits[-1].model.predict(X)
    assert (np.diff(std[spread.argsort()]) >= 0).all()
    assert 0.2 < np.average(np.square((TARGET - mean) / std), weights=weights) < 1.5


CHECKS = {
    "spread": check_spread,
    "recalibrated": check_recalibrated,
    "folds": check_recalibrated,
    "scores": check_scores,
    "sets": check_sets,
    "selective": check_accepted,
    "ensemble": partial(check_mean, method="predict_proba"),
    "recalibrated-std": check_std,
    "intervals": check_intervals,
    "cv+": check_intervals,
    "tolerant": check_accepted,
    "mixture": partial(check_mean, method="predict"),
}


@pytest.mark.parametrize("routing", [False, True], ids=["plain", "routed"])
@pytest.mark.parametrize("given", ["nothing", "weights", "groups", "weights+groups"])
@pytest.mark.parametrize("make", ZOO)
@pytest.mark.parametrize("wrapper", WRAPPERS, ids=name_of)
def test_cell(wrapper, make, given, routing, monkeypatch):
    weights = WEIGHTS if "weights" in given else None
    groups = PATIENT if "groups" in given else None

    def ask(model):
        return model.set_fit_request(sample_weight=True) if routing else model

    with config_context(enable_metadata_routing=routing):
        model, learner = make(wrapper.classifies, ask)
        fits = lessons = watch(monkeypatch, type(model))
        if learner is not type(model):
            lessons = watch(monkeypatch, learner)
        fitted = wrapper.build(model)
        if fitted.estimator is not model:
            ask(fitted.estimator)
        fit = getattr(fitted, "fit_transform", fitted.fit)
        y = LABEL if wrapper.classifies else TARGET
        if make is sampler and weights is not None:
            with pytest.raises(ValueError, match=r"changes the rows.*Drop the sampler"):
                fit(X, y, sample_weight=weights, groups=groups)
            return
        fit(X, y, sample_weight=weights, groups=groups)
        CHECKS[wrapper.name](fitted, fits, np.ones(N) if weights is None else weights)

    assert lessons
    for lesson in lessons:
        expected = None if weights is None else weights[lesson.rows]
        assert_array_equal(lesson.weights, expected)
    assert any(len(fit.held_out) for fit in fits)
    is_split = [np.isin(PATIENT[f.held_out], PATIENT[f.rows]).any() for f in fits]
    assert any(is_split) == (groups is None)


@pytest.mark.parametrize("make", ZOO)
def test_online_intervals_which_take_no_weights_or_groups(make):
    fitted = conformal.OnlineConformalRegressor(make(False, lambda model: model)[0])
    low, high = fitted.fit(X, TARGET).predict_interval(X).T
    assert_allclose((low + high) / 2, fitted.estimator_.predict(X), atol=1e-6)
    missed = (low > TARGET) | (high < TARGET)
    assert fitted.partial_fit(X, TARGET).n_misses_ == missed.sum() < N / 4


def test_no_wrapper_is_missing_from_the_list():
    public = {
        kind
        for module in (conformal, ensemble, recalibration)
        for _, kind in inspect.getmembers(module, inspect.isclass)
        if issubclass(kind, MetaEstimatorMixin)
        and "estimator" in inspect.signature(kind).parameters
    }
    tried = {type(wrapper.build(Ridge())) for wrapper in WRAPPERS}
    assert public == tried | {conformal.OnlineConformalRegressor}
