"""`apply` gives back every other cell of a random table, from and to every format.

Other libraries write the input and read the output.
"""

import csv
import gzip
import re
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from pathlib import Path
from uuid import UUID

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.cli.files import STATISTICAL, as_csv, as_statistical, as_xlsx, read_rows

OUTPUTS = ["out.csv", "out.tsv", "out.xlsx", "out.parquet"]

tricky = ["007", "1.10", "1,234", "NA", "1e5", "TRUE", '"', '""', '"a" b', "2024-01-02"]
words = st.text("aZ1.é€,;|\t\"'\n %<&", max_size=6) | st.sampled_from(tricky)
days = st.dates(date(1905, 1, 1), date(2200, 1, 1))
seconds = st.integers(1, 86_399).map(lambda n: timedelta(seconds=n))
moments = st.builds(lambda d, s: datetime.combine(d, time()) + s, days, seconds)
floats = st.floats(-1e30, 1e30).filter(lambda x: abs(x) > 1e-30)
COMMON = [
    st.integers(-(2**31) + 1, 2**31 - 100),
    floats.map(lambda x: float(f"{x:.15g}")),  # as openpyxl writes no more digits
    days,
    moments,
]
OF_WORKBOOKS = [
    *COMMON,
    words.map("a{}".format),
    st.booleans(),
    seconds.map(lambda since: (datetime.min + since).time()),
    st.integers(-(10**7), 10**7).map(lambda n: timedelta(seconds=n)),
]
zones = st.integers(-24, 24).map(lambda n: timezone(timedelta(minutes=30 * n)))
OF_PARQUET = [
    *OF_WORKBOOKS,
    floats,
    st.integers(-(2**63), 2**63 - 1),
    st.decimals(-1000, 1000, places=2),
    st.uuids(),
    st.times(),
    st.datetimes(),
    st.builds(lambda moment, zone: moment.replace(tzinfo=zone), moments, zones),
]


@st.composite
def tables(draw, kinds, empty=None):
    """Return columns by name. One of them, anywhere, is the risk."""
    n_rows = draw(st.integers(1, 5))
    columns = []
    for position in range(draw(st.integers(1, 6))):
        kind = draw(st.sampled_from(kinds))
        rest = st.lists(kind | st.just(empty), min_size=n_rows - 1, max_size=n_rows - 1)
        columns.append((f"x{position}", [draw(kind), *draw(rest)]))
    risk = "risk", [(row + 1) / 8 for row in range(n_rows)]
    columns.insert(draw(st.integers(0, len(columns))), risk)
    return dict(columns)


def as_arrow(cells):
    if isinstance(cells[0], UUID):  # older pyarrow does not infer this type
        return pa.array([cell and cell.bytes for cell in cells], pa.uuid())
    return pa.array(cells)


def rows_of(table):
    return [list(table), *map(list, zip(*table.values(), strict=True))]


def read_output(name, separator):
    if name.endswith(".parquet"):
        return rows_of(pq.read_table(name).to_pydict())
    if name.endswith(".xlsx"):
        return list(openpyxl.load_workbook(name).active.values)
    return read_rows(name, delimiter="\t" if name.endswith(".tsv") else separator)


def as_duration(text):
    sign, n_days, *parts = re.fullmatch(
        r"(-?)(?:(\d+) days?, )?(\d+):(..):(..)", text
    ).groups()
    hours, minutes, rest = map(int, parts)
    size = timedelta(int(n_days or 0), hours=hours, minutes=minutes, seconds=rest)
    return -size if sign else size


PARSERS = {
    bool: {"true": True, "false": False}.get,
    date: date.fromisoformat,
    datetime: datetime.fromisoformat,
    time: time.fromisoformat,
    timedelta: as_duration,
}


def fits_a_workbook(cell):
    if isinstance(cell, datetime):
        return not cell.tzinfo and not cell.microsecond and cell.year > 1900
    if isinstance(cell, int):
        return abs(cell) < 1e15
    return not isinstance(cell, UUID) and not getattr(cell, "microsecond", 0)


def assert_same(found, cell, output):
    if cell is None or cell == "":
        assert found in (None, "")
    elif isinstance(found, str):
        assert PARSERS.get(type(cell), type(cell))(found) == cell
    elif type(cell) is date and output.endswith(".xlsx"):
        assert found == datetime.combine(cell, time())
    elif isinstance(cell, Decimal):
        assert Decimal(str(found)) == cell
    else:
        assert found == cell
        assert isinstance(found, bool) == isinstance(cell, bool)


