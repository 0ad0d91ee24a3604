"""Logistic regression on a few features."""

import numpy as np
from scipy.optimize import brentq

from skcalib._inputs._predictions import Column
from skcalib._inputs._weights import take_rows, tempered, total_weight
from skcalib._kernels._logistic import logistic_pass
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._masks import (
    count_contradicted,
    least_slope,
    split_masked,
    warn_of_contradicted,
)
from skcalib._numerics._newton import (
    Minimum,
    minimize_newton,
    warm_start_rows,
    warn_unless_converged,
)

# The ridge, on the mean loss and standardized scores, of a fit that has no maximum.
SEPARATION_RIDGE = 1e-6
# Scores closer than this are equal: no float holds the slope that parts them.
FAINTEST_RANGE = 1e-290
# One huge weight leaves no spread, so it counts as this share of the range.
LEAST_SPREAD = 1e-4
_ONE_CLASS_LOG_ODDS = float(np.log(1e6))


def fit_logistic(
    features: np.ndarray,
    events: np.ndarray,
    weights: np.ndarray | None,
    ridge: np.ndarray | None = None,
) -> Minimum:
    """Return the slopes, then the intercept, for (d, n) float64 features.

    Minimizes the mean log loss plus ``sum(ridge * coef ** 2) / 2``.
    """
    total = total_weight(weights, len(events))
    penalty = np.zeros(len(features) + 1) if ridge is None else ridge

    pull, stiffness = penalty * total, np.diag(penalty * total)

    def objective(coef: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        loss, gradient, hessian = logistic_pass(features, events, weights, coef)
        if ridge is None:
            return loss, gradient, hessian
        return loss + pull @ coef**2 / 2, gradient + pull * coef, hessian + stiffness

    if rows := warm_start_rows(len(events), len(features) + 1):
        start = fit_logistic(
            features[:, rows].copy(),
            events[rows].copy(),
            take_rows(weights, rows),
            np.maximum(penalty, 1e-9),  # the subsample may separate
        ).point
        fit = minimize_newton(objective, start)
        if fit.converged:
            return fit
    return minimize_newton(objective, np.zeros(len(penalty)))


def classes_overlap(scores: np.ndarray, events: np.ndarray) -> bool:
    """Tell whether no threshold separates the classes, so that a best fit exists."""
    rows = warm_start_rows(len(events))
    if rows and classes_overlap(scores[rows], events[rows]):
        return True
    is_event = events.view(bool)
    ones, zeros = scores[is_event], scores[~is_event]
    if not (len(ones) and len(zeros)):
        return False
    return bool(ones.min() < zeros.max() and zeros.min() < ones.max())


def fit_platt(column: Column) -> tuple[float, float]:
    """Return the slope and the intercept for float64 logits, always finite."""
    if parts := split_masked(column):
        kept, masked, depth = parts
        slope, intercept = _fit_platt(kept)
        n_wrong = count_contradicted(masked)
        if slope >= 0:
            warn_of_contradicted(n_wrong)
            return max(slope, least_slope(depth)), intercept
        if n_wrong == len(masked.events):  # all scores run the other way
            return min(slope, -least_slope(depth)), intercept
        if n_wrong == 0:  # only the masks run the right way, and they rule
            flat = kept._replace(scores=np.zeros(len(kept.events)))
            return least_slope(depth), _fit_platt(flat)[1]
    return _fit_platt(column)


def _fit_platt(column: Column) -> tuple[float, float]:
    logits, events, weights = column._replace(weights=tempered(column.weights))
    overlap = classes_overlap(logits, events)
    if not overlap and events.min() == events.max():
        return 0.0, _ONE_CLASS_LOG_ODDS * (1 if events[0] else -1)
    center, scale = _center_and_scale(logits, weights, exact=not overlap)
    standardized = logits - center
    standardized *= 1 / scale
    ridge = None if overlap else np.array([SEPARATION_RIDGE, 0])
    fit = fit_logistic(standardized[np.newaxis], events, weights, ridge)
    warn_unless_converged(fit.converged, "the logistic curve")
    slope, intercept = fit.point
    return float(slope / scale), float(intercept - slope * center / scale)


def fit_shift(column: Column) -> float:
    """Return the best intercept for float64 logits of slope 1, always finite.

    The measure's ``fit_intercept`` takes fewer passes, but allows for neither masks nor
    a dominant weight, and refuses rows of one class.
    """
    if parts := split_masked(column):
        column, masked, _ = parts
        warn_of_contradicted(count_contradicted(masked))
    logits, events, weights = column._replace(weights=tempered(column.weights))
    if events.min() == events.max():
        return _ONE_CLASS_LOG_ODDS * (1 if events[0] else -1)

    def excess(shift: float) -> float:
        coef = np.array([1.0, shift])
        return logistic_pass(logits[np.newaxis], events, weights, coef)[1][1]

    # Newton's method is lost where every probability rounds to 0 or 1.
    if not (side := np.sign(excess(0.0))):
        return 0.0
    near, far = 0.0, -side
    while side * excess(far) > 0:
        near, far = far, 2 * far
    return brentq(excess, near, far, xtol=1e-13, maxiter=500)


def _center_and_scale(
    logits: np.ndarray, weights: np.ndarray | None, exact: bool
) -> tuple[float, float]:
    """Return the mean and the standard deviation, or rough ones from a subsample."""
    rows = None if exact else warm_start_rows(len(logits))
    if rows and np.ptp(logits[rows]) > 0:
        logits, weights = logits[rows], take_rows(weights, rows)
    low, high = logits.min(), logits.max()
    if high - low < FAINTEST_RANGE:
        return low, 1.0
    # Dividing by the range first keeps the sums from overflowing.
    shares = (logits - low) / (high - low)
    center = weighted_mean(shares, weights)
    spread = np.sqrt(weighted_mean((shares - center) ** 2, weights))
    return low + (high - low) * center, (high - low) * max(spread, LEAST_SPREAD)
