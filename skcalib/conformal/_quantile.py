"""The conformal quantile of scores that may be weighted, grouped or cut into folds."""

import math
from typing import TypedDict

import numpy as np

from skcalib._numerics._order import sort_with_order

# 100 * 0.55 is a little over 55 in floating point, and must not become rank 56.
_ROUNDING = 1 - 1e-12


class Ranked(TypedDict):
    """Calibration scores, ready for any level. A plain dict, so that pickles last."""

    scores: np.ndarray  # sorted within each fold
    cumulative: np.ndarray  # the weight of scores[:j]
    starts: np.ndarray  # where each fold begins, and the last ends
    new_weight: float  # of a new row whose density ratio is 1
    size: float  # the effective number of rows, or of groups


def rank_scores(
    scores: np.ndarray,
    *,
    weights: np.ndarray | None = None,
    groups: np.ndarray | None = None,
    ratios: np.ndarray | None = None,
    fold: np.ndarray | None = None,
    n_folds: int = 1,
    per_row: bool = False,
) -> Ranked:
    """Sort and weigh the scores. ``weights`` are positive; ``ratios`` may be 0."""
    mass, size = np.ones(len(scores)), 0.0
    if len(scores) and per_row and groups is not None:
        # The next group could be as large as any, and all of its rows missed.
        mass, _ = share_among_rows(len(scores), weights, None)
        largest = np.bincount(np.unique(groups, return_inverse=True)[1], mass).max()
        size = float(mass.sum() / largest)
    elif len(scores):
        mass, size = share_among_rows(len(scores), weights, groups)
    # A new row counts as one more row of the effective sample.
    new_weight = float(mass.sum() / size) if size else 1.0
    if ratios is not None:
        mass = mass * ratios
    if fold is None:
        fold = np.zeros(len(scores), dtype=np.intp)
    order = sort_with_order(scores)[1]
    if n_folds > 1:
        order = order[np.argsort(fold[order], kind="stable")]
    order = order[mass[order] > 0]
    cumulative = np.zeros(len(order) + 1)
    cumulative[1:] = np.cumsum(mass[order], dtype=np.longdouble)
    return Ranked(
        scores=scores[order],
        cumulative=cumulative,
        starts=np.searchsorted(fold[order], np.arange(n_folds + 1)),
        new_weight=new_weight,
        size=size,
    )


def share_among_rows(
    n_rows: int, weights: np.ndarray | None, groups: np.ndarray | None
) -> tuple[np.ndarray, float]:
    """Return row weights under which a group counts as one row, and the effective n."""
    per_unit = mass = np.ones(n_rows) if weights is None else weights / weights.max()
    if groups is not None:
        _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
        mass = mass / sizes[group]
        per_unit = np.bincount(group, mass)
    return mass, float(per_unit.sum() ** 2 / np.square(per_unit).sum())


def needed_weight(ranked: Ranked, level: float, ratios: np.ndarray) -> np.ndarray:
    """Return the weight of scores that each new row's threshold must reach."""
    total = ranked["cumulative"][-1] + ranked["new_weight"] * ratios
    return np.where(total > 0, total * (level * _ROUNDING), np.inf)


def score_at(ranked: Ranked, needed: np.ndarray) -> np.ndarray:
    """Return the least score of a single fold that reaches the weight, or infinity."""
    position = np.searchsorted(ranked["cumulative"][1:], needed)
    return np.append(ranked["scores"], np.inf)[position]


def rows_needed(level: float) -> int:
    """Return the least n for which the rank ceil((n + 1) * level) is at most n."""
    level *= _ROUNDING
    return math.ceil(level / (1 - level))
