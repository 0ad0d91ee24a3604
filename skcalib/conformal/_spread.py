"""A regressor's prediction, and how far it is expected to lie from the target."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skcalib._meta._cross_fit import cross_fit
from skcalib._meta._folds import held_out_rows
from skcalib._meta._mean_and_std import declares_std, mean_and_std, predict_numbers
from skcalib._meta._model_input import without_graph
from skcalib._meta._reach import innermost
from skcalib._meta._wrapper import Training
from skcalib.conformal._splits import shuffled_folds
from skcalib.conformal._spread_params import spread_params

_INNER_FOLDS = 3


def learns_spread(estimator: Any, spread_estimator: Any) -> bool:
    """Tell whether a model of the spread has to be fitted."""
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
    estimator: Any, spread_estimator: Any, training: Training, seed: int
) -> Any:
    """Return a model of a fitted one's absolute residual; None for ``return_std``."""
    if not learns_spread(estimator, spread_estimator):
        return spread_estimator
    # On its own training rows a flexible model has next to no residuals.
    folds = shuffled_folds(training, _INNER_FOLDS, seed)
    rows, residuals = held_out_rows(folds), np.zeros(len(training.y))
    predicted = cross_fit(estimator, training, folds, predict_numbers, None)
    residuals[rows] = np.abs(training.y[rows] - np.concatenate(predicted))
    if spread_estimator is None:
        params = spread_params(estimator, training.routed.fit)
        return clone(estimator).fit(training.X, residuals, **params)
    X = without_graph(spread_estimator, training.X)
    return clone(spread_estimator).fit(X, residuals)


def predict_spread(
    estimator: Any, spread_model: Any, X: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return the prediction and its spread, which a fitted model may put below 0."""
    if spread_model is not None:
        return predict_numbers(estimator, X), predict_numbers(spread_model, X)
    return mean_and_std(estimator, X)
