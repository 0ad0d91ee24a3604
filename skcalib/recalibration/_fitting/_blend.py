"""The mean of three curves that never decrease: Platt, beta and isotonic."""

from typing import NamedTuple, Self

import numpy as np
from scipy.optimize import isotonic_regression

from skcalib._inputs._predictions import Column
from skcalib._inputs._weights import total_weight
from skcalib._kernels._bins import interpolate
from skcalib._kernels._logistic import sigmoid
from skcalib._numerics._binning import summarize_bins
from skcalib._numerics._isotonic import fit_isotonic
from skcalib._numerics._logistic import fit_platt
from skcalib._numerics._masks import split_masked
from skcalib.recalibration._fitting._beta import beta_curve, constant_log_odds, fit_beta
from skcalib.recalibration._fitting._plateaus import (
    fit_plateaus,
    plateau_curve,
    platt_log_odds,
    weight_of_plateaus,
)
from skcalib.recalibration._fitting._shrinkage import mix

# An isotonic block of this many rows moves half of the way from Platt's curve.
_PRIOR_ROWS = 10
# Fewer rows cannot show a plateau, and a smaller weight changes nothing.
_ROWS_FOR_PLATEAUS, _LEAST_WEIGHT = 150, 0.05


class Blend(NamedTuple):
    """The curves' parameters. The isotonic one and the plateaus act on Platt's output.

    As far as the rows show plateaus, their curve replaces Platt's and the beta curve.
    """

    platt: np.ndarray
    beta: np.ndarray
    knots: np.ndarray
    values: np.ndarray
    plateaus: np.ndarray | None = None
    plateau_weight: float = 0.0

    @classmethod
    def fit(cls, column: Column, row_weight: float, plateaus: bool = True) -> Self:
        """Fit the curves to float64 logits. ``row_weight`` is what one row is worth."""
        softened = _with_contrary_rows(column, row_weight)
        platt = fit_rising_platt(softened)
        scaled = column._replace(scores=sigmoid(column.scores, *platt))
        # A line through the middle of each block has no steps. Beyond the blocks it
        # heads for (0, 0) and (1, 1).
        blocks = summarize_bins(scaled, fit_isotonic(scaled).last[:-1])
        size = total_weight(column.weights, len(column.events)) / row_weight
        counts = blocks.mass * size + _PRIOR_ROWS
        shrinkage = (blocks.mean_score - blocks.event_rate) * _PRIOR_ROWS / counts
        rates = isotonic_regression(blocks.event_rate + shrinkage, weights=counts).x
        knots = np.concatenate(([0], blocks.mean_score, [1]))
        values = np.concatenate(([0], rates.clip(0, 1), [1]))
        distinct = np.append(True, knots[1:] > knots[:-1])
        blend = cls(
            np.array(platt),
            np.array(fit_beta(softened)),
            knots[distinct],
            np.maximum.accumulate(values[distinct]),
        )
        if plateaus and size >= _ROWS_FOR_PLATEAUS and platt[0] > 0:
            return blend._with_plateaus(column, row_weight)
        return blend

    def _with_plateaus(self, column: Column, row_weight: float) -> Self:
        logits, events, weights = _weighted(column)
        counts = weights / row_weight
        log_odds = platt_log_odds(logits, self.platt)
        plateaus, gain = fit_plateaus(Column(log_odds, events, counts))
        weight = weight_of_plateaus(gain, counts.sum())
        if weight < _LEAST_WEIGHT:
            return self
        return self._replace(plateaus=plateaus, plateau_weight=weight)

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        """Return the mean of the three probabilities."""
        scaled = sigmoid(logits, *self.platt)
        isotonic = interpolate(scaled, self.knots, self.values)
        smooth = scaled + beta_curve(logits, *self.beta)
        if self.plateaus is not None:
            level = plateau_curve(platt_log_odds(logits, self.platt), self.plateaus)
            smooth = mix(smooth / 2, level, self.plateau_weight) * 2
        return (smooth + isotonic) / 3


def _with_contrary_rows(column: Column, row_weight: float) -> Column:
    """Add a row of the other class at each class's mean logit.

    This acts like Platt's softened targets: a few events at the top make no step.
    """
    is_weighted = column.weights is not None
    logits, events, weights = _weighted(
        parts[0] if (parts := split_masked(column)) else column
    )
    means, contrary, light = [], [], []
    for event in 0, 1:
        if len(own := logits[rows := events == event]):
            shares = weights[rows] / weights[rows].sum()
            # Rounding must not part the new row from equal scores.
            means.append(min(max((own * shares).sum(), own.min()), own.max()))
            contrary.append(1 - event)
            # In a case-control sample, one more case weighs far less than a control.
            peers = weights if rows.all() else weights[~rows]
            light.append(min(row_weight, np.median(peers)) if is_weighted else 1.0)
    logits, events, weights = _weighted(column)
    return Column(
        np.append(logits, means),
        np.append(events, np.array(contrary, np.uint8)),
        np.append(weights, light),
    )


def _weighted(column: Column) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    scores, events, weights = column
    return scores, events, np.ones(len(events)) if weights is None else weights


def fit_rising_platt(column: Column) -> tuple[float, float]:
    """Return Platt's slope and intercept, with a slope that is not negative."""
    slope, intercept = fit_platt(column)
    return (slope, intercept) if slope >= 0 else (0.0, constant_log_odds(column))
