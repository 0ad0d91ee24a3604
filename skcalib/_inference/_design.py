"""Weights and groups, in the plain form that every interval and test expects.

Rows of different groups are independent; nothing is assumed about the rows of one.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from skcalib._inputs._options import check_number


def read_tail(confidence_level: float) -> float:
    """Return the chance with which each end of a two-sided interval may miss."""
    return (1 - check_number(confidence_level, "confidence_level", 0, 1)) / 2


def plain_design(
    weights: np.ndarray | None, groups: np.ndarray | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return weights of at most 1 and groups without gaps; None if they say nothing."""
    if weights is not None:
        largest = weights.max()
        # The floor keeps the fourth power of a weight from underflowing.
        weights = (
            None if weights.min() == largest else np.maximum(weights / largest, 1e-60)
        )
    if groups is not None:
        levels, groups = renumber(groups)
        if len(levels) == len(groups):
            groups = None
    return weights, groups


def renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what ``numpy.unique`` does, without a sort if the codes are dense."""
    span = int(codes.max()) + 1
    if span > 16 * len(codes):
        return np.unique(codes, return_inverse=True)
    present = np.zeros(span, bool)
    present[codes] = True
    levels, position = np.flatnonzero(present), np.empty(span, np.intp)
    position[levels] = np.arange(len(levels))
    return levels, position[codes]


def with_plain_design(rows: Any) -> Any:
    """Return checked rows of any kind with ``plain_design`` applied."""
    weights, groups = plain_design(rows.weights, rows.groups)
    return replace(rows, weights=weights, groups=groups)


def subset(rows: Any, positions: np.ndarray) -> Any:
    """Return some of the rows, with a plain design."""
    return with_plain_design(rows.take(positions))


def count_groups(groups: np.ndarray | None, n_rows: int) -> int:
    """Return the number of independent units, given groups without gaps."""
    return n_rows if groups is None else int(groups.max()) + 1


def count_rarer(events: np.ndarray, groups: np.ndarray | None) -> int:
    """Return the number of independent units that have the rarer outcome."""
    sides = [events, 1 - events]
    if groups is not None:
        sides = [np.bincount(groups, side) for side in sides]
    return int(min(map(np.count_nonzero, sides)))


def group_shares(
    weights: np.ndarray | None, groups: np.ndarray | None, n_rows: int
) -> np.ndarray:
    """Return each group's share of the total weight."""
    totals = np.ones(n_rows) if weights is None else weights
    if groups is not None:
        totals = np.bincount(groups, totals)
    return totals / totals.sum()


def effective_groups(
    weights: np.ndarray | None, groups: np.ndarray | None, n_rows: int
) -> float:
    """Return how many groups of one size are as precise; infinity without groups."""
    if groups is None:
        return math.inf
    shares = group_shares(weights, groups, n_rows)
    return 1 / float(shares @ shares)


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    """Divide, with ``otherwise`` where the divisor is not positive."""
    result = np.full(top.shape, otherwise, np.float64)
    return np.divide(top, bottom, out=result, where=bottom > 0)
