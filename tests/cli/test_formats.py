"""Ordinary files read as the clean one does; wrong ones are refused with a place."""

import csv
import gzip
import io
import unicodedata
import zipfile
from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from skcalib.cli._tables import _delimited
from tests.cli.files import (
    HEADER,
    OPTIONS,
    ROWS,
    TABLE,
    as_csv,
    as_xlsx,
    assert_is_the_table,
    changed,
    with_cell,
)

CLEAN = as_csv()


def comma(number):
    return str(number).replace(".", ",")


def grouped(thousands, decimal):
    marks = str.maketrans({",": thousands, ".": decimal})
    return lambda number: f"{number:,.2f}".translate(marks)


LAYOUTS = {
    "clean": TABLE,
    "title rows": [["Risk"], [], *TABLE],
    "a title that names columns": [["Outcome", "died"], ["Model", "risk"], *TABLE],
    "two header rows": [["Patient", "", "Model", "", ""], *TABLE],
    "offset": [[], *(["", *row] for row in TABLE)],
    "empty rows": [HEADER, [], *ROWS[:2], [""] * 5, [" "], *ROWS[2:], [""] * 9, []],
    "empty columns": [[*row[:2], "", *row[2:], "", ""] for row in TABLE],
    "separator after the rows only": [HEADER, *([*row, ""] for row in ROWS)],
    "separator after the header only": [[*HEADER, ""], *ROWS],
    "reversed columns": [row[::-1] for row in TABLE],
    "unnamed index": [["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))],
    "unused name doubled": [[*HEADER, "x", "x"], *([*row, 1, 2] for row in ROWS)],
    "notes": [[*HEADER, "note"], *([*row, 'a;b|c\td\r\n"e",\rf'] for row in ROWS)],
    "spaces": [[f" {cell}\xa0 " for cell in row] for row in TABLE],
    "header case": [[name.upper() for name in HEADER], *ROWS],
    "label case": with_cell("site", "ZÜRICH", row=4),
    "decomposed accents": changed(site=lambda s: unicodedata.normalize("NFD", s)),
    "one curly apostrophe": with_cell("site", "St. Mary\u2019s, North", row=6),
    "exponents": changed(risk="{:.3E}".format, died="{:.1E}".format),
    "per cents": changed(risk=lambda p: f"{p * 100:g}%"),
    "per cents with commas": changed(risk=lambda p: comma(f"{p * 100:g}\xa0%")),
    "decimal commas": changed(risk=comma, weight=comma, died="{},0".format),
    "one decimal comma": with_cell("risk", "0,5"),
    "full-width digits": with_cell("risk", "\uff10.\uff15"),
    "thousands commas": changed(weight=grouped(",", ".")),
    "thousands points": changed(weight=grouped(".", ",")),
    "thousands spaces": changed(weight=grouped("\u202f", ",")),
    "thousands apostrophes": changed(weight=grouped("'", ".")),
    "outcomes with a point": changed(died="{:.1f}".format),
    "true and false": changed(died=bool),
    "yes and no": changed(died=lambda y: "YES" if y else "no"),
}


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts_and_spellings(read, layout, write):
    assert_is_the_table(read(write(LAYOUTS[layout]), OPTIONS))


TEXTS = {
    "semicolons": as_csv(delimiter=";"),
    "tabs": as_csv(delimiter="\t"),
    "bars": as_csv(delimiter="|"),
    "semicolons and commas": as_csv(LAYOUTS["decimal commas"], delimiter=";"),
    "a title with commas": "a, b, c, d, e, f, g\n" + as_csv(delimiter=";"),
    "sep line": "sep=;\n" + as_csv(delimiter=";"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "spaces around quotes": as_csv(quoting=csv.QUOTE_ALL).replace('","', '" , "'),
    "stray quote": CLEAN.replace("\n", ',5" tall\n'),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r", 2).replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "NUL padding": CLEAN.replace("Zürich", "Zürich\0"),
    "gzip": gzip.compress(CLEAN.encode()),
    "gzip of UTF-16": gzip.compress(CLEAN.encode("utf-16")),
    **{
        encoding: CLEAN.encode(encoding)
        for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252")
    },
}


@pytest.mark.parametrize("kind", TEXTS)
def test_dialects_and_encodings(read, kind):
    assert_is_the_table(read(TEXTS[kind], OPTIONS))


def test_an_encoding_that_is_not_utf8_is_noted_and_can_be_named(read, capsys):
    content = "y,p,s\n1,0.5,Москва\n".encode("cp1251")
    options = "--outcome y --prediction p --subgroup s"
    read(CLEAN.encode("cp1252"), OPTIONS)
    assert "Windows-1252" in capsys.readouterr().err
    with pytest.raises(ValueError, match=r"line 2: this is not text in utf-8.*--enc"):
        read(content, options)
    cohort = read(content, f"{options} --encoding cp1251")
    assert cohort.subgroups["s"].tolist() == ["Москва"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("n_rows", [1, 60])
@pytest.mark.parametrize(
    "word", ["é", "Öl Ärger", "37°C ± ½", "Hôpital d\u2019été", "€"]
)
def test_letters_beyond_ascii_are_never_garbled(read, encoding, n_rows, word):
    content = ("y,p,s\n" + f"1,0.5,{word}\n" * n_rows).encode(encoding)
    options = "--outcome y --prediction p --subgroup s"
    try:
        cohort = read(content, options)
    except ValueError as error:
        # Cells with hardly any plain letter do not look like Windows-1252.
        if encoding != "cp1252" or "--encoding" not in str(error) or " d" in word:
            raise
        cohort = read(content, f"{options} --encoding cp1252")
    assert set(cohort.subgroups["s"]) == {word}


@pytest.mark.parametrize("end", [b"", b"\n"])
def test_a_stray_byte_in_utf8_is_refused(read, end):
    content = "y,p,s\n" + "1,0.5,Zürich\n" * 60
    with pytest.raises(ValueError, match="--encoding"):
        read(content.encode() + b"1,0.5,M\xfcnchen" + end)


def as_parquet(frame):
    content = io.BytesIO()
    frame.write_parquet(content)
    return content.getvalue()


def test_parquet_of_any_types(read):
    frame = pl.DataFrame(ROWS, HEADER, orient="row").with_columns(
        pl.col("risk").cast(pl.Float32),
        pl.col("site").cast(pl.Categorical),
        pl.col("died").cast(pl.Boolean),
        weight=pl.Series([Decimal(str(row[3])) for row in ROWS]),
        **{"^unused.*$": pl.Series([[1, 2]] * 6)},
    )
    assert_is_the_table(read(as_parquet(frame), OPTIONS))


def test_parquet_keeps_every_digit_and_counts_gaps(read, rng):
    p = [*rng.random(50) ** 20, np.nan, None]
    cohort = read(as_parquet(pl.DataFrame({"y": [1] * 51 + [None], "p": p})))
    assert_array_equal(cohort.predictions["p"], np.array(p, dtype=float))


def test_a_workbook_keeps_every_digit(read):
    p = [0.123456789012345, 1e-12, 1 - 1e-12]
    cohort = read(as_xlsx([["y", "p"], *([1, each] for each in p)]))
    assert_array_equal(cohort.predictions["p"], p)


def test_dates_in_a_workbook_are_levels_without_a_time(read):
    content = as_xlsx([["y", "p", "day"], [1, 0.5, date(2024, 1, 31)]])
    cohort = read(content, "--outcome y --prediction p --subgroup day")
    assert cohort.subgroups["day"].tolist() == ["2024-01-31"]


def test_the_sheet_with_the_columns_is_found(read):
    content = as_xlsx(notes=[["risk", "is the model's"], ["died", "by day 30"]], no=[])
    assert_is_the_table(read(content, OPTIONS))


def test_two_sheets_with_the_columns_need_a_choice(read):
    content = as_xlsx(train=TABLE[:3])
    with pytest.raises(ValueError, match=r"'train', 'data' each .* --sheet"):
        read(content, OPTIONS)
    with pytest.raises(ValueError, match=r"no sheet 'dat'.*nearest name is 'data'"):
        read(content, f"{OPTIONS} --sheet dat")
    assert_is_the_table(read(content, f"{OPTIONS} --sheet DATA"))


def test_a_styled_empty_cell_far_away_is_harmless(read):
    def style(book):
        book["data"]["XFD5000"].number_format = "0.00"

    assert_is_the_table(read(as_xlsx(edit=style), OPTIONS))


def test_a_formula_is_read_by_its_result(read):
    content = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(as_xlsx(with_cell("risk", "=1/2")))) as old,
        zipfile.ZipFile(content, "w") as new,
    ):
        for name in old.namelist():
            xml = old.read(name).replace(b"<v />", b"<v/>").replace(b"<v/>", b"<v></v>")
            new.writestr(name, xml.replace(b"</f><v></v>", b"</f><v>0.5</v>"))
    assert_is_the_table(read(content.getvalue(), OPTIONS))


WRONG_TABLES = {
    "absent name": ([["id", "site", "risk_1", "weight", "died"], *ROWS], "1: .*no "
                    "column 'risk'. The nearest name is 'risk_1'"),
    "absent below a title": ([["Study"], [], ["Id", "Sit"], [1, 2]], "3: .*no col"),
    "doubled name": ([[*row, row[2]] for row in TABLE], "1: .*'risk' is doubled, in "
                     "column 3 .* column 6"),
    "text": (with_cell("risk", "about 0.5"), "3, column 'risk': 'about 0.5' is not"),
    "error value": (with_cell("risk", "#DIV/0!"), "3, column 'risk': '#DIV/0!'"),
    "error value below a title": ([[], *(["", *r] for r in with_cell("risk", "#REF!"))],
                                  "4, column 'risk': '#REF!'"),
    "units row": ([HEADER, ["", "", "(0-1)", "kg", ""], *ROWS], "2, column 'risk'"),
    "totals row": ([*TABLE, ["Mean", "", 0.4, 700, 1]], "8: the last row starts with"),
    "no rows": ([HEADER, []], "no rows"),
    "nothing": ([], "is empty"),
}  # fmt: skip


@pytest.mark.parametrize("write", [as_csv, as_xlsx])
@pytest.mark.parametrize("kind", WRONG_TABLES)
def test_wrong_tables_are_refused(read, kind, write):
    table, message = WRONG_TABLES[kind]
    with pytest.raises(ValueError, match=message):
        read(write(table), OPTIONS)


WRONG_FILES = {
    "short row": ("y,p,s\n1,0.5,a\n\n0,0.5\n", "line 4: the row has 2 cells, but"),
    "long row": ("y,p\n1,0.5\n0,0,5\n", "line 3: the row has 3 cells, but"),
    "long rows": ("y,p\n1,0,5\n0,0,5\n", "line 2: the row has 3 cells, but"),
    "a shifted first row": ("y,p,s\n1,0,5,\n0,0.5,\n", "line 2: the row has 4 cells"),
    "after a cell of two lines": ('y,p,s\n1,0.5,"a\nb"\n0,x,c\n', "line 4, column 'p'"),
    "open quote": ('y,p,s\n1,0.5,"a\n0,0.5,b\n', "line 2: a quotation mark"),
    "open quote at the end": ('y,p,s\n1,0.5,a\n0,0.5,"b', "line 3: a quotation mark"),
    "quote closed by a later row": ('y,p,s\n1,0,"a\n0,0,"b"\n', "line 2: a quotation"),
    "no header": ("1,0.5\n0,0.2\n", "line 1: there is no column 'y'"),
    "bad byte": (b"y,p,s\n1,0.5,a\x81\n", "line 2: this is not text in"),
    "binary": (b"%PDF-1.4\n\0\1\2", "not a table"),
    "cut gzip": (gzip.compress(CLEAN.encode())[:-12], "incomplete gzip"),
    "cut workbook": (as_xlsx()[:900], "cannot be read as an xlsx"),
    "cut Parquet": (as_parquet(pl.DataFrame({"y": [1]}))[:-9], "read as Parquet"),
    "old workbook": (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"old \.xls"),
    "bare formula": (as_xlsx([["y", "p"], [1, "=1/2"]]), "row 2, .* without a result"),
}


@pytest.mark.parametrize("kind", WRONG_FILES)
def test_wrong_files_are_refused(read, kind):
    content, message = WRONG_FILES[kind]
    with pytest.raises(ValueError, match=message):
        read(content)


def test_an_exact_name_wins_over_another_case(read):
    content = "y,P,p\n1,0.1,0.2\n"
    assert read(content).predictions["p"] == [0.2]
    with pytest.raises(ValueError, match="'Pp' is doubled"):
        read("y,PP,pp\n1,0.1,0.2\n", "--outcome y --prediction Pp")


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    rows=st.lists(
        st.lists(st.text('1é,;|\t"\r\n', max_size=3), min_size=3, max_size=3),
        min_size=1,
        max_size=12,
    ),
    separator=st.sampled_from(",;|\t"),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_any_cells_come_back_with_their_lines(rows, separator, line_end):
    lines = [
        as_csv([row], delimiter=separator, lineterminator="\r\n")[:-2] + line_end
        for row in [["a", "b", "c"], *rows]
    ]
    file = io.BytesIO("".join(lines).encode())
    source = _delimited.Delimited(file, "data", ["a", "c"], "utf-8")
    found = list(source.rows())
    assert [row.cells for row in found] == rows
    heights = [len(line.splitlines()) for line in lines]
    assert_array_equal([row.line for row in found], np.cumsum(heights)[:-1] + 1)
