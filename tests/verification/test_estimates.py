"""estimate_measures and compare_models, as their users meet them."""

import math

import numpy as np
import pandas as pd
import pytest
from pytest import approx  # noqa: PT013
from scipy import stats

from skcalib import metrics
from skcalib.datasets import make_binary_predictions
from skcalib.verification import certify, compare_models, estimate_measures

SMOOTH = ["integrated_calibration_index", "smooth_calibration_error"]
DATA = make_binary_predictions(800, slope=0.6, random_state=0)
Y, P, TRUTH = DATA.y_true, DATA.y_proba, DATA.true_proba


def test_against_r(reference):
    table = reference("published/calibrationcurves_test.csv.gz")
    found = estimate_measures(table["y"], table["p"], confidence_level=0.95)
    slope = found["calibration_slope"]
    assert (slope.value, slope.low, slope.high) == approx(
        (0.8228, 0.666, 0.980), abs=1e-3
    )
    assert found["roc_auc_score"].value == approx(0.8142673)
    assert found["integrated_calibration_index"].value == approx(0.04297, abs=1e-3)


def test_a_paired_difference_is_students():
    found = compare_models(Y, {"old": P, "new": TRUTH})["brier_score_loss"]
    paired = stats.ttest_rel((Y - TRUTH) ** 2, (Y - P) ** 2).confidence_interval(0.9)
    assert (found.low, found.high) == approx(paired, abs=1e-4)


def test_it_prints_and_makes_a_data_frame():
    found = estimate_measures(Y, P, groups=np.arange(800) % 12, threshold=0.3)
    assert "90% confidence intervals (800 rows in 12 groups)" in str(found)
    frame = pd.DataFrame(found.values()).set_index("name")
    assert frame.loc["sensitivity", "value"] == approx(np.mean(P[Y == 1] >= 0.3))
    with pytest.raises(TypeError):
        found["log_loss"] = None


def test_what_is_undefined_is_nan_with_its_reason():
    found = estimate_measures([0, 1] * 10, [0] * 20)["observed_expected_ratio"]
    assert math.isnan(found.value)
    assert "every prediction is 0" in str(found)
    with pytest.raises(ValueError, match="0 in every row"):
        metrics.observed_expected_ratio([0, 1], [0, 0])
    certificate = certify([0, 1] * 10, [0] * 20, tolerance=0.1)
    assert math.isnan(certificate.observed_expected_ratio)


def test_text_labels_and_either_column():
    labels = np.where(Y, "died", "lived")
    expected = estimate_measures(Y, P)
    for proba in P, np.column_stack((P, 1 - P)):
        found = estimate_measures(labels, proba, pos_label="died")
        for name, one in expected.items():
            assert (found[name].value, found[name].low) == approx((one.value, one.low))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (
            lambda: estimate_measures(Y, P, measures=["auc"]),
            r"roc_auc_score.*\['auc'\]",
        ),
        (lambda: estimate_measures(Y, P, measures="net_benefit"), "threshold="),
        (lambda: estimate_measures(Y, P, threshold=30), "per cents"),
        (lambda: compare_models(Y, P), "dict of two"),
        (lambda: compare_models(Y, {"a": P, "b": P, "c": P}), "in pairs"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_a_measure_without_a_paired_interval_gets_a_wider_one():
    found = compare_models(Y, {"old": P, "new": TRUTH}, measures=SMOOTH[0])[SMOOTH[0]]
    old, new = (
        estimate_measures(Y, p, confidence_level=0.95)[SMOOTH[0]] for p in (P, TRUTH)
    )
    assert (found.low, found.high) == approx((new.low - old.high, new.high - old.low))
    assert "wider" in found.note


@pytest.mark.parametrize("slope", [1, 0.5])
def test_smooth_intervals_cover_and_see(slope):
    whole = make_binary_predictions(400_000, slope=slope, random_state=1)
    truth = [getattr(metrics, name)(whole.y_true, whole.y_proba) for name in SMOOTH]
    truth, covered, seen = np.multiply(truth, slope != 1), [], []
    for rows in np.arange(40_000).reshape(20, -1):
        found = estimate_measures(
            whole.y_true[rows], whole.y_proba[rows], measures=SMOOTH
        )
        low, high = np.array([(one.low, one.high) for one in found.values()]).T
        covered.append((low <= truth) & (truth <= high))
        seen.append(low > 0)
    assert np.mean(covered, axis=0).min() >= 0.8
    assert np.mean(seen) == approx(float(slope != 1), abs=0.2)