@pytest.fixture
def check(done, platt):
    def run(table, output, separator=",", options=""):
        done(f"apply fix.json new -o {output} {options}")
        header, *rows = read_output(output, separator)
        assert list(header) == [*table, "risk_calibrated"]
        assert [float(row[-1]) for row in rows] == [
            float(platt(float(risk))) for risk in table["risk"]
        ]
        for row, cells in zip(rows, rows_of(table)[1:], strict=True):
            for found, cell in zip(row[:-1], cells, strict=True):
                assert_same(found, cell, output)
        # Typed input stays typed. In a workbook, a column may hold several types.
        is_typed = output.endswith((".xlsx", ".parquet"))
        for found, cells in zip(zip(*rows, strict=True), table.values(), strict=False):
            if is_typed and not isinstance(cells[0], str):
                assert not isinstance(found[0], str) or not all(
                    map(fits_a_workbook, cells)
                )

    return run


def quick(n_examples):
    return settings(
        max_examples=n_examples,
        derandomize=True,
        deadline=None,
        suppress_health_check=[HealthCheck.function_scoped_fixture],
    )


@pytest.mark.parametrize("output", OUTPUTS)
@quick(30)
@given(
    table=tables([words], empty=""),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"]),
    pack=st.sampled_from([bytes, gzip.compress]),
)
def test_text(check, output, table, separator, quoting, line_end, encoding, pack):
    table["risk"] = list(map(str, table["risk"]))
    dialect = {"delimiter": separator, "quoting": quoting, "lineterminator": "\r\n"}
    text = "".join(as_csv([row], **dialect)[:-2] + line_end for row in rows_of(table))
    Path("new").write_bytes(pack(text.encode(encoding)))
    # Random characters need not look like text in any encoding.
    check(table, output, separator.replace("\t", ","), f"--encoding {encoding}")


@quick(40)
@given(table=tables([st.text("a1\"' ", max_size=4)], empty=""))
def test_tab_files_that_know_no_quoting(done, platt, table):
    lines = ["\t".join(map(str, row)) for row in rows_of(table)]
    Path("new").write_text("\n".join(lines))
    copied = done("apply fix.json new -o -").out.splitlines()
    assert [line.rpartition("\t")[0] for line in copied] == lines


@pytest.mark.parametrize("output", OUTPUTS)
@quick(15)
@given(table=tables(OF_WORKBOOKS))
def test_workbooks(check, output, table):
    Path("new").write_bytes(as_xlsx(rows_of(table)))
    check(table, output)


@pytest.mark.parametrize("output", OUTPUTS)
@quick(25)
@given(table=tables(OF_PARQUET))
def test_parquet(check, output, table):
    pq.write_table(pa.table({name: as_arrow(table[name]) for name in table}), "new")
    check(table, output)
    if output.endswith(".parquet"):
        assert pq.read_table(output, columns=list(table)).equals(pq.read_table("new"))


@pytest.mark.parametrize("kind", STATISTICAL)
@quick(12)
@given(
    table=tables([*COMMON, words.map("{}.".format)]), output=st.sampled_from(OUTPUTS)
)
def test_statistical_files(check, kind, table, output):
    Path("new").write_bytes(as_statistical(kind, pd.DataFrame(table)))
    check(table, output)


@pytest.mark.parametrize(
    ("column", "text"),
    [
        (pd.Period("2024Q1"), "2024Q1"),
        (pd.Timestamp("2024-07-01 10:00", tz="Europe/Berlin"), "10:00:00.000000+02:00"),
        (pd.Timestamp("2024-07-01 10:00-03:30"), "10:00:00.000000-03:30"),
        (pd.Timestamp("2024-07-01 10:00:00.123456789", tz=UTC), ".123456789+00:00"),
        (pd.Timedelta(1001), "PT0.000001001S"),
    ],
)
def test_types_of_pandas(done, platt, column, text):
    frame = pd.DataFrame({"x": [column, None], "risk": 0.5}).set_axis(["a", "b"])
    frame.to_parquet("new")
    done("apply fix.json new -o out.csv")
    cells = [row[0] for row in read_rows("out.csv")]
    assert cells[1].endswith(text)
    assert cells[2] == ""
    done("apply fix.json new -o out.parquet")
    pd.testing.assert_frame_equal(pd.read_parquet("out.parquet")[["x", "risk"]], frame)


def test_a_column_that_nobody_named_cannot_stop_a_report(read):
    unreadable = pa.array([Decimal(1)], pa.decimal256(60, 50))
    pq.write_table(pa.table({"x": unreadable, "y": [1], "p": [0.5]}), "new")
    assert read(Path("new").read_bytes()).outcome == [1]
