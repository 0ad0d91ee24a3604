"""Intervals, quantiles and sets from a model inside scikit-learn's containers."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._levels import read_quantiles
from skcalib._inputs._regression import read_values
from skcalib._meta._ask import ask
from skcalib._meta._outputs import Output, find_outputs, one_output, where_to_wrap
from skcalib._meta._rows import as_indexable, count_rows


def predict_interval(
    model: Any,
    X: Any,
    *,
    confidence_level: float | ArrayLike | None = None,
    subgroups: ArrayLike | None = None,
    **predict_params: Any,
) -> np.ndarray:
    """Return the intervals of a regressor, wherever in ``model`` it sits.

    Parameters
    ----------
    model : fitted estimator
        A :class:`ConformalRegressor`, or any nesting of Pipelines, fitted searches,
        ``FrozenEstimator``, ``MultiOutputRegressor`` and ``TransformedTargetRegressor``
        that ends in one. A transformed target's bounds are mapped back.
    X : array-like of shape (n_samples, ...)
        Whatever ``model`` takes.
    confidence_level : float or list of float, default=None
        By default the regressor's.
    subgroups : array-like of shape (n_samples,), default=None
        Needed if ``fit`` had them.
    **predict_params : dict
        Passed on to the method of the estimator inside.

    Returns
    -------
    ndarray of shape (n_samples, 2) or (n_samples, 2, n_levels)
        The lower and the upper bounds. Several outputs add an axis after the first.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.linear_model import Ridge
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from skcalib.conformal import ConformalRegressor, predict_interval
    >>> X, y = load_diabetes(return_X_y=True)
    >>> model = make_pipeline(StandardScaler(), ConformalRegressor(Ridge())).fit(X, y)
    >>> predict_interval(model, X[:5], confidence_level=[0.5, 0.8, 0.9]).shape
    (5, 2, 3)
    """
    predict_params |= {"confidence_level": confidence_level, "subgroups": subgroups}
    return _stacked(
        _each_output(model, X, "predict_interval", predict_params, Output.intervals)
    )


def predict_quantiles(
    model: Any,
    X: Any,
    quantiles: ArrayLike,
    *,
    subgroups: ArrayLike | None = None,
    **predict_params: Any,
) -> np.ndarray:
    """Return the quantiles of a regressor, wherever in ``model`` it sits.

    Parameters
    ----------
    model, X : as in predict_interval
    quantiles : array-like of shape (n_quantiles,)
        Levels strictly between 0 and 1.
    subgroups : as in predict_interval
    **predict_params : dict
        Passed on to the method of the estimator inside.

    Returns
    -------
    ndarray of shape (n_samples, n_quantiles)
        The quantiles of the target. Several outputs add an axis after the first.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.compose import TransformedTargetRegressor
    >>> from skcalib.conformal import ConformalRegressor, predict_quantiles
    >>> model = TransformedTargetRegressor(
    ...     ConformalRegressor("precomputed"), func=np.log, inverse_func=np.exp
    ... ).fit(np.zeros((9, 1)), np.arange(1, 10))
    >>> predict_quantiles(model, np.log([[10]]), [0.1, 0.5, 0.9])
    array([[10., 50., 90.]])
    """
    answer = partial(Output.quantiles, levels=read_quantiles(quantiles))
    predict_params["subgroups"] = subgroups
    return _stacked(_each_output(model, X, "predict_quantiles", predict_params, answer))


def predict_cdf(
    model: Any,
    X: Any,
    y: ArrayLike,
    *,
    subgroups: ArrayLike | None = None,
    **predict_params: Any,
) -> np.ndarray:
    """Return the probability of a target of at most ``y``, from inside ``model``.

    The model has one output.

    Parameters
    ----------
    model, X : as in predict_interval
    y : as in ConformalRegressor.predict_cdf
    subgroups : as in predict_interval
    **predict_params : dict
        Passed on to the method of the estimator inside.

    Returns
    -------
    ndarray of shape (n_samples,) or (n_samples, n_values)
        The probabilities.

    Examples
    --------
    >>> import numpy as np
    >>> from sklearn.compose import TransformedTargetRegressor
    >>> from skcalib.conformal import ConformalRegressor, predict_cdf
    >>> model = TransformedTargetRegressor(
    ...     ConformalRegressor("precomputed"), func=np.log, inverse_func=np.exp
    ... ).fit(np.zeros((9, 1)), np.arange(1, 10))
    >>> predict_cdf(model, np.log([[10], [10], [10]]), [-5, 35, 100])
    array([0. , 0.4, 1. ])
    """
    predict_params["subgroups"] = subgroups
    output = one_output(model, X, subgroups)
    params = _checked(output, "predict_cdf", predict_params)
    return output.cdf(read_values(y, count_rows(as_indexable(X)) or 0), **params)


def predict_set(
    model: Any,
    X: Any,
    *,
    confidence_level: float | ArrayLike | None = None,
    subgroups: ArrayLike | None = None,
    **predict_params: Any,
) -> np.ndarray:
    """Return the sets of a classifier, wherever in ``model`` it sits.

    Parameters
    ----------
    model : fitted estimator
        A :class:`ConformalClassifier`, or any nesting of Pipelines, fitted searches,
        ``FrozenEstimator`` and ``MultiOutputClassifier`` that ends in one.
    X : as in predict_interval
    confidence_level : float or list of float, default=None
        By default the classifier's.
    subgroups : as in predict_interval
    **predict_params : dict
        Passed on to the method of the estimator inside.

    Returns
    -------
    ndarray of bool, of shape (n_samples, n_classes) or (..., n_levels)
        Which classes each set holds, in the order of ``classes_``. Several outputs
        give a list, as their ``predict_proba`` does.

    Examples
    --------
    >>> from sklearn.datasets import load_iris
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn.svm import SVC
    >>> from skcalib.conformal import ConformalClassifier, predict_set
    >>> X, y = load_iris(return_X_y=True)
    >>> model = ConformalClassifier(SVC(), random_state=0)
    >>> search = GridSearchCV(model, {"estimator__C": [1, 10]}).fit(X, y)
    >>> predict_set(search, X[:5]).shape
    (5, 3)
    """
    predict_params |= {"confidence_level": confidence_level, "subgroups": subgroups}

    def sets(output: Output, **params: Any) -> np.ndarray:
        return ask(output.model, "predict_set", output.X, **params)

    return _each_output(model, X, "predict_set", predict_params, sets)


def _each_output(
    model: Any, X: Any, method: str, params: dict[str, Any], answer: Callable[..., Any]
) -> Any:
    """Return ``answer(output, **params)``; of several outputs, a list of them."""
    found = find_outputs(model, X, params["subgroups"])
    if isinstance(found, list):
        return [answer(one, **_checked(one, method, params)) for one in found]
    return answer(found, **_checked(found, method, params))


def _checked(output: Output, method: str, params: dict[str, Any]) -> dict[str, Any]:
    """Return the arguments that were given, if the model has the method."""
    if not hasattr(output.model, method):
        wrapper = "Classifier" if method == "predict_set" else "Regressor"
        raise TypeError(
            f"model ends in {type(output.model).__name__}, which has no {method}. "
            f"Wrap it in a Conformal{wrapper}{where_to_wrap(output)}."
        )
    return {name: value for name, value in params.items() if value is not None}


def _stacked(answers: Any) -> np.ndarray:
    return np.stack(answers, axis=1) if isinstance(answers, list) else answers
