"""The method that a scorer calls, inside whatever holds the estimator."""

from collections.abc import Callable
from functools import partial
from typing import Any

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
    method = getattr(model, name)
    # A search may hold candidates that know of subgroups beside some that do not.
    return model, partial(method, X, **if_taken(method, subgroups))
