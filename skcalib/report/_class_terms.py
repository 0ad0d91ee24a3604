"""A classifier's measures, each with the influence of every row on it."""

import warnings
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from skcalib._inputs._predictions import Column, Predictions
from skcalib._kernels._logistic import sigmoid
from skcalib._numerics._auc import auc_term
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._binned_error import squared_error
from skcalib._numerics._calibration_line import (
    Line,
    NoLineError,
    fit_intercept,
    fit_slope,
    on_logit_scale,
)
from skcalib._numerics._influence import Term, mean_term, row_shares
from skcalib._numerics._share import proba_of_label
from skcalib.report._intervals import Recipe, UndefinedError
from skcalib.report._phrases import count
from skcalib.verification._gaps import cut_column

ONE_OUTCOME = "Undefined: every row has the same outcome."
_TOO_EXTREME = "Undefined: the predictions or weights are too extreme for a stable fit."


def judged_column(rows: Predictions) -> Column:
    """Return the event's probabilities, or for many classes the top label's."""
    return next(rows.columns())


def class_columns(rows: Predictions) -> Iterator[Column]:
    """Yield the columns that a Brier score sums over: one, or one for each class."""
    if rows.kind == "binary":
        return rows.columns()
    return map(rows.class_column, range(len(rows.classes)))


def has_both(events: np.ndarray) -> bool:
    """Tell whether some rows are events and some are not."""
    return 0 < int(np.count_nonzero(events)) < len(events)


def recipes(rows: Predictions, n_bins: int) -> dict[str, Recipe]:
    """Return how to compute each measure by which two models are compared."""
    column = judged_column(rows)
    found: dict[str, Recipe] = {}
    if rows.kind != "binary":
        found["accuracy_score"] = partial(mean_term, column.events, column.weights)
    return found | {
        "roc_auc_score": partial(auc, rows),
        "brier_score_loss": partial(brier, rows),
        "log_loss": partial(log_loss, rows),
        "squared_calibration_error": partial(squared_calibration_error, column, n_bins),
        "observed_expected_ratio": partial(observed_expected, column),
        "calibration_intercept": lambda: fit_line(column, slope=False).term,
        "calibration_slope": lambda: fit_line(column, slope=True).term,
    }


def auc(rows: Predictions) -> Term:
    """Return the AUC, or its mean over the classes that occur."""
    value, influence, n_classes = 0.0, np.zeros(len(rows.codes)), 0
    for column in class_columns(rows):
        if has_both(column.events):
            term = auc_term(column)
            value, n_classes = value + term.value, n_classes + 1
            influence += term.influence
    if not n_classes:
        raise UndefinedError(ONE_OUTCOME)
    return Term(value / n_classes, influence / n_classes, 0.0, 1.0)


def brier(rows: Predictions) -> Term:
    """Return the Brier score; that of many classes is their sum, as in scikit-learn."""
    own = proba_of_label(rows.proba, rows.codes)
    if rows.proba.ndim == 1:
        return mean_term(np.square(1 - own), rows.weights, 0.0, 1.0)
    squares = np.einsum("ij,ij->i", rows.proba, rows.proba, dtype=np.float64)
    return mean_term(np.maximum(squares - 2 * own + 1, 0), rows.weights, 0.0, 2.0)


def log_loss(rows: Predictions) -> Term:
    """Return the log loss, unclipped: a floor would decide its value."""
    own = proba_of_label(rows.proba, rows.codes)
    if n_impossible := int(np.count_nonzero(own == 0)):
        raise UndefinedError(
            f"Infinite: in {count(n_impossible, 'row')}, what happened had been given "
            "a probability of 0."
        )
    return mean_term(0 - np.log(own), rows.weights, 0.0)


def observed_expected(column: Column) -> Term:
    """Return the events over the sum of their probabilities."""
    scores, events, weights = column
    expected = weighted_mean(scores, weights)
    if expected < 1e-200:
        raise UndefinedError("Undefined: every prediction is 0.")
    ratio = weighted_mean(events, weights) / expected
    residuals = events - np.multiply(scores, ratio, dtype=np.float64)
    return Term(ratio, residuals * row_shares(weights, len(events)) / expected, 0.0)


def squared_calibration_error(column: Column, n_bins: int) -> Term:
    """Return the debiased squared error.

    The influences use the observed gaps, noise included, so near zero error they
    overstate the variance instead of vanishing.
    """
    bins, index = cut_column(column, n_bins, "quantile")
    gap = (bins.event_rate - bins.mean_score)[index]
    residuals = np.subtract(column.events, column.scores, dtype=np.float64)
    plug_in = mean_term(gap * (2 * residuals - gap), column.weights)
    return Term(squared_error(bins, debias=True), plug_in.influence)


def net_benefit(column: Column, threshold: float) -> Term:
    """Return the true positives, less the false ones at the threshold's odds."""
    gains = np.where(column.events, 1, -threshold / (1 - threshold))
    return mean_term(gains * is_flagged(column, threshold), column.weights)


def is_flagged(column: Column, threshold: float) -> np.ndarray:
    """Tell which rows reach a threshold, compared in float64 as the metric does."""
    return column.scores.astype(np.float64, copy=False) >= threshold


class FittedLine(NamedTuple):
    """The slope or the intercept, and the rows of finite log-odds behind it."""

    term: Term
    line: Line
    logits: Column
    kept: np.ndarray | None
    leverage: np.ndarray  # each kept row's share of the information on the estimate


def fit_line(column: Column, *, slope: bool) -> FittedLine:
    """Fit the calibration slope, or the intercept with the slope held at 1."""
    if not has_both(column.events):
        raise UndefinedError(ONE_OUTCOME)
    try:
        logits, kept = on_logit_scale(column, None)
    except NoLineError:
        raise UndefinedError(
            "Undefined: every prediction is exactly 0 or 1, which has no log-odds."
        ) from None
    scores, events, weights = logits
    if not has_both(events):
        raise UndefinedError(
            "Undefined: the rows whose prediction is not exactly 0 or 1 all have the "
            "same outcome."
        )
    try:
        with warnings.catch_warnings(action="error", category=ConvergenceWarning):
            line = fit_slope(logits) if slope else fit_intercept(logits)
    except ConvergenceWarning:
        raise UndefinedError(_TOO_EXTREME) from None
    except NoLineError:
        raise UndefinedError(
            "Undefined: the predictions between 0 and 1 are all the same."
            if scores.min() == scores.max()
            else "Infinite: a threshold on the predictions separates the outcomes."
        ) from None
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
    influence = np.zeros(len(column.events))
    influence[slice(None) if kept is None else kept] = (
        shares * (events - fitted) * direction / information
    )
    value = line.slope if slope else line.intercept
    return FittedLine(
        Term(float(value), influence), line, logits, kept, leverage / information
    )
