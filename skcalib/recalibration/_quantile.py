"""Recalibration of a regressor's whole distribution."""

import math
from typing import Any

import numpy as np
from scipy.special import ndtri

from skcalib._inputs._regression import GaussianPredictions
from skcalib._meta._describe import table
from skcalib._numerics._averages import weighted_mean
from skcalib.recalibration._regression_base import BaseRegressionRecalibrator

_MAX_KNOTS = 1_000
_SHOWN_LEVELS = np.array([0.025, 0.05, 0.25, 0.5, 0.75, 0.95, 0.975])


class QuantileRecalibrator(BaseRegressionRecalibrator):
    r"""Move each predicted quantile to where that share of the targets falls below it.

    The normal distribution is replaced by the observed one of
    :math:`z = (y - \mathrm{mean}) / \mathrm{std}`, so ``predict_interval`` and
    ``predict_quantiles`` follow a bias, a skew or heavy tails. Beyond the most extreme
    rows the tails are normal. A mean and a deviation cannot carry a shape, so
    ``transform`` gives what :class:`VarianceScaling` does.

    Coverage is right on average over all rows, and only in large samples. For a
    guarantee, use :class:`~skcalib.conformal.ConformalRegressor`.

    Parameters
    ----------
    confidence_level : as in VarianceScaling

    Attributes
    ----------
    knots_, values_ : ndarray of shape (n_knots,)
        Quantiles of the standard normal, and those of :math:`z` at the same levels.
    scale_ : float
        The root of the mean of :math:`z^2`.
    n_features_in_, feature_names_in_ : as in VarianceScaling

    References
    ----------
    Kuleshov, Fenner and Ermon (2018). Accurate uncertainties for deep learning using
    calibrated regression. ICML.

    Examples
    --------
    The errors are skewed upward, and so is the interval:

    >>> from skcalib.recalibration import QuantileRecalibrator
    >>> fitted = QuantileRecalibrator().fit([[0, 1]] * 5, [-2, -1, 0, 4, 9])
    >>> fitted.predict_interval([[100, 2]], confidence_level=0.4)
    array([[ 98., 108.]])
    """

    def __init__(self, *, confidence_level: Any = 0.9) -> None:
        self.confidence_level = confidence_level

    def _fit(self, predictions: GaussianPredictions) -> None:
        z = predictions.z_scores()
        self.scale_ = math.sqrt(weighted_mean(np.square(z), predictions.weights))
        values, position = np.unique(z, return_inverse=True)
        weight = np.bincount(position, predictions.weights)
        # A value's level counts half of its own weight, so none is 0 or 1.
        levels = (np.cumsum(weight) - weight / 2) / weight.sum()
        knots = ndtri(levels.clip(1e-15, 1 - 1e-15))
        spaced = knots
        if len(knots) > _MAX_KNOTS:
            spaced = np.linspace(knots[0], knots[-1], _MAX_KNOTS)
        self.knots_ = np.unique(spaced)
        self.values_ = np.interp(self.knots_, knots, values)

    def _calibrate(self, std: np.ndarray) -> np.ndarray:
        return self.scale_ * std

    def _offsets(self, std: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        normal = ndtri(quantiles)
        beyond = normal - normal.clip(self.knots_[0], self.knots_[-1])
        z = np.interp(normal, self.knots_, self.values_) + self.scale_ * beyond
        return np.outer(std, z)

    def _describe(self) -> list[str]:
        z = self._offsets(np.ones(1), _SHOWN_LEVELS)[0]
        return [
            f"new_std = {self.scale_:.6g} * std",
            "A quantile lies at mean + z * std:",
            *table({"level": _SHOWN_LEVELS, "normal z": ndtri(_SHOWN_LEVELS), "z": z}),
        ]
