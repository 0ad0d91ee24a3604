"""The report's tables as columns: in data frames, or in the sheets of a workbook."""

import io
import math
from collections.abc import Iterator
from importlib import import_module
from typing import Any, NamedTuple

from skcalib._inputs._extras import require_extra
from skcalib._inputs._options import check_choice
from skcalib.report._render._cells import Cell, Table

_WIDEST = 60  # characters in a column of a workbook
_EXTRAS = {"pandas": "formats", "polars": "report"}


class Entry(NamedTuple):
    """A number or a text, and whether the page has it in bold."""

    value: Any
    strong: bool = False


class Sheet(NamedTuple):
    """The captions of the tables of one key, and their rows as columns."""

    captions: list[str]
    columns: dict[str, list[Entry]]


def sheets_of(tables: list[Table], formatted: bool) -> dict[str, Sheet]:
    """Stack the tables of each key."""
    sheets = {}
    for key in dict.fromkeys(table.key for table in tables):
        own = [table for table in tables if table.key == key]
        records = [record for table in own for record in _records(table, formatted)]
        places = dict.fromkeys(place for record in records for place in record)
        columns: dict[str, list[Entry]] = {}
        for place in sorted(places, key=lambda place: place[0]):
            name = place[1]
            while name in columns:  # a model may be called "Measure"
                name += "'"
            columns[name] = [record.get(place, Entry(None)) for record in records]
        sheets[key] = Sheet([table.caption for table in own], columns)
    return sheets


def _records(table: Table, formatted: bool) -> Iterator[dict[tuple[int, str], Entry]]:
    """Yield each row's entries, by the position and the name of their column."""
    above = {} if table.model is None else {(-2, "Model"): Entry(table.model)}
    titles = [_written(cell) for cell in table.header]
    for name, cells in table.rows:
        if not cells:
            values = name.values or {"{}": name.text}
            above[-1, table.headings] = Entry(values["{}"])
            continue
        record = dict(above)
        for index, cell in enumerate([name._replace(detail=""), *cells]):
            values = {"{}": _written(cell)}
            if cell.values and not formatted:
                values = cell.values
            for pattern, value in values.items():
                record[index, pattern.format(titles[index])] = Entry(value, cell.strong)
        if notes := [
            f"{title}: {text}"
            for title, cell in zip(titles[1:], cells, strict=True)
            for text in table.notes_of(cell)
        ]:
            record[len(titles), "Notes"] = Entry(" ".join(notes))
        yield record


def _written(cell: Cell) -> str:
    return f"{cell.text} {cell.detail}".rstrip()


def as_frames(sheets: dict[str, Sheet], library: str) -> dict[str, Any]:
    """Return a data frame for each sheet."""
    require_extra(_EXTRAS[check_choice(library, "library", tuple(_EXTRAS))], library)
    frame = import_module(library).DataFrame

    def convert(sheet: Sheet) -> Any:
        data = {k: [entry.value for entry in own] for k, own in sheet.columns.items()}
        if library == "pandas":
            return frame(data)
        return frame(data, strict=False).fill_nan(None)

    return {key: convert(sheet) for key, sheet in sheets.items()}


def as_workbook(sheets: dict[str, Sheet]) -> bytes:
    """Return a workbook whose last sheet has the captions of the others."""
    require_extra("report", "xlsxwriter")
    import xlsxwriter

    pairs = [(key, text) for key, sheet in sheets.items() for text in sheet.captions]
    keys, texts = (list(map(Entry, column)) for column in zip(*pairs, strict=True))
    sheets = sheets | {"captions": Sheet([], {"Sheet": keys, "Caption": texts})}
    with xlsxwriter.Workbook(stream := io.BytesIO(), {"in_memory": True}) as book:
        bold = book.add_format({"bold": True})
        for key, (_, columns) in sheets.items():
            sheet = book.add_worksheet(key)
            sheet.freeze_panes(1, 0)
            for column, (name, entries) in enumerate(columns.items()):
                entries = [Entry(name, strong=True), *entries]
                width = max(len(v) for v, _ in entries if isinstance(v, str))
                sheet.set_column(column, column, min(max(width, 8) + 2, _WIDEST))
                for row, (value, strong) in enumerate(entries):
                    _write(sheet, (row, column), value, [bold] * strong)
    return stream.getvalue()


def _write(sheet: Any, place: tuple[int, int], value: Any, style: list[Any]) -> None:
    """Write by type: ``write`` would make a formula or a link of a text."""
    if value in (-math.inf, math.inf):  # a workbook has no such number
        value = str(value)
    if not isinstance(value, str):
        if value is not None and value == value:
            sheet.write_number(*place, value, *style)
    elif value.startswith("<r>"):  # XlsxWriter would take it for XML of its own.
        sheet.write_rich_string(*place, value[0], value[1], value[2:], *style)
    else:
        sheet.write_string(*place, value, *style)
