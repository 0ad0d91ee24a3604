"""The sections that appear on request, and what each does to the verdict."""

import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit
from sklearn.linear_model import LogisticRegression

from skcalib.datasets import make_censored_predictions
from skcalib.model_selection import internal_validation
from skcalib.monitoring import CalibrationMonitor
from skcalib.report import calibration_report
from skcalib.verification import find_miscalibrated_segments, pool_sites
from tests.report.reading import Page, check_estimates, parse

N = 2400
_rng = np.random.default_rng(0)
Z, CHANCE = _rng.normal(-1, 1, N), _rng.random(N)
P, Y = expit(Z), expit(Z) > CHANCE
SITE, DAYS = np.arange(N) % 8, np.datetime64("2020-01-01") + np.arange(N)
FEATURES = pd.DataFrame(
    {"a": _rng.integers(2, size=N), "b": _rng.choice(["x", "y"], N)}
)


def shifted(by):
    return P + by * P * (1 - P) > CHANCE


def verdict(content):
    return content["verdicts"]["model"]


def test_sites_that_cancel_reach_the_verdict():
    y = shifted(np.where(SITE % 2, 0.7, -0.7))
    content = parse(calibration_report(y, P, sites=SITE))
    assert verdict(content)["finding"] == "sites"
    found, expected = (
        content["sites"]["model"],
        pool_sites(y, P, SITE, confidence_level=0.95),
    )
    for name, own in found["pooled"].items():
        assert own["prediction_low"] == pytest.approx(expected[name].prediction_low)
        assert found["sites"][3][name]["value"] == expected[name].sites[3].value
    assert found["pooled"][name]["cautious_low"] == expected[name].cautious_low
    assert found["sites"][3]["direction"] == "too low"


def test_a_segment_that_no_single_feature_shows_reaches_the_verdict():
    y = shifted(np.where((FEATURES.a == 1) ^ (FEATURES.b == "x"), 0.9, -0.9))
    content = parse(calibration_report(y, P, subgroups=FEATURES, segments=FEATURES))
    found = content["segments"]["model"]["segments"]
    expected = find_miscalibrated_segments(y, P, FEATURES, confidence_level=0.95)
    assert [one["rule"] for one in found] == [one.rule for one in expected.segments]
    assert verdict(content)["finding"] == "segments"
    assert found[0]["rule"] in verdict(content)["headline"]


def test_periods_and_the_date_of_the_alarm():
    y, mixed = shifted(np.where(np.arange(N) < 1800, 0, 1)), _rng.permutation(N)
    report = calibration_report(y[mixed], P[mixed], dates=DAYS[mixed].astype(str))
    found = parse(report)["periods"]["model"]
    alarm = CalibrationMonitor(planned_rows=N).update(y, P).alarm
    assert found["alarm"]["date"] == str(DAYS[alarm.row]) > str(DAYS[1800])
    assert f"alarm on {DAYS[alarm.row]}" in " ".join(report.to_text().split())
    sums = pd.DataFrame({"y": y, "p": P}).groupby(pd.DatetimeIndex(DAYS).year).sum()
    frame = report.to_frames()["periods"]
    assert frame["Year"].tolist() == list(map(str, sums.index))
    np.testing.assert_allclose(frame["Observed/expected"], sums.y / sums.p)


