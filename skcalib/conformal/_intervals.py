"""Scores of a band around the prediction, and the bounds that they give."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils import gen_batches

from skcalib._kernels._order_statistic import select_from_runs
from skcalib._meta._rows import select_params, select_rows
from skcalib.conformal._quantile import Ranked
from skcalib.conformal._thresholds import Query

# jackknife+ has a model for each training row, so new rows are taken in blocks.
_PREDICTIONS_PER_BLOCK = 1 << 21

# From a fold, X and the arguments of predict to that fold's centres and scales.
Respond = Callable[[int, Any, dict[str, Any]], tuple[np.ndarray, np.ndarray]]


class End(NamedTuple):
    """A bound to find: the score that reaches a level, above (1) or below (-1)."""

    ranked: list[Ranked]  # by subgroup
    level: float | None  # None for the open end of a one-sided interval
    sign: int
    of: str = ""  # names it in a warning


def band_scores(
    y: np.ndarray, lower: np.ndarray, upper: np.ndarray, scale: np.ndarray
) -> np.ndarray:
    """Return by how many scales a band must widen to hold y; first down, then up."""
    return np.stack((_reaching(-y, -lower, scale), _reaching(y, upper, scale)))


def _reaching(y: np.ndarray, start: np.ndarray, scale: np.ndarray) -> np.ndarray:
    scores = (y - start) / scale
    # Rounded, a row's own score may just fail to cover it. With a discrete target
    # many rows share that score, and all of them would be lost.
    for _ in range(4):
        missed = np.flatnonzero(start + scale * scores < y)
        if not missed.size:
            break
        scores[missed] = np.nextafter(scores[missed], np.inf)
    return scores


def as_intervals(
    lower: np.ndarray, upper: np.ndarray, levels: np.ndarray
) -> list[np.ndarray]:
    """Return (n, 2) bounds by level. An empty interval becomes a point.

    That is its middle, or the nearest point in the interval of the next higher level.
    """
    intervals = [np.column_stack(pair) for pair in zip(lower, upper, strict=True)]
    wider = None
    for bounds in (intervals[index] for index in np.argsort(-levels)):
        crossed = np.flatnonzero(bounds[:, 0] > bounds[:, 1])
        middle = bounds[crossed].mean(axis=1)
        if wider is not None:
            middle = middle.clip(*wider[crossed].T)
        bounds[crossed], wider = middle[:, None], bounds
    return intervals


def find_ends(query: Query, ends: list[End], respond: Respond) -> np.ndarray:
    """Return a line of bounds for each end: by the split method, or by CV+."""
    found = np.empty((len(ends), len(query.ratios)))
    if (n_folds := len(ends[0].ranked[0]["starts"]) - 1) == 1:
        centre, scale = respond(0, query.X, query.params)
        for line, end in zip(found, ends, strict=True):
            line[:] = centre + scale * margins(query, end)
        return found
    # Each line holds the weights to reach, until the bounds replace them.
    for line, end in zip(found, ends, strict=True):
        line[:] = query.needed(end.ranked, end.level, end.of) if end.level else np.inf
    for subgroup, rows, centre, scale in _blocks(query, n_folds, respond):
        for line, end in zip(found, ends, strict=True):
            cell = end.ranked[subgroup]
            runs = cell["scores"], cell["cumulative"], cell["starts"]
            shifts = end.sign * centre
            line[rows] = end.sign * select_from_runs(*runs, shifts, scale, line[rows])
    return found


def margins(query: Query, end: End) -> np.ndarray:
    """Return what to add to each row's prediction, in units of its scale."""
    if end.level is None:
        return np.full(len(query.ratios), end.sign * np.inf)
    return end.sign * query.thresholds(end.ranked, end.level, end.of)


def share_at_most(
    query: Query, ranked: list[Ranked], y: np.ndarray, respond: Respond
) -> np.ndarray:
    """Return the weight of signed scores up to each y, the new row's own included."""
    found, n_folds = np.empty(y.shape), len(ranked[0]["starts"]) - 1
    for subgroup, rows, centres, scales in _blocks(query, n_folds, respond):
        cell, values = ranked[subgroup], y[rows]
        own = cell["new_weight"] * query.ratios[rows, None]
        below, starts, cumulative = own, cell["starts"], cell["cumulative"]
        for k in range(n_folds):
            centre, scale = centres[:, k, None], scales[:, k, None]
            # A target that equals a quantile must reach it, however that was rounded.
            size = (np.abs(values) + np.abs(centre)).clip(max=1e300)
            scores = (values - centre + 8 * np.finfo(float).eps * size) / scale
            run = cell["scores"][starts[k] : starts[k + 1]]
            reached = starts[k] + run.searchsorted(scores, side="right")
            below = below + (cumulative[reached] - cumulative[starts[k]])
        total = cumulative[-1] + own
        found[rows] = np.divide(
            below, total, out=np.ones(values.shape), where=total > 0
        )
    return found.clip(max=1, out=found)


def _blocks(
    query: Query, n_folds: int, respond: Respond
) -> Iterator[tuple[int, np.ndarray, np.ndarray, np.ndarray]]:
    """Yield a subgroup, some of its rows, and their centres and scales by fold."""
    n_rows = len(query.ratios)
    for block in gen_batches(n_rows, max(1, _PREDICTIONS_PER_BLOCK // n_folds)):
        every_row = np.arange(block.start, block.stop)
        X = query.X if len(every_row) == n_rows else select_rows(query.X, every_row)
        params = select_params(query.params, every_row, n_rows)
        centres, scales = np.empty((2, len(every_row), n_folds))
        for k in range(n_folds):
            centres[:, k], scales[:, k] = respond(k, X, params)
        for subgroup, members in query.subgroup_rows:
            rows = members[slice(*np.searchsorted(members, (block.start, block.stop)))]
            if rows.size:
                at = rows - block.start
                yield subgroup, rows, centres[at], scales[at]
