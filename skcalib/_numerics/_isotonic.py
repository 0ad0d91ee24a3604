"""Isotonic regression of events on scores."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from skcalib._inputs._predictions import Column
from skcalib._kernels._sort import pool_sorted
from skcalib._numerics._order import ROUNDING, sort_with_order, thin

_ROWS_PER_CELL = 16


class Blocks(NamedTuple):
    """Runs of scores that share one fitted value, in rising order."""

    first: np.ndarray  # the smallest score of each block
    last: np.ndarray
    weight: np.ndarray
    rate: np.ndarray


def pool_ties(column: Column) -> Blocks:
    """Return one block for each distinct score."""
    return _sorted_blocks(column, pool_violators=False)


def fit_isotonic(column: Column) -> Blocks:
    """Return the blocks of the non-decreasing least-squares fit."""
    kept = thin(column, len(column.scores) // _ROWS_PER_CELL, _may_hold_step)
    return _sorted_blocks(kept, pool_violators=True)


def _sorted_blocks(column: Column, pool_violators: bool) -> Blocks:
    rising, order = sort_with_order(column.scores)
    return Blocks(*pool_sorted(rising, order, *column[1:], pool_violators))


def _may_hold_step(absent: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Mark the cells in or beside which the fit may rise, whatever their rows' order.

    The fit is the slope of the lower convex hull of cumulative events over cumulative
    weight. A cell that stays above the hull of the cells' ends, even with all of its
    events last, holds no corner. Nor does a run of cells with one outcome.
    """
    weight = absent + present
    rate = isotonic_regression(present / weight, weights=weight).x
    lowest = np.cumsum(present - rate * weight) - present * (1 - rate)
    may = lowest <= ROUNDING * weight.sum()
    for has in absent > 0, present > 0:
        may[1:-1] &= has[:-2] | has[1:-1] | has[2:]
    return may


def block_corners(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots and heights of the curve that is flat across each block."""
    knots = np.column_stack((blocks.first, blocks.last)).ravel()
    distinct = np.append(True, knots[1:] > knots[:-1])
    return knots[distinct], np.repeat(blocks.rate, 2)[distinct]
