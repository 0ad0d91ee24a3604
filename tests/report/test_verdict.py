"""The verdict says what the sample shows, and no more."""

import numpy as np
import pytest
from scipy.special import expit, logit

from skcalib.datasets import (
    make_binary_predictions,
    make_multiclass_predictions,
    make_regression_predictions,
)
from skcalib.report import calibration_report, regression_report
from tests.report.reading import parse


def verdict(report):
    found = parse(report)["verdicts"]["model"]
    text = " ".join([found["headline"], *found["details"], *found["cautions"]])
    return found | {"text": text}


def exact(rows_per_value, shift=0.0):
    """Return rows whose event rates are exactly the predictions plus a shift."""
    values = np.arange(2, 9) / 10
    rates = (values + shift)[:, None]
    y = np.arange(rows_per_value) < np.round(rates * rows_per_value)
    return y.ravel().astype(int), values.repeat(rows_per_value)


@pytest.mark.parametrize(
    ("fault", "said", "unsaid"),
    [
        ({"slope": 0.5}, "are too extreme", "too moderate"),
        ({"slope": 2}, "are too moderate", "too extreme"),
        ({"intercept": 0.6}, "are too low", "too high"),
        ({"intercept": -0.6}, "are too high", "too low"),
    ],
)
def test_a_fault_is_named_with_its_direction(fault, said, unsaid):
    data = make_binary_predictions(3000, **fault, random_state=0)
    found = verdict(calibration_report(data.y_true, data.y_proba))
    assert found["finding"] == "miscalibrated"
    assert said in found["text"]
    assert unsaid not in found["text"]
    assert "Recalibration would lower" in found["text"]


def test_predictions_of_the_other_outcome_are_called_reversed():
    y, p = exact(100)
    assert "are reversed" in verdict(calibration_report(1 - y, p))["text"]


def test_no_evidence_is_not_called_proof():
    found = verdict(calibration_report(*exact(100)))
    assert found["finding"] == "not shown"
    assert "does not prove" in found["headline"]
    assert "Recalibration is not shown" in found["text"]


def test_one_borderline_interval_among_three_is_only_a_sign():
    report = calibration_report(*exact(200, shift=0.025))
    assert parse(report)["models"]["model"]["observed_expected_ratio"]["low"] > 1
    assert verdict(report)["finding"] == "doubtful"
    assert "may be too low" in verdict(report)["text"]


def test_chance_does_not_explain_an_event_that_was_ruled_out():
    y, p = exact(100)
    found = verdict(calibration_report([*y, 1], [*p, 0]))
    assert found["finding"] == "certain misses"
    assert "In 1 row, what happened" in found["text"]


def test_a_small_sample_is_called_small():
    found = verdict(calibration_report([0] * 48 + [1] * 2, [0.04] * 50))
    assert found["finding"] == "too few"
    assert "2 rows with the event" in found["text"]


@pytest.mark.parametrize(
    ("rows", "shift", "expected"),
    [(2000, 0, "certified"), (20, 0, "undecided"), (2000, 0.1, "refuted")],
)
def test_tolerance(rows, shift, expected):
    found = verdict(calibration_report(*exact(rows, shift), tolerance=0.05))
    assert found["tolerance"] == expected


def test_continuous_output_earns_only_the_weaker_claim():
    data = make_binary_predictions(20_000, prevalence=0.05, random_state=0)
    found = verdict(calibration_report(data.y_true, data.y_proba, tolerance=0.04))
    assert found["tolerance"] == "undecided"
    assert "A weaker claim is shown" in found["text"]
    assert "exceeds half the prevalence" in found["text"]


def test_errors_that_cancel_overall_are_found_in_subgroups():
    (y_high, p), (y_low, _) = exact(200, 0.1), exact(200, -0.1)
    sex = {"sex": ["f"] * len(p) + ["m"] * len(p)}
    found = verdict(calibration_report([*y_high, *y_low], [*p, *p], subgroups=sex))
    assert found["finding"] == "subgroups"
    assert "2 of 2 subgroups" in found["text"]


def test_subgroups_that_repeat_the_outcome_do_not_condemn_a_model():
    y, p = exact(100)
    found = verdict(calibration_report(y, p, subgroups=y))
    assert found["finding"] == "not shown"
    assert "repeats the outcome" in found["text"]


def test_a_comparison_names_the_better_model(rng):
    data = make_binary_predictions(3000, random_state=0)
    noisy = expit(logit(data.y_proba) + rng.normal(size=3000))
    models = {"noisy": noisy, "true": data.y_proba, "same": noisy}
    pairs = parse(calibration_report(data.y_true, models))["comparisons"]
    better, same, worse = (pair["verdict"] for pair in pairs)
    assert "“true” shows a better Brier score" in better
    assert "a better AUC" in better
    assert "no clear difference" in same
    assert "“same” shows a worse Brier score" in worse


def test_an_overconfident_classifier_of_many_classes():
    data = make_multiclass_predictions(1500, n_classes=4, temperature=2, random_state=0)
    found = verdict(calibration_report(data.y_true, data.y_proba))
    assert "are too high: the likeliest class was right" in found["text"]
    assert "4 of 4 classes" in found["text"]


@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ({"scale": 1.5}, "deviations are too small"),
        ({"scale": 0.6}, "hold too many outcomes"),
        # Right on average, but wrong for small and for large deviations.
        ({"scale": 0.94, "power": 0.5}, "standard deviations are off"),
    ],
)
def test_a_regressors_fault_is_named(fault, said):
    data = make_regression_predictions(3000, **fault, random_state=0)
    found = verdict(regression_report(data.y_true, data.y_pred, data.y_std))
    assert found["finding"] == "miscalibrated"
    assert said in found["text"]


def test_the_methods_name_only_what_was_done():
    y, p = exact(20)
    plain = parse(calibration_report(y, p))["methods"]
    full = calibration_report(
        y,
        {"a": p, "b": np.append([np.nan, 0], p[2:])},
        subgroups=p > 0.5,
        groups=np.arange(140) // 2,
        sample_weight=1 + p,
        tolerance=0.1,
        missing="omit",
    )
    for phrase in (
        *("cluster-robust", "sampling weights", "imputed", "subgroups"),
        *("paired", "tolerance", "exactly 0 or 1"),
    ):
        assert phrase in parse(full)["methods"]
        assert phrase not in plain
