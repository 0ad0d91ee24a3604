"""Reach the estimator inside containers that do not forward its methods."""

import inspect
import warnings
from collections.abc import Callable
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from skcalib._meta._model_input import model_input
from skcalib._meta._parts import (
    is_sampler,
    is_search,
    is_thresholded,
    transforms_target,
)


def reach(model: Any, X: Any, subgroups: Any = None) -> tuple[Any, Any]:
    """Return the estimator inside Pipelines, searches and freezes, and its input."""
    X, (inner, steps) = model_input(model, X), _unwrap(model)
    for step in steps:
        if not is_sampler(step):
            X = step.transform(X, **if_taken(step.transform, subgroups))
        elif getattr(inner, "_calibrates", False):
            name = type(inner).__name__
            warnings.warn(
                f"{type(step).__name__} also resampled the rows on which {name} was "
                "calibrated, so its promise does not hold for real rows. Put the "
                f"sampler inside: {name}(make_pipeline(sampler, model)).",
                stacklevel=4,
            )
    return inner, X


def fitted_innermost(model: Any) -> Any:
    """Return the fitted estimator that predicts."""
    return _unwrap(model)[0]


def chosen_by(search: Any) -> Any:
    """Return the model that a search has refitted."""
    check_is_fitted(search)
    if not hasattr(search, "best_estimator_"):
        raise ValueError(
            f"This {type(search).__name__} has refit=False, so it holds no fitted "
            "model. Set refit."
        )
    return search.best_estimator_


def _unwrap(model: Any) -> tuple[Any, list[Any]]:
    steps = []
    while True:
        if isinstance(model, FrozenEstimator):
            model = model.estimator
        elif isinstance(model, Pipeline):
            steps += [s for _, s in model.steps[:-1] if s not in (None, "passthrough")]
            model = model[-1]
        elif is_thresholded(model):
            model = getattr(model, "estimator_", model.estimator)
        elif is_search(model):
            model = chosen_by(model)
        else:
            return model, steps


def if_taken(method: Callable[..., Any], subgroups: Any) -> dict[str, Any]:
    """Return ``subgroups`` as a keyword, if there are any and the method takes them."""
    taken = (
        subgroups is not None and "subgroups" in inspect.signature(method).parameters
    )
    return {"subgroups": subgroups} if taken else {}


def innermost(estimator: Any, *, any_scale: bool = False) -> tuple[Any, str]:
    """Return the estimator that predicts, and the prefix of its parameters.

    With ``any_scale``, it may be one that predicts a transformed target.
    """
    prefix = ""
    while True:
        if isinstance(estimator, Pipeline):
            name, estimator = estimator.steps[-1]
        elif isinstance(estimator, FrozenEstimator) or is_search(estimator):
            name, estimator = "estimator", estimator.estimator
        elif any_scale and transforms_target(estimator):
            if estimator.regressor is None:
                return estimator, prefix
            name, estimator = "regressor", estimator.regressor
        else:
            return estimator, prefix
        prefix += f"{name}__"
