"""A proper score's split into miscalibration, discrimination and uncertainty."""

import numpy as np
from scipy.special import entr

from skcalib._inputs._predictions import Column
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._isotonic import fit_isotonic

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
