"""No output shows a cell below ``min_cell``, and none follows by subtraction."""

import pickle
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from skcalib._inputs._categories import Categories
from skcalib.datasets import make_binary_predictions, make_censored_predictions
from skcalib.report import calibration_report, regression_report
from skcalib.report._analysis._small_cells import CellGuard
from tests.report.reading import parse

DATA = make_binary_predictions(300, random_state=0)
Y, P = DATA.y_true, DATA.y_proba


def column(**sizes):
    return np.repeat(list(sizes), list(sizes.values()))


def cells(report, model="model"):
    return {part["level"]: part["n"] for part in parse(report)["subgroups"][model]}


def least_difference(one, other):
    """Try every union of one column's cells less every union of the other's."""
    unions = [
        np.array(list(product([False, True], repeat=codes.max() + 1)))[:, codes]
        for codes in (one, other)
    ]
    sizes = (unions[0][:, None] != unions[1]).sum(axis=2)
    return sizes[sizes > 0].min()


@given(
    st.dictionaries(
        st.tuples(*[st.integers(0, 4)] * 3),
        st.sampled_from([1, 2, 6, 9]),
        min_size=5,
        max_size=10,
    )
)
def test_no_subtraction_leaves_a_few_rows(joint):
    codes = np.repeat(list(joint), list(joint.values()), axis=0).T
    guard = CellGuard(np.arange(codes.shape[1]), None, 5)
    shown = guard.pool([Categories(np.arange(5), own) for own in codes])
    pooled = [own.codes if own else 0 * codes[0] for own in shown]
    for i, j in (0, 1), (0, 2), (1, 2):
        assert least_difference(pooled[i], pooled[j]) >= 5
    if all(least_difference(codes[i - 1], codes[i]) >= 5 for i in range(3)):
        assert np.array_equal(pooled, codes)


def test_a_small_cell_is_in_no_output():
    ward = column(Surgery=200, Renal=60, Urology=39, Hepatology=1)
    report = calibration_report(Y, P, subgroups={"ward": ward}, min_cell=11)
    assert cells(report) == {"Renal": 60, "Surgery": 200, "(pooled)": 40}
    frames = report.to_frames()
    assert frames["subgroups"]["Events"].tolist()[-1] == Y[260:].sum()
    for output in report.to_text(), report.to_json(), pickle.dumps(report), frames:
        assert "Hepatology" not in str(output)
        assert "Urology" not in str(output)
    assert "No subgroup with fewer than 11 rows is shown" in report.to_text()
    assert parse(report)["models"] == parse(calibration_report(Y, P))["models"]


def test_a_coarser_column_does_not_give_a_cell_away():
    ward = column(a1=100, a2=49, a3=1, b1=130, b2=10, b3=10)
    both = {"ward": ward, "wing": [name[0] for name in ward]}
    report = calibration_report(Y, P, subgroups=both, min_cell=11)
    # Wing a, less a1 and a2, would be the one patient of a3.
    assert cells(report) == {"a1": 100, "b1": 130, "(pooled)": 70, "a": 150, "b": 150}


def test_a_second_model_does_not_give_a_row_away():
    models = {"all": P, "most": np.where(np.arange(300) == 7, np.nan, P)}
    options = {"subgroups": column(a=100, b=200), "missing": "omit", "min_cell": 11}
    report = calibration_report(Y, models | {"none": P * np.nan}, **options)
    assert cells(report, "all") == cells(report, "most") == {"a": 99, "b": 200}
    assert "the rows that all have" in parse(report)["small_cells"]


def test_no_bin_of_the_curve_is_small():
    tied = np.where(np.arange(300) < 4, 0.9, P.round(1).clip(max=0.7))
    for proba in P, tied:
        curves = parse(calibration_report(Y, proba, min_cell=30))["curves"]["model"]
        assert len(curves["binned"]["count"]) > 1
        assert min(curves["binned"]["count"]) >= 30


def test_a_patients_rows_count_once():
    patient = np.maximum(np.arange(300), 39)
    ward = column(a=40, b=60, c=200)
    report = regression_report(P, Y, P, subgroups=ward, groups=patient, min_cell=11)
    assert cells(report) == {"c": 200, "(pooled)": 100}


def test_a_column_with_nothing_left_is_hidden():
    data = make_censored_predictions(300, random_state=0)
    sex = {"sex": column(f=297, m=3)}
    report = calibration_report(data.y_true, data.y_proba, subgroups=sex, min_cell=5)
    assert cells(report) == {}
    assert "Nothing was left to show of “sex”" in parse(report)["small_cells"]


def test_a_pooled_column_is_still_seen_to_repeat_the_outcome():
    fate = np.where(Y, "died", "home").astype(object)
    fate[np.flatnonzero(Y)[:6]], fate[np.flatnonzero(Y == 0)[:6]] = "in surgery", "away"
    content = parse(calibration_report(Y, P, subgroups=fate, min_cell=11))
    assert all(part["repeats_outcome"] for part in content["subgroups"]["model"])


def test_without_it_a_report_with_tiny_cells_says_so():
    report = calibration_report(Y, P, subgroups=column(a=290, b=9, c=1))
    text = " ".join(report.to_text().split())
    assert text.index("shows 2 subgroups with fewer than 10 rows") < text.index(
        "Verdict"
    )
    report = calibration_report(Y, P, subgroups=column(a=290, b=10))
    assert parse(report)["small_cells"] is None


@pytest.mark.parametrize(
    ("min_cell", "message"), [(301, "whole sample has 300 rows"), (0.5, "an integer")]
)
def test_what_is_refused(min_cell, message):
    with pytest.raises(ValueError, match=message):
        calibration_report(Y, P, min_cell=min_cell)
