import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from joblib import parallel_config
from sklearn import config_context
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.kernel_approximation import RBFSampler
from sklearn.linear_model import BayesianRidge, LinearRegression, LogisticRegression
from sklearn.model_selection import KFold
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier, ExtraTreeClassifier, ExtraTreeRegressor

from skcalib._meta._members import bootstrap_rows
from skcalib.ensemble import EnsembleClassifier, EnsembleRegressor
from skcalib.metrics import decompose_uncertainty
from skcalib.recalibration import RecalibratedClassifier
from tests.estimator_checks import parametrize_with_checks, run_check

X, y = load_iris(return_X_y=True)


class Recorder(RegressorMixin, BaseEstimator):
    def fit(self, X, y, sample_weight=None, groups=None):
        self.rows_, self.weights_, self.groups_ = X[:, 0], sample_weight, groups
        self.mean_ = y.mean()
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)


def expected_failures(estimator):
    reason = "a bootstrap of weighted rows is not one of repeated rows"
    names = [
        f"check_sample_weight_equivalence_on_{k}_data" for k in ("dense", "sparse")
    ]
    return dict.fromkeys(names, reason) if estimator.bootstrap else {}


@parametrize_with_checks(
    [
        EnsembleClassifier(DecisionTreeClassifier(), n_members=3, bootstrap=True),
        EnsembleRegressor(ExtraTreeRegressor(), n_members=2),
    ],
    expected_failures,
)
def test_estimator_checks(estimator, check):
    run_check(estimator, check)


def test_nested_seeds_differ_and_the_estimator_keeps_its_own():
    pipe = make_pipeline(
        RBFSampler(random_state=7), ExtraTreeClassifier(random_state=7)
    )
    model = EnsembleClassifier(pipe, random_state=0).fit(X, y)
    assert len({step.random_state for m in model.estimators_ for step in m}) == 10
    assert pipe[0].random_state == 7


def test_splitters_are_reseeded():
    cv = KFold(3, shuffle=True, random_state=1)
    inner = CalibratedClassifierCV(GaussianNB(), cv=cv)
    model = EnsembleClassifier(inner, n_members=2, random_state=0).fit(X, y)
    assert model.predict_uncertainty(X).epistemic.max() > 0
    assert cv.random_state == 1


def test_members_depend_on_neither_n_jobs_nor_their_number():
    def members(**options):
        model = EnsembleClassifier(
            ExtraTreeClassifier(), bootstrap=True, random_state=0, **options
        )
        return model.fit(X, y).predict_members(X + 0.2)

    with parallel_config("threading"):
        np.testing.assert_array_equal(members(n_jobs=2), members())
    np.testing.assert_array_equal(members(n_members=3), members()[:3])


@pytest.mark.parametrize(
    "estimator",
    [
        GaussianNB(),
        LogisticRegression(max_iter=500),
        KNeighborsClassifier(1),
        HistGradientBoostingClassifier(max_iter=3),
        FrozenEstimator(ExtraTreeClassifier(random_state=0).fit(X, y)),
    ],
)
def test_identical_members_warn(estimator):
    with pytest.warns(UserWarning, match="identical.*bootstrap=True"):
        EnsembleClassifier(estimator, n_members=2).fit(X, y)


def test_members_that_only_agree_on_their_training_rows_do_not_warn():
    model = EnsembleClassifier(ExtraTreeClassifier(), random_state=0).fit(X, y)
    assert model.predict_uncertainty(X).epistemic.max() == 0
    assert model.predict_uncertainty(X + 0.3).epistemic.max() > 0.5


