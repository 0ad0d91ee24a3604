"""Phrases that results, Displays and reports share."""


def percent(level: float) -> str:
    """Return a confidence level, as in ``"90%"``."""
    return f"{100 * level:.6g}%"


def points(error: float) -> str:
    """Return a difference of probabilities in percentage points, without the unit."""
    return f"{100 * error:.1f}" if error >= 0.01 else f"{100 * error:.2g}"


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
