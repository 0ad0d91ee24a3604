"""The mean of three curves that never decrease: Platt, beta and isotonic."""

from typing import NamedTuple, Self

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._kernels._bins import interpolate
from skcalib._kernels._logistic import sigmoid
from skcalib._numerics._binning import summarize_bins
from skcalib._numerics._isotonic import fit_isotonic
from skcalib._numerics._logistic import fit_platt
from skcalib.recalibration._fitting._beta import beta_curve, constant_log_odds, fit_beta


class Blend(NamedTuple):
    """The three curves' parameters. The isotonic one acts on Platt's output."""

    platt: np.ndarray
    beta: np.ndarray
    knots: np.ndarray
    values: np.ndarray

    @classmethod
    def fit(cls, column: Column) -> Self:
        """Fit all three to float64 logits."""
        platt = fit_rising_platt(column)
        scaled = column._replace(scores=sigmoid(column.scores, *platt))
        # A line through the middle of each block has no steps, and reaches 0 or 1 only
        # where the block's rate does. Beyond the blocks it heads for (0, 0) and (1, 1).
        blocks = summarize_bins(scaled, fit_isotonic(scaled).last[:-1])
        knots = np.concatenate(([0], blocks.mean_score, [1]))
        values = np.concatenate(([0], blocks.event_rate.clip(0, 1), [1]))
        distinct = np.append(True, knots[1:] > knots[:-1])
        return cls(
            np.array(platt),
            np.array(fit_beta(column)),
            knots[distinct],
            np.maximum.accumulate(values[distinct]),
        )

    def __call__(self, logits: np.ndarray) -> np.ndarray:
        """Return the mean of the three probabilities."""
        scaled = sigmoid(logits, *self.platt)
        isotonic = interpolate(scaled, self.knots, self.values)
        return (scaled + beta_curve(logits, *self.beta) + isotonic) / 3


def fit_rising_platt(column: Column) -> tuple[float, float]:
    """Return Platt's slope and intercept, with a slope that is not negative."""
    slope, intercept = fit_platt(column)
    return (slope, intercept) if slope >= 0 else (0.0, constant_log_odds(column))
