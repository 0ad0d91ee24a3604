"""Parquet files."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import BinaryIO

import polars as pl

from skcalib.cli import _limits
from skcalib.cli._tables._frames import Frame, as_text
from skcalib.cli._tables._source import Row

# Or polars would fail on a zone such as +05:30, and forget what a period is.
os.environ["POLARS_IGNORE_TIMEZONE_PARSE_ERROR"] = "1"
os.environ["POLARS_UNKNOWN_EXTENSION_TYPE_BEHAVIOR"] = "load_as_extension"


class Parquet(Frame):
    """A Parquet file."""

    def __init__(self, file: BinaryIO, name: str) -> None:
        self.name, self.file = name, file
        with self._scan() as table:
            self._schema = table.collect_schema()
            self.n_rows = table.select(pl.len()).collect().item()
        self.header = self._schema.names()
        _limits.check_rows(name, self.n_rows)
        _limits.check_columns(name, len(self.header))

    def text_rows(self) -> Iterator[Row]:
        """Yield every row as text."""
        return self._rows(as_text)

    def row_names(self) -> list[int]:
        """Return the first column if it is text. Another type may be unreadable."""
        return [0] if self._schema.dtypes()[0] == pl.String else []

    def _blocks(self, positions: Sequence[int]) -> Iterator[list[pl.Series]]:
        step = 4 * _limits.BLOCK_CELLS // len(positions)
        chosen = [pl.nth(position).alias(str(position)) for position in positions]
        for start in range(0, self.n_rows, step):
            with self._scan() as table:
                block = table.slice(start, step).select(chosen).collect()
            yield block.get_columns()

    @contextmanager
    def _scan(self) -> Iterator[pl.LazyFrame]:
        self.file.seek(0)
        try:
            yield pl.scan_parquet(self.file)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            cause = str(error).partition("\n")[0]
            raise ValueError(
                f"{self.name} cannot be read as Parquet ({cause}). Save it again."
            ) from error
