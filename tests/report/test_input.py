"""Ordinary input in every form, wrong input, and samples that allow little."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skcalib.datasets import make_binary_predictions, make_regression_predictions
from skcalib.report import calibration_report, regression_report
from tests.report.reading import all_estimates, check_estimates, parse

DATA = make_binary_predictions(300, slope=0.6, random_state=0)
Y, P = DATA.y_true, DATA.y_proba


def numbers(report, name="model"):
    content = parse(report)
    found = all_estimates([content["models"][name], content["recalibration"][name]])
    return [entry[key] for entry in found for key in ("value", "low", "high")]


@pytest.mark.parametrize(
    ("y", "p", "options"),
    [
        (Y.tolist(), P.tolist(), {}),
        (Y == 1, P[:, None], {}),
        (Y + 1.0, np.column_stack((1 - P, P)), {}),
        (Y, np.column_stack((P, 1 - P)), {"labels": [1, 0]}),
        (np.where(Y, "ill", "well"), P, {"pos_label": "ill"}),
        (
            pd.Series(Y, np.arange(300)[::-1], "Int64"),
            pd.Series(P, dtype="Float64"),
            {},
        ),
        (pl.Series(Y), pl.Series(P), {}),
        (Y[::-1], P[::-1], {}),
        (Y, P, {"sample_weight": np.full(300, 30_000)}),
        ([*Y, 1], [*P, 0.0], {"sample_weight": [1] * 300 + [0]}),
        ([None, *Y, 1], [0.5, *P, None], {"missing": "omit"}),
        (Y, P, {"groups": np.arange(300)}),
    ],
)
def test_the_same_rows_give_the_same_numbers(y, p, options):
    expected = numbers(calibration_report(Y, P))
    assert numbers(calibration_report(y, p, **options)) == pytest.approx(expected)


def test_float32_is_ordinary():
    found = parse(calibration_report(Y, P.astype(np.float32)))["models"]["model"]
    expected = parse(calibration_report(Y, P))["models"]["model"]
    for name in set(found) - {"n"}:
        assert found[name] == pytest.approx(expected[name], abs=1e-5)


def test_missing_rows_are_counted_per_model_and_comparisons_share_rows():
    y, a, b = np.where(Y, "ill", "well").astype(object), P.copy(), P**2
    y[:5], a[3:20], b[10:50] = None, np.nan, np.nan
    site = np.array(["A", "B", None] * 100)
    given_a = a.copy()
    report = parse(
        calibration_report(
            y,
            {"a": a, "b": b},
            subgroups={"site": site},
            pos_label="ill",
            missing="omit",
        )
    )
    np.testing.assert_array_equal(a, given_a)
    keys = "n", "missing_outcome", "missing_prediction"
    counts = {
        name: [own[key] for key in keys] for name, own in report["counts"].items()
    }
    assert counts == {"a": [280, 5, 15], "b": [255, 5, 40]}
    levels = {part["level"]: part["n"] for part in report["subgroups"]["a"]}
    assert levels == {"A": 93, "B": 93, None: 94}
    shared = parse(calibration_report(Y[50:], {"a": a[50:], "b": b[50:]}))
    assert report["comparisons"] == shared["comparisons"]


def test_models_share_the_bands_of_a_numeric_subgroup():
    age, gappy = np.linspace(20, 80, 300), np.where(np.arange(300) < 50, np.nan, P)
    report = parse(
        calibration_report(
            Y, {"a": P, "b": gappy}, subgroups={"age": age}, n_bands=3, missing="omit"
        )
    )
    a, b = ({p["level"]: p["n"] for p in own} for own in report["subgroups"].values())
    assert list(a) == list(b)
    assert (list(a.values()), list(b.values())) == ([100] * 3, [50, 100, 100])


def test_models_without_shared_rows_are_not_compared():
    early = np.arange(300) < 150
    models = {"a": np.where(early, P, np.nan), "b": np.where(early, np.nan, P)}
    report = calibration_report(Y, models, missing="omit", thresholds=0.2)
    check_estimates(parse(report))
    assert "share no rows" in parse(report)["comparisons"][0]["verdict"]


@pytest.mark.parametrize(
    ("y", "p", "options", "message"),
    [
        ([0, 1], [0.1, np.nan], {}, r'y_proba .* row 1\. Pass missing="omit"'),
        ([0, None], [0.1, 0.2], {}, r'y_true .* row 1\. Pass missing="omit"'),
        ([None, None], [0.1, 0.2], {"missing": "omit"}, "missing in every row"),
        ([None, 0, 1], {"a": [0.1, None, 57]}, {"missing": "omit"}, "'a'.*57 in row 2"),
        ([0, 1], {"a": [0.1]}, {}, "'a'.* 2 rows but y_proba has 1"),
        ([0, 1], {}, {}, "empty dict"),
        ([0, 1], {1: [0, 1], "1": [0, 1]}, {}, "two models '1'"),
        ([0, 1], {"a": [0, 1], "b": np.eye(3)[:2]}, {}, "different classes"),
        (["a", "b"], [0.1, 0.2], {}, "pos_label"),
        ([0, 1, 2], np.eye(3), {"thresholds": 0.1}, "thresholds need one event"),
        ([0, 1], [0.1, 0.2], {"thresholds": [10]}, "thresholds must lie"),
        ([0, 1], [0.1, 0.2], {"confidence_level": 95}, "confidence_level"),
        ([0, 1], [0.1, 0.2], {"tolerance": 5}, "tolerance"),
        ([0, 1], [0.1, 0.2], {"missing": "drop"}, "missing must be"),
        ([0, 1], [0.1, 0.2], {"subgroups": ["a"]}, "subgroups has 1"),
        ([0, 1], [0.1, 0.2], {"subgroups": "sex"}, "subgroups must be an array"),
        ([0, 1], [0.1, 0.2], {"groups": [1, None]}, "groups has a missing"),
    ],
)
def test_wrong_input_is_refused(y, p, options, message):
    with pytest.raises(ValueError, match=message):
        calibration_report(y, p, **options)


@pytest.mark.parametrize(
    ("y", "p", "measure", "reason"),
    [
        (Y, P.round(), "calibration_slope", "exactly 0 or 1"),
        (Y, P.round(), "log_loss", "Infinite"),
        (0 * Y, P, "roc_auc_score", "same outcome"),
        (0 * Y, P, "calibration_intercept", "same outcome"),
        (Y, 0 * P, "observed_expected_ratio", "every prediction is 0"),
        (Y, 0 * P + 0.3, "calibration_slope", "all the same"),
        (Y, 0.2 + Y / 2, "calibration_slope", "separates"),
        ([1], [0.3], "calibration_error", "two independent"),
        (Y, P * np.nan, "brier_score_loss", "No row"),
    ],
)
def test_an_undefined_measure_says_why(y, p, measure, reason):
    report = calibration_report(y, p, missing="omit")
    found = parse(report)["models"]["model"][measure]
    assert found["value"] is None
    assert reason in found["reason"]
    assert reason in " ".join(report.to_text().split())


def test_a_perfect_ranking_keeps_its_uncertainty():
    y = [0] * 20 + [1] * 5
    auc = parse(calibration_report(y, np.linspace(0.1, 0.9, 25)))["models"]["model"]
    expected = {"value": 1, "low": 0.025 ** (1 / 5), "high": 1}
    assert auc["roc_auc_score"] == pytest.approx(expected)


def test_a_fit_that_does_not_converge_gives_no_number():
    report = calibration_report([1, 1, 1, 0, 0], [1e-300] * 3 + [0.5] * 2)
    found = parse(report)["models"]["model"]["calibration_intercept"]
    assert found["value"] is None
    assert "too extreme" in found["reason"]


def test_a_small_subgroup_is_not_cut_into_single_rows():
    y, p = [*Y, *[1] * 12], [*P, *np.linspace(0.05, 0.15, 12)]
    report = calibration_report(y, p, subgroups=["large"] * 300 + ["small"] * 12)
    small = parse(report)["subgroups"]["model"][1]
    assert small["miscalibrated"]
    assert small["calibration_error"]["value"] == pytest.approx(0.9)


def test_no_events_leave_room_for_some():
    found = parse(calibration_report([0] * 100, [0.01] * 100))["models"]["model"]
    expected = {"value": 0, "low": 0, "high": (1 - 0.025**0.01) / 0.01}
    assert found["observed_expected_ratio"] == pytest.approx(expected)


def test_a_deviation_of_zero_costs_only_the_measures_that_divide_by_it():
    data = make_regression_predictions(200, random_state=0)
    std = np.append([0, np.nan], data.y_std[2:])
    report = regression_report(data.y_true, data.y_pred, std, missing="omit")
    found = parse(report)["models"]["model"]
    undefined = {name for name in found if name != "n" and not found[name]["value"]}
    assert (found["n"], undefined) == (
        199,
        {
            "mean_squared_z_score",
            "gaussian_nll",
            "expected_normalized_calibration_error",
        },
    )


def test_progress_names_each_stage():
    stages = []
    calibration_report(Y, {"a": P, "b": P}, subgroups=P > 0.5, progress=stages.append)
    of_a = ["a: measures", "a: curves", "a: recalibration", "a: subgroups"]
    assert (stages[:4], stages[-1]) == (of_a, "comparisons")


EDGES = [0.0, 1.0, 0.5, 1e-300, 1e-20, 1 - 1e-16, np.nan]


@st.composite
def samples(draw, outcome, *predictions):
    n_rows = draw(st.sampled_from([1, 2, 5, 12, 40]))

    def column(values):
        # Drawing rows from a few values makes ties and constant columns common.
        pool = draw(
            st.lists(values, min_size=1, max_size=draw(st.sampled_from([2, 9])))
        )
        return np.random.default_rng(draw(st.integers(0, 99))).choice(pool, n_rows)

    options = {"missing": "omit", "tolerance": 0.1}
    if draw(st.booleans()):
        options["groups"] = column(st.integers(0, 20))
    if draw(st.booleans()):
        weights = column(st.sampled_from([0, 1e-9, 1, 2, 30_000]))
        options["sample_weight"] = np.append(1, weights[1:])
    if draw(st.booleans()):
        options["subgroups"] = column(st.sampled_from([1.0, 2.0, np.nan]))
    return column(outcome), [column(values) for values in predictions], options


def check_report(report):
    check_estimates(parse(report))
    words = set(report.to_text().lower().replace("(", " ").split())
    assert not words & {"nan", "inf", "-inf", "nan%", "inf%"}


PROBA = st.sampled_from(EDGES) | st.floats(0, 1)


@settings(max_examples=40)
@given(samples(st.integers(0, 1), PROBA, PROBA))
@example((np.array([0, 1]), [np.full(2, np.nan)] * 2, {"missing": "omit"}))
def test_any_binary_sample_gets_a_report(sample):
    y, (a, b), options = sample
    check_report(
        calibration_report(y, {"a": a, "b": b}, thresholds=[0, 0.5], **options)
    )


@settings(max_examples=40)
@given(samples(st.integers(0, 2), PROBA, PROBA))
def test_any_multiclass_sample_gets_a_report(sample):
    y, (a, b), options = sample
    proba = np.column_stack((a, (1 - a) * b, (1 - a) * (1 - b)))
    models = {"a": proba, "b": proba[:, ::-1]}
    check_report(calibration_report(y, models, labels=[0, 1, 2], **options))


@settings(max_examples=40)
@given(samples(st.floats(-1e9, 1e9), st.floats(-9, 9), PROBA))
def test_any_regression_sample_gets_a_report(sample):
    y, (mean, std), options = sample
    check_report(regression_report(y, {"a": mean, "b": y}, std, **options))
