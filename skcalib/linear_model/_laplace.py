"""Logistic regression with a normal approximation to its posterior."""

import warnings
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from scipy.special import expit, ndtri
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._categories import listing
from skcalib._inputs._features import read_features
from skcalib._inputs._labels import read_labels, warn_of_column_target
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_count, check_flag, check_number
from skcalib._inputs._random import read_random_state
from skcalib._inputs._weights import effective_size, read_weights, rows_with_weight
from skcalib._kernels._softmax import softmax
from skcalib._meta._member_mixins import MemberClassifierMixin
from skcalib._numerics._newton import warn_unless_converged
from skcalib.linear_model._posterior import (
    balanced_draws,
    class_contrasts,
    fit_posterior,
)

_MAX_CLASSES, _MAX_COEFFICIENTS = 1_000, 16_000
_INTERVAL_DRAWS = 4_000
_VALUES_PER_BLOCK = 1 << 18
# A training row whose log odds are less certain than this has no say in the fit.
_SEPARATED_STD = 300.0


class LaplaceLogisticRegression(MemberClassifierMixin, BaseEstimator):
    """Logistic regression that says how sure it is of each coefficient and risk.

    The posterior is taken as normal, around the coefficients of scikit-learn's
    ``LogisticRegression``, with the inverse of the Fisher information plus the prior's
    precision as its covariance. ``predict_proba`` is the posterior predictive, which is
    less extreme where the coefficients are in doubt. Rows are taken as independent.

    Parameters
    ----------
    C : float, default=1.0
        The variance of each coefficient's normal prior, so the features' scale matters.
        ``numpy.inf`` gives a flat prior and the classical standard errors. The
        intercept's prior is always flat.
    fit_intercept : bool, default=True
        Whether there is an intercept.
    reference_class : label, default=None
        With more than two classes, report coefficients as log odds against this class.
        By default they sum to 0 over the classes. The model is the same either way.
    n_members : int, default=200
        How many draws from the posterior a prediction averages.
    random_state : int, RandomState or Generator, default=0
        Fixes those draws in ``fit``.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
        The labels, sorted.
    coef_, coef_std_ : ndarray of shape (1, n_features) or (n_classes, n_features)
        The posterior mode, and the standard errors.
    intercept_, intercept_std_ : ndarray of shape (1,) or (n_classes,)
        The same for the intercepts; 0 without ``fit_intercept``.
    covariance_ : ndarray of shape (n_parameters, n_parameters)
        Of ``numpy.column_stack((intercept_, coef_)).ravel()``.

    Examples
    --------
    With 2 events in 10 rows against 6 in 10, the log odds ratio is log 6, and its
    standard error the root of 1/2 + 1/8 + 1/6 + 1/4:

    >>> import numpy as np
    >>> from skcalib.linear_model import LaplaceLogisticRegression
    >>> X = np.repeat([[0], [1]], 10, axis=0)
    >>> y = np.repeat([1, 0, 1, 0], [2, 8, 6, 4])
    >>> model = LaplaceLogisticRegression(C=np.inf).fit(X, y)
    >>> model.coef_.round(3), model.coef_std_.round(3)
    (array([[1.792]]), array([[1.021]]))
    >>> model.predict_proba_interval([[0], [1]])[:, 1].round(2)
    array([[0.06, 0.48],
           [0.34, 0.81]])
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        reference_class: Any = None,
        n_members: int = 200,
        random_state: Any = 0,
    ) -> None:
        self.C = C
        self.fit_intercept = fit_intercept
        self.reference_class = reference_class
        self.n_members = n_members
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Find the posterior mode by Newton's method, and the curvature there.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            Finite numbers.
        y : array-like of shape (n_samples,)
            The labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Sampling weights: only their ratios matter, and the posterior rests on
            their effective size.

        Returns
        -------
        self : object
            The fitted classifier.
        """
        precision = 0.0 if np.inf == self.C else 1 / check_number(self.C, "C", 0)
        n_members = check_count(self.n_members, "n_members", minimum=2)
        X, codes, weights = self._read_rows(X, y, sample_weight)
        contrasts = class_contrasts(len(self.classes_))
        reported = self._reported_logits(contrasts)
        design, to_original = _design(
            X, check_flag(self.fit_intercept, "fit_intercept")
        )
        prior = np.full(design.shape[1], precision)
        prior[: int(self.fit_intercept)] = 0
        mode, covariance, converged = fit_posterior(
            design, codes, weights, contrasts, prior
        )
        if covariance is None:
            raise ValueError(
                f"With C={self.C!r} the rows leave the coefficients open: columns "
                "of X are constant or collinear, or separate the classes. Drop such "
                "columns, standardize X, or lower C."
            )
        warn_unless_converged(converged, type(self).__name__)
        if precision == 0:
            _warn_if_separated(design, covariance)

        change = np.kron(reported.T, to_original)
        self.covariance_ = change @ covariance @ change.T
        mode = (change @ mode.ravel()).reshape(reported.shape[1], -1)
        std = np.sqrt(self.covariance_.diagonal()).reshape(mode.shape)
        self.intercept_, self.coef_ = mode[:, 0], mode[:, 1:]
        self.intercept_std_, self.coef_std_ = std[:, 0], std[:, 1:]

        rng = read_random_state(self.random_state)
        self._members, self._interval_draws = (
            mode
            + (balanced_draws(covariance, n, rng) @ change.T).reshape(n, *mode.shape)
            for n in (n_members, _INTERVAL_DRAWS if len(mode) > 1 else 2)
        )
        return self

    def predict_proba_interval(
        self, X: Any, *, confidence_level: float = 0.9
    ) -> np.ndarray:
        """Return a central credible interval for each row's probability of each class.

        It is in closed form for two classes, and else from 4,000 fixed draws.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_samples, n_features)
            The rows.
        confidence_level : float, default=0.9
            The posterior probability inside each interval.

        Returns
        -------
        ndarray of shape (n_samples, n_classes, 2)
            The lower and upper ends. ``[:, 1]`` is the risk of ``classes_[1]``.
        """
        level = check_number(confidence_level, "confidence_level", 0, 1)
        tails = np.array([1 - level, 1 + level]) / 2
        X = self._read_features(X)
        if len(self.classes_) > 2:
            blocks = _drawn_proba(X, self._interval_draws)
            ends = [np.quantile(proba, tails, axis=0) for proba in blocks]
            return np.moveaxis(np.concatenate(ends, axis=1), 0, -1)
        mean = X @ self.coef_[0] + self.intercept_
        std = _logit_std(_with_ones(X), self.covariance_)
        logits = mean[:, np.newaxis] + std[:, np.newaxis] * ndtri(tails)
        return expit(np.stack((-logits[:, ::-1], logits), axis=1))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def _read_features(self, X: Any) -> Any:
        check_is_fitted(self, "coef_")
        return read_features(self, X, reset=False, dtype=np.float64)

    def _read_rows(
        self, X: Any, y: Any, sample_weight: Any
    ) -> tuple[Any, np.ndarray, np.ndarray]:
        X, y, sample_weight = compute_together(X, y, sample_weight)
        warn_of_column_target(y)
        X = read_features(self, X, reset=True, dtype=np.float64)
        weights = read_weights(sample_weight)
        self.classes_, codes = read_labels(y, "y", weights)
        check_same_length(X=range(X.shape[0]), y=codes, sample_weight=weights)
        weights = np.ones(len(codes)) if weights is None else weights
        if (kept := rows_with_weight(weights)) is not None:
            X, codes, weights = X[kept], codes[kept], weights[kept]
        n_classes, n_columns = len(self.classes_), X.shape[1]
        if n_classes > _MAX_CLASSES or (n_classes - 1) * n_columns > _MAX_COEFFICIENTS:
            raise ValueError(
                f"y has {n_classes:,} classes and X {n_columns:,} columns, but a full "
                f"covariance is limited to {_MAX_CLASSES:,} classes and "
                f"{_MAX_COEFFICIENTS:,} coefficients. Use fewer, or EnsembleClassifier."
            )
        if len(self.classes_) < 2:
            raise ValueError(
                f"y has only one class with any weight, {listing(self.classes_)}. "
                "Logistic regression needs rows of at least two."
            )
        return X, codes, weights * effective_size(weights, len(codes)) / weights.sum()

    def _reported_logits(self, contrasts: np.ndarray) -> np.ndarray:
        """Return the map from the free logits to the rows of ``coef_``."""
        labels = self.classes_.tolist()
        choices = labels if len(labels) > 2 else labels[:1]
        if self.reference_class is not None and self.reference_class not in choices:
            raise ValueError(
                f"reference_class must be None or among {listing(choices)}; got "
                f"{self.reference_class!r}. Of two classes it is always the first."
            )
        if len(labels) == 2:
            return contrasts[:, 1:]
        if self.reference_class is None:
            return contrasts
        return contrasts - contrasts[:, [labels.index(self.reference_class)]]

    def _member_proba(self, X: Any) -> Iterator[np.ndarray]:
        return _drawn_proba(self._read_features(X), self._members)


