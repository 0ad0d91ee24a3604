"""What a composite estimator is made of."""

from collections.abc import Iterator
from typing import Any

from sklearn.model_selection import TunedThresholdClassifierCV


def parts(estimator: Any) -> Iterator[Any]:
    """Yield the estimator, and every estimator or function in its parameters."""
    if isinstance(estimator, list | tuple):
        for entry in estimator:
            yield from parts(entry)
    elif hasattr(estimator, "fit") or callable(estimator):
        yield estimator
        if hasattr(estimator, "get_params") and not isinstance(estimator, type):
            yield from parts(list(estimator.get_params(deep=False).values()))


def library(part: Any) -> str:
    """Return the name of the package that defines an object's class, or a function."""
    return str(getattr(part, "__module__", "")).partition(".")[0]


def is_search(estimator: Any) -> bool:
    """Tell whether this is a hyperparameter search, such as GridSearchCV."""
    looks_so = all(hasattr(estimator, name) for name in ("estimator", "cv", "refit"))
    return looks_so and not isinstance(estimator, TunedThresholdClassifierCV)


def is_sampler(step: Any) -> bool:
    """Tell whether a Pipeline step adds or drops rows, as imbalanced-learn's do."""
    return hasattr(step, "fit_resample")