@pytest.mark.parametrize("routing", [False, True])
def test_a_bootstrap_draws_whole_patients_with_their_weights(routing):
    rows = np.arange(60)
    weights = np.where(rows < 6, 0, rows)
    with config_context(enable_metadata_routing=routing):
        inner = Recorder()
        if routing:
            inner.set_fit_request(sample_weight=True, groups=True)
        model = EnsembleRegressor(inner, bootstrap=True, random_state=0)
        model.fit(rows[:, None], rows, sample_weight=weights, groups=rows // 3)
    for member in model.estimators_:
        times = np.bincount(member.rows_, minlength=60).reshape(20, 3)
        assert (times == times[:, :1]).all()
        assert (times[:2].sum(), times.sum()) == (0, 54)
        np.testing.assert_array_equal(member.weights_, member.rows_)
        np.testing.assert_array_equal(member.groups_, member.rows_ // 3)


def test_copies_of_a_row_are_one_group_unless_the_splitter_is_the_users():
    rows = np.arange(30)
    model = EnsembleRegressor(Recorder(), bootstrap=True, random_state=0)
    member = model.fit(rows[:, None], rows).estimators_[0]
    np.testing.assert_array_equal(member.groups_, member.rows_)
    inner = RecalibratedClassifier(GaussianNB(), cv=KFold(3, shuffle=True))
    model = EnsembleClassifier(inner, n_members=2, bootstrap=True, random_state=0)
    assert model.fit(X, y).score(X, y) > 0.9


@given(st.lists(st.integers(0, 4), min_size=1, max_size=30), st.integers(1, 4))
def test_a_bootstrap_keeps_every_class(codes, size):
    codes = np.array(codes)
    rows = bootstrap_rows(
        np.arange(len(codes)) // size, codes, np.random.default_rng(0)
    )
    assert set(codes[rows]) == set(codes)


def test_bootstrap_variance_is_that_of_least_squares(rng):
    features = rng.normal(size=(400, 1))
    target = features[:, 0] + rng.normal(size=400)
    model = EnsembleRegressor(
        LinearRegression(), n_members=200, bootstrap=True, random_state=0
    )
    parts = model.fit(features, target).predict_uncertainty([[0], [3]])
    np.testing.assert_allclose(parts.epistemic, [1 / 400, 10 / 400], rtol=0.3)
    np.testing.assert_array_equal(parts.aleatoric, 0)


def test_members_own_variance_is_aleatoric():
    pipe = make_pipeline(StandardScaler(), BayesianRidge())
    model = EnsembleRegressor(pipe, bootstrap=True, random_state=0).fit(X, y)
    means, stds = np.stack(
        [m.predict(X, return_std=True) for m in model.estimators_], 1
    )
    mean, std = model.predict(X, return_std=True)
    np.testing.assert_allclose(mean, means.mean(axis=0))
    np.testing.assert_allclose(std**2, (stds**2).mean(axis=0) + means.var(axis=0))
    assert not hasattr(model, "predict_quantiles")


def test_frames_and_text_pass_through():
    frame = pd.DataFrame({"site": y.astype(str), "size": X[:, 0]}, index=X[:, 1])
    names = pd.Series(np.array(["c", "b", "a"])[y], index=frame.index)
    encode = make_column_transformer((OneHotEncoder(), ["site"]))
    for pipe, table in (
        (make_pipeline(encode, LogisticRegression()), frame),
        (make_pipeline(CountVectorizer(), MultinomialNB()), [f"word{k}" for k in y]),
    ):
        model = EnsembleClassifier(pipe, bootstrap=True, random_state=0)
        np.testing.assert_array_equal(model.fit(table, names).predict(table), names)
        expected = decompose_uncertainty(model.predict_members(table))
        np.testing.assert_allclose(
            model.predict_uncertainty(table).epistemic, expected.epistemic
        )


def test_members_without_probabilities_vote():
    model = EnsembleClassifier(SVC(), bootstrap=True, random_state=0).fit(X, y)
    votes = np.array([member.predict(X) for member in model.estimators_])
    np.testing.assert_allclose(model.predict_proba(X)[:, 1], (votes == 1).mean(axis=0))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (EnsembleClassifier(GaussianNB(), n_members=0), "n_members"),
        (EnsembleClassifier(GaussianNB(), bootstrap="rows"), "bootstrap"),
        (EnsembleClassifier(LinearRegression()), "Use EnsembleRegressor"),
        (EnsembleRegressor(GaussianNB()), "Use EnsembleClassifier"),
        (EnsembleClassifier(SVC(kernel="precomputed"), bootstrap=True), "precomputed"),
    ],
)
def test_bad_options(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        model.fit(X, y)
