"""Sample weights and groups, which go with the rows."""

from typing import Any

import numpy as np

from skcalib._inputs._arrays import as_column, as_floats, finite_range, first_offender
from skcalib._inputs._categories import factorize

# Beyond these, squares may leave a float's range, so weights are rescaled.
PLAIN_WEIGHTS = (np.float64(1e-50), np.float64(1e50))
# A row with this multiple of all other weight has its way, to as many digits.
_MOST_DOMINANT = 1e6


def read_weights(sample_weight: Any, name: str = "sample_weight") -> np.ndarray | None:
    """Return float64 weights that are not negative and not all zero, or None."""
    if sample_weight is None:
        return None
    weights = as_column(as_floats(sample_weight, name), name)
    low, high = finite_range(weights, name)
    if low < 0:
        raise ValueError(
            f"{name} must not be negative, but has "
            f"{first_offender(weights, weights < 0)}. Use 0 to leave a row out."
        )
    if high == 0:
        raise ValueError(f"{name} is zero for all rows. Give some a positive weight.")
    weights = weights.astype(np.float64, copy=False)
    if not PLAIN_WEIGHTS[0] < high < PLAIN_WEIGHTS[1]:
        weights = np.ldexp(weights, -np.frexp(high)[1])
    return weights


def rows_with_weight(weights: np.ndarray | None) -> np.ndarray | None:
    """Return the rows to keep, or None for all: a weight of 0 drops a row."""
    if weights is None or weights.min() > 0:
        return None
    return np.flatnonzero(weights)


def tempered(weights: np.ndarray | None) -> np.ndarray | None:
    """Return weights among which a solver can still see the lighter rows."""
    if weights is None or weights.max() < (1 - 1 / _MOST_DOMINANT) * weights.sum():
        return weights
    lighter = weights.copy()
    lighter[weights.argmax()] = 0
    if not lighter.any():
        return weights
    lighter /= lighter.sum()
    lighter[weights.argmax()] = _MOST_DOMINANT
    return lighter


def read_groups(groups: Any, name: str = "groups") -> np.ndarray | None:
    """Return each row's group as a number from 0 up, or None."""
    if groups is None:
        return None
    return factorize(groups, name).codes.astype(np.intp, copy=False)


def take_rows(array: np.ndarray | None, rows: Any) -> np.ndarray | None:
    """Return the given rows of an optional array, C-contiguous."""
    return None if array is None else np.ascontiguousarray(array[rows])


def total_weight(weights: np.ndarray | None, n_rows: int) -> float:
    """Return the sum of the weights, which are all 1 if there are none."""
    return float(n_rows if weights is None else weights.sum())


def effective_size(weights: np.ndarray | None, n_rows: int) -> float:
    """Return sum(w) ** 2 / sum(w ** 2): how many unweighted rows are as precise."""
    if weights is None:
        return float(n_rows)
    if 0 < (total := weights.sum()) < PLAIN_WEIGHTS[0]:  # rows beside a huge weight
        weights, total = weights / total, 1.0
    return float(total**2 / np.square(weights).sum())
