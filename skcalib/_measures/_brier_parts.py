"""A proper score's split into miscalibration, discrimination and uncertainty.

The first two are what the best rising curve gains over the predictions and over the
prevalence. A curve fitted on all rows gains too much on them, and one fitted on other
rows too little, so each gives one end of the interval.
"""

from typing import Any

import numpy as np
from scipy.special import entr

from skcalib._inference._influence import Term, mean_term
from skcalib._inference._intervals import Design, Estimate
from skcalib._inputs._predictions import Column, Predictions
from skcalib._inputs._weights import take_rows
from skcalib._measures._folds import N_FOLDS, blocks_of
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._isotonic import block_corners, fit_isotonic

SCORES = ("brier", "log_loss")


def row_losses(column: Column, score: str, clip: float = 0.0) -> np.ndarray:
    """Return each row's loss. Unclipped, the log loss of a certain miss is infinite."""
    # The probability of what happened: p for an event, else 1 - p.
    hit = np.subtract(column.scores, 1 - column.events, dtype=np.float64)
    np.abs(hit, out=hit)
    if clip:
        np.clip(hit, clip, 1 - clip, out=hit)
    if score == "brier":
        return np.square(np.subtract(1, hit, out=hit), out=hit)
    with np.errstate(divide="ignore"):
        return np.subtract(0, np.log(hit, out=hit), out=hit)


def decompose_score(
    column: Column, score: str, clip: float = 0.0
) -> tuple[float, float, float, float]:
    """Return the score, its miscalibration, discrimination and uncertainty."""
    own = weighted_mean(row_losses(column, score, clip), column.weights)
    blocks = fit_isotonic(column)
    recalibrated = weighted_mean(_loss_at_rate(blocks.rate, score), blocks.weight)
    base_rate = np.float64(weighted_mean(blocks.rate, blocks.weight))
    constant = float(_loss_at_rate(base_rate, score))
    # Only rounding can make these differences negative.
    return (
        own,
        max(own - recalibrated, 0.0),
        max(constant - recalibrated, 0.0),
        constant,
    )


def _loss_at_rate(rate: np.ndarray | np.float64, score: str) -> np.ndarray:
    """Return the mean loss of rows that are predicted their own event rate."""
    return np.asarray(
        rate * (1 - rate) if score == "brier" else entr(rate) + entr(1 - rate)
    )


def brier_parts(assessment: Any) -> dict[str, Estimate]:
    """Return the Brier score's parts; for many classes, their sums over the classes."""
    rows, design = assessment.rows, assessment.design
    folds = assessment.shared(blocks_of) % N_FOLDS
    own, fitted, held_out, constant = np.zeros((4, len(rows)))
    for column in rows.class_columns():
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
        margins = [design.margin(term) for term in (fair, best)]
        low = min(max(fair.value - margins[0], 0.0), value)
        return Estimate(value, low, value + max(margins))

    if rows.kind == "binary":
        uncertainty = _binary_uncertainty(design.share(rows.codes))
    else:
        uncertainty = _impurity(rows, mean_term(constant, rows.weights), design)
    return {
        "miscalibration": gain_over(own),
        "discrimination": gain_over(constant),
        "uncertainty": uncertainty,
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
    squared = sum(design.margin(share) ** 2 for share in shares)
    margin, most = design.margin(term), 1 - 1 / len(rows.classes)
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
