"""Samples on which a stated level is only approximate, and the words to say so."""

from typing import Any

import numpy as np

from skcalib._inference._design import count_groups, effective_groups
from skcalib._inference._outcome_weights import event_weight, size_trend
from skcalib._inference._wording import count
from skcalib._inputs._predictions import Column

# Effective numbers, below which simulated coverage strays from the level.
_EVENTS, _GROUPS, _GROUPS_IF_SIZES_FOLLOW, _HEAVY_EVENTS = 10, 8, 100, 50


def caution(rows: Any, is_exact: bool = False) -> str | None:
    """Say why the level may be off, for rows of any kind that have a plain design.

    A method that ``is_exact`` for single rows of one weight needs no caution there.
    """
    if is_exact and rows.weights is None and rows.groups is None:
        return None
    column = rows.judged() if hasattr(rows, "judged") else None
    if column is not None and (
        found := _on_sizes(column, rows.groups) or _on_events(column)
    ):
        return found
    worth = effective_groups(rows.weights, rows.groups, len(rows))
    if worth >= _GROUPS - 1e-9:
        return None
    groups = count(n_groups := count_groups(rows.groups, len(rows)), "group")
    if round(worth) < n_groups:
        groups += f", worth {worth:.0f} of equal size"
    return (
        f"With only {groups}, the level is approximate: intervals tend to be wide, and "
        "can still miss how much groups differ."
    )


def hidden_weakness(rows: Any) -> str | None:
    """Return only a caution that the numbers of events and groups do not give away."""
    if not hasattr(rows, "judged") or (rows.weights is None and rows.groups is None):
        return None
    column = rows.judged()
    return _on_sizes(column, rows.groups) or _on_events(column, least_rows=_EVENTS)


def on_heavy_events(rows: Any) -> str | None:
    """Warn that a lower bound on the error is less sure where few events weigh much."""
    column = rows.judged()
    if (n_events := int(np.count_nonzero(column.happened))) >= _HEAVY_EVENTS:
        return None
    if (r := event_weight(column)) < 2:
        return None
    return (
        f"With {count(n_events, 'event')} that weigh about {r:.0f} times as much as "
        "other rows, the lower bound may be too high."
    )


def _on_events(column: Column, least_rows: int = 0) -> str | None:
    happened = column.happened != 0
    for side, outcome in (happened, "with"), (~happened, "without"):
        worth = n_rows = int(side.sum())
        if column.weights is not None and n_rows:
            worth = round(_effective(column.weights[side]))
        if worth < _EVENTS and n_rows >= least_rows:
            weighted = f", worth {worth} of equal weight" if worth < n_rows else ""
            return (
                f"With {count(n_rows, 'row')} {outcome} the event{weighted}, the level "
                "is approximate."
            )
    return None


def _on_sizes(column: Column, groups: np.ndarray | None) -> str | None:
    if groups is None or abs(trend := size_trend(column, groups)) < 2:
        return None
    side = column.happened == 0 if trend < 0 else column.happened != 0
    totals = side if column.weights is None else side * column.weights
    if _effective(np.bincount(groups, totals)) >= _GROUPS_IF_SIZES_FOLLOW:
        return None
    return (
        f"Larger groups have {'more' if trend > 0 else 'fewer'} events for the same "
        "predictions, and a few of them weigh heavily, so intervals may be too narrow "
        "and p-values too small. The result is for a row, not for a group."
    )


def _effective(weights: np.ndarray) -> float:
    return float(weights.sum()) ** 2 / (float(weights @ weights) or 1)


def with_caution(text: str, sentence: str | None) -> str:
    """Return a result's text, and after it the caution if there is one."""
    return f"{text} {sentence}" if sentence else text
