"""Intervals that adapt to a stream of outcomes, around a model that stays as it is."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metadata_routing import UNUSED

from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._options import check_count, check_number
from skcalib._inputs._regression import read_bounds, read_regression_target
from skcalib.conformal._held_out import FitArguments
from skcalib.conformal._predict_params import compare_with_calibration
from skcalib.conformal._quantile import needed_weight, rank_scores, score_at
from skcalib.conformal._residuals import ScaledResiduals, refuse_outside
from skcalib.conformal._splits import latest_split, weighted_rows
from skcalib.conformal._tracker import State, Tracker


class OnlineConformalRegressor(ScaledResiduals):
    """Give a regressor intervals whose long-run coverage survives any drift.

    ``partial_fit`` takes outcomes as they arrive. The intervals follow the recent bias
    and size of the residuals, widen after each miss, and narrow after each hit. The
    model is never refitted, and no interval is infinite. For any sequence of bounded
    residuals, the share of misses over T rows exceeds 1 - ``confidence_level`` by at
    most a constant over T. That is a promise about the average, and about no one row.

    Parameters
    ----------
    estimator : regressor or "precomputed"
        The model. If it is a ``FrozenEstimator``, all rows of ``fit`` calibrate. With
        ``"precomputed"``, X holds the predictions: one column, or the mean and the
        spread for ``"normalized"``.
    confidence_level : float, default=0.9
        The long-run coverage.
    delay : int, default=None
        How many earlier rows still await their outcome when a row is predicted: 23
        for hourly forecasts a day ahead, and 0 if each row or batch is learned before
        the next is predicted. None judges outcomes as 0 does, but in case they come
        later, it follows only a slow drift of the bias.
    learning_rate : float, default=0.02
        What a miss adds to the half-width, in mean absolute residuals. More holds the
        level over shorter stretches, with widths that vary more. It is damped for
        large batches and delays.
    calibration_size : float or int, default=0.25
        The share, or the number, of the last rows of ``fit`` that set the first
        intervals. The rows before them train the model.
    conformity_score : {"absolute", "normalized"}, default="absolute"
        ``"normalized"`` divides residuals by a predicted spread, so that harder rows
        get wider intervals.
    spread_estimator, bounds : as in ConformalRegressor

    Attributes
    ----------
    estimator_ : regressor
        The model behind ``predict``.
    estimators_, spread_estimators_ : list
        One entry each: ``estimator_``, and the model of the spread or None.
    thresholds_ : ndarray of shape (2,)
        What is now added to the prediction for the lower and the upper bound, in units
        of the row's spread if there is one. Their mean is the model's recent bias.
    n_calibration_rows_ : int
        The rows that set the first intervals.
    n_outcomes_, n_misses_ : int
        The rows that ``partial_fit`` has taken since, and those that were not covered.

    See Also
    --------
    ConformalRegressor : Coverage for each new row, if nothing drifts.

    Examples
    --------
    A model that predicts 0, while the noise grows fivefold:

    >>> import numpy as np
    >>> from skcalib.conformal import OnlineConformalRegressor
    >>> rng = np.random.default_rng(0)
    >>> model = OnlineConformalRegressor("precomputed")
    >>> model = model.fit(np.zeros(200), rng.normal(size=200))
    >>> for noise in np.linspace(1, 5, 300):
    ...     model = model.partial_fit(np.zeros(10), rng.normal(0, noise, 10))
    >>> round(model.n_misses_ / model.n_outcomes_, 2)
    0.1
    >>> model.predict_interval([100]).round()
    array([[ 91., 109.]])
    """

    __metadata_request__fit: ClassVar = {"subgroups": UNUSED, "groups": UNUSED}
    __metadata_request__predict: ClassVar = {
        "subgroups": UNUSED,
        "return_interval": True,
    }

    _drops_subgroup = False

    def __init__(
        self,
        estimator: Any,
        *,
        confidence_level: float = 0.9,
        delay: int | None = None,
        learning_rate: float = 0.02,
        calibration_size: float = 0.25,
        conformity_score: str = "absolute",
        spread_estimator: Any = None,
        bounds: tuple[float | None, float | None] | None = None,
    ) -> None:
        self.estimator = estimator
        self.confidence_level = confidence_level
        self.delay = delay
        self.learning_rate = learning_rate
        self.calibration_size = calibration_size
        self.conformity_score = conformity_score
        self.spread_estimator = spread_estimator
        self.bounds = bounds

    @property
    def thresholds_(self) -> np.ndarray:
        """What is now added to the prediction for the lower and the upper bound."""
        return _margins(self._tracker.states[-1])

    def fit(  # type: ignore[override]
        self,
        X: Any,
        y: ArrayLike,
        *,
        predict_params: dict[str, Any] | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the estimator on the earlier rows, and calibrate on the latest.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes, in the order of time.
        y : array-like of shape (n_samples,)
            The targets.
        predict_params : as in ConformalRegressor.fit
        **fit_params : dict
            Passed on to the estimator's ``fit``.

        Returns
        -------
        self : object
            The fitted estimator, which has forgotten any earlier stream.
        """
        if fit_params.get("subgroups") is not None:
            raise TypeError(
                "A stream has no subgroups. Keep one OnlineConformalRegressor for each."
            )
        return super().fit(X, y, predict_params=predict_params, **fit_params)

    def partial_fit(
        self,
        X: Any,
        y: ArrayLike,
        *,
        y_interval: ArrayLike | None = None,
        **predict_params: Any,
    ) -> Self:
        """Learn from outcomes that have arrived. Before any ``fit``, this is ``fit``.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, as they were predicted.
        y : array-like of shape (n_samples,)
            Their outcomes.
        y_interval : array-like of shape (n_samples, 2), default=None
            The intervals that were given for them. By default they are taken to have
            been predicted together, ``delay`` outcomes ago. Pass them if outcomes
            come after uneven delays or out of order.
        **predict_params : dict
            Passed on to the estimator's ``predict``, as those of ``fit`` were.

        Returns
        -------
        self : object
            The estimator, with new intervals and the same model.
        """
        if not self.__sklearn_is_fitted__():
            return self.fit(X, y, predict_params=predict_params)
        rate = check_number(self.learning_rate, "learning_rate", 0)
        (centre, scale), y = self._respond(X, predict_params), read_regression_target(y)
        check_same_length(X=centre, y=y)
        refuse_outside(y, self.bounds)
        if y_interval is None:
            lower, upper = self._intervals(self._tracker.states[0], centre, scale).T
        else:
            lower, upper = read_bounds(y_interval)
            check_same_length(y=y, y_interval=lower)
        missed = (y < lower) | (y > upper)
        self._tracker.learn((y - centre) / scale, missed, rate)
        self.n_outcomes_ += len(y)
        self.n_misses_ += int(missed.sum())
        return self

    def predict(
        self, X: Any, return_interval: bool = False, **predict_params: Any
    ) -> Any:
        """Return the estimator's predictions, and on request the intervals.

        Parameters
        ----------
        X, return_interval : as in ConformalRegressor.predict
        **predict_params : dict
            Passed on to the estimator's ``predict``.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            The model's own predictions. A bias can move the intervals away from them.
        y_interval : ndarray of shape (n_samples, 2)
            Only with ``return_interval=True``.
        """
        y_pred = self._predict(self._features(X), **self._read_params(predict_params))
        if not return_interval:
            return y_pred
        return y_pred, self.predict_interval(X, **predict_params)

    def predict_interval(
        self, X: Any, *, confidence_level: float | None = None, **predict_params: Any
    ) -> np.ndarray:
        """Return the lower and the upper bound for each row. Nothing is recorded.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        confidence_level : float, default=None
            Only the level of ``fit`` is tracked, and any other is refused.
        **predict_params : dict
            Passed on to the estimator's ``predict``, as those of ``fit`` were.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            Closed and finite intervals.
        """
        centre, scale = self._respond(X, predict_params)
        asked = self.confidence_level if confidence_level is None else confidence_level
        if not np.array_equal(asked, self._level):
            raise ValueError(
                f"The intervals track confidence_level={self._level:g}, not {asked!r}. "
                "Fit one OnlineConformalRegressor for each level."
            )
        return self._intervals(self._tracker.states[-1], centre, scale)

    def _respond(self, X: Any, given: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        features, params = self._read_new_rows(X, None)[0], self._read_params(given)
        compare_with_calibration(params, self._predict_keys)
        return self._centre_and_scale(0, features, params)

    def _intervals(self, state: State, centre: np.ndarray, scale: np.ndarray) -> Any:
        return (centre[:, None] + scale[:, None] * _margins(state)).clip(*self._bounds)

    def _check_options(self) -> None:
        check_number(self.confidence_level, "confidence_level", 0, 1)
        if self.delay is not None:
            check_count(self.delay, "delay", minimum=0)
        check_number(self.learning_rate, "learning_rate", 0)
        self._check_score(("absolute", "normalized"))

    def _find_subgroups(self, X: Any, given: Any) -> tuple[Any, None]:
        return X, None

    def _fit(self, sample: FitArguments) -> None:
        self._start_fit(training := sample.training)
        if self._learns_spread() or not self._is_frozen:
            fold = latest_split(training, self.calibration_size)
        else:
            fold = np.arange(0), weighted_rows(training)
        rows, signed, _ = self._fit_folds(sample, [fold], seed=0, n_jobs=None)
        # The first half-width is the split method's, or else the largest score.
        self._level, sizes = float(self.confidence_level), signed.max(axis=0)
        ranked = rank_scores(sizes)
        first = score_at(ranked, needed_weight(ranked, self._level, np.ones(1)))[0]
        first = float(min(first, sizes.max()))
        delay = None if self.delay is None else int(self.delay)
        self._tracker = Tracker(signed[1], first, 1 - self._level, delay)
        self.n_outcomes_ = self.n_misses_ = 0
        self._subgroup_rows(sample, rows)


def _margins(state: State) -> np.ndarray:
    return state.centre + np.array([-state.half_width, state.half_width])
