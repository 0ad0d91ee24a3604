"""RecalibratedClassifier(ensemble=True), and the warning that names it."""

import warnings

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn import config_context
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import make_classification
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from skcalib.recalibration import (
    IsotonicCalibration,
    PlattScaling,
    RecalibratedClassifier,
    TemperatureScaling,
)

X, Y = make_classification(180, n_features=5, flip_y=0.2, random_state=0)
X3, Y3 = make_classification(180, n_informative=4, n_classes=3, random_state=0)
ROWS = np.arange(len(Y))


def ensemble(estimator, recalibrator=None, **options):
    recalibrator = recalibrator or PlattScaling()
    return RecalibratedClassifier(estimator, recalibrator, ensemble=True, **options)


def draw(n, seed, intercept=-4.5):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, 6))
    risk = expit(intercept + 1.5 * X[:, 0])
    return X, (rng.random(n) < risk).astype(int), risk


class Undersampled(LogisticRegression):
    def fit(self, X, y):
        rng = np.random.default_rng(len(y))
        rows = np.r_[np.flatnonzero(y), rng.choice(np.flatnonzero(y == 0), y.sum())]
        return super().fit(X[rows], y[rows])


@pytest.mark.parametrize(("X", "y"), [(X, Y), (X3, np.array(list("cab"))[Y3])])
@pytest.mark.parametrize("routing", [False, True])
def test_equals_the_mean_by_hand(X, y, routing):
    weights, folds = 1 + ROWS % 3, list(StratifiedKFold(3).split(X, y))
    pairs = [(GaussianNB().fit(X[a], y[a], weights[a]), b) for a, b in folds]
    rows = np.concatenate([b for _, b in pairs])
    scores = np.vstack([model.predict_proba(X[b]) for model, b in pairs])
    platt = PlattScaling().fit(scores, y[rows], weights[rows])
    expected = np.mean([platt.transform(m.predict_proba(X)) for m, _ in pairs], axis=0)
    with config_context(enable_metadata_routing=routing):
        inner = GaussianNB()
        if routing:
            inner.set_fit_request(sample_weight=True)
        model = ensemble(inner, cv=3).fit(X, y, sample_weight=weights)
    assert_allclose(model.predict_proba(X), expected)
    assert_array_equal(model.predict(X), np.unique(y)[expected.argmax(axis=1)])


def test_one_split_equals_scikit_learn():
    cv = [(ROWS[::2], ROWS[1::2])]
    ours = ensemble(GaussianNB(), IsotonicCalibration(), cv=cv).fit(X, Y)
    theirs = CalibratedClassifierCV(GaussianNB(), method="isotonic", cv=cv).fit(X, Y)
    assert_allclose(ours.predict_proba(X[1::2]), theirs.predict_proba(X[1::2]))


def test_a_refit_keeps_nothing_of_the_other_kind():
    model = ensemble(GaussianNB()).fit(X, Y).set_params(ensemble=False).fit(X, Y)
    assert not hasattr(model, "estimators_")
    model.set_params(ensemble=True).fit(X, Y)
    assert len(model.estimators_) == 5
    assert not hasattr(model, "estimator_")
    with pytest.raises((TypeError, ValueError), match="ensemble"):
        model.set_params(ensemble="auto").fit(X, Y)


def test_a_frozen_model_is_the_only_member(tmp_path):
    frozen = FrozenEstimator(GaussianNB().fit(X[:90], Y[:90]))
    model = ensemble(frozen, memory=tmp_path).fit(X[90:], Y[90:])
    alone = RecalibratedClassifier(frozen, PlattScaling()).fit(X[90:], Y[90:])
    assert model.estimators_ == [frozen]
    assert_array_equal(model.predict_proba(X), alone.predict_proba(X))


