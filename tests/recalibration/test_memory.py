"""RecalibratedClassifier(memory=...) saves fits, and changes nothing else."""

import time
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import clone
from sklearn.datasets import make_classification
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.tree import ExtraTreeClassifier

from skcalib.recalibration import (
    IsotonicCalibration,
    PlattScaling,
    RecalibratedClassifier,
    TemperatureScaling,
)

X, Y = make_classification(120, n_features=5, flip_y=0.2, random_state=0)
ROWS = np.arange(len(Y))
FITS = []


class Counted(LogisticRegression):
    def fit(self, X, y, sample_weight=None, power=1):
        FITS.append(len(y))
        self.C **= power
        return super().fit(X, y, sample_weight)


@pytest.fixture
def model(tmp_path):
    FITS.clear()
    return RecalibratedClassifier(Counted(C=0.5), PlattScaling(), cv=2, memory=tmp_path)


def as_without(model, X=X, y=Y, **params):
    plain = clone(model).set_params(memory=None)
    assert_array_equal(
        *(m.fit(X, y, **params).predict_proba(X) for m in (model, plain))
    )


@pytest.mark.parametrize("container", [np.array, pd.DataFrame, sparse.csr_array])
@pytest.mark.parametrize(("ensemble", "n_fits"), [(False, 3), (True, 2)])
def test_a_search_fits_each_model_once(model, container, ensemble, n_fits):
    grid = [PlattScaling(), TemperatureScaling(), IsotonicCalibration()]
    model.set_params(ensemble=ensemble)
    search = GridSearchCV(model, {"recalibrator": grid}, scoring="neg_log_loss", cv=2)
    scores = search.fit(container(X), Y).cv_results_["mean_test_score"]
    assert len(FITS) == (2 + 1) * n_fits
    search.set_params(estimator__memory=None).fit(container(X), Y)
    assert_array_equal(scores, search.cv_results_["mean_test_score"])


@pytest.mark.parametrize("ensemble", [False, True])
@pytest.mark.parametrize(
    ("options", "params"),
    [
        ({}, {"X": X + (ROWS == 60)[:, None]}),
        ({}, {"y": Y ^ (ROWS == 60)}),
        ({}, {"y": np.array(["no", "yes"])[Y]}),
        ({}, {"sample_weight": 1 + ROWS % 3}),
        ({}, {"groups": ROWS % 7}),
        ({}, {"power": 3}),
        ({"cv": KFold(2, shuffle=True, random_state=0)}, {}),
        ({"estimator__C": 0.01}, {}),
        ({"recalibrator__input_type": "logit"}, {}),
    ],
)
def test_what_changes_a_fit_changes_the_key(model, ensemble, options, params):
    model.fit(X, Y).set_params(ensemble=ensemble).fit(X, Y)
    as_without(model.set_params(**options), **params)


def test_functions_are_told_apart_by_their_code(model):
    for function in lambda X: X, lambda X: X**3:
        inner = make_pipeline(FunctionTransformer(function), GaussianNB())
        as_without(model.set_params(estimator=inner))


def test_the_configuration_is_in_the_key(model):
    model.fit(X, Y)
    with config_context(transform_output="pandas"):
        model.fit(X, Y)
    assert len(FITS) == 6


def test_workers_fill_the_same_cache(model, tmp_path):
    model.set_params(memory=joblib.Memory(str(tmp_path), verbose=0), n_jobs=2).fit(X, Y)
    FITS.clear()
    model.set_params(memory=str(tmp_path), n_jobs=None).fit(X, Y)
    assert not FITS


def test_an_unseeded_model_keeps_its_draw_and_unseeded_folds_are_new(model):
    random = clone(model).set_params(estimator=ExtraTreeClassifier(min_samples_leaf=9))
    with warnings.catch_warnings(action="ignore"):
        assert_array_equal(*(random.fit(X, Y).predict_proba(X) for _ in range(2)))
    model.set_params(cv=KFold(2, shuffle=True)).fit(X, Y).fit(X, Y)
    assert FITS == [120, 60, 60, 60, 60]


def test_warnings_come_again_and_obey_filters(model):
    model.set_params(estimator__max_iter=1)
    with warnings.catch_warnings(action="ignore"):
        model.fit(X, Y)
    with pytest.warns(ConvergenceWarning) as caught:
        model.fit(X, Y)
    assert len(caught) == len(FITS) == 3
    with pytest.raises(ConvergenceWarning):
        model.fit(X, Y)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="sklearn.linear_model")
        model.fit(X, Y)


def test_threads_leave_later_warnings_alone(model):
    class Slow(GaussianNB):
        def fit(self, X, y):
            time.sleep(len(y) / 1000)  # the first to start is the first to end
            return super().fit(X, y)

    folds = [(ROWS[:40], ROWS[40:]), (ROWS[40:], ROWS[:40])]
    model.set_params(estimator=Slow(), cv=folds, n_jobs=2)
    with warnings.catch_warnings(record=True, action="always") as caught:
        with joblib.parallel_config(backend="threading"):
            model.fit(X, Y)
        warnings.warn("later", stacklevel=1)
    assert str(caught[-1].message) == "later"


def test_memory_is_checked(model):
    with pytest.raises(ValueError, match="'memory' should be None, a string"):
        model.set_params(memory=True).fit(X, Y)
