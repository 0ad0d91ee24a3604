from collections import Counter
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn import metrics as sk
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import BayesianRidge, LinearRegression, LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from skcalib import metrics
from skcalib.conformal import ConformalClassifier, ConformalRegressor
from skcalib.shift import TableShift, shift_curve

X, CODES = load_iris(return_X_y=True)
Y = np.array(["setosa", "versicolor", "virginica"])[CODES]
BAYES = GaussianNB().fit(X, Y)
NOISE = TableShift("noise", random_state=0)


def at_half(model, X, y, names, **options):
    curve = shift_curve(model, X, y, NOISE, intensities=0.5, metrics=names, **options)
    return curve["value"]


def test_each_row_is_the_metric_of_that_model_on_that_shift(rng):
    models = {"bayes": BAYES, "linear": LogisticRegression(max_iter=999).fit(X, Y)}
    shifts = [NOISE, TableShift("sensor_drift")]
    weights = rng.integers(0, 3, len(Y))
    curve = shift_curve(
        models, X, Y, shifts, intensities=[0.6, 0, 1], sample_weight=weights
    )
    table = pd.DataFrame(curve)
    assert pl.DataFrame(curve).shape == table.shape == (2 * 2 * 3 * 4, 5)
    assert not table.drop(columns="value").duplicated().any()
    for (name, kind, intensity), rows in table.groupby(["model", "shift", "intensity"]):
        shifted = TableShift(kind, intensity, random_state=0).fit_transform(X)
        proba, label = (
            models[name].predict_proba(shifted),
            models[name].predict(shifted),
        )
        expected = {
            "accuracy": sk.accuracy_score(Y, label, sample_weight=weights),
            "brier_score": sk.brier_score_loss(Y, proba, sample_weight=weights),
            "log_loss": sk.log_loss(Y, proba, sample_weight=weights),
            "expected_calibration_error": metrics.expected_calibration_error(
                Y, proba, sample_weight=weights
            ),
        }
        assert dict(rows[["metric", "value"]].to_numpy()) == pytest.approx(expected)
    assert not hasattr(NOISE, "seed_")


def test_predicts_once_for_all_metrics():
    calls = Counter()

    class Classifier(GaussianNB):
        def predict(self, X):
            calls["predict"] += 1

        def predict_proba(self, X):
            calls["predict_proba"] += 1
            return super().predict_proba(X)

    class Regressor(BayesianRidge):
        def predict(self, X, return_std=False):
            calls["std" if return_std else "mean"] += 1
            return super().predict(X, return_std)

    shifts = [NOISE, TableShift("sensor_drift")]
    shift_curve(Classifier().fit(X, Y), X, Y, shifts)
    names = ["root_mean_squared_error", "gaussian_nll", "sharpness"]
    shift_curve(Regressor().fit(X, CODES), X, CODES, shifts, metrics=names)
    assert calls == {"predict_proba": 11, "std": 11}


def test_functions_get_what_their_arguments_name():
    rows, y = X[50:], Y[50:]
    model = GaussianNB().fit(rows, y)
    shifted = NOISE.fit_transform(rows)
    proba = model.predict_proba(shifted)
    named = {
        "auc": "roc_auc",
        "f1": partial(sk.f1_score, pos_label="virginica"),
        "log": sk.log_loss,
        "bins": partial(metrics.calibration_error, n_bins=3),
        "own": lambda truth, p: p[truth == "virginica", 1].mean(),
        "confidence": "confidence",
        "entropy": "entropy",
    }
    expected = [
        sk.roc_auc_score(y, proba[:, 1]),
        sk.f1_score(y, model.predict(shifted), pos_label="virginica"),
        sk.log_loss(y, proba),
        metrics.calibration_error(y, proba, n_bins=3),
        proba[50:, 1].mean(),
        proba.max(axis=1).mean(),
        stats.entropy(proba, axis=1).mean(),
    ]
    assert_allclose(at_half(model, rows, y, named), expected)


def test_test_rows_may_lack_a_class():
    curve = shift_curve(BAYES, X[50:], Y[50:], NOISE, intensities=[0])
    truth = BAYES.predict_proba(X[50:])[np.arange(100), CODES[50:]]
    assert curve["value"][2] == pytest.approx(-np.log(truth).mean())


def test_accuracy_is_that_of_predict():
    y = CODES == 2
    cautious = FixedThresholdClassifier(GaussianNB(), threshold=0.999)
    for model in SVC(), cautious, make_pipeline(StandardScaler(), cautious):
        expected = model.fit(X, y).score(NOISE.fit_transform(X), y)
        assert at_half(model, X, y, "accuracy") == pytest.approx([expected])


