"""Weights, groups and other metadata reach the wrapped estimator, or raise."""

import inspect
import warnings
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from skcalib._meta._folds import splits_by_group


class Routed(NamedTuple):
    """Keyword arguments for the estimator's ``fit`` and the splitter's ``split``."""

    fit: dict[str, Any]
    split: dict[str, Any]


def fit_router(owner: Any) -> MetadataRouter:
    """Return the routing of a meta-estimator with ``estimator`` and perhaps ``cv``."""
    router = MetadataRouter(owner=type(owner).__name__).add_self_request(owner)
    if not isinstance(owner.estimator, FrozenEstimator):
        to_fit = MethodMapping().add(caller="fit", callee="fit")
        router.add(estimator=owner.estimator, method_mapping=to_fit)
    if hasattr(getattr(owner, "cv", None), "split"):
        to_split = MethodMapping().add(caller="fit", callee="split")
        router.add(splitter=owner.cv, method_mapping=to_split)
    return router


def route_fit(
    owner: Any, sample_weight: Any, groups: Any, fit_params: dict[str, Any]
) -> Routed:
    """Return what ``owner.fit`` passes on, with metadata routing on or off."""
    estimator, name = owner.estimator, type(owner.estimator).__name__
    if isinstance(estimator, FrozenEstimator):
        if fit_params:
            raise TypeError(
                f"A FrozenEstimator is not refitted, and ignores {sorted(fit_params)}."
            )
        return Routed({}, {})
    given = {"sample_weight": sample_weight, "groups": groups}
    given = {key: value for key, value in given.items() if value is not None}
    unweighted = sample_weight is not None and not _keywords(estimator, "sample_weight")

    if get_config()["enable_metadata_routing"]:
        routed = process_routing(owner, "fit", **given, **fit_params)
        fit = dict(routed["estimator"]["fit"])
        if unweighted and "sample_weight" not in fit:
            warnings.warn(
                f"{name} takes no sample_weight, so it is fitted without.", stacklevel=3
            )
        return Routed(fit, dict(routed.get("splitter", {}).get("split", {})))

    if unweighted:
        raise TypeError(
            f"sample_weight was given, but {name}.fit does not take it. Choose an "
            "estimator that does, turn on metadata routing, or fit it yourself and "
            "wrap it in a FrozenEstimator."
        )
    fit = {
        keyword: value
        for key, value in given.items()
        for keyword in _keywords(estimator, key)
    }
    return Routed(fit | fit_params, {})


def _keywords(estimator: Any, key: str) -> list[str]:
    """Return the keywords under which ``fit`` takes metadata when routing is off."""
    if isinstance(estimator, Pipeline):
        by_step = [
            [f"{name}__{keyword}" for keyword in _keywords(step, key)]
            for name, step in estimator.steps
        ]
        if key == "sample_weight" and not by_step[-1]:
            return []
        return [keyword for keywords in by_step for keyword in keywords]
    if not hasattr(estimator, "fit"):
        return []
    if has_fit_parameter(estimator, key):
        return [key]
    if is_search(estimator):
        if key == "groups":
            return [key] if splits_by_group(estimator.cv) else []
        return _keywords(estimator.estimator, key)
    # Voting and stacking take weights through **fit_params; others raise there.
    arguments = inspect.signature(estimator.fit).parameters.values()
    is_open = any(argument.kind is argument.VAR_KEYWORD for argument in arguments)
    return [key] if is_open and key == "sample_weight" else []


def is_search(estimator: Any) -> bool:
    """Tell whether this is a hyperparameter search, such as GridSearchCV."""
    return all(hasattr(estimator, name) for name in ("estimator", "cv", "refit"))
