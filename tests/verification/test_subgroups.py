import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import stats

from skcalib.datasets import make_binary_predictions, make_multiclass_predictions
from skcalib.verification import calibration_interval, subgroup_calibration


def ends(result):
    return result.value, result.low, result.high


def names(result):
    return [group.name for group in result.subgroups]


def test_calibrated_overall_and_wrong_for_everyone(rng):
    y_proba, sex = rng.uniform(0.2, 0.8, 6000), np.array(["f", "m", "m"] * 2000)
    y_true = rng.random(6000) < y_proba + np.where(sex == "f", 0.16, -0.08)
    result = subgroup_calibration(y_true, y_proba, pd.Series(sex, name="sex"))
    assert result.overall.high < 0.05
    for group, truth in zip(result.subgroups, (0.16, 0.08), strict=True):
        assert group.value == pytest.approx(truth, abs=3 * 0.5 / group.n_rows**0.5)
        assert group.low > truth / 2
        assert group.pvalue < 0.001
    assert result.worst.name == "sex: f"
    assert 'in 2 of 2 subgroups. The worst is "sex: f"' in str(result)
    assert pd.DataFrame(result.subgroups).n_rows.tolist() == [2000, 4000]


def test_each_gets_the_interval_at_a_corrected_level(rng):
    data = make_binary_predictions(2000, slope=0.4, rows_per_group=2, random_state=0)
    site, weights = rng.integers(4, size=2000), rng.integers(0, 5, 2000)
    rows = site == 2
    for simultaneous, level in ((True, 0.975), (False, 0.9)):
        options = {"groups": data.groups, "sample_weight": weights}
        result = subgroup_calibration(
            data.y_true, data.y_proba, site, simultaneous=simultaneous, **options
        )
        alone = calibration_interval(
            data.y_true[rows],
            data.y_proba[rows],
            confidence_level=level,
            **{name: array[rows] for name, array in options.items()},
        )
        assert ends(result.subgroups[2]) == pytest.approx(ends(alone))


def test_the_correction_stops_false_alarms(rng):
    alarms = np.zeros(2)
    for _ in range(30):
        data = make_binary_predictions(1600, random_state=rng)
        arrays = data.y_true, data.y_proba, np.arange(1600) % 16
        for together in (False, True):
            result = subgroup_calibration(*arrays, simultaneous=together)
            alarms[int(together)] += result.worst.miscalibrated
            assert all(g.miscalibrated == (g.pvalue < 0.05) for g in result.subgroups)
    assert alarms[1] <= 4 < 10 <= alarms[0]


def test_a_tiny_noisy_subgroup_is_not_the_worst():
    y_true = [1, 1, 0, 1] + [1] * 600 + [0] * 400
    result = subgroup_calibration(y_true, [0.5] * 1004, ["tiny"] * 4 + ["big"] * 1000)
    assert result.worst.level == "big"


def test_classes_are_columns_and_never_rows_of_a_true_label():
    data = make_multiclass_predictions(3000, n_classes=3, random_state=0)
    y_true = np.array(list("abc"))[data.y_true]
    by_class = subgroup_calibration(y_true, data.y_proba, simultaneous=False)
    alone = calibration_interval(y_true, data.y_proba, kind="binary", pos_label="c")
    assert names(by_class) == ["class: a", "class: b", "class: c"]
    assert ends(by_class.subgroups[2]) == ends(alone)
    predicted = subgroup_calibration(y_true, data.y_proba, "predicted")
    counts = np.bincount(data.y_proba.argmax(axis=1))
    assert [group.n_rows for group in predicted.subgroups] == counts.tolist()
    with pytest.warns(UserWarning, match="repeats y_true"):
        subgroup_calibration(y_true, data.y_proba, data.y_true)


@pytest.mark.parametrize("frame", [dict, pd.DataFrame, pl.DataFrame])
def test_features_bands_and_missing_values(frame):
    data = make_binary_predictions(102, random_state=0)
    features = frame(
        {
            "bmi": [*(np.arange(100) + 0.5), None, None],
            "ward": list(range(34)) * 3,
            "sex": ["f", "m", None] * 34,
        }
    )
    result = subgroup_calibration(data.y_true, data.y_proba, features)
    bands = ["0.5 to 24.5", "25.5 to 49.5", "50.5 to 74.5", "75.5 to 99.5", None]
    assert [group.level for group in result.subgroups[:5]] == bands
    assert [group.n_rows for group in result.subgroups[:5]] == [25, 25, 25, 25, 2]
    assert names(result)[-4:] == ["ward: 33", "sex: f", "sex: m", "sex: missing"]
    assert "2 more subgroups" in str(result)
    cut = subgroup_calibration(data.y_true, data.y_proba, features, n_bands={"ward": 2})
    assert names(cut)[5:7] == ["ward: 0 to 16", "ward: 17 to 33"]


