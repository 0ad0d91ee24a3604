"""What text files and sheets share: rows of cells, among which one is the header."""

from array import array
from collections.abc import Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import Any

import polars as pl

from skcalib._inference._wording import count
from skcalib.cli import _limits
from skcalib.cli._tables._header import second_header
from skcalib.cli._tables._source import Cells, Row, Source, is_blank, spelled
from skcalib.cli._tables._words import fold, looks_numeric

TOP_ROWS = _limits.TITLE_ROWS + 20


class Grid(Source):
    """A table that may stand below title rows."""

    def read(self, positions: Sequence[int]) -> tuple[Sequence[int], list[Cells]]:
        """Return the line of each row that is not empty, and some of its columns."""
        pick, width = itemgetter(0, *positions), len(positions) + 1  # always a tuple
        rows, lines = self.rows(), array("q")
        columns = [self._cells([]) for _ in positions]
        for first in rows:
            block: list[Any] = []
            for line, row, _ in chain(
                [first], islice(rows, _limits.BLOCK_CELLS // width)
            ):
                if row and (str(row[0]).strip() or not is_blank(row)):
                    block += pick(row)
                    lines.append(line)
            _limits.check_cells(self.name, len(lines) * len(positions))
            for i, column in enumerate(columns, 1):
                column.extend(self._cells(block[i::width]))
        return lines, columns

    def _cells(self, cells: Sequence[Any]) -> Cells:
        return Cells(pl.Series(cells, dtype=pl.String))

    def _set_header(self, top: Sequence[Row], row: int, names: Sequence[str]) -> None:
        """Take a row as the header, and pass over no data above it in silence."""
        line, cells, _ = top[row] if top else Row(1, [])
        _limits.check_columns(self.at(line), len(cells))
        self.header = list(map(spelled, cells))
        self.header_line = line if any(self.header) else None
        self.titles = [title.cells for title in top[:row]]
        self._names = set(map(fold, names))
        data = [title.line for title in top[:row] if self._is_data(title.cells)]
        if data and any(map(self._is_header, self.titles)):
            raise second_header(self.at(line))
        if data and self._is_header(cells):
            self.cautions.add(
                f"Left out {count(len(data), 'row')} with numbers, from {self.unit} "
                f"{data[0]} on, that the file has above its header in {self.unit} "
                f"{line}. Move the header up if those are data."
            )

    def _named(self) -> list[int]:
        return [i for i, name in enumerate(self.header) if fold(name) in self._names]

    def _is_header(self, cells: Sequence[Any]) -> bool:
        return self._names <= {fold(spelled(cell)) for cell in cells}

    def _is_data(self, cells: Sequence[Any]) -> bool:
        texts = list(map(spelled, cells))
        named = [texts[i] if i < len(texts) else "" for i in self._named()]
        fills_named = all(named) and any(map(looks_numeric, named))
        return fills_named or sum(map(looks_numeric, texts)) > 1
