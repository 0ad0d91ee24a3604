"""The base class of the recalibrators: it checks input and restores shapes."""

import math
from abc import ABCMeta, abstractmethod
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin, clone
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from skcalib._censoring._predictions import check_event_labels, warn_if_survival
from skcalib._inputs._arrays import from_tensor, plain
from skcalib._inputs._column_names import check_columns, check_input_features
from skcalib._inputs._horizon import HorizonOutcome, had_event, is_censored
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._predictions import both_columns
from skcalib._inputs._probabilities import as_scores
from skcalib._inputs._scores import Sample, Scores, read_sample, read_scores
from skcalib._inputs._weights import tempered
from skcalib._meta._follow_up import censored_accuracy, of_known_outcome
from skcalib._meta._sample_warnings import (
    warn_if_balancing,
    warn_if_reversed,
    warn_of_absent_classes,
)

_FAINTEST_LOGIT = 1e-250


class BaseRecalibrator(
    ClassifierMixin, TransformerMixin, BaseEstimator, metaclass=ABCMeta
):
    """A map from a model's scores to calibrated probabilities.

    A subclass is only its mathematics: ``_fit`` and ``_calibrate``, which work on
    checked arrays, and ``_describe``. Two classes reach them as one column, that of
    the positive class.
    """

    input_type: str
    pos_label: Any

    # Whether a class without rows is pushed toward probability 0, and so warned of.
    _fits_each_class = True
    # Logits that are too small to compute with are multiplied by 2 ** _lift.
    _lift = 0

    @abstractmethod
    def _fit(self, sample: Sample) -> None:
        """Check the subclass's own parameters, and set its fitted attributes."""

    @abstractmethod
    def _calibrate(self, scores: Scores) -> np.ndarray:
        """Return new probabilities in the shape of ``scores.values``."""

    @abstractmethod
    def _describe(self) -> list[str]:
        """Return the fitted map as lines of text, in the symbols of ``_legend``."""

    @property
    def _fits_a_scale(self) -> bool:
        """Whether the fit makes up for any factor on the logits."""
        return True

    def _calibrate_columns(self, scores: Scores) -> Iterator[np.ndarray]:
        """Yield each class's new probabilities, before any normalizing of rows."""
        return Scores(self._calibrate(scores), is_logit=False).columns()

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
    ) -> Self:
        """Learn the map from scores that the model was not trained on.

        Parameters
        ----------
        X : array-like of shape (n_samples,), (n_samples, 1) or (n_samples, n_classes)
            The model's probabilities or logits, as ``input_type`` says.
        y : array-like of shape (n_samples,)
            The observed labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows. A weight of 0 drops a row.
        classes : array-like of shape (n_classes,), default=None
            The class of each column, such as the model's ``classes_``. By default
            the columns' names, if they are the labels, or else the sorted labels.

        Returns
        -------
        self : object
            The fitted recalibrator.
        """
        self._fit(self._read_sample(X, y, sample_weight, classes))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Return calibrated probabilities in the shape of ``X``.

        Parameters
        ----------
        X : array-like of shape (n_samples,), (n_samples, 1) or (n_samples, n_classes)
            Scores like those in ``fit``.

        Returns
        -------
        ndarray
            The probabilities. A float32 matrix of three or more classes stays
            float32; anything else gives float64.
        """
        scores, shape = self._read_scores(X)
        return self._in_shape(self._calibrate(scores), shape)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Return the calibrated probability of every class.

        Parameters
        ----------
        X : array-like of shape (n_samples,), (n_samples, 1) or (n_samples, n_classes)
            Scores like those in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return self._all_classes(self._calibrate(self._read_scores(X)[0]))

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Return the class with the highest calibrated probability.

        Parameters
        ----------
        X : array-like of shape (n_samples,), (n_samples, 1) or (n_samples, n_classes)
            Scores like those in ``fit``.

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        return self._likeliest(self._calibrate(self._read_scores(X)[0]))

    def score(
        self, X: ArrayLike, y: Any, sample_weight: ArrayLike | None = None
    ) -> float:
        """Return the accuracy of ``predict``.

        Parameters
        ----------
        X, y, sample_weight : array-like
            As in :meth:`fit`.

        Returns
        -------
        float
            The share of right predictions, allowing for any censoring.
        """
        if is_censored(y):
            return censored_accuracy(y, self.predict_proba(X), sample_weight)
        return super().score(X, y, sample_weight)

    def describe(self) -> str:
        """Say what the fit does to a prediction, with the equation if there is one.

        Returns
        -------
        str
            Lines for people to read. Programs should use the fitted attributes.
        """
        check_is_fitted(self)
        lifted = [f"The logits are first multiplied by 2 ** {self._lift}."]
        return "\n".join(lifted * bool(self._lift) + self._describe() + self._legend())

    def get_feature_names_out(
        self, input_features: ArrayLike | None = None
    ) -> np.ndarray:
        """Name the columns of ``transform``, as ``calibrated_<class>``.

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
        single = self.n_features_in_ == 1
        classes = self.classes_[[self._positive]] if single else self.classes_
        return np.array([f"calibrated_{label}" for label in classes], dtype=object)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.one_d_array = True
        return tags

    def _read_sample(
        self,
        X: Any,
        y: Any,
        sample_weight: Any,
        classes: Any,
        groups: Any = None,
        subgroups: Any = None,
    ) -> Sample:
        """Check the arguments of ``fit``, and record the classes and the features."""
        X, y, sample_weight, groups = compute_together(X, y, sample_weight, groups)
        values, outcome = as_scores(X, "X"), y
        if isinstance(y, HorizonOutcome):
            check_event_labels(self.pos_label, classes, values.shape, "X")
            y, classes = had_event(y).view(np.uint8), np.arange(2)
        sample, self.classes_, self._positive = read_sample(
            values,
            y,
            X=X,
            input_type=self.input_type,
            pos_label=self.pos_label,
            sample_weight=sample_weight,
            classes=classes,
            groups=groups,
        )
        validate_data(self, X, skip_check_array=True, ensure_2d=False)
        check_columns(self, X, reset=True, classes=self.classes_)
        self.n_features_in_ = values[0].size
        self.__dict__.pop("_lift", None)
        faintest = _FAINTEST_LOGIT
        if self._fits_each_class and not sample.scores.is_binary:
            # Log-odds against the rest would all round to -log(n_classes - 1).
            faintest = 1_000 * float(np.finfo(values.dtype).eps)
        if self._fits_a_scale and 0 < sample.scores.reach < faintest:
            self._lift = -math.frexp(sample.scores.reach)[1]
            sample = replace(sample, scores=sample.scores.lifted(self._lift))
        if is_censored(outcome):
            warn_if_survival(sample.scores.proba(), sample.codes, "X")
            sample = of_known_outcome(sample, outcome, subgroups)
        elif sample.scores.is_binary:
            visible = replace(sample, weights=tempered(sample.weights))
            warn_if_reversed(visible, self.classes_[self._positive])
        if sample.weights is not None and not is_censored(outcome):
            is_flipped = sample.scores.is_binary and self._positive == 0
            classes = self.classes_[:: -1 if is_flipped else 1]
            warn_if_balancing(classes[sample.codes], sample.weights)
        if self._fits_each_class:
            warn_of_absent_classes(sample, self.classes_, self._positive)
        return sample

    def _read_scores(self, X: Any) -> tuple[Scores, tuple[int, ...]]:
        """Check new scores against the fit, and return them with the shape of X."""
        if not hasattr(self, "classes_"):
            check_is_fitted(self)
        X = from_tensor(X)
        if type(X) is not np.ndarray or hasattr(self, "feature_names_in_"):
            check_columns(self, X, reset=False, classes=self.classes_)
            validate_data(self, X, skip_check_array=True, ensure_2d=False, reset=False)
        values = as_scores(X, "X")
        if values[0].size != self.n_features_in_:
            raise ValueError(
                f"X has {values[0].size} features, but {type(self).__name__} is "
                f"expecting {self.n_features_in_} features as input. Pass the same "
                "columns of scores as in fit, with one row per sample."
            )
        scores = read_scores(values, self.input_type, self._positive)
        return scores.lifted(self._lift) if self._lift else scores, np.shape(X)

    def _inner(self, recalibrator: Any) -> Any:
        """Return the parameter ``recalibrator``, unless it reads X in another way."""
        for name, default in ("input_type", "proba"), ("pos_label", None):
            inner, outer = getattr(recalibrator, name, default), type(self).__name__
            if inner not in (default, getattr(self, name)):
                raise ValueError(
                    f"recalibrator has {name}={inner!r}, but the {outer} has "
                    f"{getattr(self, name)!r}. Set it on the {outer}."
                )
        return recalibrator

    def _fit_part(self, part: Any, name: str, sample: Sample) -> "BaseRecalibrator":
        """Fit a clone of another recalibrator on rows that are already checked."""
        if not isinstance(part, BaseRecalibrator):
            raise TypeError(
                f"{name} must be a recalibrator, such as PlattScaling(); got {part!r}."
            )
        part = clone(part).set_params(
            input_type=self.input_type, pos_label=self.pos_label
        )
        part.classes_, part._positive = self.classes_, self._positive
        part.n_features_in_ = self.n_features_in_
        part._fit(sample)
        return part

    def _legend(self) -> list[str]:
        """Return what the symbols of ``_describe`` stand for."""
        whose = "a class"
        if len(self.classes_) == 2:
            whose = f"the class {plain(self.classes_[self._positive])!r}"
        if self.input_type == "logit":
            return [f"z is the model's logit of {whose}, and q the new probability."]
        return [f"p is the model's probability of {whose}, and q the new one."]

    @property
    def _log_odds_symbol(self) -> str:
        if self.input_type == "proba":
            return "logit(p)"
        return "z" if len(self.classes_) == 2 else "logit(softmax(z))"

    @property
    def _column_symbol(self) -> str:
        return "p" if self.input_type == "proba" else self._log_odds_symbol

    def _describe_clip(self, clip: float) -> list[str]:
        if self.input_type == "logit":
            return []
        return [f"p is first kept {clip:g} away from 0 and 1."]

    def _describe_rows(self) -> list[str]:
        """Return what follows the fits of each class against the rest."""
        return ["Each row of q is then divided by its sum."] * (len(self.classes_) > 2)

    def _all_classes(self, proba: np.ndarray) -> np.ndarray:
        return proba if proba.ndim == 2 else both_columns(proba, self._positive)

    def _in_shape(self, proba: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
        if self.n_features_in_ == 1:
            return proba.reshape(shape)
        return self._all_classes(proba)

    def _likeliest(self, proba: np.ndarray) -> np.ndarray:
        return self.classes_[self._all_classes(proba).argmax(axis=1)]
