import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.integrate import quad
from scipy.special import expit, softmax
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.svm import LinearSVC

from skcalib._inputs._scores import Sample, Scores
from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.recalibration import (
    AutoRecalibrator,
    PlattScaling,
    RecalibratedClassifier,
    TemperatureScaling,
    VectorScaling,
    _auto,
)
from skcalib.recalibration._fitting._shrinkage import share_to_keep

GRID = np.linspace(0, 1, 101)


def squared_error(proba, truth):
    return np.mean((proba - truth) ** 2)


@pytest.mark.parametrize("n_classes", [2, 10])
def test_leaves_a_calibrated_model_nearly_alone(n_classes):
    plain = PlattScaling if n_classes == 2 else TemperatureScaling
    moves = []
    for seed in range(12):
        data = make_multiclass_predictions(250, n_classes=n_classes, random_state=seed)
        fits = (
            m().fit_transform(data.y_proba, data.y_true)
            for m in (AutoRecalibrator, plain)
        )
        moves.append([squared_error(proba, data.y_proba) for proba in fits])
    auto, unshrunk = np.mean(moves, axis=0)
    assert auto < unshrunk / 2


def test_follows_a_shape_that_no_logistic_curve_has(rng):
    p = rng.random(20_000)
    truth = np.interp(p, [0, 0.3, 0.35, 0.7, 0.75, 1], [0.1, 0.1, 0.5, 0.5, 0.9, 0.9])
    y = rng.binomial(1, truth)
    auto, platt = (m().fit_transform(p, y) for m in (AutoRecalibrator, PlattScaling))
    assert squared_error(auto, truth) < squared_error(platt, truth) / 2


@pytest.mark.filterwarnings("ignore::UserWarning")  # of Platt, without events
def test_few_events_do_not_move_a_calibrated_model_far(rng):
    """With about five events, the unshrunk fit often does much harm."""
    p = expit(rng.normal(-4.5, 2, 5000))
    harm = []
    for rows in rng.integers(len(p), size=(40, 100)):
        y = rng.binomial(1, p[rows])
        fits = (
            m().fit(p[rows], y, classes=[0, 1]).transform(p)
            for m in (AutoRecalibrator, PlattScaling)
        )
        harm.append([squared_error(fit, p) / np.mean(p * (1 - p)) for fit in fits])
    auto, platt = np.transpose(harm)
    assert auto.mean() < 0.005 < 0.05 < platt.mean()
    assert auto.max() < 0.05


def test_a_weighted_case_control_sample_counts_its_cases(rng):
    logits = rng.normal(-6, 0.7, 200_000)
    y = rng.binomial(1, truth := expit(logits))
    rows = np.concatenate([rng.choice(np.flatnonzero(y == k), 300) for k in (0, 1)])
    too_low, weights = expit(logits - 1), np.bincount(y)[y[rows]]
    auto = AutoRecalibrator().fit(too_low[rows], y[rows], weights)
    assert auto.transform(too_low).mean() == pytest.approx(truth.mean(), rel=0.15)


@pytest.mark.parametrize(("low", "high"), [(0.05, 0.95), (0, 0.4), (0.1, 1)])
def test_finds_the_plateaus_of_noisy_labels(rng, low, high):
    logits = rng.normal(0, 4, 5000)
    truth = low + (high - low) * expit(2 * logits)
    auto = AutoRecalibrator().fit(expit(logits), rng.binomial(1, truth))
    assert_allclose(auto.plateaus_[2:], [low, high], atol=0.03)
    assert squared_error(auto.transform(expit(logits)), truth) < 0.015**2
    assert "with a weight of 100%" in auto.describe()


