"""Subgroups and reports on censored outcomes."""

import json
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcalib import metrics
from skcalib.datasets import make_censored_predictions
from skcalib.report import calibration_report
from skcalib.survival import at_horizon
from skcalib.verification import compare_models, estimate_measures, subgroup_calibration

DATA = make_censored_predictions(
    1500, competing=0.2, censoring_hazard_ratio=1.4, random_state=2
)
Y, RISK = DATA.y_true, DATA.y_proba


def content(*given, **options):
    return json.loads(calibration_report(*given, **options).to_json())


def test_the_report_states_the_follow_up_and_the_assumption():
    report = calibration_report(Y, RISK, thresholds=0.3)
    found, text = json.loads(report.to_json()), " ".join(report.to_text().split())
    early = DATA.event[DATA.time < 5]
    own = found["follow_up"]["model"]
    counts = [own[key] for key in ("n_censored", "n_events", "n_competing")]
    assert counts == np.bincount(early).tolist()
    assert own["n_event_free"] == 1500 - len(early)
    assert found["study"]["horizon"] == 5
    for words in (
        *("Largest", "assume that within each of 9 bands", "cumulative incidences"),
        "inverse probability of censoring weights",
    ):
        assert words in text
    wanted = estimate_measures(Y, RISK, confidence_level=0.95)
    for name in "calibration_slope", "roc_auc_score", "observed_expected_ratio":
        given = found["models"]["model"][name]
        assert (given["low"], given["high"]) == pytest.approx(
            (wanted[name].low, wanted[name].high)
        )
    assert (
        "Observed risk by the horizon" in pickle.loads(pickle.dumps(report)).to_html()
    )


def test_dropping_the_censored_gives_the_false_verdict_that_we_avoid(reference):
    table = reference("validation/gbsg_cox.csv.gz")
    y, risk = at_horizon(table["time"], table["event"], 1826.25), table["risk_5y"]
    found = content(y, risk)
    assert found["verdicts"]["risk_5y"]["finding"] in ("not shown", "doubtful")
    assert found["follow_up"]["risk_5y"]["median"] == 1645  # 4.5 years, as published
    known = (table["event"] == 1) | (table["time"] >= 1826.25)
    dropped = content(y[known], risk[known])
    assert dropped["verdicts"]["risk_5y"]["finding"] == "miscalibrated"


def test_without_censoring_the_numbers_are_those_of_labels():
    data = make_censored_predictions(500, censored=0, competing=0.3, random_state=0)
    options = {"thresholds": 0.2, "subgroups": np.arange(500) % 2}
    found = content(data.y_true, data.y_proba, **options)
    wanted = content(data.y_uncensored, data.y_proba, **options)
    for key in "models", "thresholds", "subgroups", "recalibration", "curves":
        assert found[key] == wanted[key]
    assert "censoring" not in found["methods"]


def test_compared_models_share_their_strata():
    models = {"old": RISK, "new": np.sqrt(RISK * RISK[::-1])}
    found, wanted = content(Y, models), compare_models(Y, models)
    assert found["counts"]["old"]["observed"] == found["counts"]["new"]["observed"]
    for name, difference in found["comparisons"][0]["differences"].items():
        assert difference["value"] == pytest.approx(wanted[name].value)
    scores = [found["models"][name]["brier_score_loss"]["value"] for name in models]
    assert scores[1] - scores[0] == pytest.approx(wanted["brier_score_loss"].value)


def test_missing_predictions_groups_and_weights(rng):
    weights, gaps = rng.integers(0, 3, 1500), rng.random(1500) < 0.1
    models = {"all": RISK, "most": np.where(gaps, np.nan, RISK)}
    design = {"sample_weight": weights, "groups": np.arange(1500) // 2}
    found = content(Y, models, missing="omit", **design)["models"]["most"]
    own = {key: values[~gaps] for key, values in design.items()}
    wanted = estimate_measures(Y[~gaps], RISK[~gaps], confidence_level=0.95, **own)
    assert found["calibration_slope"]["low"] == pytest.approx(
        wanted["calibration_slope"].low
    )


def test_probabilities_of_survival_are_named_in_the_page():
    with pytest.warns(UserWarning, match="probability of survival"):
        text = " ".join(calibration_report(Y, 1 - RISK).to_text().split())
    assert "They look like probabilities of survival" in text


def test_each_subgroup_has_its_own_censoring():
    sites = [
        make_censored_predictions(
            3000, censored=lost, intercept=shift, random_state=seed
        )
        for seed, (lost, shift) in enumerate([(0.02, 0), (0.7, 0), (0.4, 0.6)])
    ]
    time, event, risk = (
        np.concatenate([getattr(site, name) for site in sites])
        for name in ("time", "event", "y_proba")
    )
    found = subgroup_calibration(
        at_horizon(time, event, 5), risk, np.repeat([*"abc"], 3000)
    )
    assert [group.direction for group in found.subgroups] == [None, None, "too low"]
    assert_allclose(
        [group.observed / group.expected for group in found.subgroups],
        [metrics.observed_expected_ratio(site.y_true, site.y_proba) for site in sites],
    )


@pytest.mark.parametrize("last", [0, 1])
def test_a_subgroup_that_is_not_followed_is_not_judged(last):
    """Its curve is undefined, or else falls to 0 if its last row has the event."""
    late = np.arange(1500) < 300
    end = np.where(late, np.linspace(0, 10, 1500), np.inf)
    time, event = np.minimum(DATA.time, end), DATA.event * (DATA.time <= end)
    event[time[late].argmax()] = last
    y, site = at_horizon(time, event, 5), np.where(late, "late", "early")
    found = subgroup_calibration(y, RISK, site)
    assert found.worst.level == "early"
    assert np.isnan(found.subgroups[1].observed)
    assert "not followed" in str(found)
    report = calibration_report(y, RISK, subgroups=site)
    assert "nobody is followed to the horizon" in report.to_html()
    assert json.loads(report.to_json())["subgroups"]["model"][1]["observed"] is None


def test_the_status_is_no_subgroup():
    with pytest.warns(UserWarning, match="repeats y_true"):
        subgroup_calibration(Y, RISK, DATA.event)
    with pytest.raises(ValueError, match="not for a censored outcome"):
        subgroup_calibration(Y, RISK)
