"""One small table, and ways to write it."""

import csv
import io
from functools import partial
from pathlib import Path

import numpy as np
import openpyxl
import pyreadstat
from numpy.testing import assert_array_equal

HEADER = ["id", "site", "risk", "weight", "died"]
ROWS = [
    ["007", "Zürich", 0.123, 1250.5, 0],
    ["7", "St. Mary's, North", 0.5, 980.25, 1],
    ["007", "Zürich", 0.0012, 2000.75, 0],
    ["12", "None", 1, 15.5, 1],
    ["13", "St. Mary's, North", 0, 1, 0],
    ["14", "Zürich", 0.875, 3, 1],
]
TABLE = [HEADER, *ROWS]
OPTIONS = "--outcome died --prediction risk --subgroup site --group id --weight weight"


def assert_is_the_table(cohort):
    assert_array_equal(cohort.outcome, [0, 1, 0, 1, 0, 1])
    assert_array_equal(cohort.predictions["risk"], [0.123, 0.5, 0.0012, 1, 0, 0.875])
    assert_array_equal(cohort.weights, [1250.5, 980.25, 2000.75, 15.5, 1, 3])
    assert_array_equal(cohort.groups, [0, 4, 0, 1, 2, 3])
    assert cohort.subgroups["site"].tolist() == [row[1] for row in ROWS]


def changed(**functions):
    """Return the table with a function applied to each cell of the named columns."""
    apply = [functions.get(name, lambda cell: cell) for name in HEADER]
    return [HEADER, *([f(c) for f, c in zip(apply, row, strict=True)] for row in ROWS)]


def with_cell(name, cell, row=3):
    """Return the table with one cell replaced. The header is row 1."""
    table = [list(cells) for cells in TABLE]
    table[row - 1][HEADER.index(name)] = cell
    return table


def as_csv(table=TABLE, **dialect):
    text = io.StringIO(newline="")
    csv.writer(text, **{"lineterminator": "\n", **dialect}).writerows(table)
    return text.getvalue()


def as_xlsx(table=TABLE, edit=None, **more_sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for title, rows in {**more_sheets, "data": table}.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    if edit:
        edit(book)
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()


STATISTICAL = {
    "dta": pyreadstat.write_dta,
    "sav": pyreadstat.write_sav,
    "zsav": partial(pyreadstat.write_sav, compress=True),
    "xport": pyreadstat.write_xport,
}


def as_statistical(kind, frame, **options):
    path = Path("written")
    STATISTICAL[kind](frame, str(path), **options)
    content = path.read_bytes()
    path.unlink()
    return content


def read_rows(path, **dialect):
    with open(path, newline="", encoding="utf-8-sig") as file:
        return list(csv.reader(file, **dialect))


def overconfident(n_rows, seed=0):
    """Return risks that are too extreme, and their outcomes."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(-0.5, 1, n_rows)
    died = rng.random(n_rows) < 1 / (1 + np.exp(-log_odds))
    return 1 / (1 + np.exp(-2 * log_odds)), died.astype(int)
