"""What real models take and give: tensors, single columns and frames in any order."""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier, CatBoostRegressor
from lightgbm import LGBMClassifier, LGBMRegressor
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import StackingRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import BayesianRidge, LogisticRegression, Ridge
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import conformal, plot
from skcalib.ensemble import EnsembleClassifier
from skcalib.metrics import expected_calibration_error, get_scorer
from skcalib.recalibration import (
    RecalibratedClassifier,
    RecalibratedRegressor,
    TemperatureScaling,
)
from skcalib.shift import shift_curve
from tests.meta.wrappers import CLASSIFIERS, REGRESSORS, WRAPPERS, name_of

rng = np.random.default_rng(0)
X = rng.integers(-16, 17, size=(400, 2)) / 8  # exact in every type of float
TARGET = 2 * X[:, 0] + rng.logistic(size=400)
LABEL = (TARGET > 0).astype(int)
CAT = {"iterations": 3, "thread_count": 1, "verbose": 0, "allow_writing_files": False}
TENSORS = ["float16", "bfloat16", "float32", "float64"]

pytestmark = pytest.mark.filterwarnings("ignore:The 2 members came out identical")


def outcome(wrapper):
    return LABEL if wrapper.classifies else TARGET


def plain(wrapper):
    return LogisticRegression() if wrapper.classifies else BayesianRidge()


def tensor(values, dtype):
    torch = pytest.importorskip("torch")
    return torch.tensor(values, dtype=getattr(torch, dtype), requires_grad=True)


class Odd(BaseEstimator):
    """Gives its answers as ``form`` says. They are exact in every type of float."""

    def __init__(self, form="plain"):
        self.form = form

    def _give(self, values):
        if self.form in TENSORS:
            return tensor(values, self.form)
        return values[:, None] if self.form == "column" else values


class OddClassifier(ClassifierMixin, Odd):
    def fit(self, X, y):
        self.classes_ = np.unique(y)
        return self

    def predict_proba(self, X):
        p = np.round(64 * expit(2 * X[:, 0])) / 64
        is_single = self.form in ("column", "flat")
        return self._give(p if is_single else np.column_stack((1 - p, p)))

    def predict(self, X):
        return self._give((X[:, 0] > 0) * 1.0)


class OddRegressor(RegressorMixin, Odd):
    def fit(self, X, y):
        self.std_ = 2.0
        return self

    def predict(self, X, return_std=False):
        mean, std = self._give(2 * X[:, 0]), self._give(self.std_ + X[:, 1] / 4)
        return (mean, std) if return_std else mean


def scored(name):
    return lambda model, X, y: get_scorer(name)(model, X, y)


def drawn(display):
    def draw(model, X, y):
        ax = plt.Figure().subplots()
        display.from_estimator(model, X, y, ax=ax)
        return np.concatenate([np.ravel(line.get_xydata()) for line in ax.lines])

    return draw


def shifted(*metrics):
    def score(model, X, y):
        options = {"intensities": [1], "metrics": metrics}
        return shift_curve(model, X, y, lambda X, _: X, **options)["value"]

    return score


# Whatever asks a fitted model, and whether that is a classifier.
ASKERS = {
    "scorer": (True, scored("neg_expected_calibration_error")),
    "std-scorer": (False, scored("neg_gaussian_crps")),
    "display": (True, drawn(plot.ReliabilityDisplay)),
    "std-display": (False, drawn(plot.CoverageDisplay)),
    "shift": (True, shifted("accuracy", "roc_auc", "entropy", "log_loss")),
    "std-shift": (False, shifted("root_mean_squared_error", "gaussian_crps")),
    "mean-shift": (False, shifted("root_mean_squared_error")),
}


@pytest.mark.parametrize("form", ["flat", "column", "float16", "bfloat16"])
@pytest.mark.parametrize("wrapper", WRAPPERS, ids=name_of)
def test_any_form_of_output_in_a_wrapper(wrapper, form):
    kind = OddClassifier if wrapper.classifies else OddRegressor
    odd, usual = (wrapper.build(kind(f)).fit(X, outcome(wrapper)) for f in (form, ""))
    assert_allclose(wrapper.answers(odd, X), wrapper.answers(usual, X), atol=1e-6)
    assert not hasattr(odd, "predict") or odd.predict(X).shape == (len(X),)


@pytest.mark.parametrize("form", ["flat", "column", "bfloat16", "float64"])
@pytest.mark.parametrize("asker", ASKERS)
def test_any_form_of_output_elsewhere(asker, form):
    classifies, ask = ASKERS[asker]
    kind, y = (OddClassifier, LABEL) if classifies else (OddRegressor, TARGET)
    odd, usual = (ask(kind(f).fit(X, y), X, y) for f in (form, ""))
    assert_allclose(odd, usual, atol=1e-6)


def test_one_column_gives_the_log_odds():
    scaling = TemperatureScaling(input_type="logit")
    model = RecalibratedClassifier(OddClassifier("flat"), scaling).fit(X, LABEL)
    assert_allclose(model.predict_proba(X)[:, 1], expit(2 * X[:, 0]), atol=0.05)


