"""The stated limits on input. Each is checked before the memory for it is spent."""

ROWS = 10_000_000
COLUMNS = 16_384
CELL_CHARACTERS = 1_000_000
LINE_CHARACTERS = 10_000_000
UNPACKED_BYTES = 2_000_000_000
# Packed formats can describe far more cells than they have bytes.
SHEET_CELLS = 25_000_000
CELLS_IN_USE = 100_000_000
SUBGROUP_LEVELS = 1_000
TITLE_ROWS = 100
# Not a limit on input: so many cells at a time are Python objects.
BLOCK_CELLS = 500_000


def past(where: str, limit: int, what: str, remedy: str) -> ValueError:
    """Return the error for input past a limit."""
    return ValueError(f"{where} is past the limit of {limit:,} {what}. {remedy}")


def check_rows(where: str, n_rows: int) -> None:
    """Raise if there are too many rows."""
    if n_rows > ROWS:
        raise past(where, ROWS, "rows", "Use a random sample of the rows.")


def check_columns(where: str, n_columns: int) -> None:
    """Raise if there are too many columns."""
    if n_columns > COLUMNS:
        raise past(where, COLUMNS, "columns", "Save only the columns that you name.")


def check_cells(where: str, n_cells: int) -> None:
    """Raise if there are too many cells in the columns that a command reads."""
    if n_cells > CELLS_IN_USE:
        remedy = "Use fewer columns, or a sample of rows."
        raise past(where, CELLS_IN_USE, "cells in use", remedy)


def check_size(where: str, n_bytes: int) -> None:
    """Raise if a file unpacks to too much."""
    if n_bytes > UNPACKED_BYTES:
        raise past(
            where,
            UNPACKED_BYTES,
            "bytes, unpacked",
            "Save only the columns that you name, or use Parquet.",
        )


def long_cell(where: str) -> ValueError:
    """Return the error for a cell that is too long."""
    return past(
        where,
        CELL_CHARACTERS,
        "characters in a cell",
        "Shorten the cell, or close the quotation mark that opens it.",
    )


def long_line(where: str) -> ValueError:
    """Return the error for a line that is too long."""
    remedy = "Check that the file is a table, with one row on each line."
    return past(where, LINE_CHARACTERS, "characters in a line", remedy)
