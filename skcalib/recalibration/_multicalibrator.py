"""A recalibrator, and then a correction from the features."""

import warnings
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.metrics import accuracy_score

from skcalib._censoring._predictions import CensoredPredictions
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._categories import listing
from skcalib._inputs._feature_codes import Coding, encode_table, learn_codings
from skcalib._inputs._feature_table import Feature
from skcalib._inputs._horizon import had_event, is_censored
from skcalib._inputs._options import check_count
from skcalib._inputs._random import read_random_state
from skcalib._inputs._scores import Sample, Scores
from skcalib._inputs._weights import (
    effective_size,
    read_groups,
    read_weights,
    rows_with_weight,
)
from skcalib._kernels._logistic import logit
from skcalib._meta._describe import indented
from skcalib._meta._follow_up import censored_accuracy
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._numerics._random_folds import random_folds
from skcalib.recalibration._auto import AutoRecalibrator
from skcalib.recalibration._features import chosen_features, features_as_in_fit
from skcalib.recalibration._fitting._changes import describe_changes, feature_moves
from skcalib.recalibration._fitting._correction import (
    CodedRows,
    Correction,
    as_proba,
    brier_gain,
    fit_correction,
)
from skcalib.recalibration._subgroup import SubgroupRecalibrator, splits_like

MAX_DEPTH = 8
_CLIP = _LEAST_GAIN = 1e-12
_NAMED_FEATURES = 8


