"""What formats with one type for each column share."""

import json
import re
from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from datetime import timedelta
from itertools import count
from typing import Any
from uuid import UUID

import polars as pl

from skcalib._inputs._extras import require_extra
from skcalib.cli import _limits
from skcalib.cli._tables._source import Cells, Row, Source, spelled


class Frame(Source):
    """A table of typed columns. Only those that are asked for are unpacked."""

    n_rows: int

    @property
    def has_rows(self) -> bool:  # type: ignore[override]
        """Whether there is any row."""
        return self.n_rows > 0

    @abstractmethod
    def _blocks(self, positions: Sequence[int]) -> Iterator[list[pl.Series]]:
        """Yield some columns, in one block of rows or in several."""

    def read(self, positions: Sequence[int]) -> tuple[Sequence[int], list[Cells]]:
        """Return the number of each row, and some of its columns."""
        _limits.check_cells(self.name, self.n_rows * len(positions))
        columns = map(pl.concat, zip(*self._blocks(positions), strict=True))
        return range(1, self.n_rows + 1), [self._cells(column) for column in columns]

    def rows(self) -> Iterator[Row]:
        """Yield every row."""
        return self._rows(_as_values)

    def _cells(self, column: pl.Series) -> Cells:
        text, numbers = as_text(column), None
        if column.dtype.is_decimal():  # whose own cast may miss the nearest float
            numbers = text.cast(pl.Float64, strict=False)
        elif column.dtype.is_numeric():
            numbers = _widened(column).cast(pl.Float64)
        return Cells(text, numbers)

    def _copied(self, column: pl.Series) -> pl.Series:
        return column

    def _rows(self, convert: Callable[[pl.Series], pl.Series]) -> Iterator[Row]:
        width, lines = len(self.header), count(1)
        _limits.check_cells(self.name, self.n_rows * width)
        step = _limits.BLOCK_CELLS // width
        for stored in self._blocks(range(width)):
            block = list(map(self._copied, stored))
            for start in range(0, len(block[0]), step):
                columns = [convert(c.slice(start, step)).to_list() for c in block]
                for cells in zip(*columns, strict=True):
                    yield Row(next(lines), ["" if c is None else c for c in cells])


def as_text(column: pl.Series) -> pl.Series:
    """Return cells as text. A float gets the digits that give it back exactly."""
    dtype: Any = column.dtype
    if isinstance(dtype, pl.BaseExtension):
        column = column.ext.storage()
        if dtype.ext_name() == "pandas.period":
            return _periods(column, json.loads(dtype.ext_metadata() or "")["freq"])
    if getattr(dtype, "time_zone", None):
        return _zoned(column, dtype.time_zone, dtype.time_unit).fill_null("")
    if dtype == pl.Time:
        column = column.dt.to_string("%H:%M:%S%.f")
    if column.dtype == pl.Duration("ns") and (column.to_physical() % 1000 != 0).any():
        column = column.dt.to_string("iso")  # Python's durations end at microseconds
    if column.dtype.is_nested() or column.dtype in (pl.Binary, pl.Duration):
        cells = [None if cell is None else _spelled(cell) for cell in column.to_list()]
        column = pl.Series(cells, dtype=pl.String)
    return column.cast(pl.String).fill_null("")


def _zoned(column: pl.Series, zone: str, unit: Any) -> pl.Series:
    """Return local times with their offsets. polars knows a zone only by its name."""
    utc = column.to_physical().cast(pl.Datetime(unit))
    if offset := re.fullmatch(r"([+-])(\d\d):?(\d\d)", zone):
        sign, hours, minutes = offset.groups()
        shift = timedelta(hours=int(sign + hours), minutes=int(sign + minutes))
        return (utc + shift).cast(pl.String) + f"{sign}{hours}:{minutes}"
    try:
        return utc.dt.convert_time_zone(zone).cast(pl.String)
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException):
        return utc.cast(pl.String) + "+00:00"


def _spelled(cell: object) -> str:
    if isinstance(cell, timedelta) and cell.days < 0:
        return spelled(cell)  # not "-1 day, 23:58:30"
    if not isinstance(cell, bytes):
        return str(cell)
    text = cell.decode(errors="backslashreplace")
    # polars does not tell a UUID from other bytes.
    is_uuid = len(cell) == 16 and not (text.isprintable() and text.encode() == cell)
    return str(UUID(bytes=cell)) if is_uuid else text


def _periods(ordinals: pl.Series, frequency: str) -> pl.Series:
    require_extra("formats", "pandas")
    import pandas as pd

    seen = ordinals.drop_nulls().unique().to_list()
    names = {each: str(pd.Period(ordinal=each, freq=frequency)) for each in seen}
    return pl.Series([names.get(each, "") for each in ordinals], dtype=pl.String)


def _widened(column: pl.Series) -> pl.Series:
    """Return 0.1 for the single-precision 0.1, not 0.10000000149."""
    is_narrow = column.dtype.is_float() and column.dtype != pl.Float64
    return column.cast(pl.String).cast(pl.Float64) if is_narrow else column


def _as_values(column: pl.Series) -> pl.Series:
    """Keep a column's type if Python has one that holds all of it, or else use text."""
    dtype: Any = column.dtype
    if dtype.is_numeric() or dtype == pl.Boolean:
        return _widened(column)
    if not dtype.is_temporal() or getattr(dtype, "time_zone", None):
        return as_text(column)
    fits = (
        dtype not in (pl.Date, pl.Datetime)
        or column.dt.year().is_between(1, 9999).all()
    )
    if dtype == pl.Time or getattr(dtype, "time_unit", None) == "ns":
        fits = fits and not (column.to_physical() % 1000 != 0).any()
    return column if fits else as_text(column)
