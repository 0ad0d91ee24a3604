"""How much of a fitted move to keep, judged on rows that the fit has not seen."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from skcalib._inputs._scores import Sample
from skcalib._inputs._weights import effective_size
from skcalib._numerics._affine_loss import row_slices

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(24)
# The posterior is integrated over this many of its widths on each side of its mode.
_REACH = 7.0
_EDGE = 1e-12


def proba_of_label(proba: np.ndarray, codes: np.ndarray) -> np.ndarray:
    """Return the float64 probability that each row gives to its own label."""
    if proba.ndim == 2:
        return proba[np.arange(len(codes)), codes].astype(np.float64)
    return np.where(codes, proba, np.subtract(1, proba, dtype=np.float64))


def mix(before: np.ndarray, after: np.ndarray, share: float) -> np.ndarray:
    """Return the probabilities that lie ``share`` of the way, in the type of after."""
    mixed = np.multiply(before, 1 - share, dtype=after.dtype)
    mixed += share * after
    return np.minimum(mixed, 1, out=mixed)


def random_folds(sample: Sample, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's fold, whatever the order of the rows. Groups stay whole.

    The folds are not stratified: each would then repeat the noise of the others, and
    cross-validation would take that noise for signal.
    """
    if sample.groups is not None:
        levels, units = np.unique(sample.groups, return_inverse=True)
        return rng.permutation(len(levels))[units] % n_folds
    scores = sample.scores.values
    keys = [] if sample.weights is None else [sample.weights]
    if scores.ndim == 2:
        # One number that tells rows apart.
        marks = np.sqrt(np.arange(2, scores.shape[1] + 2, dtype=scores.dtype))
        keys.append(np.einsum("ij,j->i", scores, marks))
    # Sorting by this first gives the same folds whichever class is called positive.
    keys += [sample.codes, proba_of_label(sample.scores.proba(), sample.codes)]
    folds = np.empty(len(sample), dtype=np.intp)
    folds[np.lexsort(keys)] = rng.permutation(len(sample)) % n_folds
    return folds


def held_out(
    sample: Sample,
    folds: np.ndarray,
    fit_and_predict: Callable[[Sample, Sample], np.ndarray],
) -> np.ndarray | None:
    """Return each label's probability under a fit on the other folds, if any."""
    numbers = np.unique(folds)
    if len(numbers) < 2:
        return None
    proba = np.empty(len(sample))
    for number in numbers:
        rows = np.flatnonzero(folds == number)
        train, test = sample.take(np.flatnonzero(folds != number)), sample.take(rows)
        proba[rows] = proba_of_label(fit_and_predict(train, test), test.codes)
    return proba


def share_to_keep(
    sample: Sample, before: np.ndarray, after: np.ndarray | None
) -> float:
    """Return how far to move from ``before`` to ``after``, both of the rows' labels.

    It is the posterior mean of the mixing weight, under a uniform prior on [0, 1].
    Unlike the best weight, it does not jump to an end on weak evidence.
    """
    if after is None:
        return 0.0
    before = np.maximum(before, _EDGE)
    move = np.maximum(after, _EDGE) - before
    weights = np.ones(len(move)) if sample.weights is None else sample.weights
    weights = weights * (effective_size(weights, len(move)) / weights.sum())

    def pulls(share: float) -> np.ndarray:
        return move / (before + share * move)

    def slope(share: float) -> float:
        return float((weights * pulls(share)).sum())

    if slope(0) <= 0 or slope(1) >= 0:
        mode = float(slope(0) > 0)
    else:
        mode = brentq(slope, 0, 1, xtol=1e-10)
    if sample.groups is not None:
        weights = weights / design_effect(pulls(mode), sample)

    def log_likelihood(share: float) -> float:
        return float((weights * np.log(before + share * move)).sum())

    # One row can make the curvature at an end huge, so it is taken a little inside.
    inside = np.clip(mode, 1 / (len(move) + 1), len(move) / (len(move) + 1))
    curvature = (weights * pulls(inside) ** 2).sum()
    reach = _REACH / max(np.sqrt(curvature), abs(slope(mode)) / 4, 1)
    top = log_likelihood(mode)
    ends = []
    for side in -reach, reach:
        end = min(max(mode + side, 0), 1)
        while 0 < end < 1 and log_likelihood(end) > top - 2 * _REACH:
            end = min(max(2 * end - mode, 0), 1)
        ends.append(end)
    shares = ends[0] + (ends[1] - ends[0]) * (_NODES + 1) / 2
    logs = np.array([log_likelihood(share) for share in shares])
    return float(np.average(shares, weights=_NODE_WEIGHTS * np.exp(logs - logs.max())))


def design_effect(terms: np.ndarray, sample: Sample) -> float:
    """Return by how much groups inflate the variance of the terms' weighted sum."""
    if sample.groups is None:
        return 1.0
    terms = terms.reshape(len(sample), -1)
    weights = np.ones(len(sample)) if sample.weights is None else sample.weights
    by_group = sparse.csr_array((weights, (sample.groups, np.arange(len(sample)))))
    together = apart = 0.0
    for columns in row_slices(*terms.shape[::-1]):
        centered = terms[:, columns] - np.average(terms[:, columns], 0, weights)
        together += np.square(by_group @ centered).sum()
        apart += np.square(centered * weights[:, np.newaxis]).sum()
    return max(together / apart, 1.0) if apart > 0 else 1.0
