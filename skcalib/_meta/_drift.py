"""Out-of-fold scores whose ranking is spoilt by the drift between the folds' models.

A fold that holds out an event trains on fewer, so its model's intercept falls just
where the score should be high. Under leave-one-out, or a strong penalty, that can
outweigh all that the model has learned.
"""

from typing import Any

import numpy as np
from scipy.special import softmax

from skcalib._meta._folds import Fold

_LEAST_PROBABILITY = 1e-12
# Smaller offsets, as a share of the scores' variance, would only break ties.
_MATERIAL_SHARE = 0.05
_BASE_RATE_ROWS = 20_000


def as_logits(scores: np.ndarray, method: str) -> np.ndarray:
    """Return (n, K) logits whose rows sum to 0, from the scores of either method."""
    if method == "predict_proba":
        logits = np.log(np.maximum(scores, _LEAST_PROBABILITY, dtype=np.float64))
    else:  # a masked logit must not outweigh all other rows
        logits = np.clip(scores, -1e6, 1e6, dtype=np.float64)
        if scores.shape[1] == 1:
            logits = np.hstack((np.zeros_like(logits), logits))
    return logits - logits.mean(axis=1, keepdims=True)


def covariance(scores: np.ndarray, codes: np.ndarray, weights: Any) -> float:
    """Return the covariance of each class's score with its outcome, summed."""
    own = scores[np.arange(len(codes)), codes]
    means = np.average(scores, axis=0, weights=weights)
    return float(np.average(own - means[codes], weights=weights))


def may_drift(
    logits: np.ndarray, codes: np.ndarray, weights: np.ndarray | None, folds: list[Fold]
) -> bool:
    """Tell whether the folds' class shares can have halved that covariance."""
    mass = np.ones(len(codes)) if weights is None else weights
    counts = [np.bincount(codes[t], mass[t], logits.shape[1]) for t, _ in folds]
    # Half a row keeps the logarithm finite where a fold lacks a class.
    priors = np.log(np.maximum(counts, mass.mean() / 2))
    rows = np.concatenate([test for _, test in folds])
    if not mass[rows].any():
        return False
    priors = _by_row(priors - priors.mean(axis=1, keepdims=True), folds)
    loss = -covariance(priors, codes[rows], mass[rows])
    return loss > 1e-12 and covariance(logits, codes[rows], mass[rows]) < loss


def find_drift(
    logits: np.ndarray, common: np.ndarray, folds: list[Fold]
) -> np.ndarray | None:
    """Return the offsets of each fold's intercepts, if they are large enough to matter.

    ``common`` holds each model's logits for one set of rows, so no label enters.
    """
    # Medians pass over the rows that only some models have learned by heart.
    offsets = np.median(common - np.median(common, axis=0), axis=1)
    by_row = _by_row(offsets, folds)
    if by_row.var(axis=0).sum() <= _MATERIAL_SHARE * logits.var(axis=0).sum():
        return None
    return offsets - by_row.mean(axis=0)


def without_drift(
    scores: np.ndarray, method: str, drift: np.ndarray | None, fold: int
) -> np.ndarray:
    """Return one fold's scores as if all folds' models had the same intercepts."""
    if drift is None:
        return scores
    if method == "predict_proba":
        # A model that learns nothing must stay constant, without rounding errors.
        return softmax(as_logits(scores, method) - drift[fold], axis=1).round(12)
    return scores - (np.diff(drift[fold]) if scores.shape[1] == 1 else drift[fold])


def base_rate_rows(
    logits: np.ndarray, prior: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return rows, classes and weights on which a recalibrator learns the base rate.

    Each row appears with every class, weighted within about 1% of the class's share.
    That 1% rises with the logits, so the fit keeps the model's ranking.
    """
    n_rows, n_classes = logits.shape
    rows = np.arange(0, n_rows, n_rows * n_classes // _BASE_RATE_ROWS + 1)
    centered = logits[rows] - logits[rows].mean(axis=0)
    weights = prior * (1 + 0.01 * np.tanh(centered / (centered.std() or 1)))
    weights /= weights.sum(axis=1, keepdims=True)
    outcomes = np.tile(np.arange(n_classes), len(rows))
    return np.repeat(rows, n_classes), outcomes, weights.ravel()


def _by_row(by_fold: np.ndarray, folds: list[Fold]) -> np.ndarray:
    return np.repeat(by_fold, [len(test) for _, test in folds], axis=0)
