"""Tables of mixed features become codes, which new rows and words agree with."""

import datetime
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skcalib._inputs._feature_codes import Coding, all_of, encode_table, learn_codings
from skcalib._inputs._feature_table import read_table

DAY = datetime.date(2021, 3, 1)
COLUMNS = {
    "age": [30, None, 50, 70] * 10,
    "ward": ["B", "A", None, "A"] * 10,
    "smokes": [True, False, None, True] * 10,
    "dose": [0.1, 0.2, 0.7, None] * 10,
    "day": [DAY, None, DAY, DAY + datetime.timedelta(9)] * 10,
}


def coded(features, **options):
    table = read_table(features)
    codings = learn_codings(table, **options)
    return codings, encode_table(codings, table)


@pytest.mark.parametrize(
    "features",
    [
        pd.DataFrame(COLUMNS, index=range(40, 0, -1)),
        pd.DataFrame(COLUMNS).convert_dtypes(),
        pd.DataFrame(COLUMNS).astype(
            {"ward": "category", "dose": "float32", "day": "datetime64[ns]"}
        ),
        pd.DataFrame(COLUMNS).assign(day=pd.to_datetime(COLUMNS["day"], utc=True)),
        pl.DataFrame(COLUMNS).cast({"ward": pl.Categorical, "dose": pl.Float32}),
        pa.table(COLUMNS),
        COLUMNS | {"dose": [x and Decimal(str(x)) for x in COLUMNS["dose"]]},
    ],
)
def test_containers_change_nothing(features):
    (expected, codes), (codings, found) = coded(COLUMNS), coded(features)
    assert codings == expected
    assert_array_equal(found, codes)
    assert_array_equal(codes[:2, :4], [[1, 0, 2, 3], [2, 1, 0, 1]])


def test_stored_codings_find_new_columns_by_name_or_position():
    codings, codes = coded(COLUMNS)
    stored = [Coding(*one) for one in json.loads(json.dumps(codings))]
    frame = pd.DataFrame(COLUMNS)
    for new in frame.iloc[:, ::-1].assign(more=0), frame.to_numpy():
        table = read_table(new, expected=list(COLUMNS))
        assert_array_equal(encode_table(stored, table), codes)
    with pytest.raises(ValueError, match=r"lacks the columns \['age'\]"):
        read_table(frame.drop(columns="age"), expected=list(COLUMNS))
    with pytest.raises(ValueError, match="has 4 columns, but 5 are expected"):
        read_table(frame.to_numpy()[:, 1:], expected=list(COLUMNS))


def test_new_rows_may_be_unseen_all_missing_or_spelled_otherwise():
    (age, ward, smokes, *_), _ = coded(COLUMNS)

    def encode(coding, values):
        return coding.encode(read_table({"new": values})["new"]).tolist()

    assert encode(ward, ["Z", "A", None]) == [3, 1, 0]
    assert encode(ward, [np.nan]) == encode(age, [None]) == [0]
    assert encode(age, [-np.inf, np.inf]) == [1, 3]
    assert encode(smokes, [1.0, 0.0]) == encode(smokes, ["TRUE", "false"]) == [2, 1]
    with pytest.raises(ValueError, match="'age' held numbers, but now holds texts"):
        encode(age, ["old"])


@pytest.mark.parametrize("dtype", [object, "uint64", "UInt64", "category"])
def test_integers_too_large_for_a_float_stay_apart(dtype):
    (coding,), codes = coded(pd.Series([2**63 - 1, 2**63] * 10).astype(dtype))
    assert coding.marks == [str(2**63 - 1), str(2**63)]
    assert_array_equal(codes[0, :2], [1, 2])


def test_identifiers_get_no_code_and_codes_fit_in_a_byte():
    patient = np.arange(3000) // 10
    features = {"patient": patient.astype(str)}
    (coding,), codes = coded(features)
    assert coding.n_codes == 256
    assert codes.max() == 255
    assert coded(features, min_count=2, groups=patient)[0][0].marks == []


@pytest.mark.parametrize(
    ("column", "codes", "words"),
    [
        (0, [2, 3], "age > 30"),
        (0, [0, 2], "30 < age <= 50 or missing"),
        (0, [1, 3], "age <= 30 or age > 50"),
        (0, [1, 2, 3], "age is not missing"),
        (1, [1, 2], "ward is A or B"),
        (1, [0, 2, 3], "ward is not A"),
        (1, [2, 3], "ward is neither A nor missing"),
        (4, [0], "day is missing"),
    ],
)
def test_words(column, codes, words):
    assert coded(COLUMNS)[0][column].describe(codes) == words


def test_alternatives_are_bracketed():
    assert all_of(["ward is A or B", "age > 3"]) == "(ward is A or B) and age > 3"


@settings(max_examples=60, deadline=None)
@given(
    st.lists(st.floats(width=32) | st.integers(-3, 3), min_size=1, max_size=60),
    st.sampled_from([np.float32, np.float64]),
    st.integers(2, 8),
)
def test_the_words_of_a_band_select_its_rows(values, dtype, n_bands):
    x = np.array(values, dtype)
    (coding,), (codes,) = coded({"x": x}, n_bands=n_bands)
    if coding.is_ordered and coding.marks:
        assert len(coding.marks) < n_bands
        for code in range(1, coding.n_codes):
            met = [eval(coding.describe([code]), {"x": one}) for one in x[:, None]]
            assert_array_equal(np.ravel(met), codes == code)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        ("age", "not a name"),
        ({}, "has no columns"),
        ({"a": [1, 2], "b": [1]}, r"features\['b'\] has 1"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "several columns named 'a'"),
        ([{"a": 1}], "one number or text per row"),
        (np.zeros((2, 2, 2)), "must be a table"),
    ],
)
def test_wrong_tables_are_named(features, message):
    with pytest.raises(ValueError, match=message):
        read_table(features)
