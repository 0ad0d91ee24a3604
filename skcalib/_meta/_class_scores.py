"""A classifier's scores, with one column for each class whatever a fold has seen."""

import warnings
from functools import partial
from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from skcalib._inputs._arrays import as_floats
from skcalib._inputs._categories import factorize, listing
from skcalib._inputs._labels import LabelNames, encode_labels
from skcalib._inputs._predictions import both_columns
from skcalib._inputs._probabilities import check_probabilities
from skcalib._meta._ask import ask
from skcalib._meta._cross_fit import cross_fit
from skcalib._meta._drift import as_logits, may_drift, without_drift
from skcalib._meta._folds import Fold
from skcalib._meta._wrapper import Training

# How far below a row's lowest logit a class lies that the fold has never seen.
_UNSEEN_LOGIT_GAP = 30.0
_COMMON_ROWS = 200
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


def out_of_fold_scores(
    estimator: Any,
    training: Training,
    folds: list[Fold],
    *,
    classes: np.ndarray,
    method: str,
    n_jobs: int | None,
) -> np.ndarray:
    """Return held-out scores, fold after fold, with columns for ``classes``."""
    levels, codes = factorize(training.y, "y")
    unseen = np.zeros(len(levels), dtype=bool)
    for train, _ in folds:
        unseen |= np.bincount(codes[train], minlength=len(levels)) == 0
    if unseen.any():
        warnings.warn(
            f"A training fold lacks the classes {listing(levels[unseen])}, so its "
            "model gives them no probability. Use a stratified cv with fewer folds, "
            "or gather more rows of those classes.",
            stacklevel=4,
        )
    respond = partial(aligned_scores, method=method, classes=classes)
    scores = np.concatenate(cross_fit(estimator, training, folds, respond, n_jobs))
    columns = class_columns(training.y, classes)
    logits = as_logits(scores, method)
    if unseen.any() or not may_drift(logits, columns, training.weights, folds):
        return scores
    # The same models again, since keeping them all could fill the memory.
    common = np.arange(0, len(codes), len(codes) // _COMMON_ROWS + 1)
    both = [(train, np.concatenate((test, common))) for train, test in folds]
    answers = cross_fit(estimator, training, both, respond, n_jobs)
    scores = np.concatenate([answer[: -len(common)] for answer in answers])
    shared = np.array([as_logits(answer[-len(common) :], method) for answer in answers])
    return without_drift(scores, method, shared, folds)


def class_columns(y: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """Return the position of each row's label among a model's classes."""
    return encode_labels(factorize(y, "y"), classes, _NAMES).astype(np.intp)


def aligned_scores(
    estimator: Any, X: Any, *, method: str, classes: np.ndarray
) -> np.ndarray:
    """Return scores for ``classes``, of which the estimator may know fewer."""
    scores = class_scores(estimator, X, method)
    known, wanted = np.asarray(estimator.classes_).tolist(), classes.tolist()
    if known == wanted:
        return scores
    if method == "predict_proba":
        aligned = np.zeros((len(scores), len(wanted)), dtype=scores.dtype)
    else:
        if scores.shape[1] < len(known):
            scores = np.hstack((-scores / 2, scores / 2))
        floor = scores.min(axis=1, keepdims=True) - _UNSEEN_LOGIT_GAP
        aligned = np.repeat(floor, len(wanted), axis=1)
    aligned[:, [wanted.index(label) for label in known]] = scores
    if method != "predict_proba" and len(wanted) == 2:
        return np.diff(aligned, axis=1)
    return aligned
