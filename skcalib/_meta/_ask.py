"""The one place where a fitted model's method is called on rows."""

from typing import Any

import numpy as np

from skcalib._inputs._arrays import as_array, as_column, from_tensor
from skcalib._meta._model_input import model_input


def ask(model: Any, method: str, X: Any, *args: Any, **params: Any) -> Any:
    """Return ``model.method(X)``, with arrays in place of tensors."""
    answer = getattr(model, method)(model_input(model, X), *args, **params)
    if isinstance(answer, tuple):
        return tuple(map(from_tensor, answer))
    return from_tensor(answer)


def predict_column(model: Any, X: Any, **params: Any) -> np.ndarray:
    """Return a label or a number for each row, also if ``predict`` gives (n, 1)."""
    name = f"{type(model).__name__}.predict(X)"
    answer = as_array(ask(model, "predict", X, **params), name)
    return as_column(answer, name, " Several outputs are not supported.")


def has_classes(model: Any) -> bool:
    """Tell whether a fitted model classifies. CatBoost's regressor has empty ones."""
    classes = getattr(model, "classes_", None)
    return classes is not None and len(classes) > 0
