import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import BayesianRidge, LinearRegression, LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC

from skcalib import plot
from skcalib.conformal import ConformalRegressor, predict_interval
from tests.plot.cases import legend_texts, new_ax

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.normal(size=(200, 2)), columns=["a", "b"])
TARGET = X["a"] + RNG.normal(size=200)
LABEL = np.where(TARGET > 0, "well", "ill")
CLASSIFIERS = {
    "nb": GaussianNB().fit(X, LABEL),
    "lr": LogisticRegression().fit(X, LABEL),
}
OPTIONS = {
    plot.SmallScaleDisplay: {"n_simulations": 19},
    plot.SubgroupDisplay: {"subgroups": X["b"] > 0},
}


def assert_same_lines(one, other):
    for left, right in zip(one.lines_, other.lines_, strict=True):
        np.testing.assert_allclose(left.get_xydata(), right.get_xydata())


@pytest.mark.parametrize(
    "display",
    [
        plot.AccuracyConfidenceDisplay,
        plot.DecisionCurveDisplay,
        plot.ReliabilityDisplay,
        plot.RiskCoverageDisplay,
        *OPTIONS,
    ],
)
def test_classifiers_with_text_labels(display):
    options = OPTIONS.get(display, {}) | {"pos_label": "ill"}
    ill = {name: model.predict_proba(X)[:, 0] for name, model in CLASSIFIERS.items()}
    assert_same_lines(
        display.from_estimator(CLASSIFIERS, X, LABEL, ax=new_ax(), **options),
        display.from_predictions(LABEL, ill, ax=new_ax(), **options),
    )


@pytest.mark.parametrize(
    "display", [plot.CoverageDisplay, plot.VarianceCalibrationDisplay, *OPTIONS]
)
def test_a_regressor_inside_a_search_and_a_pipeline(display):
    pipeline = make_pipeline(StandardScaler(), BayesianRidge())
    search = GridSearchCV(pipeline, {}, cv=2).fit(X, TARGET)
    mean, std = search.best_estimator_.predict(X, return_std=True)
    options = OPTIONS.get(display, {})
    assert_same_lines(
        display.from_estimator(search, X, TARGET, ax=new_ax(), **options),
        display.from_predictions(
            TARGET, y_pred=mean, y_std=std, ax=new_ax(), **options
        ),
    )


@pytest.mark.parametrize("display", [plot.LocalCoverageDisplay, plot.SubgroupDisplay])
def test_intervals_bring_their_level(display):
    conformal = ConformalRegressor(LinearRegression(), random_state=0)
    model = make_pipeline(StandardScaler(), conformal).fit(X, TARGET)
    options, params = OPTIONS.get(display, {}), {"confidence_level": 0.7}
    bounds = predict_interval(model, X, **params)
    assert_same_lines(
        display.from_estimator(
            model, X, TARGET, predict_params=params, ax=new_ax(), **options
        ),
        display.from_predictions(
            TARGET, y_interval=bounds, interval_level=0.7, ax=new_ax(), **options
        ),
    )
    default = plot.LocalCoverageDisplay.from_estimator(model, X, TARGET, ax=new_ax())
    assert legend_texts(default) == ["Pipeline", "Stated level, 90%"]


def test_entropy_of_several_models_on_several_sets():
    sets = {"near": X, "far": 9 * X[:50]}
    display = plot.EntropyDisplay.from_estimator(CLASSIFIERS, sets, ax=new_ax())
    assert legend_texts(display) == ["nb, near", "nb, far", "lr, near", "lr, far"]
    assert [len(values) for values in display.entropy.values()] == [200, 50] * 2


def test_shift_scores_the_shifted_rows():
    model = CLASSIFIERS["lr"]
    display = plot.ShiftCurveDisplay.from_estimator(
        model,
        X,
        LABEL,
        lambda rows, intensity: rows + intensity,
        intensities=[0, 1],
        metrics="accuracy",
        ax=new_ax(),
    )
    expected = [model.score(X, LABEL), model.score(X + 1, LABEL)]
    assert display.lines_[0].get_ydata().tolist() == expected


@pytest.mark.parametrize(
    ("display", "model", "remedy"),
    [
        (plot.ReliabilityDisplay, LinearSVC(), "RecalibratedClassifier"),
        (plot.CoverageDisplay, LinearRegression(), "BayesianRidge"),
        (plot.LocalCoverageDisplay, BayesianRidge(), "ConformalRegressor"),
    ],
)
def test_an_estimator_that_cannot_answer_gets_a_remedy(display, model, remedy):
    with pytest.raises((AttributeError, TypeError), match=remedy):
        display.from_estimator(model.fit(X, TARGET > 0), X, TARGET > 0, ax=new_ax())


def test_classifiers_of_other_classes_are_refused():
    models = CLASSIFIERS | {"other": GaussianNB().fit(X, TARGET > 0)}
    with pytest.raises(ValueError, match="differ in their labels"):
        plot.ReliabilityDisplay.from_estimator(models, X, LABEL, ax=new_ax())
