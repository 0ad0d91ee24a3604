"""Intervals, sets and abstention with guarantees, as plain scikit-learn estimators."""

from skcalib._docstrings import share_parameters
from skcalib.conformal._classifier import ConformalClassifier
from skcalib.conformal._functions import (
    predict_cdf,
    predict_interval,
    predict_quantiles,
    predict_set,
)
from skcalib.conformal._online import OnlineConformalRegressor
from skcalib.conformal._regressor import ConformalRegressor
from skcalib.conformal._selective import SelectiveClassifier, SelectiveRegressor

__all__ = [
    "ConformalClassifier",
    "ConformalRegressor",
    "OnlineConformalRegressor",
    "SelectiveClassifier",
    "SelectiveRegressor",
    "predict_cdf",
    "predict_interval",
    "predict_quantiles",
    "predict_set",
]
share_parameters(globals())