def test_an_alarm_on_first_rows_says_so():
    # A tenth of the patients have half of the rows, and more events than the others.
    rng = np.random.default_rng(0)
    patient = rng.permutation(np.r_[np.arange(3000), 3000 + np.arange(3000) // 10])
    y = rng.random(6000) < np.where(patient < 3000, 0.1, 0.3)
    days = np.datetime64("2026-01-01") + np.arange(6000) // 20
    risk = rng.uniform(0.19, 0.21, 6000)
    text = " ".join(
        str(calibration_report(y, risk, groups=patient, dates=days)).split()
    )
    assert "No period is shown" in text
    assert "predictions for groups' first rows were too high" in text
    assert "counts only a group's first row" in text
    assert "counted each group's first row" in text
    assert "first row" not in str(calibration_report(y, risk, dates=days))


def test_a_file_sorted_by_its_outcome_raises_no_alarm_and_nothing_is_added():
    order = np.argsort(Y)
    days = DAYS.astype("datetime64[Y]")[order]
    report = calibration_report(Y[order], P[order], dates=days, segments=FEATURES)
    assert verdict(parse(report))["finding"] == "not shown"
    assert "segments" not in report.to_frames()


@pytest.fixture(scope="module")
def development():
    X, y = (
        np.column_stack((Z, np.random.default_rng(1).normal(size=(N, 30))))[:300],
        Y[:300],
    )
    model = LogisticRegression(C=1e6)
    result = internal_validation(model, X, y, cv=5, n_resamples=10, random_state=0)
    return y, model.fit(X, y).predict_proba(X)[:, 1], result


def test_a_models_own_rows_never_read_as_if_nothing_were_shown(development):
    y, p, result = development
    assert verdict(parse(calibration_report(y, p)))["finding"] == "not shown"
    found = verdict(parse(calibration_report(y, p, internal_validation=result)))
    slope = result["calibration_slope"]
    assert (found["finding"], slope.high < 1) == ("overfitted", True)
    assert f"the slope is {slope.value:.2f}" in found["headline"]
    assert "apparent 1.00" in found["headline"]
    X = Z[:300, None]
    result = internal_validation(
        LogisticRegression(), X, y, cv=3, n_resamples=3, random_state=0
    )
    p = LogisticRegression().fit(X, y).predict_proba(X)
    found = verdict(parse(calibration_report(y, p, internal_validation=result)))
    assert found["finding"] == "apparent"
    other = calibration_report(Y, P, internal_validation=result)
    assert verdict(parse(other))["finding"] == "not shown"


def test_all_sections_of_a_censored_outcome_survive_a_pickle(development):
    data = make_censored_predictions(600, random_state=0)
    site = np.where(SITE == 0, None, SITE)[:600]
    report = calibration_report(
        *(data.y_true, data.y_proba),
        sites=site,
        dates=DAYS[:600],
        segments=FEATURES[:600],
        internal_validation={"model": development[2]},
    )
    stored = pickle.loads(pickle.dumps(report))
    check_estimates(content := parse(stored))
    assert content == parse(report)
    assert (
        "The monitor was not run, as some rows are censored."
        in verdict(content)["cautions"]
    )
    sections = [
        attrs["id"] for tag, attrs in Page(stored.to_html()).tags if tag == "section"
    ]
    assert sections[-6:-3] == ["internal_validation", "sites", "periods"]


def test_min_cell_holds_for_sites_periods_segments_and_the_chart():
    ward = np.where(np.arange(N) % 400 == 0, "c", FEATURES.b)
    site, days = np.where(np.arange(N) == 5, 99, SITE), DAYS.copy()
    days[0] = "1999-01-01"
    y = shifted(np.where(FEATURES.b == "x", 1, 0))
    report = calibration_report(
        *(y, P),
        subgroups=ward,
        sites=site,
        dates=days,
        segments=FEATURES,
        thresholds=[0.2, np.sort(P)[-3]],
        min_cell=20,
    )
    frames, content = report.to_frames(), parse(report)
    assert frames["sites"]["Rows"].min() >= 20
    assert "99" not in frames["sites"]["Site"].tolist()
    assert frames["periods"]["Rows"].min() >= 20
    assert "1999" not in report.to_text()
    # Where b is x, less the ward x, there are 3 rows.
    assert content["segments"]["model"]["n_hidden"] > 0
    assert content["study"]["thresholds"] == [0.2]
    history = report._summary.topics[1].watches["model"].history
    assert np.diff(history.rows, prepend=-1).min() >= 20
    assert history.alarm.row in history.rows


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"sites": SITE[:9]}, "sites"),
        ({"dates": ["03/04/2024"] * N}, "text such as 2024-03-31"),
        ({"dates": [None] * N}, "missing in every row"),
        ({"period": "month"}, "needs dates"),
        ({"segments": "age"}, "not a name"),
        ({"internal_validation": {"other": 1}}, "a dict of them by name"),
    ],
)
def test_what_is_refused(options, message):
    with pytest.raises(ValueError, match=message):
        calibration_report(Y, P, **options)
