"""Calibration on the whole: observed over expected, the intercept and the slope."""

import math
import warnings
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcalib._inference._censored_design import CensoredDesign
from skcalib._inference._influence import StandardError, Term, row_shares
from skcalib._inference._intervals import Design, Estimate, UndefinedError
from skcalib._inference._wording import count
from skcalib._inputs._predictions import Column, Predictions
from skcalib._kernels._logistic import sigmoid
from skcalib._kernels._threads import process_lock
from skcalib._measures._line_fit import (
    ONE_OUTCOME,
    fit_intercept,
    fit_slope,
    has_both,
    on_logit_scale,
)
from skcalib._measures._measure import Measure
from skcalib._numerics._averages import weighted_mean

# With fewer of an outcome, the ratio's bounds come from the binomial distribution.
_EVENTS_FOR_NORMAL_RATIO = 10
_TOO_EXTREME = "Undefined: the predictions or weights are too extreme for a stable fit."


def observed_over_expected(column: Column) -> float:
    """Return the events over the sum of their probabilities."""
    expected = weighted_mean(column.scores, column.weights)
    if expected == 0:
        raise UndefinedError(
            "Undefined: every prediction is 0.",
            "y_proba is 0 in every row, so no events are expected and the ratio is "
            "undefined. Use calibration_error, which compares by difference.",
        )
    return weighted_mean(column.events, column.weights) / expected


def _ratio(rows: Predictions) -> Term:
    scores, events, weights = column = rows.judged()
    ratio, shares = observed_over_expected(column), row_shares(weights, len(events))
    residuals = events - np.multiply(scores, ratio, dtype=np.float64)
    shares /= weighted_mean(scores, weights)
    return Term(ratio, residuals * shares, 0.0, leverage=shares * scores)


def _ratio_interval(assessment: Any) -> Estimate:
    design, term = assessment.design, _ratio(assessment.rows)
    column = assessment.rows.judged()
    enough = design.n_rarer(column.happened) >= _EVENTS_FOR_NORMAL_RATIO
    if enough and not design.obstacle:
        return design.interval(term, ideal=1)
    expected = weighted_mean(column.scores, column.weights)
    of_share = design.rate_bounds(column)

    def bounds(tail: float) -> tuple[float, float]:
        low, high = of_share(tail)
        return low / expected, high / expected

    return design.estimate(term.value, bounds, ideal=1)


class FittedLine(NamedTuple):
    """The slope or the intercept, and the rows of finite log-odds behind it."""

    term: Term
    kept: np.ndarray | None
    variance: float  # of the estimate, if the rows are independent and the line is true


def fit_line(rows: Predictions, slope: bool) -> FittedLine:
    """Fit the calibration slope, or the intercept with the slope held at 1."""
    if not has_both((column := rows.judged()).events):
        raise UndefinedError(ONE_OUTCOME)
    logits, kept = on_logit_scale(column, None)
    try:
        strict = warnings.catch_warnings(action="error", category=ConvergenceWarning)
        with process_lock("settings"), strict:
            line = fit_slope(logits) if slope else fit_intercept(logits)
    except ConvergenceWarning:
        raise UndefinedError(_TOO_EXTREME) from None
    scores, events, weights = logits
    fitted = sigmoid(scores, line.slope, line.intercept)
    shares = row_shares(weights, len(events))
    variance = shares * fitted * sigmoid(scores, -line.slope, -line.intercept)
    direction = np.ones(len(events))
    if slope and variance.sum() > 0:
        direction = scores - weighted_mean(scores, variance)
    leverage = variance * direction**2
    information = float(leverage.sum())
    if information < 1e-150:
        raise UndefinedError(_TOO_EXTREME)
    influence, of_rows = both = np.zeros((2, len(rows)))
    both[:, slice(None) if kept is None else kept] = (
        shares * (events - fitted) * direction / information,
        leverage / information,
    )
    value = float(line.slope if slope else line.intercept)
    term = Term(value, influence, leverage=of_rows)
    return FittedLine(term, kept, float(shares @ leverage) / information / information)


def _line_interval(assessment: Any, slope: bool) -> Estimate:
    """Return the slope or the intercept, with the interval of any logistic fit.

    That interval trusts the fit. The intercept's holds the slope at 1, and is too
    narrow where that is false, so it then takes the sandwich instead.
    """
    design, fit, note = assessment.design, fit_line(assessment.rows, slope), None
    if fit.kept is not None:
        n_left_out = count(len(assessment.rows) - len(fit.kept), "prediction")
        note = f"Leaves out {n_left_out} of exactly 0 or 1, for lack of log-odds."
    misfit, error = not slope and assessment.estimate("calibration_slope").firm, None
    is_sandwich = isinstance(design, CensoredDesign) or (
        misfit and design.groups is None
    )
    if not (design.obstacle or is_sandwich):
        error = _line_error(fit, design, n_parameters=1 + slope)
        if not error.value > 0:
            reason = "No interval: the predictions between 0 and 1 vary too little."
            return Estimate(fit.term.value, reason=reason, note=note)
    return replace(design.interval(fit.term, float(slope), error), note=note)


def _line_error(fit: FittedLine, design: Design, n_parameters: int) -> StandardError:
    if design.groups is None and design.weights is None:
        return StandardError(math.sqrt(fit.variance), df=1e9)  # as good as normal
    if design.groups is not None:
        groups = design.groups if fit.kept is None else design.groups[fit.kept]
        if np.count_nonzero(np.bincount(groups)) <= n_parameters:
            return StandardError(0.0, df=0)
    return design.standard_error(fit.term)


_define = partial(Measure, aspect="calibration", decimals=2)
DEFINED = [
    _define(
        *("observed_expected_ratio", "Observed/expected"),
        lambda rows: observed_over_expected(rows.judged()),
        _ratio,
        _ratio_interval,
        ideal=1,
        tested=True,
        meaning="Ideal 1; above 1, predictions are too low",
        short="O/E",
        of_curve=True,
    ),
    _define(
        *("calibration_intercept", "Calibration intercept"),
        lambda rows: fit_intercept(on_logit_scale(rows.judged(), None)[0]).intercept,
        lambda rows: fit_line(rows, slope=False).term,
        partial(_line_interval, slope=False),
        short="Intercept",
        ideal=0,
        meaning="Ideal 0; above 0, predictions are too low",
    ),
    _define(
        *("calibration_slope", "Calibration slope"),
        lambda rows: fit_slope(on_logit_scale(rows.judged(), None)[0]).slope,
        lambda rows: fit_line(rows, slope=True).term,
        partial(_line_interval, slope=True),
        ideal=1,
        tested=True,
        meaning="Ideal 1; below 1, predictions are too extreme",
        short="Slope",
    ),
]
