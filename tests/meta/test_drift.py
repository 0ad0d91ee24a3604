"""Folds whose intercepts drift against the labels do not reverse a model."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.special import softmax
from sklearn.dummy import DummyClassifier
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import KFold, LeaveOneOut, cross_val_predict
from sklearn.pipeline import make_pipeline

from skcalib import recalibration
from skcalib.recalibration import ClassifierScores, PlattScaling, RecalibratedClassifier


def draw(n, seed, n_classes=2, signal=1.0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, n_classes))
    truth = softmax(signal * X, axis=1)
    return X, (np.log(truth) + rng.gumbel(size=X.shape)).argmax(axis=1), truth


def auc(y, proba):
    return np.mean([roc_auc_score(y == k, p) for k, p in enumerate(proba.T)])


X_NEW, Y_NEW, TRUTH = draw(2000, 0)
PENALIZED = LogisticRegression(C=1e-4)


def test_the_folds_do_reverse_the_ranking():
    X, y, _ = draw(60, 1)
    scores = cross_val_predict(
        PENALIZED, X, y, cv=LeaveOneOut(), method="predict_proba"
    )
    assert auc(y, scores) < 0.1


@pytest.mark.parametrize(
    ("name", "n_classes"),
    [
        ("AutoRecalibrator", 2),
        ("PlattScaling", 2),
        ("VectorScaling", 3),
    ],
)
def test_leave_one_out_with_a_strong_penalty(name, n_classes):
    (X, y, _), (X_new, y_new, truth) = draw(60, 1, n_classes), draw(2000, 0, n_classes)
    recalibrator = getattr(recalibration, name)()
    model = RecalibratedClassifier(PENALIZED, recalibrator, cv=LeaveOneOut()).fit(X, y)
    assert auc(y_new, model.predict_proba(X_new)) > auc(y_new, truth) - 0.07


@pytest.mark.parametrize("cv", [7, KFold(10)])
def test_margins_in_a_pipeline_regain_the_true_risks(cv):
    X, y, _ = draw(150, 2)
    step = ClassifierScores(
        RidgeClassifier(1e6), cv=cv, response_method="decision_function"
    )
    model = make_pipeline(step, PlattScaling(input_type="logit")).fit(X, y)
    assert np.abs(model.predict_proba(X_NEW) - TRUTH).mean() < 0.1


def test_a_model_that_learns_nothing_gives_the_base_rate():
    X, y, _ = draw(60, 1)
    model = RecalibratedClassifier(DummyClassifier(), PlattScaling(), cv=LeaveOneOut())
    assert_allclose(model.fit(X, y).predict_proba(X)[:, 1], y.mean(), atol=0.01)


@pytest.mark.filterwarnings("ignore:The scores are read as those of the class")
@settings(max_examples=15)
@given(
    st.integers(0, 10**6), st.sampled_from([1e-5, 1e-2, 1]), st.sampled_from([0, 0.3])
)
def test_the_order_and_the_base_rate_are_kept_even_on_noise(seed, C, signal):
    X, y, _ = draw(53, seed, signal=signal)
    model = RecalibratedClassifier(LogisticRegression(C=C), PlattScaling(), cv=KFold(4))
    assert model.fit(X, y).recalibrator_.slope_ >= 0
    assert abs(model.predict_proba(X)[:, 1].mean() - y.mean()) < 0.1


def test_scores_that_always_run_backwards_are_still_turned_round():
    class Backwards(LogisticRegression):
        def predict_proba(self, X):
            return super().predict_proba(X)[:, ::-1]

    X, y, _ = draw(300, 3)
    with pytest.warns(UserWarning, match="clearly lower"):
        model = RecalibratedClassifier(Backwards(), PlattScaling()).fit(X, y)
    assert np.abs(model.predict_proba(X_NEW) - TRUTH).mean() < 0.1
