"""How much likelier a row is in a new population than in the old one."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, MetaEstimatorMixin, clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import ClassifierTags, Tags, get_tags
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._arrays import as_array, from_tensor
from skcalib._inputs._categories import listing
from skcalib._inputs._column_names import check_columns
from skcalib._inputs._labels import read_labels, warn_of_column_target
from skcalib._inputs._options import check_number
from skcalib._inputs._probabilities import check_probabilities
from skcalib._inputs._weights import effective_size
from skcalib._meta._class_scores import class_scores
from skcalib._meta._rows import as_indexable, count_rows, select_rows

# Keeps the odds finite where a classifier is certain.
_LEAST_PROBABILITY = 1e-12


class DensityRatio(MetaEstimatorMixin, BaseEstimator):
    """Estimate the density of a target population over that of a source population.

    A classifier learns to tell the two apart, and its odds give the ratio:
    ``P(target | x) / P(source | x) * n_source / n_target``. No outcome is needed.
    Weighted by the ratio, source rows stand for the target, provided that the source
    has rows wherever the target does.

    Parameters
    ----------
    estimator : classifier, default=None
        Its probabilities should be calibrated, also on its own training rows. By
        default a logistic regression on standardized numeric columns, which is right
        for a shift of the means. For text, gaps or other shifts, pass a Pipeline.
    max_ratio : float, default=None
        Caps the ratios, which gives steadier weights and an incomplete correction.

    Attributes
    ----------
    estimator_ : classifier
        The fitted classifier, for which 1 is the target.
    n_source_, n_target_ : int
        How many rows each population had.
    effective_size_ : float
        How many unweighted rows the weighted source rows are worth. Far below
        ``n_source_``, it says that the populations hardly overlap.

    See Also
    --------
    skcalib.conformal.ConformalRegressor : Takes a fitted one as ``density_ratio``.

    Examples
    --------
    A shift of the mean from 0 to 1 has the ratio exp(x - 1/2):

    >>> import numpy as np
    >>> from skcalib.shift import DensityRatio
    >>> rng = np.random.default_rng(0)
    >>> source, target = rng.normal(0, 1, (20_000, 1)), rng.normal(1, 1, (10_000, 1))
    >>> ratio = DensityRatio().fit(source, X_target=target)
    >>> ratio.predict([[-0.5], [0.5], [1.5]]).round(1)
    array([0.4, 1. , 2.7])
    """

    def __init__(
        self, estimator: Any = None, *, max_ratio: float | None = None
    ) -> None:
        self.estimator = estimator
        self.max_ratio = max_ratio

    @property
    def n_features_in_(self) -> int:
        """Number of features seen in ``fit``."""
        return self.estimator_.n_features_in_

    @property
    def feature_names_in_(self) -> np.ndarray:
        """Names of the features seen in ``fit``."""
        return self.estimator_.feature_names_in_

    def fit(self, X: Any, y: ArrayLike | None = None, *, X_target: Any = None) -> Self:
        """Learn to tell the target's rows from the source's.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            The source's rows; or, with ``y``, the rows of both populations.
        y : array-like of shape (n_samples,), default=None
            In place of ``X_target``: 1 for the target's rows, 0 for the source's. Of
            any other two values, the greater marks the target.
        X_target : array-like of shape (n_target_samples, ...), default=None
            The target's rows, with the columns of ``X``.

        Returns
        -------
        self : object
            The fitted estimator.
        """
        if self.max_ratio is not None:
            check_number(self.max_ratio, "max_ratio", 0)
        X, is_target = _pool(X, y, X_target)
        check_columns(self, X, reset=True)
        self.estimator_ = self._new_estimator(sparse.issparse(X))
        if not hasattr(self.estimator_, "predict_proba"):
            raise TypeError(
                f"{type(self.estimator_).__name__} has no predict_proba. Pass a "
                "classifier with probabilities."
            )
        self.estimator_.fit(X, is_target.astype(int))
        self.n_target_ = int(is_target.sum())
        self.n_source_ = len(is_target) - self.n_target_
        ratios = self.predict(select_rows(X, np.flatnonzero(~is_target)))
        self.effective_size_ = effective_size(ratios, len(ratios))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Return the ratio of the target's density to the source's.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Rows of either population.

        Returns
        -------
        ndarray of shape (n_samples,)
            Positive ratios, whose mean over the source is about 1.
        """
        check_is_fitted(self, "n_source_")
        check_columns(self, X, reset=False)
        X = from_tensor(X)
        scores = class_scores(self.estimator_, X, "predict_proba")
        proba, _ = check_probabilities(scores, "The estimator's predict_proba(X)")
        source, target = np.maximum(proba, _LEAST_PROBABILITY, dtype=np.float64).T
        ratios = target / source * (self.n_source_ / self.n_target_)
        return ratios if self.max_ratio is None else np.minimum(ratios, self.max_ratio)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        if self.estimator is None:
            tags.input_tags.sparse = True
        else:
            tags.input_tags = replace(get_tags(self.estimator).input_tags)
        # Not a classifier, but this is how to say that y has two values.
        tags.classifier_tags = ClassifierTags(multi_class=False)
        return tags

    def _new_estimator(self, is_sparse: bool) -> Any:
        if self.estimator is not None:
            return clone(self.estimator)
        return make_pipeline(
            StandardScaler(with_mean=not is_sparse), LogisticRegression(max_iter=1000)
        )


