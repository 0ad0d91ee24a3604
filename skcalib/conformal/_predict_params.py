"""Arguments of the model's ``predict``, which calibration and new rows both need."""

import inspect
import warnings
from collections.abc import Collection
from typing import Any

from sklearn import get_config
from sklearn.utils.metadata_routing import (
    MetadataRequest,
    MetadataRouter,
    MethodMapping,
    get_routing_for_object,
)

from skcalib._meta._reach import innermost

# These choose what is returned, or belong to the wrapper.
_NOT_PASSED = {
    *("return_std", "return_cov", "return_interval", "confidence_level", "subgroups"),
}


def requested(estimator: Any, method: str) -> dict[str, str]:
    """Return the keyword of each piece of metadata that the model's method requests."""
    routing = get_routing_for_object(innermost(estimator, any_scale=True)[0])
    requests = getattr(getattr(routing, method, None), "requests", {})
    return {
        name if alias is True else alias: name
        for name, alias in requests.items()
        if (alias is True or isinstance(alias, str)) and name not in _NOT_PASSED
    }


def add_requests(router: MetadataRouter, estimator: Any, method: str) -> MetadataRouter:
    """Declare that fit and the predictions take what the model requests.

    Only that: a keyword meant for its ``fit`` then needs no word on ``predict``.
    """
    if not (keywords := requested(estimator, method)):
        return router
    request, mapping = MetadataRequest(owner=type(estimator).__name__), MethodMapping()
    for alias, name in keywords.items():
        request.predict.add_request(param=name, alias=alias == name or alias)
    for caller in {"fit", "predict", method}:
        mapping.add(caller=caller, callee="predict")
    return router.add(predictor=request, method_mapping=mapping)


def routed(estimator: Any, method: str) -> dict[str, str]:
    """Return those requests if metadata routing is on."""
    is_on = get_config()["enable_metadata_routing"]
    return requested(estimator, method) if is_on else {}


def read_params(
    estimator: Any, method: str, given: dict[str, Any], known: Collection[str]
) -> dict[str, Any]:
    """Return new rows' arguments under the model's own keywords."""
    if not given:
        return {}
    keywords, inner = routed(estimator, method), innermost(estimator, any_scale=True)[0]
    params = {keywords.get(k, k): v for k, v in given.items() if v is not None}
    named = {*known, *keywords.values()}
    if hasattr(inner, method):
        named |= inspect.signature(getattr(inner, method)).parameters.keys()
    if unknown := sorted(params.keys() - (named - _NOT_PASSED)):
        raise TypeError(
            f"Got an unexpected keyword argument {unknown[0]!r}. If it is for the "
            f"model's {method}, pass it in the predict_params of fit too."
        )
    return params


def compare_with_calibration(params: dict[str, Any], known: Collection[str]) -> None:
    """Speak up if new rows are predicted otherwise than those that calibrated."""
    if missing := sorted(set(known) - params.keys()):
        raise TypeError(
            f"The rows that calibrated were predicted with {missing}, and the "
            "guarantee needs new rows to be too. Pass them here."
        )
    if extra := sorted(params.keys() - set(known)):
        warnings.warn(
            f"The rows that calibrated were predicted without {extra}. If that changes "
            "the predictions, the guarantee is void: pass them to fit too.",
            stacklevel=4,
        )
