"""Each recalibrator's map as an ONNX graph. The manual states the same formulas."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from skcalib import recalibration as r
from skcalib.export._functions import (
    against_rest,
    finder,
    interpolate,
    logit,
    mix,
    normalized,
    sigmoid,
    softmax,
)
from skcalib.export._graph import Tensor

# The relative error of computed scores. Tied scores lie exactly on a bin's edge, so it
# is moved up by as much.
ROUNDING = {np.float64: 1e-12, np.float32: 2e-6}


@dataclass(frozen=True)
class GraphScores:
    """One column for the positive one of two classes, else one for each class."""

    values: Tensor
    n_columns: int
    is_logit: bool
    rounding: float  # of what is computed from them
    is_exact: bool  # whether they are the very numbers that Python would see

    def proba(self) -> Tensor:
        """Return the scores as probabilities."""
        if not self.is_logit:
            return self.values
        return sigmoid(self.values) if self.n_columns == 1 else softmax(self.values)

    def columns(self) -> Tensor:
        """Return each class's probability or log-odds against the rest."""
        if self.is_logit and self.n_columns > 1:
            return against_rest(self.values, self.n_columns)
        return self.values

    def log_odds(self, clip: float) -> Tensor:
        """Return the columns as log-odds; only probabilities are clipped."""
        return self.columns() if self.is_logit else logit(self.values, clip)

    def logits(self, clip: float) -> Tensor:
        """Return the logits of more than two classes."""
        return self.values if self.is_logit else self.values.at_least(clip).log()

    def centered(self, clip: float) -> Tensor:
        """Return the logits less their row's mean."""
        logits = self.logits(clip)
        return logits - logits.row_sum() / self.n_columns

    def of_proba(self, proba: Tensor) -> "GraphScores":
        """Return other probabilities of the same classes."""
        return replace(self, values=proba, is_logit=False)


def check_convertible(recalibrator: Any) -> None:
    """Raise a TypeError unless a fitted recalibrator has a formula."""
    if type(recalibrator) not in _FORMULAS:
        names = ", ".join(sorted(kind.__name__ for kind in _FORMULAS))
        raise TypeError(
            f"to_onnx cannot convert a {type(recalibrator).__name__}. It takes "
            f"{names}, and a RecalibratedClassifier with one of them and no subgroups."
        )
    if hasattr(recalibrator, "scaler_"):
        check_convertible(recalibrator.scaler_)


def calibrated(fitted: Any, x: Tensor, rounding: float, is_exact: bool) -> Tensor:
    """Return ``fitted.predict_proba(x)``."""
    is_logit, positive = fitted.input_type == "logit", fitted._positive
    x = x.clip(-1e300, 1e300) if is_logit else x.clip(0, 1)
    # A missing score must not be put into a bin.
    nan_or_zero = (x - x).row_sum()
    if fitted.n_features_in_ == 2:
        own = x.columns([positive])
        x = own - x.columns([1 - positive]) if is_logit else own
    if fitted._lift:
        half = fitted._lift // 2  # the whole factor may be too large for a float
        x = (x * 2.0**half * 2.0 ** (fitted._lift - half)).clip(-1e300, 1e300)
    n_columns = 1 if len(fitted.classes_) == 2 else len(fitted.classes_)
    proba = _calibrate(fitted, GraphScores(x, n_columns, is_logit, rounding, is_exact))
    if n_columns == 1:
        proba = (1 - proba).beside(proba) if positive else proba.beside(1 - proba)
    return proba + nan_or_zero


def _calibrate(fitted: Any, scores: GraphScores) -> Tensor:
    columns = _FORMULAS[type(fitted)](fitted, scores)
    if scores.n_columns == 1 or not getattr(fitted, "normalize", True):
        return columns
    return normalized((columns.row_sum() > 0).choose(columns, 1))


def _platt(fitted: Any, scores: GraphScores) -> Tensor:
    return sigmoid(scores.log_odds(fitted.clip) * fitted.slope_ + fitted.intercept_)


def _beta_curve(z: Tensor, a: Any, b: Any, c: Any) -> Tensor:
    rest = ((-abs(z)).exp() + 1).log()
    # With a = b the last term is 0, however steep the curve.
    return sigmoid(z.at_most(0) * a + z.at_least(0) * b + c + rest * (b - a))


def _beta(fitted: Any, scores: GraphScores) -> Tensor:
    z = scores.log_odds(fitted.clip)
    return _beta_curve(z, fitted.a_, fitted.b_, fitted.intercept_)


