"""The networks as scikit-learn estimators, alone and inside the wrappers."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.naive_bayes import GaussianNB

from skcalib.conformal import ConformalClassifier, ConformalRegressor
from skcalib.ensemble import EnsembleClassifier, EnsembleRegressor
from skcalib.linear_model import LaplaceLogisticRegression
from skcalib.metrics import interval_coverage, mean_squared_z_score, set_coverage
from skcalib.neural_network import NeuralClassifier, NeuralRegressor
from skcalib.neural_network._holdout import hold_out
from skcalib.recalibration import RecalibratedClassifier, RecalibratedRegressor
from tests.estimator_checks import parametrize_with_checks, run_check

RNG = np.random.default_rng(0)
X = RNG.normal(size=(2000, 3))
TARGET = 2 * X[:, 0] + RNG.normal(size=2000)
LABEL = (TARGET > 0).astype(int)
SMALL = {"hidden_layer_sizes": (16,), "n_members": 4, "random_state": 0}
QUICK = SMALL | {"max_epochs": 2, "learning_rate": 0.05}
# Cross-fitting assumes that a fold's model is like the full one, so both must settle.
SETTLED = QUICK | {"max_epochs": 6}


def expected_failures(estimator):
    names = [
        f"check_sample_weight_equivalence_on_{k}_data" for k in ("dense", "sparse")
    ]
    return dict.fromkeys(names, "weights are sampling weights, and batches are random")


@parametrize_with_checks(
    [
        NeuralClassifier(inference="dropout", **QUICK | {"max_epochs": 4}),
        NeuralRegressor(inference="svi", **QUICK | {"max_epochs": 6}),
    ],
    expected_failures,
)
def test_estimator_checks(estimator, check):
    run_check(estimator, check)


@pytest.mark.parametrize(
    "model",
    [
        NeuralClassifier(inference="svi", **QUICK),
        EnsembleClassifier(NeuralClassifier(**QUICK), n_members=2, random_state=0),
        EnsembleClassifier(GaussianNB(), bootstrap=True, random_state=0),
        LaplaceLogisticRegression(),
    ],
)
def test_classifiers_inside_the_wrappers(model):
    known = {"X": X[:1000], "y": LABEL[:1000], "groups": np.arange(1000) // 2}
    recalibrated = RecalibratedClassifier(model, cv=2).fit(**known)
    assert recalibrated.score(X[1000:], LABEL[1000:]) > 0.8
    sets = ConformalClassifier(model, random_state=0).fit(**known).predict_set(X[1000:])
    assert set_coverage(LABEL[1000:], sets) == pytest.approx(0.9, abs=0.06)


@pytest.mark.parametrize(
    "model",
    [
        NeuralRegressor(inference="dropout", **SETTLED),
        NeuralRegressor(head="quantile", inference="svi", last_layer=True, **SETTLED),
        EnsembleRegressor(
            NeuralRegressor(head="quantile", **SETTLED), n_members=2, random_state=0
        ),
    ],
)
def test_regressors_inside_the_wrappers(model):
    known, new = (X[:1000], TARGET[:1000]), X[1000:]
    answer = (
        RecalibratedRegressor(model, cv=2).fit(*known).predict(new, return_std=True)
    )
    assert 0.6 < mean_squared_z_score(TARGET[1000:], *answer) < 1.6
    for method in "split", "quantile":
        conformal = ConformalRegressor(model, method=method, random_state=0)
        ends = conformal.fit(*known).predict_interval(new)
        assert interval_coverage(TARGET[1000:], ends) == pytest.approx(0.9, abs=0.06)


def test_containers_and_rows_of_weight_zero_change_nothing():
    model, table, labels = NeuralClassifier(**QUICK), X[:50], LABEL[:50]
    expected = model.fit(table, labels).predict_proba(table)
    frame = pd.DataFrame(table, columns=list("abc"), index=np.arange(50)[::-1])
    for same in frame, pl.DataFrame(table), table.tolist(), sparse.csc_array(table):
        found = model.fit(same, labels).predict_proba(same)
        np.testing.assert_allclose(found, expected, atol=1e-5)
    model.fit(X[:70], LABEL[:70], sample_weight=7 * (np.arange(70) < 50))
    np.testing.assert_allclose(model.predict_proba(table), expected, atol=1e-5)


def test_early_stopping_keeps_the_best_epoch(rng):
    noise = rng.normal(size=(200, 30))
    options = SMALL | {"learning_rate": 0.05, "max_epochs": 100}
    short, long = (
        NeuralClassifier(patience=n, **options).fit(noise, LABEL[:200]) for n in (3, 6)
    )
    assert short.n_iter_ == short.validation_loss_curve_.argmin() + 4
    assert long.n_iter_ == short.n_iter_ + 3
    np.testing.assert_array_equal(short.predict_proba(noise), long.predict_proba(noise))


@given(st.lists(st.integers(0, 3), min_size=100, max_size=150), st.integers(1, 40))
def test_validation_rows_are_whole_groups_and_take_no_class_away(codes, size):
    codes, unit = np.array(codes), np.arange(len(codes)) // size
    held_out = hold_out("auto", 0.2, unit, codes, np.random.default_rng(0))
    assert not set(unit[held_out]) & set(unit[~held_out])
    assert set(codes[~held_out]) == set(codes)


def test_validation_rows_are_stratified(rng):
    codes = (np.arange(200) < 20).astype(int)
    held_out = hold_out(True, 0.1, np.arange(200), codes, rng)
    assert np.bincount(codes[held_out]).tolist() == [18, 2]


def test_too_short_a_fit_warns():
    model = NeuralRegressor(max_epochs=3, random_state=0)
    with pytest.warns(ConvergenceWarning, match="Raise max_epochs") as caught:
        model.fit(X[:300], X[:300, 0])
    assert caught[0].filename == __file__


def test_progress_bar_and_fitting_without_gradients(capsys):
    with torch.no_grad():
        NeuralClassifier(**QUICK).fit(X[:50], LABEL[:50])
    assert not capsys.readouterr().err
    NeuralClassifier(verbose=True, device="auto", **QUICK).fit(X[:50], LABEL[:50])
    assert "2/2" in capsys.readouterr().err


def test_missing_and_extreme_values_name_their_row():
    model, table = NeuralClassifier(**QUICK).fit(X[:50], LABEL[:50]), X[:5].copy()
    for value in np.nan, 1e300:
        table[3] = value
        with pytest.raises(ValueError, match="row 3"):
            model.predict(table)


@pytest.mark.parametrize(
    "options",
    [
        {"inference": "mcmc"},
        {"last_layer": True, "inference": "ivon"},
        {"device": "abacus"},
        {"hidden_layer_sizes": 5},
        {"early_stopping": "yes"},
        {"dropout_rate": 0, "inference": "dropout"},
        {"quantiles": [0.5], "head": "quantile"},
        {"quantiles": [5, 95], "head": "quantile"},
        {"noise_std": 1, "head": "quantile"},
    ],
    ids=str,
)
def test_bad_options(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        NeuralRegressor(**options).fit(X[:20], TARGET[:20])
