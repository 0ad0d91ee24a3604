"""The one adapter through which scorers, Displays and shift curves ask a model."""

from functools import cached_property
from typing import Any

import numpy as np

from skcalib._meta._ask import ask, has_classes, predict_column
from skcalib._meta._class_scores import class_scores
from skcalib._meta._mean_and_std import mean_and_std
from skcalib._meta._parts import is_thresholded, parts
from skcalib._meta._reach import fitted_innermost, if_taken, reach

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


class Responses(Probabilities):
    """A fitted model's predictions for some rows, each made when first asked for.

    ``params`` go to the model's method, and ``subgroups`` to those that take them: a
    search may hold candidates that know of subgroups beside some that do not.
    """

    def __init__(
        self, model: Any, X: Any, subgroups: Any = None, params: Any = None
    ) -> None:
        self._model, self._X, self._subgroups = model, X, subgroups
        self._params = params or {}
        self.labels = model.classes_ if has_classes(model) else None

    @property
    def inner(self) -> Any:
        """The estimator inside any Pipelines, searches and freezes."""
        return fitted_innermost(self._model)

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
        return predict_column(self._model, self._X)

    @cached_property
    def y_std(self) -> np.ndarray:
        """The standard deviations. Ask for them first, and the means come along."""
        return self._normals[1]

    @cached_property
    def y_interval(self) -> np.ndarray:
        """The intervals, with a last axis for several levels."""
        model, X, params = self._inside("predict_interval")
        return ask(model, "predict_interval", X, **params)

    @cached_property
    def y_set(self) -> np.ndarray:
        """The sets, with a last axis for several levels."""
        model, X, params = self._inside("predict_set")
        return ask(model, "predict_set", X, **params)

    @property
    def confidence_level(self) -> Any:
        """The level or levels that the intervals claim, if the model says."""
        own = getattr(self.inner, "confidence_level", None)
        return self._params.get("confidence_level", own)

    @cached_property
    def _normals(self) -> tuple[np.ndarray, np.ndarray]:
        return mean_and_std(self._model, self._X, **self._params)

    def _inside(self, method: str) -> tuple[Any, Any, dict[str, Any]]:
        model, X = reach(self._model, self._X, self._subgroups)
        if not hasattr(model, method):
            raise AttributeError(
                f"This needs {method}, which {type(model).__name__} lacks. Wrap it in "
                f"{_WRAPPERS[method]}."
            )
        return (
            model,
            X,
            self._params | if_taken(getattr(model, method), self._subgroups),
        )


def _has_threshold(model: Any) -> bool:
    """Tell whether a classifier predicts something other than its likeliest class."""
    chosen = getattr(model, "best_estimator_", None)
    return any(map(is_thresholded, parts([model, chosen])))
