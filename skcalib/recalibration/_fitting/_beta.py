"""The logistic fit on log(p) and -log(1 - p), with slopes that are not negative."""

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._inputs._weights import tempered, total_weight
from skcalib._kernels._logistic import logistic_pass, sigmoid
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._logistic import (
    FAINTEST_RANGE,
    LEAST_SPREAD,
    SEPARATION_RIDGE,
    classes_overlap,
    fit_logistic,
    fit_platt,
)
from skcalib._numerics._masks import (
    count_contradicted,
    least_slope,
    split_masked,
    warn_of_contradicted,
)
from skcalib._numerics._newton import warn_unless_converged

# Settles the two slopes where the scores take too few values to tell them apart.
_FAINT_RIDGE = 1e-10
# So near 0, log(p) and log(1 - p) are one straight line, lost in their rounding.
_STRAIGHT = 1e-6


def beta_features(logits: np.ndarray) -> np.ndarray:
    """Return log(p) and -log(1 - p) as two rows, exact for logits of any size."""
    features = np.empty((2, len(logits)))
    rest = np.log1p(np.exp(-np.abs(logits)))
    np.subtract(np.minimum(logits, 0), rest, out=features[0])
    np.add(np.maximum(logits, 0), rest, out=features[1])
    return features


def beta_curve(logits: np.ndarray, a: float, b: float, c: float) -> np.ndarray:
    """Return sigmoid(a * log(p) - b * log(1 - p) + c)."""
    if a == b:
        return sigmoid(logits, a, c)
    low, high = beta_features(logits)
    with np.errstate(over="ignore"):  # a steep curve at a masked logit
        return sigmoid(a * low + b * high, 1.0, c)


def fit_beta(column: Column) -> tuple[float, float, float]:
    """Return a >= 0, b >= 0 and c of the highest likelihood, always finite."""
    if not (parts := split_masked(column)):
        return _fit_beta(column)
    kept, masked, depth = parts
    warn_of_contradicted(count_contradicted(masked))
    a, b, c = _fit_beta(kept)
    return max(a, least_slope(depth)), max(b, least_slope(depth)), c


def _fit_beta(column: Column) -> tuple[float, float, float]:
    logits, events, weights = column = column._replace(weights=tempered(column.weights))
    if abs(logits[0]) < _STRAIGHT and np.abs(logits).max() < _STRAIGHT:
        slope, intercept = fit_platt(column)
        if slope > 0:
            return slope, slope, intercept
    width = np.ptp(logits)
    if width < FAINTEST_RANGE or np.ptp(events) == 0:
        return 0.0, 0.0, constant_log_odds(column)
    features = beta_features(logits)
    # Dividing by the range first keeps the sums from overflowing.
    features /= width
    center = np.array([weighted_mean(row, weights) for row in features])
    features -= center[:, np.newaxis]
    spread = np.sqrt(weighted_mean(features.sum(axis=0) ** 2, weights))
    if spread == 0:
        return 0.0, 0.0, constant_log_odds(column)
    spread = max(spread, LEAST_SPREAD)
    features /= spread
    ridge = _FAINT_RIDGE if classes_overlap(logits, events) else SEPARATION_RIDGE

    coef = _fit_slopes(features, column, ridge, free=[0, 1])
    if coef[:2].min() < 0:
        # The loss is convex, so the best allowed point has a slope at 0.
        fits = [_fit_slopes(features, column, ridge, free=[row]) for row in (0, 1)]
        fits = [fit for fit in fits if fit[:2].min() >= 0]
        if not fits:
            return 0.0, 0.0, constant_log_odds(column)
        total = total_weight(weights, len(events))
        coef = min(
            fits,
            key=lambda fit: (
                logistic_pass(features, events, weights, fit)[0] / total
                + ridge * fit[:2] @ fit[:2] / 2
            ),
        )
    slopes = coef[:2] / spread
    a, b = slopes / width
    return float(a), float(b), float(coef[2] - slopes @ center)


def constant_log_odds(column: Column) -> float:
    """Return the finite log-odds of the event rate."""
    return fit_platt(column._replace(scores=np.zeros(len(column.events))))[1]


def _fit_slopes(
    features: np.ndarray, column: Column, ridge: float, free: list[int]
) -> np.ndarray:
    penalty = np.array([ridge] * len(free) + [0.0])
    rows = features[free[0] : free[-1] + 1]
    fit = fit_logistic(rows, column.events, column.weights, penalty)
    warn_unless_converged(fit.converged, "the beta curve")
    coef = np.zeros(3)
    coef[[*free, 2]] = fit.point
    return coef
