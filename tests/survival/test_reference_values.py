"""Values that R's survival and riskRegression give on four cohorts and on ten rows."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from skcalib import metrics
from skcalib._censoring._predictions import read_risks
from skcalib._measures._assessment import Assessment
from skcalib._measures._table import MEASURES
from skcalib._numerics._binning import bin_column
from skcalib.survival import at_horizon
from skcalib.verification import calibration_interval, compare_models, estimate_measures

COHORTS = {
    "gbsg_cox": ("gbsg_cox", "risk_5y", 1),
    "breast_competing": ("breast_competing", "risk_5y", 1),
    "mgus2_progression": ("mgus2_competing", "risk_progression", 1),
    "mgus2_death": ("mgus2_competing", "risk_death", 2),
}
NAMES = {
    "intercept": "calibration_intercept",
    "slope": "calibration_slope",
    "brier": "brier_score_loss",
    "auc": "roc_auc_score",
}


@pytest.fixture(scope="module")
def values(data_folder):
    return json.loads((data_folder / "validation/values.json").read_text())


@pytest.fixture(params=COHORTS)
def cohort(request, reference, values):
    file, column, cause = COHORTS[request.param]
    table, expected = reference(f"validation/{file}.csv.gz"), values[request.param]

    def outcome(strata):
        follow_up = table["time"], table["event"], expected["horizon"]
        return at_horizon(*follow_up, cause=cause, strata=strata)

    return outcome, table[column].to_numpy(), expected


def with_error(y, risk, name, threshold=None):
    """Return a measure and the root of its rows' squared influences."""
    found = Assessment(read_risks(y, risk), threshold=threshold)
    term = found.term(name)
    if not MEASURES[name].of_curve:
        design = found.known().design
        return term.value, np.linalg.norm(
            design.followed.influence(term.influence, design.positions)
        )
    return term.value, np.linalg.norm(term.influence)


@pytest.mark.parametrize(("strata", "key"), [(1, "marginal"), (5, "quintiles")])
def test_scores_and_fits_with_their_standard_errors(cohort, strata, key):
    outcome, risk, expected = cohort
    wanted = expected["ipcw"][key]
    for short in wanted.keys() - {"log_observed_expected"}:
        threshold = None if short in NAMES else float(short.rpartition("_")[2])
        name, own = NAMES.get(short, "net_benefit"), wanted[short]
        found = with_error(outcome(strata), risk, name, threshold)
        assert_allclose(found, (own["estimate"], own["se"]), rtol=2e-5, atol=1e-8)
        public = estimate_measures(
            outcome(strata), risk, measures=name, threshold=threshold,
            confidence_level=0.95,
        )[name]  # fmt: skip
        assert public.value == pytest.approx(own["estimate"], abs=1e-7)
        if threshold is None or own["estimate"] > 0.01:
            width = own["upper"] - own["lower"]
            assert public.high - public.low == pytest.approx(width, rel=0.06)


def test_the_metrics_give_the_same_values(cohort):
    outcome, risk, expected = cohort
    y, wanted = outcome(1), expected["ipcw"]["marginal"]
    cuts = [entry["threshold"] for entry in expected["net_benefit"]]
    found = [
        metrics.observed_expected_ratio(y, risk),
        metrics.calibration_slope(y, risk),
        metrics.calibration_intercept(y, risk),
        metrics.score_decomposition(y, risk).score,
        metrics.score_decomposition(y, risk).uncertainty,
        *metrics.net_benefit(y, risk, thresholds=cuts),
    ]
    known = [
        expected["observed_expected"],
        *(wanted[short] for short in ("slope", "intercept", "brier")),
        expected["score"]["null_brier"],
    ]
    known = [entry["estimate"] for entry in known]
    assert_allclose(found, known + [e["ipcw"] for e in expected["net_benefit"]], 1e-6)


def test_the_scaled_brier_score_is_the_ipa(cohort):
    outcome, risk, expected = cohort
    found = metrics.scaled_brier_score(outcome(1), risk)
    assert found == pytest.approx(expected["score"]["ipa"], abs=1e-6)


