"""Binary methods serve more classes one at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._inputs._scores import Sample, Scores

ROUNDING = 1e-13


def with_events(columns: Iterable[np.ndarray], sample: Sample) -> Iterator[Column]:
    """Yield each class's scores beside its events and the weights."""
    for scores, events in zip(columns, sample.events(), strict=True):
        yield Column(scores, events, sample.weights)


def with_ties_restored(column: np.ndarray, least: float) -> np.ndarray:
    """Raise computed scores that only rounding parts to the highest among them.

    Equal scores differ in their last bits once the classes' terms are added in another
    order, and a step between them would be chance. Rounding is in proportion to a
    score's size, or to ``least`` if that is more.
    """
    rising = np.sort(column)
    with np.errstate(invalid="ignore"):  # between two infinities
        steps = np.diff(rising)
        sizes = np.abs(rising[1:]).clip(least, np.finfo(column.dtype).max)
        is_near = steps <= ROUNDING * sizes
    if not steps[is_near].any():
        return column
    tops = rising[np.append(~is_near, True)]
    return tops[tops.searchsorted(column)]


def table_columns(scores: Scores) -> Iterator[np.ndarray]:
    """Yield the columns that a table of steps or corners is fitted on."""
    is_computed = scores.is_logit and not scores.is_binary
    for column in scores.columns():
        yield with_ties_restored(column, least=1) if is_computed else column


def join_columns(
    columns: Iterable[np.ndarray], scores: Scores, normalize: bool = True
) -> np.ndarray:
    """Return the classes' new probabilities in the shape of ``scores.values``."""
    if scores.is_binary:
        (column,) = columns
        return column
    by_class = np.empty(scores.values.shape[::-1], dtype=scores.values.dtype)
    sums = np.zeros(len(scores.values))
    for row, column in zip(by_class, columns, strict=True):
        row[:] = column
        sums += row
    proba = np.ascontiguousarray(by_class.T)
    if normalize:
        # A row that every class rejects says nothing about which is likelier.
        rejected = sums == 0
        proba[rejected], sums[rejected] = 1, proba.shape[1]
        proba /= sums[:, np.newaxis]
    return proba
