"""RecalibratedClassifier and ClassifierScores."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_classification
from sklearn.ensemble import StackingClassifier, VotingClassifier
from sklearn.exceptions import UnsetMetadataPassedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    RepeatedKFold,
    ShuffleSplit,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC

from skcalib.metrics import get_scorer
from skcalib.recalibration import (
    ClassifierScores,
    PlattScaling,
    RecalibratedClassifier,
    ScalingBinning,
    SubgroupRecalibrator,
    TemperatureScaling,
)

X, Y = make_classification(180, n_features=5, flip_y=0.2, random_state=0)
X3, Y3 = make_classification(180, n_informative=4, n_classes=3, random_state=0)
WEIGHTS = np.random.default_rng(0).uniform(0.2, 3, len(Y))
PATIENTS = np.random.default_rng(0).integers(40, size=len(Y))
BY_PATIENT = PATIENTS[:, None]


def recalibrated(estimator, **options):
    return RecalibratedClassifier(estimator, PlattScaling(), **options)


def as_pipeline(estimator, **options):
    return make_pipeline(ClassifierScores(estimator, **options), PlattScaling())


class Recognizer(ClassifierMixin, BaseEstimator):
    """Says 0.9 for a patient it was trained on, else 0.2."""

    def fit(self, X, y):
        self.classes_, self.seen_ = np.unique(y), np.unique(X)
        return self

    def predict_proba(self, X):
        return np.where(np.isin(X, self.seen_), [0.1, 0.9], [0.8, 0.2])


@pytest.mark.parametrize(("X", "y"), [(X, Y), (X3, np.array(list("cab"))[Y3])])
@pytest.mark.parametrize("build", [recalibrated, as_pipeline])
@pytest.mark.parametrize("n_jobs", [None, 2])
def test_equals_cross_fitting_by_hand(X, y, build, n_jobs):
    held_out = cross_val_predict(GaussianNB(), X, y, method="predict_proba")
    scores = GaussianNB().fit(X, y).predict_proba(X)
    expected = PlattScaling().fit(held_out, y)
    model = build(GaussianNB(), n_jobs=n_jobs).fit(X, y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(scores))
    assert_array_equal(model.predict(X), expected.predict(scores))


@pytest.mark.parametrize(
    "cv",
    [
        ShuffleSplit(3, test_size=0.4, random_state=0),
        TimeSeriesSplit(3),
        RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ],
)
def test_splitters_that_do_not_partition(cv):
    folds = list(cv.split(X))
    scores = [GaussianNB().fit(X[a], Y[a]).predict_proba(X[b]) for a, b in folds]
    expected = PlattScaling().fit(
        np.vstack(scores), np.hstack([Y[b] for _, b in folds])
    )
    model = recalibrated(GaussianNB(), cv=cv).fit(X, Y)
    assert_allclose(model.recalibrator_.slope_, expected.slope_)
    with pytest.raises(ValueError, match="partitions the rows"):
        as_pipeline(GaussianNB(), cv=cv).fit(X, Y)


def test_a_frozen_estimator_calibrates_on_all_rows():
    fitted = GaussianNB().fit(X3[:90], Y3[:90])
    rows = 90 + np.flatnonzero(Y3[90:] != 1)
    model = RecalibratedClassifier(FrozenEstimator(fitted), TemperatureScaling())
    model.fit(X3[rows], Y3[rows], sample_weight=WEIGHTS[rows])
    scores = fitted.predict_proba(X3[rows])
    expected = TemperatureScaling().fit(scores, Y3[rows], WEIGHTS[rows])
    assert_allclose(model.predict_proba(X3[rows]), expected.transform(scores))
    step = ClassifierScores(FrozenEstimator(fitted))
    assert_array_equal(step.fit_transform(X3[rows], Y3[rows]), scores)


@pytest.mark.parametrize(("X", "y"), [(X, Y), (X3, Y3)])
def test_the_recalibrator_gets_the_kind_of_score_it_asks_for(X, y):
    on_logits = PlattScaling(input_type="logit")
    margins = cross_val_predict(SVC(), X, y, method="decision_function")
    model = RecalibratedClassifier(SVC(), on_logits).fit(X, y)
    assert_allclose(model.recalibrator_.slope_, clone(on_logits).fit(margins, y).slope_)
    assert RecalibratedClassifier(SVC()).fit(X, y).recalibrator_.input_type == "logit"
    with pytest.raises(ValueError, match='input_type="logit"'):
        recalibrated(SVC()).fit(X, y)
    assert_allclose(
        RecalibratedClassifier(GaussianNB(), on_logits).fit(X, y).predict_proba(X),
        recalibrated(GaussianNB()).fit(X, y).predict_proba(X),
        atol=1e-4,
    )


def test_pos_label_cannot_turn_a_decision_function_around():
    models = [
        RecalibratedClassifier(
            SVC(), TemperatureScaling(input_type="logit", pos_label=label)
        )
        for label in (0, 1)
    ]
    assert_allclose(*(model.fit(X, Y).predict_proba(X) for model in models))


def test_pairwise_margins_are_refused():
    with pytest.raises(ValueError, match="decision_function_shape"):
        RecalibratedClassifier(SVC(decision_function_shape="ovo")).fit(X3, Y3)


def test_a_precomputed_kernel():
    on_logits = PlattScaling(input_type="logit")
    on_kernel = RecalibratedClassifier(SVC(kernel="precomputed"), on_logits)
    linear = RecalibratedClassifier(SVC(kernel="linear"), on_logits).fit(X, Y)
    proba = on_kernel.fit(X @ X.T, Y).predict_proba(X @ X.T)
    assert_allclose(proba, linear.predict_proba(X), atol=1e-3)


@pytest.mark.parametrize("method", ["predict_proba", "decision_function"])
def test_a_training_fold_that_lacks_a_class(method):
    order = np.argsort(Y3, kind="stable")
    step = ClassifierScores(LogisticRegression(), cv=KFold(2), response_method=method)
    with pytest.warns(UserWarning, match=r"lacks the classes \['a', 'c'\]"):
        scores = step.fit_transform(X3[order], np.array(list("abc"))[Y3[order]])
    assert_array_equal(scores.argmin(axis=1), np.repeat([0, 2], 90))


@pytest.mark.parametrize("cv", [5, GroupKFold(3)])
def test_patients_stay_on_one_side(cv):
    step = ClassifierScores(Recognizer(), cv=cv)
    names = pd.Series(PATIENTS.astype(str), index=Y)
    assert set(step.fit_transform(BY_PATIENT, Y, groups=names)[:, 1]) == {0.2}
    model = recalibrated(Recognizer(), cv=cv).fit(BY_PATIENT, Y, groups=PATIENTS)
    assert model.recalibrator_.slope_ == 0


def test_folds_that_would_leak_are_refused():
    with pytest.raises(ValueError, match="on both sides"):
        recalibrated(Recognizer(), cv=KFold()).fit(BY_PATIENT, Y, groups=PATIENTS)
    with pytest.raises(ValueError, match="groups"):
        recalibrated(Recognizer(), cv=GroupKFold()).fit(BY_PATIENT, Y)
    with pytest.raises(ValueError, match="needs at least 5 groups"):
        recalibrated(Recognizer()).fit(BY_PATIENT, Y, groups=PATIENTS % 4)


def test_a_search_routes_groups_without_a_request():
    with config_context(enable_metadata_routing=True):
        search = GridSearchCV(recalibrated(Recognizer()), {}, cv=GroupKFold(2))
        search.fit(BY_PATIENT, Y, groups=PATIENTS)
        pipeline = as_pipeline(Recognizer()).fit(BY_PATIENT, Y, groups=PATIENTS)
    assert search.best_estimator_.recalibrator_.slope_ == pipeline[-1].slope_ == 0


@pytest.mark.parametrize("routing", [False, True])
def test_weights_reach_every_step_and_the_recalibrator(routing):
    inner = make_pipeline(StandardScaler(), LogisticRegression(C=0.01))
    params = {f"{name}__sample_weight": WEIGHTS for name in inner.named_steps}
    held_out = cross_val_predict(inner, X, Y, method="predict_proba", params=params)
    scores = clone(inner).fit(X, Y, **params).predict_proba(X)
    expected = PlattScaling().fit(held_out, Y, WEIGHTS).transform(scores)
    with config_context(enable_metadata_routing=routing):
        if routing:
            inner[-1].set_fit_request(sample_weight=None)
            with pytest.raises(UnsetMetadataPassedError):
                recalibrated(inner).fit(X, Y, sample_weight=WEIGHTS)
            for step in inner:
                step.set_fit_request(sample_weight=True)
        model = recalibrated(inner).fit(X, Y, sample_weight=WEIGHTS)
    assert_allclose(model.predict_proba(X), expected)


def test_weights_are_never_dropped_in_silence():
    model = recalibrated(make_pipeline(StandardScaler(), KNeighborsClassifier()))
    with pytest.raises(TypeError, match="does not take it"):
        model.fit(X, Y, sample_weight=WEIGHTS)
    model = recalibrated(KNeighborsClassifier())
    with (
        config_context(enable_metadata_routing=True),
        pytest.warns(UserWarning, match="fitted without"),
    ):
        model.fit(X, Y, sample_weight=WEIGHTS)


def test_x_passes_through_untouched():
    words = np.where(X[:, 0] > 0, "high fever", "no fever")
    table = pd.DataFrame({"note": words, "age": np.where(Y3, X[:, 1], np.nan)}, Y)
    prepare = make_column_transformer(
        (OneHotEncoder(), ["note"]), (SimpleImputer(), ["age"])
    )
    for data, step in [
        (words.tolist(), CountVectorizer()),
        (sparse.coo_array(X), "passthrough"),
        (table, prepare),
    ]:
        inner = make_pipeline(step, LogisticRegression())
        model = recalibrated(inner).fit(data, pd.Series(Y, index=Y))
        expected = inner.fit(data, Y).predict_proba(data)
        assert_allclose(model.estimator_.predict_proba(data), expected)
    assert model.feature_names_in_.tolist() == ["note", "age"]


def test_names_flow_through_a_pipeline():
    table = pd.DataFrame(X, index=np.arange(len(X))[::-1]).add_prefix("x")
    pipeline = make_pipeline(
        StandardScaler(),
        ClassifierScores(SVC(), response_method="decision_function"),
        PlattScaling(input_type="logit"),
    ).set_output(transform="pandas")
    result = pipeline.fit_transform(table, np.where(Y, "yes", "no"))
    assert pipeline[-1].feature_names_in_.tolist() == ["logit_yes"]
    assert list(result) == list(pipeline.get_feature_names_out()) == ["calibrated_yes"]
    assert result.index.equals(table.index)


def test_a_search_tunes_the_recalibrator():
    search = GridSearchCV(
        RecalibratedClassifier(GaussianNB(), ScalingBinning()),
        {"recalibrator__n_bins": [1, 6]},
        scoring={
            "brier": "neg_brier_score",
            "error": get_scorer("neg_calibration_error"),
        },
        refit="brier",
    ).fit(X, Y)
    assert len(set(search.predict_proba(X)[:, 1])) == 6


def test_weights_reach_an_estimator_through_its_fit_params():
    vote = VotingClassifier([("bayes", GaussianNB())], voting="soft")
    models = (recalibrated(inner).fit(X, Y, WEIGHTS) for inner in (vote, GaussianNB()))
    assert_allclose(*(model.predict_proba(X) for model in models))


@pytest.mark.parametrize("build", [recalibrated, as_pipeline])
def test_an_estimator_that_has_probabilities_only_once_fitted(build):
    stack = StackingClassifier([("bayes", GaussianNB())], cv=2)
    assert build(stack).fit(X, Y).score(X, Y) > 0.7


def test_a_scorer_hands_subgroups_to_a_step_inside_a_pipeline():
    site, scorer = PATIENTS % 2, get_scorer("neg_expected_calibration_error")
    pipeline = make_pipeline(
        ClassifierScores(GaussianNB()), SubgroupRecalibrator(), PlattScaling()
    )
    with config_context(enable_metadata_routing=True):
        pipeline.fit(X, Y, subgroups=site)
        scores = pipeline[1].transform(pipeline[0].transform(X), subgroups=site)
        assert scorer(pipeline, X, Y, subgroups=site) == scorer(pipeline[2], scores, Y)
