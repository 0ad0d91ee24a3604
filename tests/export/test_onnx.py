"""ONNX Runtime gives skcalib's probabilities."""

import sys

import numpy as np
import onnx
import pandas as pd
import polars as pl
import pytest
import sklearn
from lightgbm import LGBMClassifier
from numpy.testing import assert_allclose, assert_array_equal
from onnxmltools.convert.lightgbm.operator_converters.LightGbm import convert_lightgbm
from onnxruntime import InferenceSession, SessionOptions
from skl2onnx import update_registered_converter
from skl2onnx.common.shape_calculator import calculate_linear_classifier_output_shapes
from sklearn.base import clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import (
    AdaBoostClassifier,
    GradientBoostingClassifier,
    RandomForestClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import FixedThresholdClassifier, GridSearchCV, KFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from skcalib import recalibration as r
from skcalib.export import to_onnx
from tests.compatibility.models import NearestMean
from tests.export.cases import NAMES, SAMPLES, fitted

ONE_THREAD = SessionOptions()
ONE_THREAD.intra_op_num_threads = 1
LOGITS = r.PlattScaling(input_type="logit")


def run(converted, X):
    onnx.checker.check_model(converted)
    session = InferenceSession(converted.SerializeToString(), ONE_THREAD)
    feed = {"X": X}
    if hasattr(X, "columns"):
        feed = {name: np.asarray(X[name])[:, None] for name in X.columns}
    return session.run(None, feed)


def assert_converts(model, X, atol=1e-5):
    label, proba = run(to_onnx(model, X[:20]), X)
    expected = model.predict_proba(X)
    assert_allclose(proba, expected, atol=atol, rtol=0, err_msg=str(model))
    clear = np.diff(np.sort(expected))[:, -1] > 2 * atol
    assert_array_equal(label[clear], model.predict(X)[clear])


def rows(n_classes):
    return make_classification(
        300, 5, n_informative=4, n_redundant=0, n_classes=n_classes, random_state=0
    )


@pytest.mark.parametrize("name", NAMES)
def test_recalibrators(name):
    for model, X in fitted(name):
        if not isinstance(model, r.VennAbers):
            assert_converts(model, X, atol=1e-7)


def test_the_cases_reach_every_state_of_the_default():
    fits = [model for name in NAMES for model, _ in fitted(name)]
    defaults = [fit for fit in fits if isinstance(fit, r.AutoRecalibrator)]
    binary, more = ([d for d in defaults if (len(d.classes_) > 2) == m] for m in (0, 1))
    for fits in binary, more:
        assert {d.clip_ > 0 for d in fits if d.input_type == "logit"} == {False, True}
        assert {d.smoothing_ is None for d in fits} == {False, True}
        assert any(d._lift for d in fits) or fits is more
    assert {d.plateaus_ is None for d in binary} == {False, True}
    assert {d.matrix_ is None for d in more} == {False, True}


def test_a_missing_score_stays_missing():
    for model, X in fitted("binary")[:-1]:
        _, proba = run(to_onnx(model, X), np.array([np.nan, 0.0, 1.0]))
        assert np.isnan(proba[0]).all()
        assert_allclose(proba[1:], model.predict_proba([0.0, 1.0]), atol=1e-7)


@pytest.mark.filterwarnings("ignore:The model that was refitted")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("estimator", "recalibrator"),
    [
        (make_pipeline(StandardScaler(), "passthrough", LogisticRegression()), None),
        (GridSearchCV(LogisticRegression(), {"C": [0.1]}, cv=2), LOGITS),
        (GaussianNB(), r.VectorScaling(input_type="logit")),
        (RandomForestClassifier(10, random_state=0), r.HistogramBinning()),
        (RandomForestClassifier(10, random_state=0), r.ScalingBinning()),
        (GradientBoostingClassifier(n_estimators=4, random_state=0), LOGITS),
        (LinearSVC(), None),
        (SVC(), LOGITS),
        (LinearDiscriminantAnalysis(), r.BetaCalibration()),
        (AdaBoostClassifier(n_estimators=2, random_state=0), r.TemperatureScaling()),
    ],
    ids=lambda part: type(part).__name__,
)
def test_classifiers(estimator, recalibrator, n_classes):
    X, y = rows(n_classes)
    model = r.RecalibratedClassifier(estimator, recalibrator, cv=2)
    assert_converts(model.fit(X[:200], np.array(list("cab"))[y[:200]]), X)


