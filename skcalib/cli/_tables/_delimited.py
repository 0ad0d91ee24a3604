"""CSV and its kin, which the csv module parses."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice
from typing import BinaryIO

from skcalib._inference._wording import count
from skcalib.cli import _limits
from skcalib.cli._tables._decoding import read_text
from skcalib.cli._tables._grid import TOP_ROWS, Grid
from skcalib.cli._tables._header import find_header, second_header
from skcalib.cli._tables._source import Row, is_blank
from skcalib.cli._tables._words import looks_numeric, quoted

_SEPARATORS = ",;\t|"
_READERS = {mark: partial(csv.reader, delimiter=mark) for mark in _SEPARATORS}
_READERS[" "] = partial(csv.reader, delimiter=" ", skipinitialspace=True)


class Delimited(Grid):
    """A text file. Its separator is the one under which a row holds the names."""

    unit = "line"
    separator: str

    def __init__(
        self, file: BinaryIO, name: str, names: Sequence[str], encoding: str | None
    ) -> None:
        text, is_utf8 = read_text(file, name, encoding)
        self.name, self.needs_mark = name, not is_utf8
        self._written = text.encode()
        for line, length in enumerate(map(len, _lines(self._written)), 1):
            if length > _limits.LINE_CHARACTERS + 2:
                raise _limits.long_line(self.at(line))
        csv.field_size_limit(_limits.CELL_CHARACTERS)
        head = text[: _limits.LINE_CHARACTERS].encode()
        start = "".join(islice(_lines(head), 10 * TOP_ROWS))
        tops = {mark: _top_rows(start, mark) for mark in _READERS}
        matches = {mark: find_header(top, names) for mark, top in tops.items()}
        self.separator = max(_SEPARATORS, key=matches.__getitem__)
        if matches[" "].is_complete and not matches[self.separator].names_found:
            self.separator = " "  # as R's write.table has it
        match, top = matches[self.separator], tops[self.separator]
        is_garbled = "\0" in start or not (start.isascii() or re.search("[0-9]", start))
        if is_garbled and not match.names_found:
            raise ValueError(
                f"{name} is not a table that skcalib reads. Save it as CSV, xlsx or "
                "Parquet, or name its --encoding."
            )
        if start.strip() and not top:
            raise _limits.long_cell(self.at(1))
        self._set_header(top, match.row, names)
        self._fit_header([row.cells for row in top[match.row + 1 :]], start)
        breaks = re.findall("\r\n?|\n", ",".join(self.header))
        self._above = (self.header_line or 1) + len(breaks)
        is_plain = self.separator == "\t" and all(
            line.count("\t") + 1 == len(self.header) or line.isspace()
            for line in _lines(self._written, self._above)
        )
        standard = _standard_quotes(text, self.separator, is_plain)
        self._standard = self._written if standard == text else standard.encode()

    def rows(self) -> Iterator[Row]:
        """Yield every row below the header: as wide as it, or without cells."""
        lines, mark = _lines(self._standard, self._above), self.separator
        reader = _READERS[mark](lines, strict=True)
        written, width = _lines(self._written, self._above), len(self.header)
        line = start = self._above + 1
        try:
            for cells in reader:
                end, text = start + reader.line_num, next(written)
                if end > line + 1:
                    text += "".join(islice(written, end - line - 1))
                    self._check_swallowed_rows(cells, line)
                text = text.rstrip("\r\n")
                if len(cells) != width:
                    text += mark * (width - len(cells))
                    cells = self._widen(cells, line)
                yield Row(line, cells, text)
                line = end
        except csv.Error as error:
            if "field limit" in str(error):
                raise _limits.long_cell(self.at(line)) from error
            raise self._open_quote(line) from error

    text_rows = rows

    def _fit_header(self, below: list[list[str]], start: str) -> None:
        """Add the names that are left off: of empty columns, or of R's row names."""
        width, below = len(self.header), [row for row in below if not is_blank(row)]
        if below and all(is_blank(cells[width:]) for cells in below):
            self.header += [""] * (min(_limits.COLUMNS, *map(len, below)) - width)
        elif (
            {len(cells) for cells in below} == {width + 1}
            and len({cells[0] for cells in below}) == len(below)
            # A decimal comma would make each row one cell too long as well.
            and (self.separator != "," or re.search(r",\d*\.\d", start))
        ):
            self.header.insert(0, "")
            if not re.match(r'".*\s+"', start):
                self.cautions.add(
                    "Each row has one cell more than the header, so its first cell is "
                    "read as a row name, as in R. If it is not, name every column."
                )
        named = [i for i, cell in enumerate(self.header) if cell.strip()]
        self._least_width = max(named, default=0) + 1

    def _widen(self, cells: list[str], line: int) -> list[str]:
        if self._least_width <= len(cells) < len(self.header):
            return cells + [""] * (len(self.header) - len(cells))
        if is_blank(cells):
            return []
        if self._is_header(cells[: _limits.COLUMNS]):
            raise second_header(self.at(line))
        remedy = "Add the empty cells, or remove the line if it is not data."
        if len(cells) > len(self.header):
            remedy = (
                f"Quote a cell that holds {self.separator!r}, or name every column."
            )
        raise ValueError(
            f"{self.at(line)}: the row has {count(len(cells), 'cell')}, but the "
            f"header on line {self.header_line} has {len(self.header)}: "
            f"{quoted(self.separator.join(cells[:60]))}. {remedy}"
        )

    def _check_swallowed_rows(self, cells: list[str], line: int) -> None:
        """Raise if two stray marks, such as ditto marks, make one cell of some rows."""
        lines = re.split("\r\n?|\n", self.separator.join(cells))
        rows = [text.split(self.separator) for text in lines if text]
        are_rows = len(rows) > 1 and {len(row) for row in rows} == {len(self.header)}
        for i in self._named() if are_rows else ():
            if all(looks_numeric(row[i]) for row in rows):
                raise self._open_quote(line)

    def _open_quote(self, line: int) -> ValueError:
        return ValueError(
            f"{self.at(line)}: a quotation mark opens a cell and is not closed at its "
            'end. Remove it, or write "" for a mark inside a quoted cell.'
        )


