"""Several metrics of one model on one X, with each prediction made only once."""

import difflib
import inspect
import numbers
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import numpy as np
from sklearn import metrics as sklearn_metrics

from skcalib import metrics as our_metrics
from skcalib._meta._ask import has_classes, predict_column
from skcalib._meta._class_scores import class_scores
from skcalib._meta._mean_and_std import mean_and_std
from skcalib._meta._parts import is_thresholded, parts
from skcalib.metrics._respond import find_method

Metric = Callable[..., Any]
# A metric's arguments, by name, say which predictions it is given.
_PREDICTIONS = ("y_proba", "y_score", "y_pred", "y_std", "y_interval", "y_set")


def _confidence(y_proba: np.ndarray, sample_weight: Any = None) -> float:
    return np.average(y_proba.max(axis=1), weights=sample_weight)


def _entropy(y_proba: np.ndarray, sample_weight: Any = None) -> float:
    return np.average(our_metrics.predictive_entropy(y_proba), weights=sample_weight)


_NAMED: dict[str, Metric] = {
    "accuracy": sklearn_metrics.accuracy_score,
    "brier_score": sklearn_metrics.brier_score_loss,
    "log_loss": sklearn_metrics.log_loss,
    "roc_auc": partial(sklearn_metrics.roc_auc_score, multi_class="ovr"),
    "mean_absolute_error": sklearn_metrics.mean_absolute_error,
    "root_mean_squared_error": sklearn_metrics.root_mean_squared_error,
    "confidence": _confidence,
    "entropy": _entropy,
    **{
        name: function
        for name, function in inspect.getmembers(our_metrics, inspect.isfunction)
        if function.__annotations__.get("return") in (float, "float")
    },
}


def find_metric(metric: Any) -> Metric:
    """Return the function for a metric's name, or check a given function."""
    if isinstance(metric, str):
        if metric in _NAMED:
            return _NAMED[metric]
        nearest = difflib.get_close_matches(metric, _NAMED, n=1, cutoff=0.5)
        hint = f" Did you mean {nearest[0]!r}?" if nearest else ""
        raise ValueError(
            f"There is no metric named {metric!r}.{hint} Pass a function, or one of "
            f"{sorted(_NAMED)}."
        )
    if not callable(metric) or "estimator" in inspect.signature(metric).parameters:
        raise TypeError(
            "metrics must hold names or functions such as metric(y_true, y_proba); "
            f"got {metric!r}. A scorer would predict anew, so pass its metric instead."
        )
    return metric


def score_model(
    model: Any, X: Any, y: Any, metrics: dict[str, Metric], weights: np.ndarray | None
) -> list[float]:
    """Return each metric of a fitted model on the given rows."""
    arguments = {name: _arguments(metric, model) for name, metric in metrics.items()}
    with_std = any("y_std" in wanted for wanted in arguments.values())
    answers = _Answers(model, X, y, with_std)
    values = []
    for name, metric in metrics.items():
        given = [getattr(answers, argument) for argument in arguments[name]]
        value = metric(*given, **answers.options(name, metric, weights))
        if not isinstance(value, numbers.Real):
            raise TypeError(
                f"The metric {name!r} must return one number, but gave a "
                f"{type(value).__name__}. Wrap it in a function that does."
            )
        values.append(float(value))
    return values


def _arguments(metric: Metric, model: Any) -> list[str]:
    """Return what a metric takes by position: the outcomes and kinds of prediction."""
    # In scikit-learn 1.7 its probabilities are named y_pred.
    if getattr(metric, "func", metric) is sklearn_metrics.log_loss:
        return ["y_true", "y_proba"]
    names = [
        name
        for name, parameter in inspect.signature(metric).parameters.items()
        if parameter.kind <= parameter.POSITIONAL_OR_KEYWORD
        and (name in _PREDICTIONS or parameter.default is parameter.empty)
        and name not in ("sample_weight", "labels")
    ]
    if names and all(name in _PREDICTIONS for name in names[1:] or names):
        return names if names[0] in _PREDICTIONS else ["y_true", *names[1:]]
    return ["y_true", "y_proba" if has_classes(model) else "y_pred"]


class _Answers:
    """A model's predictions, each made when a metric first asks for it."""

    def __init__(self, model: Any, X: Any, y: Any, with_std: bool) -> None:
        self._model, self._X, self._with_std = model, X, with_std
        self.y_true = y
        self._level: Any = None

    def options(self, name: str, metric: Metric, weights: Any) -> dict[str, Any]:
        """Return the keywords that a metric takes and has not been given already."""
        parameters = inspect.signature(metric).parameters
        offers = {
            "sample_weight": weights,
            "labels": self._model.classes_ if has_classes(self._model) else None,
            "confidence_level": self._level,
        }
        if weights is not None and "sample_weight" not in parameters:
            raise TypeError(
                f"The metric {name!r} takes no sample_weight. Give it that argument."
            )
        fixed = getattr(metric, "keywords", {})
        return {
            key: offer
            for key, offer in offers.items()
            if offer is not None and key in parameters and key not in fixed
        }

    @cached_property
    def y_proba(self) -> np.ndarray:
        if not hasattr(self._model, "predict_proba"):
            raise AttributeError(
                f"A metric needs predict_proba, which {type(self._model).__name__} "
                "lacks. Wrap a classifier in RecalibratedClassifier, or name other "
                "metrics."
            )
        return class_scores(self._model, self._X, "predict_proba")

    @property
    def y_score(self) -> np.ndarray:
        return self.y_proba[:, 1] if self.y_proba.shape[1] == 2 else self.y_proba

    @cached_property
    def y_pred(self) -> np.ndarray:
        if self._with_std:
            return self._mean_and_std[0]
        if hasattr(self._model, "predict_proba") and not _has_threshold(self._model):
            likeliest = self.y_proba.argmax(axis=1)
            return np.asarray(self._model.classes_)[likeliest]
        return predict_column(self._model, self._X)

    @property
    def y_std(self) -> np.ndarray:
        return self._mean_and_std[1]

    @cached_property
    def y_interval(self) -> np.ndarray:
        remedy = "Wrap it in ConformalRegressor."
        model, ask = find_method(self._model, self._X, "predict_interval", None, remedy)
        self._level = getattr(model, "confidence_level", None)
        return ask()

    @cached_property
    def y_set(self) -> np.ndarray:
        remedy = "Wrap it in ConformalClassifier."
        return find_method(self._model, self._X, "predict_set", None, remedy)[1]()

    @cached_property
    def _mean_and_std(self) -> tuple[np.ndarray, np.ndarray]:
        return mean_and_std(self._model, self._X)


def _has_threshold(model: Any) -> bool:
    """Tell whether a classifier predicts something other than its likeliest class."""
    chosen = getattr(model, "best_estimator_", None)
    return any(map(is_thresholded, parts([model, chosen])))
