import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.datasets import load_iris
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.model_selection import GridSearchCV, KFold, cross_validate
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

from skcalib import metrics
from skcalib.metrics import calibration_error, get_scorer

X, CODES = load_iris(return_X_y=True)
X, Y = X[:, :2], np.array(["setosa", "versicolor", "virginica"])[CODES]
WEIGHTS = np.random.default_rng(0).integers(1, 9, len(Y))
CV = KFold(3, shuffle=True, random_state=0)
SQUARED = "neg_squared_calibration_error"


class Echo(ClassifierMixin, BaseEstimator):
    """Its input is its probabilities."""

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        return np.asarray(X)


def by_hand(weights):
    scores = []
    for train, test in CV.split(X):
        model = GaussianNB().fit(X[train], Y[train], sample_weight=weights[train])
        proba, w = model.predict_proba(X[test]), weights[test]
        scores.append(-calibration_error(Y[test], proba, sample_weight=w, squared=True))
    return scores


@pytest.mark.parametrize("name", ["", "expected_", "adaptive_"])
def test_a_scorer_is_minus_its_metric_also_after_pickling(name):
    model, name = GaussianNB().fit(X, Y), f"{name}calibration_error"
    options = {"kind": "marginal", "n_bins": 4}
    scorer = pickle.loads(pickle.dumps(get_scorer(f"neg_{name}", **options)))
    expected = getattr(metrics, name)(Y, model.predict_proba(X), **options)
    assert scorer(model, X, Y) == -expected


def test_pos_label_picks_the_column():
    y, proba = ["ill", "well"], [[0.8, 0.2], [0.3, 0.7]]
    scorer = get_scorer("neg_expected_calibration_error", pos_label="ill", n_bins=5)
    assert scorer(Echo().fit(proba, y), proba, y) == pytest.approx(-0.25)
    # These share a bin only as probabilities of "ill".
    proba = [[0.5, 0.5], [0.25, 0.75]]
    scorer = get_scorer("neg_expected_calibration_error", pos_label="ill", n_bins=2)
    assert scorer(Echo().fit(proba, y), proba, y) == pytest.approx(-0.125)


def test_a_test_fold_that_lacks_a_class():
    model, scorer = (
        Echo().fit(None, [2, 5, 9]),
        get_scorer("neg_expected_calibration_error"),
    )
    assert scorer(model, [[0.1, 0.1, 0.8]], [9]) == pytest.approx(-0.2)


def test_a_training_fold_that_lacks_a_class():
    model = Echo().fit(None, ["a", "b", "d"])
    scorer = get_scorer("neg_expected_calibration_error")
    with pytest.warns(UserWarning, match=r"without the classes \['c'\]"):
        assert scorer(model, [[0.8, 0.1, 0.1]] * 2, ["a", "c"]) == pytest.approx(-0.3)
    with pytest.raises(ValueError, match="not among"):
        scorer(model, [[0.8, 0.1, 0.1]], [0])


@pytest.mark.parametrize("routing", [False, True])
def test_a_weighted_multi_metric_search(routing):
    with config_context(enable_metadata_routing=routing):
        model, scorer = GaussianNB(), get_scorer(SQUARED)
        scoring = {"error": scorer, "other": get_scorer("neg_calibration_error")}
        if routing:
            model.set_fit_request(sample_weight=True)
            scorer.set_score_request(sample_weight=True)
            scoring["other"].set_score_request(sample_weight=False)
        search = GridSearchCV(
            model, {}, scoring=scoring, refit="error", cv=CV, n_jobs=2
        )
        search.fit(X, Y, sample_weight=WEIGHTS)
    assert search.best_score_ == pytest.approx(np.mean(by_hand(WEIGHTS)))


def test_routed_weights_need_a_request():
    with config_context(enable_metadata_routing=True):
        model = GaussianNB().set_fit_request(sample_weight="w")
        scorer = get_scorer(SQUARED).set_score_request(sample_weight="w")
        result = cross_validate(
            model, X, Y, scoring=scorer, cv=CV, params={"w": WEIGHTS}
        )
        assert result["test_score"] == pytest.approx(by_hand(WEIGHTS))
        search = GridSearchCV(
            model.set_fit_request(sample_weight=True), {}, scoring=get_scorer(SQUARED)
        )
        with pytest.raises(UnsetMetadataPassedError):
            search.fit(X, Y, sample_weight=WEIGHTS)
    with pytest.raises(RuntimeError, match="enable_metadata_routing"):
        scorer.set_score_request(sample_weight=True)


def test_mistakes_are_named_early():
    with pytest.raises(ValueError, match="Did you mean 'neg_calibration_error'"):
        get_scorer("calibration_error")
    with pytest.raises(TypeError, match="no option 'bins'"):
        get_scorer("neg_calibration_error", bins=5)
    with pytest.raises(AttributeError, match="RecalibratedClassifier"):
        get_scorer(SQUARED)(SVC().fit(X, Y), X, Y)
