"""A regressor and the cross-fitted recalibrator of its uncertainty."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._column_names import column_names
from skcalib._inputs._regression import read_regression_target
from skcalib._inputs._weights import take_rows
from skcalib._meta._cross_fit import cross_fit
from skcalib._meta._folds import Fold, group_folds, held_out_rows
from skcalib._meta._mean_and_std import MissingStdError, declares_std, predict_numbers
from skcalib._meta._outputs import one_output
from skcalib._meta._rows import select_rows
from skcalib._meta._spread import FITTED_FLOOR, GIVEN_FLOOR, least_spread, spread_task
from skcalib._meta._wrapper import (
    RegressorWrapper,
    Training,
    fitted_clone,
    take_training,
)
from skcalib.recalibration._regression_base import BaseRegressionRecalibrator
from skcalib.recalibration._variance import VarianceScaling

_SPREAD_FOLDS = 5
_POWERS = np.linspace(1, 0, 21)


class RecalibratedRegressor(RegressorWrapper):
    """Fit a regressor, and recalibrate its uncertainty on out-of-fold predictions.

    The point predictions are those of the estimator, fitted on all rows.

    Parameters
    ----------
    estimator : regressor
        Any regressor. If it is a ``FrozenEstimator``, all rows calibrate, so they must
        be rows that it was not trained on.
    recalibrator : regression recalibrator, default=None
        :class:`VarianceScaling` (the default), :class:`IsotonicVariance` or
        :class:`QuantileRecalibrator`.
    spread_estimator : regressor, default=None
        Learns the out-of-fold absolute residuals, without weights, and so gives the
        deviation to recalibrate. By default that is the estimator's own
        ``predict(X, return_std=True)`` if it has that, and else a clone of it learns
        them. A learned spread is at least 0.1 of its mean, and is flattened as far as
        it is noise.
    cv : int, splitter or iterable of (train, test), default=5
        Any splitter. An integer gives folds that keep ``groups`` whole. A search
        passes ``groups`` on to this estimator only with metadata routing on.
    confidence_level : float or list of float, default=0.9
        The default level of ``predict_interval``.
    n_jobs : as in RecalibratedClassifier

    Attributes
    ----------
    recalibrator_ : regression recalibrator
        The fitted recalibrator.
    estimator_ : regressor
        The estimator, fitted on all rows.
    spread_estimator_ : regressor or None
        The model of the spread, unless the estimator states its own deviation.

    Examples
    --------
    A Gaussian process's deviation leaves out the noise of the target:

    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.gaussian_process import GaussianProcessRegressor
    >>> from skcalib.metrics import mean_squared_z_score
    >>> from skcalib.recalibration import RecalibratedRegressor
    >>> X, y = load_diabetes(return_X_y=True)
    >>> process = GaussianProcessRegressor(alpha=0.1, optimizer=None, normalize_y=True)
    >>> model = RecalibratedRegressor(process).fit(X[::2], y[::2])
    >>> for fitted in model.estimator_, model:
    ...     mean, std = fitted.predict(X[1::2], return_std=True)
    ...     print(round(mean_squared_z_score(y[1::2], mean, std)))
    137
    1
    """

    __metadata_request__predict: ClassVar = {
        "return_std": True,
        "return_interval": True,
    }

    # A pickle of the first release lacks these.
    spread_estimator: Any = None
    _spread_map: tuple[float, float] | None = None  # the floor and the power

    def __init__(
        self,
        estimator: Any,
        recalibrator: BaseRegressionRecalibrator | None = None,
        *,
        spread_estimator: Any = None,
        cv: Any = 5,
        confidence_level: Any = 0.9,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.recalibrator = recalibrator
        self.spread_estimator = spread_estimator
        self.cv = cv
        self.confidence_level = confidence_level
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the recalibrator out of fold, and the estimator on all rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes.
        y : array-like of shape (n_samples,)
            The targets.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, for the estimator and the recalibrator.
        groups : as in RecalibratedClassifier.fit
        **fit_params : dict
            Passed on to the estimator's ``fit``.

        Returns
        -------
        self : object
            The fitted regressor.
        """
        recalibrator = self._new_recalibrator()
        target, self._columns = read_regression_target(y), column_names(X)
        training = self._read_training(X, target, sample_weight, groups, fit_params)
        self.estimator_ = self._fitted_clone(training)
        self.spread_estimator_, self._spread_map = None, None
        learns = self.spread_estimator is not None or not self._states_std(training)
        respond = predict_numbers if learns else _moments
        if self._is_frozen:
            rows, parts = np.arange(len(target)), [respond(self.estimator_, X)]
            folds = training.folds(self.cv, classifier=False) if learns else []
        else:
            folds = training.folds(self.cv, classifier=False)
            rows = held_out_rows(folds)
            parts = cross_fit(self.estimator, training, folds, respond, self.n_jobs)
        columns, weights = np.concatenate(parts), take_rows(training.weights, rows)
        if learns:
            spread = self._fit_spread(training, folds, rows, target[rows] - columns)
            columns = np.column_stack((columns, spread))
        elif not recalibrator._takes_zero_std:
            _refuse_zero_std(self.estimator_, columns[:, 1], weights)
        self.recalibrator_ = recalibrator.fit(columns, target[rows], weights)
        return self

    def predict(
        self, X: Any, return_std: bool = False, return_interval: bool = False
    ) -> Any:
        """Return the estimator's prediction, and on request its calibrated uncertainty.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes.
        return_std : bool, default=False
            Whether to return the standard deviation too.
        return_interval : bool, default=False
            Whether to return the result of :meth:`predict_interval` too.

        Returns
        -------
        ndarray of shape (n_samples,), or a tuple
            The prediction, followed by what was asked for.
        """
        if not (return_std or return_interval):
            check_is_fitted(self, "recalibrator_")
            return predict_numbers(self.estimator_, self._in_fit_order(X))
        columns = self._predict_columns(X)
        return self.recalibrator_.predict(columns, return_std, return_interval)

    def predict_interval(self, X: Any, *, confidence_level: Any = None) -> np.ndarray:
        """Return the central interval of the calibrated distribution.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes.
        confidence_level : float or list of float, default=None
            By default the estimator's own. A list adds a last axis.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, 2, n_levels)
            The lower and the upper bounds.
        """
        columns = self._predict_columns(X)
        level = self.confidence_level if confidence_level is None else confidence_level
        return self.recalibrator_.predict_interval(columns, confidence_level=level)

    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> np.ndarray:
        """Return quantiles of the calibrated distribution.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes.
        quantiles : array-like of shape (n_quantiles,)
            Levels strictly between 0 and 1.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            The values below which the target falls with those probabilities.
        """
        columns = self._predict_columns(X)
        return self.recalibrator_.predict_quantiles(columns, quantiles)

    def _new_recalibrator(self) -> BaseRegressionRecalibrator:
        given = VarianceScaling() if self.recalibrator is None else self.recalibrator
        if not isinstance(given, BaseRegressionRecalibrator):
            raise TypeError(
                "recalibrator must be a regression recalibrator, such as "
                f"VarianceScaling(); got {given!r}."
            )
        default = VarianceScaling().confidence_level
        if not any(
            np.array_equal(given.confidence_level, level)
            for level in (default, self.confidence_level)
        ):
            raise ValueError(
                f"The recalibrator has confidence_level={given.confidence_level!r}, "
                "which would be ignored. Set it on RecalibratedRegressor."
            )
        return clone(given).set_params(confidence_level=self.confidence_level)

    def _states_std(self, training: Training) -> bool:
        # A stack hands return_std on, so only an answer tells.
        if not declares_std(self.estimator_):
            try:
                _moments(self.estimator_, select_rows(training.X, np.arange(1)))
            except MissingStdError as error:
                if not self._is_frozen:
                    return False
                raise TypeError(
                    "The frozen estimator gives no deviation through return_std. Pass "
                    "a spread_estimator, such as an unfitted model of the same kind."
                ) from error
        return True

    def _fit_spread(
        self,
        training: Training,
        folds: list[Fold],
        rows: np.ndarray,
        errors: np.ndarray,
    ) -> np.ndarray:
        """Fit the spread to the errors of ``rows``; return theirs out of fold."""
        n_rows, weights = len(training.y), training.weights
        residuals, known = np.zeros(n_rows), np.zeros(n_rows, dtype=bool)
        residuals[rows], known[rows] = np.abs(errors), True
        if (np.bincount(held_out_rows(folds), minlength=n_rows) != 1).any():
            # Only held-out rows have a residual, so those are split anew.
            held = np.flatnonzero(known)
            units = held if training.groups is None else training.groups[held]
            n_folds = min(_SPREAD_FOLDS, len(np.unique(units)))
            fold = group_folds(units, None, n_folds)
            folds = [(held[fold != k], held[fold == k]) for k in range(n_folds)]
        if weights is not None and self.spread_estimator is not None:
            known &= weights > 0
        folds = [(train[known[train]], test) for train, test in folds]
        learner, task = spread_task(
            self.estimator_, self.spread_estimator, training, residuals
        )
        spread = np.empty(n_rows)
        spread[held_out_rows(folds)] = np.concatenate(
            cross_fit(learner, task, folds, predict_numbers, self.n_jobs)
        )
        if not known.all():
            task = take_training(task, np.flatnonzero(known))
        self.spread_estimator_ = fitted_clone(learner, task)
        spread, weights = spread[rows], take_rows(weights, rows)
        is_given = isinstance(learner, FrozenEstimator)
        floor = least_spread(spread, GIVEN_FLOOR if is_given else FITTED_FLOOR, weights)
        power = 1.0 if is_given else _best_power(spread, floor, errors, weights)
        self._spread_map = floor, power
        return _shrunk(spread, floor, power)

    def _predict_columns(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "recalibrator_")
        X = self._in_fit_order(X)
        if self._spread_map is None:
            return _moments(self.estimator_, X)
        mean = predict_numbers(self.estimator_, X)
        spread = predict_numbers(self.spread_estimator_, X)
        return np.column_stack((mean, _shrunk(spread, *self._spread_map)))


