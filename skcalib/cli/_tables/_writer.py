"""Copy a table as delimited text, with new columns at the right."""

import re
from collections.abc import Iterator, Mapping
from typing import BinaryIO

import numpy as np
import polars as pl

from skcalib.cli._tables._source import LINE, Source

_BLOCK_CELLS = 1_000_000
_FORMULA_START = r"^\s*[=+\-@\uff1d\uff0b\uff0d\uff20]"
# A signed number, or a sign alone, is no formula to a spreadsheet.
_HARMLESS = r"^\s*[+-](?:[.,]?[0-9][0-9.,\s]*(?:[eE][+-]?[0-9]+)?\s*%?)?\s*$"


def write_with_columns(
    source: Source,
    lines: np.ndarray,
    added: Mapping[str, np.ndarray],
    stream: BinaryIO,
    *,
    separator: str,
    decimal: str,
) -> int:
    """Write every row, and return how many cells were kept from being formulas.

    ``added`` holds a number, or NaN, for each row that starts on one of ``lines``.
    """
    if source.needs_mark:
        stream.write("\ufeff".encode())
    titles = source.titles
    if separator != source.separator:
        titles = [row for row in titles if not re.fullmatch("sep=.?", "".join(row))]
    n_guarded = 0
    for row in *titles, [*source.header, *added]:
        n_guarded += _write(pl.Series(row or [""]), len(row) or 1, stream, separator)
    width = len(source.header)
    for block in _small_blocks(source):
        rows = np.searchsorted(lines, block[LINE].to_numpy()).clip(max=len(lines) - 1)
        has_values = lines[rows] == block[LINE].to_numpy()
        new = [
            _spelled(np.where(has_values, values[rows], np.nan), decimal)
            for values in added.values()
        ]
        cells = pl.concat([*block.get_columns()[:width], *new], rechunk=True)
        by_row = np.arange(len(cells)).reshape(-1, len(block)).T.ravel()
        n_guarded += _write(cells.gather(by_row), width + len(new), stream, separator)
    return n_guarded


def _small_blocks(source: Source) -> Iterator[pl.DataFrame]:
    width = len(source.header)
    for block in source.blocks(range(width)):
        yield from block.iter_slices(_BLOCK_CELLS // width)


def _spelled(values: np.ndarray, decimal: str) -> pl.Series:
    text = pl.Series(values, nan_to_null=True).cast(pl.String).fill_null("")
    return text.str.replace(".", decimal, literal=True)


def _write(cells: pl.Series, width: int, stream: BinaryIO, separator: str) -> int:
    """Write cells that come row after row. One pass serves all columns, however many.

    Unlike polars' writer, this keeps a blank line blank: its first cell is null.
    """
    is_formula = cells.str.contains(_FORMULA_START) & ~cells.str.contains(_HARMLESS)
    if is_formula.any():
        cells = ("'" + cells).zip_with(is_formula, cells)
    needs_quotes = cells.str.contains_any([separator, '"', "\r", "\n"])
    if needs_quotes.any():
        in_quotes = '"' + cells.str.replace_all('"', '""', literal=True) + '"'
        cells = in_quotes.zip_with(needs_quotes, cells)
    ends = np.zeros((len(cells) // width, width), np.uint8)
    ends[cells.gather_every(width).is_null().to_numpy()] = 1
    ends[:, -1] = 2
    text = cells.fill_null("") + pl.Series([separator, "", "\n"]).gather(ends.ravel())
    stream.write(text.str.join("").item().encode())
    return int(is_formula.sum())
