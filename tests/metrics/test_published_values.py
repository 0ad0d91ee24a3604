import numpy as np
import pytest

from skcalib import metrics
from skcalib._inputs._predictions import read_predictions
from skcalib._measures._line_fit import (
    fit_slope,
    on_logit_scale,
)
from skcalib.verification import estimate_measures


def logits_of(y_true, y_proba):
    return on_logit_scale(next(read_predictions(y_true, y_proba).columns()), None)[0]


@pytest.mark.parametrize(
    ("metric", "value", "tolerance"),
    [
        (metrics.smooth_calibration_error, 0.0398, 5e-5),
        (metrics.uncertainty_calibration_error, 0.0363854, 1e-7),
        (metrics.variation_calibration_error, 0.0670482, 1e-7),
    ],
)
def test_cifar10(reference, metric, value, tolerance):
    data = reference("predictions/cifar10_vgg16.npz")
    assert metric(data["labels"], data["probs"]) == pytest.approx(value, abs=tolerance)


def test_imagenet(reference):
    table = reference("predictions/top1_imagenet_resnet34.csv.gz")
    right, confidence = table.true_label == table.pred_label, table.confidence
    error = metrics.smooth_calibration_error(right, confidence)
    assert error == pytest.approx(0.0779, abs=5e-5)
    slope = metrics.calibration_slope(right, confidence)
    assert slope == pytest.approx(1.0707236, abs=1e-7)
    line = fit_slope(logits_of(right, confidence))
    assert line.intercept == pytest.approx(0.5323361, abs=1e-7)


def test_solar_flares(reference):
    table = reference("predictions/solar_flares_c1.csv.gz")
    error = metrics.smooth_calibration_error(table["rlz.C1"], table["DAFFS"])
    assert error == pytest.approx(0.0674, abs=5e-5)


def test_val_prob_in_r(reference):
    table = reference("published/calibrationcurves_test.csv.gz")
    y, p = table.y, table.p
    assert metrics.score_decomposition(y, p).score == pytest.approx(0.1770334, abs=1e-7)
    assert metrics.calibration_slope(y, p) == pytest.approx(0.8227830, abs=1e-7)
    assert metrics.calibration_intercept(y, p) == pytest.approx(0.2240468, abs=1e-7)

    assert fit_slope(logits_of(y, p)).intercept == pytest.approx(0.2075182, abs=1e-7)
    found = estimate_measures(y, p, confidence_level=0.95)
    for name, bounds in ("slope", [0.666, 0.980]), ("intercept", [0.003, 0.445]):
        line = found[f"calibration_{name}"]
        assert [line.low, line.high] == pytest.approx(bounds, abs=5e-4)


@pytest.mark.parametrize(
    ("summary", "value"), [("mean", 0.04297), ("p90", 0.07335), ("max", 0.07714)]
)
def test_lowess_in_r(reference, summary, value):
    table = reference("published/calibrationcurves_test.csv.gz")
    index = metrics.integrated_calibration_index(table.y, table.p, summary=summary)
    # One more row in R's window moves its maximum by 0.3%.
    assert index == pytest.approx(value, rel=0.01)


@pytest.mark.parametrize(
    ("forecast", "score", "miscalibration", "discrimination"),
    [
        ("Logistic", 0.206, 0.0171, 0.0555),
        ("EMOS", 0.232, 0.0183, 0.0305),
        ("ENS", 0.266, 0.0661, 0.0441),
        ("EPC", 0.234, 0.0223, 0.0323),
    ],
)
def test_rain_in_niamey(reference, forecast, score, miscalibration, discrimination):
    table = reference("published/precip_niamey_2016.csv.gz")
    parts = metrics.score_decomposition(table.obs, table[forecast])
    assert round(parts.score, 3) == score
    assert round(parts.miscalibration, 4) == miscalibration
    assert round(parts.discrimination, 4) == discrimination
    assert round(parts.uncertainty, 3) == 0.244


def test_decision_curve(reference):
    table = reference("published/dcurves_df_binary.csv.gz")
    thresholds = [0.05, 0.1, 0.2]
    model, everyone = (
        metrics.net_benefit(table.cancer, risk, thresholds=thresholds)
        for risk in (table.cancerpredmarker, np.ones(len(table)))
    )
    assert model == pytest.approx([0.1055439, 0.0874074, 0.0673333], abs=1e-7)
    assert everyone == pytest.approx([0.0947, 0.0444, -0.075], abs=5e-5)
