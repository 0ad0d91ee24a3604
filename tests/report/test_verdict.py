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
from skcalib.verification import calibration_test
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


@pytest.mark.parametrize(
    ("shift", "opening", "consequence"),
    [
        (
            0.025,
            "Slightly miscalibrated, by about 2.",
            "predicted and 525 occur",
        ),
        (-0.06, "Moderately miscalibrated, by about 5.", "predicted and 440 occur"),
        (0.2, "Severely miscalibrated, by about 20.0", "predicted and 700 occur"),
    ],
)
def test_the_headline_gives_size_and_consequence(shift, opening, consequence):
    headline = verdict(calibration_report(*exact(1200, shift)))["headline"]
    assert headline.startswith(opening)
    assert consequence in headline


def test_a_small_error_is_severe_for_a_rare_event():
    y = np.arange(10_000) < 100
    headline = verdict(calibration_report(y, np.full(10_000, 0.03)))["headline"]
    assert "Severely miscalibrated, by about 2.0 percentage points on a" in headline


def test_a_wrong_slope_is_told_by_the_outer_predictions():
    y, p = exact(400)
    headline = verdict(calibration_report(y, np.where(p < 0.5, 0.1, 0.9)))
    assert "90.0% was predicted and 65.0% observed" in headline["headline"]
    assert "where lowest, 10.0% and 30.0%" in headline["headline"]


def test_net_benefit_is_stated_and_harm_leads():
    y, p = exact(400)
    fair = verdict(calibration_report(y, p, thresholds=0.5))
    # Those at 0.5 to 0.8 are treated: (0 + 0.2 + 0.4 + 0.6) / 7.
    assert "At a threshold of 50%, the net benefit is 0.171" in fair["text"]
    assert "net benefit" not in fair["headline"]
    assert "net benefit" not in verdict(calibration_report(y, p))["text"]
    low = verdict(calibration_report(y, p / 4, thresholds=[0.18, 0.9]))
    assert "At a threshold of 18%, using the model has less" in low["headline"]
    many = verdict(calibration_report(y, p, thresholds=[0.1, 0.4, 0.6, 0.9]))
    assert "at thresholds of 40% and 60%, of the 4 given" in many["text"]


def test_a_clipped_estimate_and_the_smoother_are_named():
    report = calibration_report(*exact(100))
    assert "clipped at 0" in verdict(report)["text"]
    assert "Gaussian kernel" in parse(report)["methods"]
    assert "clipped" not in verdict(calibration_report(*exact(100, 0.2)))["text"]


def test_an_error_that_the_bins_hide_is_bounded_by_the_test():
    report = calibration_report(*exact(200, shift=0.03))
    found, error = (
        verdict(report),
        parse(report)["models"]["model"]["calibration_error"],
    )
    assert found["finding"] == "miscalibrated"
    assert 0 < error["low"] <= error["value"] < 0.03 < error["high"]
    assert found["headline"].startswith("Miscalibrated, by up to")
    assert "clipped at 0, yet" in found["text"]
    assert "(>0 to 0.0" in report.to_text()


def test_the_verdict_is_that_of_the_combined_test():
    seen = set()
    for seed in range(8):
        data = make_binary_predictions(300, intercept=0.3, random_state=seed)
        arrays = data.y_true, data.y_proba
        rejects = calibration_test(*arrays, method="combined").pvalue < 0.05
        report = calibration_report(*arrays)
        assert (verdict(report)["finding"] == "miscalibrated") == rejects
        assert (
            parse(report)["models"]["model"]["calibration_error"]["low"] > 0
        ) == rejects
        seen.add(rejects)
    assert len(seen) == 2


def test_each_flawed_subgroup_is_named_whatever_stands_beside_it(rng):
    (y_high, p), (y_low, _) = exact(200, 0.05), exact(200, -0.05)
    y = np.r_[y_high, y_low]
    features = {
        "sex": np.repeat(["f", "m"], 1400),
        "age": rng.integers(20, 81, 2800),
        "cause": y * rng.integers(1, 4, 2800),
    }
    found = verdict(calibration_report(y, [*p, *p], subgroups=features))
    assert found["headline"].startswith("Miscalibrated in 2 of 63 subgroups")
    assert "too low in “sex: f” (55.0% observed, 50.0% predicted)" in found["text"]
    assert "too high in “sex: m”" in found["text"]
    assert "n_bands={'age': 4}" in found["text"]
    assert "“cause” repeats the outcome" in found["text"]


def test_a_subgroup_of_one_outcome_is_found_and_questioned():
    y, p = exact(100)
    ward = ["a"] * 700 + ["b"] * 15
    found = verdict(
        calibration_report([*y] + [1] * 15, [*p] + [0.2] * 15, subgroups=ward)
    )
    assert "in “b”" in found["headline"]
    assert "All rows have the same outcome in “b”" in found["text"]


def test_with_groups_the_figures_are_said_to_be_for_rows():
    y, p = exact(20)
    said = "for rows, not patients"
    assert said in verdict(calibration_report(y, p, groups=np.arange(140) % 35))["text"]
    assert said not in verdict(calibration_report(y, p))["text"]
    design = {"groups": np.arange(140) % 35, "sample_weight": 1 + np.arange(140) % 3}
    weighted = verdict(calibration_report(y, p, **design))["text"]
    assert said not in weighted
    assert "by the sum of its weights" in weighted


def test_the_subgroup_that_leaves_most_open_is_named():
    y, p = exact(100)
    site = np.where(np.arange(len(y)) % 10, "large", "small")
    text = verdict(calibration_report(y, p, subgroups=site))["text"]
    assert "remain possible, in “small” (70 rows)" in text
