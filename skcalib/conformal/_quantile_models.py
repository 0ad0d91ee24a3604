"""The lower and upper quantiles that conformalized quantile regression corrects."""

import re
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skcalib._inputs._arrays import as_floats, finite_range
from skcalib._meta._ask import ask
from skcalib._meta._outputs import one_output
from skcalib._meta._parts import library
from skcalib._meta._reach import fitted_innermost, innermost
from skcalib.conformal._precomputed import is_precomputed, read_columns
from skcalib.conformal._spread import predict_centre


def central_quantiles(levels: np.ndarray) -> np.ndarray:
    """Return the ends of each level's central interval, all in rising order."""
    # Rounded, so that 0.9 asks for exactly the 0.05 that a model may have been given.
    return np.sort(np.concatenate(((1 - levels) / 2, (1 + levels) / 2))).round(14)


def predicts_quantiles(estimator: Any) -> bool:
    """Tell whether one model gives all the quantiles."""
    is_frozen = isinstance(estimator, FrozenEstimator)
    return (
        is_precomputed(estimator)
        or hasattr(innermost(estimator, any_scale=True)[0], "predict_quantiles")
        or (is_frozen and learned_levels(estimator) is not None)
    )


def learned_levels(model: Any) -> np.ndarray | None:
    """Return the levels of a booster that predicts a column for each of several."""
    inner = fitted_innermost(model)
    if not _libraries(inner) & {"xgboost", "catboost"}:
        return None
    params = inner.get_params(deep=False)
    if params.get("objective") == "reg:quantileerror":
        levels = params.get("quantile_alpha")
        return np.asarray(levels, dtype=float) if np.size(levels) > 1 else None
    loss = params.get("objective") or params.get("loss_function")
    found = re.match(r"MultiQuantile:.*alpha=([^;]*,[^;]*)", str(loss))
    return np.array(found[1].split(","), dtype=float) if found else None


def for_quantile(estimator: Any, quantile: float) -> Any:
    """Return an unfitted clone that learns the given quantile."""
    from sklearn.ensemble import GradientBoostingRegressor  # slow to import

    inner, prefix = innermost(estimator, any_scale=True)
    name, params = type(inner).__name__, inner.get_params(deep=False)
    if isinstance(estimator, FrozenEstimator):
        raise ValueError(
            f'method="quantile" cannot refit a frozen {name} for each quantile. Pass '
            "it unfrozen, freeze a model that predicts several quantiles, or pass the "
            'predictions of two models with estimator="precomputed".'
        )
    libraries = _libraries(inner)
    settings: dict[str, Any]
    if "quantile" in params:
        switches = {"loss", "strategy"} & params.keys()
        settings = {"quantile": quantile} | dict.fromkeys(switches, "quantile")
    elif isinstance(inner, GradientBoostingRegressor):
        settings = {"alpha": quantile, "loss": "quantile"}
    elif "lightgbm" in libraries or params.get("objective") == "quantile":
        settings = {"alpha": quantile, "objective": "quantile"}
    elif "xgboost" in libraries or params.get("objective") == "reg:quantileerror":
        settings = {"quantile_alpha": quantile, "objective": "reg:quantileerror"}
    elif "catboost" in libraries:
        switches = {"loss_function"} | ({"objective"} & params.keys())
        settings = dict.fromkeys(switches, f"Quantile:alpha={quantile}")
    else:
        raise ValueError(
            f'method="quantile" needs a quantile regressor, which {name} is not. Use '
            "HistGradientBoostingRegressor, GradientBoostingRegressor, "
            "QuantileRegressor, a regressor of XGBoost, LightGBM or CatBoost, or a "
            "model with predict_quantiles(X, quantiles)."
        )
    return clone(estimator).set_params(
        **{prefix + key: value for key, value in settings.items()}
    )


def predict_bands(
    estimator: Any,
    quantile_models: list[Any],
    quantiles: np.ndarray,
    X: Any,
    params: dict[str, Any],
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and the upper ends, each (levels, n), lowest level first."""
    if quantile_models:
        ends = np.stack([predict_centre(model, X, params) for model in quantile_models])
    elif is_precomputed(estimator):
        meaning = "two columns, the lower and the upper quantile"
        if len(quantiles) > 2:
            meaning += ", or two for each level"
        ends = read_columns(X, (len(quantiles),), meaning)
    else:
        ends = own_quantiles(estimator, quantiles, X, params)
    # Quantiles that were fitted apart may cross.
    lower, upper = np.split(np.sort(ends, axis=0), 2)
    return lower[::-1], upper


def own_quantiles(
    estimator: Any, quantiles: np.ndarray, X: Any, params: dict[str, Any]
) -> np.ndarray:
    """Return a line for each quantile, from a model that gives several."""
    output, levels = one_output(estimator, X), learned_levels(estimator)
    name = f"The quantiles of {type(output.model).__name__}"
    if levels is None:
        table = output.quantiles(quantiles, **params)
    else:
        table = as_floats(ask(output.model, "predict", output.X, **params), name)
        # Straight lines between the levels that it learned, and flat beyond them.
        shares = [np.interp(quantiles, np.sort(levels), u) for u in np.eye(len(levels))]
        table = np.sort(table, axis=1) @ np.array(shares)
    finite_range(np.ascontiguousarray(table), name)
    return table.T


def _libraries(estimator: Any) -> set[str]:
    return set(map(library, type(estimator).__mro__))
