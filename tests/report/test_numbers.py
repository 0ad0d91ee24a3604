"""The report's numbers against scikit-learn, statsmodels, R and the definitions."""

import numpy as np
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from pytest import approx  # noqa: PT013
from scipy import stats
from scipy.special import expit, logit
from sklearn import metrics as sk
from sklearn.isotonic import IsotonicRegression

from skcalib import metrics
from skcalib.datasets import (
    make_binary_predictions,
    make_multiclass_predictions,
    make_regression_predictions,
)
from skcalib.report import calibration_report, regression_report
from skcalib.verification import calibration_interval
from tests.report.reading import check_estimates, parse

Z = stats.norm.ppf(0.975)


def triple(estimate):
    return estimate["value"], estimate["low"], estimate["high"]


def placements(y, p):
    """Return DeLong's components of the cases and of the controls, from midranks."""
    ranks, cases = stats.rankdata(p), y == 1
    return (
        (ranks[cases] - stats.rankdata(p[cases])) / (~cases).sum(),
        1 - (ranks[~cases] - stats.rankdata(p[~cases])) / cases.sum(),
    )


def delong_error(cases, controls):
    return np.hypot(stats.sem(cases), stats.sem(controls))


def binned_error(y, p):
    edges = np.quantile(p, np.arange(1, 15) / 15, method="inverted_cdf")
    bins, total = edges.searchsorted(p), 0.0
    for rows in (bins == b for b in np.unique(bins)):
        if rows.sum() > 1:
            rate, noise = y[rows].mean(), y[rows].var() / (rows.sum() - 1)
            total += rows.mean() * ((rate - p[rows].mean()) ** 2 - noise)
    return max(total, 0) ** 0.5


def logistic_fit(y, p, slope, **fit):
    inside = (p > 0) & (p < 1)
    y, x, family = y[inside], logit(p[inside]), sm.families.Binomial()
    if slope:
        return sm.GLM(y, sm.add_constant(x), family).fit(**fit)
    return sm.GLM(y, np.ones(len(y)), family, offset=x).fit(**fit)


def slope_is_off(fit):
    return abs(fit.params[1] - 1) / fit.bse[1] > stats.norm.isf(0.025 / 3)


def check_model(found, y, p):
    assert found["n"] == len(y)
    isotonic = sk.brier_score_loss(y, IsotonicRegression().fit_transform(p, y))
    values = {
        "roc_auc_score": sk.roc_auc_score(y, p),
        "brier_score_loss": sk.brier_score_loss(y, p),
        "brier_miscalibration": sk.brier_score_loss(y, p) - isotonic,
        "brier_discrimination": y.var() - isotonic,
        "brier_uncertainty": y.var(),
        "observed_expected_ratio": y.sum() / p.sum(),
        "calibration_error": binned_error(y, p),
    }
    assert {name: found[name]["value"] for name in values} == approx(values, abs=1e-9)

    auc, error = values["roc_auc_score"], delong_error(*placements(y, p))
    ends = expit(logit(auc) + np.array([-Z, Z]) * error / (auc * (1 - auc)))
    assert_allclose(triple(found["roc_auc_score"])[1:], ends, atol=0.1 * error)
    _, low, high = triple(found["brier_score_loss"])
    assert high - low == approx(2 * Z * stats.sem((y - p) ** 2), rel=0.03)

    for name, slope in ("calibration_slope", True), ("calibration_intercept", False):
        if ((p == 0) | (p == 1)).all():
            assert "exactly 0 or 1" in found[name]["reason"]
        else:
            fit = logistic_fit(y, p, slope)
            expected, allowed = (fit.params[-1], *fit.conf_int()[-1]), 1e-4
            if not slope and slope_is_off(logistic_fit(y, p, slope=True)):
                fit = logistic_fit(y, p, slope, cov_type="HC0")
                expected, allowed = (fit.params[0], *fit.conf_int()[0]), fit.bse[0] / 10
            assert found[name]["value"] == approx(expected[0], abs=1e-5)
            assert_allclose(triple(found[name]), expected, atol=allowed)
    if (p == 1 - y).any():
        assert f"in {(p == 1 - y).sum()} row" in found["log_loss"]["reason"]
    else:
        assert found["log_loss"]["value"] == approx(sk.log_loss(y, p))


