"""The inverse temperature, or slope, that minimizes the log loss."""

import math
from collections.abc import Callable
from dataclasses import replace

import numpy as np

from skcalib._inputs._probabilities import ORDINARY_LOGITS
from skcalib._inputs._scores import Sample, Scores
from skcalib._inputs._weights import take_rows, tempered, total_weight
from skcalib._kernels._logistic import logistic_pass
from skcalib._kernels._softmax import temperature_pass
from skcalib._numerics._logistic import FAINTEST_RANGE
from skcalib._numerics._masks import least_slope, mask_depth, warn_of_contradicted
from skcalib._numerics._newton import (
    MAX_STEPS,
    warm_start_rows,
    warn_unless_converged,
)

# The derivatives of the mean loss at a slope, from the first up.
Derivatives = Callable[[float], list[float]]

# Relative errors of the slope. On a large input, more digits would cost another pass.
_TOLERANCE = 1e-12
_LARGE_INPUT_TOLERANCE = 1e-7
_WARM_START_TOLERANCE = 1e-4
# When every row is right, the fit acts as if this share of the labels were random.
_LABEL_NOISE = 1e-6
# When the scores carry no information, the logits shrink to this spread.
_FLAT_SPREAD = 1e-6
# A slope that makes all logits equal, except that masked ones stay masked.
_ALMOST_0 = 1e-290
_LEAST_VARIANCE = 1e-100
_LEAST_SLOPE = 1e-307  # so that the temperature is finite


def fit_inverse_temperature(sample: Sample, clip: float) -> float:
    """Return the positive, finite slope. Probabilities are floored at ``clip``."""
    scores = sample.scores
    if scores.is_binary:
        scores = Scores(next(scores.log_odds(clip)), is_logit=True)
    unit, depth = 1.0, math.inf
    if not ORDINARY_LOGITS[0] < sample.scores.reach < ORDINARY_LOGITS[1]:
        sample, unit, depth = _rescaled(replace(sample, scores=scores))
        scores = sample.scores
    slope, converged = _fit(scores, sample.codes, tempered(sample.weights), clip)
    warn_unless_converged(converged, "the temperature")
    return max(slope / unit, least_slope(depth), _LEAST_SLOPE)


def _rescaled(sample: Sample) -> tuple[Sample, float, float]:
    """Return logits of ordinary size, their unit, and the depth of any mask."""
    values = sample.scores.values.astype(np.float64)
    if values.ndim == 2:
        values -= values.max(axis=1, keepdims=True)
    depths = np.abs(values)
    depth = mask_depth(depths)
    masked = depths >= depth
    unit = max(float(depths.max(where=~masked, initial=0)), FAINTEST_RANGE)
    if values.ndim == 2:
        wrong = left_out = masked[np.arange(len(sample)), sample.codes]
    else:
        wrong, left_out = masked & ((values > 0) != sample.codes), masked
    if left_out.all():  # so these are no masks
        masked[:], left_out[:], wrong[:] = False, False, False
        unit, depth = float(depths.max()), math.inf
    warn_of_contradicted(int(wrong.sum()))
    unit = unit if depths.any() else 1.0
    values = np.divide(values, unit, out=np.full_like(values, -1e300), where=~masked)
    sample = replace(sample, scores=Scores(values, is_logit=True))
    return sample.take(np.flatnonzero(~left_out)), unit, depth


def _fit(
    scores: Scores,
    codes: np.ndarray,
    weights: np.ndarray | None,
    clip: float,
    tolerance: float = _TOLERANCE,
) -> tuple[float, bool]:
    total = total_weight(weights, len(codes))

    def derivatives(slope: float) -> list[float]:
        if scores.is_binary:
            _, gradient, hessian = logistic_pass(
                scores.values[np.newaxis], codes, weights, np.array([slope, 0.0])
            )
            return [float(gradient[0] / total), float(hessian[0, 0] / total)]
        floor = 0 if scores.is_logit else clip
        series = temperature_pass(scores.values, codes, weights, slope, floor)
        return (series[1:] / total).tolist()

    start = 1.0
    if rows := warm_start_rows(len(codes), scores.values[0].size):
        few = scores.take(rows), codes[rows].copy(), take_rows(weights, rows)
        start, _ = _fit(*few, clip, _WARM_START_TOLERANCE)
        tolerance = max(tolerance, _LARGE_INPUT_TOLERANCE)
    penalty = 0.0
    if _is_separated(scores, codes):
        penalty = -_LABEL_NOISE * derivatives(_ALMOST_0)[0]
    return _find_root(derivatives, start, penalty, tolerance)


def _is_separated(scores: Scores, codes: np.ndarray) -> bool:
    """Tell whether no class outscores the true one, so that the loss has no minimum."""
    if len(codes) > 1_000 and not _is_separated(
        scores.take(slice(1_000)), codes[:1_000]
    ):
        return False
    values = scores.values
    if scores.is_binary:
        return bool(np.where(codes, values >= 0, values <= 0).all())
    return bool((values[np.arange(len(codes)), codes] == values.max(axis=1)).all())


def _find_root(
    derivatives: Derivatives, slope: float, penalty: float, tolerance: float
) -> tuple[float, bool]:
    """Solve gradient + penalty = 0 by Newton steps inside a shrinking bracket."""
    low, high = 0.0, math.inf
    reach = 4.0  # how far a step may go while the bracket is open; it grows with use
    tried_zero = False
    for _ in range(MAX_STEPS):
        gradient, curvature, *higher = derivatives(slope)
        gradient += penalty
        if gradient == 0:
            return slope, True
        low, high = (slope, high) if gradient < 0 else (low, slope)
        step = -gradient / max(curvature, abs(gradient) / slope * 1e-12)
        order = 2
        if higher and abs(step) < slope / 5:
            refined = _taylor_root(step, curvature, higher)
            if abs(refined - step) <= abs(step) / 2:
                step, order = refined, 2 + len(higher)
        if abs(step / slope) ** order <= tolerance:
            return slope + step, True
        if low == 0 and slope + step <= slope / reach and not tried_zero:
            tried_zero = True
            at_zero, variance = derivatives(_ALMOST_0)[:2]
            flat = _FLAT_SPREAD / math.sqrt(max(variance, _LEAST_VARIANCE))
            if at_zero + penalty + variance * flat >= 0:
                return flat, True
        if max(low, slope / reach) < slope + step < min(high, slope * reach):
            slope += step
        elif low > 0 and high < math.inf:
            slope = math.sqrt(low) * math.sqrt(high)
        else:
            slope = slope * reach if gradient < 0 else slope / reach
            reach = min(reach * 2, 1e6)
    return slope, False


def _taylor_root(newton_step: float, curvature: float, higher: list[float]) -> float:
    """Return where the gradient's Taylor series is zero, by fixed-point iteration."""
    step = newton_step
    for _ in range(20):
        bend = sum(
            derivative * step**power / math.factorial(power)
            for power, derivative in enumerate(higher, start=2)
        )
        step = newton_step - bend / curvature
        if not abs(step) <= 2 * abs(newton_step):
            break
    return step
