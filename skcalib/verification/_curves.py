"""Reliability curves of one column, each with bounds on the event rate."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.optimize import brentq, isotonic_regression
from scipy.special import expit, logit, ndtr, ndtri

from skcalib._inference._bin_variance import (
    GroupBins,
    SumsOfSquares,
    bound_rates,
    hidden_dependence,
    inflated_weights,
    pseudo_count,
    rate_bounds,
)
from skcalib._inference._design import group_shares
from skcalib._inference._outcome_weights import (
    event_weight,
    scale_odds,
    without_event_weight,
)
from skcalib._inputs._predictions import Column
from skcalib._numerics._binning import Bins, cut_at, cut_column, quantile_edges
from skcalib._numerics._isotonic import block_corners, fit_isotonic
from skcalib.verification._local_logistic import fit_local_lines

_SMOOTH_CELLS, _WIDEST, _NARROWER = 120, 1.6, (1, 0.55, 0.3)
_ROOM_FOR_BIAS = 1.25  # at the best width, the squared bias is a fourth of the variance
_ISOTONIC_CELLS = 64


class Curve(NamedTuple):
    """A point with its bounds for each bin."""

    bins: Bins
    proba: np.ndarray
    rate: np.ndarray
    low: np.ndarray
    high: np.ndarray


def binned_curve(
    column: Column,
    groups: np.ndarray | None,
    tail: float,
    simultaneous: bool,
    *,
    n_bins: int,
    strategy: str,
) -> Curve:
    """Return each bin's event rate."""
    bins, index = cut_column(column, n_bins, strategy)
    tail /= len(bins.mass) if simultaneous else 1
    rate = bins.event_rate.clip(0, 1)
    low, high = bound_rates(column, index, groups)(tail)
    return Curve(
        bins, bins.mean_score, rate, np.minimum(low, rate), np.maximum(high, rate)
    )


def smooth_curve(
    column: Column,
    groups: np.ndarray | None,
    tail: float,
    simultaneous: bool,
    *,
    smoothing: float,
) -> Curve:
    """Return a local logistic fit: each point's local mean, moved along its line.

    A shift or a wrong slope is a line everywhere, so no width of the kernel bends it,
    not even at its ends. Other shapes get a narrower kernel, if the outcomes bear it
    out. It widens where rows are sparse, as one over the root of their density on the
    angle arcsin(sqrt(p)).
    """
    extremes = float(column.scores.min()), float(column.scores.max())
    first, last = np.arcsin(np.sqrt(extremes))
    nodes = np.linspace(first, last, _SMOOTH_CELLS + 1)
    bins, index = cut_at(column, np.unique(np.sin(nodes[1:-1]) ** 2))
    steps = np.sqrt(bins.mass)
    centers = np.cumsum(steps) - steps / 2
    spread = np.sqrt(bins.mass @ (centers - bins.mass @ centers) ** 2)
    shares = group_shares(column.weights, groups, len(index))
    # Rare outcomes carry less information, and so need more smoothing.
    variance = bins.mass @ (bins.mean_score * (1 - bins.mean_score))
    information = max(variance / (shares @ shares), 1)
    widest = max(smoothing * _WIDEST * spread * information**-0.2, 1e-12)
    distance = (centers[:, None] - centers) / widest
    kernels = [np.exp(-0.5 * (distance / share) ** 2) for share in _NARROWER]

    column = without_event_weight(column, r := event_weight(column))
    weights = np.ones(len(index)) if column.weights is None else column.weights
    mass = np.bincount(index, weights)
    rates = np.bincount(index, weights * column.events) / mass
    # No sample tells apart risks that are far below one in all its rows.
    floor = 0.1 * float(shares @ shares)
    proba = bins.mean_score.clip(0, 1)
    inner = proba.clip(floor, 1 - floor)
    size = _window_rates(column, groups, index, finest := kernels[-1], tail)[1]
    n_rows = mass * size * (finest**2 @ mass) / (finest @ mass) ** 2
    logits = logit(inner) - np.log(r)
    fits = [(fit_local_lines(logits, rates, one, n_rows), one) for one in kernels]
    lines, kernel = min(fits, key=lambda fit: fit[0].misfit)

    tail = _tail_along(lines.effects, tail) if simultaneous else tail
    rate, size = _window_rates(column, groups, index, kernel, tail)
    bounds = _widened(rate, np.maximum(size / _ROOM_FOR_BIAS, 1), lines.variance, tail)
    rate, low, high = expit(np.array([logit(rate), *bounds]) + lines.offset + np.log(r))
    # Toward its ends, the truth may as well be straight in the probabilities.
    other = _local_linear(proba, bins.event_rate, kernel * bins.mass) - rate
    low += np.minimum(other, 0) - np.maximum(inner - proba, 0)
    high += np.maximum(other, 0) + np.maximum(proba - inner, 0)
    return Curve(bins, proba, rate, low.clip(0, rate), high.clip(rate, 1))