def test_a_logistic_curve_has_no_plateaus():
    data = make_binary_predictions(5000, slope=0.5, random_state=0)
    assert AutoRecalibrator().fit(data.y_proba, data.y_true).plateaus_ is None


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("n_classes", [2, 3, 150])
@pytest.mark.parametrize("n_rows", [3, 300, 50_000])
def test_a_model_that_was_never_wrong_is_not_called_certain(n_rows, n_classes, dtype):
    y = np.arange(n_rows // (1 + n_classes // 10) + 1) % n_classes
    certain, classes = np.eye(n_classes, dtype=dtype), np.arange(n_classes)
    proba = AutoRecalibrator().fit(certain[y], y, classes=classes).transform(certain)
    assert 0 < proba.min() < proba.max() < 1
    assert proba.diagonal().min() > 1 - 0.1 / len(y) - 1e-6


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("center", [0, -7])
def test_pooling_many_rows_changes_little(rng, monkeypatch, center, weighted):
    logits = rng.normal(center, 1.5, 45_000).round(2)
    p, y = expit(1.5 * logits + 1), rng.binomial(1, truth := expit(logits))
    weights = rng.uniform(0.2, 1, len(y)) if weighted else np.ones(len(y))
    pooled = AutoRecalibrator().fit(p, y, weights if weighted else None).transform(p)
    backward = weights[::-1] if weighted else None
    assert_allclose(
        AutoRecalibrator().fit(p[::-1], y[::-1], backward).transform(p), pooled
    )
    monkeypatch.setattr(_auto, "MANY_ROWS", np.inf)
    exact = AutoRecalibrator().fit(p, y, weights).transform(p)
    assert 0 < squared_error(pooled, exact) < squared_error(exact, truth) / 4


def test_mends_classes_that_are_taken_for_each_other(rng):
    data = make_multiclass_predictions(2000, n_classes=5, random_state=0)
    mixed = softmax(np.log(data.y_proba) @ (np.eye(5) + 0.5 * np.eye(5, k=1)), axis=1)
    auto = AutoRecalibrator().fit(mixed, data.y_true)
    errors = [
        squared_error(fitted.transform(mixed), data.true_proba)
        for fitted in (auto, VectorScaling().fit(mixed, data.y_true))
    ]
    assert errors[0] < errors[1] / 4
    assert auto.matrix_share_ > 0.9
    assert "Matrix: kept" in auto.describe()


def test_raises_the_floor_under_exact_zeros_and_ones(rng):
    truth = rng.beta(0.5, 0.5, 2000).clip(0.01, 0.99)
    votes = rng.binomial(10, truth) / 10
    auto = AutoRecalibrator().fit(votes, rng.binomial(1, truth))
    assert auto.clip_ >= 1e-3
    assert f"Floor: {auto.clip_:g}" in auto.describe()
    assert 0.005 < auto.transform([0])[0] < 0.06


def test_mends_a_bias_toward_one_class():
    data = make_multiclass_predictions(3000, n_classes=5, random_state=0)
    biased = softmax(1.5 * np.log(data.y_proba) + [0, 0, 2, 0, 0], axis=1)
    auto = AutoRecalibrator().fit(biased, data.y_true)
    errors = [
        squared_error(fitted.transform(biased), data.true_proba)
        for fitted in (auto, TemperatureScaling().fit(biased, data.y_true))
    ]
    assert errors[0] < errors[1] / 10
    assert "largest for 2, whose log-probability moves by -" in auto.describe()


@pytest.mark.filterwarnings("ignore:The scores are read as")
@given(
    st.lists(
        st.tuples(st.floats(0, 1), st.booleans(), st.floats(0.01, 100)),
        min_size=1,
        max_size=30,
    )
)
def test_never_decreases_whatever_the_rows(rows):
    p, y, weights = np.transpose(rows)
    auto = AutoRecalibrator().fit(p, y, weights)
    proba = auto.transform(np.union1d(GRID, p))
    assert proba.min() > 0
    assert proba.max() < 1
    assert np.diff(proba).min() >= -1e-15


@pytest.mark.parametrize("n_classes", [2, 4])
def test_is_repeatable_in_any_order_of_tied_rows(rng, n_classes):
    data = make_multiclass_predictions(400, n_classes=n_classes, random_state=0)
    votes, y = rng.multinomial(10, data.y_proba) / 10, data.y_true
    expected = AutoRecalibrator().fit_transform(votes, y)
    assert_array_equal(AutoRecalibrator().fit_transform(votes, y), expected)
    rows = np.argsort(y)
    assert_allclose(
        AutoRecalibrator().fit(votes[rows], y[rows]).transform(votes),
        expected,
        atol=1e-7,
    )
    assert (AutoRecalibrator(random_state=1).fit_transform(votes, y) != expected).any()


@pytest.mark.parametrize("n_classes", [2, 4])
def test_copies_of_a_patient_are_not_taken_for_evidence(n_classes):
    moves = []
    for seed in range(4):
        data = make_multiclass_predictions(60, n_classes=n_classes, random_state=seed)
        patient = np.arange(60).repeat(20)
        proba, y = data.y_proba[patient], data.y_true[patient]
        fits = (
            AutoRecalibrator().fit_transform(proba, y, groups=g)
            for g in (patient, None)
        )
        moves.append([squared_error(fit, proba) for fit in fits])
    with_groups, without = np.mean(moves, axis=0)
    assert with_groups < without / 3


def test_a_rare_outcome_without_events_is_not_called_impossible():
    auto = AutoRecalibrator().fit(np.full(100, 0.01), np.zeros(100))
    assert auto.transform([0.01])[0] > 0.005


@pytest.mark.parametrize(
    ("n_rows", "truth"), [(10, 0.5), (500, 0), (500, 0.6), (3000, 1)]
)
def test_the_share_is_the_posterior_mean(rng, n_rows, truth):
    p, q = rng.random((2, n_rows))
    y = rng.binomial(1, p + truth * (q - p))
    before, after = np.where(y, p, 1 - p), np.where(y, q, 1 - q)

    def likelihood(share):
        moved = (before + share * (after - before)) / (
            before + truth * (after - before)
        )
        events = (1 - after).sum() / 2
        return np.exp(np.log(moved).sum() - share * 4 / (1 + (events / 15) ** 2))

    whole = n_rows / (n_rows + 2000)
    mass, moment = (
        (1 - whole) * quad(lambda s, k=power: s**k * likelihood(s), 0, 1, epsabs=0)[0]
        + whole * likelihood(1)
        for power in (0, 1)
    )
    share = share_to_keep(Sample(Scores(p, False), y), before, after)
    assert share == pytest.approx(moment / (mass + likelihood(0)), abs=1e-4)


def test_a_large_float32_matrix_is_not_widened(rng):
    logits = 2 * rng.standard_normal((20_000, 400), dtype=np.float32)
    y = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    distorted = 2 * logits + np.tile(np.float32([1, -1]), 200)
    tracemalloc.start()
    auto = AutoRecalibrator(input_type="logit").fit(distorted, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1.5 * distorted.nbytes
    assert auto.temperature_ / auto.slope_ == pytest.approx(2, rel=0.03)
    assert np.corrcoef(auto.bias_, np.tile([-1, 1], 200))[0, 1] > 0.9


def test_a_refit_keeps_nothing_of_the_last():
    three = make_multiclass_predictions(100, n_classes=3, random_state=0)
    two = make_binary_predictions(100, random_state=0)
    auto = AutoRecalibrator().fit(three.y_proba, three.y_true)
    assert not hasattr(auto.fit(two.y_proba, two.y_true), "temperature_")


@pytest.mark.parametrize(
    ("model", "kind"), [(LogisticRegression(), "proba"), (LinearSVC(), "logit")]
)
def test_is_the_default(rng, model, kind):
    X = rng.normal(size=(200, 2))
    fitted = RecalibratedClassifier(model).fit(X, X[:, 0] > rng.logistic(size=200))
    assert type(fitted.recalibrator_) is AutoRecalibrator
    assert fitted.recalibrator_.input_type == kind


@pytest.mark.parametrize(
    ("model", "at_most"), [("naive_bayes", -13), ("neighbors", -1), ("logistic", 1)]
)
def test_helps_real_models_and_does_not_harm(reference, model, at_most):
    table = reference("predictions/support2_models.csv.gz")
    p, y = table[model].to_numpy(), table["hospdead"].to_numpy()
    changes = []
    for seed in range(4):
        train, test = np.split(np.random.default_rng(seed).permutation(len(y)), [250])
        after = AutoRecalibrator().fit(p[train], y[train]).transform(p[test])
        changes.append(
            brier_score_loss(y[test], after) / brier_score_loss(y[test], p[test])
        )
    assert 100 * (np.mean(changes) - 1) < at_most