def test_regression_coverage_is_clopper_pearson(rng):
    y_true, site = (
        rng.normal(size=1000) * np.repeat([1, 1.5], 500),
        np.arange(1000) // 500,
    )
    mean, std, half = np.zeros(1000), np.ones(1000), stats.norm.ppf(0.9)
    by_std = subgroup_calibration(y_true, mean, site, y_std=std, interval_level=0.8)
    by_interval = subgroup_calibration(
        y_true,
        subgroups=site,
        y_interval=np.outer(std, [-half, half]),
        interval_level=0.8,
    )
    assert by_std == by_interval
    test = stats.binomtest(int((abs(y_true[500:]) <= half).sum()), 500, 0.8, "less")
    low, high = stats.binomtest(test.k, 500).proportion_ci(0.95)
    worst = by_std.worst
    assert (worst.level, by_std.measure) == (1, "coverage")
    assert ends(worst) == pytest.approx((0.8 - test.k / 500, 0.8 - high, 0.8 - low))
    assert worst.pvalue == pytest.approx(2 * test.pvalue, abs=0)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"y_proba": [0.2, 0.7], "subgroups": "sex"}, "not its name"),
        ({"y_proba": [0.2, 0.7], "subgroups": [1]}, "subgroups has 1"),
        ({"y_proba": [0.2, 0.7], "interval_level": 0.9}, "needs y_std"),
        ({"y_proba": [0.2, 0.7], "subgroups": [1, 2], "n_bands": {"x": 2}}, "n_bands"),
        ({"y_pred": [0.2, 0.7]}, "together with y_std"),
        ({"y_std": [1, 1]}, "needs the predicted means"),
        ({"y_interval": [[0, 1]] * 2}, "needs interval_level"),
        ({"y_pred": [0, 1], "y_std": [1, 1], "pos_label": 1}, "for a regressor"),
    ],
)
def test_unclear_calls_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        subgroup_calibration([0, 1], **options)


def test_the_overall_error_beside_classes_is_marginal():
    data = make_multiclass_predictions(2000, n_classes=4, temperature=2, random_state=0)
    overall = subgroup_calibration(data.y_true, data.y_proba, "class").overall
    marginal = calibration_interval(data.y_true, data.y_proba, kind="marginal")
    assert (overall.value, overall.high) == (marginal.value, marginal.high)


@pytest.mark.parametrize(
    ("values", "cuts", "expected"),
    [
        (
            [44, 45, 64, 65, 65, None],
            [65, 45],
            {"under 45": 1, "45 to 64": 2, "65 or over": 2, None: 1},
        ),
        ([0, 1, 1, 2, 3, 9], (1, 2), {"under 1": 1, "1": 2, "2 or over": 3}),
        (
            np.float32([0.1, 0.7, 0.7, 0.8, 1, 2]),
            np.array([0, 0.7, 1]),
            {"0 to under 0.7": 1, "0.7 to under 1": 3, "1 or over": 2},
        ),
    ],
)
def test_a_cut_point_begins_a_band(values, cuts, expected):
    arrays = [0, 1] * 3, [0.5] * 6
    result = subgroup_calibration(*arrays, {"x": values}, n_bands={"x": cuts})
    assert {group.level: group.n_rows for group in result.subgroups} == expected
    assert result == subgroup_calibration(*arrays, {"x": values}, n_bands=cuts)


@pytest.mark.parametrize(
    ("subgroups", "cuts", "message"),
    [
        (["a", "b"], [1], "does not hold numbers"),
        ([1, 2], [], "cut points for subgroups; got 0"),
        ([1, 2], [np.nan], "A cut point in n_bands must be a number"),
        ([1, 2], ["1"], "A cut point in n_bands must be a number"),
        ({"age": [1, 2], "sex": [0, 1]}, [1], "Name it"),
    ],
)
def test_unclear_cut_points_are_refused(subgroups, cuts, message):
    with pytest.raises(ValueError, match=message):
        subgroup_calibration([0, 1], [0.2, 0.7], subgroups, n_bands=cuts)
