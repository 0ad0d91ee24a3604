"""A survival model, shown as a classifier of the event by a horizon."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags, gen_batches
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._column_names import column_names
from skcalib._inputs._horizon import COMPETING, EVENT, HorizonOutcome, is_structured
from skcalib._inputs._options import check_number
from skcalib._inputs._predictions import both_columns
from skcalib._meta._ask import ask
from skcalib._meta._follow_up import censored_accuracy
from skcalib._meta._rows import as_indexable, count_rows, select_rows
from skcalib._meta._wrapper import EstimatorWrapper, Training
from skcalib.survival._at_horizon import check_horizon, read_follow_up

# Each row's curve has a step for each training time, so few are held at once.
_ROWS_AT_ONCE = 500


class HorizonClassifier(ClassifierMixin, EstimatorWrapper):
    """Show a scikit-survival model as a classifier of "the event by the horizon".

    Scorers, Displays and :class:`~skcalib.recalibration.RecalibratedClassifier` then
    serve it. If there are competing events, a second clone is fitted to those, and the
    risk is the cumulative incidence that the two cause-specific models give.

    Parameters
    ----------
    estimator : estimator
        A model or Pipeline with ``predict_survival_function``. Wrap a fitted one in
        ``FrozenEstimator``.
    horizon : float
        The time by which the event counts, in the unit of the follow-up.

    Attributes
    ----------
    estimator_ : estimator
        The model of the event.
    competing_estimator_ : estimator or None
        The model of the competing events, if there were any.
    classes_ : ndarray of shape (2,)
        0 and 1, of which 1 is the event by the horizon.
    n_features_in_, feature_names_in_ : int, ndarray
        Those of the estimator.

    Notes
    -----
    An integer ``cv`` makes a search stratify scikit-survival's own ``y``, which fails.
    Pass the outcome of :func:`at_horizon`, or ``cv=KFold(5)``.

    Examples
    --------
    >>> from sklearn.model_selection import cross_val_score
    >>> from sksurv.datasets import load_gbsg2
    >>> from sksurv.linear_model import CoxPHSurvivalAnalysis
    >>> from skcalib.metrics import get_scorer
    >>> from skcalib.survival import HorizonClassifier, at_horizon
    >>> X, y = load_gbsg2()
    >>> X = X[["age", "pnodes", "progrec", "tsize"]]
    >>> relapsed = at_horizon(y["time"], y["cens"], 730)
    >>> model = HorizonClassifier(CoxPHSurvivalAnalysis(), 730)
    >>> brier = get_scorer("neg_brier_score")
    >>> print(cross_val_score(model, X, relapsed, scoring=brier).mean().round(2))
    -0.17
    """

    _calibrates = False

    def __init__(self, estimator: Any, horizon: float) -> None:
        self.estimator = estimator
        self.horizon = horizon

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        **fit_params: Any,
    ) -> Self:
        """Fit the survival model on the whole follow-up.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features, as the estimator takes them.
        y : HorizonOutcome or structured array of shape (n_samples,)
            From :func:`at_horizon`; or scikit-survival's status and time.
        sample_weight, groups : array-like of shape (n_samples,), default=None
            For an estimator that takes them.
        **fit_params : dict
            Passed to the estimator's ``fit``.

        Returns
        -------
        self
            The fitted classifier.
        """
        outcome, self._columns = self._read_outcome(y), column_names(X)
        if is_structured(y) and not self._is_frozen:
            check_horizon(outcome)
        training = self._read_training(
            X, outcome.status, sample_weight, groups, fit_params
        )
        self.estimator_ = self._fit_cause(training, outcome, EVENT)
        if not hasattr(self.estimator_, "predict_survival_function"):
            raise TypeError(
                f"{type(self.estimator).__name__} has no predict_survival_function, so "
                "it gives no risk. Pass a model such as CoxPHSurvivalAnalysis."
            )
        self.competing_estimator_, self.classes_ = None, np.arange(2)
        has_competing = (outcome.status == COMPETING).any()
        if has_competing and self._is_frozen:
            warnings.warn(
                "y has competing events, which a frozen survival model knows nothing "
                "of. If it took them for censored, it overstates the risk. Recalibrate "
                "it, or pass it unfitted.",
                stacklevel=2,
            )
        elif has_competing:
            self.competing_estimator_ = self._fit_cause(training, outcome, COMPETING)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the chances of no event and of the event, by the horizon.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples, 2)
            The second column is the risk.
        """
        check_is_fitted(self)
        X = as_indexable(self._in_fit_order(X))
        rows = np.arange(count_rows(X) or 0)
        batches = gen_batches(max(len(rows), 1), _ROWS_AT_ONCE)
        risks = [self._risk(select_rows(X, rows[batch])) for batch in batches]
        return both_columns(np.concatenate(risks).clip(0, 1), 1)

    def predict(self, X: Any) -> np.ndarray:
        """Return 1 where the event by the horizon is more likely than not.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.

        Returns
        -------
        ndarray of shape (n_samples,)
            0 or 1.
        """
        return self.predict_proba(X).argmax(axis=1)

    def score(self, X: Any, y: Any, sample_weight: ArrayLike | None = None) -> float:
        """Return the accuracy, allowing for censoring. Select by a proper score.

        Parameters
        ----------
        X : array-like of shape (n_samples, n_features)
            The features.
        y : HorizonOutcome or structured array of shape (n_samples,)
            The follow-up.
        sample_weight : array-like of shape (n_samples,), default=None
            The weight of each row.

        Returns
        -------
        float
            The share of right predictions, had no row been censored.
        """
        outcome = self._read_outcome(y)
        return censored_accuracy(outcome, self.predict_proba(X), sample_weight)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _read_outcome(self, y: Any) -> HorizonOutcome:
        horizon = check_number(self.horizon, "horizon", 0)
        if is_structured(y):
            status, time = (y[name] for name in y.dtype.names)
            return read_follow_up(time, status, horizon, 1, "auto")
        if not isinstance(y, HorizonOutcome):
            raise ValueError(
                "y must be follow-up, which labels are not. Pass at_horizon(time, "
                "event, horizon), or scikit-survival's array of status and time. For "
                "cross_val_predict, which makes labels of y, use the fit_transform of "
                "ClassifierScores."
            )
        if y.horizon != horizon:
            raise ValueError(
                f"y is the outcome by {y.horizon:g}, but the model predicts that by "
                f"{horizon:g}. Give both the same horizon."
            )
        return y

    def _fit_cause(self, training: Training, y: HorizonOutcome, status: int) -> Any:
        target = np.empty(len(y), [("event", bool), ("time", float)])
        target["event"], target["time"] = y.status == status, y.time
        return self._fitted_clone(training._replace(y=target))

    def _risk(self, X: Any) -> np.ndarray:
        curves = ask(self.estimator_, "predict_survival_function", X)
        if self._is_frozen and self.horizon > curves[0].x[-1]:
            raise ValueError(
                f"The horizon {self.horizon:g} lies beyond the model's last time, "
                f"{curves[0].x[-1]:g}. Give it in the unit of the model's fit."
            )
        if self.competing_estimator_ is None:
            return 1 - _at_times(curves, np.array([self.horizon]))[:, 0]
        competing = ask(self.competing_estimator_, "predict_survival_function", X)
        times = np.union1d(curves[0].x, competing[0].x)
        times = np.append(-np.inf, times[times <= self.horizon])
        own, other = _at_times(curves, times), _at_times(competing, times)
        # Events that share a time come in either order, so the risks sum to 1 or less.
        return (-np.diff(own) * (other[:, 1:] + other[:, :-1])).sum(axis=1) / 2


def _at_times(curves: Any, times: np.ndarray) -> np.ndarray:
    """Return step functions' values: 1 before their first step, and flat at the end."""
    steps = curves[0].x.searchsorted(times, side="right") - 1
    values = np.array([curve.a * curve.y[steps] + curve.b for curve in curves])
    return np.where(steps < 0, 1.0, values)
