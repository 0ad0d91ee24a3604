import pickle

import numpy as np
import pytest
from scipy.stats import norm
from sklearn import config_context
from sklearn.base import BaseEstimator
from sklearn.datasets import load_iris
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import metrics
from skcalib.metrics import get_scorer


class NormalIntervals(BaseEstimator):
    def __init__(self, confidence_level=0.8, stretch=1.0):
        self.confidence_level = confidence_level
        self.stretch = stretch

    def fit(self, X, y, sample_weight=None):
        self.model_ = BayesianRidge().fit(X, y, sample_weight)
        return self

    def predict(self, X, return_std=False):
        return self.model_.predict(X, return_std)

    def predict_interval(self, X):
        mean, std = self.predict(X, return_std=True)
        bounds = [
            np.column_stack(norm.interval(level, mean, self.stretch * std))
            for level in np.ravel(self.confidence_level)
        ]
        return np.dstack(bounds) if np.ndim(self.confidence_level) else bounds[0]


class WidthBySubgroup(BaseEstimator):
    def fit(self, X, y):
        return self

    def predict_interval(self, X, subgroups=None):
        return np.column_stack((np.zeros(len(X)), subgroups))


class LikelyClasses(LogisticRegression):
    def predict_set(self, X):
        return self.predict_proba(X) > 0.1


class ProbaBySubgroup(LogisticRegression):
    def predict_proba(self, X, subgroups=None):
        return np.column_stack((1 - subgroups, subgroups))


@pytest.fixture
def data(rng):
    X = rng.normal(50, 10, (600, 2))
    return X, X @ [1, -2] + rng.normal(0, 3, 600)


def containers(model, X, y, scorer):
    """Yield what holds a fitted copy of the model, behind a scaler."""
    pipeline = make_pipeline(StandardScaler(), model).fit(X, y)
    search = GridSearchCV(pipeline, {}, scoring=scorer, cv=2, error_score="raise")
    yield from (pipeline, search.fit(X, y), FrozenEstimator(search))


@pytest.mark.parametrize(
    "name",
    [
        "coverage_calibration_error",
        "expected_normalized_calibration_error",
        "gaussian_crps",
        "gaussian_nll",
        "interval_score",
        "interval_width",
        "sharpness",
    ],
)
def test_scorers_reach_the_regressor(data, rng, name):
    (X, y), weights = data, rng.random(600)
    scaled = StandardScaler().fit_transform(X)
    model = NormalIntervals().fit(scaled, y)
    (mean, std), bounds = model.predict(scaled, True), model.predict_interval(scaled)
    arguments = {
        "interval_score": (y, bounds),
        "interval_width": (bounds,),
        "sharpness": (std,),
    }.get(name, (y, mean, std))
    options = {"confidence_level": 0.8} if name == "interval_score" else {}
    expected = getattr(metrics, name)(*arguments, sample_weight=weights, **options)
    scorer = pickle.loads(pickle.dumps(get_scorer(f"neg_{name}")))
    for container in containers(NormalIntervals(), X, y, scorer):
        assert scorer(container, X, y, weights) == pytest.approx(-expected)


def test_scorer_reaches_the_sets():
    X, y = load_iris(return_X_y=True)
    scaled, scorer = StandardScaler().fit_transform(X), get_scorer("neg_set_size")
    size = LikelyClasses().fit(scaled, y).predict_set(scaled).sum() / len(y)
    for container in containers(LikelyClasses(), X, y, scorer):
        assert scorer(container, X, y) == pytest.approx(-size)


@pytest.mark.parametrize(
    "name",
    [
        "integrated_calibration_index",
        "smooth_calibration_error",
        "uncertainty_calibration_error",
        "variation_calibration_error",
    ],
)
def test_scorers_of_probabilities_take_the_estimators_classes(name):
    X, y = load_iris(return_X_y=True)
    words = np.array(["c", "a", "b"])[y]
    model = LogisticRegression(C=0.1, max_iter=500).fit(X, words)
    X, words = X[50:], words[50:]
    expected = getattr(metrics, name)(words, model.predict_proba(X), labels=list("abc"))
    assert get_scorer(f"neg_{name}")(model, X, words) == -expected


def test_a_search_finds_the_honest_width(data):
    search = GridSearchCV(
        make_pipeline(StandardScaler(), NormalIntervals()),
        {"normalintervals__stretch": [0.5, 1, 2]},
        scoring=get_scorer("neg_interval_score"),
        cv=3,
    )
    assert search.fit(*data).best_params_ == {"normalintervals__stretch": 1}


def test_several_levels_give_their_mean(data):
    scorer = get_scorer("neg_interval_score")
    both, *each = (
        scorer(NormalIntervals(level).fit(*data), *data)
        for level in ([0.5, 0.9], 0.5, 0.9)
    )
    assert both == pytest.approx(np.mean(each))


def test_subgroups_are_routed_to_those_that_take_them(data):
    (X, y), sites = data, np.repeat([0.25, 0.75], 300)
    scorer = get_scorer("neg_interval_width")
    with config_context(enable_metadata_routing=True):
        options = {"scoring": scorer, "cv": KFold(2), "params": {"subgroups": sites}}
        assert cross_val_score(WidthBySubgroup(), X, y, **options).tolist() == [
            -0.25,
            -0.75,
        ]
        assert (cross_val_score(NormalIntervals(), X, y, **options) < -5).all()
    events = np.arange(600) % 2
    model = make_pipeline(StandardScaler(), ProbaBySubgroup()).fit(X, events)
    scorer = get_scorer("neg_expected_calibration_error")
    assert scorer(model, X, events, subgroups=sites) == pytest.approx(-0.25)


@pytest.mark.parametrize(
    ("name", "error", "message"),
    [
        ("neg_gaussian_nll", TypeError, "Ridge.*return_std=True. does not"),
        ("neg_interval_score", AttributeError, "ConformalRegressor"),
        ("neg_set_size", AttributeError, "ConformalClassifier"),
    ],
)
def test_a_missing_method_names_the_remedy(data, name, error, message):
    with pytest.raises(error, match=message):
        get_scorer(name)(make_pipeline(Ridge()).fit(*data), *data)


def test_the_level_comes_only_from_the_estimator(data):
    with pytest.raises(TypeError, match="no option 'confidence_level'"):
        get_scorer("neg_interval_score", confidence_level=0.5)
    with pytest.raises(AttributeError, match=r"WidthBySubgroup\.confidence_level"):
        get_scorer("neg_interval_score")(
            WidthBySubgroup(), *data, subgroups=np.ones(600)
        )


@pytest.mark.parametrize("name", ["neg_mean_squared_z_score", "interval_coverage"])
def test_what_is_not_a_loss_has_no_scorer(name):
    with pytest.raises(ValueError, match="not a loss"):
        get_scorer(name)