def _temperature(fitted: Any, scores: GraphScores) -> Tensor:
    slope = 1 / fitted.temperature_
    if scores.n_columns == 1:
        return sigmoid(scores.log_odds(fitted.clip) * slope)
    return softmax(scores.logits(fitted.clip), slope)


def _affine(fitted: Any, scores: GraphScores) -> Tensor:
    coef, bias = fitted.coef_, fitted.intercept_
    if scores.n_columns == 1:
        return sigmoid(scores.log_odds(fitted.clip_) * coef.item() + bias)
    z = scores.logits(fitted.clip_)
    depth = max(4096, 745 * fitted.temperature_) if scores.is_logit else np.inf
    kept = (z.row_max() - z < depth).cast()
    z = (z - (z * kept).row_sum() / kept.row_sum()) * kept
    proba = softmax((z * coef if coef.ndim == 1 else z @ coef.T) + bias)
    return proba.at_least(np.finfo(float).tiny) * kept


def _isotonic(fitted: Any, scores: GraphScores) -> Tensor:
    return interpolate(scores.columns(), fitted.knots_, fitted.values_)


def _bins(fitted: Any, x: Tensor, rounding: float, least: float) -> Tensor:
    edges = []
    for own in fitted.bin_edges_:
        room = np.diff(own, append=np.inf) / 2
        edges.append(own + np.minimum(rounding * np.maximum(abs(own), least), room))
    return finder(x, edges)(fitted.bin_values_)


def _histogram(fitted: Any, scores: GraphScores) -> Tensor:
    is_exact = scores.is_exact and (scores.n_columns == 1 or not scores.is_logit)
    rounding = 0 if is_exact else scores.rounding
    return _bins(fitted, scores.columns(), rounding, least=scores.is_logit)


def _scaling_binning(fitted: Any, scores: GraphScores) -> Tensor:
    scaler = fitted.scaler_
    # Only these two hand over their columns before the rows are normalized.
    is_raw = type(scaler) in (r.PlattScaling, r.BetaCalibration)
    scaled = (_FORMULAS[type(scaler)] if is_raw else _calibrate)(scaler, scores)
    is_double = scores.is_exact and scores.n_columns == 1
    return _bins(fitted, scaled, 1e-12 if is_double else 2 * scores.rounding, least=0)


def _auto(fitted: Any, scores: GraphScores) -> Tensor:
    added = fitted.smoothing_
    added = np.zeros(len(fitted.classes_)) if added is None else added
    if scores.n_columns == 1:
        proba = mix(scores.proba(), _blend(fitted, scores), fitted.share_)
        return proba * (1 - added.sum()) + added[fitted._positive]
    before = normalized(scores.proba())
    floored = scores.of_proba(scores.proba()) if fitted.clip_ else scores
    scaled = softmax(floored.logits(fitted.clip_), 1 / fitted.temperature_)
    proba = mix(before, scaled, fitted.share_)
    if fitted.bias_.any() or fitted.matrix_ is not None:
        z = scores.of_proba(proba * (1 - added.sum()) + added).centered(1e-37)
        mapped = z * fitted.slope_ + fitted.bias_
        if fitted.matrix_ is not None:
            mapped = mapped + z @ fitted.matrix_
        proba = mix(proba, softmax(mapped), fitted.matrix_share_)
    return proba * (1 - added.sum()) + added


def _blend(fitted: Any, scores: GraphScores) -> Tensor:
    z, floor = scores.log_odds(fitted.clip_), fitted.clip_
    if scores.is_logit and floor:
        z = z.clip(np.log(floor / (1 - floor)), np.log((1 - floor) / floor))
    line = z * fitted.platt_[0] + fitted.platt_[1]
    platt = sigmoid(line)
    smooth = (platt + _beta_curve(z, *fitted.beta_)) / 2
    if fitted.plateaus_ is not None:
        slope, intercept, low, high = fitted.plateaus_
        level = sigmoid(line.clip(-30, 30) * slope + intercept) * (high - low) + low
        smooth = mix(smooth, level, fitted.plateau_weight_)
    return (smooth * 2 + interpolate(platt, [fitted.knots_], [fitted.values_])) / 3


# Each gives the classes' new probabilities, before the rows are normalized.
_FORMULAS: dict[type, Callable[[Any, GraphScores], Tensor]] = {
    r.AutoRecalibrator: _auto,
    r.BetaCalibration: _beta,
    r.HistogramBinning: _histogram,
    r.IsotonicCalibration: _isotonic,
    r.MatrixScaling: _affine,
    r.PlattScaling: _platt,
    r.ScalingBinning: _scaling_binning,
    r.TemperatureScaling: _temperature,
    r.VectorScaling: _affine,
}
