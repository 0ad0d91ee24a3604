"""Weights, groups and other metadata reach the wrapped estimator, or raise."""

import warnings
from collections.abc import Iterable
from itertools import product
from typing import Any, NamedTuple

from sklearn import get_config
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import (
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
    process_routing,
)
from sklearn.utils.validation import has_fit_parameter

from skcalib._meta._keywords import (
    ROUTING_ON,
    group_keywords,
    refuse_group_splitters,
    weight_keywords,
)
from skcalib._meta._parts import is_sampler, parts

_FIND_KEYWORDS = {"sample_weight": weight_keywords, "groups": group_keywords}


class Routed(NamedTuple):
    """Keyword arguments for the estimator's ``fit`` and the splitter's ``split``."""

    fit: dict[str, Any]
    split: dict[str, Any]


def fit_router(owner: Any) -> MetadataRouter:
    """Return the routing of a meta-estimator with ``estimator`` and perhaps ``cv``."""
    router = MetadataRouter(owner=type(owner).__name__).add_self_request(owner)
    if not isinstance(owner.estimator, FrozenEstimator | str):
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
    estimator = owner.estimator
    if isinstance(estimator, FrozenEstimator | str):  # which is "precomputed"
        if fit_params:
            name = (
                repr(estimator) if isinstance(estimator, str) else "A FrozenEstimator"
            )
            raise TypeError(
                f"{name} is not refitted, and ignores {sorted(fit_params)}."
            )
        return Routed({}, {})
    given = {"sample_weight": sample_weight, "groups": groups}
    given = {key: value for key, value in given.items() if value is not None}
    if not get_config()["enable_metadata_routing"]:
        return Routed(_by_keyword(estimator, given) | fit_params, {})
    if not hasattr(estimator, "get_metadata_routing"):
        # It cannot ask for anything, as CatBoost cannot, so routing would drop it all.
        routed = process_routing(owner, "fit", **given)
        fit = _by_keyword(estimator, given) | fit_params
    else:
        routed = process_routing(owner, "fit", **given, **fit_params)
        fit = dict(routed["estimator"]["fit"])
        _refuse_resampled(estimator, given.keys() & fit.keys(), routing=True)
        if groups is not None and "groups" not in fit:
            refuse_group_splitters(estimator)
        if sample_weight is not None:
            _check_weighted(estimator, "sample_weight" in fit)
    return Routed(fit, dict(routed.get("splitter", {}).get("split", {})))


def _by_keyword(estimator: Any, given: dict[str, Any]) -> dict[str, Any]:
    keywords = {key: _FIND_KEYWORDS[key](estimator) for key in given}
    _refuse_resampled(estimator, [key for key in given if keywords[key]], routing=False)
    if keywords.get("sample_weight") == []:
        raise TypeError(
            f"sample_weight was given, but {type(estimator).__name__}.fit does not "
            "take it by that name. Choose an estimator that does, turn on metadata "
            f"routing with {ROUTING_ON}, or fit it yourself and wrap it in a "
            "FrozenEstimator."
        )
    return {keyword: given[key] for key in given for keyword in keywords[key]}


def _check_weighted(estimator: Any, is_routed: bool) -> None:
    """Speak up where routing leaves a model without weights that it never declined."""
    inside = parts(estimator, routed=True)
    takers = [part for part in inside if has_fit_parameter(part, "sample_weight")]
    for part in takers:
        if not hasattr(part, "get_metadata_routing"):
            raise TypeError(
                f"sample_weight cannot reach {type(part).__name__}, which does not "
                "support metadata routing. Turn routing off, or fit the model yourself "
                "and wrap it in a FrozenEstimator."
            )
    if not (is_routed or takers):
        warnings.warn(
            f"{type(estimator).__name__} takes no sample_weight, so it is fitted "
            "without.",
            stacklevel=4,
        )


def _refuse_resampled(estimator: Any, keys: Iterable[str], *, routing: bool) -> None:
    """Raise if a step behind a sampler would get values for the rows before it."""
    for key, pipeline in product(keys, parts(estimator, routed=True)):
        steps = [step for _, step in getattr(pipeline, "steps", ())]
        samplers = [index for index, step in enumerate(steps) if is_sampler(step)]
        if samplers and any(
            _consumes(step, key, routing) for step in steps[samplers[0] + 1 :]
        ):
            other = (
                f"decline them with set_fit_request({key}=False) under metadata routing"
                if key == "sample_weight"
                else "give the later steps a cv that needs no groups"
            )
            raise ValueError(
                f"{type(steps[samplers[0]]).__name__} changes the rows, and {key} "
                f"cannot follow them to the later steps. Drop the sampler, {other}, or "
                "fit the Pipeline yourself and wrap it in a FrozenEstimator."
            )


def _consumes(step: Any, key: str, routing: bool) -> bool:
    if routing:
        return bool(get_routing_for_object(step).consumes("fit", [key]))
    return hasattr(step, "fit") and bool(_FIND_KEYWORDS[key](step))
