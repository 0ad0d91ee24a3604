"""Excel workbooks."""

import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, BinaryIO, NamedTuple
from xml.etree import ElementTree

import polars as pl

from skcalib._inputs._extras import require_extra
from skcalib.cli import _limits
from skcalib.cli._tables._header import HeaderMatch, find_header
from skcalib.cli._tables._sheet_survey import sheet_parts, survey
from skcalib.cli._tables._source import EMPTY, LINE, Source
from skcalib.cli._tables._words import fold, listed, nearest, quoted


class _Sheet(NamedTuple):
    name: str
    cells: pl.DataFrame  # from the sheet's first row and its first column in use
    match: HeaderMatch


class Workbook(Source):
    """The sheet that is asked for, or else the one that holds the column names."""

    def __init__(
        self, file: BinaryIO, name: str, names: Sequence[str], sheet: str | None
    ) -> None:
        require_extra("report", "fastexcel")
        import fastexcel

        self.name = name
        with self._reading(), zipfile.ZipFile(file) as archive:
            _limits.check_size(name, sum(part.file_size for part in archive.filelist))
            parts = sheet_parts(archive)
            errors = {
                title: survey(archive, parts[title], f"{name}, sheet {quoted(title)}")
                for title in self._candidates(list(parts), sheet)
            }
            file.seek(0)
            self._book = fastexcel.read_excel(file.read())
            chosen = self._choose(errors, names)
        self._sheet, row = chosen.name, chosen.match.row
        if len(parts) > 1:
            self.name = f"{name}, sheet {quoted(chosen.name)}"
        *self.titles, self.header = _top_rows(chosen.cells, row + 1) or [[]]
        self.header_line = row + 1 if self.header else None
        self._first, self._cells = row + 1, chosen.cells
        self.needs_mark = any(
            column.str.contains(r"[^\x00-\x7f]").any() for column in self._cells
        )

    def blocks(self, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        """Yield the rows below the header."""
        with self._reading():
            numbers = pl.DataFrame(self._load(self._sheet, "float"))[self._first :]
        cells = self._cells[self._first :]
        empty = cells.select(pl.all_horizontal(pl.all().str.strip_chars() == ""))
        columns = [
            _as_typed(cells.to_series(i), numbers.to_series(i)).alias(str(i))
            for i in positions
        ]
        yield pl.DataFrame(columns).with_columns(
            (pl.int_range(len(cells)) + self._first + 1).alias(LINE),
            empty.to_series().alias(EMPTY),
        )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        from fastexcel import FastExcelError

        damage = zipfile.BadZipFile, zlib.error, EOFError, ElementTree.ParseError
        try:
            yield
        except (FastExcelError, KeyError, RuntimeError, *damage) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(
                f"{self.name} cannot be read as an xlsx workbook ({cause}). If it is "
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

    def _choose(self, errors: dict[str, pl.DataFrame], names: Sequence[str]) -> _Sheet:
        best, complete = None, []
        for title in errors:
            cells = self._text(title, errors[title])
            match = find_header(_top_rows(cells, _limits.TITLE_ROWS + 1), names)
            if match.names_found == len(set(map(fold, names))):
                complete.append(title)
            if best is None or match > best.match:
                best = _Sheet(title, cells, match)
        if len(complete) > 1:
            raise ValueError(
                f"{self.name}: the sheets {listed(complete)} each hold the columns "
                "that you name. Choose one with --sheet."
            )
        assert best is not None
        return best

    def _load(self, title: str, dtype: Any) -> Any:
        return self._book.load_sheet(title, header_row=None, skip_rows=0, dtypes=dtype)

    def _text(self, title: str, errors: pl.DataFrame) -> pl.DataFrame:
        sheet = self._load(title, "string")
        if not sheet.width:
            return pl.DataFrame()
        cells = pl.DataFrame(sheet).fill_null("")
        left = sheet.selected_columns[0].absolute_index
        inside = errors.filter(
            pl.col("row") <= cells.height,
            pl.col("column").is_between(left, left + cells.width - 1),
        )
        for (column,), found in inside.sort("row").group_by("column"):
            text = cells.to_series(column - left).scatter(
                found["row"] - 1, found["text"]
            )
            cells = cells.with_columns(text)
        return cells


def _top_rows(cells: pl.DataFrame, count: int) -> list[list[str]]:
    return [list(row) for row in cells.head(count).rows()]


def _as_typed(text: pl.Series, numbers: pl.Series) -> pl.Series:
    """Undo fastexcel's spelling: nine decimals, and a day and a time for every date."""
    rounded = (text.cast(pl.Float64, strict=False) != numbers) & numbers.is_finite()
    text = numbers.cast(pl.String).zip_with(rounded.fill_null(False), text)
    text = text.str.replace(r"^1899-12-31 (\d\d:\d\d:\d\d)", "$1")
    day = r"^(\d{4}-\d\d-\d\d)"
    midnight = text.str.contains(f"{day} 00:00:00$")
    if midnight.any() and (midnight == text.str.contains(f"{day} ")).all():
        return text.str.replace(f"{day} 00:00:00$", "$1")
    return text