def _moments(estimator: Any, X: Any) -> np.ndarray:
    return np.column_stack(one_output(estimator, X).mean_and_std())


def _best_power(
    spread: np.ndarray, floor: float, errors: np.ndarray, weights: Any
) -> float:
    """Return the power of the spread under which normal errors are likeliest.

    A deep forest's spread is largely noise, and would do worse than a constant.
    """
    logs, squares = np.log(np.maximum(spread / floor, 1)), np.square(errors / floor)
    logs -= np.average(logs, weights=weights)
    variances = [
        np.average(squares * np.exp(-2 * power * logs), weights=weights)
        for power in _POWERS
    ]
    return float(_POWERS[np.argmin(variances)])


def _shrunk(spread: np.ndarray, floor: float, power: float) -> np.ndarray:
    return floor * np.maximum(spread / floor, 1) ** power


def _refuse_zero_std(estimator: Any, std: np.ndarray, weights: Any) -> None:
    if n_zero := np.count_nonzero((std if weights is None else std[weights > 0]) == 0):
        raise ValueError(
            f"{type(estimator).__name__} states a deviation of 0 for {n_zero} of "
            f"{len(std)} rows, which no factor can repair. Pass a spread_estimator, or "
            "recalibrator=IsotonicVariance(). A booster or a forest needs no ensemble "
            "around it."
        )
