"""Weights that follow the outcome, as in a case-control sample.

If an event weighs r times as much as a like row without one, then the sample's odds
are the population's over r. On that scale the events are plain binomial again, so the
variance is known even where no event was sampled.
"""

import math
from typing import Any

import numpy as np

from skcalib._inputs._predictions import Column

_MOST_LOG_ODDS = 14.0


def bounded_logit(proba: np.ndarray) -> np.ndarray:
    """Return log-odds that stay finite at 0 and 1."""
    with np.errstate(divide="ignore"):
        odds = proba / np.subtract(1, proba, dtype=np.float64)
        return np.log(odds).clip(-_MOST_LOG_ODDS, _MOST_LOG_ODDS)


def event_weight(column: Column) -> float:
    """Return r, from a regression of the log weights on the outcome and the score.

    It is 1 unless the weights differ by more than two standard errors.
    """
    scores, events, weights = column
    if weights is None or column.inflation is not None:  # which holds their effect
        return 1.0
    logs, marks = np.log(weights), events - events.mean()
    span = min(float(np.ptp(logs)), _MOST_LOG_ODDS)
    logs, logits = logs - logs.mean(), bounded_logit(scores)
    if np.ptp(logits) > 1e-9:
        logits -= logits.mean()
        logits /= math.sqrt(logits @ logits)
        logs, marks = logs - logits * (logits @ logs), marks - logits * (logits @ marks)
    if (spread := float(marks @ marks)) < 1e-9:
        return 1.0
    effect = float(marks @ logs) / spread
    logs -= effect * marks
    noise = float(logs @ logs) / max(len(logs) - 3, 1) / spread
    if effect**2 <= 4 * noise:
        return 1.0
    # Where the scores nearly separate the outcomes, the regression extrapolates.
    return math.exp(np.clip(effect - 4 * noise / effect, -span, span))


def size_trend(column: Column, groups: np.ndarray) -> float:
    """Return the z-score of the trend of the groups' gaps in their log sizes.

    Sizes that follow the outcome act as such weights. A few large groups then hold
    much of one outcome, and a sample that lacks them understates the variance just
    when it is furthest off.
    """
    sizes, residuals = np.bincount(groups), column.events - column.scores
    weights = np.ones(len(groups)) if column.weights is None else column.weights
    gaps = np.bincount(groups, weights * residuals) / np.bincount(groups, weights)
    logs, gaps = (one - sizes @ one / len(groups) for one in (np.log(sizes), gaps))
    scale = float(sizes @ logs**2) * float(sizes @ gaps**2) / max(len(sizes) - 1, 1)
    return float(sizes @ (logs * gaps)) / math.sqrt(scale) if scale > 1e-20 else 0.0


def without_event_weight(column: Column, r: float) -> Column:
    """Return the column with each row weighing what it would without its event."""
    if r == 1:
        return column
    weights = 1.0 if column.weights is None else column.weights
    return column._replace(weights=weights / np.where(column.events, r, 1.0))


def scale_odds(rate: Any, factor: Any) -> Any:
    """Return the rate whose odds are this many times greater."""
    return rate * factor / (rate * factor + (1 - rate))
