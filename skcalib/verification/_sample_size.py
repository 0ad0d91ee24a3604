"""How many rows a certificate takes."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import brentq
from scipy.special import ndtri, pdtrik

from skcalib._inference._design import group_shares, plain_design, read_tail
from skcalib._inference._gaps import Gaps
from skcalib._inference._inversion import SquaredErrorTest
from skcalib._inference._null import brownian_range_tail
from skcalib._inference._unbinned import (
    CONTINUOUS_SHARE,
    cutoff_margin,
    squared_upper_bound,
)
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._options import check_choice, check_count, check_number
from skcalib._inputs._probabilities import as_scores, check_probabilities
from skcalib._inputs._weights import read_groups, read_weights, take_rows
from skcalib.verification._certify import CERTIFIED_ERRORS

# The plan takes the variances as known, but a certificate has to estimate them.
_PLANNED_MISSES = 2 / 3


def required_sample_size(
    tolerance: float,
    *,
    power: float = 0.9,
    confidence_level: float = 0.9,
    measure: str = "l2",
    true_error: float = 0.0,
    n_values: int = 10,
    prevalence: float = 0.5,
    rows_per_group: float = 1,
    y_proba: ArrayLike | None = None,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
) -> int:
    """Compute how many rows :func:`certify` needs to certify a tolerance.

    Whatever is unknown is taken at its worst: where the error lies, how the risks are
    spread unless ``y_proba`` shows it, and how alike a group's rows are. So the
    power is at least the one asked for, and often more.

    Parameters
    ----------
    tolerance : float
        The tolerance to certify.
    power : float, default=0.9
        The chance of a certificate, at least 0.5.
    confidence_level : float, default=0.9
        As in :func:`certify`.
    measure : {"l2", "cutoff"}, default="l2"
        As in :func:`certify`.
    true_error : float, default=0.0
        The error that the model is assumed to have, below the tolerance. A
        recalibrated model keeps some, and it raises the answer steeply.
    n_values : int, default=10
        How many values the model puts out, all about equally often, as
        :class:`~skcalib.recalibration.ScalingBinning` does. Only for "l2".
    prevalence : float, default=0.5
        The expected share of events. The default is the worst case.
    rows_per_group : float, default=1
        The rows of each group, if ``groups`` does not show it.
    y_proba : array-like of shape (n_pilot,) or (n_pilot, n_classes), default=None
        Predictions for a pilot sample, which need no outcomes. They replace
        ``n_values`` and ``prevalence``. Of several columns the top label is judged.
    groups : array-like of shape (n_pilot,), default=None
        The groups of the pilot rows.
    sample_weight : array-like of shape (n_pilot,), default=None
        The sampling weights of the pilot rows.

    Returns
    -------
    int
        The number of rows of positive weight.

    Examples
    --------
    Half the tolerance takes about four times the rows:

    >>> from skcalib.verification import required_sample_size
    >>> round(required_sample_size(0.02) / required_sample_size(0.04))
    4
    """
    tolerance = check_number(tolerance, "tolerance", 1e-6, 1)
    miss = _PLANNED_MISSES * (
        1 - check_number(power, "power", 0.5, 1 - 1e-9, closed=True)
    )
    tail = read_tail(confidence_level)
    check_choice(measure, "measure", CERTIFIED_ERRORS)
    if check_number(true_error, "true_error", 0, 1, closed=True) >= tolerance:
        raise ValueError(
            f"true_error={true_error!r} is not below tolerance={tolerance!r}, so no "
            "number of rows can certify the model. Recalibrate it first."
        )
    repeats = check_number(rows_per_group, "rows_per_group", 1, closed=True)
    if groups is not None and repeats != 1:
        raise ValueError("Pass groups or rows_per_group, not both.")
    values, mass = _worst_values(
        check_count(n_values, "n_values"), check_number(prevalence, "prevalence", 0, 1)
    )
    scores, weights, codes, n_pilot = _read_pilot(y_proba, sample_weight, groups)
    if scores is not None:
        values, mass = _pilot_values(scores, weights, discrete=measure == "l2")
    shares = group_shares(weights, codes, n_pilot)
    leverage = float(shares @ shares)

    unevenness = max(float((shares**4).sum()) / leverage - leverage / len(shares), 0)

    def upper_bound(size: float) -> float:
        # A sample may draw more than its share of heavy groups, overall or in a bin.
        scatter = unevenness / leverage**2 / size
        size /= 1 - float(ndtri(miss)) * math.sqrt(scatter)
        if measure == "l2":
            size /= math.sqrt(1 + scatter / float(mass @ mass))
            return _l2_bound(values, mass, size, true_error, tail, miss)
        heaviest = float(shares.max()) / leverage / size
        return _cutoff_bound(values, mass, size, heaviest, true_error, tail, miss)

    size = _smallest_size(lambda size: upper_bound(size) <= tolerance)
    return math.ceil(size * repeats * n_pilot * leverage - 1e-6)


def _read_pilot(
    y_proba: Any, sample_weight: Any, groups: Any
) -> tuple[np.ndarray | None, np.ndarray | None, np.ndarray | None, int]:
    """Return the judged scores, a plain design, and the number of rows."""
    scores = None if y_proba is None else as_scores(y_proba, "y_proba")
    weights, codes = read_weights(sample_weight), read_groups(groups)
    given = [array for array in (scores, weights, codes) if array is not None]
    if not given:
        return None, None, None, 1
    check_same_length(y_proba=scores, sample_weight=weights, groups=codes)
    if scores is not None:
        scores = check_probabilities(scores, "y_proba", sum_to_one=True)[0]
        if scores.ndim == 2:
            scores = scores.max(axis=1) if scores.shape[1] > 2 else scores[:, -1]
    kept = np.arange(len(given[0])) if weights is None else np.flatnonzero(weights)
    design = plain_design(take_rows(weights, kept), take_rows(codes, kept))
    return take_rows(scores, kept), *design, len(kept)


def _worst_values(n_values: int, prevalence: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the noisiest values of this mean: as many as can be at one half."""
    budget = n_values * min(prevalence, 1 - prevalence)
    values = np.clip(budget - np.arange(n_values) / 2, 0, 0.5)
    return values, np.full(n_values, 1 / n_values)


