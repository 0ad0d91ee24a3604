"""Under which keywords ``fit`` takes weights and groups, without metadata routing.

A ``**kwargs`` may swallow them, so it counts only in containers known to hand them on.
"""

from collections.abc import Callable
from typing import Any

from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from skcalib._meta._folds import splits_by_group, takes_groups
from skcalib._meta._parts import is_search, library, parts

ROUTING_ON = "sklearn.set_config(enable_metadata_routing=True)"

# scikit-learn's containers that hand weights on, and the parameters that hold their
# members. They are matched by name, since importing them all is slow.
_MEMBERS = {
    "FeatureUnion": ("transformer_list",),
    "RFE": ("estimator",),
    "SelectFromModel": ("estimator",),
    "StackingClassifier": ("estimators", "final_estimator"),
    "StackingRegressor": ("estimators", "final_estimator"),
    "TransformedTargetRegressor": ("regressor",),
    "VotingClassifier": ("estimators",),
    "VotingRegressor": ("estimators",),
}


def weight_keywords(estimator: Any) -> list[str]:
    """Return the keywords that weigh the estimator's fit; none if it cannot be."""
    key = "sample_weight"
    if isinstance(estimator, Pipeline):
        by_step = _by_step(estimator, weight_keywords)
        return _joined(by_step) if by_step[-1] else []
    if isinstance(estimator, FrozenEstimator) or has_fit_parameter(estimator, key):
        return [key]
    if is_search(estimator):
        return weight_keywords(estimator.estimator)
    if not (names := _MEMBERS.get(_sklearn_class(estimator))):
        return []
    first, *others = (getattr(estimator, name) for name in names)
    if not isinstance(first, list | tuple):
        return [key] if first is None else weight_keywords(first)
    members = [member for _, member in first] + others
    used = [member for member in members if hasattr(member, "fit")]
    return [key] if all(weight_keywords(member) == [key] for member in used) else []


def group_keywords(estimator: Any) -> list[str]:
    """Return the keywords for ``groups``; raise if a splitter would go without."""
    key = "groups"
    if isinstance(estimator, Pipeline):
        return _joined(_by_step(estimator, group_keywords))
    if isinstance(estimator, FrozenEstimator):
        return []
    if has_fit_parameter(estimator, key):
        return [key]
    own = []
    if is_search(estimator) or _sklearn_class(estimator) == "RFECV":
        own = [key] if takes_groups(estimator.cv) else []
        if is_search(estimator) and isinstance(estimator.estimator, Pipeline):
            return own + group_keywords(estimator.estimator)
        estimator = estimator.estimator
    refuse_group_splitters(estimator)
    return own


def refuse_group_splitters(estimator: Any) -> None:
    """Raise if an estimator that gets no groups holds a splitter that needs them."""
    for part in parts(estimator, routed=True):
        if splits_by_group(getattr(part, "cv", None)):
            # A stack does not route to its splitter.
            is_stack = _sklearn_class(part).startswith("Stacking")
            routing = "" if is_stack else f", or turn on routing with {ROUTING_ON}"
            raise TypeError(
                f"groups cannot reach the cv of {type(part).__name__}. Give it a cv "
                f"that needs none, such as 5{routing}."
            )


def _by_step(pipeline: Pipeline, find: Callable[[Any], list[str]]) -> list[list[str]]:
    return [
        [f"{name}__{keyword}" for keyword in find(step)] if hasattr(step, "fit") else []
        for name, step in pipeline.steps
    ]


def _joined(by_step: list[list[str]]) -> list[str]:
    return [keyword for keywords in by_step for keyword in keywords]


def _sklearn_class(estimator: Any) -> str:
    """Return the name of the nearest class of scikit-learn's among its bases."""
    bases = type(estimator).__mro__
    return next((base.__name__ for base in bases if library(base) == "sklearn"), "")
