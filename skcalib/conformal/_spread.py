"""A regressor's prediction, and how far it is expected to lie from the target."""

from typing import Any

import numpy as np
from sklearn.frozen import FrozenEstimator

from skcalib._inputs._regression import read_std
from skcalib._meta._cross_fit import cross_fit
from skcalib._meta._mean_and_std import declares_std, mean_and_std, predict_numbers
from skcalib._meta._outputs import one_output
from skcalib._meta._reach import innermost
from skcalib._meta._rows import select_params
from skcalib._meta._spread import spread_task
from skcalib._meta._wrapper import Training
from skcalib.conformal._precomputed import is_precomputed, read_columns
from skcalib.conformal._splits import shuffled_folds

_INNER_FOLDS = 3


def learns_spread(estimator: Any, spread_estimator: Any) -> bool:
    """Tell whether a model of the spread has to be fitted."""
    if is_precomputed(estimator):
        if spread_estimator is not None:
            raise ValueError(
                'spread_estimator has no features to learn from with "precomputed". '
                "Pass the spread as the second column of X."
            )
        return False
    if spread_estimator is not None:
        return not isinstance(spread_estimator, FrozenEstimator)
    if declares_std(estimator):
        return False
    if isinstance(estimator, FrozenEstimator):
        name = type(innermost(estimator)[0]).__name__
        raise ValueError(
            f"A spread is needed, but {name}.predict has no "
            "return_std. Pass a spread_estimator."
        )
    return True


def fit_spread(
    estimator: Any,
    spread_estimator: Any,
    training: Training,
    seed: int,
    params: dict[str, Any] | None = None,
) -> Any:
    """Return a model of a fitted one's absolute residual; None for ``return_std``."""
    if not learns_spread(estimator, spread_estimator):
        return spread_estimator
    # On its own training rows a flexible model has next to no residuals.
    folds, y = shuffled_folds(training, _INNER_FOLDS, seed), training.y
    fitted = cross_fit(estimator, training, folds, _model_and_rows, None)
    residuals = np.zeros(len(y))
    for (_, rows), (model, X) in zip(folds, fitted, strict=True):
        predicted = predict_centre(model, X, select_params(params or {}, rows, len(y)))
        residuals[rows] = np.abs(y[rows] - predicted)
    learner, task = spread_task(estimator, spread_estimator, training, residuals)
    return learner.fit(task.X, task.y, **task.routed.fit)


def predict_centre(model: Any, X: Any, params: dict[str, Any]) -> np.ndarray:
    """Return the checked predictions, for which ``params`` reach the model inside."""
    if is_precomputed(model):
        return read_columns(X, (1,), "one column, the predictions")[0]
    return (
        one_output(model, X).predict(**params) if params else predict_numbers(model, X)
    )


def predict_spread(
    estimator: Any,
    spread_model: Any,
    X: Any,
    params: dict[str, Any] | None = None,
    spread_params: dict[str, Any] | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Return the prediction and its spread, which a fitted model may put below 0."""
    if is_precomputed(estimator):
        centre, spread = read_columns(X, (2,), "two columns, the mean and the spread")
        return centre, read_std(spread, "X[:, 1]")
    if spread_model is None:
        return mean_and_std(estimator, X, **params or {})
    return (
        predict_centre(estimator, X, params or {}),
        predict_centre(spread_model, X, spread_params or {}),
    )


def _model_and_rows(model: Any, X: Any) -> tuple[Any, Any]:
    return model, X
