"""What the conformal and the selective classifier share."""

import warnings
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.utils.metaestimators import available_if

from skcalib._inputs._categories import listing
from skcalib._inputs._labels import read_labels
from skcalib._inputs._probabilities import check_logits, check_probabilities
from skcalib._meta._ask import predict_column
from skcalib._meta._class_scores import aligned_scores, class_columns
from skcalib._meta._parts import is_thresholded
from skcalib._meta._reach import reach
from skcalib._meta._wrapper import ClassifierWrapper, take_training
from skcalib.conformal._held_out import FitArguments, HeldOutWrapper
from skcalib.conformal._precomputed import (
    is_precomputed,
    read_classes,
    read_probabilities,
)
from skcalib.conformal._splits import weighted_rows


def _has_probabilities(wrapper: Any) -> bool:
    model = getattr(wrapper, "estimator_", wrapper.estimator)
    return is_precomputed(model) or hasattr(model, "predict_proba")


class HeldOutClassifier(ClassifierWrapper, HeldOutWrapper):
    """Fits a classifier on some rows, and forwards its predictions."""

    __metadata_request__predict_proba: ClassVar = {"subgroups": True}

    _asked_method = "predict_proba"

    def predict(
        self, X: Any, *, subgroups: ArrayLike | None = None, **predict_params: Any
    ) -> np.ndarray:
        """Return the estimator's label for every row.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        subgroups : array-like of shape (n_samples,), default=None
            Not needed: the labels do not depend on them.
        **predict_params : dict
            Passed on to the estimator's method.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        return self._predict(self._features(X), **self._read_params(predict_params))

    @available_if(_has_probabilities)
    def predict_proba(
        self, X: Any, *, subgroups: ArrayLike | None = None, **predict_params: Any
    ) -> np.ndarray:
        """Return the estimator's probabilities, which are not recalibrated.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        subgroups : array-like of shape (n_samples,), default=None
            Not needed: the probabilities do not depend on them.
        **predict_params : dict
            Passed on to the estimator's method.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        features = self._features(X)
        return self._probabilities(features, **self._read_params(predict_params))

    def _predict(self, features: Any, **params: Any) -> np.ndarray:
        if is_precomputed(self.estimator_):
            return self.classes_[self._probabilities(features).argmax(axis=1)]
        return predict_column(*self._asked(features, params), **params)

    def _asked(self, features: Any, params: dict[str, Any]) -> tuple[Any, Any]:
        """Return the model to call and its input. A search passes no arguments on."""
        if params and not is_thresholded(self.estimator_):
            return reach(self.estimator_, features)
        return self.estimator_, features

    def _fit_classifier(
        self,
        sample: FitArguments,
        rng: np.random.Generator,
        by_class: bool = False,
        classes: Any = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the estimator; return the rows that calibrate, and their columns."""
        if self._estimator_tags().estimator_type == "regressor":
            raise TypeError(
                f"{type(self).__name__} needs a classifier, got {self.estimator!r}."
            )
        if classes is not None and not is_precomputed(self.estimator):
            raise ValueError('classes is used only with "precomputed". Leave it out.')
        training = sample.training
        found = read_labels(training.y, "y")
        train, rows = self._split(
            sample,
            rng,
            trains=not self._is_frozen,
            classes=found.codes,
            by_class=by_class,
        )
        self.estimator_ = self._fitted_clone(take_training(training, train))
        if is_precomputed(self.estimator_):
            self.classes_ = read_classes(training, found, classes)
        else:
            self.classes_ = np.asarray(self.estimator_.classes_)
        self.n_calibration_rows_ = len(rows)
        if not self._is_frozen:
            present = np.unique(found.codes[weighted_rows(training)])
            if (unseen := np.setdiff1d(present, found.codes[train])).size:
                warnings.warn(
                    f"The training rows lack the classes "
                    f"{listing(found.levels[unseen])}, so the model gives them no "
                    "probability. Use a stratified cv, or gather more of their rows.",
                    stacklevel=4,
                )
                self.classes_ = found.levels[present]
        # Rows that do not calibrate may hold a class that has no column.
        labels = np.full_like(training.y, training.y[rows[0]])
        labels[rows] = training.y[rows]
        return rows, class_columns(labels, self.classes_)[rows]

    def _probabilities(self, features: Any, **params: Any) -> np.ndarray:
        """Return (n, K) probabilities, or else the softmax of a decision function."""
        if is_precomputed(self.estimator_):
            return read_probabilities(features, len(self.classes_))
        model, features = self._asked(features, params)
        method = "predict_proba" if _has_probabilities(self) else "decision_function"
        name = f"{type(model).__name__}.{method}(X)"
        if not hasattr(model, method):
            raise TypeError(
                f"{type(model).__name__} has neither predict_proba nor "
                "decision_function. Pass a classifier with scores."
            )
        scores = aligned_scores(
            model, features, method=method, classes=self.classes_, **params
        )
        if method == "predict_proba":
            return check_probabilities(scores, name)[0]
        check_logits(scores, name)
        if scores.shape[1] < len(self.classes_):
            scores = np.hstack((np.zeros_like(scores), scores))
        return softmax(scores.astype(np.float64), axis=1)
