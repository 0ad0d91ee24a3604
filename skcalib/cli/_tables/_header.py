"""Which row is the header, and which column a name means."""

from collections.abc import Sequence
from typing import NamedTuple

from skcalib.cli._limits import TITLE_ROWS
from skcalib.cli._tables._source import Row, spelled
from skcalib.cli._tables._words import fold, listed, nearest, quoted, tidy


class HeaderMatch(NamedTuple):
    """How well a row serves as the header. The greater match is the better one."""

    names_found: int
    words: int  # tells the header from a title such as "Model,risk"
    rows_as_wide: int  # tells the separator of a file with one column
    earliness: int
    is_complete: bool

    @property
    def row(self) -> int:
        """The position of the row."""
        return -self.earliness


def find_header(rows: Sequence[Row], names: Sequence[str]) -> HeaderMatch:
    """Return the first of the top rows that best holds the names the user gave."""
    wanted = set(map(fold, names))
    widths = [len(row.cells) for row in rows]
    best = HeaderMatch(0, 0, 0, 0, False)
    for position, (_, cells, _) in enumerate(rows[: TITLE_ROWS + 1]):
        row = list(map(spelled, cells))
        words = [cell for cell in row if any(map(str.isalpha, cell))]
        found = len(wanted.intersection(map(fold, set(row))))
        as_wide = widths[position:].count(len(row))
        # With no name to go by, a row of data may hold as many words as the header.
        if found or not best.words or len(words) > 2 * best.words - 1:
            is_complete = found == len(wanted)
            match = HeaderMatch(found, len(words), as_wide, -position, is_complete)
            best = max(best, match)
    return best


def second_header(where: str) -> ValueError:
    """Return the error for two tables, one above the other."""
    return ValueError(
        f"{where}: the column names stand here a second time, below other data. Keep "
        "one table with one header in the file."
    )


def find_column(header: Sequence[str], name: str, where: str) -> int:
    """Return the position of a name: as it is written, or else in another spelling."""
    if not any(map(tidy, header)):
        raise ValueError(f"{where} is empty. It needs a row of column names, and data.")
    for spelling in tidy, fold:
        wanted = spelling(name)
        found = [i for i, cell in enumerate(header) if spelling(cell) == wanted]
        if len(found) == 1:
            return found[0]
        if found:
            first, second = found[:2]
            raise ValueError(
                f"{where}: the name {quoted(name)} is doubled, in column {first + 1} "
                f"({quoted(header[first])}) and column {second + 1} "
                f"({quoted(header[second])}). Rename one of them."
            )
    present = [name for name in map(tidy, header) if name]
    raise ValueError(
        f"{where}: there is no column {quoted(name)}. The nearest name is "
        f"{quoted(nearest(name, present))}. The columns are {listed(present)}."
    )
