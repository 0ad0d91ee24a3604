"""What must be known of an xlsx sheet before fastexcel reads it, and what it hides.

It allocates the whole rectangle around the cells, so one stray cell in a far corner
would end the process. It also gives an error value, or a formula that was never
calculated, as an empty cell, which would then count as missing.
"""

import posixpath
import zipfile
from collections.abc import Iterator
from xml.etree import ElementTree

import polars as pl

from skcalib.cli import _limits

UNCALCULATED = "#UNCALCULATED!"

_PIECE_BYTES = 1 << 22
_TAG = r"(?:\w+:)?"
_FILLED_CELL = rf'<{_TAG}c\s(?:[^>]*\s)?r="[A-Z]+[0-9]+"(?:[^>]*[^/>])?>'
_FORMULA = rf"<{_TAG}f(?:\s[^>]*)?(?:/>|>[^<]*</{_TAG}f>)"
_ERROR_CELL = rf'<{_TAG}c\s[^>]*\bt="e"[^>]*>\s*(?:{_FORMULA})?\s*<{_TAG}v>#[^<]*<'
_NO_VALUE = rf"(?:<{_TAG}v\s*/>|<{_TAG}v></{_TAG}v>)?"
_BARE_FORMULA = rf"<{_TAG}c\s[^>]*>\s*{_FORMULA}\s*{_NO_VALUE}\s*</{_TAG}c>"


def sheet_parts(archive: zipfile.ZipFile) -> dict[str, str]:
    """Return each worksheet's name, and the member of the archive that holds it."""
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    targets = {
        link.get("Id"): posixpath.join("/xl", link.attrib["Target"])
        for link in links
        if link.get("Type", "").endswith("/worksheet")
    }
    members = {member.lower(): member for member in archive.namelist()}
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    return {
        sheet.attrib["name"]: members[posixpath.normpath(targets[link])[1:].lower()]
        for sheet in book.iterfind(".//{*}sheet")
        for key, link in sheet.items()
        if key.endswith("}id") and link in targets
    }


def survey(archive: zipfile.ZipFile, part: str, where: str) -> pl.DataFrame:
    """Check the sheet's extent. Return the row, column and text of its error cells."""
    n_rows = n_columns = 0
    errors = [_places(pl.Series([], dtype=pl.String))]
    for xml in _pieces(archive, part):
        cells = _places(_matches(xml, _FILLED_CELL, "<"))
        if len(cells):
            last_row, last_column = cells.select("row", "column").max().row(0)
            n_rows, n_columns = max(n_rows, last_row), max(n_columns, last_column + 1)
        if n_rows * n_columns > _limits.SHEET_CELLS:
            raise _limits.past(
                f"{where}, with cells as far as row {n_rows} and column {n_columns},",
                _limits.SHEET_CELLS,
                "cells in a sheet",
                "Delete stray cells outside the table, or save it as CSV.",
            )
        errors.append(_places(_matches(xml, _ERROR_CELL, 't="e"')))
        formulas = _matches(xml, _BARE_FORMULA, "[<:]f[ />]")
        # A formula whose type is text has been calculated, and its result is "".
        errors.append(_places(formulas.filter(~formulas.str.contains('^[^>]*t="str"'))))
    value = pl.col("xml").str.extract(">(#[^<]*)<$").fill_null(UNCALCULATED)
    return pl.concat(errors).select("row", "column", text=value).drop_nulls()


def _pieces(archive: zipfile.ZipFile, part: str) -> Iterator[pl.Series]:
    """Yield the sheet's XML, cut between rows."""
    with archive.open(part) as stream:
        rest = b""
        while piece := stream.read(_PIECE_BYTES):
            whole, end, rest = (rest + piece).rpartition(b"row>")
            if len(rest) > 4 * _PIECE_BYTES:
                whole, rest = whole + end + rest, b""
            yield pl.Series("xml", [whole.decode(errors="replace")])


def _matches(xml: pl.Series, pattern: str, sign: str) -> pl.Series:
    """Return all matches. Each holds ``sign``, which is quicker to look for."""
    return xml.str.extract_all(pattern)[0] if xml.str.contains(sign)[0] else xml.clear()


def _places(cells: pl.Series) -> pl.DataFrame:
    """Return each cell's XML, its row (from 1) and its column (from 0)."""
    reference = pl.col("xml").str.extract(r'\sr="([A-Z]+[0-9]+)"')
    places = cells.to_frame("xml").with_columns(reference=reference)
    letters = places["reference"].str.strip_chars_end("0123456789")
    numbers = {name: _column_number(name) for name in letters.drop_nulls().unique()}
    digits = pl.col("reference").str.strip_chars_start("ABCDEFGHIJKLMNOPQRSTUVWXYZ")
    return places.select(
        "xml",
        row=digits.cast(pl.Int64),
        column=letters.replace_strict(numbers, default=None, return_dtype=pl.Int64),
    )


def _column_number(letters: str) -> int:
    number = 0
    for letter in letters:
        number = 26 * number + ord(letter) - ord("A") + 1
    return number - 1
