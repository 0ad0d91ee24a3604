"""A logistic line through the neighbours of each point of a curve."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

# Precisions of the priors, which keep a line finite where one outcome is missing.
_HEIGHT_PRIOR, _SLOPE_PRIOR = 0.01, 1.0
_MOST_STEPS = 60
_PENALTY = 3.0  # above Akaike's 2, which often follows noise


class LocalLines(NamedTuple):
    """What each point's line adds to the plain mean under its kernel, in log-odds."""

    offset: np.ndarray  # from that mean to the line's height at the point
    variance: np.ndarray
    effects: np.ndarray  # of each cell's noise on that height, in units of the noise
    misfit: float  # the deviance of all heights, with a penalty on their freedom


def fit_local_lines(
    logits: np.ndarray, rates: np.ndarray, kernel: np.ndarray, n_rows: np.ndarray
) -> LocalLines:
    """Fit the cells' event rates on their logits, under each row of the kernel.

    ``n_rows`` are the independent rows that each cell is worth.
    """
    distance, weight = logits - logits[:, None], kernel * n_rows
    reach = np.abs(distance * (kernel > 1e-3)).max(axis=1)
    # Each line as its difference from the diagonal.
    height, slope = np.zeros((2, len(logits)))
    for _ in range(_MOST_STEPS):
        fitted = expit(logits + height[:, None] + slope[:, None] * distance)
        noise, residual = fitted * (1 - fitted), weight * (rates - fitted)
        information = weight * noise
        level = information.sum(axis=1) + _HEIGHT_PRIOR
        center = (information * distance).sum(axis=1) / level
        spread = (information * distance**2).sum(axis=1) - level * center**2
        spread += _SLOPE_PRIOR
        up = residual.sum(axis=1) - _HEIGHT_PRIOR * height
        turn = (residual * distance).sum(axis=1) - _SLOPE_PRIOR * slope - center * up
        turn /= spread
        up = up / level - center * turn
        if (longest := np.abs(up) + np.abs(turn) * reach + 1e-12).max() < 1e-3:
            break
        # A step that grows as the logarithm of Newton's cannot overshoot far.
        damping = np.log1p(longest) / longest
        height, slope = height + damping * up, slope + damping * turn

    mean = ((weight * fitted).sum(axis=1) / weight.sum(axis=1)).clip(1e-15, 1 - 1e-15)
    on_mean = kernel * np.sqrt(n_rows * noise) / level[:, None]
    tilt = (center / spread)[:, None] * (center[:, None] - distance)
    effects = on_mean * (1 + level[:, None] * tilt)
    variance = np.maximum((effects**2 - on_mean**2).sum(axis=1), 0)
    variance += _SLOPE_PRIOR * (center / spread) ** 2
    heights = logits + height
    deviance = 2 * n_rows @ (np.logaddexp(0, heights) - rates * heights)
    freedom = effects.diagonal() @ np.sqrt(n_rows * noise.diagonal())
    misfit = float(deviance + _PENALTY * freedom)
    return LocalLines(heights - logit(mean), variance, effects, misfit)
