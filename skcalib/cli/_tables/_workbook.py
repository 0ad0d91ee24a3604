"""Excel workbooks, whose typed cells calamine reads."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import time
from itertools import chain, islice, repeat
from typing import Any, BinaryIO
from xml.etree.ElementTree import ParseError
from xml.parsers.expat import ExpatError

import polars as pl
from python_calamine import CalamineError, load_workbook

from skcalib._inference._wording import count
from skcalib.cli import _limits
from skcalib.cli._tables._grid import TOP_ROWS, Grid
from skcalib.cli._tables._header import find_header
from skcalib.cli._tables._sheet_survey import Survey, sheet_parts
from skcalib.cli._tables._source import UNCALCULATED, Cells, Row, spelled
from skcalib.cli._tables._words import fold, listed, nearest, quoted


class Workbook(Grid):
    """The sheet that is asked for, or else the one that holds the column names."""

    def __init__(
        self, file: BinaryIO, name: str, names: Sequence[str], sheet: str | None
    ) -> None:
        self.name, best, complete = name, None, []
        with self._reading(), zipfile.ZipFile(file) as archive:
            _limits.check_size(name, sum(part.file_size for part in archive.filelist))
            parts, is_stale = sheet_parts(archive)
            titles = self._candidates(list(parts), sheet)
            places = {title: f"{name}, sheet {quoted(title)}" for title in titles}
            surveys = [Survey(archive, parts[t], is_stale, places[t]) for t in places]
            file.seek(0)
            book = load_workbook(file)
            for title, survey in zip(places, surveys, strict=True):
                cells = book.get_sheet_by_name(title, load_merged_cells=True)
                top = list(islice(_rows(cells, survey, None), TOP_ROWS))
                match = find_header(top, names)
                complete += [title] * match.is_complete
                if best is None or match > best:
                    best, self._sheet, self._top = match, (cells, survey), top
                    self.name = places[title] if len(parts) > 1 else name
        if len(complete) > 1:
            raise ValueError(
                f"{name}: the sheets {listed(complete)} each hold the columns that you "
                "name. Choose one with --sheet."
            )
        self._set_header(self._top, best.row if best else 0, names)

    @property
    def needs_mark(self) -> bool:  # type: ignore[override]
        """Whether any cell holds more than ASCII."""
        rows = chain(self._top, self.rows())
        return any(
            isinstance(c, str) and not c.isascii() for r in rows for c in r.cells
        )

    def rows(self) -> Iterator[Row]:
        """Yield every row below the header."""
        first = len(self.titles) + 1
        with self._reading():
            yield from islice(_rows(*self._sheet, first), first, None)

    def losses(self) -> list[str]:
        """Return what a copy of the rows lacks, for the user to know."""
        errors = self._sheet[1].errors.values()
        n = sum(list(column.values()).count(UNCALCULATED) for column in errors)
        words = f"wrote {UNCALCULATED} for {count(n, 'formula')} without a result."
        return [words] if n else []

    def _cells(self, cells: Sequence[Any]) -> Cells:
        numbers = [cell if isinstance(cell, float) else None for cell in cells]
        text = pl.Series(list(map(spelled, cells)), dtype=pl.String)
        return Cells(text, pl.Series(numbers, dtype=pl.Float64))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        damage = zipfile.BadZipFile, zlib.error, EOFError, ParseError, ExpatError
        try:
            yield
        except (CalamineError, KeyError, OverflowError, RuntimeError, *damage) as error:
            raise ValueError(
                f"{self.name} cannot be read as an xlsx workbook ({error}). If it is "
                "a zip archive, unpack it; otherwise save it again as xlsx or CSV."
            ) from error

    def _candidates(self, titles: list[str], sheet: str | None) -> list[str]:
        if not titles:
            raise ValueError(f"{self.name} is empty: it has no sheet of cells.")
        if sheet is None:
            return titles
        if found := [title for title in titles if fold(title) == fold(sheet)]:
            return [sheet] if sheet in found else found
        raise ValueError(
            f"{self.name} has no sheet {quoted(sheet)}. The nearest name is "
            f"{quoted(nearest(sheet, titles))}. The sheets are {listed(titles)}."
        )


def _rows(sheet: Any, survey: Survey, first: int | None) -> Iterator[Row]:
    """Yield rows from their first column in use, with errors and merged cells filled.

    Ranges are filled if they start in the ``first`` row of data or below. While that
    row is unknown, they are filled downwards only, so that no name is doubled. So is
    one that has its row to itself, as a footnote does.
    """
    start = sheet.start[1] if sheet.start else survey.width
    left = min([start, *survey.errors])
    ranges = [r for r in sheet.merged_cell_ranges or () if r[0][0] >= (first or 0)]
    ranges.sort(reverse=True)
    merged: dict[int, tuple[int, Any]] = {}  # by column: the last row, and the value
    negatives: dict[int, dict[float, float]] = {}
    stored: Iterator[list[Any]] = chain(sheet.iter_rows(), repeat([]))
    for row, values in enumerate(islice(stored, survey.height)):
        cells = [""] * start + values + [""] * (survey.width - start - len(values))
        for column, errors in survey.errors.items():
            cells[column] = errors.get(row, cells[column])
        for column, pairs in survey.negatives.items():
            if isinstance(cells[column], time):
                if column not in negatives:
                    negatives[column] = dict(zip(pairs[::2], pairs[1::2], strict=True))
                cells[column] = negatives[column].get(row, cells[column])
        across = first and len(cells) - cells.count("") > 1
        while ranges and ranges[-1][0][0] == row:
            (_, column), (bottom, right) = ranges.pop()
            for each in range(len(cells))[column : (right if across else column) + 1]:
                merged[each] = bottom, cells[column]
        for column, (bottom, value) in merged.items():
            if row <= bottom:
                cells[column] = value
        yield Row(row + 1, cells[left:])