@pytest.mark.filterwarnings("ignore:.*(lack|class)")
@pytest.mark.parametrize("recalibrator", [r.PlattScaling(), LOGITS])
def test_an_ensemble_with_drift_and_a_fold_that_lacks_a_class(recalibrator):
    X, y = rows(2)
    y[:5] = -1
    model = r.RecalibratedClassifier(
        LogisticRegression(), recalibrator, cv=KFold(3), ensemble=True
    ).fit(X, y)
    assert len(model.estimators_[0].classes_) == 2
    assert_converts(model, X, atol=1e-7)
    model._drift = np.random.default_rng(0).normal(size=(3, 3))
    assert_converts(model, X, atol=1e-7)


@pytest.fixture
def _lightgbm():
    update_registered_converter(
        LGBMClassifier,
        "LightGbmLGBMClassifier",
        calculate_linear_classifier_output_shapes,
        convert_lightgbm,
        options={"nocl": [True, False], "zipmap": [True, False, "columns"]},
    )


@pytest.mark.usefixtures("_lightgbm")
def test_a_boosters_own_categories_are_refused_with_the_remedy():
    X, y = rows(2)
    frame = pd.DataFrame({"lab": X[:, 0], "site": pd.Categorical(["a", "b"] * 150)})
    booster = LGBMClassifier(n_estimators=2, n_jobs=1, verbose=-1)
    with pytest.raises(TypeError, match="Encode them in a ColumnTransformer"):
        to_onnx(r.RecalibratedClassifier(booster, cv=2).fit(frame, y), frame)


@pytest.mark.usefixtures("_lightgbm")
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_lightgbm_through_its_registered_converter(dtype):
    for n_classes, recalibrator in (2, None), (2, LOGITS), (3, None):
        X, y = rows(n_classes)
        X = pd.DataFrame(X.astype(dtype), columns=list("abcde"))
        booster = LGBMClassifier(n_estimators=5, n_jobs=1, verbose=-1)
        frozen = FrozenEstimator(booster.fit(X[:150], y[:150]))
        model = r.RecalibratedClassifier(frozen, recalibrator)
        assert_converts(model.fit(X[150:], y[150:]), X)


def test_rows_on_the_splits_of_a_forest_behind_a_scaler():
    X, y = rows(2)
    X = np.where(X > 2.5, np.nan, X.round(1))
    forest = RandomForestClassifier(10, random_state=0)
    pipeline = make_pipeline(SimpleImputer(), StandardScaler(), forest)
    model = r.RecalibratedClassifier(pipeline, cv=2, ensemble=True)
    assert_converts(model.fit(X, y), X)


@pytest.mark.filterwarnings("ignore:Skipping features without any observed")
@pytest.mark.parametrize("keep_empty", [False, True])
@pytest.mark.parametrize("marker", [np.nan, -9])
def test_an_imputer_with_indicators_and_an_empty_column(marker, keep_empty):
    X, y = rows(2)
    X[:, 2:] = np.where(X[:, 2:] > 1, marker, X[:, 2:])
    X[:, 1] = marker
    imputer = SimpleImputer(
        missing_values=marker, add_indicator=True, keep_empty_features=keep_empty
    )
    model = r.RecalibratedClassifier(make_pipeline(imputer, LogisticRegression()), cv=2)
    model.fit(X, y)
    X[::3, 0], X[::2, 1] = marker, 1  # unlike in fit
    assert_converts(model, X, atol=1e-7)


