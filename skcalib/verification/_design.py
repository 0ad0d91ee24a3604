"""What weights and repeated patients do to the precision of a sum of residuals.

Rows of different patients are independent; nothing is assumed about the rows of one.
Their dependence is estimated from the residuals. A sample with few patients or few
events can hide it, so every estimate counts in some *phantom* patients, whose rows
all err together. Their say fades as real patients accumulate.
"""

from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import betaincinv, ndtri

from skcalib._inputs._options import check_number
from skcalib._inputs._predictions import Predictions

_N_PROBES = 48


def read_tail(confidence_level: float) -> float:
    """Return the chance with which each end of a two-sided interval may miss."""
    return (1 - check_number(confidence_level, "confidence_level", 0, 1)) / 2


def n_phantoms(tail: float) -> float:
    """Return the pseudo-count of Agresti and Coull's interval, but at least one."""
    return max(float(ndtri(tail)) ** 2 / 2, 1.0)


def plain_design(
    weights: np.ndarray | None, groups: np.ndarray | None
) -> tuple[np.ndarray | None, np.ndarray | None]:
    """Return weights of at most 1 and groups without gaps; None if they say nothing."""
    if weights is not None:
        largest = weights.max()
        # The floor keeps the fourth power of a weight from underflowing.
        weights = (
            None if weights.min() == largest else np.maximum(weights / largest, 1e-60)
        )
    if groups is not None:
        levels, groups = _renumber(groups)
        if len(levels) == len(groups):
            groups = None
    return weights, groups


def _renumber(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return what ``numpy.unique`` does, without a sort if the codes are dense."""
    span = int(codes.max()) + 1
    if span > 16 * len(codes):
        return np.unique(codes, return_inverse=True)
    present = np.zeros(span, bool)
    present[codes] = True
    levels, position = np.flatnonzero(present), np.empty(span, np.intp)
    position[levels] = np.arange(len(levels))
    return levels, position[codes]


def with_plain_design(predictions: Predictions) -> Predictions:
    """Return the predictions with ``plain_design`` applied."""
    weights, groups = plain_design(predictions.weights, predictions.groups)
    return replace(predictions, weights=weights, groups=groups)


def count_patients(groups: np.ndarray | None, n_rows: int) -> int:
    """Return the number of independent units, given groups without gaps."""
    return n_rows if groups is None else int(groups.max()) + 1


def patient_shares(
    weights: np.ndarray | None, groups: np.ndarray | None, n_rows: int
) -> np.ndarray:
    """Return each patient's share of the total weight."""
    totals = np.ones(n_rows) if weights is None else weights
    if groups is not None:
        totals = np.bincount(groups, totals)
    return totals / totals.sum()


def ratio(top: np.ndarray, bottom: np.ndarray, otherwise: float = 0.0) -> np.ndarray:
    """Divide, with ``otherwise`` where the divisor is not positive."""
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)


class Visits(NamedTuple):
    """The pairs of a patient and a bin that hold rows."""

    patient: np.ndarray
    bin: np.ndarray
    of_row: np.ndarray
    shape: tuple[int, int]

    @classmethod
    def find(cls, groups: np.ndarray, bins: np.ndarray, n_bins: int) -> Self:
        """Pair each row's patient with its bin."""
        keys, of_row = _renumber(groups * n_bins + bins)
        patient, bin_ = np.divmod(keys, n_bins)
        return cls(patient, bin_, of_row, (int(patient[-1]) + 1, n_bins))

    def total(self, per_row: np.ndarray) -> np.ndarray:
        """Sum over the rows of each pair."""
        return np.bincount(self.of_row, per_row)

    def squares(self, per_pair: np.ndarray) -> np.ndarray:
        """Sum the squares over the patients of each bin."""
        return np.bincount(self.bin, per_pair**2, self.shape[1])

    def matrix(self, *per_pair: np.ndarray) -> sparse.csr_matrix:
        """Return a matrix of patients by bins for each array, one below the other."""
        copies, (n_patients, n_bins) = len(per_pair), self.shape
        starts = np.append(0, np.tile(np.bincount(self.patient), copies).cumsum())
        entries = np.concatenate(per_pair), np.tile(self.bin, copies), starts
        return sparse.csr_matrix(entries, (copies * n_patients, n_bins))


