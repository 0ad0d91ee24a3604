"""Scores of a band around the prediction, and the intervals that they give."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from skcalib._kernels._order_statistic import select_from_runs
from skcalib._meta._rows import select_rows
from skcalib.conformal._quantile import Ranked
from skcalib.conformal._thresholds import Query

# jackknife+ has a model for each training row, so new rows are taken in blocks.
_PREDICTIONS_PER_BLOCK = 1 << 21


def band_scores(
    y: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Return by how many scales a band must widen to hold y."""
    scores = np.maximum(lower - y, y - upper) / scale
    # Rounded, a row's own score may just fail to cover it. With a discrete target
    # many rows share that score, and all of them would be lost.
    for _ in range(4):
        missed = (lower - scale * scores > y) | (upper + scale * scores < y)
        scores[missed] = np.nextafter(scores[missed], np.inf)
    return scores


def as_intervals(lower: np.ndarray, upper: np.ndarray) -> np.ndarray:
    """Return (n, 2) bounds. An empty interval becomes the point in its middle."""
    bounds = np.column_stack((lower, upper))
    crossed = lower > upper
    bounds[crossed] = bounds[crossed].mean(axis=1, keepdims=True)
    return bounds


def cross_intervals(
    query: Query,
    ranked: list[Ranked],
    respond: Callable[[int, Any], tuple[np.ndarray, np.ndarray]],
) -> list[np.ndarray]:
    """Return CV+ intervals by level. ``respond(k, X)`` is fold k's centre and scale."""
    n_rows, n_folds = len(query.ratios), len(ranked[0]["starts"]) - 1
    needed = [query.needed(ranked, level) for level in query.levels]
    lower, upper = np.empty((2, len(needed), n_rows))
    for block in gen_batches(n_rows, max(1, _PREDICTIONS_PER_BLOCK // n_folds)):
        every_row = np.arange(block.start, block.stop)
        X = query.X if len(every_row) == n_rows else select_rows(query.X, every_row)
        centres, scales = np.empty((2, len(every_row), n_folds))
        for k in range(n_folds):
            centres[:, k], scales[:, k] = respond(k, X)
        for subgroup, members in query.subgroup_rows:
            rows = members[slice(*np.searchsorted(members, (block.start, block.stop)))]
            cell = ranked[subgroup]
            runs = cell["scores"], cell["cumulative"], cell["starts"]
            centre, scale = centres[rows - block.start], scales[rows - block.start]
            for j, weight in enumerate(needed):
                upper[j, rows] = select_from_runs(*runs, centre, scale, weight[rows])
                lower[j, rows] = -select_from_runs(*runs, -centre, scale, weight[rows])
    return list(map(as_intervals, lower, upper))
