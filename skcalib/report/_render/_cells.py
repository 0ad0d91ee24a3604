"""A table as cells, which the page, the terminal and a data frame all lay out."""

import math
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import CLIPPED, HIDDEN, is_just_above_zero
from skcalib._measures._format import value_and_range
from skcalib._measures._subgroup_table import SubgroupError, remark
from skcalib.report._render._phrases import label_text, share

_MOST_COLUMNS = 4
_DEBIASED = ("calibration_error", "marginal_calibration_error")


class Cell(NamedTuple):
    """A text, its interval or other second part, and the marks of its footnotes.

    In a data frame its ``values`` take the text's place, each under its own name. In a
    name, "{}" stands for the column's heading.
    """

    text: str
    detail: str = ""
    marks: str = ""
    strong: bool = False
    values: dict[str, Any] | None = None


def number_cell(value: float | None, text: str = "") -> Cell:
    """Return the cell of one number, which by default is written as a count."""
    if value is None:
        return Cell(text or "n/a", values={"{}": math.nan})
    if not math.isfinite(value):
        return number_cell(None)
    return Cell(text or f"{value:,.0f}", values={"{}": value})


def share_cell(value: float) -> Cell:
    """Return the cell of a share, which the page has in per cent."""
    return number_cell(value, share(value) if math.isfinite(value) else "")


def level_cell(error: SubgroupError) -> Cell:
    """Return the name of a subgroup, with the word on how it errs."""
    level, said = label_text(error.level), remark(error)
    values = {"{}": level, "Finding": said or None}
    return Cell(level + f" ({said})" * bool(said), values=values)


def size_cell(n_rows: int, n_events: int | None) -> Cell:
    """Return the cell of a subgroup's rows and, if they are given, its events."""
    if n_events is None:
        return number_cell(n_rows)
    values = {"Rows": n_rows, "Events": n_events}
    return Cell(f"{n_rows:,}", f"({n_events:,})", values=values)


class TableRow(NamedTuple):
    """A row's name and cells. Without cells it heads the rows below it."""

    name: Cell
    cells: list[Cell]


@dataclass
class Table:
    """A caption, columns, rows, and footnotes that say why a number is absent."""

    key: str  # its name among the data frames, where tables of one key are stacked
    caption: str
    header: list[Cell]
    headings: str = ""  # what the rows without cells name
    model: str | None = None  # if each model has a table of its own
    can_split: bool = False  # by its columns, to fit a page
    rows: list[TableRow] = field(default_factory=list)
    footnotes: dict[str, str] = field(default_factory=dict)  # from text to mark

    def add(self, name: str | Cell, cells: list[Cell] | None = None) -> None:
        """Append a row, or without cells a heading."""
        self.rows.append(
            TableRow(Cell(name) if isinstance(name, str) else name, cells or [])
        )

    def cell(self, key: str, estimate: Estimate, strong: bool = False) -> Cell:
        """Return an estimate's cell, and note what it has to say below the table."""
        value, bounds = value_and_range(key, estimate)
        notes = [estimate.reason, estimate.note]
        if estimate.value == estimate.low == 0 and key in _DEBIASED:
            notes.append(f"The estimate was {CLIPPED}.")
        elif is_just_above_zero(estimate.value or 0) and key in _DEBIASED:
            notes.append(f"{HIDDEN.capitalize()}.")
        marks = ",".join(self._mark(text) for text in notes if text)
        ends = {"{}": estimate.value, "{} low": estimate.low, "{} high": estimate.high}
        values = {name: math.nan if x is None else x for name, x in ends.items()}
        return Cell(value or "n/a", bounds and f"({bounds})", marks, strong, values)

    def _mark(self, text: str) -> str:
        rounds, letter = divmod(len(self.footnotes), 26)
        return self.footnotes.setdefault(text, chr(ord("a") + letter) * (rounds + 1))

    def notes_of(self, *cells: Cell) -> dict[str, str]:
        """Return the footnotes of some cells."""
        marks = {mark for cell in cells for mark in cell.marks.split(",")}
        return {text: mark for text, mark in self.footnotes.items() if mark in marks}

    def for_a_page(self) -> list["Table"]:
        """Split the columns evenly over as few tables as fit a page."""
        if not self.can_split:
            return [self]
        first, *columns = self.header
        size = math.ceil(len(columns) / math.ceil(len(columns) / _MOST_COLUMNS))
        tables = []
        for start in range(0, len(columns), size):
            own = slice(start, start + size)
            rows = [TableRow(name, cells[own]) for name, cells in self.rows]
            notes = self.notes_of(*(cell for row in rows for cell in row.cells))
            header = [first, *columns[own]]
            tables.append(replace(self, header=header, rows=rows, footnotes=notes))
        return tables
