"""Prediction intervals around any regressor."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.metaestimators import available_if

from skcalib._inputs._levels import read_quantiles
from skcalib._inputs._regression import read_values
from skcalib.conformal._intervals import (
    End,
    as_intervals,
    find_ends,
    margins,
    share_at_most,
)
from skcalib.conformal._precomputed import is_precomputed
from skcalib.conformal._quantile_models import learned_levels, own_quantiles
from skcalib.conformal._regressor_base import CalibratedScores
from skcalib.conformal._thresholds import Query


def _has_residuals(model: Any) -> bool:
    if model.__sklearn_is_fitted__() and model._residuals is None:
        raise AttributeError("Release 0.1 kept no signs of the residuals. Fit again.")
    return True


class ConformalRegressor(CalibratedScores):
    """Give a regressor intervals that hold the target at a stated rate.

    For new rows that are exchangeable with those passed to ``fit``, the split and
    quantile methods cover with probability at least ``confidence_level``, whatever
    the model. At level 1 - α, CV+ and jackknife+ guarantee about 1 - 2α, and usually
    reach 1 - α. Coverage is an average over rows, within each subgroup if there are
    any. With ``groups``, the guarantee is for one random visit of a new patient,
    unless ``unit="row"``. Censored targets are not supported.

    Parameters
    ----------
    estimator : regressor or "precomputed"
        The model. If it is a ``FrozenEstimator``, all rows calibrate, so they must be
        rows that it was not trained on; CV+ and jackknife+ then equal the split.
        With ``"precomputed"``, X holds the predictions for such rows: one column; the
        mean and the spread for ``"normalized"``; or for ``"quantile"`` the lower and
        the upper quantile, once or for each level.
    confidence_level : float or list of float, default=0.9
        The coverage. A list adds a last axis to the intervals.
    method : {"split", "cv+", "jackknife+", "quantile"}, default="split"
        ``"split"`` trains on some rows and calibrates on the rest. ``"cv+"`` uses all
        rows for both, with a model per fold, and ``"jackknife+"`` with a model per
        row or group. ``"quantile"`` splits, and corrects the quantiles of a model with
        ``predict_quantiles(X, quantiles)``, or of clones of a booster or a
        scikit-learn regressor with a quantile loss, whose median is then the
        prediction.
    cv : int, splitter or iterable of (train, test), default=None
        For ``"cv+"``, the folds: by default 5, shuffled. For a split, None draws
        ``calibration_size`` at random, an integer k draws one k-th, and a splitter's
        last split is used. ``groups`` stay whole, but a search passes them on only
        with metadata routing on.
    calibration_size : as in ConformalClassifier
    conformity_score : str, default="absolute"
        ``"absolute"`` gives all rows one width. ``"normalized"`` divides residuals by
        a predicted spread, so that harder rows get wider intervals. ``"signed"``
        calibrates each end on its own, with half of the misses, and so follows a skew.
        ``"relative"`` does that for residuals over the size of the prediction, so
        positive targets and predictions give positive bounds. ``method="quantile"``
        takes ``"absolute"`` or ``"signed"``.
    spread_estimator : regressor, default=None
        Predicts the spread for ``"normalized"``, and if given for ``"signed"``. Unless
        frozen, it is fitted without weights to out-of-fold absolute residuals of the
        training rows, which are then split off even for a frozen ``estimator``. By
        default the spread is ``estimator.predict(X, return_std=True)`` if it has that,
        and else a clone of ``estimator`` learns it. Spreads are raised to 0.1 of their
        mean if they are fitted here, and to 0.001 of it if not.
    bounds : tuple of (float or None, float or None), default=None
        The least and the greatest possible target, such as ``(0, None)``. Intervals
        and quantiles are cut to them, which loses no coverage. ``fit`` refuses a
        target outside.
    side : {"both", "lower", "upper"}, default="both"
        ``"upper"`` gives only an upper bound, which holds at ``confidence_level``; the
        other end is infinite, or that of ``bounds``.
    subgroup_by, drop_subgroup, density_ratio, unit : as in ConformalClassifier
    n_jobs : int, default=None
        How many models joblib fits at a time; -1 for all cores.
    random_state : int, RandomState or Generator, default=None
        Seeds the split or the folds.

    Attributes
    ----------
    estimator_ : regressor
        The model behind ``predict``: fitted on the training rows of a split, or on all.
    estimators_ : list of regressors
        The model of each fold; for a split, only ``estimator_``.
    spread_estimators_ : list
        The model of the spread that goes with each of ``estimators_``, or None.
    quantile_estimators_ : list of regressors
        The clones that ``method="quantile"`` fitted, by rising quantile.
    thresholds_ : ndarray of shape ([n_subgroups,] 2[, n_levels])
        What is added to the prediction, or to its two quantiles, for the lower and the
        upper bound. The unit is the row's spread, or for ``"relative"`` the size of its
        prediction. Absent with CV+, jackknife+ or a ``density_ratio``.
    subgroups_, n_calibration_rows_ : as in ConformalClassifier

    See Also
    --------
    predict_interval : Intervals from inside a Pipeline or a search.

    Examples
    --------
    A model that predicts 0 has the residuals 1 to 9 here. At level 0.8 the half-width
    is the one of rank ⌈(9 + 1) · 0.8⌉ = 8:

    >>> from sklearn.dummy import DummyRegressor
    >>> from sklearn.frozen import FrozenEstimator
    >>> from skcalib.conformal import ConformalRegressor
    >>> zero = FrozenEstimator(DummyRegressor().fit([[0]], [0]))
    >>> model = ConformalRegressor(zero, confidence_level=0.8)
    >>> model.fit([[0]] * 9, [1, -2, 3, -4, 5, -6, 7, -8, 9]).predict_interval([[0]])
    array([[-8.,  8.]])
    """  # noqa: RUF002

    __metadata_request__predict: ClassVar = {
        "return_interval": True,
        "confidence_level": True,
    }

    def __init__(
        self,
        estimator: Any,
        *,
        confidence_level: float | ArrayLike = 0.9,
        method: str = "split",
        cv: Any = None,
        calibration_size: float = 0.25,
        conformity_score: str = "absolute",
        spread_estimator: Any = None,
        bounds: tuple[float | None, float | None] | None = None,
        side: str = "both",
        subgroup_by: Any = None,
        drop_subgroup: bool = False,
        density_ratio: Any = None,
        unit: str = "group",
        n_jobs: int | None = None,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.confidence_level = confidence_level
        self.method = method
        self.cv = cv
        self.calibration_size = calibration_size
        self.conformity_score = conformity_score
        self.spread_estimator = spread_estimator
        self.bounds = bounds
        self.side = side
        self.subgroup_by = subgroup_by
        self.drop_subgroup = drop_subgroup
        self.density_ratio = density_ratio
        self.unit = unit
        self.n_jobs = n_jobs
        self.random_state = random_state

    @property
    def thresholds_(self) -> np.ndarray:
        """What is added to the prediction for the lower and the upper bound."""
        query = self._query_of_subgroups()
        if self.estimators_[1:]:
            raise AttributeError("With CV+ and jackknife+, no one threshold serves.")
        by_level = [
            np.column_stack([margins(query, end) for end in self._ends(level)])
            for level in query.levels
        ]
        return self._by_subgroup(query, by_level)

    def predict(
        self,
        X: Any,
        return_interval: bool = False,
        *,
        confidence_level: float | ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
        **predict_params: Any,
    ) -> Any:
        """Return the estimator's predictions, and on request the intervals.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        return_interval : bool, default=False
            Whether to return the intervals too.
        confidence_level : float or list of float, default=None
            As in :meth:`predict_interval`.
        subgroups : array-like of shape (n_samples,), default=None
            As in :meth:`predict_interval`. Only the intervals need them.
        **predict_params : dict
            Passed on to the estimator's ``predict``.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            The predictions.
        y_interval : ndarray of shape (n_samples, 2) or (n_samples, 2, n_levels)
            Only with ``return_interval=True``.
        """
        features, params = self._features(X), self._read_params(predict_params)
        model = self.estimator_
        gives_bands = self._band_levels is not None and not self.quantile_estimators_
        if gives_bands and is_precomputed(model):
            y_pred = self._centre_and_scale(0, features, params)[0]
        elif gives_bands and learned_levels(model) is not None:
            (y_pred,) = own_quantiles(model, np.array([0.5]), features, params)
        else:
            y_pred = self._predict(features, **params)
        if not return_interval:
            return y_pred
        return y_pred, self.predict_interval(
            X, confidence_level=confidence_level, subgroups=subgroups, **predict_params
        )

    def predict_interval(
        self,
        X: Any,
        *,
        confidence_level: float | ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
        **predict_params: Any,
    ) -> np.ndarray:
        """Return the lower and the upper bound for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        confidence_level : float or list of float, default=None
            Any level; by default the estimator's. ``method="quantile"`` corrects the
            quantiles of the next higher level that it was fitted for, or the highest.
        subgroups : array-like of shape (n_samples,), default=None
            Needed if ``fit`` had them. One that calibration never saw gets the pooled
            answer, with a warning.
        **predict_params : dict
            Passed on to the estimator's ``predict``, as those of ``fit`` were.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, 2, n_levels)
            Closed intervals; infinite, with a warning, where too few rows calibrated.
            Each lies inside those of higher levels.
        """
        query = self._read_query(X, confidence_level, subgroups, predict_params)
        if self._band_levels is None:
            ends = [end for level in query.levels for end in self._ends(level)]
            found = find_ends(query, ends, self._centre_and_scale)
            lower, upper = found[::2], found[1::2]
        else:
            lower, upper = self._corrected_bands(query, self._band_levels)
        intervals = as_intervals(lower, upper, query.levels)
        found = query.finish(intervals, "Intervals are infinite")
        return found.clip(*self._bounds, out=found)

    @available_if(_has_residuals)
    def predict_quantiles(
        self,
        X: Any,
        quantiles: ArrayLike,
        *,
        subgroups: ArrayLike | None = None,
        **predict_params: Any,
    ) -> np.ndarray:
        """Return quantiles of the target, from the signed scores of calibration.

        Each is a one-sided conformal bound, rounded outward: the score of rank
        ⌊(n + 1) q⌋ for q below 0.5, and else that of rank ⌈(n + 1) q⌉. With
        ``method="quantile"``, the scores are residuals over the width of the band.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        quantiles : array-like of shape (n_quantiles,)
            Levels strictly between 0 and 1.
        subgroups : array-like of shape (n_samples,), default=None
            As in :meth:`predict_interval`.
        **predict_params : dict
            Passed on to the estimator's ``predict``, as those of ``fit`` were.

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            Values that rise with the level; infinite, with a warning, where too few
            rows calibrated.
        """
        query = self._read_query(X, None, subgroups, predict_params)
        assert self._residuals is not None
        below, above = self._residuals
        ends = [
            End(below, 1 - q, -1, " for a lower bound")
            if q < 0.5
            else End(above, q, 1, " for an upper bound")
            for q in read_quantiles(quantiles)
        ]
        found = find_ends(query, ends, self._centre_and_scale)
        query.warn("Quantiles are infinite", "ask for less extreme quantiles")
        return found.clip(*self._bounds, out=found).T

    @available_if(_has_residuals)
    def predict_cdf(
        self,
        X: Any,
        y: ArrayLike,
        *,
        subgroups: ArrayLike | None = None,
        **predict_params: Any,
    ) -> np.ndarray:
        """Return the probability that the target is at most ``y``.

        With k of the n signed scores at or below that of ``y``, it is
        (k + 1) / (n + 1). At the true targets that is a valid p-value.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        y : float, or array-like of shape (n_samples,) or (n_samples, n_values)
            One value for all rows, or one or several for each.
        subgroups : array-like of shape (n_samples,), default=None
            As in :meth:`predict_interval`.
        **predict_params : dict
            Passed on to the estimator's ``predict``, as those of ``fit`` were.

        Returns
        -------
        ndarray of shape (n_samples,) or (n_samples, n_values)
            The probabilities; 0 below ``bounds``, and 1 from their upper end on.
        """
        query = self._read_query(X, None, subgroups, predict_params)
        assert self._residuals is not None
        values = read_values(y, len(query.ratios))
        table = values.reshape(len(values), -1)
        found = share_at_most(query, self._residuals[1], table, self._centre_and_scale)
        found[(table < self._bounds[0]) | (table == -np.inf)] = 0
        found[table >= self._bounds[1]] = 1
        return found.reshape(values.shape)

    def _band_of(self, level: float) -> int:
        if self._band_levels is None:
            return 0
        return int(self._band_levels[:-1].searchsorted(level))

    def _ends(self, level: float) -> list[End]:
        """Return the lower and the upper end of an interval."""
        band = self._band_of(level)
        if self._tails is None:
            return [End(self._ranked[band], level, sign) for sign in (-1, 1)]
        below, above = self._tails[band]
        if self._side == "both":
            each, of = (1 + level) / 2, " for each end"
            return [End(below, each, -1, of), End(above, each, 1, of)]
        return [
            End(below, level if self._side == "lower" else None, -1),
            End(above, level if self._side == "upper" else None, 1),
        ]

    def _corrected_bands(self, query: Query, fitted: np.ndarray) -> np.ndarray:
        """Return the lower and the upper bounds, each (levels, n)."""
        bands = np.array(self._bands(query.X, query.params))
        found, inside = {}, np.array([[np.inf], [-np.inf]])
        for level in np.union1d(query.levels, fitted[fitted < query.levels.max()]):
            own = bands[:, self._band_of(level)]
            lower, upper = own + [margins(query, end) for end in self._ends(level)]
            # Widening to hold the levels below keeps the guarantee; sorting would not.
            found[level] = np.stack(
                (np.minimum(lower, inside[0]), np.maximum(upper, inside[1]))
            )
            if level in fitted:
                inside = found[level]
        return np.stack([found[level] for level in query.levels], axis=1)
