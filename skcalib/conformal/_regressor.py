"""Prediction intervals around any regressor."""

import numbers
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin, clone
from sklearn.utils.parallel import Parallel, delayed

from skcalib._inputs._levels import read_levels
from skcalib._inputs._options import check_choice
from skcalib._meta._ask import predict_column
from skcalib._meta._folds import Fold
from skcalib._meta._mean_and_std import predict_numbers
from skcalib._meta._rows import select_rows
from skcalib._meta._wrapper import Training
from skcalib.conformal._held_out import FitArguments
from skcalib.conformal._intervals import as_intervals, band_scores, cross_intervals
from skcalib.conformal._quantile_models import (
    central_quantiles,
    for_quantile,
    predict_bands,
    predicts_quantiles,
)
from skcalib.conformal._splits import leave_one_out, partition, take_training
from skcalib.conformal._spread import fit_spread, learns_spread, predict_spread
from skcalib.conformal._thresholds import ConformalWrapper, Query

# The least spread, as a share of the mean. A fitted one may come near 0 by chance.
_FITTED_SPREAD_FLOOR, _GIVEN_SPREAD_FLOOR = 0.1, 1e-3


class ConformalRegressor(RegressorMixin, ConformalWrapper):
    """Give a regressor intervals that hold the target at a stated rate.

    For new rows that are exchangeable with those passed to ``fit``, the split and
    quantile methods cover with probability at least ``confidence_level``, whatever
    the model. At level 1 - α, CV+ and jackknife+ guarantee about 1 - 2α, and usually
    reach 1 - α. Coverage is an average over rows, within each subgroup if there are
    any. With ``groups``, the guarantee is for one random visit of a new patient, not
    for all visits pooled. Censored targets are not supported.

    Parameters
    ----------
    estimator : regressor
        The model. If it is a ``FrozenEstimator``, all rows calibrate, so they must be
        rows that it was not trained on; CV+ and jackknife+ then equal the split.
    confidence_level : float or list of float, default=0.9
        The coverage. A list adds a last axis to the intervals.
    method : {"split", "cv+", "jackknife+", "quantile"}, default="split"
        ``"split"`` trains on some rows and calibrates on the rest. ``"cv+"`` uses all
        rows for both, with a model per fold, and ``"jackknife+"`` with a model per
        row or group. ``"quantile"`` splits, and corrects the quantiles of a model with
        ``predict_quantiles(X, quantiles)``, or of clones of a scikit-learn regressor
        or booster with a quantile loss, whose median is then the prediction.
    cv : int, splitter or iterable of (train, test), default=None
        For ``"cv+"``, the folds: by default 5, shuffled. For a split, None draws
        ``calibration_size`` at random, an integer k draws one k-th, and a splitter's
        last split is used. ``groups`` stay whole, but a search passes them on only
        with metadata routing on.
    calibration_size : as in ConformalClassifier
    conformity_score : {"absolute", "normalized"}, default="absolute"
        ``"normalized"`` divides residuals by a predicted spread, so that harder rows
        get wider intervals. Not for ``method="quantile"``.
    spread_estimator : regressor, default=None
        Predicts the spread for ``"normalized"``. Unless frozen, it is fitted without
        weights to out-of-fold absolute residuals of the training rows, which are then
        split off even for a frozen ``estimator``. By default the spread is
        ``estimator.predict(X, return_std=True)`` if it has that, and else a clone of
        ``estimator`` learns it. Spreads are raised to 0.1 of their mean if they are
        fitted here, and to 0.001 of it if not.
    subgroup_by, drop_subgroup, density_ratio : as in ConformalClassifier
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
        subgroup_by: Any = None,
        drop_subgroup: bool = False,
        density_ratio: Any = None,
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
        self.subgroup_by = subgroup_by
        self.drop_subgroup = drop_subgroup
        self.density_ratio = density_ratio
        self.n_jobs = n_jobs
        self.random_state = random_state

    def predict(
        self,
        X: Any,
        return_interval: bool = False,
        *,
        confidence_level: float | ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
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

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            The predictions.
        y_interval : ndarray of shape (n_samples, 2) or (n_samples, 2, n_levels)
            Only with ``return_interval=True``.
        """
        features = self._features(X)
        y_pred = predict_column(self.estimator_, features)
        if not return_interval:
            return y_pred
        return y_pred, self.predict_interval(
            X, confidence_level=confidence_level, subgroups=subgroups
        )

    def predict_interval(
        self,
        X: Any,
        *,
        confidence_level: float | ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
    ) -> np.ndarray:
        """Return the lower and the upper bound for each row.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        confidence_level : float or list of float, default=None
            Any level; by default the estimator's. ``method="quantile"`` corrects the
            quantiles of the nearest level that it was fitted for.
        subgroups : array-like of shape (n_samples,), default=None
            Needed if ``fit`` had them. One that calibration never saw gets the pooled
            answer, with a warning.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, 2, n_levels)
            Closed intervals; infinite, with a warning, where too few rows calibrated.
        """
        query = self._read_query(X, confidence_level, subgroups)
        if len(self.estimators_) > 1:
            intervals = cross_intervals(query, self._ranked[0], self._centre_and_scale)
        else:
            intervals = self._split_intervals(query)
        return query.finish(intervals, "Intervals are infinite")

    def _check_options(self) -> None:
        read_levels(self.confidence_level)
        check_choice(self.method, "method", ("split", "cv+", "jackknife+", "quantile"))
        check_choice(
            self.conformity_score, "conformity_score", ("absolute", "normalized")
        )
        if self.conformity_score == "normalized" and self.method == "quantile":
            raise ValueError(
                'conformity_score="normalized" does not go with method="quantile", '
                "whose quantiles follow the spread already. Choose one."
            )
        if self.conformity_score == "absolute" and self.spread_estimator is not None:
            raise ValueError(
                'spread_estimator is used only with conformity_score="normalized". '
                "Set that, or leave it out."
            )

    def _fit(self, sample: FitArguments, rng: np.random.Generator) -> None:
        self._band_levels = None
        if self.method == "quantile":
            self._band_levels = np.unique(read_levels(self.confidence_level))
            self._fit_quantiles(sample, central_quantiles(self._band_levels), rng)
        else:
            self._fit_residuals(sample, rng)

    def _fit_quantiles(
        self, sample: FitArguments, quantiles: np.ndarray, rng: np.random.Generator
    ) -> None:
        models = [clone(self.estimator)]
        if not predicts_quantiles(self.estimator):
            models = [for_quantile(self.estimator, float(q)) for q in (0.5, *quantiles)]
        train, rows = self._split(sample, rng, trains=not self._is_frozen)
        part = take_training(sample.training, train)
        self.estimator_, *self.quantile_estimators_ = Parallel(n_jobs=self.n_jobs)(
            delayed(_fitted)(model, part) for model in models
        )
        self.estimators_, self.spread_estimators_ = [self.estimator_], [None]
        self.n_calibration_rows_ = len(rows)
        X = select_rows(sample.training.X, rows)
        bands = predict_bands(self.estimator_, self.quantile_estimators_, quantiles, X)
        scores = band_scores(sample.training.y[rows], *bands, np.ones(len(rows)))
        self._ranked = self._rank(sample, rows, scores)

    def _fit_residuals(self, sample: FitArguments, rng: np.random.Generator) -> None:
        training, normalized = sample.training, self.conformity_score == "normalized"
        learns = normalized and learns_spread(self.estimator, self.spread_estimator)
        seed = self.random_state
        if not isinstance(seed, numbers.Integral):
            seed = rng.integers(2**31)
        folds: Iterable[Fold]
        if self.method == "split" or (self._is_frozen and not learns):
            folds = [self._split(sample, rng, trains=learns or not self._is_frozen)]
        elif self.method == "cv+":
            folds = partition(training, self.cv, seed)
        else:
            folds = leave_one_out(training)
        fitted = Parallel(n_jobs=self.n_jobs)(
            delayed(_fit_fold)(
                self.estimator, self.spread_estimator, normalized, training, fold, seed
            )
            for fold in folds
            if len(fold[1])
        )
        models, spread_models, held_out, centres, spreads = zip(*fitted, strict=True)
        self.estimators_, self.spread_estimators_ = list(models), list(spread_models)
        self.quantile_estimators_ = []
        self.estimator_ = self._fitted_clone(training) if models[1:] else models[0]

        rows, centre, spread = map(np.concatenate, (held_out, centres, spreads))
        self.n_calibration_rows_, self._least_spread = len(rows), None
        if normalized:
            share = _FITTED_SPREAD_FLOOR if learns else _GIVEN_SPREAD_FLOOR
            self._least_spread = share * float(np.maximum(spread, 0).mean()) or 1.0
            spread = np.maximum(spread, self._least_spread)
        scores = band_scores(training.y[rows], centre, centre, spread)
        fold = np.repeat(np.arange(len(models)), list(map(len, held_out)))
        self._ranked = self._rank(
            sample, rows, scores[None], fold=fold, n_folds=len(models)
        )

    def _centre_and_scale(self, fold: int, X: Any) -> tuple[np.ndarray, np.ndarray]:
        model, floor = self.estimators_[fold], self._least_spread
        centre, spread = _respond(
            model, self.spread_estimators_[fold], floor is not None, X
        )
        return centre, spread if floor is None else np.maximum(spread, floor)

    def _split_intervals(self, query: Query) -> list[np.ndarray]:
        if self._band_levels is None:
            centre, scale = self._centre_and_scale(0, query.X)
            lower = upper = centre[None]
            bands = np.zeros(len(query.levels), dtype=int)
        else:
            quantiles, scale = central_quantiles(self._band_levels), np.ones(1)
            lower, upper = predict_bands(
                self.estimator_, self.quantile_estimators_, quantiles, query.X
            )
            bands = np.abs(query.levels[:, None] - self._band_levels).argmin(axis=1)
        intervals = []
        for level, band in zip(query.levels, bands, strict=True):
            margin = scale * query.thresholds(self._ranked[band], level)
            intervals.append(as_intervals(lower[band] - margin, upper[band] + margin))
        return intervals


def _fitted(model: Any, training: Training) -> Any:
    model.fit(training.X, training.y, **training.routed.fit)
    return model


def _fit_fold(
    estimator: Any,
    spread_estimator: Any,
    normalized: bool,
    training: Training,
    fold: Fold,
    seed: int,
) -> tuple[Any, Any, np.ndarray, np.ndarray, np.ndarray]:
    """Return a fold's two models, its held-out rows, and their centres and spreads."""
    part, rows = take_training(training, fold[0]), fold[1]
    model, spread_model = _fitted(clone(estimator), part), None
    if normalized:
        spread_model = fit_spread(model, spread_estimator, part, seed)
    X = select_rows(training.X, rows)
    return model, spread_model, rows, *_respond(model, spread_model, normalized, X)


def _respond(
    model: Any, spread_model: Any, normalized: bool, X: Any
) -> tuple[np.ndarray, np.ndarray]:
    if normalized:
        return predict_spread(model, spread_model, X)
    centre = predict_numbers(model, X)
    return centre, np.ones(len(centre))