def _local_linear(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return the least-squares line at each point, under its row of weights."""
    weights = weights / weights.sum(axis=1, keepdims=True)
    centered = x - (weights @ x)[:, None]
    slope = (weights * centered) @ y / ((weights * centered**2).sum(axis=1) + 1e-15)
    return weights @ y + slope * centered.diagonal()


def _widened(
    rate: np.ndarray, size: np.ndarray, variance: np.ndarray, tail: float
) -> np.ndarray:
    """Return the log-odds of a count's bounds, with a normal error added to them."""
    middle = logit((rate * size + 0.5) / (size + 1))
    margins = logit(np.array(rate_bounds(rate, size, tail))) - middle
    return middle + [[-1], [1]] * np.sqrt(margins**2 + ndtri(tail) ** 2 * variance)


def _tail_along(effects: np.ndarray, tail: float) -> float:
    """Return each point's tail, if the whole smooth curve is to have this one.

    Rice's formula corrects it by the angle through which the cells' effects turn.
    """
    directions = effects + 1e-100
    directions /= np.linalg.norm(directions, axis=1, keepdims=True)
    turned = np.linalg.norm(np.diff(directions, axis=0), axis=1).sum() / (2 * np.pi)
    z = brentq(lambda z: ndtr(-z) + turned * np.exp(-z * z / 2) - tail, 0, 30)
    return max(float(ndtr(-z)), tail / len(effects))


def isotonic_curve(
    column: Column, groups: np.ndarray | None, tail: float, simultaneous: bool
) -> Curve:
    """Return the isotonic fit, with bounds that hold if the true curve never falls.

    The true rate at a point is then at least that of any window which ends there, and
    at most that of any which starts there. Windows double in length, and Bonferroni's
    correction allows for choosing among them.
    """
    scores = column.scores
    first, last = float(scores.min()), float(scores.max())
    even = np.linspace(first, last, _ISOTONIC_CELLS // 2 + 1)[:-1]
    bins, index = cut_at(
        column,
        np.union1d(quantile_edges(scores, column.weights, _ISOTONIC_CELLS), even),
    )
    n_cells = len(bins.mass)
    smallest, largest = np.full(n_cells, np.inf), np.zeros(n_cells)
    np.minimum.at(smallest, index, scores.astype(np.float64))
    np.maximum.at(largest, index, scores.astype(np.float64))

    cells = np.arange(n_cells)
    lengths = 1 << np.arange((n_cells - 1).bit_length() + 1)[:, None, None]
    tail /= len(lengths) * (n_cells if simultaneous else 1)
    # A point is the largest score of its cell, so its own cell lies to its right only
    # if it holds no other score.
    start = (cells + (smallest < largest))[:, None]
    behind = (cells <= cells[:, None]) & (cells > cells[:, None] - lengths)
    ahead = (cells >= start) & (cells < start + lengths)
    windows = np.concatenate((behind, ahead)).reshape(-1, n_cells)
    filled = windows.any(axis=1)
    bounds = np.array([np.zeros(len(windows)), np.ones(len(windows))])
    sampled = without_event_weight(column, r := event_weight(column))
    counts = _window_rates(sampled, groups, index, windows[filled] * 1.0, tail)
    bounds[:, filled] = scale_odds(np.array(rate_bounds(*counts, tail)), r)
    low = bounds[0].reshape(2, -1, n_cells)[0].max(axis=0)
    high = bounds[1].reshape(2, -1, n_cells)[1].min(axis=0)
    # Only bounds that hold together may be passed on to the neighbours.
    if simultaneous:
        low, high = np.maximum.accumulate(low), np.minimum.accumulate(high[::-1])[::-1]
    else:
        low, high = np.minimum.accumulate(low[::-1])[::-1], np.maximum.accumulate(high)
    if column.inflation is None:
        rate = np.interp(largest, *block_corners(fit_isotonic(column)))
    else:
        rate = isotonic_regression(bins.event_rate, weights=bins.mass).x.clip(0, 1)
    return Curve(bins, largest, rate, np.minimum(low, rate), np.maximum(high, rate))


def _window_rates(
    column: Column,
    groups: np.ndarray | None,
    index: np.ndarray,
    kernel: np.ndarray,
    tail: float,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the event rate and the effective size under each row of a kernel."""
    weights = np.ones(len(index)) if column.weights is None else column.weights
    hits = weights * column.events
    weight = kernel @ np.bincount(index, weights)
    rate = (kernel @ np.bincount(index, hits) / weight).clip(0, 1)
    row_weight = kernel**2 @ np.bincount(index, weights**2)
    row_hits, mixed = (
        kernel**2 @ np.bincount(index, hits * x) for x in (hits, weights)
    )
    by_row = np.maximum(row_hits - 2 * rate * mixed + rate**2 * row_weight, 0)
    squares = SumsOfSquares(weight, row_weight, row_weight, by_row, by_row)
    if (inflated := inflated_weights(column, index)) is not None:
        squares = squares._replace(inflated=kernel**2 @ inflated)
    if groups is not None:
        group_bins = GroupBins.find(groups, index, kernel.shape[1])
        present = group_bins.matrix(group_bins.total(weights))
        happened = group_bins.matrix(group_bins.total(hits))

        def product(left: sparse.csr_matrix, right: sparse.csr_matrix) -> np.ndarray:
            return (kernel @ (left.T @ right).toarray() * kernel).sum(axis=1)

        group_weight = product(present, present)
        by_group = product(happened, happened) + rate * (
            rate * group_weight - 2 * product(happened, present)
        )
        squares = squares._replace(
            group_weight=group_weight,
            group_residual=np.maximum(by_group, 0),
            shrinkage=hidden_dependence(column.happened, groups),
        )
    # The floor keeps rounding, where the rate is 0 or 1, from passing for a variance.
    variance = np.maximum(rate * (1 - rate), 1e-12)
    return rate, squares.effective_size(variance, pseudo_count(tail))
