"""Copy a table as delimited text, with new columns at the right."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from skcalib._inference._wording import count
from skcalib.cli._console import note
from skcalib.cli._tables._source import Row, Source, spelled

# Among cells that each follow a NUL. A signed number or duration, or a sign alone, is
# no formula to a spreadsheet.
_FORMULA = re.compile(
    r"\0\s*+(?=[=+\-@\uff1d\uff0b\uff0d\uff20])"
    r"(?![+-](?:[.,]?[0-9][0-9.,:\s]*+(?:[eE][+-]?[0-9]+)?\s*+%?)?\s*+(?:\0|$))"
)


class NewColumns(NamedTuple):
    """Numbers, or NaN, for the rows that start on some ``lines``."""

    names: list[str]
    values: np.ndarray
    lines: np.ndarray

    def beside(self, rows: Iterable[Row]) -> Iterator[tuple[Row, list[Any]]]:
        """Yield each row, and its new cells, of which "" is empty."""
        upcoming = zip(map(int, self.lines), self.values, strict=True)
        line, values = next(upcoming)
        for row in rows:
            if row.line == line:
                yield row, [v if v == v else "" for v in values.tolist()]
                line, values = next(upcoming, (0, values))
            else:
                yield row, [""] * len(self.names) if row.cells else []


def write_text(
    source: Source, new: NewColumns, stream: BinaryIO, separator: str, decimal: str
) -> None:
    """Write every row, and keep cells from being run as formulas."""
    if source.needs_mark:
        stream.write("\ufeff".encode())
    top = [list(map(spelled, row)) for row in source.titles]
    if separator != source.separator:
        top = [row for row in top if not re.fullmatch("sep=.?", "".join(row))]
    top.append([*source.header, *new.names])
    # Many readers of tab files know no quoting, so a mark gets none without need.
    mark = '^ *"' if separator == "\t" else '"'
    needs_quotes, n_guarded = re.compile(f"[{separator}\r\n]|{mark}").search, 0
    rows = chain(((Row(0, cells), []) for cells in top), new.beside(source.text_rows()))
    for (_, cells, written), values in rows:
        if _FORMULA.search("\0" + "\0".join(cells)):
            guards = [bool(_FORMULA.match(f"\0{cell}")) for cell in cells]
            cells = ["'" * n + cell for n, cell in zip(guards, cells, strict=True)]
            n_guarded, written = n_guarded + sum(guards), ""
        kept = [written] if cells and written and separator == source.separator else []
        added = [str(value).replace(".", decimal) for value in values]
        kept += [
            '"{}"'.format(cell.replace('"', '""')) if needs_quotes(cell) else cell
            for cell in (added if kept else cells + added)
        ]
        stream.write(f"{separator.join(kept)}\n".encode())
    if n_guarded:
        note(
            f"put ' before {count(n_guarded, 'cell')} that a spreadsheet would run "
            "as a formula."
        )
