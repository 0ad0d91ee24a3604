"""Cells become numbers, with either decimal mark, percentages and thousands marks."""

from collections.abc import Callable, Sequence

import numpy as np
import polars as pl

from skcalib.cli._tables._table import FileColumn
from skcalib.cli._tables._words import fold, quoted

_OTHER = {".": ",", ",": "."}
# 1,234 and 1.234 are each a number under both decimal marks, but not the same one.
_TWO_READINGS = r"^[+-]?[1-9][0-9]{0,2}[.,][0-9]{3}$"
_CODE = r"^0[0-9]|^[0-9]{16,}$"


class Numbers:
    """A column read under both decimal marks. Most cells have only one reading.

    A cell that its file stores as a number is that number, whatever the mark.
    """

    def __init__(self, column: FileColumn, *, percent: bool = False) -> None:
        self.column = column
        cells, typed = column.cells, column.typed
        if typed is not None:
            cells = pl.select(pl.when(typed.is_null()).then(cells)).to_series()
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
        if typed is not None:
            if percent:
                typed = _hundredth(typed.cast(pl.String))
            self._values = {m: v.fill_null(typed) for m, v in self._values.items()}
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

    def strays(self) -> pl.Series:
        """Mark the cells that are words, or codes such as 007, and are not missing."""
        finite = self._values["."].fill_null(self._values[","]).is_finite()
        is_code = self._text.str.contains(_CODE).fill_null(False)
        present = self.column.cells.is_not_null() & ~self._declared
        return present & (is_code | ~finite.fill_null(False))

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
        if not marks and self.column.table.separator == ",":
            # Where points set off thousands, commas do not separate cells.
            marks = {"."}
            if not self._text.str.contains(",", literal=True).any():
                self.column.table.cautions.add(
                    "No cell shows whether a point sets off decimals or thousands. It "
                    "is read as a decimal point. Say which with --decimal point or "
                    "--decimal comma."
                )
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
        if wrong.any():
            raise column.refuse(
                wrong,
                "is not a finite number. Correct the cell, or remove the row if it is "
                "not data. If it marks a missing value, pass "
                f"{column.missing_option(wrong, anywhere=True)}",
            )
        if column.labels is not None:
            self._warn_of_labels(present & column.labels.is_not_null().to_numpy())
        return numbers

    def _warn_of_labels(self, labelled: np.ndarray) -> None:
        column = self.column
        if labelled.any():
            label = column.labelled().first(labelled)
            column.table.cautions.add(
                f"In column {quoted(column.name)}, {column.first(labelled)} has the "
                f"label {quoted(label)}, but counts as a number. If it marks a missing "
                f"value, pass {column.missing_option(labelled)}"
            )


def numbers_in(cells: pl.Series) -> pl.Series:
    """Return the number that each text spells, or null. A lone mark is decimal."""
    plain = cells.cast(pl.Float64, strict=False)
    if plain.null_count() == cells.null_count():
        return plain
    cells = _standard_characters(cells)
    point, comma = (_parse(cells, mark, percent=False) for mark in ".,")
    has_comma = cells.str.contains(",", literal=True).fill_null(False)
    return comma.fill_null(point).zip_with(has_comma, point.fill_null(comma))


def numbers_in_list(texts: Sequence[str]) -> list[float | None]:
    """Return the number that each text spells, or None."""
    return numbers_in(pl.Series(texts, dtype=pl.String)).to_list()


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
    frame = cells.to_frame("cell").with_columns(text=text)
    plain = frame.select(digits).to_series()
    numbers = plain.cast(pl.Float64, strict=False)
    is_percent = (cells.str.ends_with("%") | percent).fill_null(False)
    return (
        _hundredth(plain).zip_with(is_percent, numbers) if is_percent.any() else numbers
    )


def _hundredth(digits: pl.Series) -> pl.Series:
    """Move the point in the text, which makes 12.3% the very float that 0.123 is."""
    moved = (digits + "e-2").cast(pl.Float64, strict=False)
    return moved.fill_null(digits.cast(pl.Float64, strict=False) / 100)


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
    if column.labels is not None:
        equal = equal | column.labels.str.to_lowercase().is_in(words)
    return (column.cells.str.to_lowercase().is_in(words) | equal).fill_null(False)
