"""Binary methods serve more classes one at a time."""

from collections.abc import Iterable, Iterator

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._inputs._scores import Sample, Scores


def with_events(columns: Iterable[np.ndarray], sample: Sample) -> Iterator[Column]:
    """Yield each class's scores beside its events and the weights."""
    for scores, events in zip(columns, sample.events(), strict=True):
        yield Column(scores, events, sample.weights)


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
