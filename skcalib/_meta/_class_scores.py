"""A classifier's scores, with one column for each class whatever a fold has seen."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from skcalib._inputs._arrays import as_floats
from skcalib._inputs._categories import factorize
from skcalib._inputs._labels import LabelNames, encode_labels
from skcalib._inputs._predictions import both_columns
from skcalib._inputs._probabilities import check_probabilities
from skcalib._meta._ask import ask

# How far below a row's lowest logit a class lies that the fold has never seen.
UNSEEN_LOGIT_GAP = 30.0
_NAMES = LabelNames(y="y", scores="predict_proba", classes="estimator's classes")


def class_scores(estimator: Any, X: Any, method: str, **params: Any) -> np.ndarray:
    """Return ``method(X)`` as (n, K), or (n, 1) for a binary decision function."""
    name = f"{type(estimator).__name__}.{method}"
    scores = as_floats(ask(estimator, method, X, **params), name)
    scores = scores.reshape(len(scores), -1)
    n_classes = len(getattr(estimator, "classes_", ())) or max(scores.shape[1], 2)
    is_margin = method == "decision_function"
    if is_margin and n_classes > 2 and _is_one_vs_one(estimator):
        raise ValueError(
            f"{name} gives one column per pair of classes. "
            'Set decision_function_shape="ovr".'
        )
    if scores.shape[1] != n_classes and (n_classes, scores.shape[1]) != (2, 1):
        raise ValueError(
            f"{name} gave {scores.shape[1]} columns for {n_classes} classes."
        )
    if scores.shape[1] < n_classes and not is_margin:
        return both_columns(check_probabilities(scores[:, 0], name)[0], 1)
    return scores


def _is_one_vs_one(estimator: Any) -> bool:
    if isinstance(estimator, FrozenEstimator):
        estimator = estimator.estimator
    return any(
        key.endswith("decision_function_shape") and value == "ovo"
        for key, value in estimator.get_params().items()
    )


def class_columns(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the position of each row's label among a model's classes."""
    return encode_labels(factorize(y, "y"), classes, _NAMES).astype(np.intp)


def aligned_scores(
    estimator: Any, X: Any, *, method: str, classes: np.ndarray, **params: Any
) -> np.ndarray:
    """Return scores for ``classes``, of which the estimator may know fewer."""
    scores = class_scores(estimator, X, method, **params)
    known, wanted = np.asarray(estimator.classes_).tolist(), classes.tolist()
    if known == wanted:
        return scores
    if method == "predict_proba":
        aligned = np.zeros((len(scores), len(wanted)), dtype=scores.dtype)
    else:
        if scores.shape[1] < len(known):
            scores = np.hstack((-scores / 2, scores / 2))
        floor = scores.min(axis=1, keepdims=True) - UNSEEN_LOGIT_GAP
        aligned = np.repeat(floor, len(wanted), axis=1)
    aligned[:, [wanted.index(label) for label in known]] = scores
    if method != "predict_proba" and len(wanted) == 2:
        return np.diff(aligned, axis=1)
    return aligned
