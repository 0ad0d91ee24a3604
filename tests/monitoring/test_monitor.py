"""The monitor against its definition, and as a stream."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit, logit

from skcalib.monitoring import CalibrationMonitor
from skcalib.monitoring._alternatives import ALTERNATIVES
from skcalib.survival import at_horizon


def stream(n_rows, seed=0, *, start=0, shift=0.0, slope=1.0, only=True):
    rng = np.random.default_rng(seed)
    z = rng.normal(-1.5, 1.2, n_rows)
    truth = np.where((np.arange(n_rows) >= start) & only, shift + slope * z, z)
    return (rng.random(n_rows) < expit(truth)).astype(int), expit(z)


def assert_same(found, expected):
    assert found.alarms == expected.alarms
    assert (found.evidence, str(found)) == (expected.evidence, str(expected))
    a, b = found.history(), expected.history()
    assert list(a.subgroups) == list(b.subgroups)
    assert_array_equal(
        [a.overall, *a.subgroups.values()], [b.overall, *b.subgroups.values()]
    )


@pytest.mark.parametrize("tolerance", [1.0, 1.3])
def test_evidence_is_the_mean_likelihood_ratio_over_starts(tolerance):
    y, p = stream(60, shift=1)
    offset, slope, prior = ALTERNATIVES[:, :, None]
    move = offset + slope * logit(p)
    null = logit(p) + np.sign(move) * np.log(tolerance)
    ratios = expit((2 * y - 1) * (null + move)) / expit((2 * y - 1) * null)
    expected = [
        sum(ratios[:, s:t].prod(axis=1) @ prior[:, 0] for s in range(t)) + 100 - t
        for t in range(1, 61)
    ]
    monitor = CalibrationMonitor(planned_rows=100, tolerance=tolerance).update(y, p)
    assert_allclose(monitor.history().overall * 100, expected, rtol=1e-12)
    assert monitor.evidence * 100 == pytest.approx(expected[-1], rel=1e-12)


@pytest.mark.parametrize("p", [0, 1e-9, 0.03, 0.5, 0.999, 1])
@pytest.mark.parametrize("odds_ratio", [1 / 1.2, 1, 1.2])
def test_a_row_within_the_tolerance_adds_no_evidence_on_average(p, odds_ratio):
    before = CalibrationMonitor(planned_rows=200, tolerance=1.2)
    before.update(*stream(100, shift=1))
    after = [copy.copy(before).update([y], [p]).evidence for y in (0, 1)]
    risk = p * odds_ratio / (p * odds_ratio + 1 - p)
    assert np.dot([1 - risk, risk], after) <= before.evidence * (1 + 1e-12)


@pytest.mark.parametrize(
    ("tolerance", "keywords"),
    [
        (1.0, {}),
        (1.2, {}),
        (1.0, {"subgroups": np.arange(2000) // 20}),
        (1.0, {"subgroups": {"a": np.arange(2000) % 2, "b": np.arange(2000) % 3}}),
    ],
)
def test_false_alarms_stay_under_their_rate(tolerance, keywords):
    options = {"false_alarm_rate": 0.2, "planned_rows": 2000, "tolerance": tolerance}
    runs = (stream(2000, seed, shift=np.log(tolerance)) for seed in range(200))
    monitors = [CalibrationMonitor(**options).update(*run, **keywords) for run in runs]
    assert 0.02 < np.mean([each.alarm is not None for each in monitors]) < 0.22


@pytest.mark.parametrize(
    ("change", "most", "direction"),
    [
        ({"shift": 0.5}, 480, "too low"),
        ({"shift": -0.7}, 480, "too high"),
        ({"slope": 0.7}, 720, "too extreme"),
        ({"slope": 1.8}, 480, "too moderate"),
    ],
)
def test_delay_start_and_direction(change, most, direction):
    runs = (stream(4000, seed, start=1000, **change) for seed in range(200))
    options = {"planned_rows": 20_000, "tolerance": 1}
    alarms = [CalibrationMonitor(**options).update(*run).alarm for run in runs]
    assert np.median([alarm.row for alarm in alarms]) - 1000 < most
    assert np.median([abs(alarm.change_row - 1000) for alarm in alarms]) < most / 4
    assert np.mean([alarm.direction == direction for alarm in alarms]) > 0.5


@pytest.mark.parametrize("shift", [2, 4])
def test_a_shift_beyond_the_grid_is_not_called_a_slope(shift):
    runs = (stream(300, seed, shift=shift) for seed in range(50))
    said = [CalibrationMonitor().update(*run).alarm.direction for run in runs]
    assert said.count("too low") > 40


def test_an_alarm_names_a_late_subgroup_and_counts_its_events():
    row = np.arange(9000)
    site = np.where((row > 5000) & (row % 10 == 0), "new", np.where(row % 2, "a", "b"))
    y, p = stream(9000, shift=1.5, only=site == "new")
    frame = pd.DataFrame({"sex": row % 3, "site": site})
    alarm = CalibrationMonitor().update(y, p, subgroups=frame).alarm
    assert (alarm.feature, alarm.subgroup) == ("site", "new")
    since = (site == "new") & (row >= alarm.change_row) & (row <= alarm.row)
    assert alarm.observed == y[since].sum()
    assert alarm.expected == pytest.approx(p[since].sum())
    assert "in site = 'new' have been too low" in str(alarm)
    gaps = np.where(site == "new", None, site)
    assert (
        CalibrationMonitor().update(y, p, subgroups=gaps).alarm.subgroup == "(missing)"
    )


@settings(max_examples=12, derandomize=True, deadline=None)
@given(st.lists(st.integers(0, 3000), max_size=8), st.booleans())
def test_batches_and_pickles_change_nothing(cuts, grouped):
    rng = np.random.default_rng(0)
    y, p = stream(3000, start=900, shift=2)
    y = np.where(rng.random(3000) < 0.1, np.nan, y)
    columns = {"subgroups": rng.integers(1 + np.arange(3000) // 800).astype(str)}
    if grouped:
        columns["groups"] = rng.integers(400, size=3000)
    whole, monitor = CalibrationMonitor().update(y, p, **columns), CalibrationMonitor()
    for rows in np.split(np.arange(3000), sorted([1, 2, *cuts])):
        monitor.update(y[rows], p[rows], **{k: v[rows] for k, v in columns.items()})
        monitor = pickle.loads(pickle.dumps(monitor))
    assert len(whole.alarms) > 1
    assert_same(monitor, whole)


def test_memory_is_bounded(monkeypatch):
    monkeypatch.setattr("skcalib.monitoring._tracks.MOST_PATIENTS", 100)
    monitor, sizes = CalibrationMonitor(), []
    for first in range(1000, 41_000, 4000):
        patients = first + np.arange(4000)
        monitor.update(*stream(4000, first), subgroups=patients % 3, groups=patients)
        sizes.append(len(pickle.dumps(monitor)))
    assert np.ptp(sizes) < 100
    assert len(monitor.history().rows) <= 512


@pytest.mark.parametrize(
    "container",
    [
        list,
        lambda y: np.array(y, float),
        lambda y: pd.Series(y, dtype="Int8"),
        lambda y: pd.Series(y, dtype="boolean"),
        pl.Series,
    ],
)
def test_unknown_outcomes_are_skipped_and_counted(container):
    y, p = stream(900, shift=1.2)
    known = np.flatnonzero(np.arange(900) % 3)
    gappy = container([label if i % 3 else None for i, label in enumerate(y.tolist())])
    found = CalibrationMonitor().update(gappy, p)
    expected = CalibrationMonitor().update(y[known], p[known])
    assert (found.n_rows, found.n_unknown) == (900, 300)
    assert found.evidence == expected.evidence
    assert found.alarm.row == known[expected.alarm.row]
    assert found.update([None], [0.5]).n_unknown == 301


@pytest.mark.parametrize("adjacent", [True, False])
def test_copies_of_a_patient_raise_no_alarm_but_a_change_does(adjacent):
    def share_of_alarms(shift, grouped):
        alarms = []
        for seed in range(30):
            rng = np.random.default_rng(seed)
            patients = np.arange(6000) // 10
            patients = patients if adjacent else rng.permutation(patients)
            z, luck = rng.normal(-1, 1, 600)[patients], rng.random(600)[patients]
            y = luck < expit(z + shift * (np.arange(6000) > 3500))
            monitor = CalibrationMonitor(planned_rows=6000, tolerance=1)
            monitor.update(y, expit(z), groups=patients if grouped else None)
            assert monitor.n_repeated == 5400 * grouped
            alarms.append(monitor.alarm is not None)
        return np.mean(alarms)

    assert share_of_alarms(0, grouped=False) > 0.3
    assert share_of_alarms(0, grouped=True) <= 0.1
    assert share_of_alarms(1.2, grouped=True) > 0.9


def test_past_the_plan_it_warns_once_and_stays_sensitive():
    y, p = stream(5000, start=4000, shift=1)
    monitor = CalibrationMonitor(planned_rows=2000).update(y[:2000], p[:2000])
    assert monitor.false_alarm_bound == 0.05
    with pytest.warns(UserWarning, match="past its planned_rows=2,000.*now 0.075"):
        monitor.update(y[2000:3000], p[2000:3000])
    assert 4000 < monitor.update(y[3000:], p[3000:]).alarm.row < 4400
    assert "now 0.125" in str(monitor)


def test_certain_predictions():
    right = CalibrationMonitor().update([0, 1] * 500, [0.0, 1.0] * 500)
    assert right.evidence == pytest.approx(1)
    assert right.update([1], [0.0]).alarm is None
    wrong = CalibrationMonitor().update([1, 0] * 5000, [0.0, 1.0] * 5000)
    assert wrong.alarm.row < 10
    assert wrong.alarm.direction == "too extreme"
    assert np.isfinite(wrong.evidence)


def test_labels_keep_their_meaning_in_batches_of_one_row():
    y, p = stream(40, shift=2)
    y[:2] = 0, 1
    both, words = np.column_stack((1 - p, p)), np.array(["well", "ill"])[y]
    three = np.column_stack((p, (1 - p) / 2, (1 - p) / 2))
    for labels, proba, options in [
        (y + 1, p, {}),
        (y + 1, both, {}),
        (words, p, {"pos_label": "ill"}),
        (words, pd.DataFrame(both, columns=["well", "ill"]), {"pos_label": "ill"}),
        (words, three, {"pos_label": "ill", "labels": ["ill", "well", "gone"]}),
    ]:
        monitor = CalibrationMonitor(**options).update(labels[:2], proba[:2])
        for row in range(2, 40):
            monitor.update(labels[row : row + 1], proba[row : row + 1])
        assert_same(monitor, CalibrationMonitor().update(y, p))


def test_many_classes_are_watched_by_their_top_label():
    rng = np.random.default_rng(0)
    proba, y = rng.dirichlet(np.ones(4), 500), rng.integers(4, size=500)
    top = CalibrationMonitor().update(proba.argmax(axis=1) == y, proba.max(axis=1))
    assert_same(CalibrationMonitor().update(y, proba), top)


@pytest.mark.parametrize(
    ("y", "p", "keywords", "message"),
    [
        ([None, 1], [0.5, 1.5], {}, "1.5 in row 1"),
        ([1, 2], [0.5, 0.5], {}, "not among"),
        ([0, 1], [0.5], {}, "same length"),
        ([0], [[0.2, 0.3, 0.5]], {}, "3 columns, but had 1"),
        ([0], [0.5], {"subgroups": None}, "every batch the same"),
        ([0], [0.5], {"groups": [7]}, "every batch the same"),
        ([0], [0.5], {"subgroups": {"a": [1], "b": [2]}}, "every batch the same"),
        ([0] * 10_000, [0.5] * 10_000, {"subgroups": range(10_000)}, "than 10,000"),
        (at_horizon([1, 9], [0, 1], 5), [0.5, 0.5], {}, "censored"),
    ],
    ids=range(9),
)
def test_a_refused_batch_changes_nothing(y, p, keywords, message):
    monitor = CalibrationMonitor().update([0, 1], [0.2, 0.6], subgroups=["a", "b"])
    before = copy.copy(monitor)
    with pytest.raises(ValueError, match=message):
        monitor.update(y, p, **{"subgroups": ["c"] * len(y)} | keywords)
    assert_same(monitor, before)


def test_a_class_that_was_taken_for_the_event_is_not_forgotten():
    monitor = CalibrationMonitor().update([1], [0.2])
    with pytest.raises(ValueError, match="labels and pos_label"):
        monitor.update([1, 2], [0.2, 0.6])


@pytest.mark.parametrize(
    "option", [{"tolerance": 0.1}, {"false_alarm_rate": 5}, {"planned_rows": 0}]
)
def test_options_are_checked(option):
    with pytest.raises(ValueError, match=next(iter(option))):
        CalibrationMonitor(**option)
