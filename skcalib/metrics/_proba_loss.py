"""A metric of probabilities, applied to a fitted classifier."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._categories import listing
from skcalib._inputs._labels import read_labels
from skcalib._meta._class_scores import class_scores
from skcalib.metrics._respond import find_method


def proba_loss(
    metric: Callable[..., float],
    estimator: Any,
    X: Any,
    y_true: ArrayLike,
    subgroups: Any = None,
    **params: Any,
) -> float:
    """Return ``metric`` of the estimator's probabilities, with its own classes."""
    if subgroups is None and hasattr(estimator, "predict_proba"):
        y_proba = class_scores(estimator, X, "predict_proba")
    else:
        remedy = "Wrap it in RecalibratedClassifier."
        y_proba = find_method(estimator, X, "predict_proba", subgroups, remedy)[1]()
    classes = np.asarray(estimator.classes_)
    present = read_labels(y_true, "y_true").levels
    known = set(classes.tolist())
    unknown = [label for label in present.tolist() if label not in known]
    if unknown and len(unknown) < len(present):
        warnings.warn(
            f"The estimator was fitted without the classes {listing(unknown)}, so "
            "they are scored at probability 0. A stratified splitter avoids this.",
            stacklevel=3,
        )
        y_proba = np.pad(y_proba, ((0, 0), (0, len(unknown))))
        classes = np.append(classes, unknown)
    return metric(y_true, y_proba, labels=classes, **params)
