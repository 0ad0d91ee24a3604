"""What a classification metric judges: columns of probabilities beside their events."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol

import numpy as np

from skcalib._inputs._arrays import check_same_length, plain
from skcalib._inputs._categories import Categories, are_numbers, listing
from skcalib._inputs._labels import (
    LabelNames,
    classes_around_pos_label,
    encode_labels,
    find_pos_label,
    name_columns,
    read_labels,
    resolve_classes,
)
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_choice
from skcalib._inputs._probabilities import RowMaxima, as_scores, check_probabilities
from skcalib._inputs._rows import Rows
from skcalib._inputs._weights import (
    read_groups,
    read_weights,
    rows_with_weight,
)
from skcalib._kernels._scan import scan_rows

KINDS = ("auto", "binary", "top-label", "marginal")
METRIC_NAMES = LabelNames(y="y_true", scores="y_proba", classes="labels")
_COLUMNS_PER_COPY = 16


class Column(NamedTuple):
    """Scores, whether each one's event happened (uint8), and the rows' weights."""

    scores: np.ndarray
    events: np.ndarray
    weights: np.ndarray | None

    @property
    def happened(self) -> np.ndarray:
        """The events that were seen, as uint8."""
        return self.events

    @property
    def inflation(self) -> np.ndarray | None:
        """Each row's variance over that of an event, if it is censored data's."""
        return None


class PseudoColumn(Column):
    """A censored outcome. Its events are float64 pseudo-values, which may leave [0, 1].

    Their mean in any rows estimates the risk there, and they are nearly independent.
    """

    happened: Any = None
    inflation: Any = None


class Judged(Protocol):
    """Predictions as curves see them, whether their outcome is censored or not."""

    def columns(self) -> Iterator[Column]:
        """Yield each column that is judged."""


def sum_rows(kernel: Callable[..., Any], column: Column, *options: Any) -> Any:
    """Return a kernel's sums. Those that are linear also serve pseudo-values."""
    if not isinstance(column, PseudoColumn):
        return kernel(*column, *options)
    scores, values, weights = column
    moved = values if weights is None else values * weights
    none, every = (np.full(len(scores), event, np.uint8) for event in (0, 1))
    gain = np.subtract(*(kernel(scores, e, moved, *options) for e in (every, none)))
    return kernel(scores, none, weights, *options) + gain


@dataclass(frozen=True)
class Predictions(Rows):
    """Checked predictions. Rows of weight 0 are gone; ``rows`` lists those kept."""

    proba: np.ndarray  # (n,) for classes[positive], or (n, K)
    codes: np.ndarray  # each row's position in classes
    classes: np.ndarray
    positive: int
    kind: str  # never "auto"
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    maxima: RowMaxima | None = None
    rows: np.ndarray | None = None

    @property
    def task(self) -> str:
        """Which measures apply."""
        return "binary" if self.kind == "binary" else "multiclass"

    def against_rest(self, column: int) -> "Predictions":
        """Return one class's probabilities as a binary model whose event is 1."""
        scores, events, weights = self.class_column(column)
        design = weights, self.groups, None, self.rows
        return Predictions(scores, events, np.arange(2), 1, "binary", *design)

    def numbered(self) -> "Predictions":
        """Return these with numbers for classes, of which a binary event's is 1."""
        if self.kind == "binary":
            return self.against_rest(self.positive)
        return replace(self, classes=np.arange(len(self.classes)))

    def judged(self) -> Column:
        """Return the event's probabilities, or for many classes the top label's."""
        if self.kind == "binary":
            return self.class_column(self.positive)
        return self.top_label()

    def matrix(self) -> np.ndarray:
        """Return the probabilities as (n, K), in the order of ``classes``."""
        if self.proba.ndim == 2:
            return self.proba
        return both_columns(self.proba, self.positive)

    def class_column(self, column: int) -> Column:
        """Return one class against the rest."""
        if self.proba.ndim == 2:
            proba = np.ascontiguousarray(self.proba[:, column])
        elif column == self.positive:
            proba = self.proba
        else:
            proba = np.subtract(1, self.proba, dtype=np.float64)
        return Column(proba, events_of(self.codes, column), self.weights)

    def top_label(self) -> Column:
        """Return each row's largest probability, and whether its class is right."""
        maxima = self.maxima
        if maxima is None:
            maxima = RowMaxima(*scan_rows(self.matrix())[:2])
        right = (maxima.column == self.codes).view(np.uint8)
        return Column(maxima.value, right, self.weights)

    def columns(self) -> Iterator[Column]:
        """Yield what ``kind`` judges: one column, or one per class if marginal."""
        if self.kind != "marginal":
            yield self.judged()
        else:
            for column, proba in enumerate(contiguous_columns(self.matrix())):
                yield Column(proba, events_of(self.codes, column), self.weights)

    def class_columns(self) -> Iterator[Column]:
        """Yield the event's column, or for many classes that of each."""
        is_binary = self.kind == "binary"
        return (self if is_binary else replace(self, kind="marginal")).columns()

    def column_labels(self) -> np.ndarray:
        """Return the class of each of ``columns()``, or None for the top label."""
        if self.kind == "top-label":
            return np.array([None])
        return self.classes[[self.positive]] if self.kind == "binary" else self.classes


