"""A regressor's fit parameters, made right for a clone that learns its residuals."""

from typing import Any

import numpy as np
from sklearn import get_config
from sklearn.utils.metadata_routing import get_routing_for_object

from skcalib._inputs._regression import read_numbers
from skcalib._meta._mean_and_std import predict_numbers
from skcalib._meta._parts import parts
from skcalib._meta._reach import fitted_innermost

# The keywords of an early-stopping set's targets, and of the rows that go with them.
_ROWS_OF = {"y_val": "X_val", "Y_val": "X_val", "eval_y": "eval_X"}
_PAIRS = {"eval_set", "validation_data"}
# Offsets and warm starts, which are on the scale of the target.
_OFFSETS = {
    "base_margin",
    "base_margin_eval_set",
    "baseline",
    "coef_init",
    "eval_init_score",
    "init_model",
    "init_score",
    "intercept_init",
    "xgb_model",
}


def spread_params(model: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Return ``params`` with the fitted model's absolute residuals as the targets."""
    aliases = {}
    if get_config()["enable_metadata_routing"]:
        fit = getattr(get_routing_for_object(fitted_innermost(model)), "fit", None)
        aliases = {alias: name for name, alias in getattr(fit, "requests", {}).items()}
    names = {key: aliases.get(key, key.rpartition("__")[2]) for key in params}
    keys = {name: key for key, name in names.items()}
    changed = {key: params[key] for key in params if names[key] not in _OFFSETS}
    for key, value in params.items():
        if value is None or names[key] not in _ROWS_OF.keys() | _PAIRS:
            continue
        rows_key = keys.get(_ROWS_OF.get(names[key], ""), key)
        predictor = _predictor(model, key, names[rows_key])
        if names[key] in _PAIRS:
            is_one = isinstance(value, tuple) and not isinstance(value[0], tuple)
            pairs = [value] if is_one or not isinstance(value, list | tuple) else value
            if not all(isinstance(pair, list | tuple) for pair in pairs):
                raise _refusal(key, "it does not hold pairs of (X, y)")
            pairs = [(X, _residuals(predictor, X, y), *rest) for X, y, *rest in pairs]
            changed[key] = pairs[0] if is_one else pairs
        elif isinstance(params[rows_key], tuple):
            sets = zip(params[rows_key], value, strict=True)
            changed[key] = tuple(_residuals(predictor, X, y) for X, y in sets)
        else:
            changed[key] = _residuals(predictor, params[rows_key], value)
    return changed


def without_offsets(params: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments of ``predict`` that are not on the scale of the target."""
    return {name: value for name, value in params.items() if name not in _OFFSETS}


def _predictor(model: Any, key: str, rows_name: str) -> Any:
    """Return the fitted estimator that takes the early-stopping rows as they are."""
    if any(hasattr(part, "regressor") for part in parts(model)):
        raise _refusal(key, "the regressor transforms its target")
    transformed = (
        getattr(part, "transform_input", None) or () for part in parts(model)
    )
    return (
        model
        if any(rows_name in names for names in transformed)
        else fitted_innermost(model)
    )


def _residuals(model: Any, X: Any, y: Any) -> np.ndarray:
    return np.abs(read_numbers(y, "The early-stopping y") - predict_numbers(model, X))


def _refusal(key: str, cause: str) -> TypeError:
    return TypeError(
        f"The model of the spread cannot stop early on {key}, since {cause}. Pass a "
        "spread_estimator, which is fitted without it."
    )
