"""A classifier's scores for the rows that its folds hold out."""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skcalib._inputs._categories import factorize, listing
from skcalib._meta._cache import NO_CACHE, Cache
from skcalib._meta._class_scores import aligned_scores, class_columns
from skcalib._meta._cross_fit import cross_fit
from skcalib._meta._drift import as_logits, find_drift, may_drift, without_drift
from skcalib._meta._folds import Fold
from skcalib._meta._rows import select_features
from skcalib._meta._wrapper import Training

_COMMON_ROWS = 200


class OutOfFold(NamedTuple):
    """Scores, fold after fold, and the drift that was taken out of them."""

    held_out: np.ndarray
    probed: np.ndarray
    drift: np.ndarray | None


def out_of_fold_scores(
    estimator: Any,
    training: Training,
    folds: list[Fold],
    fitted: Any,
    *,
    classes: np.ndarray,
    method: str,
    n_jobs: int | None,
    cache: Cache = NO_CACHE,
    probes: list[np.ndarray] | None = None,
) -> OutOfFold:
    """Score each fold's held-out rows, and its ``probes``, in the order of ``classes``.

    ``fitted`` is what will predict: the model of all rows, or a list of the folds' own.
    Beside the former, clones are fitted and dropped, since they could fill the memory.
    """
    respond = partial(aligned_scores, method=method, classes=classes)

    def answer(asked: list[Fold]) -> list[np.ndarray]:
        if not isinstance(fitted, list):
            return cross_fit(estimator, training, asked, respond, n_jobs, cache)
        return [
            respond(model, select_features(model, training.X, rows, train))
            for model, (train, rows) in zip(fitted, asked, strict=True)
        ]

    is_complete = _warn_of_unseen_classes(training.y, folds)
    held_out, probed = _ask(answer, folds, probes or [t[:0] for _, t in folds])
    logits, drift = as_logits(np.concatenate(held_out), method), None
    columns = class_columns(training.y, classes)
    if is_complete and may_drift(logits, columns, training.weights, folds):
        common = np.arange(0, len(columns), len(columns) // _COMMON_ROWS + 1)
        # An unseeded model is now another one, so all rows are scored again.
        extra = [np.concatenate((common, rows)) for rows in probes or ()]
        held_out, probed = _ask(answer, folds, extra or [common] * len(folds))
        shared = np.array([as_logits(part[: len(common)], method) for part in probed])
        probed = [part[len(common) :] for part in probed]
        drift = find_drift(as_logits(np.concatenate(held_out), method), shared, folds)
        if drift is not None and not isinstance(fitted, list):
            # The intercepts to agree on are those of the model that will predict.
            X = select_features(fitted, training.X, common, np.arange(len(columns)))
            own = as_logits(respond(fitted, X), method)
            drift += (np.median(shared - drift[:, None], axis=0) - own).mean(axis=0)

    def joined(parts: list[np.ndarray]) -> np.ndarray:
        return np.concatenate(
            [without_drift(part, method, drift, k) for k, part in enumerate(parts)]
        )

    return OutOfFold(joined(held_out), joined(probed), drift)


def _ask(
    answer: Callable[[list[Fold]], list[np.ndarray]],
    folds: list[Fold],
    extra: list[np.ndarray],
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """Return each fold's scores for its held-out rows, and for its extra rows."""
    trains, tests = zip(*folds, strict=True)
    rows = map(np.concatenate, zip(tests, extra, strict=True))
    answers = answer(list(zip(trains, rows, strict=True)))
    pairs = list(zip(answers, map(len, tests), strict=True))
    return [both[:n] for both, n in pairs], [both[n:] for both, n in pairs]


def _warn_of_unseen_classes(y: np.ndarray, folds: list[Fold]) -> bool:
    """Warn if a training fold lacks a class, and tell whether each has them all."""
    levels, codes = factorize(y, "y")
    unseen = np.zeros(len(levels), dtype=bool)
    for train, _ in folds:
        unseen |= np.bincount(codes[train], minlength=len(levels)) == 0
    if unseen.any():
        warnings.warn(
            f"A training fold lacks the classes {listing(levels[unseen])}, so its "
            "model gives them no probability. Use a stratified cv with fewer folds, "
            "or gather more rows of those classes.",
            stacklevel=5,
        )
    return not unseen.any()