def _pilot_values(
    scores: np.ndarray, weights: np.ndarray | None, discrete: bool
) -> tuple[np.ndarray, np.ndarray]:
    values, index, counts = np.unique(scores, return_inverse=True, return_counts=True)
    if discrete and (counts == 1).sum() >= CONTINUOUS_SHARE * len(scores):
        raise ValueError(
            "Most values of y_proba occur once, and no number of rows can certify the "
            "l2 error of continuous output. Make it discrete with ScalingBinning, use "
            'measure="cutoff", or pass more pilot rows if it is discrete already.'
        )
    mass = np.bincount(index, weights)
    return values.astype(np.float64), mass / mass.sum()


def _l2_bound(
    values: np.ndarray,
    mass: np.ndarray,
    size: float,
    error: float,
    tail: float,
    miss: float,
) -> float:
    """Return the upper bound of a sample that is unlucky with the chance ``miss``."""
    counts = np.maximum(mass * size, 2)

    def with_error(squared: float) -> Gaps:
        # All of it in the value where it raises the variance most.
        room, step = 0.5 - values, np.sqrt(squared / mass)
        worst = np.argmin(np.maximum(np.abs(room) - step, 0) + (step > 1))
        rate = values.copy()
        rate[worst] += math.copysign(min(step[worst], abs(room[worst])), room[worst])
        proba = values.copy()
        proba[worst] = rate[worst] - math.copysign(step[worst], room[worst])
        mass_noise = squared * math.sqrt((1 / mass[worst] - 1) / size)
        excess = np.zeros(len(mass))
        return Gaps(mass, proba, rate, counts, counts, excess, squared, mass_noise)

    unlucky = SquaredErrorTest(with_error(error**2), miss).largest_estimate(error**2)
    singles = float(mass * size @ np.exp(-mass * size))
    singles = math.ceil(pdtrik(1 - miss, singles)) if singles > miss / 10 else 0
    gaps = replace(with_error(unlucky), lone_mass=singles / size)
    return math.sqrt(squared_upper_bound(gaps, 1 / size, tail))


def _cutoff_bound(
    values: np.ndarray,
    mass: np.ndarray,
    size: float,
    heaviest: float,
    error: float,
    tail: float,
    miss: float,
) -> float:
    # Error adds to the mean squared residual: at most itself, in each of three ranges.
    spread = min(float(mass @ (values * (1 - values))) + 3 * error, 1.0)
    reach = brentq(lambda x: brownian_range_tail(x) - miss, 0.3, 10)
    unlucky = error + reach * math.sqrt(spread / size)
    variance = (spread + unlucky - error + unlucky**2) / size
    return unlucky + cutoff_margin(variance, heaviest, tail)


def _smallest_size(suffices: Callable[[int], bool]) -> int:
    too_few, enough = 1, 2
    while not suffices(enough):
        too_few, enough = enough, 2 * enough
        if enough > 2**53:
            raise ValueError("true_error is too close to tolerance for any sample.")
    while enough - too_few > 1:
        middle = (too_few + enough) // 2
        too_few, enough = (too_few, middle) if suffices(middle) else (middle, enough)
    return enough
