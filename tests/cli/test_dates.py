"""Dates as people write them."""

from datetime import date, datetime, timedelta
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skcalib.cli._tables._dates import read_dates
from skcalib.cli._tables._open import open_source
from skcalib.cli._tables._table import FileTable
from tests.cli.files import as_csv, as_statistical, as_xlsx

DAYS = [date(2024, 3, 5), date(2023, 9, 21), date(2024, 5, 2)]
EXPECTED = np.array(DAYS, "datetime64[D]")


def table_of(cells):
    return [["id", "day"], *([row, cell] for row, cell in enumerate(cells))]


def read_file(content, order=None, missing=()):
    if content is not None:
        Path("rows").write_bytes(content)
    with open_source("rows", ["day"]) as source:
        return read_dates(FileTable(source, ["day"], missing)["day"], order)


def read(cells, **options):
    return read_file(as_csv(table_of(cells)).encode(), **options)


@pytest.mark.parametrize(
    "form",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%Y%m%d.0", "%Y. %m. %d.", "%Y年%m月%d日"),
        *("%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d/%m/%y", "%m/%d/%y", "%d-%b-%y"),
        *("%d %B %Y", "%B %d, %Y", "%a, %d %b %Y", "%A %dth of %B %Y", "%d%b%Y"),
        *("%Y-%m-%dT23:30:00-05:00", "%m/%d/%Y 1:05 PM", "%d%b%Y:08:00:00"),
        *("%b. %d, %Y at 9:15", "%Y-%b-%d", " %Y-%m-%d 00:00:00.000 "),
    ],
)
def test_spellings(form):
    assert_array_equal(read([day.strftime(form) for day in DAYS]), EXPECTED)


def test_unpadded_and_mixed_spellings():
    assert_array_equal(read(["5th Mar. 2024", "21/9/2023", "2024-5-2"]), EXPECTED)


@pytest.mark.parametrize("cell", ["2024-01", "1/2024", "January 2024", "2024"])
def test_a_month_or_a_year_is_its_first_day(cell):
    assert read([cell]).tolist() == [date(2024, 1, 1)]


def test_typed_cells():
    moments = [datetime(day.year, day.month, day.day, 23, 30) for day in DAYS]
    for cells in DAYS, moments:
        assert_array_equal(read_file(as_xlsx(table_of(cells))), EXPECTED)
    zoned = pd.to_datetime(moments).tz_localize("America/Chicago")
    for cells in DAYS, moments, zoned:
        assert_array_equal(
            read_file(pd.DataFrame({"day": cells}).to_parquet()), EXPECTED
        )
    for kind in "sav", "dta":
        content = as_statistical(kind, pd.DataFrame({"day": DAYS}))
        assert_array_equal(read_file(content), EXPECTED)


def test_asks_where_day_and_month_could_be_swapped():
    cells = ["01/01/2024", "05/03/2024"]
    message = "line 3.*05 March 2024 or 03 May 2024.*order dmy or --date-order mdy"
    with pytest.raises(ValueError, match=message):
        read(cells)
    assert read(cells, order="dmy")[1] == np.datetime64("2024-03-05")
    assert read(cells, order="mdy")[1] == np.datetime64("2024-05-03")
    assert read(cells[:1])[0] == np.datetime64("2024-01-01")


def test_asks_where_the_year_could_come_first():
    cells = [day.strftime("%y/%m/%d") for day in DAYS]
    with pytest.raises(ValueError, match="--date-order ymd"):
        read(cells)
    assert_array_equal(read(cells, order="ymd"), EXPECTED)


@pytest.mark.parametrize(
    ("cells", "order", "message"),
    [
        (["21/03/2024", "22/03/2024", "03/23/2024"], None, "line 4.*in the order dmy"),
        (["21/03/2024"], "mdy", "line 2.*in the order mdy"),
        (["2024-02-28", "2024-02-30"], None, "line 3.*not a date"),
        (["28/02/24", "30/02/24"], None, "line 3.*not a date"),
        (["2024-02-28", "soon"], None, "--missing day=soon"),
        (["2024-02-28", "9999-12-31"], None, "--missing day=9999-12-31"),
        (["45356"], None, "count of days"),
        (["NA", ""], None, "missing, as are all others"),
    ],
)
def test_refusals(cells, order, message):
    with pytest.raises(ValueError, match=message):
        read(cells, order=order)


def test_missing_cells():
    cells = ["2024-03-05", "", "NA", "Soon", "-99.0", "1900-01-01"]
    found = read(cells, missing=["soon", "day=-99", "1900-01-01"])
    assert found.tolist() == [DAYS[0]] + [None] * 5


@settings(max_examples=15, derandomize=True, deadline=None)
@given(
    st.lists(st.integers(0, 3000), min_size=1, max_size=5),
    st.sampled_from(["%d/%m/%Y", "%m/%d/%Y", "%d.%m.%y", "%m-%d-%y"]),
)
def test_a_column_is_read_right_or_asked_about(offsets, form):
    days = [date(2015, 1, 1) + timedelta(offset) for offset in offsets]
    cells = [day.strftime(form) for day in days]
    try:
        found = read(cells)
    except ValueError as error:
        order = "dmy" if form.startswith("%d") else "mdy"
        found = read(cells, order=order if order in str(error) else None)
    assert found.tolist() == days
