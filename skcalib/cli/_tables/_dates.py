"""Cells become dates. Typed cells arrive as ISO text, and polars reads all of them."""

import numpy as np
import polars as pl

from skcalib.cli._tables._numbers import numbers_in
from skcalib.cli._tables._table import FileColumn

# Each format follows the pattern of its cells, since polars reads 24 as the year 24.
_PLAIN = {
    r"^\d{4}-\d\d?-\d": "%Y-%m-%d",
    r"^\d{8}$": "%Y%m%d",
    r"^\d{4}-[a-z]+-\d": "%Y-%b-%d",
    r"^\d\d?-[a-z]+-\d{4}$": "%d-%b-%Y",
    r"^[a-z]+-\d\d?-\d{4}$": "%b-%d-%Y",
    r"^\d\d?-[a-z]+-\d\d$": "%d-%b-%y",
    r"^[a-z]+-\d\d?-\d\d$": "%b-%d-%y",
    r"^\d{4}-\d\d?$": "%Y-%m",
    r"^\d{4}$": "%Y",
}
_LONG, _SHORT = r"^\d\d?-\d\d?-\d{4}$", r"^\d\d?-\d\d?-\d\d$"
_BY_ORDER = {
    "dmy": {_LONG: "%d-%m-%Y", _SHORT: "%d-%m-%y"},
    "mdy": {_LONG: "%m-%d-%Y", _SHORT: "%m-%d-%y"},
    "ymd": {r"^\d\d-\d\d-\d\d$": "%y-%m-%d"},
}
_TIME = r"( at)?[t ,:_]+\d\d?:\d\d.*$"
# What leaves the parts of a date, joined by hyphens.
_TIDYING = {
    r"^(\d{4}|\d{8})\.0$": "$1",
    r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]*": "",
    r"(\d)(st|nd|rd|th)\b( of)?": "$1",
    r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*": "-$1-",
    r"[-\s/.,'\u2010-\u2015\u5e74\u6708\u65e5]+": "-",
    r"^-|-$": "",
    r"^(\d\d?|[a-z]+)-(\d{4})$": "$2-$1-1",
}
# Dates such as 1900-01-01 and 9999-12-31 stand for "unknown" in many databases.
_YEARS = 1901, 2200


def read_dates(column: FileColumn, order: str | None = None) -> np.ndarray:
    """Return each cell's day, as written and without its time, or NaT if missing.

    ``order`` is from ``--date-order``. Without it, the cells must leave one reading.
    """
    markers = [marker.strip().lower() for marker in column.declared_missing]
    text = column.cells.str.to_lowercase()
    numbers = numbers_in(pl.Series(markers, dtype=pl.String)).drop_nulls().to_list()
    declared = text.is_in(markers) | text.cast(pl.Float64, strict=False).is_in(numbers)
    present = text.is_not_null() & ~declared.fill_null(False)
    # Times make most cells distinct, and days do not.
    text = text.str.replace(_TIME, "")
    distinct = parts = text.filter(present).unique()
    for pattern, replacement in _TIDYING.items():
        parts = parts.str.replace_all(pattern, replacement)
    readings = {
        name: text.replace_strict(
            distinct,
            _parsed(parts, _PLAIN | _BY_ORDER[name]),
            default=None,
            return_dtype=pl.Date,
        )
        for name in ([order] if order else _BY_ORDER)
    }
    # The year comes first only if asked for: else 30/02/24 would pass as 2030-02-24.
    fewest = min(dates.null_count() for dates in list(readings.values())[:2])
    best = {name: d for name, d in readings.items() if d.null_count() == fewest}
    (name, dates), *others = best.items()
    if not present.any():
        raise column.refuse(~present, "is missing, as are all others. Name the dates.")
    if (wrong := present & dates.is_null()).any():
        raise column.refuse(wrong, _not_a_date(column, wrong, name, bool(others)))
    for other, reading in others:
        if other == "ymd" and _span(reading) > 2 * _span(dates):
            continue  # the days of 31/03/24 and 01/04/24 are no years
        if (differs := (reading != dates).fill_null(False)).any():
            row = differs.arg_true()[0]
            raise column.refuse(
                differs,
                f"may be {dates[row]:%d %B %Y} or {reading[row]:%d %B %Y}, and no cell "
                f"settles it. Pass --date-order {name} or --date-order {other}.",
            )
    return dates.to_numpy()


def _parsed(parts: pl.Series, formats: dict[str, str]) -> pl.Series:
    cell = pl.col("cell")
    date = pl.coalesce(
        pl.when(cell.str.contains(pattern)).then(cell.str.to_date(form, strict=False))
        for pattern, form in formats.items()
    )
    plausible = pl.when(date.dt.year().is_between(*_YEARS)).then(date)
    return parts.to_frame("cell").select(plausible).to_series()


def _span(dates: pl.Series) -> int:
    return int(np.ptp(dates.drop_nulls().to_physical().to_numpy()))


def _not_a_date(column: FileColumn, wrong: pl.Series, order: str, is_open: bool) -> str:
    cell = column.first(wrong)
    remedy = "Write it as in 2024-03-31, or name its order with --date-order."
    if cell.replace(".", "", 1).isdigit() and 10_000 < float(cell) < 100_000:
        remedy = "If it is a spreadsheet's count of days, format the column as dates."
    return (
        f"is not a date from {_YEARS[0]} to {_YEARS[1]}"
        f"{'' if is_open else f' in the order {order}'}. {remedy} If it marks a "
        f"missing value, pass {column.missing_option(wrong)}"
    )
