"""The cells of the columns that a command names, and errors that point at one."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from skcalib._inference._wording import count
from skcalib.cli import _limits
from skcalib.cli._tables._header import find_column
from skcalib.cli._tables._source import UNCALCULATED, Source
from skcalib.cli._tables._words import fold, quoted, tidy

MISSING_WORDS = ("", "na", "nan", "null", "?", ".", "#n/a")


@dataclass(frozen=True)
class FileColumn:
    """Cells without outer spaces. Those that a standard word marks missing are null.

    ``typed`` holds the numbers that the file stores as numbers, and ``labels`` the
    words that it has for them. Each is null for other cells, or None if there are none.
    """

    name: str
    cells: pl.Series
    declared_missing: tuple[str, ...]
    table: "FileTable"
    typed: pl.Series | None = None
    labels: pl.Series | None = None

    def refuse(self, offending: np.ndarray | pl.Series, problem: str) -> ValueError:
        """Return an error that shows the first offending cell, followed by a text."""
        rows = np.flatnonzero(np.asarray(offending))
        cell = self.cells[int(rows[0])]
        others = f" ({count(len(rows), 'such row')})" if len(rows) > 1 else ""
        return ValueError(
            f"{self.table.at(rows[0])}, column {quoted(self.name)}{others}: "
            f"{'the cell' if cell is None else quoted(cell)} {problem}"
        )

    def first(self, rows: np.ndarray | pl.Series) -> str:
        """Return the start of the first of some cells."""
        return tidy(self.cells[int(np.argmax(np.asarray(rows)))][:60])

    def missing_option(
        self, rows: np.ndarray | pl.Series, *, anywhere: bool = False
    ) -> str:
        """Return the option that makes the first of some cells a missing value."""
        value = self.first(rows)
        option = f"--missing {shlex.quote(f'{self.name}={value}')}"
        if anywhere:
            option += f" (for all columns, --missing={shlex.quote(value)})"
        return option

    def labelled(self) -> "FileColumn":
        """Return the column with value labels in place of the codes that have one."""
        if self.labels is None:
            return self
        codes = pl.Series(self.declared_missing, dtype=pl.String)
        declared = self.cells.cast(pl.Float64, strict=False).is_in(
            codes.cast(pl.Float64, strict=False).drop_nulls().to_list()
        )
        is_code = self.labels.is_null() | declared | self.cells.is_in(codes.to_list())
        cells = self.cells.zip_with(is_code.fill_null(True), self.labels)
        return replace(self, cells=cells, typed=None, labels=None)


class FileTable:
    """The named columns of a source, without its empty rows.

    ``missing`` holds the further markers of a missing value, each as VALUE for every
    column or as COLUMN=VALUE.
    """

    def __init__(
        self, source: Source, names: Sequence[str], missing: Sequence[str] = ()
    ) -> None:
        self.file, self.separator = source.name, source.separator
        self.header, self._unit = source.header, source.unit
        self.cautions = source.cautions
        where = source.at(source.header_line)
        self.positions = {
            name: find_column(source.header, name, where) for name in names
        }
        self._missing = missing
        positions = sorted({*source.row_names(), *self.positions.values()})
        lines, columns = source.read(positions) if source.has_rows else ((), [])
        if not len(lines):
            raise ValueError(f"{self.file} has column names, but no rows below them.")
        self.lines = np.asarray(lines)
        self._columns = dict(zip(positions, columns, strict=True))
        self._read: dict[str, FileColumn] = {}
        self.row_names = [self._columns[i].text for i in source.row_names()]

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> FileColumn:
        if name not in self._read:
            self._read[name] = self._column(name)
        return self._read[name]

    def _column(self, name: str) -> FileColumn:
        text, typed, labels = self._columns[self.positions[name]]
        cells = text.str.strip_chars()
        too_long = cells.str.len_chars() > _limits.CELL_CHARACTERS
        if too_long.any():
            raise _limits.long_cell(self.at(too_long.arg_true()[0]))
        missing = cells.str.to_lowercase().is_in(MISSING_WORDS)
        cells = pl.select(pl.when(~missing).then(cells)).to_series()
        markers = self._declared_missing(name)
        column = FileColumn(name, cells, markers, self, typed, labels)
        if (uncalculated := text == UNCALCULATED).any():
            raise column.refuse(
                uncalculated,
                "is a formula without a result. Open the workbook in a spreadsheet "
                "program, recalculate it, and save it.",
            )
        return column

    def at(self, row: int) -> str:
        """Return the place of a row in the file, for a message."""
        return f"{self.file}, {self.line(row)}"

    def line(self, row: int) -> str:
        """Return a row's number as the user's editor shows it."""
        return f"{self._unit} {self.lines[row]}"

    def _declared_missing(self, name: str) -> tuple[str, ...]:
        columns = set(map(fold, self.positions))
        markers = []
        for marker in self._missing:
            # A name may hold "=", and so may a value.
            splits = [sign.start() for sign in re.finditer("=", marker)]
            at = next((i for i in splits[::-1] if fold(marker[:i]) in columns), None)
            if at is None:
                markers.append(marker)
            elif fold(marker[:at]) == fold(name):
                markers.append(marker[at + 1 :])
        return tuple(markers)
