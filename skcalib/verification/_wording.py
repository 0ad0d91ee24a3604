"""Phrases that the results share."""


def percent(level: float) -> str:
    """Return a confidence level, as in ``"90%"``."""
    return f"{100 * level:.6g}%"


def points(error: float) -> str:
    """Return a difference of probabilities in percentage points, without the unit."""
    return f"{100 * error:.1f}" if error >= 0.01 else f"{100 * error:.2g}"


def sample(n_rows: int, n_groups: int) -> str:
    """Return what a statement rests on, as in ``"600 rows from 200 patients"``."""
    rows = f"{n_rows:,} row{'s' * (n_rows != 1)}"
    if n_groups == n_rows:
        return rows
    return f"{rows} from {n_groups:,} patient{'s' * (n_groups != 1)}"


def p_equals(pvalue: float) -> str:
    """Return a p-value as journals print it."""
    return "p < 0.001" if pvalue < 0.001 else f"p = {pvalue:.2g}"
