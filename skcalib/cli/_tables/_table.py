"""The cells of the columns that a command names, and errors that point at one."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from skcalib.cli import _limits
from skcalib.cli._tables._header import find_column
from skcalib.cli._tables._source import EMPTY, LINE, Source
from skcalib.cli._tables._words import counted, fold, quoted

MISSING_WORDS = ("", "na", "nan", "null", "?", ".", "#n/a")

_SUMMARY = re.compile(r"(grand |sub)?(totals?|sum|mean|average):?")


@dataclass(frozen=True)
class FileColumn:
    """Cells without outer spaces. Those that a standard word marks missing are null."""

    name: str
    cells: pl.Series
    declared_missing: tuple[str, ...]
    table: "FileTable"

    def refuse(self, offending: np.ndarray | pl.Series, problem: str) -> ValueError:
        """Return an error that shows the first offending cell, followed by a text."""
        rows = np.flatnonzero(np.asarray(offending))
        cell = self.cells[int(rows[0])]
        others = f" ({counted(len(rows), 'such row')})" if len(rows) > 1 else ""
        return ValueError(
            f"{self.table.at(rows[0])}, column {quoted(self.name)}{others}: "
            f"{'the cell' if cell is None else quoted(cell)} {problem}"
        )

    def first(self, rows: np.ndarray | pl.Series) -> str:
        """Return the first of some cells as a word for a command line."""
        cell = self.cells[int(np.argmax(np.asarray(rows)))]
        return cell if re.fullmatch(r"[\w./-]{1,60}", cell) else quoted(cell)


class FileTable:
    """The named columns of a source, without its empty rows.

    ``missing`` holds the further markers of a missing value, each as VALUE for every
    column or as COLUMN=VALUE.
    """

    def __init__(
        self, source: Source, names: Sequence[str], missing: Sequence[str] = ()
    ) -> None:
        self.file, self.separator = source.name, source.separator
        self._unit = source.unit
        where = source.at(source.header_line)
        self.positions = {
            name: find_column(source.header, name, where) for name in names
        }
        self._missing = missing
        leftmost = next(i for i, name in enumerate(source.header) if name.strip())
        self._cells = _read(source, sorted({leftmost, *self.positions.values()}))
        self.lines = self._cells[LINE].to_numpy()
        self._refuse_summary_row(self._cells[str(leftmost)])

    def __len__(self) -> int:
        return len(self.lines)

    def __getitem__(self, name: str) -> FileColumn:
        cells = self._cells[str(self.positions[name])].str.strip_chars()
        too_long = cells.str.len_chars() > _limits.CELL_CHARACTERS
        if too_long.any():
            raise _limits.long_cell(self.at(too_long.arg_true()[0]))
        missing = cells.str.to_lowercase().is_in(MISSING_WORDS)
        cells = pl.select(pl.when(~missing).then(cells)).to_series()
        return FileColumn(name, cells, self._declared_missing(name), self)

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
            column, equals, value = marker.rpartition("=")
            if not equals or fold(column) not in columns:
                markers.append(marker)
            elif fold(column) == fold(name):
                markers.append(value)
        return tuple(markers)

    def _refuse_summary_row(self, leftmost: pl.Series) -> None:
        """Refuse a last row of totals, whose numbers could pass for data."""
        last = leftmost[-1]
        if _SUMMARY.fullmatch(fold(last)) and (leftmost == last).sum() == 1:
            raise ValueError(
                f"{self.at(-1)}: the last row starts with {quoted(last)}, so it sums "
                "up the rows above and is not data. Remove it."
            )


def _read(source: Source, positions: list[int]) -> pl.DataFrame:
    blocks, n_rows = [], 0
    for block in source.blocks(positions):
        blocks.append(block.filter(~pl.col(EMPTY)))
        n_rows += len(blocks[-1])
        if n_rows * len(positions) > _limits.CELLS_IN_USE:
            raise _limits.too_many_cells(source.name)
    if not n_rows:
        raise ValueError(f"{source.name} has column names, but no rows below them.")
    return pl.concat(blocks)
