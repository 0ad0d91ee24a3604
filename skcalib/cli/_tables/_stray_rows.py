"""Rows below the header that are not data: a second header, and totals."""

import numpy as np
import polars as pl

from skcalib.cli._tables._header import second_header
from skcalib.cli._tables._numbers import numbers_in
from skcalib.cli._tables._table import FileTable
from skcalib.cli._tables._words import quoted

_CERTAIN = r"^(grand |sub)?(totals?|sum|mean|average):?$"
_SUMMARY = (
    r"^(grand |sub-?)?(total[es]?|totaal|sum|summ?[ae]|somm[ae]|gesamt\w*|insgesamt|"
    r"overall|mean|average|avg|median|mittelwert|durchschnitt|moyenne|promedio|"
    r"gemiddelde|итого|всего|合計|合计|平均)\b"
)
_FOOT_ROWS = 10
_FEW_ROWS = 5


def check_stray_rows(table: FileTable) -> None:
    """Refuse such rows where they are certain, and warn of them where they are not."""
    _refuse_second_header(table)
    has_number = np.zeros(len(table), bool)
    for name in table.positions:
        if not has_number.all():
            has_digit = table[name].cells.str.contains("[0-9]")
            has_number |= has_digit.fill_null(False).to_numpy()
    foot = len(table) - min(_FOOT_ROWS, (len(table) + 1) // 2)
    signs: dict[str, int] = {}
    for labels in table.row_names:
        signs |= _signs_in_names(table, labels.str.strip_chars(), foot, has_number)
    if (row := _first_total(table, foot)) is not None:
        signs["its numbers are the sums or means of the rows above"] = row
    if not signs:
        return
    row = min(signs.values())
    reasons = " and ".join(sign for sign in signs if signs[sign] == row)
    if list(signs.values()).count(row) > 1:
        raise ValueError(
            f"{table.at(row)}: this row is a summary and not data, since {reasons}. "
            "Remove it, and others like it."
        )
    table.cautions.add(
        f"{table.line(row).capitalize()} of the file counts as data, but may be a "
        f"summary, since {reasons}. If so, remove it, and others like it."
    )


def _refuse_second_header(table: FileTable) -> None:
    header = pl.Series(table.header).str.strip_chars().str.to_lowercase()
    # Columns may be named 0 and 1, but such a cell is data.
    words = header.filter(numbers_in(header).is_null()).to_list()
    repeats, n_names = np.ones(len(table), bool), np.zeros(len(table), int)
    for name in table.positions:
        is_name = table[name].cells.str.to_lowercase().is_in(words)
        repeats &= is_name.fill_null(True).to_numpy()
        n_names += is_name.fill_null(False).to_numpy()
        if not repeats.any():
            return
    if (repeats := repeats & (n_names >= min(len(table.positions), 2))).any():
        raise second_header(table.at(int(repeats.argmax())))


def _signs_in_names(
    table: FileTable, labels: pl.Series, foot: int, has_number: np.ndarray
) -> dict[str, int]:
    """Return each reason to doubt a row, with the first row that it holds for."""
    lower, signs = labels.str.to_lowercase(), {}
    is_word = lower.str.contains(_SUMMARY).to_numpy() & has_number
    # Identifiers hold digits, in any language, and are many.
    is_odd = ~labels.str.contains(r"\d").to_numpy()
    n_rows = len(labels) - np.argmin(is_odd[::-1])
    are_identifiers = (is_odd & ~is_word)[:n_rows].sum() == 0 and (
        labels.head(10_000).n_unique() > max(min(n_rows / 2, 20), 2)
    )
    last = np.flatnonzero(has_number[n_rows:]) + n_rows
    if are_identifiers and n_rows >= foot and len(last):
        row = int(last[0])
        signs[f"{quoted(labels[row])} stands below a column of identifiers"] = row
    none_earlier = set(signs.values()) <= {len(lower) - 1}
    is_alone = none_earlier and (lower == lower[-1]).sum() == 1
    if is_alone and lower[-1:].str.contains(_CERTAIN).item():
        raise ValueError(
            f"{table.at(-1)}: the last row starts with {quoted(labels[-1])}, so it "
            "sums up the rows above and is not data. Remove it."
        )
    # Among other words, "total" may be a kind of surgery.
    if is_word.any() and not are_identifiers:
        is_word = is_word & lower.is_unique().to_numpy()
        is_word[:foot] = False
    if is_word.any():
        row = int(is_word.argmax())
        sign = "its name says so" if signs else f"it is named {quoted(labels[row])}"
        signs[sign] = row
    return signs


def _first_total(table: FileTable, foot: int) -> int | None:
    """Return the first row at the foot whose numbers all sum up those above it."""
    rows = np.arange(max(foot, _FEW_ROWS), len(table))
    is_total, is_telling = np.ones((2, len(rows)), bool), np.zeros(len(rows), bool)
    for name in table.positions:
        if not is_total.any():
            return None
        cells = table[name].cells
        if numbers_in(cells.tail(3 * _FOOT_ROWS)).count() < _FEW_ROWS:
            continue
        values = numbers_in(cells).to_numpy()
        values = np.where(np.abs(values) < 1e100, values, np.nan)
        sums = np.nancumsum(values)[rows - 1]
        means = sums / np.maximum(np.cumsum(~np.isnan(values))[rows - 1], 1)
        here = values[rows]
        is_total[0] &= np.isclose(here, sums, rtol=1e-4, atol=0) | np.isnan(here)
        is_total[1] &= np.isclose(here, means, rtol=1e-7, atol=0) | np.isnan(here)
        # A value that other rows have too is their mean by chance.
        is_telling |= ~np.isnan(here) & ~np.isin(here, values[: rows[0]])
    found = rows[is_total.any(axis=0) & is_telling]
    return int(found[0]) if len(found) else None
