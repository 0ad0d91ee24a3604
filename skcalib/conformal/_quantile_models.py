"""The lower and upper quantiles that conformalized quantile regression corrects."""

from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator

from skcalib._inputs._arrays import as_floats, finite_range
from skcalib._meta._ask import ask
from skcalib._meta._mean_and_std import predict_numbers
from skcalib._meta._reach import innermost, reach


def central_quantiles(levels: np.ndarray) -> np.ndarray:
    """Return the ends of each level's central interval, all in rising order."""
    # Rounded, so that 0.9 asks for exactly the 0.05 that a model may have been given.
    return np.sort(np.concatenate(((1 - levels) / 2, (1 + levels) / 2))).round(14)


def predicts_quantiles(estimator: Any) -> bool:
    """Tell whether one fit gives any quantile."""
    return hasattr(innermost(estimator)[0], "predict_quantiles")


def for_quantile(estimator: Any, quantile: float) -> Any:
    """Return an unfitted clone that learns the given quantile."""
    from sklearn.ensemble import GradientBoostingRegressor  # slow to import

    inner, prefix = innermost(estimator)
    name, params = type(inner).__name__, inner.get_params(deep=False)
    if isinstance(estimator, FrozenEstimator):
        raise ValueError(
            f'method="quantile" cannot refit a frozen {name} for each quantile. Pass '
            "it unfrozen, or freeze a model with predict_quantiles(X, quantiles)."
        )
    settings: dict[str, Any]
    if "quantile" in params:
        switches = {"loss", "strategy"} & params.keys()
        settings = {"quantile": quantile} | dict.fromkeys(switches, "quantile")
    elif isinstance(inner, GradientBoostingRegressor):
        settings = {"alpha": quantile, "loss": "quantile"}
    elif params.get("objective") == "quantile":  # LightGBM
        settings = {"alpha": quantile}
    elif params.get("objective") == "reg:quantileerror":  # XGBoost
        settings = {"quantile_alpha": quantile}
    elif str(params.get("loss_function")).startswith("Quantile"):  # CatBoost
        settings = {"loss_function": f"Quantile:alpha={quantile}"}
    else:
        raise ValueError(
            f'method="quantile" needs a quantile regressor, which {name} is not. Use '
            "HistGradientBoostingRegressor, GradientBoostingRegressor, "
            "QuantileRegressor, a booster with its quantile objective, or a model "
            "with predict_quantiles(X, quantiles)."
        )
    return clone(estimator).set_params(
        **{prefix + key: value for key, value in settings.items()}
    )


def predict_bands(
    estimator: Any, quantile_models: list[Any], quantiles: np.ndarray, X: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and the upper ends, each (levels, n), lowest level first."""
    if quantile_models:
        ends = np.stack([predict_numbers(model, X) for model in quantile_models])
    else:
        inner, features = reach(estimator, X)
        name = f"{type(inner).__name__}.predict_quantiles(X, quantiles)"
        table = as_floats(ask(inner, "predict_quantiles", features, quantiles), name)
        if table.shape[1:] != quantiles.shape:
            raise ValueError(
                f"{name} must have a column for each of {len(quantiles)} quantiles, "
                f"got shape {table.shape}."
            )
        finite_range(table, name)
        ends = table.T.astype(np.float64)
    # Quantiles that were fitted apart may cross.
    lower, upper = np.split(np.sort(ends, axis=0), 2)
    return lower[::-1], upper
