"""The one adapter through which scorers, Displays and shift curves ask a model."""

from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy.special import ndtri

from skcalib._inputs._levels import read_levels
from skcalib._inputs._regression import read_numbers
from skcalib._meta._ask import ask, has_classes, predict_column
from skcalib._meta._class_scores import class_scores
from skcalib._meta._mean_and_std import declares_std
from skcalib._meta._outputs import Output, find_outputs, one_output, where_to_wrap
from skcalib._meta._parts import (
    is_multi_output,
    is_thresholded,
    parts,
    transforms_target,
)
from skcalib._meta._reach import fitted_innermost, if_taken
from skcalib._meta._rows import as_indexable, select_params, select_rows
from skcalib._numerics._regression import COVERAGE_LEVELS

_ROWS_PER_BLOCK = 20_000  # each has 198 quantiles
_WRAPPERS = {
    "predict_proba": "RecalibratedClassifier",
    "predict_interval": "ConformalRegressor",
    "predict_set": "ConformalClassifier",
}


class Probabilities:
    """Probabilities of every class, under the names that metrics take them by."""

    labels: Any

    def __init__(self, y_proba: np.ndarray, labels: np.ndarray) -> None:
        self.y_proba, self.labels = y_proba, labels

    @property
    def y_score(self) -> np.ndarray:
        """The second class's column, or all of more."""
        return self.y_proba[:, 1] if self.y_proba.shape[1] == 2 else self.y_proba

    @property
    def y_pred(self) -> np.ndarray:
        """The likeliest class."""
        return np.asarray(self.labels)[self.y_proba.argmax(axis=1)]

    def each_output(self) -> list[Self]:
        """Return none, as these are of one output."""
        return []


