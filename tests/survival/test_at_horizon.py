import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss
from sklearn.model_selection import train_test_split

from skcalib import conformal, metrics, verification
from skcalib.datasets import make_censored_predictions
from skcalib.survival import at_horizon

TIME, STATUS = [1, 2, 3, 5, 5, 7], [1, 0, 2, 0, 1, 1]
DATA = make_censored_predictions(400, random_state=0)


def test_each_kind_of_row():
    assert np.asarray(at_horizon(TIME, STATUS, 5)).tolist() == [1, None, 0, 0, 1, 0]
    other = at_horizon(TIME, STATUS, 5, cause=2)
    assert np.asarray(other).tolist() == [0, None, 1, 0, 0, 0]


@pytest.mark.parametrize(
    "convert",
    [
        np.array,
        lambda values: np.array(values, np.float32),
        lambda values: np.array(values)[:, None],
        lambda values: pd.Series(values, index=range(9, 3, -1), dtype="Int64"),
        lambda values: pd.Series(values, dtype="category"),
        pl.Series,
    ],
)
def test_containers_give_the_same_outcome(convert):
    found, wanted = (
        at_horizon(convert(TIME), convert(STATUS), 5),
        at_horizon(TIME, STATUS, 5),
    )
    assert_array_equal(found.time, wanted.time)
    assert_array_equal(found.status, wanted.status)


def test_a_single_precision_time_at_the_horizon_is_at_it():
    y = at_horizon(np.float32([4.99, 4.99, 0.1, 0.1]), [0, 1, 1, 0], 4.99)
    assert np.asarray(y).tolist() == [0, 1, 1, None]


def test_rows_are_taken_as_from_an_array():
    y = at_horizon(DATA.time, DATA.event, 5, strata=np.arange(400) % 2)
    train, test, rows, _ = train_test_split(y, np.arange(400), random_state=0)
    assert (len(train), len(test)) == (300, 100)
    assert_array_equal(train.time, DATA.time[rows])
    assert_array_equal(train.strata, rows % 2)
    assert len(y[pd.Series(DATA.event == 1)]) == (DATA.event == 1).sum()
    assert list(y[:9]) == np.asarray(y)[:9].tolist()
    assert repr(pickle.loads(pickle.dumps(y))) == repr(y)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"time": [1, -2, 3, 5, 5, 7]}, "must not be negative, but has -2.* row 1"),
        ({"time": [1, np.nan, 3, 5, 5, 7]}, "time.*row 1"),
        ({"time": [1, np.inf, 3, 5, 5, 7]}, "time.*row 1"),
        ({"time": TIME[:5]}, "time.*5.*event.*6"),
        ({"event": [1, 0, -1, 0, 1, 1]}, "unknown status -1 in row 2"),
        ({"event": [1, 0, 0.5, 0, 1, 1]}, "unknown status 0.5 in row 2"),
        ({"event": ["dead"] * 6}, "unknown status 'dead' in row 0"),
        ({"event": [1, None, 2, 0, 1, 1]}, "event.*row 1"),
        ({"cause": 3}, "No row has the status 3"),
        ({"horizon": 0}, "horizon"),
        ({"horizon": 1826}, "beyond the longest follow-up, 7.*same unit"),
        ({"strata": "bands"}, "strata must be"),
        ({"strata": ["a", "b"]}, "strata.*2"),
    ],
)
def test_errors_name_the_cause(changes, message):
    with pytest.raises(ValueError, match=message):
        at_horizon(**{"time": TIME, "event": STATUS, "horizon": 5} | changes)


def test_durations_need_a_unit():
    with pytest.raises((TypeError, ValueError), match="time"):
        at_horizon(pd.to_timedelta(TIME, "D"), STATUS, 5)


def test_warnings():
    with pytest.warns(UserWarning, match="before nearly all events.*same unit"):
        at_horizon(365 * DATA.time, DATA.event, 5)
    with pytest.warns(UserWarning, match="Only 4 of 400 rows are still followed"):
        at_horizon(DATA.time, DATA.event, np.sort(DATA.time)[-4])
    with pytest.warns(UserWarning, match="looks like a probability of survival"):
        metrics.calibration_error(DATA.y_true, 1 - DATA.y_proba)


def test_there_is_one_event():
    with pytest.raises(ValueError, match="3 columns, but an outcome at a horizon"):
        metrics.calibration_error(DATA.y_true, np.full((400, 3), 1 / 3))
    with pytest.raises(ValueError, match="cause= in at_horizon"):
        metrics.calibration_error(DATA.y_true, DATA.y_proba, pos_label=2)
    both = np.c_[1 - DATA.y_proba, DATA.y_proba]
    assert metrics.calibration_slope(DATA.y_true, both) == pytest.approx(
        metrics.calibration_slope(DATA.y_true, DATA.y_proba)
    )


@pytest.mark.parametrize(
    "call",
    [
        lambda y, p: metrics.CalibrationAccumulator().update(y, p),
        lambda y, p: metrics.set_coverage(y, np.c_[p < 0.7, p > 0.3]),
        lambda y, p: metrics.gaussian_nll(y, p, p),
        verification.small_scale_reliability,
        lambda y, p: conformal.ConformalClassifier(LogisticRegression()).fit(
            p[:, None], y
        ),
        lambda y, p: conformal.SelectiveClassifier(LogisticRegression()).fit(
            p[:, None], y
        ),
    ],
)
def test_what_needs_each_outcome_says_why_it_refuses(call):
    with pytest.raises(ValueError, match=r"censored before the horizon in row.*bias"):
        call(DATA.y_true, DATA.y_proba)


def test_follow_up_without_a_horizon_is_named():
    y = np.rec.fromarrays([DATA.event == 1, DATA.time], names="died, days")
    with pytest.raises(ValueError, match=r"at_horizon\(y\['days'\], y\['died'\], hor"):
        metrics.calibration_error(y, DATA.y_proba)


def test_another_library_cannot_take_it_for_labels():
    with pytest.raises((TypeError, ValueError)):
        brier_score_loss(DATA.y_true, DATA.y_proba)