def _lines(data: bytes, skip: int = 0) -> Iterator[str]:
    return islice(io.TextIOWrapper(io.BytesIO(data), "utf-8", newline=""), skip, None)


def _top_rows(text: str, separator: str) -> list[Row]:
    """Return the first rows under a separator that may well be the wrong one."""
    reader = _READERS[separator](_lines(_standard_quotes(text, separator).encode()))
    rows, line = [], 1
    with suppress(csv.Error):  # A cell past the limit is refused when its row is read.
        for cells in islice(reader, TOP_ROWS):
            rows.append(Row(line, cells[: _limits.COLUMNS + 1]))
            line = reader.line_num + 1
    return rows


def _standard_quotes(text: str, separator: str, is_plain: bool = False) -> str:
    """Respell ``a, "b"`` and ``"Big" ward``, which the csv module would alter.

    In a plain file each line is a row, so a mark that does not close is text too.
    """
    ends = f"{re.escape(separator)}\r\n"
    odd = f'"(?<=[^{ends}"]")[^{ends}"]|"(?<= ")|"" |""(?<![^{ends}]"")[^{ends}"]'
    if not re.search('"' if is_plain else odd, text):
        return text
    spaces = "" if separator == " " else " *+"
    whole = f'(?:"[^"{ends if is_plain else ""}]*+")++'
    bare = f'"[^{ends}]*+' if is_plain else f'"[^"\r\n]*+"[^{ends}]++'
    fine = f'(?:(?:{whole}|(?!{spaces}")[^{ends}]*+)[{ends}])++'  # in one piece
    return re.sub(
        f"(?<![^{ends}])(?:({fine})|(?:{spaces}({whole}){spaces}|{bare})(?![^{ends}]))",
        lambda cell: cell[1] or cell[2] or '"{}"'.format(cell[0].replace('"', '""')),
        text,
    )
