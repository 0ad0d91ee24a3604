"""Proper scores of probabilities."""

import numpy as np

from skcalib._inference._influence import Term, mean_term
from skcalib._inference._intervals import UndefinedError
from skcalib._inference._wording import count
from skcalib._inputs._predictions import Predictions, proba_of_label
from skcalib._measures._brier_parts import brier_parts, decompose_score
from skcalib._measures._line_fit import ONE_OUTCOME
from skcalib._measures._measure import Measure, mean_measure


def _brier(rows: Predictions) -> Term:
    """Return the Brier score; that of many classes is their sum, as in scikit-learn."""
    own = proba_of_label(rows.proba, rows.codes)
    if rows.proba.ndim == 1:
        return mean_term(np.square(1 - own), rows.weights, 0.0, 1.0)
    squares = np.einsum("ij,ij->i", rows.proba, rows.proba, dtype=np.float64)
    return mean_term(np.maximum(squares - 2 * own + 1, 0), rows.weights, 0.0, 2.0)


def scaled_brier(rows: Predictions) -> Term:
    """Return the share of the prevalence's Brier score that the model removes."""
    _, events, weights = rows.judged()
    own, rate = _brier(rows), mean_term(events, weights)
    if (null := rate.value * (1 - rate.value)) < 1e-150:
        raise UndefinedError(
            ONE_OUTCOME,
            "The rows that weigh anything have one class only, which their prevalence "
            "predicts without error.",
        )
    influence = own.value / null * (1 - 2 * rate.value) * rate.influence - own.influence
    return Term(1 - own.value / null, influence / null, most=1.0)


def _log_losses(rows: Predictions) -> np.ndarray:
    """Return them unclipped: a floor would decide their mean."""
    own = proba_of_label(rows.proba, rows.codes)
    if n_impossible := int(np.count_nonzero(own == 0)):
        raise UndefinedError(
            f"Infinite: in {count(n_impossible, 'row')}, what happened had been given "
            "a probability of 0."
        )
    return 0 - np.log(own)


def _part(position: int, part: str, meaning: str) -> Measure:
    def value(rows: Predictions) -> float:
        return sum(decompose_score(c, "brier")[position] for c in rows.class_columns())

    return Measure(
        *(f"brier_{part}", f"{part.capitalize()} part", value),
        interval=lambda assessment: assessment.shared(brier_parts)[part],
        aspect="overall",
        meaning=meaning,
    )


DEFINED = [
    Measure(
        *("brier_score_loss", "Brier score", lambda rows: _brier(rows).value, _brier),
        better="lower",
        aspect="overall",
        meaning="Mean squared error; lower is better",
        in_sklearn="brier_score",
    ),
    Measure(
        *("scaled_brier_score", "Scaled Brier score"),
        *(lambda rows: scaled_brier(rows).value, scaled_brier),
        tasks=("binary",),
        better="higher",
        aspect="overall",
        meaning="1 is perfect; 0 is no better than the prevalence",
    ),
    _part(1, "miscalibration", "Adds to the Brier score"),
    _part(2, "discrimination", "Subtracts from it"),
    _part(3, "uncertainty", "Brier score of predicting the prevalence for all"),
    mean_measure(
        *("log_loss", "Log loss", _log_losses, 0.0),
        better="lower",
        aspect="overall",
        meaning="Lower is better; punishes confident misses",
        in_sklearn="log_loss",
    ),
]
