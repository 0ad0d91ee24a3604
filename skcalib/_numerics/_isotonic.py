"""Isotonic regression of events on scores."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import isotonic_regression

from skcalib._inputs._predictions import Column
from skcalib._kernels._merge import merge_into_blocks, split_by_event


class Blocks(NamedTuple):
    """Runs of scores that share one fitted value, in rising order."""

    first: np.ndarray  # the smallest score of each block
    last: np.ndarray
    weight: np.ndarray
    rate: np.ndarray


def pool_ties(column: Column) -> Blocks:
    """Return one block for each distinct score."""
    return _sorted_blocks(column, pool_violators=False)


def _sorted_blocks(column: Column, pool_violators: bool) -> Blocks:
    """Return blocks that hold equal scores, and may pool what the fit would pool."""
    if column.weights is None:
        absent, present = split_by_event(column.scores, column.events)
        absent.sort()
        present.sort()
        first, last, rows, events = merge_into_blocks(absent, present, pool_violators)
        return Blocks(first.copy(), last.copy(), rows.copy(), events / rows)
    order = np.argsort(column.scores)
    scores = column.scores[order].astype(np.float64, copy=False)
    weights = column.weights[order]
    starts = np.flatnonzero(np.append(True, scores[1:] > scores[:-1]))
    weight = np.add.reduceat(weights, starts)
    rate = np.add.reduceat(weights * column.events[order], starts) / weight
    return Blocks(scores[starts], scores[starts], weight, rate)


def fit_isotonic(column: Column) -> Blocks:
    """Return the blocks of the non-decreasing least-squares fit."""
    tied = _sorted_blocks(column, pool_violators=True)
    fit = isotonic_regression(tied.rate, weights=tied.weight)
    starts, stops = fit.blocks[:-1], fit.blocks[1:]
    return Blocks(
        tied.first[starts], tied.last[stops - 1], fit.weights, fit.x[starts].clip(0, 1)
    )


def block_corners(blocks: Blocks) -> tuple[np.ndarray, np.ndarray]:
    """Return the knots and heights of the curve that is flat across each block."""
    knots = np.column_stack((blocks.first, blocks.last)).ravel()
    distinct = np.append(True, knots[1:] > knots[:-1])
    return knots[distinct], np.repeat(blocks.rate, 2)[distinct]