@pytest.mark.parametrize("strategy", ["most_frequent", "constant"])
def test_imputed_text(strategy):
    X, y = rows(2)
    site = pd.Series(np.where(X[:, 0] > 0, "north", "süd"), dtype=object)
    frame = pd.DataFrame({"site": site.mask(X[:, 1] > 1), "lab": X[:, 2]})
    frame["ward"] = site.mask(X[:, 3] > 1).to_numpy()[::-1]
    text = make_pipeline(SimpleImputer(strategy=strategy), OneHotEncoder())
    prepare = make_column_transformer(
        (text, ["site", "ward"]), (SimpleImputer(add_indicator=True), ["lab"])
    )
    model = r.RecalibratedClassifier(make_pipeline(prepare, LogisticRegression()), cv=2)
    converted = to_onnx(model.fit(frame, y), frame)
    spelled = frame.fillna("nan")
    assert_allclose(run(converted, spelled)[1], model.predict_proba(frame), atol=1e-5)


@pytest.mark.usefixtures("_lightgbm")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"encoded_missing_value": -2},
        {"min_frequency": 30},
        {"handle_unknown": "use_encoded_value", "unknown_value": -1},
    ],
)
def test_ordinal_codes_of_missing_rare_and_unknown_values(options):
    X, y = rows(2)
    site = pd.Series(
        np.select([X[:, 0] > 1.5, X[:, 0] > 0], ["a", "b"], "ü"), dtype=object
    )
    stage = pd.Series(X[:, 1].round()).mask(y & (X[:, 3] > 0) != 0)
    frame = pd.DataFrame({"site": site.mask((y == 0) & (X[:, 2] > 0)), "stage": stage})
    prepare = make_column_transformer((OrdinalEncoder(**options), ["site", "stage"]))
    booster = LGBMClassifier(n_estimators=9, min_child_samples=5, n_jobs=1, verbose=-1)
    model = r.RecalibratedClassifier(
        FrozenEstimator(make_pipeline(prepare, booster).fit(frame, y)), r.PlattScaling()
    ).fit(frame, y)
    if "unknown_value" in options:
        frame.loc[:20, "site"], frame.loc[10:30, "stage"] = "new", 99
    converted, spelled = to_onnx(model, frame), frame.fillna({"site": "nan"})
    assert_allclose(run(converted, spelled)[1], model.predict_proba(frame), atol=1e-5)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_frames(frame):
    X, y = rows(2)
    numbers = {
        "mean age": X[:, 0],
        "visits": (X[:, 1] * 3).astype(int),
        "X": X[:, 2] > 0,
    }
    model = r.RecalibratedClassifier(LogisticRegression()).fit(frame(numbers), y)
    assert_converts(model, frame(numbers), atol=1e-7)
    mixed = numbers | {"site": np.where(X[:, 3] > 0, "north", "south").tolist()}
    mixed |= {"lab": np.where(X[:, 4] > 1, np.nan, X[:, 4]), "id": np.arange(300)}
    scaled, encoded = ["mean age", "lab"], ["site", "visits"]
    if frame is pl.DataFrame and sklearn.__version__.startswith("1.7."):
        scaled, encoded = [0, 4], [3, 1]  # it cannot find the names in polars 2
    prepare = make_column_transformer(
        (make_pipeline(SimpleImputer(), StandardScaler()), scaled),
        (OneHotEncoder(), encoded),
    ).set_params(onehotencoder__handle_unknown="ignore")
    model = r.RecalibratedClassifier(make_pipeline(prepare, LogisticRegression()))
    assert_converts(model.fit(frame(mixed), y), frame(mixed))


