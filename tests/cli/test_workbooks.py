"""What only a workbook has: typed cells, merged cells, formulas and two calendars."""

import io
from datetime import date, datetime, time, timedelta
from pathlib import Path

import openpyxl
import pytest
import xlsxwriter
from numpy.testing import assert_array_equal
from openpyxl.utils.datetime import MAC_EPOCH

from tests.cli.files import as_xlsx, read_rows

BINARY = "--outcome y --prediction p"


def merging(*ranges):
    return lambda book: [book["data"].merge_cells(each) for each in ranges]


def with_formulas(column, results):
    """Return a workbook from a writer that stores 0 unless it is given a result."""
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["y", "p", "s"])
        for row, result in enumerate(results, 1):
            sheet.write_row(row, 0, [1, 0.5, "a"])
            sheet.write_formula(row, "yps".index(column), "=1/4", None, result)
    return content.getvalue()


@pytest.mark.parametrize("option", ["", "--decimal comma", "--decimal point"])
def test_typed_numbers_have_one_reading(read, option):
    content = as_xlsx([["y", "p", "w"], [1, 12.3, 3.142], [0, 1.234, 1000]])
    cohort = read(content, f"{BINARY} --weight w --percent {option}")
    assert cohort.weights.tolist() == [3.142, 1000]
    assert cohort.predictions["p"].tolist() == [0.123, 0.01234]
    assert not cohort.cautions


def test_merged_cells_hold_their_value(read):
    table = [
        ["", "Validation of two models"],
        ["", "site", "y", "Models"],
        ["", None, None, "p", "q"],
        ["", "North", 1, 0.1, 0.2],
        ["", None, 0, 0.3, None],
        ["", "South", None, 0.5, 0.6],
        ["", "Source: the registry"],
    ]
    ranges = "B1:E1", "B2:B3", "C2:C3", "D2:E2", "B4:B5", "C5:C6", "D5:E5", "B7:E7"
    options = f"{BINARY} --prediction q --subgroup site"
    cohort = read(as_xlsx(table, merging(*ranges)), options)
    assert cohort.subgroups["site"][:3].tolist() == ["North", "North", "South"]
    assert_array_equal(cohort.outcome, [1, 0, 0, float("nan")])
    assert_array_equal(cohort.predictions["q"][:3], [0.2, 0.3, 0.6])


@pytest.mark.parametrize("column", "yps")
def test_formulas_that_were_never_calculated(read, column):
    with pytest.raises(ValueError, match=f"row 2, column '{column}'.* a formula"):
        read(with_formulas(column, [0, 0]), f"{BINARY} --subgroup s")


def test_a_calculated_zero_is_a_result(read):
    assert read(with_formulas("p", [0, 0.25])).predictions["p"].tolist() == [0, 0.25]


def test_a_formula_in_another_column_is_copied_as_unknown(done, platt):
    Path("new.xlsx").write_bytes(with_formulas("s", [0, 0]))
    result = done("apply fix.json new.xlsx --prediction p -o out.csv")
    assert "2 formulas without a result" in result.err
    assert read_rows("out.csv")[1] == ["1", "0.5", "#UNCALCULATED!", platt(0.5)]


def test_thousands_of_columns_with_errors(done, platt):
    names = [f"x{i}" for i in range(8000)]
    Path("new.xlsx").write_bytes(as_xlsx([["risk", *names], [0.5] + ["#N/A"] * 8000]))
    done("apply fix.json new.xlsx -o out.csv")
    assert read_rows("out.csv")[1][1:-1] == ["#N/A"] * 8000


@pytest.mark.parametrize("is_1904", [False, True])
def test_dates_times_and_durations(done, platt, is_1904):
    cells = {
        "2024-01-31": date(2024, 1, 31),
        "2024-01-31 08:30:00": datetime(2024, 1, 31, 8, 30),
        "09:15:30": time(9, 15, 30),
        "37:30:00": timedelta(hours=37, minutes=30),
        "00:05:00": timedelta(minutes=5),
        "-02:30:00": -timedelta(hours=2, minutes=30),
        "true": True,
    }
    book = openpyxl.Workbook()
    if is_1904:
        book.epoch = MAC_EPOCH
    book.active.append(["risk", *"abcdefg"])
    book.active.append([0.5, *cells.values()])
    book.save("new.xlsx")
    done("apply fix.json new.xlsx -o out.csv")
    assert read_rows("out.csv")[1] == ["0.5", *cells, platt(0.5)]
    done("apply fix.json new.xlsx -o out.xlsx")
    _, copied = openpyxl.load_workbook("out.xlsx").active.values
    assert copied[1:-1] == (datetime(2024, 1, 31), *list(cells.values())[1:])


def test_a_marker_in_a_column_of_dates(done, platt):
    def as_dates(book):
        for cell in book["data"]["B"]:
            cell.number_format = "yyyy-mm-dd"

    rows = [["risk", "seen"], [0.5, 45322], [0.5, -99], [0.5, 0.25]]
    Path("new.xlsx").write_bytes(as_xlsx(rows, as_dates))
    done("apply fix.json new.xlsx -o out.csv")
    seen = [row[1] for row in read_rows("out.csv")]
    assert seen == ["seen", "2024-01-31", "-99", "06:00:00"]


def test_text_in_a_written_workbook_is_never_a_formula(done, platt):
    cells = ["=1+1", "{=A1}", "<r>x</r>", "http://example.org", "007"]
    Path("new.csv").write_text("risk,x\n" + "".join(f"0.5,{c}\n" for c in cells))
    done("apply fix.json new.csv -o out.xlsx")
    _, *copied = openpyxl.load_workbook("out.xlsx").active["B"]
    assert [(c.value, c.data_type) for c in copied] == [(c, "s") for c in cells]


def test_a_cell_too_long_for_a_workbook(refused, platt):
    Path("new.csv").write_text(f"risk,x\n0.5,{'x' * 40_000}\n")
    assert "Row 2, column 2 is past" in refused("apply fix.json new.csv -o out.xlsx")
