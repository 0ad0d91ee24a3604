"""Copy a table as a workbook, with new columns at the right."""

import math
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import chain
from typing import Any, BinaryIO

from skcalib.cli._tables._source import Source, spelled
from skcalib.cli._tables._writer import NewColumns

_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}


class _Exact(float):
    """XlsxWriter would round a float to 16 digits, and some need 17."""

    def __format__(self, _: str) -> str:
        return repr(self)


def write_workbook(source: Source, new: NewColumns, stream: BinaryIO) -> None:
    """Write every row. What Excel's types cannot hold exactly becomes text."""
    import xlsxwriter

    options = {"constant_memory": True, "use_zip64": True}
    with xlsxwriter.Workbook(stream, options) as book:
        formats = {k: book.add_format({"num_format": f}) for k, f in _FORMATS.items()}
        sheet = book.add_worksheet()
        sheet.set_column(0, len(source.header) + len(new.names) - 1, 18)
        body = (row.cells + values for row, values in new.beside(source.rows()))
        for row, cells in enumerate(
            chain(source.titles, [source.header + new.names], body)
        ):
            for column, cell in enumerate(cells):
                if cell != "" and _write(sheet, (row, column), cell, formats):
                    raise ValueError(
                        f"Row {row + 1:,}, column {column + 1:,} is past the limit of "
                        "a workbook: 1,048,576 rows, 16,384 columns, and 32,767 "
                        "characters in a cell. Write .csv or .parquet."
                    )


def _write(sheet: Any, place: tuple[int, int], cell: Any, formats: Any) -> int:
    if isinstance(cell, bool):
        return sheet.write_boolean(*place, cell)
    if isinstance(cell, float) and math.isfinite(cell):
        return sheet.write_number(*place, _Exact(cell))
    if isinstance(cell, int | Decimal) and Decimal(f"{float(cell):.15g}") == cell:
        return sheet.write_number(*place, float(cell))
    if isinstance(cell, timedelta) and not cell.microseconds % 1000:
        return sheet.write_number(
            *place, _Exact(cell / timedelta(1)), formats[timedelta]
        )
    # Excel's calendar is wrong before March 1900.
    is_early = isinstance(cell, date) and (cell.year, cell.month) < (1900, 3)
    if isinstance(cell, date | time) and not (
        is_early or getattr(cell, "microsecond", 0) % 1000
    ):
        return sheet.write_datetime(*place, cell, formats[type(cell)])
    text = spelled(cell)
    if text.startswith("<r>"):  # XlsxWriter would take it for XML of its own.
        return sheet.write_rich_string(*place, text[0], text[1], text[2:])
    return sheet.write_string(*place, text)
