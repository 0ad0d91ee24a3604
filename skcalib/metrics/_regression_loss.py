"""A metric of deviations, intervals or sets, applied to a fitted estimator."""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._meta._mean_and_std import mean_and_std
from skcalib.metrics._respond import find_method


def std_loss(
    metric: Callable[..., float],
    estimator: Any,
    X: Any,
    y_true: ArrayLike,
    subgroups: Any = None,
    **params: Any,
) -> float:
    """Return ``metric`` of ``predict(X, return_std=True)``."""
    y_pred, y_std = mean_and_std(estimator, X)
    return _call(metric, {"y_true": y_true, "y_pred": y_pred, "y_std": y_std}, params)


def interval_loss(
    metric: Callable[..., float],
    estimator: Any,
    X: Any,
    y_true: ArrayLike,
    subgroups: Any = None,
    **params: Any,
) -> float:
    """Return ``metric`` of ``predict_interval(X)``; of several levels, the mean."""
    remedy = "Wrap it in ConformalRegressor."
    model, predict = find_method(estimator, X, "predict_interval", subgroups, remedy)
    intervals = _split_levels(predict())
    levels = np.ravel(getattr(model, "confidence_level", ())).tolist()
    if "confidence_level" not in inspect.signature(metric).parameters:
        levels = [None] * len(intervals)
    elif len(levels) != len(intervals):
        raise AttributeError(
            f"This scorer takes the level from {type(model).__name__}."
            f"confidence_level, which holds {len(levels)} where predict_interval "
            f"gives {len(intervals)}. Give the estimator that parameter."
        )
    offers = (
        {"y_true": y_true, "y_interval": interval, "confidence_level": level}
        for interval, level in zip(intervals, levels, strict=True)
    )
    return sum(_call(metric, offer, params) for offer in offers) / len(intervals)


def set_loss(
    metric: Callable[..., float],
    estimator: Any,
    X: Any,
    y_true: ArrayLike,
    subgroups: Any = None,
    **params: Any,
) -> float:
    """Return ``metric`` of ``predict_set(X)``; of several levels, the mean."""
    remedy = "Wrap it in ConformalClassifier."
    sets = _split_levels(
        find_method(estimator, X, "predict_set", subgroups, remedy)[1]()
    )
    return sum(metric(y_set, **params) for y_set in sets) / len(sets)


def _split_levels(answer: Any) -> list[Any]:
    if getattr(answer, "ndim", None) == 3:
        return list(np.moveaxis(answer, 2, 0))
    return [answer]


def _call(
    metric: Callable[..., float], offer: dict[str, Any], params: dict[str, Any]
) -> float:
    """Call ``metric`` with those of the offered arguments that it takes."""
    wanted = inspect.signature(metric).parameters
    return metric(**{name: offer[name] for name in offer if name in wanted}, **params)