def test_the_ici_is_that_of_lowess_on_pseudo_values(cohort):
    outcome, risk, expected = cohort
    for summary, key in ("mean", "ici"), ("median", "e50"), ("p90", "e90"):
        found = metrics.integrated_calibration_index(outcome(1), risk, summary=summary)
        assert found == pytest.approx(expected["ici_pseudo_lowess"][key], abs=1e-3)


def test_each_fifth_has_its_own_curve(cohort):
    outcome, risk, expected = cohort
    y, within = outcome(5), expected["within_quintiles"]
    bins = bin_column(read_risks(y, risk).judged(), 5, "quantile")
    keys = "n", "mean_risk", "observed", "se"
    assert_allclose(
        np.c_[bins.count, bins.mean_score, bins.event_rate, bins.noise**0.5],
        [[fifth[key] for key in keys] for fifth in expected["quintiles"]],
        rtol=1e-6,
    )
    for debias, key in (False, "plugin"), (True, "debiased"):
        error = metrics.calibration_error(
            y, risk, n_bins=5, debias=debias, squared=True
        )
        assert error == pytest.approx(within[f"squared_error_{key}"], rel=1e-6)
    assert calibration_interval(y, risk, n_bins=5).value ** 2 == pytest.approx(
        max(within["squared_error_debiased"], 0)
    )
    ratio, error = with_error(y, risk, "observed_expected_ratio")
    wanted = within["observed_expected"]
    assert_allclose(
        (ratio, error / ratio), (wanted["estimate"], wanted["se_log"]), 2e-3
    )


def test_the_paired_differences_of_two_models(reference, values):
    table = reference("validation/gbsg_cox.csv.gz")
    y = at_horizon(table["time"], table["event"], 1826.25, strata=1)
    models = {"old": table["risk_5y"], "new": table["risk_5y_pgr"]}
    found = compare_models(y, models, confidence_level=0.95)
    for short in "brier", "auc":
        own = found[NAMES[short]]
        wanted = values["gbsg_cox"]["against_risk_5y_pgr"][f"{short}_difference"]
        assert own.value == pytest.approx(wanted["estimate"], rel=1e-6)
        assert own.high - own.low == pytest.approx(3.92 * wanted["se"], rel=0.04)


def test_follow_up_that_ends_at_the_horizon_changes_nothing(reference):
    table = reference("validation/gbsg_cox.csv.gz")
    time, event, risk = table["time"], table["event"], table["risk_5y"]
    cut = np.minimum(time, 1826.25), event * (time <= 1826.25)
    whole = estimate_measures(at_horizon(time, event, 1826.25), risk)
    assert dict(estimate_measures(at_horizon(*cut, 1826.25), risk)) == dict(whole)


@pytest.mark.parametrize("events", ["any_event", "cause_1"])
@pytest.mark.parametrize("horizon", [4, 5])
def test_ten_rows_with_ties(reference, values, events, horizon):
    table = reference("validation/ties10.csv.gz")
    wanted, risk = values["ties10"][f"{events}_at_{horizon}"], table["risk"]
    status = table["event"] if events == "cause_1" else table["event"] > 0
    y = at_horizon(table["time"], status, horizon, strata=1)
    rows = read_risks(y, risk)
    assert_allclose(rows.censoring_weights, wanted["weights"], 1e-8)
    assert_allclose(rows.judged().events, wanted["pseudo"], 1e-7)
    assert np.std(rows.judged().events) / 10**0.5 == pytest.approx(
        wanted["observed_se"]
    )
    for short in "brier", "auc":
        value, error = with_error(y, risk, NAMES[short])
        assert value == pytest.approx(wanted["score"][short]["estimate"])
        # Score divides by n - 1, and takes ties in G to first order only.
        scale = (10 / 9) ** 0.5
        assert error * scale == pytest.approx(wanted["score"][short]["se"], 0.05, 1e-9)
