"""The X that a model is given: the user's own, in a form that it reads right."""

from collections.abc import Sequence
from typing import Any

from sklearn.utils import _safe_indexing

from skcalib._inputs._arrays import from_tensor
from skcalib._inputs._column_names import column_names
from skcalib._meta._parts import library, parts

_ARRAY_LIBRARIES = {
    *("catboost", "imblearn", "lightgbm", "skcalib", "sklearn", "sksurv", "xgboost")
}


def is_tensor(X: Any) -> bool:
    """Tell whether this is a PyTorch tensor, without importing PyTorch."""
    return hasattr(type(X), "detach")


def in_order(X: Any, fitted: Sequence[Any]) -> Any:
    """Return a data frame with its columns in the order of the names ``fitted``.

    Boosters read columns by position, and so does scikit-learn if names are not text.
    """
    # LightGBM keeps names as text, without spaces.
    given, wanted = (
        [str(name).replace(" ", "_") for name in names]
        for names in (column_names(X), fitted)
    )
    if given == wanted or len(given) != len(wanted):
        return X
    position = {name: index for index, name in enumerate(given)}
    if len(position) == len(given) and position.keys() == set(wanted):
        return _safe_indexing(X, [position[name] for name in wanted], axis=1)
    for name, found in zip(wanted, given, strict=True):
        if name != found and name in position:
            raise ValueError(
                f"X has the column {found!r} where fit had {name!r}, and the columns "
                "cannot be matched by name. Pass those of fit, in the same order."
            )
    return X


def model_input(model: Any, X: Any) -> Any:
    """Return X with the columns of a fitted model, and a tensor without its graph."""
    names = getattr(model, "feature_names_in_", None) if hasattr(X, "columns") else None
    return without_graph(model, X) if names is None else in_order(X, names)


def without_graph(model: Any, X: Any) -> Any:
    """Return a tensor detached, and as an array if the model computes on arrays."""
    if isinstance(X, list) and X and is_tensor(X[0]):
        return [without_graph(model, row) for row in X]
    if not is_tensor(X):
        return X
    # Anything else may be a network, which needs the tensor's type and device.
    takes_arrays = all(library(part) in _ARRAY_LIBRARIES for part in parts(model))
    return from_tensor(X) if takes_arrays else X.detach()