@pytest.mark.parametrize("ensemble", [False, True])
def test_containers_around_the_classifier(ensemble):
    X, y = rows(3)
    X = pd.DataFrame(X * 10, columns=list("abcde"))
    X["site"] = np.where(X["a"] > 0, "north", "south")
    prepare = make_column_transformer(
        (OneHotEncoder(), ["site"]), remainder="passthrough"
    )
    inner = make_pipeline(StandardScaler(), LogisticRegression())
    model = r.RecalibratedClassifier(inner, r.TemperatureScaling(), ensemble=ensemble)
    grid = {"recalibratedclassifier__estimator__logisticregression__C": [1e-3, 1]}
    search = GridSearchCV(make_pipeline(prepare, model), grid, cv=2).fit(X, y)
    assert_converts(search, X)
    assert_converts(FrozenEstimator(search.best_estimator_), X)
    X = X.drop(columns="site")
    assert_converts(GridSearchCV(model, {"cv": [2, 3]}, cv=2).fit(X, y), X)


def test_containers_around_a_recalibrator():
    X, y, _ = SAMPLES["classes"]
    search = GridSearchCV(r.TemperatureScaling(), {"clip": [1e-12, 1e-3]}, cv=2)
    with pytest.raises(NotFittedError):
        to_onnx(search, X)
    assert_converts(search.fit(X, y), X, atol=1e-7)
    with pytest.raises(ValueError, match="refit=False"):
        to_onnx(clone(search).set_params(refit=False).fit(X, y), X)


def test_containers_that_change_the_answer_are_refused():
    X, y = rows(2)
    model = r.RecalibratedClassifier(LogisticRegression())
    for outer in (
        FixedThresholdClassifier(model, threshold=0.2),
        make_pipeline(r.ClassifierScores(LogisticRegression()), r.PlattScaling()),
    ):
        with pytest.raises(TypeError, match=f"convert a {type(outer).__name__}"):
            to_onnx(outer.fit(X, y), X)


def test_a_recalibrators_columns_are_matched_by_name():
    X, y, _ = SAMPLES["classes"]
    X = pd.DataFrame(X, columns=list("abcd"))
    model = r.VectorScaling().fit(X, y)
    _, proba = run(to_onnx(model, X[list("dcba")]), X)
    assert_allclose(proba, model.predict_proba(X))


def test_a_model_that_converts_wrongly_is_noticed():
    X, y = rows(2)
    model = r.RecalibratedClassifier(LogisticRegression()).fit(X, y)
    proba = model.estimator_.predict_proba(X)
    model.estimator_.predict_proba = lambda X: np.r_[proba[:3, ::-1], proba[3:]]
    with pytest.warns(UserWarning, match="In 3 of 300 rows the ONNX model differs"):
        to_onnx(model, X)
    model.estimator_.predict_proba = lambda X: np.r_[proba[:40, ::-1], proba[40:]]
    with pytest.raises(TypeError, match="does not reproduce"):
        to_onnx(model, X)


def test_refusals(monkeypatch):
    X, y = rows(2)
    scores, wrap = X[:, 0].clip(0, 1), r.RecalibratedClassifier
    for model, message in [
        (r.VennAbers().fit(scores, y), "convert a VennAbers"),
        (r.ScalingBinning(scaler=r.VennAbers()).fit(scores, y), "convert a VennAbers"),
        (r.VarianceScaling(), "convert a VarianceScaling"),
        (GaussianNB().fit(X, y), "convert a GaussianNB"),
        (wrap(GaussianNB()).fit(X, y, subgroups=X[:, 0] > 0), "and no subgroups"),
        (
            wrap(NearestMean()).fit(X, y),
            r"skl2onnx cannot convert.*\(NearestMean\).*Register",
        ),
    ]:
        with pytest.raises(TypeError, match=message):
            to_onnx(model, X)
    for model in r.PlattScaling(), wrap(GaussianNB()):
        with pytest.raises(NotFittedError):
            to_onnx(model, X)
    platt = fitted("binary")[0][0]
    with pytest.raises(ValueError, match="5 columns, but PlattScaling was fitted on 1"):
        to_onnx(platt, X)
    monkeypatch.setitem(sys.modules, "skl2onnx", None)
    with pytest.raises(ImportError, match=r"skcalib\[onnx\]"):
        to_onnx(platt, scores)
