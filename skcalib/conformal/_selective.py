"""Estimators that reject the predictions they are too unsure of."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._options import check_choice, check_number
from skcalib._inputs._regression import read_numbers
from skcalib._meta._rows import count_rows, select_rows
from skcalib._meta._wrapper import RegressorWrapper, take_training
from skcalib.conformal._classifier_base import HeldOutClassifier
from skcalib.conformal._held_out import FitArguments
from skcalib.conformal._risk_control import SelectiveWrapper
from skcalib.conformal._spread import fit_spread, learns_spread, predict_spread


class SelectiveClassifier(HeldOutClassifier, SelectiveWrapper):
    """Accept only predictions sure enough to keep their error rate under a risk.

    With probability ``confidence_level`` over the calibration rows, the error rate
    among accepted new rows from the same population is at most ``risk``. If that
    cannot be shown, ``fit`` warns and nothing is accepted. ``predict`` answers for
    every row; ``accept`` says which answers to use. With ``groups``, ``unit`` says
    whether that rate counts each patient once, as by default, or each row.

    Parameters
    ----------
    estimator : classifier
        The model. If it is a ``FrozenEstimator``, all rows calibrate, so they must be
        rows that it was not trained on.
    risk : float, default=0.1
        The highest error rate allowed among accepted rows.
    confidence_level : float, default=0.9
        The probability with which the risk is kept.
    uncertainty : {"probability", "entropy"} or callable, default="probability"
        What ranks the rows: the probability of the classes that are not predicted,
        the entropy, or ``uncertainty(fitted estimator, X)``, with a number per row.
    unit : {"group", "row"}, default=None
        Whose risk is kept, if ``fit`` gets ``groups``. "group": that of one random
        visit of a new patient. "row": that of all new patients' visits, of which the
        sicker may have more. None is "group", with a warning if the accepted
        calibration rows exceed the risk.
    cv, calibration_size : as in ConformalClassifier
    subgroup_by : str, int, list of them or callable, default=None
        A column's name or index, or a function of X, that gives each row's subgroup.
        Several columns are crossed.
        Each subgroup gets its own threshold, at ``confidence_level`` each.
    drop_subgroup : as in ConformalClassifier
    random_state : int, RandomState or Generator, default=None
        Seeds the split.

    Attributes
    ----------
    threshold_ : float
        The highest uncertainty that is accepted: -inf for none, inf for all.
    subgroups_ : ndarray or None
        The subgroups that calibration saw. Others get ``threshold_``, with a warning.
    subgroup_thresholds_ : ndarray of shape (n_subgroups,)
        The threshold of each.
    n_calibration_rows_, estimator_ : as in ConformalClassifier
    classes_ : ndarray of shape (n_classes,)
        The classes.

    Examples
    --------
    >>> from sklearn.datasets import make_classification
    >>> from sklearn.linear_model import LogisticRegression
    >>> from skcalib.conformal import SelectiveClassifier
    >>> X, y = make_classification(20_000, random_state=0)
    >>> model = SelectiveClassifier(LogisticRegression(), risk=0.05, random_state=0)
    >>> accepted = model.fit(X[::2], y[::2]).accept(X[1::2])
    >>> wrong = model.predict(X[1::2]) != y[1::2]
    >>> print(f"{wrong.mean():.2f} {accepted.mean():.2f} {wrong[accepted].mean():.2f}")
    0.16 0.51 0.05
    """

    def __init__(
        self,
        estimator: Any,
        *,
        risk: float = 0.1,
        confidence_level: float = 0.9,
        uncertainty: str | Callable[[Any, Any], ArrayLike] = "probability",
        unit: str | None = None,
        cv: Any = None,
        calibration_size: float = 0.25,
        subgroup_by: Any = None,
        drop_subgroup: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.risk = risk
        self.confidence_level = confidence_level
        self.uncertainty = uncertainty
        self.unit = unit
        self.cv = cv
        self.calibration_size = calibration_size
        self.subgroup_by = subgroup_by
        self.drop_subgroup = drop_subgroup
        self.random_state = random_state

    def _check_options(self) -> None:
        super()._check_options()
        if not callable(self.uncertainty):
            check_choice(self.uncertainty, "uncertainty", ("probability", "entropy"))

    def _fit_estimator(
        self, sample: FitArguments, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        rows, _ = self._fit_classifier(sample, rng)
        predicted = self._predict(select_rows(sample.training.X, rows))
        return rows, predicted != sample.training.y[rows]

    def _uncertainty(self, features: Any) -> np.ndarray:
        if callable(self.uncertainty):
            given = self.uncertainty(self.estimator_, features)
            values = read_numbers(given, "uncertainty")
            check_same_length(X=range(count_rows(features) or 0), uncertainty=values)
            return values
        proba = self._probabilities(features).astype(np.float64)
        if self.uncertainty == "entropy":
            return entr(proba).sum(axis=1)
        # Not always the likeliest class, as under a tuned decision threshold.
        predicted = self._predict(features)[:, None]
        return proba.sum(axis=1, where=predicted != self.classes_)


class SelectiveRegressor(RegressorWrapper, SelectiveWrapper):
    """Accept only predictions sure enough to be within a tolerance, up to a risk.

    A prediction is an error if it misses the target by more than ``tolerance``: no
    sample can bound a mean error, which one wild target may raise at will. With
    probability ``confidence_level`` over the calibration rows, the error rate among
    accepted new rows from the same population is at most ``risk``. If that cannot be
    shown, ``fit`` warns and nothing is accepted. With ``groups``, ``unit`` says whether
    that rate counts each patient once, as by default, or each row.

    Parameters
    ----------
    estimator : regressor
        The model. If it is a ``FrozenEstimator`` and no spread has to be fitted, all
        rows calibrate. It must not have been trained on them.
    tolerance : float
        The largest absolute residual that is not an error, in the units of y.
    risk, confidence_level : as in SelectiveClassifier
    spread_estimator : regressor, default=None
        Predicts the uncertainty that ranks the rows. Unless frozen, it is fitted
        without weights to out-of-fold absolute residuals of the training rows. By
        default the uncertainty is ``estimator.predict(X, return_std=True)`` if it has
        that, and else a clone of ``estimator`` learns it.
    unit, cv, calibration_size, subgroup_by, drop_subgroup : as in SelectiveClassifier
    random_state : int, RandomState or Generator, default=None
        Seeds the split.

    Attributes
    ----------
    threshold_, subgroups_, subgroup_thresholds_ : as in SelectiveClassifier
    n_calibration_rows_ : as in ConformalClassifier
    estimator_ : regressor
        The model, fitted on the rows that did not calibrate.
    spread_estimator_ : regressor or None
        The model of the uncertainty, unless ``return_std`` gives it.

    Examples
    --------
    The noise grows with x, so only rows with a small x are accepted:

    >>> import numpy as np
    >>> from sklearn.linear_model import LinearRegression
    >>> from skcalib.conformal import SelectiveRegressor
    >>> rng = np.random.default_rng(0)
    >>> x = rng.uniform(0, 10, 4000)
    >>> model = SelectiveRegressor(LinearRegression(), tolerance=5, random_state=0)
    >>> model.fit(x[:, None], rng.normal(2 * x, x)).accept([[1], [3], [9]])
    array([ True,  True, False])
    """

    def __init__(
        self,
        estimator: Any,
        *,
        tolerance: float,
        risk: float = 0.1,
        confidence_level: float = 0.9,
        spread_estimator: Any = None,
        unit: str | None = None,
        cv: Any = None,
        calibration_size: float = 0.25,
        subgroup_by: Any = None,
        drop_subgroup: bool = False,
        random_state: Any = None,
    ) -> None:
        self.estimator = estimator
        self.tolerance = tolerance
        self.risk = risk
        self.confidence_level = confidence_level
        self.spread_estimator = spread_estimator
        self.unit = unit
        self.cv = cv
        self.calibration_size = calibration_size
        self.subgroup_by = subgroup_by
        self.drop_subgroup = drop_subgroup
        self.random_state = random_state

    def predict(self, X: Any, *, subgroups: ArrayLike | None = None) -> np.ndarray:
        """Return the estimator's prediction for every row, accepted or not.

        Parameters
        ----------
        X : array-like of shape (n_samples, ...)
            Whatever the estimator takes.
        subgroups : array-like of shape (n_samples,), default=None
            Not needed: the predictions do not depend on them.

        Returns
        -------
        ndarray of shape (n_samples,)
            The predictions.
        """
        features = self._features(X)
        return self._predict(features)

    def _check_options(self) -> None:
        super()._check_options()
        check_number(self.tolerance, "tolerance", 0, closed=True)

    def _fit_estimator(
        self, sample: FitArguments, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        training = sample.training
        learns = learns_spread(self.estimator, self.spread_estimator)
        train, rows = self._split(sample, rng, trains=learns or not self._is_frozen)
        part = take_training(training, train)
        self.estimator_ = self._fitted_clone(part)
        self.spread_estimator_ = fit_spread(
            self.estimator_, self.spread_estimator, part, int(rng.integers(2**31))
        )
        predicted = read_numbers(
            self._predict(select_rows(training.X, rows)), "predict(X)"
        )
        return rows, np.abs(training.y[rows] - predicted) > self.tolerance

    def _uncertainty(self, features: Any) -> np.ndarray:
        return predict_spread(self.estimator_, self.spread_estimator_, features)[1]
