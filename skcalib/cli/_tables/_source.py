"""What every format provides."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import polars as pl

LINE, EMPTY = "line", "empty"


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
    titles : list of list of str
        The rows above them.
    unit : str
        What the user's editor calls a line.
    separator : str or None
        The separator, in a text file.
    needs_mark : bool
        Whether a UTF-8 copy needs a byte order mark to open in Excel as this does.
    """

    name: str
    header: list[str]
    header_line: int | None = None
    titles: Sequence[list[str]] = ()
    unit = "row"
    separator: str | None = None
    needs_mark = False

    @abstractmethod
    def blocks(self, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        """Yield the rows below the header, some at a time.

        A block has a column of text for each of the rising ``positions``, named by
        its digits. ``LINE`` is where a row starts, and ``EMPTY`` whether all its cells
        are blank, in other columns too. Only a line without cells is null.
        """

    def at(self, line: int | None) -> str:
        """Return a place in the file, for a message."""
        return self.name if line is None else f"{self.name}, {self.unit} {line}"
