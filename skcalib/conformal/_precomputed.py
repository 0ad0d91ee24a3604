"""With ``estimator="precomputed"``, X holds a model's predictions."""

from collections.abc import Container
from typing import Any

import numpy as np

from skcalib._inputs._arrays import as_floats, finite_range
from skcalib._inputs._categories import Categories
from skcalib._inputs._labels import LabelNames, name_columns, resolve_classes
from skcalib._inputs._predictions import both_columns
from skcalib._inputs._probabilities import check_probabilities
from skcalib._meta._wrapper import Training

_NAMES = LabelNames(y="y", scores="X", classes="classes")


def is_precomputed(estimator: Any) -> bool:
    """Tell whether there is no model. ``fit`` refuses any other text."""
    return isinstance(estimator, str)


def read_table(X: Any) -> np.ndarray:
    """Return X as finite numbers in two dimensions."""
    table = as_floats(X, "X")
    if table.ndim > 2:
        raise ValueError(
            f'With "precomputed", X must have 1 or 2 dimensions, got {table.shape}.'
        )
    finite_range(table, "X")
    return table.reshape(len(table), -1)


def read_columns(X: Any, widths: Container[int], meaning: str) -> np.ndarray:
    """Return a regressor's predictions as new float64 lines, one for each column."""
    table = read_table(X)
    if table.shape[1] not in widths:
        raise ValueError(
            f'With "precomputed" and these options, X must have {meaning}; got '
            f"{table.shape[1]}."
        )
    return np.array(table.T, dtype=np.float64, order="C")


def read_classes(training: Training, found: Categories, given: Any) -> np.ndarray:
    """Return the class of each column of probabilities; of one column, both."""
    X, width = training.X, read_table(training.X).shape[1]
    found, given = name_columns(
        found, training.y, X, width, given, training.weights, _NAMES
    )
    return resolve_classes(found, width, given, _NAMES)


def read_probabilities(X: Any, n_classes: int) -> np.ndarray:
    """Return a column for each class. One alone is that of the second."""
    table = read_table(X)
    if (table.shape[1], n_classes) == (1, 2):
        return both_columns(check_probabilities(table[:, 0], "X")[0], 1)
    if table.shape[1] != n_classes:
        raise ValueError(
            f'With "precomputed", X must have the probabilities of {n_classes} '
            f"classes; got {table.shape[1]} columns."
        )
    return check_probabilities(table, "X")[0].copy()
