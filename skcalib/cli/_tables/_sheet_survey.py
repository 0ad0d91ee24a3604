"""What must be known of an xlsx sheet before calamine reads it, and what it hides.

It allocates the whole rectangle around the cells, so one stray cell in a far corner
would end the process. It also gives an error value, or a formula that was never
calculated, as an empty cell or as 0, and -99 in a column of dates as midnight.
"""

import posixpath
from array import array
from collections import defaultdict
from functools import lru_cache, reduce
from xml.etree import ElementTree
from xml.parsers import expat
from zipfile import ZipFile

from skcalib.cli import _limits
from skcalib.cli._tables._source import UNCALCULATED


def sheet_parts(archive: ZipFile) -> tuple[dict[str, str], bool]:
    """Return each sheet's member of the archive, and whether formulas await a run."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {
        link.get("Id"): posixpath.join("/xl", link.attrib["Target"])
        for link in links
        if link.get("Type", "").endswith("/worksheet")
    }
    members = {member.lower(): member for member in archive.namelist()}
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    parts = {
        sheet.attrib["name"]: members[posixpath.normpath(targets[link])[1:].lower()]
        for sheet in book.iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link in targets
    }
    flags = {entry.get("fullCalcOnLoad") for entry in book.iterfind("{*}calcPr")}
    return parts, bool(flags & {"1", "true"})


class Survey:
    """A sheet's extent, and by column and row from 0, the text of its error cells."""

    def __init__(self, archive: ZipFile, part: str, is_stale: bool, where: str) -> None:
        self.height = self.width = 0
        self.errors: dict[int, dict[int, str]] = defaultdict(dict)
        # By column, the row and the value of each negative number that has a format.
        self.negatives: dict[int, array[float]] = defaultdict(lambda: array("d"))
        self._zeros: dict[int, list[int]] = defaultdict(list)
        self._calculated: set[int] = set()
        self._where, self._row, self._column, self._tag = where, -1, -1, ""
        self._cell: dict[str, str] = {}
        self._text: list[str] = []
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._on_tag
        parser.CharacterDataHandler = self._text.append
        with archive.open(part) as stream:
            parser.ParseFile(stream)
        self._on_tag("end", {})
        # A writer that cannot calculate stores 0 for each formula, and asks Excel to.
        for column in self._zeros.keys() - self._calculated if is_stale else ():
            self.errors[column] |= dict.fromkeys(self._zeros[column], UNCALCULATED)

    def _on_tag(self, name: str, attributes: dict[str, str]) -> None:
        if self._tag == "result":
            self._on_result("".join(self._text).strip())
        elif self._tag == "v" and "s" in self._cell:
            text = "".join(self._text)
            if text.startswith("-") and self._cell.get("t", "n") == "n":
                self.negatives[self._column].extend((self._row, float(text)))
        self._text.clear()
        tag = name.rpartition(":")[2] if ":" in name else name
        if tag == "c":
            self._column, self._cell = self._column + 1, attributes
            if place := attributes.get("r"):
                letters = place.rstrip("0123456789")
                self._column = _column_number(letters)
                self._row = int(place[len(letters) :]) - 1
        elif tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 2)) - 1, -1
        elif self._tag == "c" and tag in ("v", "is", "f"):
            if self._row >= self.height or self._column >= self.width:
                self._grow()
            if tag == "f" and self._cell.get("t") != "str":  # whose result may be ""
                self.errors[self._column][self._row] = UNCALCULATED
        is_result = tag == "v" and (self._tag == "f" or self._cell.get("t") == "e")
        self._tag = "result" if is_result else tag

    def _on_result(self, text: str) -> None:
        if self._cell.get("t") == "e":
            self.errors[self._column][self._row] = text
        elif text:
            self.errors[self._column].pop(self._row, None)
        if text == "0":
            self._zeros[self._column].append(self._row)
        elif text:
            self._calculated.add(self._column)

    def _grow(self) -> None:
        self.height = max(self.height, self._row + 1)
        self.width = max(self.width, self._column + 1)
        if self.height * self.width > _limits.SHEET_CELLS:
            raise _limits.past(
                f"{self._where}, with cells as far as row {self.height} and column "
                f"{self.width},",
                _limits.SHEET_CELLS,
                "cells in a sheet",
                "Delete stray cells outside the table, or save it as CSV.",
            )


@lru_cache(_limits.COLUMNS)
def _column_number(letters: str) -> int:
    return reduce(lambda number, code: 26 * number + code % 32, letters.encode(), 0) - 1
