"""What a composite estimator is made of."""

from collections.abc import Iterator
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import FixedThresholdClassifier, TunedThresholdClassifierCV


def parts(estimator: Any, *, routed: bool = False) -> Iterator[Any]:
    """Yield the estimator, and every estimator or function in its parameters.

    ``routed`` leaves out what is frozen, or inside a wrapper that routes for itself.
    """
    if isinstance(estimator, list | tuple):
        for entry in estimator:
            yield from parts(entry, routed=routed)
    elif routed and isinstance(estimator, FrozenEstimator):
        return
    elif hasattr(estimator, "fit") or callable(estimator):
        yield estimator
        if routed and library(estimator) == "skcalib":
            return
        if hasattr(estimator, "get_params") and not isinstance(estimator, type):
            values = list(estimator.get_params(deep=False).values())
            yield from parts(values, routed=routed)


def library(part: Any) -> str:
    """Return the name of the package that defines an object's class, or a function."""
    return str(getattr(part, "__module__", "")).partition(".")[0]


def is_sklearn(metric: Any) -> bool:
    """Tell whether a function is scikit-learn's, also inside a partial."""
    return library(getattr(metric, "func", metric)) == "sklearn"


def is_search(estimator: Any) -> bool:
    """Tell whether this is a hyperparameter search, such as GridSearchCV."""
    looks_so = all(hasattr(estimator, name) for name in ("estimator", "cv", "refit"))
    return looks_so and not is_thresholded(estimator)


def is_thresholded(estimator: Any) -> bool:
    """Tell whether this only moves the decision threshold of a classifier."""
    return isinstance(estimator, FixedThresholdClassifier | TunedThresholdClassifierCV)


def transforms_target(estimator: Any) -> bool:
    """Tell whether this is a TransformedTargetRegressor."""
    return _descends_from(estimator, "TransformedTargetRegressor")


def is_multi_output(estimator: Any) -> bool:
    """Tell whether this fits a clone of one estimator for each column of y."""
    return _descends_from(estimator, "MultiOutputRegressor", "MultiOutputClassifier")


def _descends_from(estimator: Any, *names: str) -> bool:
    # By name, since their modules are slow to import.
    bases = type(estimator).__mro__
    return any(base.__name__ in names and library(base) == "sklearn" for base in bases)


def is_sampler(step: Any) -> bool:
    """Tell whether a Pipeline step adds or drops rows, as imbalanced-learn's do."""
    return hasattr(step, "fit_resample")
