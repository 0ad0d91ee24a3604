"""What every format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from datetime import timedelta
from functools import cached_property
from typing import Any, NamedTuple

import polars as pl

from skcalib.cli._console import Cautions

UNCALCULATED = "#UNCALCULATED!"


class Row(NamedTuple):
    """Text or typed cells, of which "" is empty, and the line where they start."""

    line: int
    cells: list[Any]
    written: str = ""  # in a text file, the row as it stands there


class Cells(NamedTuple):
    """A column as text, with the numbers and value labels that its file stores."""

    text: pl.Series
    numbers: pl.Series | None = None
    labels: pl.Series | None = None

    def extend(self, more: "Cells") -> None:
        """Append further rows, in place."""
        for whole, part in zip(self, more, strict=True):
            if whole is not None and part is not None:
                whole.append(part)


class Source(ABC):
    """A table in a file, whose header has been found.

    Attributes
    ----------
    name : str
        The file, and the sheet, for messages.
    header : list of str
        The column names, as written.
    header_line : int or None
        Where they stand, counted from 1.
    titles : list of list
        The rows above them.
    unit : str
        What the user's editor calls a line.
    separator : str or None
        The separator, in a text file.
    needs_mark : bool
        Whether a UTF-8 copy needs a byte order mark to open in Excel as this does.
    has_rows : bool
        False if it is known to have none before they are read.
    """

    name: str
    header: list[str]
    header_line: int | None = None
    titles: Sequence[list[Any]] = ()
    unit = "row"
    separator: str | None = None
    has_rows = True
    needs_mark = False

    @cached_property
    def cautions(self) -> Cautions:
        """The warnings on this table."""
        return Cautions()

    @abstractmethod
    def read(self, positions: Sequence[int]) -> tuple[Sequence[int], list[Cells]]:
        """Return the line of each row that is not empty, and some of its columns."""

    @abstractmethod
    def rows(self) -> Iterator[Row]:
        """Yield every row below the header: as wide as it, or without cells."""

    def text_rows(self) -> Iterator[Row]:
        """Yield the same rows as text."""
        return (Row(row.line, list(map(spelled, row.cells))) for row in self.rows())

    def row_names(self) -> list[int]:
        """Return the columns that would say so if a row were a total."""
        first = next(i for i, name in enumerate(self.header) if name.strip())
        return [first - 1, first] if first else [first]

    def losses(self) -> list[str]:
        """Return what a copy of the rows lacks, for the user to know."""
        return []

    def at(self, line: int | None) -> str:
        """Return a place in the file, for a message."""
        return self.name if line is None else f"{self.name}, {self.unit} {line}"


def spelled(cell: Any) -> str:
    """Return a typed cell as text that gives it back exactly."""
    if isinstance(cell, float) and cell.is_integer() and abs(cell) < 1e21:
        return f"{cell:.0f}"
    if isinstance(cell, timedelta):
        hours, rest = divmod(abs(cell), timedelta(hours=1))
        return f"{'-' if cell.days < 0 else ''}{hours:02}{str(rest)[1:]}"
    return str(cell).lower() if isinstance(cell, bool) else str(cell)


def is_blank(cells: Sequence[Any]) -> bool:
    """Return whether cells hold nothing but spaces."""
    return not any(map(str.strip, map(str, cells)))
