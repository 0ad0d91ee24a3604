"""What holds for every measure in the table."""

import inspect
import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx  # noqa: PT013
from scipy.special import softmax

from skcalib import metrics
from skcalib._inputs._predictions import read_predictions
from skcalib._inputs._regression import (
    read_gaussian,
    read_intervals,
    read_quantile_predictions,
    read_sets,
)
from skcalib._measures._assessment import Assessment
from skcalib._measures._scoring import metric_of
from skcalib._measures._table import MEASURES
from skcalib.report import calibration_report, regression_report
from skcalib.verification import compare_models, estimate_measures, subgroup_calibration

N_ROWS = 300
EVERY = [(name, task) for name, measure in MEASURES.items() for task in measure.tasks]
WITH_TERM = [(name, task) for name, task in EVERY if MEASURES[name].term]
READERS = {
    "regression": read_gaussian,
    "interval": read_intervals,
    "set": read_sets,
    "quantiles": read_quantile_predictions,
}


def arrays(task, seed=0):
    """Return a metric's arguments by name."""
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(N_ROWS, 2 if task == "binary" else 3))
    labels = (logits + rng.gumbel(size=logits.shape)).argmax(axis=1)
    proba, mean = softmax(1.5 * logits, axis=1), logits[:, 0]
    target = mean + rng.normal(size=N_ROWS)
    return {
        "binary": {"y_true": labels, "y_proba": proba[:, 1]},
        "multiclass": {"y_true": labels, "y_proba": proba},
        "regression": {"y_true": target, "y_pred": mean, "y_std": 0.5 + proba[:, 1]},
        "interval": {"y_true": target, "y_interval": np.sort(logits[:, :2])},
        "quantiles": {
            "y_true": target,
            "y_quantiles": np.sort(logits),
            "quantiles": [0.2, 0.5, 0.8],
        },
        "set": {"y_true": labels, "y_set": proba > 0.2},
    }[task]


def assess(task, weights, seed=0):
    read = READERS.get(task, read_predictions)
    return Assessment(read(**arrays(task, seed), sample_weight=weights), threshold=0.4)


@given(st.integers(0, 1000), st.booleans(), st.sampled_from(WITH_TERM))
def test_fast_value_is_the_terms_on_random_rows(seed, weighted, case):
    weights = np.random.default_rng(seed).integers(4, size=N_ROWS) if weighted else None
    found = assess(case[1], weights, seed)
    assert found.value(case[0]) == approx(found.term(case[0]).value, abs=1e-9)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("name", "task"), EVERY)
def test_one_value_by_every_path(name, task, weighted, rng):
    weights = rng.integers(4, size=N_ROWS) if weighted else None
    measure, found = MEASURES[name], assess(task, weights)
    value = approx(found.value(name), abs=1e-9)
    assert found.estimate(name).value == value
    if measure.term:
        assert found.term(name).value == value
        assert found.term(name).influence.sum() == approx(0, abs=1e-7)
    if "threshold" in measure.options or (name, task) == (
        "interval_coverage",
        "regression",
    ):
        return
    metric, given = metric_of(measure, metrics), arrays(task)
    if "y_proba" in given:
        proba = given["y_proba"]
        given["y_score"] = proba
        given["y_pred"] = proba.argmax(axis=1) if name == "accuracy_score" else proba
    parameters = inspect.signature(metric).parameters
    if name == "roc_auc_score" and task == "multiclass":
        given["multi_class"] = "ovr"
    given["confidence_level"] = 0.9
    own = {key: given[key] for key in parameters if key in given}
    if "y_proba" in own:
        own.pop("y_pred", None)
    assert metric(**own, sample_weight=weights) == value


@pytest.mark.parametrize(("name", "task"), WITH_TERM)
def test_influence_is_the_derivative_in_a_rows_weight(name, task, rng):
    weights = rng.uniform(1, 2, N_ROWS)
    influence = assess(task, weights).term(name).influence
    row = np.abs(influence).argmax()
    step = 1e-4 * weights * (np.arange(N_ROWS) == row)
    up, down = (assess(task, weights + sign * step).value(name) for sign in (1, -1))
    # The squared error's influences are those of the estimate before debiasing.
    allowed = 0.2 if name == "squared_calibration_error" else 1e-4
    assert (up - down) / 2e-4 == approx(influence[row], rel=allowed)


def test_every_metric_that_returns_a_number_is_in_the_table():
    numbers = {
        name
        for name, function in inspect.getmembers(metrics, inspect.isfunction)
        if function.__annotations__["return"] is float
    }
    assert len(numbers) > 20
    assert numbers <= MEASURES.keys()


def triple(found):
    if isinstance(found, dict):
        return np.array([found["value"], found["low"], found["high"]], float)
    return approx(np.array([found.value, found.low, found.high]), 1e-9, nan_ok=True)


@pytest.mark.parametrize("design", ["independent", "weighted groups", "few groups"])
@pytest.mark.parametrize("task", ["binary", "multiclass", "regression"])
def test_the_reports_numbers_are_the_public_functions(task, design, rng):
    shared = {
        "independent": {},
        "weighted groups": {
            "groups": rng.integers(80, size=N_ROWS),
            "sample_weight": rng.integers(4, size=N_ROWS),
        },
        "few groups": {"groups": rng.integers(6, size=N_ROWS)},
    }[design] | {"confidence_level": 0.8, "n_bins": 7}
    old, other = arrays(task), arrays(task, seed=1)
    both = old | {
        k: {"old": old[k], "new": (old[k] + other[k]) / 2} for k in list(old)[1:]
    }
    site, asked = rng.choice(3, N_ROWS, p=[0.6, 0.3, 0.1]), {}
    if task == "regression":
        shared["interval_level"] = 0.7
        report = regression_report(**both, subgroups=site, **shared)
    else:
        asked = {"threshold": 0.4} if task == "binary" else {}
        thresholds = asked.get("threshold")
        report = calibration_report(
            **both, subgroups=site, thresholds=thresholds, **shared
        )
    report = json.loads(report.to_json())

    estimates = estimate_measures(**old, **shared, **asked)
    reported = report["models"]["old"] | next(iter(report["thresholds"]["old"]), {})
    for name in reported.keys() - {"n", "threshold"}:
        assert triple(reported[name]) == triple(estimates[name]), name
    differences, (pair,) = (
        compare_models(**both, **shared, **asked),
        report["comparisons"],
    )
    for name, found in pair["differences"].items():
        assert triple(found) == triple(differences[name]), name
    for found in pair["net_benefit"]:
        assert triple(found) == triple(differences["net_benefit"])
    errors = subgroup_calibration(**old, subgroups=site, **shared).subgroups
    for part, error in zip(report["subgroups"]["old"], errors, strict=True):
        assert part["miscalibrated"] == error.miscalibrated
        assert part["observed"] == approx(error.observed)
        if task != "regression":
            assert triple(part["calibration_error"]) == triple(error)


def test_twelve_deaths_at_twelve_per_cent():
    y = np.r_[np.arange(300) % 10 == 0, np.ones(12, bool)]
    p = np.r_[np.full(300, 0.1), np.linspace(0.05, 0.2, 12)]
    worst = subgroup_calibration(y, p, ["a"] * 300 + ["b"] * 12).worst
    assert (worst.level, worst.value, worst.miscalibrated) == ("b", approx(0.875), True)
