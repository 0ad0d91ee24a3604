"""The default recalibrator."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._arrays import plain
from skcalib._inputs._options import check_count
from skcalib._inputs._predictions import Column, proba_of_label
from skcalib._inputs._random import read_random_state
from skcalib._inputs._scores import Sample, Scores
from skcalib._inputs._weights import effective_size, total_weight
from skcalib._kernels._scaling import affine_softmax, centered_logits
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._numerics._random_folds import random_folds
from skcalib.recalibration._fitting._affine_loss import row_slices
from skcalib.recalibration._fitting._blend import Blend
from skcalib.recalibration._fitting._floor import (
    choose_floor,
    floorable,
    floored_log_odds,
    floored_softmax,
    subsample_stride,
)
from skcalib.recalibration._fitting._matrix_step import UNDERFLOW, fit_matrix_step
from skcalib.recalibration._fitting._runs import MANY_ROWS, pool_runs
from skcalib.recalibration._fitting._shrinkage import (
    held_out,
    mix,
    share_to_keep,
    smoothing,
)
from skcalib.recalibration._fitting._temperature import fit_inverse_temperature

# Which of these a fit sets depends on the number of classes.
_SET_BY_SOME_FITS = (
    *("platt_", "beta_", "knots_", "values_", "plateaus_", "plateau_weight_"),
    *("temperature_", "bias_", "slope_", "matrix_", "matrix_share_"),
)


class AutoRecalibrator(BaseRecalibrator):
    """Mend what the rows show to be wrong, and leave the rest as it is.

    Probabilities are clipped at the floor with the highest likelihood, since exact 0
    and 1 are what breaks scaling. For two classes, the fit is then the mean of Platt
    scaling, beta calibration and an interpolated isotonic curve, and may level off
    before 0 and 1; for more, it is a temperature. The output moves from the input
    toward that fit only by the share that cross-validation bears out, and the fewer
    the events, the more evidence that takes. For more than two classes, a shrunk matrix
    scaling follows in the same way; beyond 100 classes, only a bias for each. Last, up
    to half a row's worth of the classes' frequencies is mixed in, so that no output is
    exactly 0 or 1.

    For two classes the output never decreases in the score. The folds do not depend
    on the order of the rows.

    Parameters
    ----------
    cv : int, default=5
        The number of folds that measure the noise. They keep ``groups`` whole.
    random_state : int, Generator, RandomState or None, default=0
        Seeds the folds. The default makes every fit repeatable.
    input_type, pos_label : as in PlattScaling

    Attributes
    ----------
    clip_ : float
        The floor that was chosen; 0 for logits that are not clipped.
    share_ : float
        How far the output moves from the input (0) to the fit (1).
    smoothing_ : ndarray of shape (n_classes,)
        What is last added to each class's probability, after scaling all of them down
        by its sum. No output is lower.
    platt_ : ndarray of shape (2,)
        For two classes: the slope and the intercept of :class:`PlattScaling`.
    beta_ : ndarray of shape (3,)
        For two classes: :math:`a`, :math:`b` and :math:`c` of :class:`BetaCalibration`.
    knots_, values_ : ndarray
        For two classes: the corners of the isotonic curve, over Platt's output.
    plateaus_ : ndarray of shape (4,) or None
        For two classes, if the rows level off: the slope, intercept, low end and high
        end of a logistic curve on the log-odds of Platt's output.
    plateau_weight_ : float
        For two classes: how far that curve replaces Platt's and the beta curve.
    temperature_ : float
        For more classes: the temperature of the fit.
    bias_ : ndarray of shape (n_classes,)
        For more classes: what is then added to each centered log-probability.
    slope_ : float
        For more classes: what those are multiplied by as the bias is added.
    matrix_ : ndarray of shape (n_classes, n_classes) or None
        For more classes: row j says how much of class j's centered log-probability is
        also added to each class's.
    matrix_share_ : float
        For more classes: how far the output moves toward the softmax of that sum.
    classes_, n_features_in_, feature_names_in_ : as in PlattScaling

    Examples
    --------
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.recalibration import AutoRecalibrator
    >>> data = make_binary_predictions(2000, slope=0.5, random_state=0)
    >>> auto = AutoRecalibrator().fit(data.y_proba, data.y_true)
    >>> auto.transform([0.1, 0.5, 0.9]).round(1)
    array([0.2, 0.5, 0.8])
    >>> print(auto.describe())
    Floor: ...
    Fit: the mean of Platt (slope 0.5..., intercept ...), beta and isotonic curves
    Kept: 9...% of the move to the fit
    """

    __metadata_request__fit: ClassVar = {"groups": True}
    _fits_each_class = False
    # A stored recalibrator may have been fitted without these steps.
    smoothing_: np.ndarray | None = None
    plateaus_: np.ndarray | None = None
    plateau_weight_ = 0.0
    matrix_: np.ndarray | None = None
    matrix_share_ = 1.0

    def __init__(
        self,
        *,
        cv: int = 5,
        random_state: Any = 0,
        input_type: str = "proba",
        pos_label: Any = None,
    ) -> None:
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
    ) -> Self:
        """Learn the map from scores that the model was not trained on.

        Parameters
        ----------
        X : array-like of shape (n_samples,), (n_samples, 1) or (n_samples, n_classes)
            The model's probabilities or logits, as ``input_type`` says.
        y : array-like of shape (n_samples,)
            The observed labels.
        sample_weight : array-like of shape (n_samples,), default=None
            Sampling weights: only their ratios matter. A weight of 0 drops a row.
        classes : array-like of shape (n_classes,), default=None
            The class of each column. By default the sorted labels of ``y``.
        groups : array-like of shape (n_samples,), default=None
            Rows that depend on each other, such as a patient's visits. They count for
            less than independent rows, and a single group shows nothing.

        Returns
        -------
        self : object
            The fitted recalibrator.
        """
        self._fit(self._read_sample(X, y, sample_weight, classes, groups))
        return self

    def _describe(self) -> list[str]:
        lines = [f"Floor: {self.clip_:g}" if self.clip_ else "Floor: none"]
        if len(self.classes_) == 2:
            lines.append(
                f"Fit: the mean of Platt (slope {self.platt_[0]:.2f}, intercept "
                f"{self.platt_[1]:.2f}), beta and isotonic curves"
            )
            if self.plateaus_ is not None:
                low, high = self.plateaus_[2:]
                lines.append(
                    f"Plateaus: at {low:.2g} and {high:.3g}, "
                    f"with a weight of {self.plateau_weight_:.0%}"
                )
        else:
            lines.append(f"Fit: temperature {self.temperature_:.3g}")
        lines.append(f"Kept: {self.share_:.0%} of the move to the fit")
        if len(self.classes_) > 2:
            most = np.abs(self.bias_).argmax()
            lines.append(
                f"Class bias: largest for {plain(self.classes_[most])!r}, whose "
                f"log-probability moves by {self.bias_[most]:+.2f}"
                if self.bias_.any()
                else "Class bias: none beyond chance"
            )
        if self.matrix_ is not None:
            lines.append(f"Matrix: kept {self.matrix_share_:.0%} of it and of the bias")
        return lines

    def _legend(self) -> list[str]:
        return []

    def _fit(self, sample: Sample) -> None:
        n_folds = check_count(self.cv, "cv", minimum=2)
        rng = read_random_state(self.random_state)
        scores, is_grouped = sample.scores, sample.groups is not None
        if scores.is_binary and len(sample) > MANY_ROWS and not is_grouped:
            size = effective_size(sample.weights, len(sample))
            self._fit_on_folds(*pool_runs(sample, n_folds, rng), size)
        elif subsample_stride(scores) > 1 and not is_grouped:
            # On a large matrix, one temperature has too little noise for five fits.
            self._fit_on_folds(sample, None)
        else:
            self._fit_on_folds(sample, random_folds(sample, n_folds, rng))

    def _fit_on_folds(
        self, sample: Sample, folds: np.ndarray | None, size: float | None = None
    ) -> np.ndarray | None:
        """Fit, and return each label's held-out probability, if the fit found it.

        ``size`` is the number of rows that the sample stands for, if they are pooled.
        """
        for name in _SET_BY_SOME_FITS:
            self.__dict__.pop(name, None)
        if sample.scores.is_binary:
            return self._fit_curves(sample, folds, size)
        self._fit_temperature(sample, folds)
        return self._fit_matrix(sample, folds)

    def _fit_curves(
        self, sample: Sample, folds: np.ndarray | None, size: float | None
    ) -> np.ndarray | None:
        n_rows = size or effective_size(sample.weights, len(sample))
        self.clip_ = choose_floor(sample, n_rows)
        before = proba_of_label(sample.scores.proba(), sample.codes)
        added = smoothing(sample, before, 2, n_rows)
        self.smoothing_ = added if self._positive else added[::-1].copy()
        logits = Scores(floored_log_odds(sample.scores, self.clip_), is_logit=True)
        sample = replace(sample, scores=logits)
        row_weight = total_weight(sample.weights, len(sample)) / n_rows

        def blend(rows: Sample, plateaus: bool) -> Blend:
            column = Column(rows.scores.values, rows.codes, rows.weights)
            return Blend.fit(column, row_weight, plateaus)

        fitted = blend(sample, plateaus=True)
        self.platt_, self.beta_, self.knots_, self.values_ = fitted[:4]
        if levels_off := fitted.plateaus is not None:
            self.plateaus_, self.plateau_weight_ = fitted[4:]
        after = held_out(
            sample,
            folds,
            lambda train, test: blend(train, levels_off)(test.scores.values),
        )
        self.share_ = share_to_keep(sample, before, after, size)
        return None if after is None else mix(before, after, self.share_)

    def _fit_temperature(self, sample: Sample, folds: np.ndarray | None) -> None:
        scores, codes = sample.scores, sample.codes
        self.clip_ = floor = choose_floor(sample)

        def slope(rows: Sample) -> float:
            floored = replace(rows, scores=floorable(rows.scores, floor))
            return fit_inverse_temperature(floored, floor)

        self.temperature_ = 1 / slope(sample)
        before, fitted = np.empty((2, len(sample)))
        for rows in row_slices(*scores.values.shape):
            proba, scaled = self._before_and_scaled(scores.take(rows))
            before[rows] = proba_of_label(proba, codes[rows])
            fitted[rows] = proba_of_label(scaled, codes[rows])
        size = effective_size(sample.weights, len(sample))
        self.smoothing_ = smoothing(sample, before, len(self.classes_), size)
        after: np.ndarray | None = fitted
        if folds is not None:
            after = held_out(
                sample,
                folds,
                lambda train, test: floored_softmax(test.scores, slope(train), floor),
            )
        # One parameter cannot go as far astray as a curve.
        self.share_ = share_to_keep(sample, before, after, penalty=2.0)

    def _fit_matrix(
        self, sample: Sample, folds: np.ndarray | None
    ) -> np.ndarray | None:
        self.slope_, self.bias_ = 1.0, np.zeros(len(self.classes_))
        if sample.groups is not None and np.ptp(sample.groups) == 0:
            return None
        scaled = Scores(self._calibrate(sample.scores), is_logit=False)
        (slopes, pairs, self.bias_), self.matrix_share_, after = fit_matrix_step(
            replace(sample, scores=scaled), folds
        )
        self.slope_ = float(np.median(slopes))
        if pairs is not None or np.ptp(slopes) > 0:
            self.matrix_ = np.diag(slopes - self.slope_) + (
                0 if pairs is None else pairs
            )
        return after

    def _calibrate(self, scores: Scores) -> np.ndarray:
        if scores.is_binary:
            blend = Blend(
                self.platt_,
                self.beta_,
                self.knots_,
                self.values_,
                self.plateaus_,
                self.plateau_weight_,
            )
            fitted = blend(floored_log_odds(scores, self.clip_))
            return self._smooth(mix(scores.proba(), fitted, self.share_))
        coef = np.full((1, len(self.bias_)), self.slope_)
        if self.matrix_ is not None:
            coef = np.diag(coef[0]) + self.matrix_
        result = np.empty_like(scores.values)
        for rows in row_slices(*result.shape):
            proba = mix(*self._before_and_scaled(scores.take(rows)), self.share_)
            if self.bias_.any() or self.matrix_ is not None:
                # Smoothing first keeps outlying logarithms out of the linear map.
                mapped = centered_logits(self._smooth(proba.copy()), UNDERFLOW)
                affine_softmax(mapped, coef, self.bias_)
                proba = mix(proba, mapped, self.matrix_share_)
            result[rows] = self._smooth(proba)
        return result

    def _smooth(self, proba: np.ndarray) -> np.ndarray:
        """Mix in the classes' frequencies, in place."""
        if self.smoothing_ is not None:
            added = self.smoothing_.astype(proba.dtype)
            proba *= 1 - added.sum()
            proba += added if proba.ndim == 2 else added[self._positive]
        return proba

    def _before_and_scaled(self, scores: Scores) -> tuple[np.ndarray, np.ndarray]:
        proba = scores.proba()
        if not scores.is_logit:
            # Rows are let in whose sum is only near 1.
            sums = proba.sum(axis=1, keepdims=True, dtype=np.float64)
            proba = proba / sums.astype(proba.dtype)
        elif self.clip_:
            scores = Scores(proba, is_logit=False)
        return proba, floored_softmax(scores, 1 / self.temperature_, self.clip_)
