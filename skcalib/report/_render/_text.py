"""The report as plain text for a terminal."""

import textwrap
import unicodedata

from skcalib.report._render._cells import Cell, Table
from skcalib.report._render._document import Document
from skcalib.report._render._phrases import printable
from skcalib.report._render._verdict import Verdict

_WIDTH, _WIDEST_NAME = 88, 30
# Our own typography, for terminals that have only ASCII.
_PLAIN = str.maketrans({"\N{MINUS SIGN}": "-", "“": '"', "”": '"'})


def render_text(document: Document) -> str:
    """Return everything but the figures."""
    blocks = [_heading(document.title, "="), _wrap(document.subtitle)]
    blocks += [_wrap(f"Caution: {text}") for text in document.cautions]
    blocks.append(_heading("Verdict"))
    blocks += [_verdict(name, verdict) for name, verdict in document.verdicts]
    blocks += map(_wrap, [*document.comparisons, document.scope])
    for section in document.sections:
        if section.paragraphs or section.tables or section.verdicts:
            blocks.append(_heading(section.heading))
            blocks += [_verdict(name, verdict) for name, verdict in section.verdicts]
            blocks += [*map(_wrap, section.paragraphs), *map(_table, section.tables)]
    return "\n\n".join(blocks).translate(_PLAIN).replace("I²", "I2") + "\n"


def _verdict(name: str, verdict: Verdict) -> str:
    details = [*verdict.details, *(f"Caution: {text}" for text in verdict.cautions)]
    lines = [_wrap(sentence, "  - ") for sentence in details]
    return "\n".join([_wrap(f"{name}: {verdict.headline}"), *lines])


def _heading(text: str, rule: str = "-") -> str:
    return f"{_wrap(text)}\n{rule * min(_columns(text), _WIDTH)}"


def _wrap(text: str, lead: str = "") -> str:
    return textwrap.fill(
        printable(text),
        _WIDTH,
        initial_indent=lead,
        subsequent_indent=" " * len(lead),
        break_on_hyphens=False,
    )


def _columns(text: str) -> int:
    """Return how many columns of a terminal a text takes."""
    return sum(
        0 if unicodedata.combining(c) else 1 + (unicodedata.east_asian_width(c) in "WF")
        for c in text
    )


def _lines(cell: Cell, stacked: bool) -> list[str]:
    text = cell.text + "*" * cell.strong
    marks = f" [{cell.marks}]" if cell.marks else ""
    if stacked and cell.detail:
        return [text + marks, cell.detail]
    return [f"{text} {cell.detail}".rstrip() + marks]


def _table(table: Table) -> str:
    words = (word for row in table.rows for word in row.name.text.split())
    narrow = min(max([12, *map(len, words)]), _WIDEST_NAME)
    for layout in (False, _WIDEST_NAME), (True, _WIDEST_NAME), (True, narrow):
        lines = _grid(table, *layout)
        if max(map(_columns, lines)) <= _WIDTH:
            break
    caption = table.caption.replace("in bold", "with a star")
    notes = [_wrap(text, f"[{mark}] ") for text, mark in table.footnotes.items()]
    return "\n".join([_wrap(caption), "", *lines, *notes])


def _grid(table: Table, stacked: bool, name_width: int) -> list[str]:
    """Lay out the cells, with each interval beside its estimate or below it."""
    indent = "  " * any(not row.cells for row in table.rows)

    def wrapped(text: str, width: int) -> list[str]:
        return textwrap.wrap(text, width) or [""]

    widest = _WIDEST_NAME if not stacked else max(12, _WIDTH // len(table.header) - 3)
    grid = [[wrapped(" ".join(_lines(c, False)), widest) for c in table.header]]
    for name, cells in table.rows:
        lead, width = (indent, name_width) if cells else ("", _WIDEST_NAME)
        own = [lead + line for line in wrapped(name.text, width)]
        grid.append([own, *(_lines(cell, stacked) for cell in cells)])
    full = [row for row in grid if len(row) > 1]
    widths = [
        max(_columns(line) for cell in column for line in cell)
        for column in zip(*full, strict=True)
    ]
    lines = []
    for row in grid:
        for depth in range(max(map(len, row))):
            texts = [cell[depth] if depth < len(cell) else "" for cell in row]
            padded = (
                text + " " * (width - _columns(text))
                for text, width in zip(texts, widths, strict=False)
            )
            lines.append("  ".join(padded).rstrip())
        if row is grid[0]:
            lines.append("  ".join("-" * width for width in widths))
    return lines