def test_support2_two_models_by_sex_and_disease(reference):
    table = reference("predictions/support2_six_months.csv.gz")
    names = ["model", "physician"]
    report = parse(
        calibration_report(
            table["alive_6m"],
            {name: table[name] for name in names},
            subgroups=table[["sex", "disease"]],
            missing="omit",
        )
    )
    check_estimates(report)
    assert [report["counts"][n]["missing_prediction"] for n in names] == [1, 1633]
    for name in names:
        rows = table.dropna(subset=name)
        check_model(report["models"][name], *rows[["alive_6m", name]].to_numpy().T)
        assert len(report["subgroups"][name]) == 2 + 8
        for part in report["subgroups"][name]:
            own = rows[rows[part["feature"]] == part["level"]]
            y, p = own[["alive_6m", name]].to_numpy().T
            assert (part["n"], part["n_events"]) == (len(y), y.sum())
            values = {
                "calibration_error": binned_error(y, p),
                "roc_auc_score": sk.roc_auc_score(y, p),
                "observed_expected_ratio": y.sum() / p.sum(),
                "calibration_slope": logistic_fit(y, p, slope=True).params[1],
            }
            assert {key: part[key]["value"] for key in values} == approx(values, 1e-5)

    (pair,) = report["comparisons"]
    y, first, second = table.dropna()[["alive_6m", *names]].to_numpy().T
    assert (pair["model"], pair["reference"], pair["n"]) == (*names[::-1], len(y))
    paired = stats.ttest_rel((y - second) ** 2, (y - first) ** 2).confidence_interval()
    brier = triple(pair["differences"]["brier_score_loss"])
    assert_allclose(brier[1:], paired, atol=1e-5)
    parts = list(map(np.subtract, placements(y, second), placements(y, first)))
    delong = parts[0].mean() + np.array([0, -Z, Z]) * delong_error(*parts)
    assert_allclose(triple(pair["differences"]["roc_auc_score"]), delong, atol=2e-5)


def test_solar_flares_with_empty_columns_gaps_and_a_certain_forecast(reference):
    table = reference("predictions/solar_flares_c1.csv.gz").drop(columns="VALID_DATE")
    y = table.pop("rlz.C1")
    with pytest.raises(ValueError, match=r"Model 'MCEVOL'.* -0\.01 in row"):
        calibration_report(y, dict(table), missing="omit")

    table = table.mask(table == -0.01)
    report = parse(calibration_report(y, dict(table), missing="omit"))
    check_estimates(report)
    empty = [name for name in table if table[name].isna().all()]
    assert len(empty) == 7
    for name, found in report["models"].items():
        kept = table[name].notna()
        assert report["counts"][name]["missing_prediction"] == (~kept).sum()
        if name in empty:
            assert list(found) == list(report["models"]["NOAA"])
            assert (found["n"], found["roc_auc_score"]["value"]) == (0, None)
        else:
            check_model(found, y[kept].to_numpy(), table[name][kept].to_numpy(float))
    assert len(report["comparisons"]) == 18 - 7 - 1
    assert report["verdicts"]["NICT"]["finding"] == "miscalibrated"


def test_slope_and_intercept_have_the_intervals_of_r(reference):
    table = reference("published/calibrationcurves_test.csv.gz")
    found = parse(calibration_report(table["y"], table["p"]))["models"]["p"]
    slope, intercept = found["calibration_slope"], found["calibration_intercept"]
    assert triple(slope) == approx((0.82278, 0.666, 0.980), abs=6e-4)
    assert triple(intercept) == approx((0.22405, 0.003, 0.445), abs=6e-4)


def test_simulated_predictions_with_ties():
    data = make_binary_predictions(1500, slope=0.7, prevalence=0.3, random_state=0)
    y, p = data.y_true, data.y_proba.round(2)
    check_model(parse(calibration_report(y, p))["models"]["model"], y, p)


