"""CSV and its kin.

polars parses a block of lines once each is known to be one well-formed row. It would
pad a short row in silence, and it trips over stray quotation marks, so any other block
goes through the csv module, which also knows the line that each row starts on.
"""

import csv
import io
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import Any, BinaryIO, NamedTuple, TextIO

import polars as pl

from skcalib.cli import _limits
from skcalib.cli._tables._decoding import find_encoding, open_text
from skcalib.cli._tables._header import find_header
from skcalib.cli._tables._source import EMPTY, LINE, Source
from skcalib.cli._tables._words import counted, quoted

_SEPARATORS = ",;\t|"
_BLOCK_CHARACTERS = 2_000_000
_TOP_ROWS = _limits.TITLE_ROWS + 20


class _Record(NamedTuple):
    cells: list[str]
    first_line: int
    last_line: int


class Delimited(Source):
    """A text file. Its separator is the one under which a row holds the names."""

    unit = "line"
    separator: str

    def __init__(
        self, file: BinaryIO, name: str, names: Sequence[str], encoding: str | None
    ) -> None:
        self.name, self._file = name, file
        self.encoding = find_encoding(file, name, encoding)
        self.needs_mark = self.encoding != "utf-8"
        csv.field_size_limit(_limits.CELL_CHARACTERS)
        with open_text(file, self.encoding) as stream:
            top = self._next_block(stream, 1)
        tops = {separator: _top_records(top, separator) for separator in _SEPARATORS}
        matches = {
            separator: find_header(
                [record.cells[: _limits.COLUMNS + 1] for record in records], names
            )
            for separator, records in tops.items()
        }
        self.separator = max(matches, key=matches.__getitem__)
        match, records = matches[self.separator], tops[self.separator]
        if not match.names_found:
            self._check_is_table(top, records)
        self._set_header(records or [_Record([], 1, 1)], match.row)

    def blocks(self, positions: Sequence[int]) -> Iterator[pl.DataFrame]:
        """Yield the rows below the header, some at a time."""
        with open_text(self._file, self.encoding) as stream:
            for _ in range(self._header_end):
                stream.readline()
            line = self._header_end + 1
            while text := self._next_block(stream, line):
                block = self._parse_regular(text, line, positions)
                if block is None:
                    block, line = self._parse_irregular(text, stream, line, positions)
                else:
                    line += len(block)
                yield block

    def _check_is_table(self, top: str, records: list[_Record]) -> None:
        if "\0" in top:
            raise ValueError(
                f"{self.name} is not a table that skcalib reads. Save it as CSV, xlsx "
                "or Parquet."
            )
        if top.strip() and not records:
            raise _limits.long_cell(self.at(1))

    def _set_header(self, records: list[_Record], row: int) -> None:
        self.header, header_line, self._header_end = records[row]
        self.header_line = header_line if any(self.header) else None
        self.titles = [record.cells for record in records[:row]]
        _limits.check_columns(self.at(header_line), len(self.header))
        # Empty columns at the right may be left off the header, or off the rows.
        named = [i for i, cell in enumerate(self.header) if cell.strip()]
        self._least_width = max(named, default=0) + 1
        below = [cells for cells, *_ in records[row + 1 :] if not _is_blank(cells)]
        width = len(self.header)
        if below and all(_is_blank(cells[width:]) for cells in below):
            self.header += [""] * (min(_limits.COLUMNS, *map(len, below)) - width)

    def _next_block(self, stream: TextIO, line: int) -> str:
        text = stream.read(_BLOCK_CHARACTERS)
        start = max(text.rfind("\n"), text.rfind("\r")) + 1
        room = max(_limits.LINE_CHARACTERS - (len(text) - start), 0)
        rest = stream.readline(room + 2)
        if len(rest.rstrip("\r\n")) > room:
            before = len(re.findall(r"\r\n?|\n", text))
            raise _limits.past(
                self.at(line + before),
                _limits.LINE_CHARACTERS,
                "characters in a line",
                "Check that the file is a table, with one row on each line.",
            )
        return text + rest

    def _parse_regular(
        self, text: str, line: int, positions: Sequence[int]
    ) -> pl.DataFrame | None:
        """Return the block if each line is a full row in strict CSV, or else None."""
        text = text.replace("\r\n", "\n").removesuffix("\n")
        if "\r" in text:
            return None
        separator, width = self.separator, len(self.header)
        pattern = f"\\x{ord(separator):02x}"
        bare = lines = pl.Series(text.split("\n"))
        if not lines.str.len_bytes().is_between(1, _limits.CELL_CHARACTERS).all():
            return None
        if '"' in text:
            cell = f'(?:(?:"[^"]*")+|[^"{pattern}]*)'
            if not lines.str.contains(f"^{cell}(?:{pattern}{cell})*$").all():
                return None
            bare = lines.str.replace_all('"[^"]*"', "")
        if (bare.str.count_matches(separator, literal=True) != width - 1).any():
            return None
        header = separator.join(map(str, range(width)))
        block = pl.read_csv(
            f"{header}\n{text}\n".encode(),
            separator=separator,
            columns=list(positions),
            infer_schema=False,
        )
        blank = r'(?:"\s*"|\s*)'
        filled = [
            cells.fill_null("") if cells.has_nulls() else cells for cells in block
        ]
        return pl.DataFrame(filled).with_columns(
            pl.int_range(line, line + len(lines)).alias(LINE),
            lines.str.contains(f"^{blank}(?:{pattern}{blank})*$").alias(EMPTY),
        )

    def _parse_irregular(
        self, text: str, stream: TextIO, line: int, positions: Sequence[int]
    ) -> tuple[pl.DataFrame, int]:
        """Return the block and the next line. Its last row may run on in the stream."""
        lines = io.StringIO(text, newline="").readlines()
        end, width = line + len(lines), len(self.header)
        more = iter(lambda: stream.readline(_limits.LINE_CHARACTERS), "")
        rows: list[Sequence[str | None]] = []
        starts, empty = [], []
        for cells, start, last in self._records(chain(lines, more), line, text):
            blank = _is_blank(cells)
            if self._least_width <= len(cells) <= width:
                cells += [""] * (width - len(cells))
                rows.append([cells[position] for position in positions])
            elif blank:
                rows.append([None] * len(positions))
            else:
                raise self._ragged(cells, start)
            starts.append(start)
            empty.append(blank)
            if last + 1 >= end:
                break
        columns = dict(zip(map(str, positions), zip(*rows, strict=True), strict=True))
        block = pl.DataFrame(columns, schema=dict.fromkeys(columns, pl.String))
        block = block.with_columns(pl.Series(LINE, starts), pl.Series(EMPTY, empty))
        return block, last + 1

    def _records(self, lines: Iterable[str], line: int, text: str) -> Iterator[_Record]:
        """Yield rows, and refuse a quotation mark that swallows the lines after it."""
        taken: list[str] = []

        def take() -> Iterator[str]:
            # One more line end, so that a mark left open on the last line shows too.
            for one in chain(lines, "\n"):
                taken.append(one)
                yield one

        try:
            for cells in _reader(take(), self.separator, text):
                if len(taken) > 1:
                    self._check_quotation_marks("".join(taken), line)
                yield _Record(cells, line, line + len(taken) - 1)
                line += len(taken)
                taken.clear()
        except csv.Error as error:
            raise _limits.long_cell(self.at(line)) from error

    def _check_quotation_marks(self, record: str, line: int) -> None:
        separator = re.escape(self.separator)
        cell = f'(?> *(?:"[^"]*")++ *|(?! *")[^{separator}\r\n]*)'
        if not re.fullmatch(f"{cell}(?:{separator}{cell})*+[\r\n]*", record):
            raise ValueError(
                f"{self.at(line)}: a quotation mark opens a cell and is not closed at "
                'its end. Remove it, or write "" for a mark inside a quoted cell.'
            )

    def _ragged(self, cells: list[str], line: int) -> ValueError:
        if len(cells) < len(self.header):
            remedy = "Add the empty cells, or remove the line if it is not data."
        else:
            remedy = (
                f"Put quotation marks around a cell that holds {self.separator!r}, or "
                "give every column a name."
            )
        return ValueError(
            f"{self.at(line)}: the row has {counted(len(cells), 'cell')}, but the "
            f"header on line {self.header_line} has {len(self.header)}: "
            f"{quoted(self.separator.join(cells[:60]))}. {remedy}"
        )


def _reader(lines: Iterable[str], separator: str, text: str) -> Any:
    # Spaces stay in their cells, unless some stand before an opening quotation mark.
    padded = re.search(f'(?:^|[\r\n{re.escape(separator)}]) +"', text) is not None
    return csv.reader(lines, delimiter=separator, skipinitialspace=padded)


def _top_records(text: str, separator: str) -> list[_Record]:
    """Return the first rows under a separator that may well be the wrong one."""
    lines = list(islice(io.StringIO(text, newline=""), 10 * _TOP_ROWS))
    reader = _reader(lines, separator, "".join(lines))
    records: list[_Record] = []
    line = 1
    try:
        for cells in islice(reader, _TOP_ROWS):
            records.append(_Record(cells, line, reader.line_num))
            line = reader.line_num + 1
    except csv.Error:
        pass  # A cell past the limit is refused when its row is read.
    return records


def _is_blank(cells: Iterable[str]) -> bool:
    return not "".join(cells).strip()
