"""The method that a scorer calls, inside whatever holds the estimator."""

import inspect
from collections.abc import Callable
from functools import partial
from typing import Any

from skcalib._meta._reach import reach


def find_method(
    estimator: Any, X: Any, name: str, subgroups: Any, remedy: str
) -> tuple[Any, Callable[..., Any]]:
    """Return the innermost estimator, and its method with the rows filled in."""
    model, X = reach(estimator, X)
    if not hasattr(model, name):
        raise AttributeError(
            f"This scorer needs {name}, which {type(model).__name__} lacks. {remedy}"
        )
    method = getattr(model, name)
    # A search may hold candidates that know of subgroups beside some that do not.
    if subgroups is not None and "subgroups" in inspect.signature(method).parameters:
        return model, partial(method, X, subgroups=subgroups)
    return model, partial(method, X)
