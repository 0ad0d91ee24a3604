"""Survival models in searches, and recalibrators on censored outcomes."""

import pickle

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy.special import logit
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from skcalib import metrics, plot
from skcalib.datasets import make_censored_predictions
from skcalib.model_selection import refit_best_calibrated
from skcalib.recalibration import (
    ClassifierScores,
    PlattScaling,
    RecalibratedClassifier,
    SubgroupRecalibrator,
)
from skcalib.survival import HorizonClassifier, at_horizon
from skcalib.verification import estimate_measures
from tests.compatibility.models import ConstantHazard
from tests.recalibration.instances import RECALIBRATORS

Cox = pytest.importorskip("sksurv.linear_model").CoxPHSurvivalAnalysis


def cohort(n_rows, competing=0.0, seed=0):
    """Return features, the outcome by 1, and its true risk under constant hazards."""
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(n_rows, 2)), columns=["a", "b"])
    own, rival = 0.5 * np.exp(X["a"]), competing * np.exp(X["b"] / 2) + 1e-9
    times = rng.exponential(1 / np.c_[np.full(n_rows, 0.7), own, rival])
    risk = own / (own + rival) * -np.expm1(-own - rival)
    return X, at_horizon(times.min(1), times.argmin(1), 1), risk.to_numpy()


def structured(y):
    return np.rec.fromarrays([y.status == 1, y.time], names="status, days").view(
        np.ndarray
    )


@pytest.mark.parametrize("recalibrator", RECALIBRATORS, ids=repr)
def test_a_recalibrator_learns_the_true_risk(recalibrator):
    data = make_censored_predictions(
        8000, slope=0.6, intercept=-0.5, censoring_hazard_ratio=1.7, random_state=0
    )
    found, complete = (
        clone(recalibrator).fit(data.y_proba, y).transform(data.y_proba)
        for y in (data.y_true, data.y_uncensored)
    )
    assert found.mean() == pytest.approx(complete.mean(), abs=0.015)
    errors = [np.abs(proba - data.true_proba).mean() for proba in (found, complete)]
    assert errors[0] < errors[1] + 0.012


def test_a_recalibrator_on_logits_fits_the_calibration_slope():
    data = make_censored_predictions(3000, slope=0.6, random_state=0)
    logits, slope = (
        logit(data.y_proba),
        metrics.calibration_slope(data.y_true, data.y_proba),
    )
    moved = PlattScaling(input_type="logit").fit(logits, data.y_true).transform(logits)
    assert np.polyfit(logits, logit(moved), 1)[0] == pytest.approx(slope, rel=0.02)
    with pytest.warns(UserWarning, match="probability of survival"):
        PlattScaling().fit(1 - data.y_proba, data.y_true)


def test_each_subgroup_has_its_own_censoring():
    sites = [
        make_censored_predictions(6000, censored=lost, intercept=1, random_state=seed)
        for seed, lost in enumerate([0.05, 0.7])
    ]
    time, event, risk, truth = (
        np.concatenate([getattr(site, name) for site in sites])
        for name in ("time", "event", "y_proba", "true_proba")
    )
    site, model = np.repeat(["a", "b"], 6000), SubgroupRecalibrator(PlattScaling())
    moved = model.fit_transform(risk, at_horizon(time, event, 5), subgroups=site)
    assert_allclose(
        moved.reshape(2, -1).mean(1), truth.reshape(2, -1).mean(1), atol=0.03
    )


def test_the_risk_is_one_minus_the_survival():
    X, y, _ = cohort(700)
    model = HorizonClassifier(make_pipeline(StandardScaler(), Cox()), 1).fit(X, y)
    cox = Cox().fit(X, structured(y))
    wanted = [1 - curve(1) for curve in cox.predict_survival_function(X)]
    assert_allclose(model.predict_proba(X)[:, 1], wanted, rtol=1e-5)
    frozen = HorizonClassifier(FrozenEstimator(cox), 1).fit(X, structured(y))
    assert_allclose(frozen.predict_proba(X)[:, 1], wanted)
    assert model.score(X, y) == pytest.approx(frozen.score(X, structured(y)))
    with pytest.raises(ValueError, match="beyond the model's last time"):
        frozen.set_params(horizon=365).predict(X)


def test_a_forest_with_weights():
    forest = pytest.importorskip("sksurv.ensemble").RandomSurvivalForest(
        5, random_state=0
    )
    (X, y, _), weights = cohort(200), np.arange(200) % 3 + 1
    model = HorizonClassifier(forest, 1).fit(X, y, sample_weight=weights)
    forest.fit(X, structured(y), weights.astype(float))  # older ones refuse integers
    curves = forest.predict_survival_function(X)
    assert_allclose(model.predict_proba(X)[:, 0], [curve(1) for curve in curves])


def test_competing_events_give_the_cumulative_incidence():
    X, y, risk = cohort(1500, competing=0.8)
    model = HorizonClassifier(Cox(), 1).fit(X, y)
    assert np.abs(model.predict_proba(X)[:, 1] - risk).mean() < 0.025
    naive = HorizonClassifier(FrozenEstimator(model.estimator_), 1)
    with pytest.warns(UserWarning, match="overstates the risk"):
        naive.fit(X, y)
    assert (naive.predict_proba(X)[:, 1] - risk).mean() > 0.08


