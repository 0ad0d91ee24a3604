"""How much of a fitted move to keep, judged on rows that the fit has not seen."""

from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.optimize import brentq

from skcalib._inputs._predictions import proba_of_label
from skcalib._inputs._scores import Sample
from skcalib._numerics._averages import weighted_mean
from skcalib.recalibration._fitting._affine_loss import row_slices

_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(24)
_LOWEST_PROBA = 1e-12
# With this many rows, a move that is needed is as likely right in whole as in part.
_ROWS_FOR_WHOLE_MOVE = 2_000
# With this many events, the penalty on a move is halved.
_FEW_EVENTS = 15
# With this many errors, the smoothing is halved.
_FEW_ERRORS = 10


def mix(before: np.ndarray, after: np.ndarray, share: float) -> np.ndarray:
    """Return the probabilities that lie ``share`` of the way, in the type of after."""
    mixed = np.multiply(before, 1 - share, dtype=after.dtype)
    mixed += share * after
    # Rounding must not carry the result up to 1.
    return np.maximum(before, after, out=mixed, where=mixed >= 1)


def smoothing(
    sample: Sample, before: np.ndarray, n_classes: int, size: float
) -> np.ndarray:
    """Return what half a row of the smoothed class frequencies adds to each class.

    A model that hardly errs gets less, as half a row would be much of its log loss.
    ``before`` holds its probabilities of the labels.
    """
    totals = np.bincount(sample.codes, sample.weights, n_classes)
    frequencies = (totals / totals.sum() * size + 0.5) / (size + n_classes / 2)
    errors = weighted_mean(1 - before, sample.weights) * size + 1
    rows = 0.5 * errors / (errors + _FEW_ERRORS)
    # Any less, and a probability could round to 1. Only matrices can be float32.
    spacing = float(np.finfo(np.float64 if n_classes == 2 else np.float32).eps)
    return np.maximum(frequencies * rows / size, 2 * spacing / (n_classes - 1))


def held_out(
    sample: Sample,
    folds: np.ndarray | None,
    fit_and_predict: Callable[[Sample, Sample], np.ndarray],
) -> np.ndarray | None:
    """Return each label's probability under a fit on the other folds, if any."""
    if folds is None or len(numbers := np.unique(folds)) < 2:
        return None
    proba = np.empty(len(sample))
    for number in numbers:
        rows = np.flatnonzero(folds == number)
        train, test = sample.take(np.flatnonzero(folds != number)), sample.take(rows)
        proba[rows] = proba_of_label(fit_and_predict(train, test), test.codes)
    return proba


def share_to_keep(
    sample: Sample,
    before: np.ndarray,
    after: np.ndarray | None,
    size: float | None = None,
    penalty: float = 4.0,
) -> float:
    """Return how far to move from ``before`` to ``after``, both of the rows' labels.

    It is the posterior mean of the mixing weight which, unlike the best weight, does
    not jump to an end on weak evidence. The prior gives even odds to no move and to
    some. Of a move that is needed, a fit on few rows gets any share right, and a fit
    on many rows all of it. A fit on few events can be far off and yet pass
    cross-validation by luck, so the prior also falls with the share: without events,
    a whole move must first earn ``penalty`` in log-likelihood.

    ``size`` is the number of rows that the sample stands for, if they are pooled.
    """
    if after is None:
        return 0.0
    size = size or _size_as_evidence(sample, after)
    likelihood = _MixtureLikelihood(sample, before, after, size)
    top = likelihood(likelihood.mode)
    low, high = likelihood.bulk(top)
    shares = np.append(low + (high - low) * (_NODES + 1) / 2, [0, 1])
    size = likelihood.weights.sum()
    whole = size / (size + _ROWS_FOR_WHOLE_MOVE)
    prior = np.append(_NODE_WEIGHTS * (high - low) / 2 * (1 - whole), [1, whole])
    # The sum of q (1 - q): the events if they are rare, the errors if those are.
    events = (likelihood.weights * (1 - after)).sum() / 2
    prior *= np.exp(-shares * penalty / (1 + (events / _FEW_EVENTS) ** 2))
    posterior = prior * np.exp(likelihood.at(shares) - top)
    return float(np.average(shares, weights=posterior))


def _size_as_evidence(sample: Sample, proba: np.ndarray) -> float:
    """Return how many unweighted rows would say as much of the labels' probabilities.

    The rows with large residuals decide that. In a case-control sample they are the
    cases, which the plain effective size would count for next to nothing.
    """
    if sample.weights is None:
        return float(len(sample))
    shares = sample.weights / sample.weights.sum()
    variances = shares * (np.square(1 - proba) + _LOWEST_PROBA)
    return float(variances.sum() / (shares * variances).sum())


class _MixtureLikelihood:
    """The log-likelihood of the mixing weight, which is concave."""

    def __init__(
        self, sample: Sample, before: np.ndarray, after: np.ndarray, size: float
    ) -> None:
        self.before = np.maximum(before, _LOWEST_PROBA)
        self.move = np.maximum(after, _LOWEST_PROBA) - self.before
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        self.weights = weights / weights.sum() * size
        self.mode = float(self._gradient(0) > 0)
        if self.mode and self._gradient(1) < 0:
            self.mode = brentq(self._gradient, 0, 1, xtol=1e-10)
        self.weights /= design_effect(self._row_gradients(self.mode), sample)

    def __call__(self, share: float) -> float:
        return float((self.weights * np.log(self.before + share * self.move)).sum())

    def at(self, shares: np.ndarray) -> np.ndarray:
        """Return the log-likelihood of several shares."""
        parts = []
        for some in row_slices(len(shares), len(self.move)):
            mixed = self.before + shares[some, np.newaxis] * self.move
            parts.append((self.weights * np.log(mixed)).sum(axis=1))
        return np.concatenate(parts)

    def bulk(self, top: float) -> tuple[float, float]:
        """Return the ends of the range outside which the likelihood is negligible."""
        # One row can make the curvature at an end huge, so it is taken a little inside.
        margin = 1 / (len(self.move) + 1)
        gradients = self._row_gradients(min(max(self.mode, margin), 1 - margin))
        curvature = (self.weights * gradients**2).sum()
        step = 7 / max(np.sqrt(curvature), abs(self._gradient(self.mode)) / 4, 1)

        def end(step: float) -> float:
            while 0 < self.mode + step < 1 and self(self.mode + step) > top - 14:
                step *= 2
            return min(max(self.mode + step, 0), 1)

        return end(-step), end(step)

    def _row_gradients(self, share: float) -> np.ndarray:
        return self.move / (self.before + share * self.move)

    def _gradient(self, share: float) -> float:
        return float((self.weights * self._row_gradients(share)).sum())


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
