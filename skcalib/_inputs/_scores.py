"""What a recalibrator reads: probabilities or logits, and the labels to fit them to."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skcalib._inputs._arrays import check_same_length, first_row
from skcalib._inputs._labels import (
    LabelNames,
    classes_around_pos_label,
    encode_labels,
    find_pos_label,
    name_columns,
    read_labels,
    resolve_classes,
    warn_of_column_target,
)
from skcalib._inputs._options import check_choice
from skcalib._inputs._predictions import contiguous_columns, events_of
from skcalib._inputs._probabilities import (
    ORDINARY_LOGITS,
    check_logits,
    check_probabilities,
)
from skcalib._inputs._rows import Rows
from skcalib._inputs._weights import (
    read_groups,
    read_weights,
    rows_with_weight,
)
from skcalib._kernels._logistic import logit, sigmoid
from skcalib._kernels._softmax import one_vs_rest_log_odds, softmax

INPUT_TYPES = ("proba", "logit")
_NAMES = LabelNames(y="y", scores="X", classes="classes")


@dataclass(frozen=True)
class Scores(Rows):
    """Checked scores: (n,) for the positive one of two classes, else (n, K > 2)."""

    values: np.ndarray
    is_logit: bool
    reach: float = 1.0  # for logits from a user, the largest size among them

    @property
    def is_binary(self) -> bool:
        """Whether there are two classes."""
        return self.values.ndim == 1

    def lifted(self, exponent: int) -> Self:
        """Return the logits times ``2 ** exponent``, as far as floats reach."""
        with np.errstate(over="ignore"):
            values = np.ldexp(self.values, exponent, dtype=np.float64)
        values = values.clip(-1e300, 1e300)
        return replace(self, values=values, reach=float(np.abs(values).max()))

    def proba(self) -> np.ndarray:
        """Return the scores as probabilities."""
        if not self.is_logit:
            return self.values
        return sigmoid(self.values) if self.is_binary else softmax(self.values, 1, 0)

    def columns(self) -> Iterator[np.ndarray]:
        """Yield each class's probability or log-odds against the rest."""
        if self.is_binary:
            yield self.values
        elif self.is_logit:
            yield from contiguous_columns(one_vs_rest_log_odds(self.values))
        else:
            yield from contiguous_columns(self.values)

    def log_odds(self, clip: float) -> Iterator[np.ndarray]:
        """Yield each column as float64 log-odds; only probabilities are clipped."""
        for column in self.columns():
            if self.is_logit:
                yield column.astype(np.float64, copy=False)
            else:
                yield logit(column, clip)


@dataclass(frozen=True)
class Sample(Rows):
    """Scores with what was observed. Rows of weight 0 are gone."""

    scores: Scores
    codes: np.ndarray  # binary: 1 for the positive class (uint8); else the column
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    rows: np.ndarray | None = None  # positions in the caller's arrays; None for all

    def events(self) -> Iterator[np.ndarray]:
        """Yield the events that go with each of the scores' columns."""
        if self.scores.is_binary:
            yield self.codes
        else:
            for column in range(self.scores.values.shape[1]):
                yield events_of(self.codes, column)


def read_scores(values: np.ndarray, input_type: str, positive: int) -> Scores:
    """Check the result of ``as_scores``, and reduce two columns to the positive one."""
    is_logit = check_choice(input_type, "input_type", INPUT_TYPES) == "logit"
    reach = 1.0
    if is_logit:
        values, reach = check_logits(values, "X")
    else:
        values, _ = check_probabilities(
            values, "X", logit_remedy='set input_type="logit"'
        )
    if values.ndim == 2 and values.shape[1] == 2:
        own, other = values[:, positive], values[:, 1 - positive]
        values = np.subtract(own, other, dtype=np.float64) if is_logit else own.copy()
    return Scores(values, is_logit, reach)


def read_sample(
    values: np.ndarray,
    y: Any,
    *,
    X: Any = None,
    input_type: str,
    pos_label: Any = None,
    sample_weight: Any = None,
    classes: Any = None,
    groups: Any = None,
) -> tuple[Sample, np.ndarray, int]:
    """Check a recalibrator's ``fit``. Return the sample, the classes, the positive.

    ``values`` is ``as_scores(X)``. The names of X's columns may be the classes.
    """
    warn_of_column_target(y)
    weights, group_codes = read_weights(sample_weight), read_groups(groups)
    found, n_columns = read_labels(y, "y", weights), values[0].size
    found, classes = name_columns(found, y, X, n_columns, classes, weights, _NAMES)
    check_same_length(
        X=values, y=found.codes, sample_weight=weights, groups=group_codes
    )
    if classes is None and n_columns == 1:
        classes = classes_around_pos_label(found, pos_label)
    classes = resolve_classes(found, n_columns, classes, _NAMES)
    if pos_label is not None and len(classes) > 2:
        raise ValueError(
            f"pos_label is for two classes, but X has {len(classes)} columns. "
            "Leave it out."
        )
    positive = 1 if pos_label is None else find_pos_label(classes, pos_label)
    scores = read_scores(values, input_type, positive)
    codes = encode_labels(found, classes, _NAMES)
    if scores.is_binary:
        codes = events_of(codes, positive)
    if scores.reach >= ORDINARY_LOGITS[1]:
        _refuse_impossible_labels(values, codes, positive, weights)
    sample = Sample(scores, codes, weights, group_codes)
    kept = rows_with_weight(weights)
    return sample if kept is None else sample.take(kept), classes, positive


def _refuse_impossible_labels(
    logits: np.ndarray, codes: np.ndarray, positive: int, weights: np.ndarray | None
) -> None:
    if logits.ndim == 1:
        own = np.where(codes, logits, -logits)
    else:
        columns = codes ^ (1 - positive) if logits.shape[1] == 2 else codes
        own = logits[np.arange(len(codes)), columns]
    impossible = (own == -np.inf) & (True if weights is None else weights > 0)
    if impossible.any():
        raise ValueError(
            f"X has an infinite value in row {first_row(impossible)}, which rules out "
            "the class that occurred there. Check the mask and the label, or give the "
            "row weight 0."
        )
