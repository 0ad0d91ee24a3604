"""Tracks the centre and the scale of a stream of residuals, and its miss rate.

The half-width is a scale times a multiplier. The scale makes intervals sharp, and
proves nothing. The multiplier gives the coverage: it rises by a fixed step for each
miss beyond the allowed share, and cannot rise far without covering everything. So the
misses in excess stay bounded, as in Angelopoulos, Candes and Tibshirani (2023).
"""

import math
from collections import deque
from typing import NamedTuple

import numpy as np

# Moving averages at these rates are blended, with weights from their recent losses.
# At rate 0 the centre is the model's prediction.
_CENTRE_RATES = np.array([0, 0.003, 0.01, 0.03, 0.1, 0.3])
_SCALE_RATES = np.array([0.002, 0.008, 0.02, 0.1])
# Added to each one's loss, so that a fast average needs evidence.
_CENTRE_PENALTIES, _SCALE_PENALTIES = 5.0 * (_CENTRE_RATES > 0), np.array([0, 0, 1, 4])
_DISCOUNT = 0.995  # of the past losses, at each row
# A faster centre would score well, and yet be stale after an unknown delay.
_FASTEST_IF_DELAY_UNKNOWN = 0.01
_LARGEST_STEP = 6.0  # in scales, so that one wild outcome moves little
_LEAST_SCALE = 1e-6  # of the first
# Up to here the multiplier grows in line with the misses, and then ever faster.
_LINEAR_RANGE = 10.0


class State(NamedTuple):
    """What is known after some rows."""

    centres: np.ndarray
    scales: np.ndarray
    centre: float
    scale: float
    half_width: float


class Tracker:
    """The last ``delay + 1`` states, of which the oldest is judged next."""

    def __init__(
        self,
        residuals: np.ndarray,
        half_width: float,
        miss_rate: float,
        delay: int | None,
    ) -> None:
        # The cap keeps a wild residual from setting the scale for long.
        sizes = np.abs(residuals)
        scale = float(sizes.clip(max=3 * np.quantile(sizes, 0.95) or np.inf).mean())
        scale = scale or 1e-9
        self._least_scale, self._miss_rate = _LEAST_SCALE * scale, miss_rate
        self._multiplier = _LINEAR_RANGE * math.asinh(
            half_width / scale / _LINEAR_RANGE
        )
        is_barred = (delay is None) & (_CENTRE_RATES > _FASTEST_IF_DELAY_UNKNOWN)
        self._centre_losses = np.where(is_barred, np.inf, 0.0)
        self._scale_losses = np.zeros(len(_SCALE_RATES))
        first = np.zeros(len(_CENTRE_RATES)), np.full(len(_SCALE_RATES), scale)
        self.states = deque([State(*first, 0.0, scale, half_width)], (delay or 0) + 1)

    def learn(self, residuals: np.ndarray, missed: np.ndarray, rate: float) -> None:
        """Take rows whose intervals were all given together."""
        assert self.states.maxlen is not None
        issued, now = self.states[0], self.states[-1]
        # Feedback that comes late must be gentler, or the widths would swing.
        step = rate / (1 + rate * (len(residuals) + self.states.maxlen - 2) / 4)
        for residual, miss in zip(residuals.tolist(), missed.tolist(), strict=True):
            self._add_losses(issued, residual)
            moved = self._multiplier + step * (miss - self._miss_rate)
            self._multiplier = min(max(moved, 0.0), 100 * _LINEAR_RANGE)
            self.states.append(now := self._next(now, residual, issued.centre))

    def _add_losses(self, issued: State, residual: float) -> None:
        """Add each average's Laplace log loss, as it stood at the prediction."""
        errors = np.abs(residual - issued.centres) / self.states[-1].scale
        self._centre_losses *= _DISCOUNT
        self._centre_losses += (errors - errors[0]).clip(-_LARGEST_STEP, _LARGEST_STEP)
        error = min(abs(residual - issued.centre), _LARGEST_STEP * issued.scale)
        self._scale_losses *= _DISCOUNT
        self._scale_losses += np.log(issued.scales) + error / issued.scales

    def _next(self, now: State, residual: float, issued_centre: float) -> State:
        reach = _LARGEST_STEP * float(now.scales.max())
        errors = np.minimum(np.maximum(residual - now.centres, -reach), reach)
        centres = now.centres + _CENTRE_RATES * errors
        error = max(min(abs(residual - issued_centre), reach), self._least_scale)
        scales = now.scales + _SCALE_RATES * (error - now.scales)
        centre = _blend(centres, self._centre_losses + _CENTRE_PENALTIES)
        scale = _blend(scales, self._scale_losses + _SCALE_PENALTIES)
        multiplier = _LINEAR_RANGE * math.sinh(self._multiplier / _LINEAR_RANGE)
        return State(centres, scales, centre, scale, scale * multiplier)


def _blend(values: np.ndarray, losses: np.ndarray) -> float:
    weights = np.exp(losses.min() - losses)
    return float(weights @ values / weights.sum())
