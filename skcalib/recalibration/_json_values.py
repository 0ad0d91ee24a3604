"""Recalibrators, arrays and numbers as plain JSON values, and back."""

from typing import Any

import numpy as np

from skcalib._inputs._arrays import plain
from skcalib.recalibration._json_schema import SCHEMAS, check_fitted

_SCALARS = (type(None), bool, int, float, str)
# The Python types that each kind of array may hold.
_ENTRIES: dict[str, tuple[type, ...]] = {
    "bool": (bool,),
    **{f"{sign}int{bits}": (int,) for sign in ("", "u") for bits in (8, 16, 32, 64)},
    **{f"float{bits}": (float, int) for bits in (16, 32, 64)},
    "str": (str,),
    "object": _SCALARS,
}
# The file's names for the private attributes.
_IN_FILE = {
    "_positive": "positive_column",
    "_column_names": "column_names",
    "_lift": "logit_exponent",
    "_offered": "offered_features",
    "_codings": "codings",
    "_correction": "correction",
    "_changes": "changes",
}
_FROM_FILE = {name: private for private, name in _IN_FILE.items()}
_REMEDIES = {
    "subgroup_by": "Set it to None, and pass subgroups when predicting.",
    "random_state": "Fit with an integer seed.",
}


def encode(value: Any, name: str) -> Any:
    """Return a value that ``json`` can write. ``name`` is for error messages."""
    if type(value) in SCHEMAS:
        return _encode_estimator(value)
    if isinstance(value, list | tuple):
        return [encode(entry, name) for entry in value]
    if not isinstance(value, np.ndarray):
        return _encode_scalar(value, name)
    dtype = "str" if value.dtype.kind in "UT" else value.dtype.name
    if dtype not in _ENTRIES:
        raise _cannot_save(name, f"an array of {dtype}")
    if value.dtype.kind == "f" and not np.isfinite(value).all():
        raise _cannot_save(name, "a value that is not finite")
    values = value.tolist()
    if dtype == "object":
        values = [_encode_scalar(entry, name) for entry in values]
    return {"dtype": dtype, "values": values}


def _encode_estimator(estimator: Any) -> dict[str, Any]:
    fitted = {
        _IN_FILE.get(name, name): encode(value, name)
        for name, value in sorted(vars(estimator).items())
        if name in _IN_FILE or (name.endswith("_") and not name.startswith("_"))
    }
    params = estimator.get_params(deep=False)
    return {
        "class": type(estimator).__name__,
        "params": {name: encode(value, name) for name, value in params.items()},
        "fitted": fitted or None,
    }


def _encode_scalar(value: Any, name: str) -> Any:
    value = plain(value)
    if type(value) not in _SCALARS or (type(value) is float and not np.isfinite(value)):
        raise _cannot_save(name, f"{value!r:.80}")
    return value


def _cannot_save(name: str, what: str) -> TypeError:
    remedy = _REMEDIES.get(name, "Use numbers, text and skcalib's own recalibrators.")
    return TypeError(f"A JSON file cannot hold {name}, which has {what}. {remedy}")


def decode(value: Any) -> Any:
    """Return what ``encode`` was given, or raise a ValueError that says why not."""
    if isinstance(value, list):
        return [decode(entry) for entry in value]
    if not isinstance(value, dict):
        return value
    if value.keys() == {"dtype", "values"}:
        return _decode_array(value["dtype"], value["values"])
    if value.keys() == {"class", "params", "fitted"}:
        return _decode_estimator(value["class"], value["params"], value["fitted"])
    raise ValueError(
        f"an entry with the keys {list(value)!r:.200} is no array and no recalibrator"
    )


def _decode_array(dtype: Any, values: Any) -> np.ndarray:
    if not isinstance(dtype, str) or dtype not in _ENTRIES:
        raise ValueError(f"an array has the unknown dtype {dtype!r:.80}")
    entries = np.array(values, dtype=object)
    if entries.ndim not in (1, 2) or set(map(type, entries.flat)) - {*_ENTRIES[dtype]}:
        raise ValueError(f"an array of {dtype} holds something else, or ragged rows")
    try:
        with np.errstate(over="raise"):
            return np.array(values, dtype=dtype)
    except ArithmeticError as error:
        raise ValueError(f"an array holds a number too large for {dtype}") from error


def _decode_estimator(name: Any, params: Any, fitted: Any) -> Any:
    kind = next((kind for kind in SCHEMAS if kind.__name__ == name), None)
    if kind is None:
        raise ValueError(f"{name!r:.80} is not a recalibrator that this skcalib knows")
    if not isinstance(params, dict) or not isinstance(fitted, dict | None):
        raise ValueError(f"the params and fitted attributes of {name} must be objects")
    # A parameter that is newer than the file takes its default.
    if unknown := params.keys() - kind().get_params(deep=False).keys():
        raise ValueError(f"{name} has no parameters {sorted(unknown)!r:.200}")
    estimator = kind(**{key: decode(value) for key, value in params.items()})
    if fitted is not None:
        attributes = {
            _FROM_FILE.get(key) or key: decode(value) for key, value in fitted.items()
        }
        check_fitted(estimator, attributes)
        vars(estimator).update(attributes)
    return estimator
