"""Internal validation, against rms, scikit-learn's own folds and fresh data."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from joblib import parallel_config
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.special import expit
from sklearn import config_context
from sklearn.base import clone
from sklearn.dummy import DummyClassifier
from sklearn.ensemble import RandomForestClassifier, StackingClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    RepeatedKFold,
    TimeSeriesSplit,
    cross_val_predict,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder
from sklearn.svm import SVC

from skcalib.model_selection import internal_validation
from skcalib.recalibration import PlattScaling, RecalibratedClassifier
from skcalib.survival import HorizonClassifier, at_horizon
from skcalib.verification import estimate_measures, pool_sites

SLOPE, AUC, BRIER = NAMES = "calibration_slope", "roc_auc_score", "brier_score_loss"
LOGISTIC = LogisticRegression(C=1e9, solver="newton-cholesky")
both_methods = pytest.mark.parametrize("method", ["cv", "bootstrap"])


def cohort(n_rows, seed=0, n_features=10):
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((n_rows, n_features))
    return X, (rng.random(n_rows) < expit(X[:, :3] @ [0.8, -0.6, 0.5] - 1)).astype(int)


X, Y = cohort(200)


def validate(model=LOGISTIC, X=X, y=Y, method="cv", **options):
    size = {"cv": 2, "n_resamples": 4} if method == "cv" else {"n_resamples": 3}
    return internal_validation(
        model, X, y, method=method, **size | {"random_state": 0} | options
    )


def table(result):
    return pd.DataFrame(result.values())[["apparent", "value", "low", "high"]]


class Spy(GaussianNB):
    """Its first feature names the rows, or their groups."""

    calls = []

    def fit(self, X, y, sample_weight=None):
        self.seen_ = X[:, 0]
        return super().fit(X[:, 1:], y, sample_weight)

    def predict_proba(self, X):
        self.calls.append((self.seen_, X[:, 0]))
        return super().predict_proba(X[:, 1:])


@pytest.fixture
def calls():
    Spy.calls.clear()
    return Spy.calls


def test_the_bootstrap_equals_that_of_rms(reference, data_folder):
    rows = reference("validation/gusto_region1.csv.gz").query("group == 6")
    values = json.loads((data_folder / "validation/values.json").read_text())
    values = values["gusto_region1"]["optimism"]
    rms = pd.DataFrame(values["validate"]).set_index("index")
    rms = rms[["index.orig", "index.corrected"]]
    rms.loc["Dxy"] = rms.loc["Dxy"] / 2 + 0.5
    features = rows.drop(columns=["day30", "group"]).to_numpy(float)
    model = LogisticRegression(C=1e6, solver="newton-cholesky", tol=1e-8)
    result = validate(model, features, rows.day30, "bootstrap", n_resamples=80)
    for name, index, key in zip(
        NAMES, ("Slope", "Dxy", "B"), ("slope", "auc", "brier"), strict=True
    ):
        own, (apparent, corrected) = result[name], rms.loc[index]
        error = values["monte_carlo_se"][key] * (1000 / 80) ** 0.5
        assert own.apparent == pytest.approx(apparent, abs=1e-4)
        assert own.value == pytest.approx(corrected, abs=3 * error)
        assert own.monte_carlo_error == pytest.approx(error, rel=0.25)


@pytest.mark.parametrize(
    ("model", "method", "n_features"),
    [
        (LOGISTIC, "cv", 50),
        (LOGISTIC, "bootstrap", 50),
        (RandomForestClassifier(5, min_samples_leaf=8, random_state=0), "cv", 5),
    ],
)
def test_corrected_values_are_those_of_fresh_data(model, method, n_features):
    new_X, new_y = cohort(10_000, 99, n_features)
    options, misses = {"cv": 5} if method == "cv" else {}, []
    for seed in range(3):
        own = cohort(1200, seed, n_features)
        risk = clone(model).fit(*own).predict_proba(new_X)
        fresh = estimate_measures(new_y, risk, measures=NAMES)
        result = validate(model, *own, method, n_resamples=5, measures=NAMES, **options)
        misses.append(
            table(result).to_numpy().T[:2] - [fresh[name].value for name in NAMES]
        )
    apparent, corrected = np.abs(np.mean(misses, axis=0))
    # Three standard errors of the mean of three cohorts of this size.
    limits = [0.12, 0.03, 0.011]
    assert np.all(corrected < limits)
    assert np.all(apparent > limits)


def test_intervals_allow_for_rows_that_predict_each_other(rng):
    class MeanDifference(DummyClassifier):
        def fit(self, X, y):
            self.coef_ = X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0)
            return super().fit(X, y)

        def predict_proba(self, X):
            return expit(np.outer(X @ self.coef_, [-1, 1]))

    # Without signal the AUC has twice the variance that its rows alone would show.
    noise, options = rng.standard_normal((200, 30)), {"measures": AUC, "cv": 5}
    own = validate(MeanDifference(), noise, n_resamples=100, **options)[AUC]
    alone = (1 / Y.sum() + 1 / (200 - Y.sum())) / 12
    assert ((own.high - own.low) / 3.29) ** 2 / alone == pytest.approx(2, abs=0.6)


def test_a_splitter_gives_the_mean_of_its_repeats():
    splitter = RepeatedKFold(n_splits=3, n_repeats=2, random_state=0)
    folds, scores = list(splitter.split(X)), []
    for own in folds[:3], folds[3:]:
        risk = cross_val_predict(LOGISTIC, X, Y, cv=own, method="predict_proba")[:, 1]
        scores.append([roc_auc_score(Y, risk), brier_score_loss(Y, risk)])
    result = internal_validation(LOGISTIC, X, Y, cv=splitter)
    assert_allclose([result[AUC].value, result[BRIER].value], np.mean(scores, axis=0))
    assert result[AUC].monte_carlo_error == pytest.approx(np.ptp(scores, axis=0)[0] / 2)
    later = internal_validation(LOGISTIC, X, Y, cv=TimeSeriesSplit(3))
    assert np.isnan(later[AUC].monte_carlo_error)
    assert later.curves["Corrected"].count.sum() == 150


def test_leaving_out_each_site_pools_them():
    site, splitter = np.array(list("abcde"))[np.arange(200) % 5], LeaveOneGroupOut()
    result = internal_validation(LOGISTIC, X, Y, cv=splitter, groups=site)
    risk = cross_val_predict(
        LOGISTIC, X, Y, cv=splitter, groups=site, method="predict_proba"
    )
    assert repr(result.sites) == repr(pool_sites(Y, risk, site))
    assert result.description == "leaving out each of 5 groups in turn"
    assert validate(groups=site).sites is None


@both_methods
def test_the_corrected_curve_is_flatter(method):
    result = validate(LOGISTIC, *cohort(400, n_features=50), method, n_resamples=10)
    apparent, corrected = (
        np.polyfit(curve.mean_proba, curve.event_rate, 1)[0]
        for curve in result.curves.values()
    )
    assert corrected < apparent - 0.2
    assert apparent == pytest.approx(1, abs=0.1)


def test_the_bootstrap_warns_of_a_model_that_memorizes():
    forest = RandomForestClassifier(10, random_state=0)
    with pytest.warns(UserWarning, match="memorizes"):
        result = validate(forest, method="bootstrap", n_resamples=5)
    assert 'Use method="cv"' in repr(result)
    assert np.isnan(result[SLOPE].value)
    assert validate(forest).caution is None


@both_methods
def test_groups_stay_whole(calls, method):
    groups = np.arange(200) // 4
    validate(Spy(), np.c_[groups, X], method=method, groups=groups)
    assert len({tuple(seen) for seen, _ in calls}) == len(calls) > 3
    for seen, asked in calls[1:]:
        assert not np.any(np.bincount(seen.astype(int)) % 4)
        assert method == "bootstrap" or not np.isin(asked, seen).any()


@pytest.mark.parametrize("routing", [False, True])
@pytest.mark.parametrize(
    "cv", [2, KFold(2, shuffle=True, random_state=0), GroupKFold(2)], ids=repr
)
@pytest.mark.parametrize(
    "wrap",
    [
        lambda cv: GridSearchCV(Spy(), {}, cv=cv, scoring="neg_brier_score"),
        lambda cv: RecalibratedClassifier(Spy(), PlattScaling(), cv=cv),
    ],
    ids=["search", "ours"],
)
def test_an_inner_split_never_parts_the_copies_of_a_row(calls, wrap, cv, routing):
    groups = np.arange(200) // 4 if isinstance(cv, GroupKFold) else None
    named = np.c_[np.arange(200) if groups is None else groups, X]
    model = make_pipeline(FunctionTransformer(), wrap(cv))
    with config_context(enable_metadata_routing=routing):
        validate(model, named, method="bootstrap", n_resamples=2, groups=groups)
    inner = [(seen, asked) for seen, asked in calls if len(seen) < 200]
    assert len(inner) >= 6
    # A wrapper asks for more rows after those that it holds out.
    assert not any(np.isin(a[: 200 - len(seen)], seen).any() for seen, a in inner)
    assert model[-1].cv is cv


@both_methods
def test_containers_labels_and_zero_weights_change_nothing(method):
    plain, labels = table(validate(method=method)), np.where(Y, "dead", "living")
    frame = pd.DataFrame(X, index=np.arange(200)[::-1]).add_prefix("x")
    longer = np.r_[X[:9], X], np.r_[1 - Y[:9], Y]
    for other in (
        validate(LOGISTIC, frame, pd.Series(labels), method, pos_label="dead"),
        validate(LOGISTIC, sparse.coo_array(X), Y == 1, method),
        validate(LOGISTIC, *longer, method, sample_weight=np.arange(209) >= 9),
    ):
        assert_allclose(table(other), plain, atol=1e-4)


def test_weights_reach_the_fits_and_the_measures():
    weights = np.where(Y, 1.0, 3.0)
    result = validate(sample_weight=weights, threshold=0.1, cv=5)
    risk = clone(LOGISTIC).fit(X, Y, weights).predict_proba(X)[:, 1]
    brier = brier_score_loss(Y, risk, sample_weight=weights)
    assert result[BRIER].apparent == pytest.approx(brier)
    assert result["observed_expected_ratio"].value == pytest.approx(1, abs=0.15)
    assert result["net_benefit"].optimism > 0


@both_methods
def test_workers_change_nothing_and_progress_is_shown(method, capsys):
    with parallel_config("threading"):
        parallel = validate(method=method, n_jobs=2, verbose=True)
    n_fits = parallel.n_resamples
    assert capsys.readouterr().err.endswith(f"Refitted {n_fits} of {n_fits}\n")
    assert repr(pickle.loads(pickle.dumps(parallel))) == repr(validate(method=method))
    assert not capsys.readouterr().err


@both_methods
def test_a_survival_model_is_judged_at_its_horizon(rng, method):
    cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis()
    features = rng.standard_normal((200, 15))
    time, lost = rng.exponential(np.exp(-features[:, 0])), rng.exponential(2, 200)
    y, model = (
        at_horizon(np.minimum(time, lost), time <= lost, 1),
        HorizonClassifier(cox, 1),
    )
    result = validate(model, features, y, method)
    risk = model.fit(features, y).predict_proba(features)
    assert result[AUC].apparent == pytest.approx(estimate_measures(y, risk)[AUC].value)
    assert result[BRIER].optimism < 0 < result[SLOPE].optimism


def test_a_kernel_a_stack_and_one_of_three_classes_are_served():
    kernel, linear = (
        RecalibratedClassifier(SVC(kernel=name), PlattScaling(input_type="logit"), cv=2)
        for name in ("precomputed", "linear")
    )
    assert_allclose(
        table(validate(kernel, X @ X.T, method="bootstrap")),
        table(validate(linear, method="bootstrap")),
        atol=0.01,
    )
    assert validate(StackingClassifier([("a", LOGISTIC)], cv=2))[AUC].value > 0.6
    three = np.where(Y, 0, 1 + (X[:, 5] > 0))
    assert validate(y=three, pos_label=0).n_events == Y.sum()


def test_resamples_without_an_event_are_counted():
    y = np.arange(200) < 2
    result = validate(DummyClassifier(), X, y, "bootstrap", n_resamples=20)
    assert "of 20 resamples" in result[BRIER].note


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"model": FrozenEstimator(clone(LOGISTIC).fit(X, Y))}, "not refitted"),
        ({"model": SVC()}, "no predict_proba"),
        ({"model": KNeighborsClassifier(), "sample_weight": Y + 1}, "sample_weight"),
        ({"model": make_pipeline(OneHotEncoder(), LogisticRegression())}, "a resample"),
        ({"y": np.arange(200) % 3}, "Pass pos_label"),
        ({"y": Y * 0}, "same outcome"),
        ({"y": np.arange(200) == 0}, "only one outcome"),
        ({"y": at_horizon(np.arange(1, 201), Y, 100)}, "HorizonClassifier"),
        ({"groups": Y, "cv": 3}, "2 groups cannot fill 3 folds"),
        ({"cv": KFold(2)}, "Leave n_resamples out"),
        ({"cv": [([0, 1], [1, 2])], "n_resamples": None}, "also trains on"),
        ({"cv": KFold(2), "n_resamples": None, "groups": Y}, "both sides"),
        ({"method": "bootstrap", "cv": 5}, "cv has no meaning"),
        ({"measures": "net_benefit"}, "with threshold="),
    ],
)
def test_wrong_arguments_are_named(options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        validate(**options)
