"""Parquet files."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import polars as pl

from skcalib.cli import _limits
from skcalib.cli._tables._source import EMPTY, LINE, Source

_BLOCK_CELLS = 2_000_000


class Parquet(Source):
    """A Parquet file. Only the columns that are asked for are unpacked."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name, self._file = name, file
        with self._scan() as table:
            self.header = table.collect_schema().names()
            self._n_rows = table.select(pl.len()).collect().item()
        _limits.check_rows(name, self._n_rows)
        _limits.check_columns(name, len(self.header))

    def blocks(self, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        """Yield the rows, some at a time."""
        if self._n_rows * len(positions) > _limits.CELLS_IN_USE:
            raise _limits.too_many_cells(self.name)
        step = _BLOCK_CELLS // len(positions)
        chosen = [pl.nth(position).alias(str(position)) for position in positions]
        for start in range(0, self._n_rows, step):
            with self._scan() as table:
                block = table.slice(start, step).select(chosen).collect()
                block = pl.DataFrame([_as_text(column) for column in block])
            lines = pl.int_range(start + 1, start + 1 + len(block))
            yield block.with_columns(lines.alias(LINE), pl.lit(False).alias(EMPTY))

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        self._file.seek(0)
        try:
            yield pl.scan_parquet(self._file)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(
                f"{self.name} cannot be read as Parquet ({cause}). Save it again."
            ) from error


def _as_text(column: pl.Series) -> pl.Series:
    """Return cells as text. A float gets the digits that give it back exactly."""
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        cells = [None if cell is None else _spelled(cell) for cell in column.to_list()]
        column = pl.Series(column.name, cells, pl.String)
    return column.cast(pl.String).fill_null("")


def _spelled(cell: object) -> str:
    if isinstance(cell, bytes):
        return cell.decode(errors="backslashreplace")
    return str(cell)