class Multicalibrator(BaseRecalibrator):
    """Recalibrate, and then mend the errors that the features can tell apart.

    A model can be calibrated overall and for each single feature, and still be far off
    for old women on one ward. After ``recalibrator``, this adds a correction to the
    logit: first a ridge fit with an effect for each feature, then boosted trees, which
    find segments of several features where the intercept or the slope is off.
    Cross-validation stops both, and the correction is the mean of the folds' fits. It
    is used only as far as its gain in the held-out Brier score stands out from the
    noise. Among rows of two classes with equal features, it keeps the order.

    The output is a new model, which can rank the rows differently and needs its own
    validation. Without ``features``, this is ``recalibrator`` alone. A
    :class:`RecalibratedClassifier` passes its own ``X`` as the features.

    Parameters
    ----------
    recalibrator : recalibrator, default=None
        By default :class:`AutoRecalibrator`. A clone is fitted, with this estimator's
        ``input_type`` and ``pos_label``.
    columns : list of str or int, default=None
        The names or indices of the features to use. By default all.
    max_depth : int, default=3
        The most conditions that a tree's segment has, up to 8.
    max_rounds : int, default=300
        The most trees for each fold. With 0, the correction is the ridge fit alone.
    cv, random_state : as in AutoRecalibrator
    input_type, pos_label : as in PlattScaling

    Attributes
    ----------
    recalibrator_ : recalibrator
        The fit without features.
    features_ : ndarray of str objects
        The names of the features in use. Columns without one are x0, x1 and so on.
    gain_, gain_std_ : float
        The share by which the correction lowered the Brier score of held-out rows, and
        its standard error. These rows also stopped the fit, so it is a little high.
    share_ : float
        How much of the correction is used. With 0, the output is ``recalibrator_``'s.
    feature_importances_ : ndarray of shape (n_features,)
        How far the output moves, on average, if a feature is swapped for another row's.
    classes_, n_features_in_, feature_names_in_ : as in PlattScaling

    See Also
    --------
    SubgroupRecalibrator : For a few populations that are known beforehand.

    References
    ----------
    Hébert-Johnson, Kim, Reingold and Rothblum (2018). Multicalibration: calibration
    for the (computationally-identifiable) masses. ICML.

    Examples
    --------
    The model says 50% to everyone, which is right for each sex and for each ward:

    >>> import numpy as np
    >>> from skcalib.recalibration import Multicalibrator
    >>> rng = np.random.default_rng(0)
    >>> sex, ward = rng.choice(["F", "M"], 4000), rng.choice(["A", "B"], 4000)
    >>> y = rng.random(4000) < np.where((sex == "F") == (ward == "A"), 0.7, 0.3)
    >>> fitted = Multicalibrator().fit(
    ...     [0.5] * 4000, y, features={"sex": sex, "ward": ward}
    ... )
    >>> new = {"sex": ["F", "F"], "ward": ["A", "B"]}
    >>> fitted.transform([0.5, 0.5], features=new).round(1)
    array([0.7, 0.3])
    """

    __metadata_request__fit: ClassVar = {"groups": True, "features": True}
    __metadata_request__transform: ClassVar = {"features": True}
    __metadata_request__predict: ClassVar = {"features": True}
    __metadata_request__predict_proba: ClassVar = {"features": True}
    __metadata_request__score: ClassVar = {"features": True}

    def __init__(
        self,
        recalibrator: BaseRecalibrator | None = None,
        *,
        columns: Any = None,
        max_depth: int = 3,
        max_rounds: int = 300,
        cv: int = 5,
        random_state: Any = 0,
        input_type: str = "proba",
        pos_label: Any = None,
    ) -> None:
        self.recalibrator = recalibrator
        self.columns = columns
        self.max_depth = max_depth
        self.max_rounds = max_rounds
        self.cv = cv
        self.random_state = random_state
        self.input_type = input_type
        self.pos_label = pos_label

    def fit(
        self,
        X: ArrayLike,
        y: ArrayLike,
        sample_weight: ArrayLike | None = None,
        classes: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        features: Any = None,
    ) -> Self:
        """Learn the correction from rows that the model was not trained on.

        Parameters
        ----------
        X, y, sample_weight, classes, groups : as in AutoRecalibrator.fit
        features : data frame, dict or array of shape (n_samples, n_features)
            What is known of each row when it is predicted. Numbers, text, categories,
            dates and missing values are taken as they come.

        Returns
        -------
        self : as in AutoRecalibrator.fit
        """
        check_count(self.cv, "cv", minimum=2)
        check_count(self.max_rounds, "max_rounds", minimum=0)
        if check_count(self.max_depth, "max_depth") > MAX_DEPTH:
            raise ValueError(
                f"max_depth must be at most {MAX_DEPTH}; got {self.max_depth}."
            )
        if isinstance(self.recalibrator, SubgroupRecalibrator):
            raise _no_subgroups()
        first = self._inner(self.recalibrator) or AutoRecalibrator()
        sample = self._read_sample(X, y, sample_weight, classes, groups)
        self._offered, table = chosen_features(features, self.columns)
        self.features_ = np.array(list(table), dtype=object)
        self.recalibrator_ = self._fit_part(first, "recalibrator", sample)
        self.gain_ = self.gain_std_ = self.share_ = 0.0
        self.feature_importances_ = np.zeros(len(table))
        self._codings: list[Any] = []
        self._correction: list[np.ndarray] = []
        self._changes: list[str] = []
        if table:
            scores = self._read_scores(X)[0]
            check_same_length(X=scores, features=next(iter(table.values())).values)
            self._fit_correction(
                *self._with_targets(sample, scores, y, sample_weight, groups), table
            )
        return self

    def transform(self, X: ArrayLike, *, features: Any = None) -> np.ndarray:
        """Return calibrated probabilities in the shape of ``X``.

        Parameters
        ----------
        X : as in SubgroupRecalibrator.transform
        features : data frame, dict or array of shape (n_samples, n_features)
            The features of ``fit``, which are found by name if they have names.

        Returns
        -------
        ndarray
            The probabilities.
        """
        return self._in_shape(*self._answer(X, features))

    def fit_transform(self, X: ArrayLike, y: Any = None, **params: Any) -> np.ndarray:
        """Fit, and return the probabilities of the same rows, which look too good.

        Parameters
        ----------
        X, y : as in SubgroupRecalibrator.fit_transform
        **params : dict
            The other arguments of ``fit``.

        Returns
        -------
        ndarray
            The probabilities.
        """
        return self.fit(X, y, **params).transform(X, features=params.get("features"))

    def predict_proba(self, X: ArrayLike, *, features: Any = None) -> np.ndarray:
        """Return the calibrated probability of every class.

        Parameters
        ----------
        X, features : as in Multicalibrator.transform

        Returns
        -------
        ndarray of shape (n_samples, n_classes)
            The probabilities, in the order of ``classes_``.
        """
        return self._all_classes(self._answer(X, features)[0])

    def predict(self, X: ArrayLike, *, features: Any = None) -> np.ndarray:
        """Return the class with the highest calibrated probability.

        Parameters
        ----------
        X, features : as in Multicalibrator.transform

        Returns
        -------
        ndarray of shape (n_samples,)
            The labels.
        """
        return self._likeliest(self._answer(X, features)[0])

    def score(
        self,
        X: ArrayLike,
        y: Any,
        sample_weight: ArrayLike | None = None,
        features: Any = None,
    ) -> float:
        """Return the accuracy of ``predict``.

        Parameters
        ----------
        X, y, sample_weight : as in AutoRecalibrator.fit
        features : as in Multicalibrator.transform

        Returns
        -------
        float
            The share of right predictions, allowing for any censoring.
        """
        proba = self.predict_proba(X, features=features)
        if is_censored(y):
            return censored_accuracy(y, proba, sample_weight)
        return accuracy_score(y, self._likeliest(proba), sample_weight=sample_weight)

    @property
    def _fits_each_class(self) -> bool:  # type: ignore[override]
        return getattr(self.recalibrator, "_fits_each_class", False)

    @property
    def _fits_a_scale(self) -> bool:
        return getattr(self.recalibrator, "_fits_a_scale", True)

    def _fit(self, sample: Sample) -> None:
        # Only another recalibrator calls this, and it has no features to pass on.
        raise _no_subgroups()

    def _with_targets(
        self, sample: Sample, scores: Scores, y: Any, sample_weight: Any, groups: Any
    ) -> tuple[Sample, np.ndarray]:
        """Return the rows that the correction learns from, and their outcomes."""
        if not is_censored(y):
            return sample, np.column_stack(list(sample.events()))
        # Weights for censoring would turn a segment's short follow-up into a higher
        # risk. Pseudo-values do not, and they need the censored rows again.
        weights, events = read_weights(sample_weight), had_event(y).view(np.uint8)
        sample = Sample(scores, events, weights, read_groups(groups))
        if (kept := rows_with_weight(weights)) is not None:
            sample, y = sample.take(kept), y[kept]
        risk = sample.scores.proba()
        pseudo = CensoredPredictions(risk, y, risk, sample.weights).judged().events
        return sample, pseudo[:, np.newaxis]

    def _fit_correction(
        self, sample: Sample, targets: np.ndarray, table: dict[str, Feature]
    ) -> None:
        rng = read_random_state(self.random_state)
        if sample.rows is not None:
            table = {
                k: v._replace(values=v.values[sample.rows]) for k, v in table.items()
            }
        proba = self._calibrate(sample.scores)
        codings = learn_codings(table, groups=sample.groups)
        self._codings = [
            [*c[:2], np.array(c.marks, float if c.is_ordered else object)]
            for c in codings
        ]
        rows = self._coded(table, proba)
        _warn_of_the_label(self.features_, rows.codes, sample.codes)
        # The draws follow this order, so the fit does not depend on that of the rows.
        keys = [key for key in (sample.groups, sample.weights) if key is not None]
        factors = np.sqrt(np.arange(len(codings)) + np.pi)
        row_hash = np.einsum("ij,j->i", rows.codes, factors)
        order = np.lexsort([*keys, *targets.T, row_hash, rows.logits[:, 0]])
        sample, rows, targets = sample.take(order), rows.take(order), targets[order]
        folds = random_folds(sample, self.cv, rng)
        if not np.ptp(folds):
            return
        weights = np.ones(len(sample)) if sample.weights is None else sample.weights
        weights = weights / weights.sum() * effective_size(weights, len(sample))
        correction, held_out = fit_correction(
            rows, targets, weights, folds, self.max_depth, self.max_rounds, rng
        )
        before = as_proba(rows.logits)
        gain, std = brier_gain(before, held_out, targets, weights, sample.groups)
        self.gain_, self.gain_std_ = gain, std
        if gain <= max(std, _LEAST_GAIN):
            return
        # A pattern that the rows hold by chance passes cross-validation too, and the
        # noisier they are, the more harm it does.
        self.share_ = gain / max(gain, (2 + 50 * std) * std)
        correction = correction.scaled(self.share_)
        self._correction = correction.packed()
        self.feature_importances_ = feature_moves(correction, rows, weights, rng)
        self._changes = describe_changes(correction, rows, weights, self.classes_)

    def _coded(self, table: dict[str, Feature], proba: np.ndarray) -> CodedRows:
        codings = [
            Coding(name, kind, marks.tolist()) for name, kind, marks in self._codings
        ]
        codes = encode_table(codings, table)
        if proba.ndim == 1:
            logits = logit(proba, _CLIP)[:, np.newaxis]
        else:
            logits = np.log(np.maximum(proba, _CLIP, dtype=np.float64))
            logits -= logits.mean(axis=1, keepdims=True)
        return CodedRows(codings, np.ascontiguousarray(codes.T), logits)

    def _calibrate(self, scores: Scores) -> np.ndarray:
        return self.recalibrator_._calibrate(scores)

    def _answer(self, X: Any, features: Any) -> tuple[np.ndarray, tuple[int, ...]]:
        scores, shape = self._read_scores(X)
        table = features_as_in_fit(features, self._offered, self.features_.tolist())
        proba = self._calibrate(scores)
        if table:
            check_same_length(X=proba, features=next(iter(table.values())).values)
        if self._correction:
            corrected = Correction.unpacked(self._correction)(self._coded(table, proba))
            corrected = corrected.clip(_CLIP, 1 - _CLIP)
            proba = corrected.reshape(proba.shape).astype(proba.dtype, copy=False)
        return proba, shape

    def _describe(self) -> list[str]:
        lines = [f"First {type(self.recalibrator_).__name__}:"]
        lines += indented(self.recalibrator_._describe())
        if not len(self.features_):
            return [*lines, "No features were given, so nothing follows."]
        if not self._correction:
            return [*lines, "No correction from the features is borne out."]
        moves = self.feature_importances_
        named = [
            f"{self.features_[index]} {100 * moves[index]:.1f}"
            for index in np.argsort(-moves, kind="stable")[:_NAMED_FEATURES]
        ]
        return [
            *lines,
            "Then a correction from the features:",
            f"  Held-out Brier score: {self.gain_:.1%} lower, with a standard error of "
            f"{self.gain_std_:.1%}",
            f"  Kept: {self.share_:.0%} of the correction",
            f"  Points by which each feature moves a prediction: {', '.join(named)}",
            "  The mean prediction goes from",
            *indented(indented(self._changes)),
        ]

    def _legend(self) -> list[str]:
        return self.recalibrator_._legend()


def _no_subgroups() -> TypeError:
    return TypeError(
        "A Multicalibrator takes no subgroups, and cannot be a part of another "
        "recalibrator. Use it on its own, with the subgroups among its features."
    )


def _warn_of_the_label(
    names: np.ndarray, codes: np.ndarray, labels: np.ndarray
) -> None:
    if leaks := [
        n for n, own in zip(names, codes.T, strict=True) if splits_like(own, labels)
    ]:
        warnings.warn(
            f"The features {listing(leaks)} split the rows exactly as y does. The "
            "outcome is not known when predicting, so leave it out of the features.",
            stacklevel=4,
        )
