"""Smoothing over probabilities with a Gaussian kernel that is reflected at 0 and 1.

The rows are read once, onto an even grid. Reflection makes the kernel diagonal in the
cosine basis, so each further bandwidth costs one transform of the grid.
"""

import functools
import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from skcalib._inputs._predictions import Column
from skcalib._kernels._smooth import linear_binning

N_CELLS = 4096
_FIRST_BANDWIDTH = 0.04
_LEAST_BANDWIDTH = 1e-15
_NODES_PER_BANDWIDTH = 16


class GridSums(NamedTuple):
    """Weighted sums at evenly spaced nodes from 0 to 1. Those of two batches add up."""

    weight: np.ndarray
    event: np.ndarray
    residual: np.ndarray  # event minus probability


class SmoothCurve(NamedTuple):
    """The event rate and the density of the probabilities at the nodes."""

    proba: np.ndarray
    event_rate: np.ndarray  # NaN where no row is within the kernel's reach
    density: np.ndarray


def grid_sums(column: Column, n_cells: int = N_CELLS) -> GridSums:
    """Share each row between its two nearest of ``n_cells + 1`` nodes."""
    return GridSums(*linear_binning(*column, n_cells))


def smooth_on_grid(sums: np.ndarray, bandwidth: float) -> np.ndarray:
    """Return the smoothed density of sums at the nodes, along the last axis."""
    n_cells = sums.shape[-1] - 1
    series = _damped(_cosine_series(sums), bandwidth)
    return np.fft.irfft(series, 2 * n_cells, norm="forward")[..., : n_cells + 1]


def smooth_curve(sums: GridSums, bandwidth: float) -> SmoothCurve:
    """Return the reliability curve, as the diagonal plus the smoothed residual.

    Smoothing the events instead would bend a calibrated model's curve at the ends
    and wherever the density slopes.
    """
    shares = np.stack((sums.weight, sums.residual)) / sums.weight.sum()
    density, residual = smooth_on_grid(shares, bandwidth)
    proba = np.linspace(0, 1, len(density))
    gap = residual / np.where(density > 1e-9, density, np.nan)
    return SmoothCurve(proba, np.clip(proba + gap, 0, 1), np.maximum(density, 0))


def smooth_error(sums: GridSums) -> float:
    """Return the smooth calibration error, which is also its own bandwidth."""
    series = _cosine_series(sums.residual) / sums.weight.sum()

    @functools.cache
    def log_error(log_bandwidth: float) -> float:
        error = _absolute_integral(series, math.exp(log_bandwidth))
        return math.log(max(error, _LEAST_BANDWIDTH))

    def excess(log_bandwidth: float) -> float:
        return log_error(log_bandwidth) - log_bandwidth

    # The error never rises with the bandwidth, so the fixed point lies between any
    # bandwidth and its error. In logarithms the excess is nearly a straight line.
    start = math.log(_FIRST_BANDWIDTH)
    root = log_error(start)
    if excess(start) * excess(root) < 0:
        root = brentq(excess, start, root, xtol=1e-5)
    error = math.exp(log_error(root))
    return min(error, 1.0) if error > 2 * _LEAST_BANDWIDTH else 0.0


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
    return series[..., :kept] * np.exp(rates * bandwidth**2)


def _absolute_integral(series: np.ndarray, bandwidth: float) -> float:
    # A wide kernel leaves a function that far fewer nodes resolve.
    needed = 1 << int(_NODES_PER_BANDWIDTH / bandwidth).bit_length()
    n_points = 2 * min(max(needed, 256), len(series) - 1)
    return float(np.abs(np.fft.irfft(_damped(series, bandwidth), n_points)).sum())
