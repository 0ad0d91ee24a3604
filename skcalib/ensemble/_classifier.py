"""An ensemble of any classifier."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import is_regressor
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._labels import read_labels, warn_of_column_target
from skcalib._inputs._weights import read_weights
from skcalib._meta._ask import predict_column
from skcalib._meta._class_scores import aligned_scores
from skcalib._meta._member_mixins import MemberClassifierMixin
from skcalib._meta._wrapper import ClassifierWrapper
from skcalib.ensemble._base import BaseEnsemble


class EnsembleClassifier(MemberClassifierMixin, ClassifierWrapper, BaseEnsemble):
    """Average the probabilities of clones that differ by seed or by bootstrap.

    Where the training rows leave the answer open the members disagree, and
    :meth:`predict_uncertainty` reports that as epistemic uncertainty.

    Parameters
    ----------
    estimator : classifier
        Any classifier or Pipeline. Members without ``predict_proba`` vote.
    n_members : int, default=5
        How many clones are fitted.
    bootstrap : bool, default=False
        Fit each member on rows drawn with replacement, or on whole groups if ``fit``
        gets ``groups``. An estimator whose fit is not random needs this. If a draw
        misses a class, one row or group that holds the class is added.
    n_jobs : int, default=None
        How many members joblib fits at a time; -1 for all cores. The result does not
        depend on it.
    random_state : int, RandomState or Generator, default=None
        Draws the members' rows and seeds. The seeds replace every ``random_state`` in
        ``estimator``, nested ones too. A larger ensemble starts with the same members.

    Attributes
    ----------
    estimators_ : list of estimators
        The fitted members.
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.

    See Also
    --------
    skcalib.metrics.decompose_uncertainty : The same split for any members' output.

    Examples
    --------
    The members agree on a typical flower, and not on one unlike any they have seen:

    >>> from sklearn.datasets import load_iris
    >>> from sklearn.naive_bayes import GaussianNB
    >>> from skcalib.ensemble import EnsembleClassifier
    >>> X, y = load_iris(return_X_y=True)
    >>> model = EnsembleClassifier(
    ...     GaussianNB(), n_members=20, bootstrap=True, random_state=0
    ... ).fit(X, y)
    >>> flowers = [[5.0, 3.4, 1.5, 0.2], [5.0, 3.4, 1.5, 2.5]]
    >>> model.predict_members(flowers).shape
    (20, 2, 3)
    >>> model.predict_uncertainty(flowers).epistemic > 0.1
    array([False,  True])
    """

    def fit(
        self,
        X: Any,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the members, and warn if they come out identical.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes; it is passed on untouched.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows, for the members.
        groups : array-like of shape (n_samples,), default=None
            Rows that depend on each other, such as a patient's visits. A bootstrap
            draws whole groups, and members that take ``groups`` get them.
        **fit_params : dict
            Passed on to each member's ``fit``.

        Returns
        -------
        self : object
            The fitted ensemble.
        """
        if is_regressor(self.estimator):
            raise TypeError(
                f"estimator must be a classifier, but {type(self.estimator).__name__} "
                "is a regressor. Use EnsembleRegressor."
            )
        warn_of_column_target(y)
        classes, codes = read_labels(y, "y", read_weights(sample_weight))
        training = self._read_training(
            X, classes[codes], sample_weight, groups, fit_params
        )
        self.classes_ = classes
        self._fit_members(training, codes, fit_params)
        return self

    def _member_proba(self, X: Any) -> Iterator[np.ndarray]:
        check_is_fitted(self, "estimators_")
        X = self._in_fit_order(X)
        members = [self._respond(member, X) for member in self.estimators_]
        yield np.array(members, order="C")

    def _respond(self, member: Any, X: Any) -> np.ndarray:
        if not hasattr(member, "predict_proba"):
            return self._as_response(predict_column(member, X))
        return aligned_scores(member, X, method="predict_proba", classes=self.classes_)

    def _as_response(self, y: np.ndarray) -> np.ndarray:
        return (y.reshape(-1, 1) == self.classes_).astype(np.float64)