def test_groups_give_the_cluster_robust_errors_of_statsmodels():
    data = make_binary_predictions(4000, rows_per_group=8, random_state=0)
    y, p, groups = data.y_true, data.y_proba, data.groups
    found = parse(calibration_report(y, p, groups=groups))["models"]["model"]
    robust = {"cov_type": "cluster", "cov_kwds": {"groups": groups}}
    fits = {
        "calibration_slope": logistic_fit(y, p, slope=True, **robust),
        "calibration_intercept": logistic_fit(y, p, slope=False, **robust),
        "brier_score_loss": sm.OLS((y - p) ** 2, np.ones(len(y))).fit(**robust),
    }
    for name, fit in fits.items():
        _, low, high = triple(found[name])
        assert high - low == approx(2 * Z * fit.bse[-1], rel=0.02)
    interval = calibration_interval(y, p, groups=groups, confidence_level=0.95)
    expected = interval.value, interval.low, interval.high
    assert triple(found["calibration_error"]) == approx(expected)


def test_weights_and_thresholds(rng):
    data = make_binary_predictions(800, slope=0.7, random_state=0)
    y, p, w = data.y_true, data.y_proba.round(1), rng.integers(0, 4, 800)
    report = parse(calibration_report(y, p, sample_weight=w, thresholds=[0.3]))
    found, (decision,) = report["models"]["model"], report["thresholds"]["model"]
    assert (found["n"], report["counts"]["model"]["zero_weight"]) == (
        (w > 0).sum(),
        (w == 0).sum(),
    )
    for metric in (
        *(sk.roc_auc_score, sk.brier_score_loss),
        *(metrics.calibration_error, metrics.observed_expected_ratio),
    ):
        assert found[metric.__name__]["value"] == approx(metric(y, p, sample_weight=w))
    tn, fp, fn, tp = sk.confusion_matrix(y, p >= 0.3, sample_weight=w).ravel()
    expected = {
        "flagged": (tp + fp) / w.sum(),
        "sensitivity": tp / (tp + fn),
        "specificity": tn / (tn + fp),
        "positive_predictive_value": tp / (tp + fp),
        "net_benefit": (tp - fp * 3 / 7) / w.sum(),
        "net_benefit_of_all": (tp + fn - (fp + tn) * 3 / 7) / w.sum(),
    }
    assert {key: decision[key]["value"] for key in expected} == approx(expected)


def test_multiclass_values_are_those_of_the_metric_functions():
    data = make_multiclass_predictions(600, n_classes=4, temperature=2, random_state=0)
    y, p = np.array(list("wxyz"))[data.y_true], data.y_proba
    report = parse(calibration_report(y, p))
    found = {k: v["value"] for k, v in report["models"]["model"].items() if k != "n"}
    parts = metrics.score_decomposition(y, p, kind="marginal")
    assert found == approx(
        {
            "accuracy_score": sk.accuracy_score(data.y_true, p.argmax(axis=1)),
            "roc_auc_score": sk.roc_auc_score(y, p, multi_class="ovr"),
            "brier_score_loss": sk.brier_score_loss(y, p),
            "log_loss": sk.log_loss(y, p),
            "brier_miscalibration": 4 * parts.miscalibration,
            "brier_discrimination": 4 * parts.discrimination,
            "brier_uncertainty": 4 * parts.uncertainty,
            "calibration_error": metrics.calibration_error(y, p),
            "marginal_calibration_error": metrics.calibration_error(
                y, p, kind="marginal"
            ),
            "calibration_slope": metrics.calibration_slope(y, p),
            "calibration_intercept": metrics.calibration_intercept(y, p),
            "observed_expected_ratio": metrics.observed_expected_ratio(y, p),
        }
    )
    assert report["models"]["model"]["brier_uncertainty"]["high"] == 0.75  # the truth
    of_y = report["classes"]["model"][2]
    alone = parse(calibration_report(y, p, pos_label="y"))["models"]["model"]
    assert (of_y["level"], of_y["roc_auc_score"]) == ("y", alone["roc_auc_score"])
    check_model(alone, (y == "y") * 1, p[:, 2])


