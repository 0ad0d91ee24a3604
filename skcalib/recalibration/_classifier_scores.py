"""A classifier as a Pipeline step that yields out-of-fold scores."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._arrays import as_floats
from skcalib._inputs._column_names import check_input_features, column_names
from skcalib._inputs._options import check_choice
from skcalib._meta._ask import ask
from skcalib._meta._class_scores import class_scores
from skcalib._meta._folds import held_out_rows, require_partition
from skcalib._meta._out_of_fold import out_of_fold_scores
from skcalib._meta._wrapper import EstimatorWrapper, Training

_COLUMN_PREFIXES = {"predict_proba": "proba", "decision_function": "logit"}


class ClassifierScores(TransformerMixin, EstimatorWrapper):
    """Turn a classifier into a Pipeline step whose output is its scores.

    ``fit_transform`` returns out-of-fold scores, so the next step learns from what the
    model says of rows that it has not seen. It therefore differs from
    ``fit(X, y).transform(X)``, as scikit-learn's ``TargetEncoder`` does.

    Parameters
    ----------
    estimator : classifier
        The model. A ``FrozenEstimator`` is used as it is, without folds.
    cv : int, splitter or iterable of (train, test), default=5
        Must hold out every row exactly once. An integer gives stratified folds,
        which keep ``groups`` whole.
    response_method : {"predict_proba", "decision_function"}, default="predict_proba"
        Which scores to return. After "decision_function", give the recalibrator
        ``input_type="logit"``.
    n_jobs : as in RecalibratedClassifier

    Attributes
    ----------
    estimator_, classes_ : as in RecalibratedClassifier

    See Also
    --------
    RecalibratedClassifier : The model and its recalibrator as one estimator.

    Examples
    --------
    >>> from sklearn.datasets import load_breast_cancer
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn.svm import SVC
    >>> from skcalib.recalibration import ClassifierScores, PlattScaling
    >>> X, y = load_breast_cancer(return_X_y=True)
    >>> pipe = make_pipeline(
    ...     StandardScaler(),
    ...     ClassifierScores(SVC(), response_method="decision_function"),
    ...     PlattScaling(input_type="logit"),
    ... ).fit(X, y)
    >>> pipe.predict_proba(X[[0, 19]]).round(2)
    array([[0.99, 0.01],
           [0.  , 1.  ]])
    """

    _calibrates = False

    def __init__(
        self,
        estimator: Any,
        *,
        cv: Any = 5,
        response_method: str = "predict_proba",
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.cv = cv
        self.response_method = response_method
        self.n_jobs = n_jobs

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the estimator on all rows.

        Parameters
        ----------
        X, y : as in RecalibratedClassifier.fit
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, for the estimator.
        groups : as in RecalibratedClassifier.fit
        **fit_params : dict
            Passed on to the estimator's ``fit``.

        Returns
        -------
        self : object
            The fitted transformer.
        """
        self._fit_all_rows(self._read(X, y, sample_weight, groups, fit_params))
        return self

    def fit_transform(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> np.ndarray:
        """Fit the estimator on all rows, and return out-of-fold scores.

        Parameters
        ----------
        X, y : as in RecalibratedClassifier.fit
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, for the estimator.
        groups : as in RecalibratedClassifier.fit
        **fit_params : dict
            Passed on to the estimator's ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples, 1)
            Each row's scores from a model that was fitted without it. If the models'
            intercepts drift enough to spoil the ranking, the drift is taken out.
        """
        training = self._read(X, y, sample_weight, groups, fit_params)
        self._fit_all_rows(training)
        if self._is_frozen:
            return class_scores(self.estimator_, X, self.response_method)
        folds = training.folds(self.cv, classifier=True)
        require_partition(folds, len(training.y), type(self).__name__)
        scores = out_of_fold_scores(
            self.estimator,
            training,
            folds,
            self.estimator_,
            classes=self.classes_,
            method=self.response_method,
            n_jobs=self.n_jobs,
        ).held_out
        return scores[np.argsort(held_out_rows(folds))]

    def transform(self, X: Any) -> np.ndarray:
        """Return the scores of the estimator that was fitted on all rows.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            Whatever the estimator takes.

        Returns
        -------
        ndarray of shape (n_samples, n_classes) or (n_samples, 1)
            The scores. A binary decision function has one column, for ``classes_[1]``.
        """
        check_is_fitted(self)
        X, method = self._in_fit_order(X), self.response_method
        if "_columns" not in vars(self):
            # In a stored Pipeline, the next step expects the columns as they come.
            scores = as_floats(ask(self.estimator_, method, X), method)
            return scores.reshape(len(scores), -1)
        return class_scores(self.estimator_, X, method)

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Name the columns, as ``proba_<class>`` or ``logit_<class>``.

        Parameters
        ----------
        input_features : array-like of str, default=None
            Only checked against the features seen in ``fit``.

        Returns
        -------
        ndarray of str objects
            One name per column.
        """
        check_is_fitted(self)
        check_input_features(self, input_features)
        prefix = _COLUMN_PREFIXES[self.response_method]
        single = prefix == "logit" and len(self.classes_) == 2
        classes = self.classes_[1:] if single else self.classes_
        return np.array([f"{prefix}_{label}" for label in classes], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = []
        return tags

    def _read(
        self, X: Any, y: Any, sample_weight: Any, groups: Any, params: dict[str, Any]
    ) -> Training:
        check_choice(self.response_method, "response_method", _COLUMN_PREFIXES)
        self._columns = column_names(X)
        return self._read_class_training(X, y, sample_weight, groups, params)

    def _fit_all_rows(self, training: Training) -> None:
        self.estimator_ = self._fitted_clone(training)
        if not hasattr(self.estimator_, self.response_method):
            (other,) = _COLUMN_PREFIXES.keys() - {self.response_method}
            raise ValueError(
                f"{type(self.estimator).__name__} has no {self.response_method}. "
                f"Try response_method={other!r}."
            )
        self.classes_ = np.asarray(self.estimator_.classes_)
