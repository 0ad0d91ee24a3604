"""Smoothing over probabilities with a Gaussian kernel that is reflected at 0 and 1.

The rows are read once, onto an even grid. Reflection makes the kernel diagonal in the
cosine basis, so each further bandwidth costs one transform of the grid.
"""

import functools
import itertools
import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from skcalib._inputs._predictions import Column, sum_rows
from skcalib._kernels._smooth import linear_binning

N_CELLS = 4096
_FIRST_BANDWIDTH = 0.042
_LEAST_BANDWIDTH = 1e-15
_NODES_PER_BANDWIDTH = 10
_BRACKET_WIDTH = 2e-3  # in logarithms; the last secant step is far finer
_MOST_SECANTS = 8


class GridSums(NamedTuple):
    """Weighted sums at evenly spaced nodes from 0 to 1. Those of two batches add up."""

    weight: np.ndarray
    event: np.ndarray
    residual: np.ndarray  # event minus probability


def grid_sums(column: Column, n_cells: int = N_CELLS) -> GridSums:
    """Share each row between its two nearest of ``n_cells + 1`` nodes."""
    return GridSums(*sum_rows(linear_binning, column, n_cells))


def smooth_error(sums: GridSums) -> float:
    """Return the smooth calibration error, which is also its own bandwidth."""
    series, total = _cosine_series(sums.residual), float(sums.weight.sum())

    def excess(log_bandwidth: float) -> float:
        error = _absolute_integral(series, math.exp(log_bandwidth)) / total
        return math.log(max(error, _LEAST_BANDWIDTH)) - log_bandwidth

    error = math.exp(_find_root(excess, math.log(_FIRST_BANDWIDTH)))
    return min(error, 1.0) if error > 2 * _LEAST_BANDWIDTH else 0.0


def _find_root(excess: Callable[[float], float], point: float) -> float:
    """Return the zero of a nearly straight function whose slope is at most -1.

    The error never rises with the bandwidth, so each value also brackets the zero.
    Using that takes half as many transforms as a general solver does.
    """
    value, slope = excess(point), -1.4
    low, high = sorted((point, point + value))
    for attempt in itertools.count():
        guess = point - value / slope
        if attempt > _MOST_SECANTS or not low - 1e-9 <= guess <= high + 1e-9:
            guess = (low + high) / 2
        if guess == point or (attempt and high - low < _BRACKET_WIDTH):
            break
        found = excess(guess)
        slope = min((found - value) / (guess - point), -1.0)
        point, value = guess, found
        low = max(low, min(point, point + value))
        high = min(high, max(point, point + value))
    return guess


def _cosine_series(sums: np.ndarray) -> np.ndarray:
    """Return sum(sums * cos(pi * k * node)) for each k: a DCT-I with whole ends."""
    return np.fft.rfft(sums, 2 * (sums.shape[-1] - 1)).real


@functools.lru_cache(maxsize=8)
def _decay_rates(n_cells: int) -> np.ndarray:
    # These tend to -(pi * k)**2 / 2, the Gaussian's, but keep the kernel positive
    # when it is narrower than a cell.
    half_angles = np.linspace(0, np.pi / 2, n_cells + 1)
    return -2 * (n_cells * np.sin(half_angles)) ** 2


def _damped(series: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return the terms that the kernel leaves of a cosine series."""
    kept = int(3 / bandwidth) + 2
    rates = _decay_rates(series.shape[-1] - 1)[:kept]
    return series[:kept] * np.exp(rates * bandwidth**2)


def _absolute_integral(series: np.ndarray, bandwidth: float) -> float:
    # A wide kernel leaves a function that far fewer nodes resolve.
    needed = 1 << int(_NODES_PER_BANDWIDTH / bandwidth).bit_length()
    n_points = 2 * min(max(needed, 256), len(series) - 1)
    values = np.fft.irfft(_damped(series, bandwidth), n_points)
    return float(np.abs(values, out=values).sum())