def test_a_search_selects_by_scores_that_allow_for_censoring():
    X, y, _ = cohort(600)
    names = (
        "neg_brier_score",
        "neg_squared_calibration_error",
        "roc_auc",
        "neg_log_loss",
    )
    search = GridSearchCV(
        HorizonClassifier(Cox(), 1),
        {"estimator__alpha": [1e5, 0.1]},
        scoring={name: metrics.get_scorer(name) for name in names},
        refit=refit_best_calibrated(*names[:2]),
        cv=3,
        error_score="raise",
    ).fit(X, y)
    assert search.best_params_ == {"estimator__alpha": 0.1}
    own = clone(search).set_params(cv=KFold(3)).fit(X, structured(y))
    wanted = estimate_measures(y, search.predict_proba(X))
    for name, measure in zip(
        (names[0], *names[2:]),
        ("brier_score_loss", "roc_auc_score", "log_loss"),
        strict=True,
    ):
        key = f"mean_test_{name}"
        assert_allclose(own.cv_results_[key], search.cv_results_[key])
        score = metrics.get_scorer(name)(search, X, y)
        assert abs(score) == pytest.approx(wanted[measure].value)
        assert (score > 0) == (name == "roc_auc")


@pytest.mark.parametrize("ensemble", [False, True])
def test_a_poor_survival_model_is_recalibrated(ensemble):
    X, y, risk = cohort(3000)
    X, poor = X.to_numpy(), HorizonClassifier(ConstantHazard(), 1)
    model = RecalibratedClassifier(poor, ensemble=ensemble).fit(X, y)
    assert np.abs(poor.fit(X, y).predict_proba(X)[:, 1] - risk).mean() > 0.12
    assert np.abs(model.predict_proba(X)[:, 1] - risk).mean() < 0.035
    again = clone(model).fit(X, structured(y))
    assert_allclose(again.predict_proba(X), model.predict_proba(X))
    assert model.score(X, y) == pytest.approx(
        np.maximum(risk, 1 - risk).mean(), abs=0.03
    )


def test_a_pipeline_of_scores_and_a_recalibrator():
    X, y, risk = cohort(3000)
    scores = ClassifierScores(HorizonClassifier(ConstantHazard(), 1))
    model = make_pipeline(scores, PlattScaling()).fit(X.to_numpy(), y)
    assert np.abs(model.predict_proba(X.to_numpy())[:, 1] - risk).mean() < 0.04
    best = np.maximum(risk, 1 - risk).mean()
    assert model.score(X.to_numpy(), y) == pytest.approx(best, abs=0.03)


def test_a_plain_classifier_must_be_frozen():
    X, y, risk = cohort(3000)
    with pytest.raises(ValueError, match=r"HorizonClassifier.*FrozenEstimator"):
        RecalibratedClassifier(LogisticRegression()).fit(X, y)
    biased = LogisticRegression().fit(X, y.status == 1)
    model = RecalibratedClassifier(FrozenEstimator(biased)).fit(X, y)
    assert model.predict_proba(X)[:, 1].mean() == pytest.approx(risk.mean(), abs=0.02)


def test_the_target_must_be_follow_up_to_the_same_horizon():
    X, y, _ = cohort(200)
    with pytest.raises(ValueError, match="must be follow-up"):
        HorizonClassifier(Cox(), 1).fit(X, y.status)
    with pytest.raises(
        ValueError, match="outcome by 1, but the model predicts that by 2"
    ):
        HorizonClassifier(Cox(), 2).fit(X, y)
    with pytest.raises(ValueError, match="beyond the longest follow-up"):
        HorizonClassifier(Cox(), 365).fit(X, structured(y))


def test_displays_draw_what_the_functions_compute():
    X, y, _ = cohort(800)
    model = HorizonClassifier(Cox(), 1).fit(X, y)
    risk, ax = model.predict_proba(X)[:, 1], Figure().subplots(3)
    drawn = plot.ReliabilityDisplay.from_estimator(model, X, structured(y), ax=ax[0])
    assert_allclose(
        drawn.curve.event_rate, metrics.reliability_curve(y, risk).event_rate
    )
    cuts = {"thresholds": [0.2, 0.5]}
    drawn = plot.DecisionCurveDisplay.from_estimator(model, X, y, **cuts, ax=ax[1])
    assert_allclose(drawn.lines_[0].get_ydata(), metrics.net_benefit(y, risk, **cuts))
    drawn = plot.HorizonDisplay.from_predictions(y, {1: risk, 0.25: risk}, ax=ax[2])
    early = metrics.observed_expected_ratio(at_horizon(y.time, y.status, 0.25), risk)
    assert early < 0.5
    assert drawn.lines_[0].get_ydata() == pytest.approx(
        [early, metrics.observed_expected_ratio(y, risk)]
    )
    again = pickle.loads(pickle.dumps(drawn)).plot(Figure().add_subplot(), c="red")
    assert_allclose(again.lines_[1].get_xydata(), drawn.lines_[1].get_xydata())
    with pytest.raises(ValueError, match=r"y_proba\[2\]"):
        plot.HorizonDisplay.from_predictions(y, {1: risk, 2: risk * np.nan})
    with pytest.raises(TypeError, match="a dict from each horizon"):
        plot.HorizonDisplay.from_predictions(y, risk)