def _pool(X: Any, y: Any, X_target: Any) -> tuple[Any, np.ndarray]:
    """Return the rows of both populations, and which are the target's."""
    if (y is None) == (X_target is None):
        raise ValueError(
            "Pass the new population as fit(X, X_target=...), or else mark its rows "
            "in X with y=1. One of the two is needed, and not both."
        )
    X = as_indexable(from_tensor(X))
    if X_target is not None:
        X_target = as_indexable(from_tensor(X_target))
        sizes = [count_rows(X) or 0, count_rows(X_target) or 0]
        if 0 in sizes:
            raise ValueError("X and X_target must both have rows, but one is empty.")
        return _stack(X, X_target), np.repeat([False, True], sizes)
    is_table = sparse.issparse(y) or as_array(y, "y").shape[1:] not in ((), (1,))
    if is_table or count_rows(as_indexable(from_tensor(y))) != count_rows(X):
        raise ValueError(
            "y must mark each row of X as source (0) or target (1). Pass the rows of "
            "the new population by keyword: fit(X, X_target=...)."
        )
    warn_of_column_target(y)
    levels, codes = read_labels(y, "y")
    if len(levels) != 2:
        raise ValueError(
            "y must hold 0 for the source and 1 for the target, but has "
            f"{len(levels)} class{'es' * (len(levels) > 1)}: {listing(levels)}."
        )
    return X, codes == 1


def _stack(source: Any, target: Any) -> Any:
    """Return one table under another, in the container of the first."""
    if hasattr(source, "columns") and hasattr(target, "columns"):
        if list(source.columns) != list(target.columns):
            raise ValueError(
                f"X_target has the columns {listing(list(target.columns))}, but X has "
                f"{listing(list(source.columns))}. Pass the same, in the same order."
            )
        if hasattr(source, "iloc") and hasattr(target, "iloc"):
            return _stack_pandas(source, target)
        if hasattr(source, "vstack") and hasattr(target, "vstack"):
            import polars

            return polars.concat([source, target], how="vertical_relaxed")
    if hasattr(source, "columns") or hasattr(target, "columns"):
        raise TypeError(
            f"X is a {type(source).__module__}.{type(source).__name__} and X_target a "
            f"{type(target).__module__}.{type(target).__name__}. Pass both as pandas "
            "frames, as polars frames or as arrays."
        )
    if isinstance(source, list) and isinstance(target, list):
        return source + target
    if np.shape(source)[1:] != np.shape(target)[1:]:
        raise ValueError(
            f"X has shape {np.shape(source)} and X_target {np.shape(target)}. Pass the "
            "same columns in both."
        )
    if sparse.issparse(source) or sparse.issparse(target):
        return sparse.vstack([sparse.csr_array(source), sparse.csr_array(target)])
    return np.concatenate([source, target])


def _stack_pandas(source: Any, target: Any) -> Any:
    import pandas

    both = pandas.concat([source, target], ignore_index=True)
    # concat makes text of categorical columns whose categories differ.
    categorical = source.select_dtypes("category").columns
    return both.astype(dict.fromkeys(categorical, "category"))