def test_a_stored_recalibrator_of_one_column_keeps_its_answers():
    model = RecalibratedClassifier(OddClassifier("flat")).fit(X, LABEL)
    risk = model.estimator_.predict_proba(X)
    model.recalibrator_.fit(risk[:, None], LABEL)
    assert_array_equal(model.predict_proba(X), model.recalibrator_.predict_proba(risk))


@pytest.mark.parametrize("dtype", ["bfloat16", "float64"])
@pytest.mark.parametrize("wrapper", WRAPPERS, ids=name_of)
def test_tensors_as_rows_of_a_wrapper(wrapper, dtype):
    rows, y = tensor(X, dtype), outcome(wrapper)
    model = make_pipeline(StandardScaler(), plain(wrapper))
    fitted = wrapper.build(model).fit(rows, tensor(y, "float64"))
    expected = wrapper.answers(wrapper.build(model).fit(X, y), X)
    assert_allclose(wrapper.answers(fitted, rows), expected, atol=2e-3)


@pytest.mark.parametrize("asker", ASKERS)
def test_tensors_as_rows_elsewhere(asker):
    classifies, ask = ASKERS[asker]
    last, y = (LogisticRegression(), LABEL) if classifies else (BayesianRidge(), TARGET)
    model = make_pipeline(StandardScaler(), last).fit(X, y)
    assert_allclose(ask(model, tensor(X, "bfloat16"), y), ask(model, X, y), atol=1e-4)


@pytest.mark.parametrize(
    "options", [{}, {"conformity_score": "aps"}, {"subgroup_by": 2}]
)
def test_a_network_keeps_its_type_of_tensor(options):
    class Network(OddClassifier):
        def predict_proba(self, X):
            return (X @ tensor([[2], [0], [0]], "bfloat16")).sigmoid()

    rows = tensor(np.column_stack((X, X[:, 1] > 0)), "bfloat16")
    model = conformal.ConformalClassifier(Network(), random_state=0, **options)
    sets = model.fit(rows, LABEL).predict_set(rows)
    assert 0.85 < sets[np.arange(len(X)), LABEL].mean() < 0.97


def booster(classifies):
    kind = LGBMClassifier if classifies else LGBMRegressor
    return kind(n_estimators=5, learning_rate=0.5, num_leaves=4, n_jobs=1, verbose=-1)


FRAMES = {
    "text": pd.DataFrame(X, columns=["heart rate", "noise"]),
    "integers": pd.DataFrame(X, columns=[7, 3]),
    "polars": pl.DataFrame(X, schema=["rate", "noise"]),
}


def swapped(frame):
    return frame[list(frame.columns)[::-1]]


@pytest.mark.parametrize("names", FRAMES)
@pytest.mark.parametrize("wrapper", WRAPPERS, ids=name_of)
def test_columns_are_matched_by_name(wrapper, names):
    frame = FRAMES[names]
    model = wrapper.build(booster(wrapper.classifies)).fit(frame, outcome(wrapper))
    expected = wrapper.answers(model, frame)
    assert_array_equal(wrapper.answers(model, swapped(frame)), expected)


@pytest.mark.parametrize("wrapper", WRAPPERS, ids=name_of)
def test_columns_for_a_plain_estimator(wrapper):
    frame, y = FRAMES["integers"], outcome(wrapper)
    model = wrapper.build(plain(wrapper)).fit(frame, y)
    expected = wrapper.answers(model, frame)
    assert_allclose(wrapper.answers(model, swapped(frame)), expected)
    with pytest.raises(ValueError, match="cannot be matched by name"):
        wrapper.answers(model, frame.set_axis([3, 8], axis=1))


def test_the_names_of_an_earlier_fit_do_not_count():
    earlier = LogisticRegression().fit(FRAMES["text"], LABEL)
    frame = FRAMES["text"].set_axis(["noise", "age"], axis=1)
    model = RecalibratedClassifier(earlier).fit(frame, LABEL)
    assert model.feature_names_in_.tolist() == ["noise", "age"]


def test_a_frozen_model_gets_the_columns_that_it_learned():
    frame = FRAMES["text"]
    frozen = FrozenEstimator(booster(True).fit(frame, LABEL))
    usual = RecalibratedClassifier(frozen).fit(frame, LABEL)
    other = RecalibratedClassifier(frozen).fit(swapped(frame), LABEL)
    assert_array_equal(other.predict_proba(frame), usual.predict_proba(frame))
    ask = ASKERS["scorer"][1]
    assert ask(frozen, swapped(frame), LABEL) == ask(frozen, frame, LABEL)


@pytest.mark.parametrize(
    "kind", [RecalibratedClassifier, conformal.ConformalClassifier]
)
def test_the_subgroup_column_is_found_in_any_order(kind):
    frame = FRAMES["integers"].assign(site=X[:, 1] > 0).rename(columns={"site": 5})
    model = kind(LogisticRegression(), subgroup_by=2, drop_subgroup=True)
    ask = getattr(model.fit(frame, LABEL), "predict_set", model.predict_proba)
    assert_array_equal(ask(swapped(frame)), ask(frame))