def test_regression_values_are_those_of_the_metric_functions(rng):
    data = make_regression_predictions(600, scale=1.4, random_state=0)
    y, mean, std = arrays = data.y_true, data.y_pred, data.y_std
    w = {"sample_weight": rng.uniform(1, 3, 600)}
    report = parse(regression_report(*arrays, interval_level=0.8, **w))
    found = {k: v["value"] for k, v in report["models"]["model"].items() if k != "n"}
    bounds = np.column_stack(stats.norm.interval(0.8, mean, std))
    own = (
        *(metrics.mean_squared_z_score, metrics.gaussian_crps, metrics.gaussian_nll),
        metrics.coverage_calibration_error,
        metrics.expected_normalized_calibration_error,
    )
    assert found == approx(
        {
            "root_mean_squared_error": sk.root_mean_squared_error(y, mean, **w),
            "mean_absolute_error": sk.mean_absolute_error(y, mean, **w),
            "mean_error": np.average(y - mean, weights=w["sample_weight"]),
            "interval_coverage": metrics.interval_coverage(y, bounds, **w),
            "sharpness": metrics.sharpness(std, **w),
        }
        | {metric.__name__: metric(*arrays, **w) for metric in own}
    )


@pytest.mark.parametrize("n_rows", [20_000, 110_000])  # the second learns from a part
def test_recalibration_gains_what_the_true_probabilities_would(n_rows):
    data = make_binary_predictions(n_rows, slope=0.5, intercept=0.4, random_state=0)
    y, p = data.y_true, data.y_proba
    gain = parse(calibration_report(y, p))["recalibration"]["model"]["brier_score_loss"]
    assert gain["before"] == approx(sk.brier_score_loss(y, p))
    assert gain["after"] == approx(sk.brier_score_loss(y, data.true_proba), abs=2e-4)
    assert gain["change"]["value"] == approx(gain["after"] - gain["before"])


def test_recalibration_is_judged_on_patients_it_has_not_seen(rng):
    # Each patient's rows are copies, so a fit that saw one would know the others.
    p = rng.uniform(0.45, 0.55, 40).repeat(50)
    y, patient = rng.integers(2, size=40).repeat(50), np.arange(40).repeat(50)

    def change(**design):
        gains = parse(calibration_report(y, p, **design))["recalibration"]["model"]
        return gains["brier_score_loss"]["change"]

    assert change()["high"] < 0 <= change(groups=patient)["high"]


@pytest.mark.parametrize(("slope", "is_enough"), [(1, True), (0.5, False)])
def test_each_update_mends_only_what_it_can(slope, is_enough):
    data = make_binary_predictions(6000, slope=slope, intercept=0.6, random_state=0)
    y, p = data.y_true, data.y_proba
    updates = parse(calibration_report(y, p))["updates"]["model"]
    after = {key: own["log_loss"]["after"] for key, own in updates.items()}
    shifted = sm.GLM(y, np.ones(6000), sm.families.Binomial(), offset=logit(p)).fit()
    assert 0 < after["intercept"] + shifted.llf / 6000 < 1e-3  # held out, so worse
    best = approx(sk.log_loss(y, data.true_proba), abs=1e-3)
    assert after["intercept_and_slope"] == best
    assert (after["intercept"] == best) == is_enough


def test_counts_at_a_threshold_and_the_reviewers_measures():
    data = make_binary_predictions(500, slope=0.6, random_state=0)
    y, p = data.y_true, data.y_proba
    report = calibration_report(y, p, thresholds=0.3)
    found = report.to_frames()["thresholds"].set_index("Measure")["model"]
    tn, fp, fn, tp = sk.confusion_matrix(y, p >= 0.3).ravel()
    assert found[:4].tolist() == approx([tp, fp, fn, tn])
    assert found["Negative predictive value"] == approx(tn / (tn + fn))
    assert found["Gain over treating all"] == approx((tn * 3 / 7 - fn) / 500)
    own = parse(report)["models"]["model"]
    assert own["scaled_brier_score"]["value"] == approx(sk.r2_score(y, p))
    assert own["e50"]["value"] < own["e90"]["value"]
