"""Which label each column of scores belongs to, and which is the positive one."""

import warnings
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import DataConversionWarning

from skcalib._inputs._arrays import as_array, check_same_length, first_row, plain
from skcalib._inputs._categories import Categories, factorize, listing
from skcalib._inputs._column_names import classes_by_name
from skcalib._inputs._label_doubts import doubt_of_order, ignore_labels, warn_of_doubt
from skcalib._inputs._weights import read_weights


class LabelNames(NamedTuple):
    """What the caller calls its arguments, for messages."""

    y: str
    scores: str
    classes: str


def read_labels(y: Any, name: str, weights: np.ndarray | None = None) -> Categories:
    """Return the classes that appear in ``y``, sorted, and each row's code.

    A row of weight 0 has no label: whatever it holds, it gets another row's code.
    """
    if y is None:
        raise ValueError(
            f"This requires {name} to be passed, but the target y is None."
        )
    if weights is not None and weights.min() == 0:
        y = as_array(y, name).copy()
        check_same_length(**{name: y}, sample_weight=weights)
        y[weights == 0] = y[weights.argmax()]
    found = factorize(
        y, name, " For one-hot labels pass their argmax; multilabel is not supported."
    )
    if found.levels.dtype.kind == "f":
        whole = np.isfinite(found.levels) & (found.levels == np.floor(found.levels))
        if not whole.all():
            row = first_row(~whole[found.codes])
            raise ValueError(
                f"{name} must hold class labels, but row {row} has the continuous "
                f"value {found.levels[found.codes[row]]:.6g}. Check the order of the "
                "arguments."
            )
    return found


def name_columns(
    found: Categories,
    y: Any,
    scores: Any,
    n_columns: int,
    given: Any,
    weights: np.ndarray | None,
    names: LabelNames,
) -> tuple[Categories, Any]:
    """Return the labels, and the columns' classes if given or named, else None.

    ``found`` was read from ``y``. That and ``scores`` are as the user passed them.
    """
    if given is None:
        given = classes_by_name(scores, found)
    if given is not None:
        return found, given
    if len(found.levels) < max(n_columns, 2) and weights is not None:
        found = _with_weightless_classes(found, y, n_columns, names)
    if len(found.levels) == n_columns > 1 and (
        doubt := doubt_of_order(y, scores, found.levels)
    ):
        warn_of_doubt(doubt, found.levels, names.classes)
    return found, None


def _with_weightless_classes(
    found: Categories, y: Any, n_columns: int, names: LabelNames
) -> Categories:
    """Let rows of weight 0 name the absent classes, where nothing else does."""
    try:
        every = read_labels(y, names.y)
    except ValueError:
        return found
    levels = every.levels
    if len(levels) != max(n_columns, 2) or len(ignore_labels(levels)):
        return found
    implied = _implied_classes(found.levels, n_columns)
    classes = levels if implied is None else implied
    if implied is None:
        found, counted = every, levels.dtype.kind in "iu" and np.ptp(levels) < n_columns
        is_plain = n_columns <= 2 or counted
    else:
        is_plain = np.array_equal(
            implied.searchsorted(found.levels), levels.searchsorted(found.levels)
        )
    if not is_plain:
        absent = "Some labels appear only in rows of weight 0"
        warn_of_doubt(absent, classes, names.classes)
    return found


def warn_of_column_target(y: Any) -> None:
    """Warn of an (n, 1) target, as every scikit-learn estimator must."""
    if y is not None and as_array(y, "y").shape[1:] == (1,):
        warnings.warn(
            "A column-vector y was passed when a 1d array was expected. "
            "Pass y with shape (n_samples,).",
            DataConversionWarning,
            stacklevel=4,
        )


def read_class_target(y: Any, sample_weight: Any = None) -> np.ndarray:
    """Return the ``y`` of a wrapped classifier as a plain array of its labels."""
    warn_of_column_target(y)
    levels, codes = read_labels(y, "y", read_weights(sample_weight))
    return levels[codes]