class Responses(Probabilities):
    """A fitted model's predictions for some rows, each made when first asked for.

    ``params`` go to the model's method, and ``subgroups`` to those that take them: a
    search may hold candidates that know of subgroups beside some that do not.
    """

    quantile_level = 0.9  # of the intervals of a model that has only quantiles
    _is_part = False  # whether this is one of several outputs

    def __init__(
        self, model: Any, X: Any, subgroups: Any = None, params: Any = None
    ) -> None:
        self._model, self._X, self._subgroups = model, X, subgroups
        self._params = params or {}
        self.labels = model.classes_ if has_classes(model) else None

    @property
    def inner(self) -> Any:
        """The estimator inside any containers."""
        inner = fitted_innermost(self._model)
        return self._output.model if self._is_divided(inner) else inner

    def each_output(self) -> list[Self]:
        """Return those of each column of a multi-output container; else none."""
        if not self._is_divided(fitted_innermost(self._model)):
            return []
        found = find_outputs(self._model, self._X, self._subgroups)
        if not isinstance(found, list):
            self._output = found
            return []
        each = [
            type(self)(one.model, one.X, self._subgroups, self._params) for one in found
        ]
        for responses, output in zip(each, found, strict=True):
            responses._output, responses._is_part = output, True
        return each

    @cached_property
    def y_proba(self) -> np.ndarray:  # type: ignore[override]
        """The probabilities, in the order of ``labels``."""
        if self._subgroups is None and hasattr(self._model, "predict_proba"):
            return class_scores(self._model, self._X, "predict_proba", **self._params)
        model, X, params = self._inside("predict_proba")
        return class_scores(model, X, "predict_proba", **params)

    @cached_property
    def y_pred(self) -> np.ndarray:
        """The predicted class or mean, from another response if that has it."""
        if "y_std" in vars(self):
            return self._normals[0]
        if hasattr(self._model, "predict_proba") and not _has_threshold(self._model):
            return super().y_pred
        if self._is_part and self._output.scales:
            return self._output.predict()
        return predict_column(self._model, self._X)

    @cached_property
    def y_std(self) -> np.ndarray:
        """The standard deviations. Ask for them first, and the means come along."""
        return self._normals[1]

    @cached_property
    def y_interval(self) -> np.ndarray:
        """The intervals, with a last axis for several levels."""
        if self.has_only_quantiles:
            levels = read_levels(self.confidence_level)
            ends = np.array([(1 - levels) / 2, (1 + levels) / 2]).round(14)
            table = self.y_quantiles(ends.ravel()).reshape(-1, *ends.shape)
            return np.sort(table, axis=1)
        return self._output.intervals(**self._params_of("predict_interval"))

    @cached_property
    def y_set(self) -> np.ndarray:
        """The sets, with a last axis for several levels."""
        model, X, params = self._inside("predict_set")
        return ask(model, "predict_set", X, **params)

    @property
    def confidence_level(self) -> Any:
        """The level or levels that the intervals claim, if the model says."""
        own = getattr(self.inner, "confidence_level", None)
        if self.has_only_quantiles:
            own = self.quantile_level
        return self._params.get("confidence_level", own)

    @property
    def side(self) -> str:
        """Which ends of the intervals bound the target."""
        return self._output.side

    @property
    def is_normal(self) -> bool:
        """Whether a mean and a deviation are all that the model says of a target."""
        return not (self._output.scales or hasattr(self.inner, "predict_quantiles"))

    @property
    def has_only_quantiles(self) -> bool:
        """Whether its intervals are those between its quantiles, for lack of others."""
        if self.labels is not None or hasattr(self.inner, "predict_interval"):
            return False
        is_own = hasattr(self.inner, "predict_quantiles")
        return is_own or (declares_std(self.inner) and not self.is_normal)

    def y_quantiles(self, levels: np.ndarray) -> np.ndarray:
        """Return the model's own quantiles, or else those of its normal errors."""
        return self._output.quantiles(levels, **self._quantile_params())

    def normal_scores(self, y_true: Any) -> np.ndarray:
        """Return z-scores, covered at the levels at which the own quantiles cover."""
        y, levels = read_numbers(y_true, "y_true"), COVERAGE_LEVELS
        ends = np.concatenate(((1 - levels) / 2, (1 + levels) / 2)).round(14)
        output, params = self._output, self._quantile_params()
        X, n_missed = as_indexable(output.X, y_true=y), np.empty(len(y), dtype=int)
        for rows in np.array_split(np.arange(len(y)), len(y) // _ROWS_PER_BLOCK + 1):
            table = output._replace(X=select_rows(X, rows)).quantiles(
                ends, **select_params(params, rows, len(y))
            )
            lower, upper = np.split(table - y[rows, None], 2, axis=1)
            n_missed[rows] = (~((lower <= 0) & (upper >= 0))).sum(axis=1)
        return ndtri((1 + (n_missed + 0.5) / (len(levels) + 1)) / 2)

    @cached_property
    def _output(self) -> Output:
        return one_output(self._model, self._X, self._subgroups)

    @cached_property
    def _normals(self) -> tuple[np.ndarray, np.ndarray]:
        return self._output.mean_and_std(**self._params)

    @staticmethod
    def _is_divided(inner: Any) -> bool:
        return transforms_target(inner) or is_multi_output(inner)

    def _quantile_params(self) -> dict[str, Any]:
        is_own = hasattr(self.inner, "predict_quantiles")
        params = self._params_of("predict_quantiles") if is_own else self._params
        return {key: v for key, v in params.items() if key != "confidence_level"}

    def _params_of(self, method: str) -> dict[str, Any]:
        model = self._output.model
        if not hasattr(model, method):
            raise AttributeError(
                f"This needs {method}, which {type(model).__name__} lacks. Wrap it in "
                f"{_WRAPPERS[method]}{where_to_wrap(self._output)}."
            )
        return self._params | if_taken(getattr(model, method), self._subgroups)

    def _inside(self, method: str) -> tuple[Any, Any, dict[str, Any]]:
        return self._output.model, self._output.X, self._params_of(method)


def _has_threshold(model: Any) -> bool:
    """Tell whether a classifier predicts something other than its likeliest class."""
    chosen = getattr(model, "best_estimator_", None)
    return any(map(is_thresholded, parts([model, chosen])))
