"""A classifier and its cross-fitted recalibrator, as one estimator."""

from collections.abc import Iterator
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import clone
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from skcalib._inputs._column_names import column_names
from skcalib._inputs._options import check_flag
from skcalib._inputs._weights import take_rows
from skcalib._meta._cache import Cache
from skcalib._meta._class_scores import aligned_scores, class_columns, class_scores
from skcalib._meta._cross_fit import cross_fit
from skcalib._meta._drift import as_logits, base_rate_rows, covariance, without_drift
from skcalib._meta._folds import Fold, held_out_rows
from skcalib._meta._out_of_fold import out_of_fold_scores
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._meta._rows import kernel_columns, select_features, select_rows
from skcalib._meta._subgroup_source import find_subgroups, subgroup_keys
from skcalib._meta._wrapper import ClassifierWrapper, Training
from skcalib.recalibration._auto import AutoRecalibrator
from skcalib.recalibration._mismatch import probe_rows, warn_of_mismatch
from skcalib.recalibration._multicalibrator import Multicalibrator
from skcalib.recalibration._subgroup import SubgroupRecalibrator
from skcalib.recalibration._takes_subgroups import TakesSubgroups

# Where logits are taken from probabilities, as in the plain scalers.
_DEFAULT_CLIP = 1e-12
_SET_BY_SOME_FITS = "estimator_", "estimators_", "_drift", "_kernel_columns"