def resolve_classes(
    found: Categories, n_columns: int, given: Any, names: LabelNames
) -> np.ndarray:
    """Return the class of each column. A single column stands for two classes."""
    n_classes = max(n_columns, 2)
    if given is not None:
        return _check_given_classes(given, n_classes, n_columns, names)
    present = found.levels
    doubt = ""
    if len(ignored := ignore_labels(present)):
        doubt = f"{names.y} holds {listing(ignored)}, which may mark rows to ignore"
    if len(present) == n_classes:
        if doubt:
            warn_of_doubt(f"{doubt} (give those weight 0)", present, names.classes)
        return present
    if len(present) > n_classes:
        raise ValueError(
            f"{names.y} has {len(present)} classes, {listing(present)}, but "
            f"{names.scores} has {n_columns} column{'s' * (n_columns > 1)}. "
            "Pass one column per class, or judge one class against the rest by "
            f"passing {names.y} == that class."
            + (f" {doubt}: give those weight 0." if doubt else "")
        )
    if (implied := _implied_classes(present, n_columns)) is not None:
        return implied
    raise ValueError(
        f"{names.scores} describes {n_classes} classes, but {names.y} holds only "
        f"{listing(present)}, so its columns cannot be matched to them. Pass "
        f"{names.classes}= with every class in column order, such as the model's "
        "classes_."
    )


def _implied_classes(present: np.ndarray, n_columns: int) -> np.ndarray | None:
    """Return all classes, if those that are present leave no choice."""
    n_classes = max(n_columns, 2)
    if present.dtype.kind == "b" and n_classes == 2:
        return np.array([False, True])
    if present.dtype.kind in "fiu":
        if n_columns == 1 and present[0] in (-1, 0, 1):
            return np.array([min(present[0], 0), 1], dtype=present.dtype)
        if present[0] == 0 and present[-1] < n_classes:
            return np.arange(n_classes, dtype=np.result_type(present.dtype, np.int32))
    return None


def _check_given_classes(
    given: Any, n_classes: int, n_columns: int, names: LabelNames
) -> np.ndarray:
    levels, order = factorize(given, names.classes)
    classes = levels[order]
    if len(levels) < len(classes):
        raise ValueError(
            f"{names.classes} names a class twice: {listing(classes)}. Name each once."
        )
    if len(classes) != n_classes:
        raise ValueError(
            f"{names.classes} has {len(classes)} entries, but {names.scores} has "
            f"{n_columns} column{'s' * (n_columns > 1)}, for {n_classes} classes. "
            "Name every class once, in column order."
        )
    return classes


def encode_labels(
    found: Categories, classes: np.ndarray, names: LabelNames
) -> np.ndarray:
    """Return each row's column number: uint8 for two classes, else C int."""
    dtype = np.uint8 if len(classes) == 2 else np.intc
    if classes is not found.levels:
        column_of = {label: column for column, label in enumerate(classes.tolist())}
        columns = np.array(
            [column_of.get(level, -1) for level in found.levels.tolist()]
        )
        if columns.min() < 0:
            row = first_row(columns[found.codes] < 0)
            raise ValueError(
                f"{names.y} has {plain(found.levels[found.codes[row]])!r} in row "
                f"{row}, which is not among the {names.classes} {listing(classes)}. "
                "Correct the label, or give its class a column."
            )
        if (columns != np.arange(len(columns))).any():
            return columns.astype(dtype)[found.codes]
    return found.codes.astype(dtype, copy=False)


def find_pos_label(classes: np.ndarray, pos_label: Any) -> int:
    """Return the position of ``pos_label`` among the classes."""
    labels = classes.tolist()
    if np.ndim(pos_label) or pos_label not in labels:
        raise ValueError(
            f"pos_label={pos_label!r} is not one of the classes {listing(classes)}."
        )
    return int(labels.index(pos_label))


def classes_around_pos_label(found: Categories, pos_label: Any) -> list[Any] | None:
    """Return both classes, if ``pos_label`` supplies the one that the labels lack."""
    if pos_label is None or len(found.levels) > 1:
        return None
    only = plain(found.levels[0])
    same_type = isinstance(only, str) == isinstance(pos_label, str)
    return sorted([only, pos_label]) if same_type and only != pos_label else None
