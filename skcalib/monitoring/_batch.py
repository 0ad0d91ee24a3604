"""One batch of a stream: its known outcomes, read as the earlier batches were."""

from typing import Any, NamedTuple

import numpy as np

from skcalib._inputs._arrays import are_missing, as_array, check_same_length, plain
from skcalib._inputs._categories import Categories, factorize, listing
from skcalib._inputs._column_names import check_column_order, column_names
from skcalib._inputs._predictions import Predictions, read_predictions
from skcalib._inputs._probabilities import as_scores
from skcalib._measures._strata import read_features


class Meaning(NamedTuple):
    """What the first known outcomes fixed, and the labels seen since."""

    n_columns: int
    names: list[Any]
    classes: list[Any]
    positive: Any
    seen: frozenset[Any]


class Batch(NamedTuple):
    """The rows with a known outcome, which are ``rows`` among ``n_rows``."""

    n_rows: int
    rows: np.ndarray
    proba: np.ndarray
    events: np.ndarray
    features: dict[Any, Categories]
    patients: list[Any] | None
    meaning: Meaning | None


def read_batch(
    y_true: Any,
    y_proba: Any,
    subgroups: Any,
    groups: Any,
    pos_label: Any,
    labels: Any,
    before: Meaning | None,
) -> Batch:
    """Check the arguments of ``update``, in the light of the batches ``before``."""
    y = as_array(y_true, "y_true")
    known = ~are_missing(y.reshape(len(y), -1)[:, 0])  # more columns are refused later
    proba = as_scores(y_proba, "y_proba")
    check_same_length(y_true=known, y_proba=proba)
    rows = np.flatnonzero(known)
    if not len(rows):
        return Batch(len(known), rows, rows, rows, {}, None, before)
    names, n_columns = column_names(y_proba), proba[0].size
    if before is not None:
        if max(n_columns, 2) != max(before.n_columns, 2):
            raise ValueError(
                f"y_proba has {n_columns} columns, but had {before.n_columns} before. "
                "Give all batches the same columns."
            )
        check_column_order(names, before.names)
        if labels is None and (before.n_columns > 1 or len(before.seen) == 2):
            labels = before.classes
    # A row of weight 0 has no label, and errors still name the caller's rows.
    weights = None if known.all() else known
    kind = "auto" if pos_label is None else "binary"
    read = read_predictions(y_true, y_proba, weights, pos_label, labels, kind)
    scores, events, _ = read.judged()
    features, patients = {}, None
    if subgroups is not None:
        features = read_features(subgroups, None, len(known), read.rows, None)
    if groups is not None:
        levels, codes = factorize(groups, "groups")
        check_same_length(y_true=known, groups=codes)
        patients = levels[codes[rows]].tolist()
    meaning = _agreed(read, names, before)
    scores = scores.astype(np.float64, copy=False)
    return Batch(len(known), rows, scores, events, features, patients, meaning)


def _agreed(read: Predictions, names: list[Any], before: Meaning | None) -> Meaning:
    """Return the meaning of a batch, if it is that of the earlier ones."""
    positive = plain(read.classes[read.positive])
    seen = frozenset(read.classes[[read.codes.min(), read.codes.max()]].tolist())
    if before is not None:
        seen, names = seen | before.seen, before.names or names
        if positive != before.positive or len(seen) > len(read.classes):
            raise ValueError(
                f"y_true has the classes {listing(sorted(seen, key=str))} across the "
                f"batches, and {before.positive!r} was read as the event before. Give "
                "the monitor labels and pos_label."
            )
    return Meaning(read.proba[0].size, names, read.classes.tolist(), positive, seen)
