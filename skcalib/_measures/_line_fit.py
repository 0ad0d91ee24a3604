"""The logistic line e ~ a + b * logit(p), whose a is 0 and b is 1 when calibrated."""

import math
from typing import NamedTuple

import numpy as np

from skcalib._inference._intervals import UndefinedError
from skcalib._inputs._predictions import Column
from skcalib._inputs._weights import take_rows
from skcalib._kernels._logistic import logistic_pass, logit, sigmoid
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._logistic import classes_overlap, fit_platt
from skcalib._numerics._newton import (
    minimize_newton,
    warm_start_rows,
    warn_unless_converged,
)

_FIRST_SLOPE = 0.5  # Newton's method overshoots from a slope that is too steep
_MOST_PLAIN_STEPS = 10
ONE_OUTCOME = "Undefined: every row has the same outcome."


class Line(NamedTuple):
    """A fitted line."""

    intercept: float
    slope: float


def on_logit_scale(
    column: Column, clip: float | None
) -> tuple[Column, np.ndarray | None]:
    """Return a column of log-odds, and which rows it holds, or None for all.

    Without ``clip``, the rows at exactly 0 or 1 are left out.
    """
    proba, events, weights = column
    if clip is not None or (proba.min() > 0 and proba.max() < 1):
        return Column(logit(proba, clip or 1e-300), events, weights), None
    kept = np.flatnonzero((proba > 0) & (proba < 1))
    if not len(kept):
        raise UndefinedError(
            "Undefined: every prediction is exactly 0 or 1, which has no log-odds.",
            "y_proba is exactly 0 or 1 in every row, so it has no logit. Pass "
            "probabilities rather than predicted labels, or set clip.",
        )
    logits = logit(proba[kept], 1e-300)
    return Column(logits, events[kept], take_rows(weights, kept)), kept


def fit_slope(logits: Column) -> Line:
    """Return the joint maximum-likelihood fit of the intercept and the slope."""
    _require_both_outcomes(logits, "slope")
    if not classes_overlap(logits.scores, logits.events):
        if logits.scores.min() == logits.scores.max():
            raise UndefinedError(
                "Undefined: the predictions between 0 and 1 are all the same.",
                "The calibration slope is undefined: y_proba is the same in every row. "
                "Use calibration_intercept.",
            )
        raise UndefinedError(
            "Infinite: a threshold on the predictions separates the outcomes.",
            "The calibration slope is undefined: a threshold on y_proba separates the "
            "events from the other rows, so the best slope is infinite. Gather more "
            "rows.",
        )
    slope, intercept = _fit_near_diagonal(logits) or fit_platt(logits)
    return Line(intercept, slope)


def _fit_near_diagonal(logits: Column) -> tuple[float, float] | None:
    """Return the slope and the intercept, if a few plain Newton steps find them.

    On a small sample the general solver's safeguards cost more than its passes.
    """
    scores, events, weights = logits
    if warm_start_rows(len(events), 2):
        return None
    slope, intercept, last_loss = _FIRST_SLOPE, 0.0, math.inf
    for _ in range(_MOST_PLAIN_STEPS):
        coef = np.array([slope, intercept])
        loss, gradient, hessian = logistic_pass(scores[None], events, weights, coef)
        by_slope, by_intercept = gradient.tolist()
        (xx, x), (_, one) = hessian.tolist()
        determinant = xx * one - x * x
        if not (loss < last_loss and determinant > 1e-4 * xx * one):
            break
        slope_step = (x * by_intercept - one * by_slope) / determinant
        intercept_step = (x * by_slope - xx * by_intercept) / determinant
        slope, intercept = slope + slope_step, intercept + intercept_step
        last_loss = loss
        if -(by_slope * slope_step + by_intercept * intercept_step) <= 1e-10 * loss:
            return slope, intercept
    return None


def fit_intercept(logits: Column) -> Line:
    """Return the maximum-likelihood intercept, with the slope held at 1."""
    _require_both_outcomes(logits, "intercept")
    scores, events, weights = logits

    def objective(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        coef = np.array([1.0, point[0]])
        loss, gradient, hessian = logistic_pass(scores[None], events, weights, coef)
        return loss, gradient[1:], hessian[1:, 1:]

    observed = _log_odds(weighted_mean(events, weights))
    start = observed - _log_odds(weighted_mean(sigmoid(scores), weights))
    fit = minimize_newton(objective, np.array([start]))
    warn_unless_converged(fit.converged, "the calibration intercept")
    return Line(float(fit.point[0]), 1.0)


def _log_odds(rate: float) -> float:
    return math.log(max(rate, 1e-300) / max(1 - rate, 1e-16))


def has_both(events: np.ndarray) -> bool:
    """Tell whether some rows are events and some are not."""
    return 0 < int(np.count_nonzero(events)) < len(events)


def _require_both_outcomes(logits: Column, what: str) -> None:
    if not has_both(logits.events):
        raise UndefinedError(
            "Undefined: the rows whose prediction is not exactly 0 or 1 all have the "
            "same outcome.",
            f"The calibration {what} is undefined: in y_true the event happens in "
            f"{'all' if logits.events[0] else 'none'} of the {len(logits.events)} rows "
            "used. Pass rows of both classes.",
        )
