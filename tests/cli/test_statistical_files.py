"""Stata, SPSS and SAS files, with value labels and user-defined missing values."""

from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal

from tests.cli.files import (
    HEADER,
    OPTIONS,
    ROWS,
    STATISTICAL,
    as_statistical,
    assert_is_the_table,
    read_rows,
)

nan = np.nan
BINARY = "--outcome y --prediction p"
with_labels = pytest.mark.parametrize("kind", ["dta", "sav"])


def labelled(kind, labels, **columns):
    n_rows = len(next(iter(columns.values())))
    frame = pd.DataFrame({"y": [1] * n_rows, "p": 0.5, **columns})
    return as_statistical(kind, frame, variable_value_labels=labels)


@pytest.mark.parametrize("kind", STATISTICAL)
def test_the_table(read, kind):
    frame = pd.DataFrame(ROWS, columns=HEADER)
    assert_is_the_table(read(as_statistical(kind, frame), f"{OPTIONS} --decimal comma"))


@pytest.mark.parametrize("version", [114, 117, 118, 119])
def test_stata_files_from_pandas(read, version):
    frame = pd.DataFrame(ROWS, columns=HEADER).astype(
        {"risk": "f4", "site": "category"}
    )
    frame.to_stata("cohort.dta", version=version, write_index=False)
    assert_is_the_table(read(Path("cohort.dta").read_bytes(), OPTIONS))


@with_labels
@pytest.mark.parametrize(
    ("labels", "options", "expected"),
    [
        ({0: "Alive", 1: "Dead"}, "", [0, 1]),
        ({0: "Alive", 1: "Dead"}, "--positive alive", [1, 0]),
        ({1: "Yes", 2: "No"}, "", [1, 0]),
        ({1: "No", 2: "Yes"}, "", [0, 1]),
        ({1: "No", 2: "Yes"}, "--positive 1", [1, 0]),
        ({1: "No", 2: "Yes"}, "--positive yes", [0, 1]),
        ({0: "a", 1: "b", 9: "Unknown"}, "--missing y=9", [0, 1, nan]),
        ({0: "a", 1: "b", 9: "Unknown"}, "--missing unknown", [0, 1, nan]),
        ({1: "a", 2: "b", 9: "Unknown"}, "--missing 9 --positive b", [0, 1, nan]),
    ],
)
def test_outcomes_by_label_or_by_code(read, kind, labels, options, expected):
    content = labelled(kind, {"y": labels}, y=list(labels))
    assert_array_equal(read(content, f"{BINARY} {options}").outcome, expected)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ({0: "Yes", 1: "No"}, "row 1.*'0' has the label 'Yes'.*--positive"),
        ({1: "Alive", 2: "Dead"}, "--positive.*holds 'Alive', 'Dead'"),
    ],
)
def test_a_labelled_outcome_is_not_guessed(read, labels, message):
    with pytest.raises(ValueError, match=message):
        read(labelled("sav", {"y": labels}, y=list(labels)))


@with_labels
@pytest.mark.parametrize("names", [["p_cat", "p_dog"], ["p_2", "p_1"]])
def test_classes_and_subgroups_by_label(read, kind, names):
    labels = {"y": {1: "Dog", 2: "Cat"}, "s": {1: "Male"}}
    columns = dict.fromkeys(names, 0.5)
    content = labelled(kind, labels, y=[1, 2, 2], s=[1, 3, nan], **columns)
    cohort = read(
        content, f"--outcome y --probabilities {' '.join(names)} --subgroup s"
    )
    assert cohort.outcome.tolist() == [1, 0, 0]
    assert cohort.subgroups["s"].tolist() == ["Male", "3", None]


def test_many_labelled_codes_are_levels(read):
    names = {code: f"Hospital {code}" for code in range(30)}
    content = labelled("dta", {"s": names}, s=list(names))
    levels = read(content, f"{BINARY} --subgroup s").subgroups["s"]
    assert levels.tolist() == list(names.values())


def test_a_labelled_value_in_a_measurement_is_a_caution(read):
    content = labelled("sav", {"age": {999: "Unknown"}}, age=[40, 999])
    (caution,) = read(content, f"{BINARY} --bands age=65").cautions
    assert "'Unknown'" in caution
    assert "--missing age=999" in caution
    cohort = read(content, f"{BINARY} --bands age=65 --missing age=999")
    assert_array_equal(cohort.subgroups["age"], [40, nan])
    assert not cohort.cautions


