"""The method that a scorer calls, inside whatever holds the estimator."""

from collections.abc import Callable
from functools import partial
from typing import Any

from skcalib._meta._ask import ask
from skcalib._meta._class_scores import class_scores
from skcalib._meta._reach import if_taken, reach


def find_method(
    estimator: Any, X: Any, name: str, subgroups: Any, remedy: str
) -> tuple[Any, Callable[..., Any]]:
    """Return the innermost estimator, and its method with the rows filled in."""
    model, X = reach(estimator, X, subgroups)
    if not hasattr(model, name):
        raise AttributeError(
            f"This scorer needs {name}, which {type(model).__name__} lacks. {remedy}"
        )
    # A search may hold candidates that know of subgroups beside some that do not.
    params = if_taken(getattr(model, name), subgroups)
    if name == "predict_proba":
        return model, partial(class_scores, model, X, name, **params)
    return model, partial(ask, model, name, X, **params)
