"""Numbers and users' names, as a reader should see them."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any

from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import (
    HIDDEN,
    is_just_above_zero,
    points,
    size_in_points,
)
from skcalib._measures._format import value_and_range

# These reverse the text around them, and could make one number pass for another.
DIRECTION_MARKS = frozenset(map(chr, (*range(0x202A, 0x202F), *range(0x2066, 0x206A))))


def printable(text: Any) -> str:
    """Return a user's text on one line, with nothing that a terminal would obey."""
    text = str(text)
    if text.isprintable():
        return text
    return "".join(
        " " if unicodedata.category(c) in ("Cc", "Cs") or c in DIRECTION_MARKS else c
        for c in text
    )


def label_text(label: Any) -> str:
    """Return a class or a subgroup's level; None is the missing level."""
    text = printable(without_decimals(label)).strip()
    return "(missing)" if label is None else text or "(blank)"


def without_decimals(label: Any) -> Any:
    """Return a whole number as one: a column with gaps turns its codes into floats."""
    whole = isinstance(label, float) and label.is_integer() and abs(label) < 1e15
    return int(label) if whole else label


def quoted(name: Any) -> str:
    """Return a user's name inside a sentence."""
    return f"“{label_text(name)}”"


def series(items: Sequence[str]) -> str:
    """Return items as in ``"a, b and c"``."""
    return items[0] if len(items) == 1 else f"{', '.join(items[:-1])} and {items[-1]}"


def share(value: float) -> str:
    """Return a share in per cent, with enough digits to tell it from 0 and 100."""
    nearest = min(value, 1 - value)
    decimals = (
        1 if nearest <= 0 else min(max(-1 - math.floor(math.log10(nearest)), 1), 6)
    )
    return f"{100 * value:.{decimals}f}%"


def in_points(value: float, low: float, high: float, level: str) -> str:
    """Return an error with its interval, in percentage points."""
    if is_just_above_zero(value):
        return f"{size_in_points(value, high)} ({level} confidence; {HIDDEN})"
    bounds = f"{level} CI {points(low)} to {points(high)}"
    return f"{points(value)} percentage points ({bounds})"


def with_interval(key: str, estimate: Estimate, level: str) -> str:
    """Return an estimate inside a sentence, as in ``"0.82, 95% CI 0.67 to 0.98"``."""
    value, bounds = value_and_range(key, estimate)
    return f"{value}, {level} CI {bounds}" if bounds else value