def test_user_defined_missing_values_of_spss(read):
    frame = pd.DataFrame({"y": [1, 9, 0], "p": [0.5, 0.5, -8], "s": ["a", "x", "b"]})
    ranges = {"y": [9], "p": [{"lo": -9, "hi": -1}], "s": ["x"]}
    content = as_statistical("sav", frame, missing_ranges=ranges)
    cohort = read(content, f"{BINARY} --subgroup s")
    assert_array_equal(cohort.outcome, [1, nan, 0])
    assert_array_equal(cohort.predictions["p"], [0.5, 0.5, nan])
    assert cohort.subgroups["s"].tolist() == ["a", None, "b"]


def test_extended_missing_values_of_stata(read):
    frame = pd.DataFrame({"y": [1, "a", 0], "p": [0.5, 0.5, "b"]})
    options = {
        "missing_user_values": {"y": ["a"], "p": ["b"]},
        "variable_value_labels": {"y": {0: "No", 1: "Yes", "a": "Refused"}},
    }
    cohort = read(as_statistical("dta", frame, **options))
    assert_array_equal(cohort.outcome, [1, nan, 0])
    assert_array_equal(cohort.predictions["p"], [0.5, 0.5, nan])


@pytest.mark.parametrize(
    ("kind", "shown", "stored", "expected"),
    [
        ("sav", "TIME8", 135_000, "37:30:00"),
        ("xport", "TIME8", 135_000, "37:30:00"),
        ("dta", "%tm", 768, "2024m1"),
        ("dta", "%tq", -1, "1959q4"),
    ],
)
def test_apply_keeps_what_cells_mean(done, platt, kind, shown, stored, expected):
    frame = pd.DataFrame({"risk": [0.5], "day": date(2024, 1, 31), "x": stored})
    Path("new").write_bytes(as_statistical(kind, frame, variable_format={"x": shown}))
    done("apply fix.json new -o out.csv")
    assert read_rows("out.csv")[1] == ["0.5", "2024-01-31", expected, platt(0.5)]


def test_apply_writes_labels_where_each_value_has_one(done, platt):
    labels = {"s": {1: "Male", 2: "Female"}, "age": {99: "99 or over"}}
    Path("new").write_bytes(labelled("sav", labels, s=[2, nan], age=[40, 99]))
    assert "codes in 's'" in done("apply fix.json new --prediction p -o out.csv").err
    rows = read_rows("out.csv")[1:]
    assert [row[2:4] for row in rows] == [["Female", "40"], ["", "99"]]


def test_the_labels_of_a_sas_file_come_from_its_catalog(read, monkeypatch):
    """pyreadstat writes no catalog, so an SPSS file holds the labels here."""
    Path("formats").write_bytes(labelled("sav", {"s": {1: "Male"}}, s=[1]))

    def read_catalog(file, **options):
        frame, about = pyreadstat.read_sav(file, **options)
        about.value_labels = {"SEX": about.variable_value_labels["s"]}
        return frame, about

    frame = pd.DataFrame({"y": [1], "p": 0.5, "s": 1})
    content = as_statistical("xport", frame, variable_format={"s": "SEX"})
    options = f"{BINARY} --subgroup s --catalog formats"
    with pytest.raises(ValueError, match="formats cannot be read as a sas7bcat"):
        read(content, options)
    monkeypatch.setattr(pyreadstat, "read_sas7bcat", read_catalog)
    assert read(content, options).subgroups["s"].tolist() == ["Male"]


@pytest.mark.parametrize("kind", STATISTICAL)
@pytest.mark.parametrize("share", [0.02, 0.7])
def test_a_file_that_is_cut_short(read, rng, kind, share):
    content = as_statistical(kind, pd.DataFrame({"y": 1, "p": rng.random(503)}))
    with pytest.raises(ValueError, match="cannot be read as a"):
        read(content[: int(share * len(content))])


@pytest.mark.parametrize("kind", STATISTICAL)
def test_a_file_without_rows(read, kind):
    with pytest.raises(ValueError, match="no rows"):
        read(as_statistical(kind, pd.DataFrame({"y": [], "p": []})))
