"""What the conformal and the selective classifier share."""

import warnings
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.base import ClassifierMixin, is_regressor
from sklearn.utils.metaestimators import available_if

from skcalib._inputs._categories import listing
from skcalib._inputs._labels import read_labels
from skcalib._inputs._probabilities import check_logits, check_probabilities
from skcalib._meta._ask import predict_column
from skcalib._meta._class_scores import aligned_scores, class_columns
from skcalib.conformal._held_out import FitArguments, HeldOutWrapper
from skcalib.conformal._splits import take_training, weighted_rows


def _has_probabilities(wrapper: Any) -> bool:
    return hasattr(getattr(wrapper, "estimator_", wrapper.estimator), "predict_proba")


class HeldOutClassifier(ClassifierMixin, HeldOutWrapper):
    """Fits a classifier on some rows, and forwards its predictions."""

    __metadata_request__predict_proba: ClassVar = {"subgroups": True}

    def predict(self, X: Any, *, subgroups: ArrayLike | None = None) -> np.ndarray:
        """Return the estimator's label for every row.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        subgroups : array-like of shape (n_samples,), default=None
            Not needed: the labels do not depend on them.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        features = self._features(X)
        return predict_column(self.estimator_, features)

    @available_if(_has_probabilities)
    def predict_proba(
        self, X: Any, *, subgroups: ArrayLike | None = None
    ) -> np.ndarray:
        """Return the estimator's probabilities, which are not recalibrated.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        subgroups : array-like of shape (n_samples,), default=None
            Not needed: the probabilities do not depend on them.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return self._probabilities(self._features(X))

    def _fit_classifier(
        self, sample: FitArguments, rng: np.random.Generator, *, by_class: bool = False
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the estimator; return the rows that calibrate, and their columns."""
        if is_regressor(self.estimator):
            raise TypeError(
                f"{type(self).__name__} needs a classifier, got {self.estimator!r}."
            )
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

    def _probabilities(self, features: Any) -> np.ndarray:
        """Return (n, K) probabilities, or else the softmax of a decision function."""
        model = self.estimator_
        method = "predict_proba" if _has_probabilities(self) else "decision_function"
        name = f"{type(model).__name__}.{method}(X)"
        if not hasattr(model, method):
            raise TypeError(
                f"{type(model).__name__} has neither predict_proba nor "
                "decision_function. Pass a classifier with scores."
            )
        scores = aligned_scores(model, features, method=method, classes=self.classes_)
        if method == "predict_proba":
            return check_probabilities(scores, name)[0]
        check_logits(scores, name)
        if scores.shape[1] < len(self.classes_):
            scores = np.hstack((np.zeros_like(scores), scores))
        return softmax(scores.astype(np.float64), axis=1)
