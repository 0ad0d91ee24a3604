"""An ensemble of any regressor."""

from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import ndtr
from sklearn.base import is_classifier
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._levels import read_quantiles
from skcalib._inputs._regression import read_regression_target
from skcalib._meta._ask import ask
from skcalib._meta._mean_and_std import declares_std, mean_and_std, predict_numbers
from skcalib._meta._member_mixins import MemberRegressorMixin
from skcalib._meta._reach import innermost, reach
from skcalib._meta._wrapper import RegressorWrapper
from skcalib._numerics._mixture import mixture_quantiles
from skcalib.ensemble._base import BaseEnsemble

# The normal scores at which a member's distribution is read.
_SCORES = np.linspace(-3, 3, 25)


def _members_give_quantiles(ensemble: Any) -> bool:
    return hasattr(innermost(ensemble.estimator)[0], "predict_quantiles")


class EnsembleRegressor(MemberRegressorMixin, RegressorWrapper, BaseEnsemble):
    """Mix the predictions of clones that differ by seed or by bootstrap.

    The epistemic variance is that of the members' means. The aleatoric variance is the
    mean of their own, from ``predict(X, return_std=True)``.

    Members without ``return_std`` have an aleatoric variance of 0. The ensemble's
    standard deviation then describes the error of its mean and leaves out the noise of
    the target: recalibrate or conformalize it before making intervals.

    Parameters
    ----------
    estimator : regressor
        Any regressor or Pipeline.
    n_members : as in EnsembleClassifier
    bootstrap : bool, default=False
        Fit each member on rows drawn with replacement, or on whole groups if ``fit``
        gets ``groups``. An estimator whose fit is not random needs this.
    n_jobs, random_state : as in EnsembleClassifier

    Attributes
    ----------
    estimators_ : as in EnsembleClassifier

    Examples
    --------
    The noise is the same everywhere, but the members part beyond the data:

    >>> import numpy as np
    >>> from sklearn.linear_model import BayesianRidge
    >>> from skcalib.ensemble import EnsembleRegressor
    >>> rng = np.random.default_rng(0)
    >>> X = rng.normal(size=(200, 1))
    >>> y = 3 * X[:, 0] + rng.normal(size=200)
    >>> model = EnsembleRegressor(
    ...     BayesianRidge(), n_members=20, bootstrap=True, random_state=0
    ... ).fit(X, y)
    >>> parts = model.predict_uncertainty([[0.0], [10.0]])
    >>> parts.epistemic > 0.1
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
            The targets.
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
        if is_classifier(self.estimator):
            raise TypeError(
                f"estimator must be a regressor, but {type(self.estimator).__name__} "
                "is a classifier. Use EnsembleClassifier."
            )
        y = read_regression_target(y)
        training = self._read_training(X, y, sample_weight, groups, fit_params)
        self._fit_members(training, None, fit_params)
        return self

    @available_if(_members_give_quantiles)
    def predict_quantiles(self, X: Any, quantiles: ArrayLike) -> np.ndarray:
        """Return quantiles of the members' mixture, if they have this method.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        quantiles : array-like of shape (n_quantiles,)
            The levels, in (0, 1).

        Returns
        -------
        ndarray of shape (n_samples, n_quantiles)
            The quantiles.
        """
        check_is_fitted(self, "estimators_")
        X = self._in_fit_order(X)
        levels, knots = read_quantiles(quantiles), []
        for member in self.estimators_:
            inner, features = reach(member, X)
            knots.append(ask(inner, "predict_quantiles", features, ndtr(_SCORES)))
        return mixture_quantiles(np.sort(knots, axis=-1), _SCORES, levels)

    def _member_means(self, X: Any) -> Iterator[np.ndarray]:
        check_is_fitted(self, "estimators_")
        X = self._in_fit_order(X)
        yield np.array([self._respond(member, X) for member in self.estimators_])

    def _member_moments(self, X: Any) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        check_is_fitted(self, "estimators_")
        X = self._in_fit_order(X)
        moments = np.array([_moments(member, X) for member in self.estimators_])
        yield moments[:, 0], moments[:, 1]

    def _respond(self, member: Any, X: Any) -> np.ndarray:
        return predict_numbers(member, X)


def _moments(member: Any, X: Any) -> tuple[np.ndarray, np.ndarray]:
    inner, features = reach(member, X)
    if declares_std(inner):
        return mean_and_std(inner, features)
    mean = predict_numbers(inner, features)
    return mean, np.zeros_like(mean)
