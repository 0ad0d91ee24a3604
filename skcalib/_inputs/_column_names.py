"""What the names of a frame's columns say. scikit-learn checks only those of text."""

from typing import Any

import numpy as np

from skcalib._inputs._arrays import plain
from skcalib._inputs._categories import Categories, listing


def column_names(X: Any) -> list[Any]:
    """Return the names of a data frame's columns, or none."""
    return list(map(plain, getattr(X, "column_names", getattr(X, "columns", ()))))


def given_names(X: Any) -> list[Any] | None:
    """Return the names of two or more columns, unless pandas merely counted them."""
    names = column_names(X)
    counted = names == list(range(len(names)))
    return None if len(names) < 2 or (counted and hasattr(X.columns, "step")) else names


def classes_by_name(scores: Any, found: Categories) -> list[Any] | None:
    """Return each column's class, if every label names a column."""
    names, labels = given_names(scores), found.levels.tolist()
    if names is None:
        return None
    label_of = {name_as_text(label): label for label in labels}
    texts = list(map(name_as_text, names))
    if len(set(texts)) < len(texts) or not label_of.keys() <= set(texts):
        return None
    if isinstance(labels[0], str):
        return [label_of.get(text, text) for text in texts]
    try:
        return [label_of[text] if text in label_of else int(text) for text in texts]
    except ValueError:  # a name such as "other" among numbers
        return None


def name_as_text(name: Any) -> str:
    """Spell a label or a name so that 1, 1.0, True and a file's "1" are the same."""
    text = str(name).removesuffix(".0")
    return {"false": "0", "true": "1"}.get(text.lower(), text)


def check_column_order(names: list[Any], expected: list[Any]) -> None:
    """Raise if a name that is expected stands in another place."""
    if names == expected:
        return
    place = {name_as_text(name): index for index, name in enumerate(expected)}
    if any(place.get(name_as_text(name), at) != at for at, name in enumerate(names)):
        raise ValueError(
            f"The columns are {listing(names)}, but {listing(expected)} are expected. "
            "Pass them in the same order as before."
        )


def check_columns(estimator: Any, X: Any, *, reset: bool, classes: Any = None) -> None:
    """Record names that are not text, or hold X to them; else to the ``classes``."""
    names, labels = column_names(X), [] if classes is None else classes.tolist()
    if reset:
        vars(estimator).pop("_column_names", None)
        if len(names) < 2 or all(isinstance(n, str) for n in names):
            return
        if not names == labels == list(range(len(names))):
            estimator._column_names = list(map(name_as_text, names))
    elif hasattr(estimator, "_column_names"):
        check_column_order(names, estimator._column_names)
    elif labels and not hasattr(estimator, "feature_names_in_"):
        given = given_names(X) or []
        if set(map(name_as_text, given)) == set(map(name_as_text, labels)):
            check_column_order(given, labels)


def check_input_features(transformer: Any, input_features: Any) -> None:
    """Raise if the names contradict what a fitted transformer saw."""
    if input_features is None:
        return
    names = np.asarray(input_features, dtype=object)
    seen = getattr(transformer, "feature_names_in_", None)
    if seen is not None and not np.array_equal(seen, names):
        raise ValueError("input_features is not equal to feature_names_in_.")
    expected = getattr(transformer, "n_features_in_", len(names))
    if len(names) != expected:
        raise ValueError(
            "input_features should have length equal to number of features "
            f"({expected}), got {len(names)}."
        )
