"""Intervals and sets from a model inside a Pipeline, a search or a freeze."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._meta._ask import ask
from skcalib._meta._reach import reach


def predict_interval(
    model: Any,
    X: Any,
    *,
    confidence_level: float | ArrayLike | None = None,
    subgroups: ArrayLike | None = None,
) -> np.ndarray:
    """Return the intervals of a regressor, wherever in ``model`` it sits.

    Parameters
    ----------
    model : fitted estimator
        A :class:`ConformalRegressor`, or any nesting of Pipelines, fitted searches
        and ``FrozenEstimator`` that ends in one.
    X : array-like of shape (n_samples, ...)
        Whatever ``model`` takes.
    confidence_level : float or list of float, default=None
        By default the regressor's.
    subgroups : array-like of shape (n_samples,), default=None
        Needed if ``fit`` had them.

    Returns
    -------
    ndarray of shape (n_samples, 2) or (n_samples, 2, n_levels)
        The lower and the upper bounds.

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
    return _call(model, X, "predict_interval", confidence_level, subgroups)


def predict_set(
    model: Any,
    X: Any,
    *,
    confidence_level: float | ArrayLike | None = None,
    subgroups: ArrayLike | None = None,
) -> np.ndarray:
    """Return the sets of a classifier, wherever in ``model`` it sits.

    Parameters
    ----------
    model : fitted estimator
        A :class:`ConformalClassifier`, or any nesting of Pipelines, fitted searches
        and ``FrozenEstimator`` that ends in one.
    X : as in predict_interval
    confidence_level : float or list of float, default=None
        By default the classifier's.
    subgroups : as in predict_interval

    Returns
    -------
    ndarray of bool, of shape (n_samples, n_classes) or (..., n_levels)
        Which classes each set holds, in the order of ``classes_``.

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
    return _call(model, X, "predict_set", confidence_level, subgroups)


def _call(
    model: Any, X: Any, method: str, confidence_level: Any, subgroups: Any
) -> np.ndarray:
    inner, features = reach(model, X, subgroups)
    if not hasattr(inner, method):
        wrapper = "Classifier" if method == "predict_set" else "Regressor"
        raise TypeError(
            f"model ends in {type(inner).__name__}, which has no {method}. Wrap it in "
            f"a Conformal{wrapper}."
        )
    options = {"confidence_level": confidence_level, "subgroups": subgroups}
    given = {name: value for name, value in options.items() if value is not None}
    return ask(inner, method, features, **given)