def _with_ones(X: Any) -> Any:
    ones = np.ones((X.shape[0], 1))
    if sparse.issparse(X):
        return sparse.csr_array(sparse.hstack((ones, X)))
    return np.hstack((ones, X))


def _design(X: Any, fit_intercept: bool) -> tuple[Any, np.ndarray]:
    """Return the columns to fit, and the map from theirs to (intercept, coef)."""
    to_original = np.eye(X.shape[1] + 1)
    if not fit_intercept:
        return sparse.csr_array(X) if sparse.issparse(X) else X, to_original[:, 1:]
    design = _with_ones(X)
    if not sparse.issparse(X):
        # A column far from 0, such as a year, is all but collinear with the ones.
        center = X.mean(axis=0)
        design[:, 1:] -= center
        to_original[0, 1:] = -center
    return design, to_original


def _logit_std(design: Any, covariance: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum((design * (design @ covariance)).sum(axis=1), 0))


def _warn_if_separated(design: Any, covariance: np.ndarray) -> None:
    n_columns = design.shape[1]
    for block in gen_batches(len(covariance), n_columns):
        if _logit_std(design, covariance[block, block]).max() > _SEPARATED_STD:
            warnings.warn(
                "X separates the classes, for all rows or some, so under a flat prior "
                "the coefficients and their errors grow without bound. Set a finite C.",
                ConvergenceWarning,
                stacklevel=3,
            )
            return


def _drawn_proba(X: Any, draws: np.ndarray) -> Iterator[np.ndarray]:
    """Yield (draws, rows, classes) probabilities for (draws, logits, 1 + features)."""
    n_draws, n_logits, _ = draws.shape
    flat = draws.reshape(n_draws * n_logits, -1)
    intercepts, slopes = flat[:, 0], np.ascontiguousarray(flat[:, 1:].T)
    for rows in gen_batches(X.shape[0], max(1, _VALUES_PER_BLOCK // len(flat))):
        logits = (X[rows] @ slopes + intercepts).reshape(-1, n_draws, n_logits)
        padded = np.zeros((n_draws, len(logits), max(n_logits, 2)))
        padded[..., -n_logits:] = logits.swapaxes(0, 1)
        yield softmax(padded.reshape(-1, padded.shape[-1]), 1, 0).reshape(padded.shape)
