"""A second model, which learns how far predictions lie from the target."""

from typing import Any

import numpy as np
from sklearn.base import clone

from skcalib._meta._model_input import without_graph
from skcalib._meta._parts import parts, transforms_target
from skcalib._meta._routing import Routed
from skcalib._meta._spread_params import spread_params
from skcalib._meta._wrapper import Training

# The least spread, as a share of the mean. A fitted one may come near 0 by chance.
FITTED_FLOOR, GIVEN_FLOOR = 0.1, 1e-3


def spread_task(
    model: Any, spread_estimator: Any, training: Training, residuals: np.ndarray
) -> tuple[Any, Training]:
    """Return an unfitted model of the absolute residuals, and what it trains on.

    By default it is a clone of the fitted ``model``, and gets that one's parameters.
    """
    learner = clone(model if spread_estimator is None else spread_estimator)
    params = {}
    if spread_estimator is None:
        params = spread_params(model, training.routed.fit)
    if any(map(transforms_target, parts(learner))) and residuals.any():
        # A residual of 0 has no logarithm.
        residuals = np.maximum(residuals, residuals[residuals > 0].min())
    X = without_graph(learner, training.X)
    return learner, training._replace(X=X, y=residuals, routed=Routed(params, {}))


def least_spread(spread: np.ndarray, share: float, weights: Any = None) -> float:
    """Return the floor of the spreads, which is positive even if they are all 0."""
    return share * float(np.average(np.maximum(spread, 0), weights=weights)) or 1.0