class RecalibratedClassifier(TakesSubgroups, ClassifierWrapper):
    """Fit a classifier, and a recalibrator on its out-of-fold scores.

    One recalibrator is fitted on the held-out scores of all folds. The estimator is
    then fitted on all rows, so a prediction costs one call of it. If that model's mean
    risk is clearly not that of the folds' models, ``fit`` warns, naming ``ensemble``.

    Parameters
    ----------
    estimator : classifier
        The model. If it is a ``FrozenEstimator``, ``cv`` is not used and all rows
        calibrate, so they must be rows that it was not trained on.
    recalibrator : recalibrator, default=None
        By default :class:`AutoRecalibrator`, on the probabilities if the estimator has
        them and else on its decision function. One with ``input_type="logit"`` gets
        the decision function if there is one, and else log-probabilities. Given
        subgroups, it is wrapped in a :class:`SubgroupRecalibrator`, unless it is one.
        A :class:`Multicalibrator` gets ``X`` as its features.
    cv : int, splitter or iterable of (train, test), default=5
        Any splitter. An integer gives stratified folds, which keep ``groups`` whole.
        A search passes ``groups`` on to this estimator only with metadata routing on.
    n_jobs : int, default=None
        How many folds joblib fits at a time; -1 for all cores.
    subgroup_by : str, int, list of them or callable, default=None
        The name or index of the column of ``X`` that holds the subgroups, or a
        function that returns them from ``X``. With several columns, each combination
        is a subgroup. Otherwise ``subgroups`` can be passed to ``fit`` and to every
        method that predicts, which a scorer does not do.
    drop_subgroup : bool, default=False
        Whether to hide those columns from the estimator.
    ensemble : bool, default=False
        Whether to keep the folds' models, and average their recalibrated
        probabilities, in place of a fit on all rows. What was calibrated is then what
        predicts, which matters for a model that varies from fit to fit, as after
        undersampling. A prediction costs one call for each fold.
    memory : str, path or joblib.Memory, default=None
        Where to cache the estimator's fits and out-of-fold scores, as in a Pipeline,
        so that a search over recalibrators makes them once. An unseeded estimator
        keeps its first draw. A splitter that shuffles needs a seed, or its folds are
        new each time.

    Attributes
    ----------
    recalibrator_ : recalibrator
        The fitted recalibrator.
    estimator_ : estimator
        The estimator, fitted on all rows. Not with ``ensemble=True``.
    estimators_ : list of estimators
        With ``ensemble=True``, the folds' models, or the one that is frozen.
    classes_ : ndarray of shape (n_classes,)
        The estimator's classes.

    See Also
    --------
    ClassifierScores : The same cross-fitting as a Pipeline step.

    Examples
    --------
    Naive Bayes is far too sure of itself:

    >>> from sklearn.datasets import load_digits
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skcalib.metrics import expected_calibration_error
    >>> from skcalib.recalibration import RecalibratedClassifier, TemperatureScaling
    >>> X, y = load_digits(return_X_y=True)
    >>> model = RecalibratedClassifier(GaussianNB(), TemperatureScaling())
    >>> model = model.fit(X[::2], y[::2])
    >>> for fitted in model.estimator_, model:
    ...     proba = fitted.predict_proba(X[1::2])
    ...     print(round(expected_calibration_error(y[1::2], proba), 2))
    0.21
    0.06
    """

    # Objects that were pickled without these.
    ensemble = False
    memory = None
    # For each fold's model: its offsets, and its columns of a precomputed kernel.
    _drift: np.ndarray | None = None
    _kernel_columns: tuple[int, list[np.ndarray]] | None = None

    def __init__(
        self,
        estimator: Any,
        recalibrator: BaseRecalibrator | None = None,
        *,
        cv: Any = 5,
        n_jobs: int | None = None,
        subgroup_by: Any = None,
        drop_subgroup: bool = False,
        ensemble: bool = False,
        memory: Any = None,
    ) -> None:
        self.estimator = estimator
        self.recalibrator = recalibrator
        self.cv = cv
        self.n_jobs = n_jobs
        self.subgroup_by = subgroup_by
        self.drop_subgroup = drop_subgroup
        self.ensemble = ensemble
        self.memory = memory

    @property
    def n_features_in_(self) -> int:
        """Number of features seen in ``fit``, with any dropped for subgroups."""
        kernel = self._kernel_columns
        seen = kernel[0] if kernel else self._models[0].n_features_in_
        subgroup_by, drop = self._subgroup_source()
        return seen + drop * len(subgroup_keys(subgroup_by, self._columns))

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Names of the features seen in ``fit``, with any dropped for subgroups."""
        names = self._models[0].feature_names_in_
        return np.array(self._columns, object) if self._subgroup_source()[1] else names

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        subgroups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the recalibrator on out-of-fold scores, and the model that predicts.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes; it is passed on untouched.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Sampling weights, for the estimator and the recalibrator. Weights that
            balance the classes belong to the estimator alone, and draw a warning.
        groups : array-like of shape (n_samples,), default=None
            Rows that depend on each other, such as a patient's visits. Each group
            stays on one side of every split.
        subgroups : as in SubgroupRecalibrator.fit
        **fit_params : dict
            Passed on to the estimator's ``fit``.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        self._columns = column_names(X)
        X, subgroups = find_subgroups(X, subgroups, *self._subgroup_source())
        training = self._read_class_training(X, y, sample_weight, groups, fit_params)
        folds = [] if self._is_frozen else training.folds(self.cv, classifier=True)
        cache = Cache.of(self.memory if folds else None, self.estimator, training)
        self._fit_models(training, folds, cache)
        # Only now: a stack shows its predict_proba once it is fitted.
        recalibrator = self._new_recalibrator(by_subgroup=subgroups is not None)
        self._response_method = self._choose_response(recalibrator)
        if not folds:
            scores, rows = next(self._scores(training.X)), np.arange(len(training.y))
            self._fit_recalibrator(recalibrator, training, subgroups, scores, rows)
            return self

        probes = None if self.ensemble else probe_rows(folds)
        scores, probed, self._drift = out_of_fold_scores(
            self.estimator,
            training,
            folds,
            self.estimators_ if self.ensemble else self.estimator_,
            classes=self.classes_,
            method=self._response_method,
            n_jobs=self.n_jobs,
            cache=cache,
            probes=probes,
        )
        rows = held_out_rows(folds)
        self._fit_recalibrator(recalibrator, training, subgroups, scores, rows)
        is_plain = subgroups is None and training.follow_up is None
        is_plain &= not isinstance(recalibrator, Multicalibrator)
        flattened = is_plain and self._flatten_if_reversed(training, scores, rows)
        if probes and not flattened:
            self._check_refit(training, np.concatenate(probes), probed, cache)
        return self

    def predict_proba(
        self, X: Any, *, subgroups: ArrayLike | None = None
    ) -> np.ndarray:
        """Return calibrated probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes.
        subgroups : as in SubgroupRecalibrator.transform

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        check_is_fitted(self, "recalibrator_")
        X = self._in_fit_order(X)
        X, subgroups = find_subgroups(X, subgroups, *self._subgroup_source())
        by_subgroup = isinstance(self.recalibrator_, SubgroupRecalibrator)
        if subgroups is not None and not by_subgroup:
            raise ValueError(
                "subgroups were given to predict but not to fit, so nothing was "
                "calibrated by subgroup. Pass them to both, or to neither."
            )
        params = {"subgroups": subgroups} if by_subgroup else {}
        if isinstance(self.recalibrator_, Multicalibrator):
            params = {"features": X}
        return _mean(
            self._calibrated(scores, self.recalibrator_, **params)
            for scores in self._scores(X)
        )

    def predict(self, X: Any, *, subgroups: ArrayLike | None = None) -> np.ndarray:
        """Return the class with the highest calibrated probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes.
        subgroups : as in SubgroupRecalibrator.transform

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels, which can differ from the estimator's own.
        """
        columns = self.predict_proba(X, subgroups=subgroups).argmax(axis=1)
        return self.classes_[columns]

    @property
    def _models(self) -> list[Any]:
        return vars(self).get("estimators_") or [self.estimator_]

    def _subgroup_source(self) -> tuple[Any, bool]:
        """Return ``subgroup_by`` and ``drop_subgroup``, wherever they are set."""
        inner = getattr(self.recalibrator, "subgroup_by", None)
        if inner is not None and self.subgroup_by is not None:
            raise ValueError(
                "subgroup_by is set on both the RecalibratedClassifier and its "
                "recalibrator. Set it on one."
            )
        drop = self.drop_subgroup or getattr(self.recalibrator, "drop_subgroup", False)
        return self.subgroup_by if inner is None else inner, drop

    def _fit_models(self, training: Training, folds: list[Fold], cache: Cache) -> None:
        """Fit the model or the models that predict."""
        for name in _SET_BY_SOME_FITS:
            self.__dict__.pop(name, None)
        if check_flag(self.ensemble, "ensemble") and folds:
            self.estimators_ = cross_fit(
                self.estimator, training, folds, _the_model, self.n_jobs, cache
            )
            known = [np.asarray(model.classes_) for model in self.estimators_]
            self.classes_ = np.unique(np.concatenate([training.y, *known]))
            if get_tags(self.estimator).input_tags.pairwise:
                self._kernel_columns = len(training.y), [train for train, _ in folds]
            return
        model = cache.call(partial(self._fitted_clone, training), "all rows")
        self.classes_ = np.asarray(model.classes_)
        if self.ensemble:
            self.estimators_ = [model]
        else:
            self.estimator_ = model

    def _new_recalibrator(self, by_subgroup: bool) -> BaseRecalibrator:
        recalibrator = self.recalibrator
        if recalibrator is None:
            has_proba = hasattr(self._models[0], "predict_proba")
            recalibrator = AutoRecalibrator(
                input_type="proba" if has_proba else "logit"
            )
        if not isinstance(recalibrator, BaseRecalibrator):
            raise TypeError(
                "recalibrator must be a recalibrator, such as PlattScaling(); "
                f"got {self.recalibrator!r}."
            )
        recalibrator = clone(recalibrator)
        if isinstance(recalibrator, SubgroupRecalibrator):
            # It sees only scores: the subgroups are taken from X here.
            return recalibrator.set_params(subgroup_by=None, drop_subgroup=False)
        if not by_subgroup:
            return recalibrator
        return SubgroupRecalibrator(
            recalibrator,
            input_type=recalibrator.input_type,
            pos_label=recalibrator.pos_label,
        )

    def _choose_response(self, recalibrator: BaseRecalibrator) -> str:
        has_margin = hasattr(self._models[0], "decision_function")
        if has_margin and recalibrator.input_type == "logit":
            return "decision_function"
        if hasattr(self._models[0], "predict_proba"):
            return "predict_proba"
        remedy = (
            'Give the recalibrator input_type="logit", to use the decision_function.'
            if has_margin
            else "It has no decision_function either. Pass a classifier with scores."
        )
        raise ValueError(
            f"{type(self.estimator).__name__} has no predict_proba. {remedy}"
        )

    def _fit_recalibrator(
        self,
        recalibrator: BaseRecalibrator,
        training: Training,
        subgroups: np.ndarray | None,
        scores: np.ndarray,
        rows: np.ndarray,
    ) -> None:
        metadata = {"sample_weight": take_rows(training.weights, rows)}
        if has_fit_parameter(recalibrator, "groups"):
            # A row that is held out several times is its own group.
            repeats = np.bincount(rows).max() > 1
            own_groups = rows if repeats else None
            metadata["groups"] = (
                own_groups if training.groups is None else training.groups[rows]
            )
        if subgroups is not None:
            metadata["subgroups"] = subgroups[rows]
        if isinstance(recalibrator, Multicalibrator):
            metadata["features"] = select_rows(training.X, rows)
        self.recalibrator_ = recalibrator.fit(
            self._as_input(scores, recalibrator),
            training.target[rows],
            classes=self.classes_,
            **metadata,
        )

    def _flatten_if_reversed(
        self, training: Training, scores: np.ndarray, rows: np.ndarray
    ) -> bool:
        """Refit the recalibrator to the base rate if it reverses the ranking."""
        method, weights = self._response_method, training.weights
        columns = class_columns(training.y, self.classes_)
        held_out = as_logits(scores, method)
        if covariance(held_out, columns[rows], take_rows(weights, rows)) >= 0:
            return False
        fitted, recalibrator = _mean(self._scores(training.X)), self.recalibrator_
        before = as_logits(fitted, method)
        after = self._calibrated(fitted, recalibrator)
        if (
            covariance(after, columns, weights)
            < 0
            < covariance(before, columns, weights)
        ):
            prior = np.bincount(columns, weights, len(self.classes_))
            kept, outcomes, shares = base_rate_rows(before, prior)
            recalibrator.fit(
                self._as_input(fitted[kept], recalibrator),
                self.classes_[outcomes],
                sample_weight=shares,
                classes=self.classes_,
            )
            return True
        return False

    def _check_refit(
        self, training: Training, rows: np.ndarray, probed: np.ndarray, cache: Cache
    ) -> None:
        """Compare the model with the folds' own, which gave ``probed`` for ``rows``."""
        every_row = np.arange(len(training.y))
        X = select_features(self.estimator, training.X, rows, every_row)
        refitted = cache.call(
            lambda: next(self._scores(X)), rows, self._response_method
        )
        pooled: Any = getattr(self.recalibrator_, "pooled_", self.recalibrator_)
        pooled = getattr(pooled, "recalibrator_", pooled)
        columns = class_columns(training.y, self.classes_)
        warn_of_mismatch(
            self._calibrated(refitted, pooled),
            self._calibrated(probed, pooled),
            take_rows(training.weights, rows),
            self.classes_,
            np.bincount(columns, minlength=len(self.classes_)),
        )

    def _scores(self, X: Any) -> Iterator[np.ndarray]:
        """Yield the scores of each model that predicts."""
        method = self._response_method
        if not hasattr(self, "estimators_"):
            yield class_scores(self.estimator_, X, method)
            return
        for fold, model in enumerate(self.estimators_):
            own = X
            if self._kernel_columns:
                n_columns, trains = self._kernel_columns
                own = kernel_columns(X, trains[fold], n_columns)
            scores = aligned_scores(model, own, method=method, classes=self.classes_)
            yield without_drift(scores, method, self._drift, fold)

    def _calibrated(
        self, scores: np.ndarray, recalibrator: BaseRecalibrator, **params: Any
    ) -> np.ndarray:
        scores = self._as_input(scores, recalibrator)
        # A stored recalibrator may have been fitted on the events' column alone.
        scores = scores[:, -recalibrator.n_features_in_ :]
        return recalibrator.predict_proba(scores, **params)

    def _as_input(
        self, scores: np.ndarray, recalibrator: BaseRecalibrator
    ) -> np.ndarray:
        """Return the estimator's scores as the kind that the recalibrator asks for."""
        if recalibrator.input_type == "proba":
            return scores
        if self._response_method == "predict_proba":
            clip = getattr(recalibrator, "clip", "auto")
            clip = _DEFAULT_CLIP if isinstance(clip, str) else clip
            return np.log(np.maximum(scores, clip, dtype=np.float64))
        if scores.shape[1] == 1:
            # Two columns leave no doubt about the class, whatever pos_label says.
            return np.hstack((np.zeros_like(scores), scores))
        return scores


def _the_model(model: Any, X: Any) -> Any:
    return model


def _mean(arrays: Iterator[np.ndarray]) -> np.ndarray:
    """Return the mean, holding one array at a time."""
    total, count = next(arrays), 1
    for array in arrays:
        total, count = total + array, count + 1
    return total if count == 1 else total / count
