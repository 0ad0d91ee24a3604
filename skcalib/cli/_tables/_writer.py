"""Copy a table as delimited text, with new columns at the right."""

import re
from collections.abc import Mapping
from typing import BinaryIO

import numpy as np
import polars as pl

from skcalib.cli._tables._source import LINE, Source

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
        cells = {str(position): [cell] for position, cell in enumerate(row or [""])}
        n_guarded += _write(pl.DataFrame(cells), stream, separator)
    for block in source.blocks(range(len(source.header))):
        rows = np.searchsorted(lines, block[LINE].to_numpy()).clip(max=len(lines) - 1)
        has_values = lines[rows] == block[LINE].to_numpy()
        new = [
            _spelled(np.where(has_values, values[rows], np.nan), decimal).alias(f"+{i}")
            for i, values in enumerate(added.values())
        ]
        cells_only = block[:, : len(source.header)]
        n_guarded += _write(cells_only.with_columns(new), stream, separator)
    return n_guarded


def _spelled(values: np.ndarray, decimal: str) -> pl.Series:
    text = pl.Series(values, nan_to_null=True).cast(pl.String).fill_null("")
    return text.str.replace(".", decimal, literal=True)


def _write(rows: pl.DataFrame, stream: BinaryIO, separator: str) -> int:
    cell = pl.all()
    is_formula = cell.str.contains(_FORMULA_START) & ~cell.str.contains(_HARMLESS)
    n_guarded = rows.select(is_formula.sum()).sum_horizontal().item()
    if n_guarded:
        rows = rows.select(
            pl.when(is_formula).then("'" + cell).otherwise(cell).name.keep()
        )
    needs_quotes = cell.str.contains_any([separator, '"', "\r", "\n"])
    in_quotes = '"' + cell.str.replace_all('"', '""', literal=True) + '"'
    rows = rows.select(
        pl.when(needs_quotes).then(in_quotes).otherwise(cell).name.keep()
    )
    # Unlike write_csv, this keeps a blank line blank: its cells are null.
    text = rows.select(pl.concat_str(cell, separator=separator).fill_null("") + "\n")
    stream.write(text.to_series().str.join("").item().encode())
    return n_guarded
