"""Probabilities and logits: shape, range and row sums."""

from typing import Any, NamedTuple

import numpy as np

from skcalib._inputs._arrays import (
    as_floats,
    finite_range,
    first_offender,
    first_row,
    refuse_non_finite,
)
from skcalib._kernels._scan import scan_rows, value_range

# Each tolerance has room for the rounding of a float32 that lies exactly on it.
RANGE_TOLERANCE = 1e-4 + 2e-7
SUM_TOLERANCE = 0.02 + 2e-7
# Where the largest logit lies outside these sizes, fits look for masks, and rescale.
ORDINARY_LOGITS = (2.0**-20, 2.0**12)


class RowMaxima(NamedTuple):
    """Each row's largest entry, and the first column that holds it."""

    value: np.ndarray
    column: np.ndarray


def as_scores(values: Any, name: str) -> np.ndarray:
    """Return canonical floats shaped (n,), or (n, K) with K >= 2."""
    array = as_floats(values, name)
    if array.ndim > 2:
        raise ValueError(
            f"{name} must have shape (n,), (n, 1) or (n, n_classes), got {array.shape}."
        )
    return array.reshape(-1) if array.size == len(array) else array


def check_logits(logits: np.ndarray, name: str) -> tuple[np.ndarray, float]:
    """Return canonical logits as finite numbers, and the largest size among them.

    An infinity that rules a class out becomes a number whose differences are finite.
    """
    low, high = value_range(logits.reshape(-1))
    largest = 1e300 if logits.dtype == np.float64 else 1e37
    if -largest <= low <= high <= largest:
        return logits, max(-low, high)
    refuse_non_finite(np.where(np.isinf(logits), 0, logits), name)
    if logits.ndim == 2:
        hint = "Only -inf can mask a class, and each row needs one that is not masked."
        refuse_non_finite(logits.max(axis=1), name, hint)
    logits = logits.clip(-largest, largest)
    return logits, float(np.abs(logits).max())


def check_probabilities(
    proba: np.ndarray,
    name: str,
    *,
    sum_to_one: bool = True,
    logit_remedy: str = "apply scipy.special.expit or softmax first",
) -> tuple[np.ndarray, RowMaxima | None]:
    """Return canonical scores as probabilities, with rounding errors clipped.

    The pass that checks the row sums also finds the row maxima, so they are returned
    whenever it runs: for a matrix with ``sum_to_one``.
    """
    maxima = sums = None
    if proba.ndim == 2 and sum_to_one:
        top, column, sums, low = scan_rows(proba)
        maxima, high = RowMaxima(top, column), float(top.max())
        if not np.isfinite(sums).all():
            refuse_non_finite(proba, name)
    else:
        low, high = finite_range(proba, name)

    if low < -RANGE_TOLERANCE or high > 1 + RANGE_TOLERANCE:
        raise _out_of_range(proba, name, low, high, logit_remedy)
    if low < 0 or high > 1:
        return check_probabilities(np.clip(proba, 0, 1), name, sum_to_one=sum_to_one)
    if sums is not None and max(sums.max() - 1, 1 - sums.min()) > SUM_TOLERANCE:
        row = first_row(np.abs(sums - 1) > SUM_TOLERANCE)
        raise ValueError(
            f"Each row of {name} must sum to 1, but row {row} sums to {sums[row]:.6g}. "
            "Pass every class's column, and divide each row by its sum. Only a metric "
            'with kind="marginal" takes columns that do not sum to 1.'
        )
    return proba, maxima


def _out_of_range(
    proba: np.ndarray, name: str, low: float, high: float, logit_remedy: str
) -> ValueError:
    offending = (proba < -RANGE_TOLERANCE) | (proba > 1 + RANGE_TOLERANCE)
    hints = []
    if low >= 0 and high <= 100.01:
        hints.append("If these are per cents (percentages), divide by 100.")
    hints.append(f"If these are logits, {logit_remedy}.")
    return ValueError(
        f"{name} must hold probabilities in [0, 1], but has "
        f"{first_offender(proba, offending)}. {' '.join(hints)}"
    )
