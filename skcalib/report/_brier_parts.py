"""The parts of the Brier score, with intervals that allow for the isotonic fit.

Miscalibration and discrimination are what the best rising curve gains over the
predictions and over the prevalence. A curve fitted on all rows gains too much on them,
and one fitted on other rows too little, so each gives one end of the interval.
"""

import numpy as np

from skcalib._inputs._predictions import Column, Predictions
from skcalib._inputs._weights import take_rows
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._influence import Term, mean_term
from skcalib._numerics._isotonic import block_corners, fit_isotonic
from skcalib.report._class_terms import class_columns
from skcalib.report._intervals import Design
from skcalib.report._summary import Estimate, Measures


def brier_parts(rows: Predictions, design: Design, folds: np.ndarray) -> Measures:
    """Return the three parts; for many classes, their sums over the classes."""
    own, fitted, held_out, constant = np.zeros((4, len(rows.codes)))
    for column in class_columns(rows):
        scores, events, weights = column
        own += np.square(np.subtract(events, scores, dtype=np.float64))
        fitted += np.square(events - _isotonic(column, scores))
        constant += np.square(events - weighted_mean(events, weights))
        if not design.obstacle:
            held_out += np.square(events - _cross_fitted(column, folds))

    def gain_over(losses: np.ndarray) -> Estimate:
        best = mean_term(losses - fitted, rows.weights)
        value = max(best.value, 0.0)
        if design.obstacle:
            return Estimate(value, reason=design.obstacle)
        fair = mean_term(losses - held_out, rows.weights)
        margins = [design.noise(term).margin(design.tail) for term in (fair, best)]
        low = min(max(fair.value - margins[0], 0.0), value)
        return Estimate(value, low, value + max(margins))

    if rows.kind == "binary":
        uncertainty = _binary_uncertainty(design.share(rows.codes))
    else:
        uncertainty = _impurity(rows, mean_term(constant, rows.weights), design)
    return {
        "brier_miscalibration": gain_over(own),
        "brier_discrimination": gain_over(constant),
        "brier_uncertainty": uncertainty,
    }


def _binary_uncertainty(prevalence: Estimate) -> Estimate:
    """Carry the prevalence's interval over, since its variance vanishes at a half."""
    rates = np.array([prevalence.value, prevalence.low, prevalence.high])
    value, *ends = (rates * (1 - rates)).tolist()
    return Estimate(value, min(ends), max(ends) if prevalence.excludes(0.5) else 0.25)


def _impurity(rows: Predictions, term: Term, design: Design) -> Estimate:
    """Add the second order of the noise, which is all of it for classes of one size."""
    if design.obstacle:
        return Estimate(term.value, reason=design.obstacle)
    shares = (mean_term(rows.codes == k, rows.weights) for k in np.unique(rows.codes))
    squared = sum(design.noise(share).margin(design.tail) ** 2 for share in shares)
    margin, most = design.noise(term).margin(design.tail), 1 - 1 / len(rows.classes)
    high = max(min(term.value + margin, most), term.value)
    return Estimate(term.value, max(term.value - margin - squared, 0.0), high)


def _isotonic(column: Column, at: np.ndarray) -> np.ndarray:
    return np.interp(at, *block_corners(fit_isotonic(column)))


def _cross_fitted(column: Column, folds: np.ndarray) -> np.ndarray:
    scores, events, weights = column
    proba = np.empty(len(scores))
    for fold in np.flatnonzero(np.bincount(folds)):
        test = folds == fold
        train = Column(scores[~test], events[~test], take_rows(weights, ~test))
        proba[test] = _isotonic(train, scores[test])
    return proba
