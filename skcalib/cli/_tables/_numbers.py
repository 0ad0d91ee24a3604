"""Cells become numbers, with either decimal mark, per cents and thousands marks."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from skcalib.cli._tables._sheet_survey import UNCALCULATED
from skcalib.cli._tables._table import FileColumn
from skcalib.cli._tables._words import fold

_OTHER = {".": ",", ",": "."}
# 1,234 and 1.234 are each a number under both decimal marks, but not the same one.
_TWO_READINGS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"


class Numbers:
    """A column read under both decimal marks. Most cells have only one reading."""

    def __init__(self, column: FileColumn, *, percent: bool = False) -> None:
        self.column = column
        cells = column.cells
        plain = cells.cast(pl.Float64, strict=False)
        if plain.null_count() > cells.null_count():
            cells = _standard_characters(cells)
        self._text = cells
        self._two_readings = cells.str.contains(_TWO_READINGS).fill_null(False)
        self._values = {".": plain, ",": plain}
        if percent or plain.null_count() > cells.null_count():
            self._values = {mark: _parse(cells, mark, percent) for mark in _OTHER}
        elif self._two_readings.any():
            self._values[","] = _parse(cells, ",", percent)
        self._declared = _declared_missing(column, self._values, percent)

    def marks(self) -> set[str]:
        """Return the decimal marks of the cells that have only one reading."""
        clear = ~(self._two_readings | self._declared)
        return {
            mark
            for mark, values in self._values.items()
            if (
                clear
                & values.is_not_null()
                & self._text.str.contains(mark, literal=True)
            ).any()
        }

    def read(
        self, decimal: str | None, marks_elsewhere: Callable[[], set[str]]
    ) -> np.ndarray:
        """Return floats, with NaN for missing cells.

        A cell with two readings follows ``decimal``, which the user gave, or else the
        other cells of its column, or else ``marks_elsewhere``.
        """
        mark = decimal or self._settle(marks_elsewhere)
        return self._finish(self._values[mark].fill_null(self._values[_OTHER[mark]]))

    def read_small(self) -> np.ndarray:
        """Return floats that cannot reach a thousand, so that any mark is decimal."""
        has_comma = self._text.str.contains(",", literal=True).fill_null(False)
        return self._finish(self._values[","].zip_with(has_comma, self._values["."]))

    def _settle(self, marks_elsewhere: Callable[[], set[str]]) -> str:
        unclear = self._two_readings & ~self._declared
        if not unclear.any():
            return "."
        own = self.marks()
        marks = own or marks_elsewhere()
        if len(marks) == 1:
            (mark,) = marks
            with_other = self._text.str.contains(_OTHER[mark], literal=True)
            unclear &= with_other.fill_null(False)
            # 1,234 is thousands only beside a cell such as 1,234.5.
            if not unclear.any() or (own and (with_other & ~unclear).any()):
                return mark
        raise self.column.refuse(
            unclear,
            "has two readings, as its mark may set off decimals or thousands. Name "
            "the decimal mark with --decimal point or --decimal comma.",
        )

    def _finish(self, values: pl.Series) -> np.ndarray:
        column = self.column
        present = (column.cells.is_not_null() & ~self._declared).to_numpy()
        numbers = np.where(present, values.to_numpy(), np.nan)
        wrong = present & ~np.isfinite(numbers)
        if not wrong.any():
            return numbers
        if UNCALCULATED in column.first(wrong):
            raise column.refuse(
                wrong,
                "is a formula without a result. Open the workbook in a spreadsheet "
                "program, and save it.",
            )
        raise column.refuse(
            wrong,
            "is not a finite number. Correct the cell, or remove the row if it is not "
            f"data. If it marks a missing value, pass --missing={column.first(wrong)}",
        )


def number_in(texts: Sequence[str]) -> list[float | None]:
    """Return the number that each text spells, or None. A lone mark is decimal."""
    cells = _standard_characters(pl.Series(texts, dtype=pl.String))
    point, comma = (_parse(cells, mark, percent=False) for mark in ".,")
    return comma.zip_with(cells.str.contains(",", literal=True), point).to_list()


def _standard_characters(cells: pl.Series) -> pl.Series:
    """Replace full-width digits, no-break spaces and the typographic minus."""
    if (cells.str.len_bytes() == cells.str.len_chars()).all():
        return cells
    # NFKC would also turn a footnote's raised digit into a digit of the number.
    wide = {chr(code + 0xFEE0): chr(code) for code in range(0x21, 0x7F)}
    return cells.str.replace_many(
        wide | dict.fromkeys("\xa0\u2009\u202f", " ") | {"\u2212": "-", "\u2019": "'"}
    )


def _parse(cells: pl.Series, mark: str, percent: bool) -> pl.Series:
    """Return the number in each cell under one decimal mark, or null."""
    other = _OTHER[mark]
    text = pl.col("cell").str.strip_suffix("%").str.strip_chars_end()
    grouped = f"^[+-]?[1-9][0-9]{{0,2}}(?:[{other} '][0-9]{{3}})+(?:[{mark}][0-9]*)?$"
    digits = (
        pl.when(pl.col("text").str.contains(grouped))
        .then(pl.col("text").str.replace_many([other, " ", "'"], [""] * 3))
        .when(~pl.col("text").str.contains(other, literal=True))
        .then(pl.col("text"))
        .str.replace(mark, ".", literal=True)
    )
    number = pl.col("digits").cast(pl.Float64, strict=False)
    # Moving the point in the text makes 12.3% the very float that 0.123 is.
    hundredth = (pl.col("digits") + "e-2").cast(pl.Float64, strict=False)
    value = (
        pl.when(pl.col("cell").str.ends_with("%") | percent)
        .then(hundredth.fill_null(number / 100))
        .otherwise(number)
    )
    frame = cells.to_frame("cell").with_columns(text=text).with_columns(digits=digits)
    return frame.select(value).to_series()


def _declared_missing(
    column: FileColumn, values: dict[str, pl.Series], percent: bool
) -> pl.Series:
    """Mark the cells that spell a declared marker, or equal it: -99.0 is -99."""
    markers = column.declared_missing
    if not markers:
        return pl.repeat(False, len(column.cells), eager=True)
    words = [fold(marker) for marker in markers] + [m.strip().lower() for m in markers]
    spelled = _standard_characters(pl.Series(markers))
    numbers = pl.concat(
        _parse(
            spelled.filter(spelled.str.contains(",") == (mark == ",")), mark, percent
        )
        for mark in _OTHER
    )
    equal = values["."].fill_null(values[","]).is_in(numbers.drop_nulls().to_list())
    return (column.cells.str.to_lowercase().is_in(words) | equal).fill_null(False)
