"""A classifier and its cross-fitted recalibrator, as one estimator."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin, clone
from sklearn.utils import Tags, get_tags
from sklearn.utils.validation import check_is_fitted, has_fit_parameter

from skcalib._inputs._labels import read_class_target
from skcalib._inputs._weights import take_rows
from skcalib._meta._class_scores import class_scores, out_of_fold_scores
from skcalib._meta._folds import held_out_rows
from skcalib._meta._wrapper import EstimatorWrapper, Training
from skcalib.recalibration._base import BaseRecalibrator
from skcalib.recalibration._platt import PlattScaling

# Where logits are taken from probabilities, as in the plain scalers.
_DEFAULT_CLIP = 1e-12


class RecalibratedClassifier(ClassifierMixin, EstimatorWrapper):
    """Fit a classifier, and a recalibrator on its out-of-fold scores.

    One recalibrator is fitted on the held-out scores of all folds. The estimator is
    then fitted on all rows, so a prediction costs one call of it.

    Parameters
    ----------
    estimator : classifier
        The model. If it is a ``FrozenEstimator``, ``cv`` is not used and all rows
        calibrate, so they must be rows that it was not trained on.
    recalibrator : recalibrator, default=None
        By default :class:`PlattScaling`, on the probabilities if the estimator has
        them and else on its decision function. One with ``input_type="logit"`` gets
        the decision function if there is one, and else log-probabilities.
    cv : int, splitter or iterable of (train, test), default=5
        Any splitter. An integer gives stratified folds, which keep ``groups`` whole.
        A search passes ``groups`` on to this estimator only with metadata routing on.
    n_jobs : int, default=None
        How many folds joblib fits at a time; -1 for all cores.

    Attributes
    ----------
    recalibrator_ : recalibrator
        The fitted recalibrator.
    estimator_ : estimator
        The estimator, fitted on all rows.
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

    def __init__(
        self,
        estimator: Any,
        recalibrator: BaseRecalibrator | None = None,
        *,
        cv: Any = 5,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.recalibrator = recalibrator
        self.cv = cv
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the recalibrator on out-of-fold scores, and the estimator on all rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes; it is passed on untouched.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, for the estimator and the recalibrator.
        groups : array-like of shape (n_samples,), default=None
            Rows that depend on each other, such as a patient's visits. Each group
            stays on one side of every split.
        **fit_params : dict
            Passed on to the estimator's ``fit``.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        recalibrator = self._new_recalibrator()
        self._response_method = self._choose_response(recalibrator)
        labels = read_class_target(y)
        training = self._read_training(X, labels, sample_weight, groups, fit_params)
        self.estimator_ = self._fitted_clone(training)
        self.classes_ = np.asarray(self.estimator_.classes_)
        scores, rows = self._held_out_scores(training)

        metadata = {"sample_weight": take_rows(training.weights, rows)}
        if has_fit_parameter(recalibrator, "groups"):
            # A row that is held out several times is its own group.
            repeats = np.bincount(rows).max() > 1
            own_groups = rows if repeats else None
            metadata["groups"] = (
                own_groups if training.groups is None else training.groups[rows]
            )
        self.recalibrator_ = recalibrator.fit(
            self._as_input(scores, recalibrator),
            labels[rows],
            classes=self.classes_,
            **metadata,
        )
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return calibrated probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        check_is_fitted(self, "recalibrator_")
        scores = self._as_input(self._scores(X), self.recalibrator_)
        return self.recalibrator_.predict_proba(scores)

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the highest calibrated probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels, which can differ from the estimator's own.
        """
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if inner := get_tags(self.estimator).classifier_tags:
            tags.classifier_tags.multi_class = inner.multi_class
            tags.classifier_tags.poor_score = inner.poor_score
        return tags

    def _new_recalibrator(self) -> BaseRecalibrator:
        if self.recalibrator is None:
            has_proba = hasattr(self.estimator, "predict_proba")
            return PlattScaling(input_type="proba" if has_proba else "logit")
        if not isinstance(self.recalibrator, BaseRecalibrator):
            raise TypeError(
                "recalibrator must be a recalibrator, such as PlattScaling(); "
                f"got {self.recalibrator!r}."
            )
        return clone(self.recalibrator)

    def _choose_response(self, recalibrator: BaseRecalibrator) -> str:
        has_margin = hasattr(self.estimator, "decision_function")
        if has_margin and recalibrator.input_type == "logit":
            return "decision_function"
        if hasattr(self.estimator, "predict_proba"):
            return "predict_proba"
        remedy = (
            'Give the recalibrator input_type="logit", to use the decision_function.'
            if has_margin
            else "It has no decision_function either. Pass a classifier with scores."
        )
        raise ValueError(
            f"{type(self.estimator).__name__} has no predict_proba. {remedy}"
        )

    def _held_out_scores(self, training: Training) -> tuple[np.ndarray, np.ndarray]:
        """Return the scores that calibrate, and the row that each belongs to."""
        if self._is_frozen:
            return self._scores(training.X), np.arange(len(training.y))
        folds = training.folds(self.cv, classifier=True)
        scores = out_of_fold_scores(
            self.estimator,
            training,
            folds,
            classes=self.classes_,
            method=self._response_method,
            n_jobs=self.n_jobs,
        )
        return scores, held_out_rows(folds)

    def _scores(self, X: Any) -> np.ndarray:
        return class_scores(self.estimator_, X, self._response_method)

    def _as_input(
        self, scores: np.ndarray, recalibrator: BaseRecalibrator
    ) -> np.ndarray:
        """Return the estimator's scores as the kind that the recalibrator asks for."""
        if recalibrator.input_type == "proba":
            return scores
        if self._response_method == "predict_proba":
            clip = getattr(recalibrator, "clip", _DEFAULT_CLIP)
            return np.log(np.maximum(scores, clip, dtype=np.float64))
        if scores.shape[1] == 1:
            # Two columns leave no doubt about the class, whatever pos_label says.
            return np.hstack((np.zeros_like(scores), scores))
        return scores