class Squares(NamedTuple):
    """Per bin, the sums of squares that decide its precision."""

    weight: np.ndarray  # not squared
    row_weight: np.ndarray
    patient_weight: np.ndarray
    row_residual: np.ndarray  # of weight times residual
    patient_residual: np.ndarray

    def leverage(self) -> np.ndarray:
        """Return one over the effective number of patients."""
        return ratio(self.patient_weight, self.weight**2, 1.0)

    def phantom(self, phantoms: float) -> np.ndarray:
        """Return what the phantom patients add to ``patient_residual``."""
        return phantoms * self.patient_weight * self.leverage()

    def patient_effect(self, phantoms: float) -> np.ndarray:
        """Return the factor by which dependence within patients raises a variance."""
        phantom = self.phantom(phantoms)
        apart = phantom * ratio(self.row_weight, self.patient_weight)
        effect = ratio(self.patient_residual + phantom, self.row_residual + apart)
        return np.maximum(effect, 1)

    def effective_size(self, variance: np.ndarray, phantoms: float) -> np.ndarray:
        """Return how many independent rows are as precise, never more than Kish's.

        ``variance`` is the weighted variance of the residuals.
        """
        # Weights that go with the outcome can cost more than Kish's formula says.
        by_rows = np.maximum(ratio(self.row_residual, variance), self.row_weight)
        size = ratio(self.weight**2, by_rows * self.patient_effect(phantoms))
        return np.maximum(size, 1)


def rate_bounds(
    rate: np.ndarray, size: np.ndarray, tail: float
) -> tuple[np.ndarray, np.ndarray]:
    """Return Clopper and Pearson's bounds, for an effective number of rows."""
    events, others = rate * size, (1 - rate) * size
    low = betaincinv(np.maximum(events, 1e-3), others + 1, tail)
    high = 1 - betaincinv(np.maximum(others, 1e-3), events + 1, tail)
    return np.minimum(np.where(events > 1e-3, low, 0), rate), np.maximum(high, rate)


def correlation_factor(
    visits: Visits, residuals: np.ndarray, reach: np.ndarray, phantom: np.ndarray
) -> sparse.csr_matrix:
    """Return F with columns of length 1, so that F'F is the correlation of the bins.

    The real patients contribute ``residuals``. The phantoms are spread over the bins
    as ``reach`` is, and add ``phantom`` to each bin's sum of squares.
    """
    scale = np.sqrt(ratio(phantom, visits.squares(reach)))
    length = np.sqrt(visits.squares(residuals) + phantom)[visits.bin]
    spread = reach * scale[visits.bin]
    return visits.matrix(ratio(residuals, length), ratio(spread, length))


class Covariance:
    """The covariance of the bins, as an operator: it may be too large to store."""

    def __init__(self, factor: sparse.csr_matrix, variance: np.ndarray) -> None:
        self._factor, self._scale = factor, np.sqrt(variance)[:, None]

    def times(self, vectors: np.ndarray) -> np.ndarray:
        """Multiply column vectors by the covariance."""
        return self._scale * (self._factor.T @ (self._factor @ (self._scale * vectors)))

    def traces(self) -> tuple[float, float]:
        """Return the traces of the square and the cube; estimates, for many bins."""
        n_bins = len(self._scale)
        if n_bins <= _N_PROBES:
            gram = (self._factor.T @ self._factor).toarray()
            matrix = self._scale * gram * self._scale.T
            return float((matrix**2).sum()), float((matrix @ matrix * matrix).sum())
        # The leading directions exactly and the rest by random signs, which is precise
        # whether or not a few directions dominate (the Hutch++ estimator).
        signs = np.random.default_rng(0).choice([-1.0, 1.0], (n_bins, _N_PROBES))
        leading = np.linalg.qr(self.times(signs[:, : _N_PROBES // 3]))[0]
        rest = signs[:, _N_PROBES // 3 :]
        rest = (rest - leading @ (leading.T @ rest)) / np.sqrt(rest.shape[1])
        once = self.times(np.hstack((leading, rest)))
        return float((once**2).sum()), float((once * self.times(once)).sum())