def test_intervals_lose_coverage_as_theory_says(rng):
    x = rng.normal(size=(20_000, 1))
    y = 2 * x[:, 0] + rng.normal(size=len(x))
    conformal = ConformalRegressor(LinearRegression(), random_state=0)
    model = make_pipeline(StandardScaler(), conformal).fit(x[::2], y[::2])
    names = ["interval_coverage", "interval_width", "interval_score"]
    curve = shift_curve(model, x[1::2], y[1::2], NOISE, metrics=names)
    coverage, width, score = curve["value"].reshape(-1, 3).T
    error_std = np.hypot(1, 2 * curve["intensity"][::3])
    assert_allclose(coverage, 2 * stats.norm.cdf(1.645 / error_std) - 1, atol=0.025)
    assert_allclose(width, 2 * 1.645, rtol=0.05)
    assert score[0] == pytest.approx(2 * stats.norm.pdf(1.645) / 0.05, rel=0.05)


def test_sets():
    model = ConformalClassifier(GaussianNB(), random_state=0).fit(X, Y)
    sets = model.predict_set(NOISE.fit_transform(X))
    expected = [sets[np.arange(150), CODES].mean(), sets.sum(axis=1).mean()]
    assert_allclose(at_half(model, X, Y, ["set_coverage", "set_size"]), expected)


def test_pipelines_and_functions_as_shifts():
    def double_drift(rows, intensity):
        rows += 2 * intensity * rows.std(axis=0)
        return rows

    before = X.copy()
    twice = make_pipeline(TableShift("sensor_drift"), TableShift("sensor_drift"))
    curve = shift_curve(BAYES, X, Y, [double_drift, twice], metrics="confidence")
    assert curve["shift"][[0, -1]].tolist() == [
        "double_drift",
        "sensor_drift + sensor_drift",
    ]
    assert_allclose(*curve["value"].reshape(2, -1))
    assert_array_equal(X, before)


def test_the_seed_holds_across_intensities_and_jobs():
    def values(**options):
        return shift_curve(
            BAYES, X, Y, TableShift("noise"), intensities=[0.5, 0.5 + 1e-9], **options
        )["value"]

    assert_allclose(*values().reshape(2, -1), atol=1e-6)
    assert_array_equal(values(random_state=1), values(random_state=1, n_jobs=2))
    assert values(random_state=1)[1] != values(random_state=2)[1]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames_reach_the_model(frame):
    table = frame(dict(zip("abcd", X.T, strict=True)))
    y = pd.Series(Y, index=np.arange(150)[::-1], dtype="category")
    result = shift_curve(GaussianNB().fit(table, y), table, y, NOISE)
    assert_allclose(result["value"], shift_curve(BAYES, X, Y, NOISE)["value"])


@pytest.mark.parametrize(
    ("changes", "error", "message"),
    [
        ({"models": GaussianNB()}, NotFittedError, "not fitted"),
        ({"models": [BAYES, BAYES]}, ValueError, "Pass a dict"),
        ({"models": {}}, ValueError, "models is empty"),
        ({"models": X}, TypeError, "cannot predict"),
        ({"models": SVC().fit(X, Y)}, AttributeError, "RecalibratedClassifier"),
        ({"shifts": "noise"}, TypeError, "transformer with an intensity"),
        ({"shifts": TableShift}, TypeError, "transformer with an intensity"),
        ({"shifts": StandardScaler()}, TypeError, "transformer with an intensity"),
        ({"shifts": lambda X, t: X[1:]}, ValueError, "149 rows for 150"),
        (
            {"shifts": TableShift("missing_values")},
            ValueError,
            "model 'GaussianNB' on 'missing_values' at 0.2",
        ),
        ({"y": Y[1:]}, ValueError, "150 rows but y has 149"),
        ({"intensities": range(6)}, ValueError, "divide by 5"),
        ({"intensities": []}, ValueError, "intensities is empty"),
        ({"metrics": "neg_log_loss"}, ValueError, "Did you mean 'log_loss'"),
        ({"metrics": sk.get_scorer("accuracy")}, TypeError, "would predict anew"),
        ({"metrics": metrics.reliability_curve}, TypeError, "one number"),
        (
            {"metrics": lambda y, p: 0, "sample_weight": CODES},
            TypeError,
            "takes no sample_weight",
        ),
    ],
)
def test_refusals(changes, error, message):
    with pytest.raises(error, match=message):
        shift_curve(**{"models": BAYES, "X": X, "y": Y, "shifts": NOISE} | changes)
