"""Phrases that results, Displays and reports share."""

import numpy as np

CLIPPED = "clipped at 0, as the gaps are smaller than chance alone would make them"
HIDDEN = "the estimate was clipped at 0, yet the combined test shows an error"


def is_just_above_zero(error: float) -> bool:
    """Tell whether a number only stands for an error that is shown to be above 0."""
    return 0 < error < 1e-12


def percent(level: float) -> str:
    """Return a confidence level, as in ``"90%"``."""
    return f"{100 * level:.6g}%"


def points(error: float) -> str:
    """Return a difference of probabilities in percentage points, without the unit."""
    if is_just_above_zero(error):
        return ">0"
    if error >= 0.01:
        return f"{100 * error:.1f}"
    return np.format_float_positional(100 * error, 2, fractional=False, trim="-")


def size_in_points(value: float, high: float) -> str:
    """Return an error's size in a sentence. A clipped estimate does not tell it."""
    size = f"about {points(value)}"
    if is_just_above_zero(value):
        size = f"up to {points(high)}"
    return f"{size} percentage points"


def interval_texts(
    value: float, low: float, high: float, decimals: int, ideal: float = 0.0
) -> list[str]:
    """Round three numbers, but none onto 0 or an ideal that the interval excludes."""
    excluded = [mark for mark in (0, ideal) if not low <= mark <= high]
    texts = []
    for number in value, low, high:
        own = decimals
        while number not in excluded and round(float(number), own) in excluded:
            own += 1
        texts.append(">0" if is_just_above_zero(number) else f"{number:z.{own}f}")
    return texts


def count(number: int, noun: str, plural: str | None = None) -> str:
    """Return a number with its noun, as in ``"1,200 rows"``."""
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def sample(n_rows: int, n_groups: int) -> str:
    """Return what a statement rests on, as in ``"600 rows in 200 groups"``."""
    rows = count(n_rows, "row")
    return rows if n_groups == n_rows else f"{rows} in {count(n_groups, 'group')}"


def columns(cells: list[list[str]]) -> str:
    """Lay out rows of a name and numbers."""
    first, *widths = (max(map(len, column)) for column in zip(*cells, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, rest, widths)]).rstrip()
        for name, *rest in cells
    )


def p_equals(pvalue: float) -> str:
    """Return a p-value as journals print it."""
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"
