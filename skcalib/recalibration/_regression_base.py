"""The base class of the recalibrators of a regressor's uncertainty."""

from abc import ABCMeta, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtri
from sklearn.base import BaseEstimator, RegressorMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib._inputs._arrays import as_floats, check_same_length
from skcalib._inputs._column_names import check_columns, check_input_features
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._levels import read_levels, read_quantiles
from skcalib._inputs._options import check_flag
from skcalib._inputs._regression import (
    GaussianPredictions,
    read_gaussian,
    read_numbers,
    read_regression_target,
    read_std,
)


class BaseRegressionRecalibrator(
    RegressorMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta
):
    """A map from a predicted mean and deviation to calibrated uncertainty.

    The mean never changes. A subclass gives ``_fit``, ``_calibrate`` and
    ``_describe``, and ``_offsets`` if its distribution is not normal.
    """

    __metadata_request__predict: ClassVar = {
        "return_std": True,
        "return_interval": True,
    }

    confidence_level: Any

    _takes_zero_std = False

    @abstractmethod
    def _fit(self, predictions: GaussianPredictions) -> None:
        """Check the subclass's own parameters, and set its fitted attributes."""

    @abstractmethod
    def _calibrate(self, std: np.ndarray) -> np.ndarray:
        """Return the root of the expected squared error."""

    @abstractmethod
    def _describe(self) -> list[str]:
        """Return the fitted map as lines of text."""

    def _offsets(self, std: np.ndarray, quantiles: np.ndarray) -> np.ndarray:
        """Return how far each quantile lies above the mean, shaped (n, quantiles)."""
        return np.outer(self._calibrate(std), ndtri(quantiles))

    def fit(
        self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> Self:
        """Learn the map from predictions for rows that the model was not trained on.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)
            The model's predicted mean and standard deviation.
        y : array-like of shape (n_samples,)
            The observed targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows. A weight of 0 drops a row.

        Returns
        -------
        self : as in AutoRecalibrator.fit
        """
        X, y, sample_weight = compute_together(X, y, sample_weight)
        read_levels(self.confidence_level)
        target = read_regression_target(y)
        mean, std = self._read(X, reset=True)
        check_same_length(X=mean, y=target)
        self._fit(
            read_gaussian(
                target,
                mean,
                std,
                sample_weight=sample_weight,
                allow_zero_std=self._takes_zero_std,
            )
        )
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return the mean, as it is, beside the calibrated standard deviation.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)
            The model's predicted mean and standard deviation.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The mean and the standard deviation.
        """
        mean, std = self._read(X)
        return np.column_stack((mean, self._calibrate(std)))

    def predict(
        self, X: ArrayLike, return_std: bool = False, return_interval: bool = False
    ) -> Any:
        """Return the mean, and on request its calibrated uncertainty.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)
            The model's predicted mean and standard deviation.
        return_std : bool, default=False
            Whether to return the standard deviation too.
        return_interval : bool, default=False
            Whether to return the result of :meth:`predict_interval` too.

        Returns
        -------
        ndarray of shape (n_samples,), or a tuple
            The mean, followed by what was asked for.
        """
        mean, std = self._read(X)
        extras = [self._calibrate(std)] if check_flag(return_std, "return_std") else []
        if check_flag(return_interval, "return_interval"):
            extras.append(self._interval(mean, std, self.confidence_level))
        return (mean, *extras) if extras else mean

    def predict_interval(
        self, X: ArrayLike, *, confidence_level: Any = None
    ) -> np.ndarray:
        """Return the central interval of the calibrated distribution.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)
            The model's predicted mean and standard deviation.
        confidence_level : float or list of float, default=None
            By default the estimator's own. A list adds a last axis.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, 2, n_levels)
            The lower and the upper bounds.
        """
        level = self.confidence_level if confidence_level is None else confidence_level
        return self._interval(*self._read(X), level)

    def predict_quantiles(self, X: ArrayLike, quantiles: ArrayLike) -> np.ndarray:
        """Return quantiles of the calibrated distribution.

        Parameters
        ----------
        X : array-like of shape (n_samples, 2)
            The model's predicted mean and standard deviation.
        quantiles : array-like of shape (n_quantiles,)
            Levels strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            The values below which the target falls with those probabilities.
        """
        mean, std = self._read(X)
        values = self._offsets(std, read_quantiles(quantiles))
        values += mean[:, np.newaxis]
        return values

    def describe(self) -> str:
        """Say what the fit does to a prediction, with the equation if there is one.

        Returns
        -------
        str
            Lines for people to read. Programs should use the fitted attributes.
        """
        check_is_fitted(self)
        return "\n".join([*self._describe(), "The mean stays as it is."])

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Name the columns of ``transform``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the features seen in ``fit``.

        Returns
        -------
        ndarray of str objects
            ``mean`` and ``calibrated_std``.
        """
        check_is_fitted(self)
        check_input_features(self, input_features)
        return np.array(["mean", "calibrated_std"], dtype=object)

    def _interval(self, mean: np.ndarray, std: np.ndarray, level: Any) -> np.ndarray:
        levels = read_levels(level)
        ends = np.array([(1 - levels) / 2, (1 + levels) / 2])
        bounds = mean[:, np.newaxis] + self._offsets(std, ends.ravel())
        return bounds.reshape(len(mean), *ends.shape)

    def _read(self, X: Any, reset: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Return new arrays of the mean and the standard deviation."""
        if not reset:
            check_is_fitted(self)
        values = as_floats(X, "X")
        if values.shape[1:] != (2,):
            raise ValueError(
                "X must have two columns, the predicted mean and standard deviation; "
                f"got shape {values.shape}. Pass numpy.column_stack((mean, std))."
            )
        validate_data(self, X, skip_check_array=True, reset=reset)
        check_columns(self, X, reset=reset)
        mean, std = values.T.copy()
        return read_numbers(mean, "X[:, 0]"), read_std(std, "X[:, 1]")
