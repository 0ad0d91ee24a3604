"""Intervals, quantiles and sets from a model inside scikit-learn's containers."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._meta._ask import ask
from skcalib._meta._outputs import Output, find_outputs, where_to_wrap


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
    params = {name: value for name, value in params.items() if value is not None}
    found = find_outputs(model, X, params.get("subgroups"))
    for output in found if isinstance(found, list) else [found]:
        if not hasattr(output.model, method):
            wrapper = "Classifier" if method == "predict_set" else "Regressor"
            raise TypeError(
                f"model ends in {type(output.model).__name__}, which has no {method}. "
                f"Wrap it in a Conformal{wrapper}{where_to_wrap(output)}."
            )
    if isinstance(found, list):
        return [answer(output, **params) for output in found]
    return answer(found, **params)


def _stacked(answers: Any) -> np.ndarray:
    return np.stack(answers, axis=1) if isinstance(answers, list) else answers
