"""No row is dropped or added without a message that names its line."""

import json
from pathlib import Path

import numpy as np
import pytest

from tests.cli.files import as_csv, as_xlsx, overconfident

HEADER = ["id", "y", "mean", "sd"]
MEASURED = "--outcome y --prediction mean --std sd"
VALUES = np.random.default_rng(0).uniform(1, 9, (30, 3)).round(2)
ROWS = [[i, *row] for i, row in enumerate(VALUES.tolist(), 1)]
SUMS, MEANS = VALUES.sum(axis=0).round(2).tolist(), VALUES.mean(axis=0).tolist()

either_format = pytest.mark.parametrize("write", [as_csv, as_xlsx])

SECOND_TABLES = {
    "the same": [HEADER, *ROWS],
    "wider": [[*HEADER, "note"], *([*row, "x"] for row in ROWS)],
    "narrower": [row[1:] for row in [HEADER, *ROWS]],
    "reordered": [["ID", "SD", "Y", "MEAN"], *ROWS],
}


@either_format
@pytest.mark.parametrize("kind", SECOND_TABLES)
@pytest.mark.parametrize("n_above", [1, 30, 150])
def test_a_second_header(read, write, kind, n_above):
    table = [HEADER, *(ROWS * 5)[:n_above], [], *SECOND_TABLES[kind]]
    with pytest.raises(ValueError, match=f" {n_above + 3}: the column names stand"):
        read(write(table), MEASURED)


def test_classes_that_are_named_like_their_cells(read):
    cohort = read("y,0,1\n1,0,1\n0,1,0\n", "--outcome y --probabilities 0 1")
    assert cohort.outcome.tolist() == [1, 0]


@either_format
@pytest.mark.parametrize("above", [[], [["id", "old y", "old mean", "old sd"]]])
def test_data_above_the_header(read, write, above):
    cohort = read(write([["Study 7"], *above, *ROWS[:3], HEADER, *ROWS]), MEASURED)
    (caution,) = cohort.cautions
    assert "3 rows with numbers, from" in caution
    assert f" {len(above) + 2} on" in caution
    assert len(cohort.outcome) == 30


@either_format
def test_titles_with_a_date_or_a_count_are_titles(read, write):
    titles = [["Exported", "2024-01-31", "10:00"], ["Rows", 30], [2024]]
    assert not read(write([*titles, HEADER, *ROWS]), MEASURED).cautions


@either_format
@pytest.mark.parametrize(
    "foot",
    [
        [["Gesamt", 1, 2, 3]],
        [["Yhteensä", *SUMS]],
        [["", *SUMS]],
        [["", *MEANS]],
        [["Mean", 5, 5, 5], ["SD", 2, 2, 2], ["Max", 9, 9, 9]],
        [["Sum", *SUMS], ["Mean", *MEANS]],
    ],
)
def test_two_signs_of_a_summary_stop_the_run(read, write, foot):
    with pytest.raises(ValueError, match=" 32: this row is a summary"):
        read(write([HEADER, *ROWS, *foot]), MEASURED)


@either_format
@pytest.mark.parametrize(
    ("table", "line"),
    [
        ([HEADER, *ROWS, ["Keskiarvo", 5, 5, 5]], 32),
        ([HEADER, *([f"P{i}", *row] for i, *row in ROWS), ["Toplam", 9, 9, 9]], 32),
        ([HEADER, *ROWS[:9], ["Subtotal North", 40, 40, 40], *ROWS[9:]], 11),
        ([row[1:] for row in [HEADER, *ROWS, ["", *SUMS]]], 32),
        ([HEADER, *(["North", *row[1:]] for row in ROWS), ["Summe", 9, 9, 9]], 32),
    ],
)
def test_one_sign_of_a_summary_is_a_caution(read, write, table, line):
    (caution,) = read(write(table), MEASURED).cautions
    assert f" {line} of the file counts as data, but may be a summary" in caution


@pytest.mark.parametrize(
    "names",
    [
        ["Total", "Partial"] * 15,
        ["poor"] * 10 + ["good"] * 10 + ["average"] * 10,
        [10] * 10 + [20] * 15 + ["none"] * 5,
        [f"{a}{b}" for a in "abcdef" for b in "uvwxy"],
    ],
)
def test_ordinary_first_columns_raise_no_doubt(read, names):
    rows = [[name, *row[1:]] for name, row in zip(names, ROWS, strict=True)]
    assert not read(as_csv([HEADER, *rows]), MEASURED).cautions


def test_a_last_value_at_the_mean_raises_no_doubt(read):
    content = "y,p\n" + "1,0.5\n" * 3 + "1,0.25\n1,0.75\n" * 5 + "1,0.5\n"
    assert not read(content).cautions


def test_cautions_reach_the_page(done):
    risk, died = overconfident(60)
    rows = [[0.5, 1], ["risk", "died"], *zip(risk, died, strict=True)]
    Path("cohort.csv").write_text(as_csv(rows))
    line = "report cohort.csv --outcome died --prediction risk --percent"
    result = done(f"{line} -o page.html --json")
    page = Path("page.html").read_text(encoding="utf-8")
    for words in "above its header in line 2", "no value is above 1%":
        assert words in result.err
        assert words in page
        assert words in json.dumps(json.loads(result.out))


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("row", ["1,0.5,{}", "1,{},0.5"])
def test_ditto_marks_do_not_swallow_rows(read, separator, row):
    lines = [row.replace("1", "y").replace("0.5", "p").format("ward")]
    lines += [row.format(ward) for ward in ("East", '"', "West", '"')]
    with pytest.raises(ValueError, match="line 3: a quotation mark"):
        read("\n".join(lines).replace(",", separator))


@pytest.mark.parametrize("separator", "\t ,;")
def test_r_tables_with_row_names(read, separator):
    text = '"y"|"p"|"s"\n"1"|1|0.25|"a b"\n"7"|0|0.5|NA\n'.replace("|", separator)
    cohort = read(text, "--outcome y --prediction p --subgroup s")
    assert cohort.predictions["p"].tolist() == [0.25, 0.5]
    assert cohort.subgroups["s"].tolist() == ["a b", None]
    assert not cohort.cautions


def test_row_names_without_quotes_are_a_caution(read):
    cohort = read("y\tp\n1\t1\t0.25\n7\t0\t0.5\n")
    assert cohort.outcome.tolist() == [1, 0]
    assert "read as a row name" in cohort.cautions[0]