@pytest.mark.parametrize("wrapper", CLASSIFIERS[3:], ids=name_of)
def test_catboost_gives_three_classes_as_a_column(wrapper):
    y = np.array(list("abc"))[np.digitize(X[:, 0], [-1, 1])]
    model = wrapper.build(CatBoostClassifier(**CAT, learning_rate=1)).fit(X, y)
    likeliest = model.classes_[model.predict_proba(X).argmax(axis=1)]
    assert_array_equal(model.predict(X), likeliest)


def test_catboost_regressor_is_no_classifier():
    model = CatBoostRegressor(**CAT).fit(X, TARGET)
    curve = shift_curve(model, X, TARGET, lambda X, _: X, intensities=[0])
    assert_allclose(curve["value"], np.sqrt(np.mean((model.predict(X) - TARGET) ** 2)))


@pytest.mark.parametrize("seed", [{}, {"random_seed": 1}, {"random_state": 1}])
def test_catboost_members_get_seeds_of_their_own(seed):
    model = EnsembleClassifier(CatBoostClassifier(**CAT, **seed), n_members=2)
    assert model.fit(X, LABEL).predict_uncertainty(X).epistemic.max() > 1e-9


@pytest.mark.parametrize(
    "model",
    [
        booster(False),
        CatBoostRegressor(**CAT),
        StackingRegressor([("ridge", Ridge())]),
        TransformedTargetRegressor(Ridge()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_open_keywords_are_no_standard_deviation(model):
    assert (
        RecalibratedRegressor(model, cv=2).fit(X, TARGET).spread_estimator_ is not None
    )
    fitted = clone(model).fit(X, TARGET)
    for asker in "std-scorer", "std-display", "std-shift":
        with pytest.raises(TypeError, match="wrap yours in RecalibratedRegressor"):
            ASKERS[asker][1](fitted, X, TARGET)


@pytest.mark.parametrize("wrapper", REGRESSORS, ids=name_of)
def test_a_stack_with_its_default_final_estimator(wrapper):
    stack = StackingRegressor([("ridge", Ridge())], cv=2)
    predicted = wrapper.build(stack).fit(X, TARGET).predict(X)
    assert_allclose(predicted, 2 * X[:, 0], atol=0.6)


def test_a_stack_hands_on_return_std():
    stack = StackingRegressor([("ridge", Ridge())], BayesianRidge(), cv=2)
    _, std = RecalibratedRegressor(stack, cv=2).fit(X, TARGET).predict(X, True)
    assert_allclose(std, np.pi / np.sqrt(3), rtol=0.1)


@pytest.mark.parametrize("wrapper", CLASSIFIERS, ids=name_of)
def test_a_tuned_threshold_leaves_the_probabilities(wrapper):
    tuned = TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=5)
    models = [wrapper.build(m).fit(X, LABEL) for m in (tuned, LogisticRegression())]
    method = "transform" if wrapper.name == "scores" else "predict_proba"
    assert_allclose(
        *(getattr(model, method)(X) for model in models),
        atol=0.1 * (wrapper.name == "ensemble") + 1e-9,
    )


def test_a_tuned_threshold_is_no_search():
    tuned = TunedThresholdClassifierCV(LogisticRegression(), cv=2, thresholds=5)
    error = expected_calibration_error(LABEL, tuned.fit(X, LABEL).predict_proba(X))
    scorer = get_scorer("neg_expected_calibration_error")
    assert scorer(tuned, X, LABEL, subgroups=X[:, 1] > 0) == -error


def test_sets_are_reached_behind_a_threshold():
    sets = conformal.ConformalClassifier(LogisticRegression())
    tuned = TunedThresholdClassifierCV(sets, cv=2, thresholds=5).fit(X, LABEL)
    assert_array_equal(conformal.predict_set(tuned, X), tuned.estimator_.predict_set(X))


def test_a_list_of_tensors():
    rows = list(tensor(X, "float64"))
    proba = RecalibratedClassifier(LogisticRegression()).fit(rows, LABEL).predict_proba
    expected = (
        RecalibratedClassifier(LogisticRegression()).fit(X, LABEL).predict_proba(X)
    )
    assert_allclose(proba(rows), expected)


@pytest.mark.parametrize("in_fit", [False, True])
def test_catboost_with_categories(in_fit):
    frame = FRAMES["text"].assign(ward=np.where(LABEL, "acute", "day"))
    options, params = (
        ({}, {"cat_features": ["ward"]})
        if in_fit
        else ({"cat_features": ("ward",)}, {})
    )
    model = RecalibratedClassifier(CatBoostClassifier(**CAT, **options), cv=2)
    assert_array_equal(model.fit(frame, LABEL, **params).predict(swapped(frame)), LABEL)


def test_a_threshold_counts_wherever_it_sits():
    strict = FixedThresholdClassifier(LogisticRegression(), threshold=0.95)
    frozen = FrozenEstimator(strict.fit(X, LABEL))
    for model in frozen, conformal.ConformalClassifier(frozen).fit(X, LABEL):
        assert shifted("accuracy")(model, X, LABEL) == strict.score(X, LABEL)
