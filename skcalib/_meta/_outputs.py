"""Bounds and quantiles through containers that transform or divide the target."""

from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._arrays import as_floats
from skcalib._meta._ask import ask
from skcalib._meta._mean_and_std import MissingStdError, mean_and_std, predict_numbers
from skcalib._meta._parts import is_multi_output, library, transforms_target
from skcalib._meta._reach import reach
from skcalib._meta._target_scale import TargetScale

_OPPOSITE = {"lower": "upper", "upper": "lower"}


class Output(NamedTuple):
    """The fitted model of one target, its input, and the transforms around it."""

    model: Any
    X: Any
    scales: tuple[TargetScale, ...] = ()  # outermost first

    @property
    def falls(self) -> bool:
        """Whether a higher prediction of the model means a lower target."""
        return sum(scale.falls for scale in self.scales) % 2 == 1

    @property
    def side(self) -> str:
        """Which ends of its intervals bound the target."""
        side = getattr(self.model, "side", "both")
        return _OPPOSITE.get(side, side) if self.falls else side

    def predict(self, **params: Any) -> np.ndarray:
        """Return the predictions."""
        return self._back(predict_numbers(self.model, self.X, **params))

    def mean_and_std(self, **params: Any) -> tuple[np.ndarray, np.ndarray]:
        """Return the means and the standard deviations."""
        mean, std = mean_and_std(self.model, self.X, **params)
        for scale in self.scales:
            if (mapped := scale.deviations(std)) is None:
                raise MissingStdError(
                    "A standard deviation cannot be mapped back from a target that is "
                    "transformed nonlinearly. Judge its quantiles, as the scorer "
                    '"neg_quantile_crps" does.'
                )
            std = mapped
        return self._back(mean), std

    def intervals(self, **params: Any) -> np.ndarray:
        """Return the intervals, with a last axis for several levels."""
        bounds = ask(self.model, "predict_interval", self.X, **params)
        if not self.scales:
            return bounds
        bounds = np.asarray(bounds, dtype=np.float64)
        # A count that lies on a bound must not be lost to the rounding of exp(log(y)).
        wider = np.stack((_nudged(bounds[:, 0], -8), _nudged(bounds[:, 1], 8)), axis=1)
        wider[bounds == 0] = 0  # which maps exactly, and must not turn negative
        return np.sort(self._back(wider), axis=1)

    def quantiles(self, levels: np.ndarray, **params: Any) -> np.ndarray:
        """Return the model's own quantiles, or else those of its normal errors."""
        if self.falls:
            levels = (1 - levels).round(14)
        if not hasattr(self.model, "predict_quantiles"):
            mean, std = mean_and_std(self.model, self.X, **params)
            return self._back(mean[:, None] + np.outer(std, ndtri(levels)))
        table = ask(self.model, "predict_quantiles", self.X, levels, **params)
        name = f"{type(self.model).__name__}.predict_quantiles(X, quantiles)"
        if type(table) is not np.ndarray or table.dtype != np.float64:
            table = as_floats(table, name).astype(np.float64)
        if table.shape[1:] != levels.shape:
            raise ValueError(
                f"{name} must have a column for each of {len(levels)} quantiles, "
                f"got shape {table.shape}."
            )
        return self._back(table)

    def cdf(self, y: np.ndarray, **params: Any) -> np.ndarray:
        """Return the probability of a target of at most ``y``."""
        for scale in self.scales:
            y = scale.forward(y)
        if not self.falls:
            return ask(self.model, "predict_cdf", self.X, y, **params)
        return 1 - ask(self.model, "predict_cdf", self.X, _nudged(y, -1e4), **params)

    def _back(self, values: np.ndarray) -> np.ndarray:
        if self.scales and (values.ndim == 1 or library(self.model) != "skcalib"):
            values = values.copy()  # it may be a view of X, or kept by the model
        for scale in reversed(self.scales):
            values = scale.back(values)
        return values


def find_outputs(model: Any, X: Any, subgroups: Any = None) -> Output | list[Output]:
    """Return the model behind the target, or a list for a multi-output container."""
    inner, features = reach(model, X, subgroups)
    if not (transforms_target(inner) or is_multi_output(inner)):
        return Output(inner, features)
    check_is_fitted(inner)
    if is_multi_output(inner):
        return [one_output(each, features, subgroups) for each in inner.estimators_]
    found = find_outputs(inner.regressor_, features, subgroups)
    outputs = found if isinstance(found, list) else [found]
    scaled = [
        one._replace(
            scales=(TargetScale(inner.transformer_, k, len(outputs)), *one.scales)
        )
        for k, one in enumerate(outputs)
    ]
    return scaled if isinstance(found, list) else scaled[0]


def one_output(model: Any, X: Any, subgroups: Any = None) -> Output:
    """Return the model behind a single target."""
    found = find_outputs(model, X, subgroups)
    if isinstance(found, list):
        raise ValueError(
            f"This takes one output, but the model has {len(found)}. Pass one of its "
            "estimators_, with that column of y."
        )
    return found


def where_to_wrap(output: Output) -> str:
    """Return the end of the advice to wrap a model, which may have a scale to keep."""
    if not output.scales:
        return ""
    return " inside the TransformedTargetRegressor, so that bounds follow its scale"


def _nudged(values: np.ndarray, n_steps: float) -> np.ndarray:
    return values + n_steps * np.finfo(float).eps * np.abs(values).clip(1, 1e300)
