"""Predictions of any model that is an equal mixture of members.

A subclass yields its members' predictions for one block of rows after another, so that
a mean over many members never holds them all.
"""

from collections.abc import Iterable, Iterator
from typing import Any, ClassVar

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from skcalib._numerics._entropy import (
    Split,
    UncertaintyDecomposition,
    split_entropy,
    split_variance,
)


class MemberClassifierMixin(ClassifierMixin):
    """A classifier whose probabilities are the mean of its members'."""

    classes_: np.ndarray

    def _member_proba(self, X: Any) -> Iterator[np.ndarray]:
        """Yield contiguous (members, rows, classes) probabilities."""
        raise NotImplementedError

    def predict_members(self, X: Any) -> np.ndarray:
        """Return each member's probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, in the form that ``fit`` took.

        Returns
        -------
        ndarray of shape (n_members, n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return np.concatenate(list(self._member_proba(X)), axis=1)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the mean of the members' probabilities.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, in the form that ``fit`` took.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return np.concatenate([mean_of(block) for block in self._member_proba(X)])

    def predict(self, X: Any) -> np.ndarray:
        """Return the class with the highest mean probability.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, in the form that ``fit`` took.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        columns = self.predict_proba(X).argmax(axis=1)
        return self.classes_[columns]

    def predict_uncertainty(self, X: Any) -> UncertaintyDecomposition:
        """Split each row's entropy into noise and the members' disagreement.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, in the form that ``fit`` took.

        Returns
        -------
        UncertaintyDecomposition
            ``total``, ``aleatoric`` and ``epistemic``, in nats.
        """
        return _join(map(split_entropy, self._member_proba(X)))


class MemberRegressorMixin(RegressorMixin):
    """A regressor whose prediction is the mixture of its members'."""

    __metadata_request__predict: ClassVar = {"return_std": True}

    def _member_moments(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield (members, rows) means and standard deviations."""
        raise NotImplementedError

    def _member_means(self, X: Any) -> Iterator[np.ndarray]:
        return (means for means, _ in self._member_moments(X))

    def predict_members(self, X: Any) -> np.ndarray:
        """Return each member's predicted mean.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, in the form that ``fit`` took.

        Returns
        -------
        ndarray of shape (n_members, n_samples)
            The means.
        """
        return np.concatenate(list(self._member_means(X)), axis=1)

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """Return the mean of the members' predictions.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, in the form that ``fit`` took.
        return_std : bool, default=False
            Also return the root of the total variance.

        Returns
        -------
        y_pred : ndarray of shape (n_samples,)
            The means.
        y_std : ndarray of shape (n_samples,)
            The standard deviations, if ``return_std``.
        """
        if not return_std:
            return np.concatenate([mean_of(means) for means in self._member_means(X)])
        blocks = [
            (mean_of(means), np.sqrt(split_variance(means, stds)[0]))
            for means, stds in self._member_moments(X)
        ]
        return tuple(map(np.concatenate, zip(*blocks, strict=True)))

    def predict_uncertainty(self, X: Any) -> UncertaintyDecomposition:
        """Split each row's variance into noise and the members' disagreement.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The rows, in the form that ``fit`` took.

        Returns
        -------
        UncertaintyDecomposition
            ``total``, ``aleatoric`` and ``epistemic``, as variances of the target.
        """
        return _join(split_variance(*block) for block in self._member_moments(X))


def mean_of(members: np.ndarray) -> np.ndarray:
    """Return the mean over the first axis, added in one order whatever the shape."""
    if members[0].size == 1:  # NumPy would sum a lone column pairwise
        return np.cumsum(members, axis=0, dtype=np.float64)[-1] / len(members)
    return members.mean(axis=0, dtype=np.float64)


def _join(splits: Iterable[Split]) -> UncertaintyDecomposition:
    return UncertaintyDecomposition(*map(np.concatenate, zip(*splits, strict=True)))
