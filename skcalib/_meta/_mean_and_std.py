"""A regressor's checked predictions and standard deviations."""

import inspect
from typing import Any

import numpy as np

from skcalib._inputs._regression import read_numbers, read_std
from skcalib._meta._ask import ask
from skcalib._meta._reach import innermost, reach


class MissingStdError(TypeError):
    """A model states no standard deviation of its target."""


def declares_std(estimator: Any) -> bool:
    """Tell whether ``predict`` names ``return_std``. An unfitted stack has none."""
    predict = getattr(innermost(estimator)[0], "predict", None)
    return predict is not None and "return_std" in inspect.signature(predict).parameters


def mean_and_std(model: Any, X: Any, **params: Any) -> tuple[np.ndarray, np.ndarray]:
    """Return the checked result of ``predict(X, return_std=True)``."""
    inner, features = reach(model, X)
    name = f"{type(inner).__name__}.predict(X, return_std=True)"
    refusal = MissingStdError(
        f"This needs a mean and a standard deviation, which {name} does not give. "
        "Use a regressor such as BayesianRidge, or wrap yours in RecalibratedRegressor."
    )
    try:
        # A stack hands the keyword on and LightGBM ignores it: only the answer tells.
        answer = ask(inner, "predict", features, return_std=True, **params)
    except (AttributeError, TypeError, ValueError) as error:
        if declares_std(inner):
            raise
        if hasattr(inner, "predict"):
            ask(inner, "predict", features, **params)  # raises if X is at fault
        raise refusal from error
    if not isinstance(answer, tuple) or len(answer) != 2:
        raise refusal
    return read_numbers(answer[0], f"{name}[0]"), read_std(answer[1], f"{name}[1]")


def predict_numbers(estimator: Any, X: Any, **params: Any) -> np.ndarray:
    """Return a regressor's predictions as finite float64."""
    name = f"{type(estimator).__name__}.predict(X)"
    return read_numbers(ask(estimator, "predict", X, **params), name)