@pytest.mark.parametrize("input_type", ["proba", "logit"])
def test_classes_that_no_one_fold_knows_together(input_type):
    order, labels = np.argsort(Y3, kind="stable"), np.array(list("abc"))[Y3]
    scaling = TemperatureScaling(input_type=input_type)
    model = ensemble(LogisticRegression(), scaling, cv=KFold(2))
    with pytest.warns(UserWarning, match=r"lacks the classes \['a', 'c'\]"):
        proba = model.fit(X3[order], labels[order]).predict_proba(X3)
    assert model.classes_.tolist() == list("abc")
    assert_allclose(proba.sum(axis=1), 1)
    assert proba[Y3 == 0, 0].mean() > proba[Y3 == 2, 0].mean()


def test_groups_and_a_hidden_subgroup_column():
    features, y, _ = draw(1500, 0, intercept=np.tile([-1.5, 1.5], 750))
    table = pd.DataFrame(features).add_prefix("x").assign(site=["a", "b"] * 750)
    model = ensemble(LogisticRegression(), subgroup_by="site", drop_subgroup=True)
    model.fit(table, y, groups=np.arange(1500) // 300)
    assert model.feature_names_in_.tolist() == list(table)
    assert (model.n_features_in_, model.estimators_[0].n_features_in_) == (7, 6)
    gaps = model.predict_proba(table)[:, 1] - y
    assert np.abs(gaps.reshape(-1, 2).mean(axis=0)).max() < 0.02


def test_a_precomputed_kernel():
    on_logits, kernel = PlattScaling(input_type="logit"), X @ X.T
    model = ensemble(SVC(kernel="precomputed"), on_logits).fit(kernel, Y)
    linear = ensemble(SVC(kernel="linear"), on_logits).fit(X, Y)
    assert_allclose(model.predict_proba(kernel), linear.predict_proba(X), atol=1e-3)
    assert model.n_features_in_ == len(X)
    with pytest.raises(ValueError, match="each of fit's 180 rows"):
        model.predict_proba(np.hstack((kernel, kernel)))


def test_an_estimator_that_has_probabilities_only_once_fitted():
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    assert ensemble(stack, cv=2).fit(X, Y).score(X, Y) > 0.7


@pytest.mark.parametrize("cv", [LeaveOneOut(), KFold(7)])
def test_members_predict_without_the_drift_of_their_intercepts(cv):
    (features, y, _), (new, _, risk) = draw(80, 0, 0), draw(500, 1, 0)
    model = ensemble(LogisticRegression(C=1e-5), cv=cv).fit(features[:, :1], y)
    assert np.abs(model.predict_proba(new[:, :1])[:, 1] - risk).mean() < 0.1


def test_after_undersampling_the_warning_comes_and_the_ensemble_helps():
    new, gaps, warned = draw(5000, 100)[0], [], []
    for seed in range(20):
        features, y, _ = draw(1500, seed)
        models = RecalibratedClassifier(Undersampled(C=100), PlattScaling())
        models = models, ensemble(Undersampled(C=100))
        with warnings.catch_warnings(record=True, action="always") as caught:
            risks = [m.fit(features, y).predict_proba(new)[:, 1] for m in models]
        gaps.append(np.abs(np.log(np.mean(risks, axis=1) / y.mean())))
        warned.append(any("ensemble=True" in str(w.message) for w in caught))
    (refitted, kept), warned = np.transpose(gaps), np.array(warned)
    assert (refitted > 0.3).any()
    assert warned[refitted > 0.3].all()
    assert not warned[refitted < 0.05].any()
    assert kept.mean() < refitted.mean() / 2


@pytest.mark.parametrize(
    "model",
    [
        RandomForestClassifier(15, random_state=0),
        KNeighborsClassifier(5, weights="distance"),
    ],
)
def test_memorizing_the_rows_is_no_mismatch(model):
    features, y, _ = draw(1000, 0, intercept=-3)
    with warnings.catch_warnings(action="error"):
        RecalibratedClassifier(model, IsotonicCalibration()).fit(features, y)
