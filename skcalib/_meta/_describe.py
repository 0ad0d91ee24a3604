"""Equations and tables, as a recalibrator's ``describe`` prints them."""

from collections.abc import Iterable, Sequence
from itertools import islice

import numpy as np

from skcalib._inputs._arrays import plain

# Of classes, subgroups and a table's rows.
MOST_LISTED = 20


def linear(*terms: tuple[float, str]) -> str:
    """Spell a sum of (factor, symbol); a constant has the symbol ""."""
    text = ""
    for factor, symbol in terms:
        size = f"{abs(factor):.6g}"
        if symbol:
            size = symbol if size == "1" else f"{size} * {symbol}"
        if factor:
            text += f" {'-' if factor < 0 else '+'} {size}"
    return f"-{text[3:]}" if text.startswith(" -") else text[3:] or "0"


def by_class(classes: np.ndarray, lines: Iterable[str]) -> list[str]:
    """Return the one line of two classes, or else each class's behind its name."""
    shown = list(islice(lines, MOST_LISTED))
    if len(classes) == 2:
        return shown
    named = [
        f"{plain(label)!r}: {line}" for label, line in zip(classes, shown, strict=False)
    ]
    return named + and_more(len(classes), "classes")


def and_more(count: int, what: str) -> list[str]:
    """Return a line on those that are not listed, if there are any."""
    return [f"... and {count - MOST_LISTED:,} more {what}"] * (count > MOST_LISTED)


def table(columns: dict[str, Sequence[float] | np.ndarray]) -> list[str]:
    """Return columns of numbers; of long ones, evenly spaced rows."""
    rows = np.column_stack(list(columns.values()))
    shown = np.linspace(0, len(rows) - 1, min(len(rows), MOST_LISTED)).round()
    lines = ["".join(f"{name:>14}" for name in columns)]
    lines += ["".join(f"{v:>14.6g}" for v in row) for row in rows[shown.astype(int)]]
    return lines + [f"({len(shown)} of {len(rows):,} rows)"] * (len(shown) < len(rows))


def spans(classes: np.ndarray, columns: Iterable[np.ndarray], what: str) -> list[str]:
    """Return how many values each class's table has, and their range."""
    lines = (
        f"{len(c):,} {what}, q from {c.min():.3g} to {c.max():.3g}" for c in columns
    )
    return by_class(classes, lines)


def indented(lines: Iterable[str]) -> list[str]:
    """Return the lines of a part, set off from those of the whole."""
    return [f"  {line}" for line in lines]
