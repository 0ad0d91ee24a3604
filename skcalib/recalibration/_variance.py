"""Recalibrators of a predicted variance, which keep the distribution normal."""

import math
from typing import Any

import numpy as np
from scipy.optimize import isotonic_regression

from skcalib._inputs._options import check_count
from skcalib._inputs._regression import GaussianPredictions
from skcalib._kernels._bins import interpolate
from skcalib._meta._describe import table
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._regression import local_means
from skcalib.recalibration._regression_base import BaseRegressionRecalibrator


class VarianceScaling(BaseRegressionRecalibrator):
    r"""Multiply every predicted standard deviation by one number.

    The factor of the highest normal likelihood is the root of the mean of
    :math:`z^2`, with :math:`z = (y - \mathrm{mean}) / \mathrm{std}`. A hundred rows
    suffice, and the ranking of rows by uncertainty stays as it is.

    Parameters
    ----------
    confidence_level : float or list of float, default=0.9
        The default level of ``predict_interval``.

    Attributes
    ----------
    scale_ : float
        Above 1 if the model was overconfident.
    n_features_in_ : int
        Always 2.
    feature_names_in_ : ndarray of shape (2,)
        The columns' names, if ``X`` had any.

    References
    ----------
    Levi, Gispan, Giladi and Fetaya (2022). Evaluating and calibrating uncertainty
    prediction in regression tasks. Sensors.

    Examples
    --------
    Both errors are three times the stated deviation:

    >>> from skcalib.recalibration import VarianceScaling
    >>> VarianceScaling().fit_transform([[120, 1], [140, 2]], [123, 134])
    array([[120.,   3.],
           [140.,   6.]])
    """

    def __init__(self, *, confidence_level: Any = 0.9) -> None:
        self.confidence_level = confidence_level

    def _fit(self, predictions: GaussianPredictions) -> None:
        squares = np.square(predictions.z_scores())
        self.scale_ = math.sqrt(weighted_mean(squares, predictions.weights))

    def _calibrate(self, std: np.ndarray) -> np.ndarray:
        return self.scale_ * std

    def _describe(self) -> list[str]:
        return [f"new_std = {self.scale_:.6g} * std"]


class IsotonicVariance(BaseRegressionRecalibrator):
    """Fit the squared error as a curve that never decreases in the predicted variance.

    Use it when one factor is not enough, as for an ensemble whose spread leaves out
    the noise of the target. It needs several hundred rows.

    The rows are first pooled in bins of equal weight: alone, the smallest errors
    would pull the curve's lower end to 0. The curve joins the centres of the isotonic
    blocks. It is flat below the first, and grows in proportion beyond the last.

    Parameters
    ----------
    n_bins : int, default=20
        The number of bins of the predicted deviation.
    confidence_level : as in VarianceScaling

    Attributes
    ----------
    knots_, values_ : ndarray of shape (n_blocks,)
        Predicted standard deviations, and the root mean squared error found at each.
    n_features_in_, feature_names_in_ : as in VarianceScaling

    Examples
    --------
    >>> from skcalib.recalibration import IsotonicVariance
    >>> X, y = [[0, 1], [0, 1], [0, 3], [0, 3]], [4, -4, 6, -6]
    >>> IsotonicVariance().fit(X, y).transform([[0, 1], [0, 2], [0, 3]])[:, 1]
    array([4., 5., 6.])
    """

    _takes_zero_std = True

    def __init__(self, n_bins: int = 20, *, confidence_level: Any = 0.9) -> None:
        self.n_bins = n_bins
        self.confidence_level = confidence_level

    def _fit(self, predictions: GaussianPredictions) -> None:
        n_bins = check_count(self.n_bins, "n_bins")
        squares = np.square(predictions.std), np.square(predictions.residuals())
        bins = local_means(predictions.std, squares, predictions.weights, n_bins)
        variance, error = bins.means
        fit = isotonic_regression(error, weights=bins.mass)
        starts = fit.blocks[:-1]
        self.knots_ = np.sqrt(
            np.add.reduceat(bins.mass * variance, starts) / fit.weights
        )
        self.values_ = np.sqrt(fit.x[starts])

    def _calibrate(self, std: np.ndarray) -> np.ndarray:
        calibrated = interpolate(std, self.knots_, self.values_)
        # A single block says that the predicted deviation tells nothing.
        if len(self.knots_) > 1:
            calibrated *= np.maximum(std / self.knots_[-1], 1)
        return calibrated

    def _describe(self) -> list[str]:
        if len(self.knots_) == 1:
            return [f"new_std = {self.values_[0]:.6g}"]
        return [
            "Straight lines between these corners; level below, in proportion above:",
            *table({"std": self.knots_, "new_std": self.values_}),
        ]
