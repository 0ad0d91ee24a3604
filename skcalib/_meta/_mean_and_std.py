"""A regressor's checked predictions and standard deviations."""

import inspect
from typing import Any

import numpy as np

from skcalib._inputs._regression import read_numbers, read_std
from skcalib._meta._reach import reach


def mean_and_std(model: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the checked result of ``predict(X, return_std=True)``."""
    inner, features = reach(model, X)
    name = f"{type(inner).__name__}.predict(X, return_std=True)"
    takes_std = any(
        argument.name == "return_std" or argument.kind is argument.VAR_KEYWORD
        for argument in inspect.signature(inner.predict).parameters.values()
    )
    answer = inner.predict(features, return_std=True) if takes_std else None
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise TypeError(
            f"This needs a mean and a standard deviation, which {name} does not give. "
            "Use a regressor such as BayesianRidge, or wrap yours in EnsembleRegressor."
        )
    return read_numbers(answer[0], f"{name}[0]"), read_std(answer[1], f"{name}[1]")


def predict_numbers(estimator: Any, X: Any) -> np.ndarray:
    """Return a regressor's predictions as finite float64."""
    return read_numbers(estimator.predict(X), f"{type(estimator).__name__}.predict(X)")
