"""Rows in the order of their values: all of them, or only those that matter.

Values may be infinite, but not NaN.
"""

from collections.abc import Callable

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._kernels._sort import bucket_sort
from skcalib._kernels._thinning import MOST_CELLS, gather, histogram

# Sums of the same weights in another order differ by less than this share.
ROUNDING = 1e-9
_FEW_ROWS = 20_000


def sort_with_order(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the sorted values in float64, and ``argsort(values, kind="stable")``."""
    return bucket_sort(np.ascontiguousarray(values, np.float64))


def thin(
    column: Column, n_cells: int, choose: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> Column:
    """Return a shorter column, for a result that needs the order in few places.

    The rows are counted in rising cells. ``choose`` marks some, given the weights
    without and with the event in each that is not empty. These and the outer two keep
    their rows, and the rows of any other move up to the next score that is kept.
    """
    if len(column.scores) <= _FEW_ROWS:
        return column
    cells, sums = histogram(*column, min(max(n_cells, 3), MOST_CELLS))
    absent, present = sums.T
    filled = np.flatnonzero(absent + present > 0)
    wanted = np.zeros(len(sums), np.uint8)
    wanted[filled] = choose(absent[filled], present[filled])
    wanted[[cells.min(), cells.max()]] = 1
    return Column(*gather(*column, cells, sums, wanted))


def values_reaching(
    values: np.ndarray, weights: np.ndarray | None, targets: np.ndarray
) -> np.ndarray:
    """Return the smallest value whose cumulative weight reaches each rising target.

    Without weights the targets are whole numbers from 1. The largest value stands for a
    target past the total.
    """
    if weights is None and len(values) <= _FEW_ROWS:
        return np.sort(values).take(targets - 1, mode="clip").astype(np.float64)

    def holds_a_target(weight: np.ndarray, _: np.ndarray) -> np.ndarray:
        reached = np.append(0, weight.cumsum())
        passed = targets.searchsorted(reached[:-1] * (1 - ROUNDING))
        return passed < targets.searchsorted(reached[1:] * (1 + ROUNDING), "right")

    weights = None if weights is None else np.ascontiguousarray(weights, np.float64)
    column = Column(_as_floats(values), np.zeros(len(values), np.uint8), weights)
    # This balances the work on the cells against that on the rows that are kept.
    n_cells = int((len(values) * len(targets)) ** 0.5)
    values, _, weights = thin(column, n_cells, holds_a_target)
    assert weights is not None
    rising, order = sort_with_order(values)
    return rising.take(weights[order].cumsum().searchsorted(targets), mode="clip")


def _as_floats(values: np.ndarray) -> np.ndarray:
    dtype = np.float32 if values.dtype == np.float32 else np.float64
    return np.ascontiguousarray(values, dtype)