def both_columns(proba: np.ndarray, positive: int) -> np.ndarray:
    """Return one class's probabilities as a float64 matrix of both classes."""
    matrix = np.empty((len(proba), 2))
    matrix[:, positive] = proba
    np.subtract(1, matrix[:, positive], out=matrix[:, 1 - positive])
    return matrix


def proba_of_label(proba: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the float64 probability that each row gives to its own label."""
    if proba.ndim == 2:
        return proba[np.arange(len(codes)), codes].astype(np.float64)
    return np.where(codes, proba, np.subtract(1, proba, dtype=np.float64))


def events_of(codes: np.ndarray, column: int) -> np.ndarray:
    """Return 1 where a row belongs to the class of ``column``, as uint8."""
    if column == 1 and codes.dtype == np.uint8:
        return codes
    return (codes == column).view(np.uint8)


def contiguous_columns(matrix: np.ndarray) -> Iterator[np.ndarray]:
    """Yield each column, copying a few at a time so that no cache line is wasted."""
    for start in range(0, matrix.shape[1], _COLUMNS_PER_COPY):
        block = np.ascontiguousarray(matrix[:, start : start + _COLUMNS_PER_COPY])
        yield from np.ascontiguousarray(block.T)


def read_predictions(
    y_true: Any,
    y_proba: Any,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    kind: str = "auto",
    groups: Any = None,
    many_classes: str = "top-label",
) -> Predictions:
    """Check the arguments of a classification metric.

    ``kind="auto"`` means binary for one or two columns, else ``many_classes``.
    """
    y_true, y_proba, sample_weight, groups = compute_together(
        y_true, y_proba, sample_weight, groups
    )
    check_choice(kind, "kind", KINDS)
    weights, group_codes = read_weights(sample_weight), read_groups(groups)
    found = read_labels(y_true, "y_true", weights)
    proba = as_scores(y_proba, "y_proba")
    n_columns = proba[0].size
    found, labels = name_columns(
        found, y_true, y_proba, n_columns, labels, weights, METRIC_NAMES
    )
    check_same_length(
        y_true=found.codes, y_proba=proba, sample_weight=weights, groups=group_codes
    )
    if kind == "auto":
        kind = "binary" if n_columns <= 2 else many_classes
    proba, maxima = check_probabilities(proba, "y_proba", sum_to_one=kind != "marginal")

    if n_columns == 1:
        classes, positive = _classes_of_one_column(found, labels, pos_label)
    else:
        classes = resolve_classes(found, n_columns, labels, METRIC_NAMES)
        positive = _positive_of_matrix(classes, pos_label, kind)
    codes = encode_labels(found, classes, METRIC_NAMES)
    predictions = Predictions(
        proba, codes, classes, positive, kind, weights, group_codes, maxima
    )
    kept = rows_with_weight(weights)
    return predictions if kept is None else predictions.take(kept)


def _classes_of_one_column(
    found: Categories, labels: Any, pos_label: Any
) -> tuple[np.ndarray, int]:
    if labels is None and len(found.levels) == 1:
        only = plain(found.levels[0])
        if np.ndim(pos_label) == 0 and only == pos_label:
            # Every row is an event, so the other class needs no name.
            return np.array([None, only], dtype=object), 1
        labels = classes_around_pos_label(found, pos_label)
        if labels is None and (pos_label is not None or only not in (-1, 0, 1)):
            raise ValueError(
                f"y_true holds only {only!r}, which may or may not be the class that "
                f"y_proba describes (pos_label={pos_label!r}). Pass that class as "
                "pos_label."
            )
    classes = resolve_classes(found, 1, labels, METRIC_NAMES)
    if pos_label is not None:
        return classes, find_pos_label(classes, pos_label)
    if not are_numbers(classes.tolist()):
        raise ValueError(
            f"y_proba has one column and the labels are {listing(classes)}, so it "
            "could describe either. Pass that class as pos_label."
        )
    return classes, int(classes.argmax())


def _positive_of_matrix(classes: np.ndarray, pos_label: Any, kind: str) -> int:
    if len(classes) > 2 and kind == "binary" and pos_label is None:
        raise ValueError(
            f"A binary measure needs one class, but y_proba has {len(classes)} "
            "columns. Pass pos_label to judge that class against the rest."
        )
    if len(classes) > 2 and kind != "binary" and pos_label is not None:
        raise ValueError(
            f"pos_label has no meaning for the {kind} error of {len(classes)} classes. "
            'Leave it out, or pass kind="binary" to judge that class against the rest.'
        )
    if pos_label is not None:
        return find_pos_label(classes, pos_label)
    # As for one column, so that the order of `labels` cannot change the result.
    return int(classes.argmax())
