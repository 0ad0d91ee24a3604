"""Errors of a whole row's spread, and the split of an ensemble's uncertainty."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from skcalib._inputs._predictions import Column, Predictions
from skcalib._inputs._weights import take_rows
from skcalib._kernels._bins import assign_bins
from skcalib._kernels._entropy import add_ranked_rows, row_entropy
from skcalib._kernels._scan import scan_rows
from skcalib._numerics._binning import bin_column, bin_edges

Split = tuple[np.ndarray, np.ndarray, np.ndarray]  # total, aleatoric, epistemic

_VALUES_PER_SORT = 1 << 18


@dataclass(frozen=True, eq=False)
class UncertaintyDecomposition:
    """Each row's uncertainty, as ``total = aleatoric + epistemic``.

    The unit is nats for a classifier, and the target's variance for a regressor.

    Attributes
    ----------
    total : ndarray of shape (n_samples,)
        The entropy or the variance of the members' mixture.
    aleatoric : ndarray of shape (n_samples,)
        The mean of the members' own uncertainties: noise that more data cannot remove.
    epistemic : ndarray of shape (n_samples,)
        The members' disagreement, which more data would reduce.

    Examples
    --------
    >>> from skcalib.metrics import decompose_uncertainty
    >>> decompose_uncertainty([[1.0], [3.0]], member_std=2.0)
    UncertaintyDecomposition(total=array([5.]), aleatoric=array([4.]),
                             epistemic=array([1.]))
    """

    total: np.ndarray
    aleatoric: np.ndarray
    epistemic: np.ndarray


def normalized_entropy(matrix: np.ndarray) -> np.ndarray:
    """Return each row's entropy over log K."""
    entropy = row_entropy(matrix)
    entropy /= math.log(matrix.shape[1])
    return entropy


def _confidence(matrix: np.ndarray) -> np.ndarray:
    return matrix.max(axis=1)


def _first_entry(matrix: np.ndarray) -> np.ndarray:
    return matrix[:, 0]


# What measures a row of probabilities, and what measures a mean of ranked rows.
VARIATIONS = {
    "entropy": (normalized_entropy, normalized_entropy),
    "confidence": (_confidence, _first_entry),
}


def uncertainty_error(predictions: Predictions, n_bins: int, scale: float) -> float:
    """Return the mean gap between the error rate and the scaled entropy."""
    matrix = predictions.matrix()
    predicted = (predictions.maxima or scan_rows(matrix))[1]
    wrong = (predicted != predictions.codes).view(np.uint8)
    uncertainty = normalized_entropy(matrix)
    bins = bin_column(
        Column(uncertainty, wrong, predictions.weights), n_bins, "uniform"
    )
    return float((bins.mass * np.abs(bins.event_rate - scale * bins.mean_score)).sum())


def variation_error(predictions: Predictions, n_bins: int, variation: str) -> float:
    """Return the mean gap between the variation of observed and predicted ranks."""
    of_row, of_ranks = VARIATIONS[variation]
    matrix, labels = predictions.matrix(), predictions.codes.astype(np.intc, copy=False)
    values = of_row(matrix)
    bins = assign_bins(values, bin_edges(values, None, n_bins, "uniform"))
    if n_bins > len(bins):  # number the bins that hold a row, and keep only those
        filled, bins = np.unique(bins, return_inverse=True)
        n_bins = len(filled)
    predicted, observed = np.zeros((2, n_bins, matrix.shape[1]))
    step = max(_VALUES_PER_SORT // matrix.shape[1], 1)
    for start in range(0, len(matrix), step):
        rows = slice(start, start + step)
        block, weights = matrix[rows], take_rows(predictions.weights, rows)
        rising = _sort_rows(block)
        add_ranked_rows(
            block, rising, labels[rows], weights, bins[rows], predicted, observed
        )
    weight = observed.sum(axis=1)
    divisor = np.where(weight > 0, weight, 1)[:, None]
    gaps = np.abs(of_ranks(observed / divisor) - of_ranks(predicted / divisor))
    return float((weight * gaps).sum() / weight.sum())


def _sort_rows(matrix: np.ndarray) -> np.ndarray:
    if matrix.shape[1] > 2:
        return np.sort(matrix, axis=1)
    rising = np.empty_like(matrix)
    np.minimum(matrix[:, 0], matrix[:, 1], out=rising[:, 0])
    np.maximum(matrix[:, 0], matrix[:, 1], out=rising[:, 1])
    return rising


def split_entropy(members: Iterable[np.ndarray]) -> Split:
    """Split the entropy of the mean of contiguous (n, K) probabilities."""
    first, *others = members
    mean, aleatoric = first.astype(np.float64), row_entropy(first)
    for member in others:
        mean += member
        aleatoric += row_entropy(member)
    mean /= len(others) + 1
    aleatoric /= len(others) + 1
    total = row_entropy(mean)
    # Entropy is concave, so only rounding can put the mean of entropies above it.
    np.minimum(aleatoric, total, out=aleatoric)
    return total, aleatoric, total - aleatoric


def split_variance(means: np.ndarray, stds: np.ndarray) -> Split:
    """Split the variance of a mixture of (members, n) means and deviations."""
    aleatoric = np.square(stds, dtype=np.float64).mean(axis=0)
    epistemic = means.var(axis=0, dtype=np.float64)
    return aleatoric + epistemic, aleatoric, epistemic
