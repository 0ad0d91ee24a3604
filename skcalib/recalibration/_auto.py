"""The default recalibrator."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from skcalib._inputs._arrays import plain
from skcalib._inputs._options import check_count
from skcalib._inputs._predictions import Column, proba_of_label
from skcalib._inputs._random import read_random_state
from skcalib._inputs._scores import Sample, Scores
from skcalib._kernels._scaling import affine_softmax, centered_logits
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._numerics._random_folds import random_folds
from skcalib.recalibration._fitting._affine import fit_affine
from skcalib.recalibration._fitting._affine_loss import row_slices
from skcalib.recalibration._fitting._blend import Blend
from skcalib.recalibration._fitting._floor import (
    choose_floor,
    floorable,
    floored_log_odds,
    floored_softmax,
    subsample_stride,
)
from skcalib.recalibration._fitting._shrinkage import (
    design_effect,
    held_out,
    mix,
    share_to_keep,
)
from skcalib.recalibration._fitting._temperature import fit_inverse_temperature

# Keeps the logarithm finite where a float32 probability has underflowed.
_UNDERFLOW = 1e-37
# Which of these a fit sets depends on the number of classes.
_SET_BY_SOME_FITS = (
    *("platt_", "beta_", "knots_", "values_"),
    *("temperature_", "bias_", "slope_"),
)


class AutoRecalibrator(BaseRecalibrator):
    """Mend what the rows show to be wrong, and leave the rest as it is.

    Probabilities are clipped at the floor with the highest likelihood, since exact 0
    and 1 are what breaks scaling. For two classes, the fit is then the mean of Platt
    scaling, beta calibration and an interpolated isotonic curve; for more, it is a
    temperature. The output moves from the input toward that fit only by the share
    that cross-validation bears out. For more than two classes, a bias toward some of
    them is then removed, as far as it stands out from chance.

    For two classes the output never decreases in the score. The result does not
    depend on the order of the rows.

    Parameters
    ----------
    cv : int, default=5
        The number of folds that measure the noise. They keep ``groups`` whole.
    random_state : int, Generator, RandomState or None, default=0
        Deals the rows into folds. The default makes every fit repeatable.
    input_type, pos_label : as in PlattScaling

    Attributes
    ----------
    clip_ : float
        The floor that was chosen; 0 for logits that are not clipped.
    share_ : float
        How far the output moves from the input (0) to the fit (1).
    platt_ : ndarray of shape (2,)
        For two classes: the slope and the intercept of :class:`PlattScaling`.
    beta_ : ndarray of shape (3,)
        For two classes: :math:`a`, :math:`b` and :math:`c` of :class:`BetaCalibration`.
    knots_, values_ : ndarray
        For two classes: the corners of the isotonic curve, over Platt's output.
    temperature_ : float
        For more classes: the temperature of the fit.
    bias_ : ndarray of shape (n_classes,)
        For more classes: what is last added to each log-probability.
    slope_ : float
        For more classes: what the log-probabilities are multiplied by as the bias is
        added; 1 if there is no bias.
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

    def describe(self) -> str:
        """Say in words what was chosen.

        Returns
        -------
        str
            One line for each step.
        """
        check_is_fitted(self)
        lines = [f"Floor: {self.clip_:g}" if self.clip_ else "Floor: none"]
        if len(self.classes_) == 2:
            lines.append(
                f"Fit: the mean of Platt (slope {self.platt_[0]:.2f}, intercept "
                f"{self.platt_[1]:.2f}), beta and isotonic curves"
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
        return "\n".join(lines)

    def _fit(self, sample: Sample) -> None:
        n_folds = check_count(self.cv, "cv", minimum=2)
        rng = read_random_state(self.random_state)
        for name in _SET_BY_SOME_FITS:
            self.__dict__.pop(name, None)
        if sample.scores.is_binary:
            self._fit_curves(sample, random_folds(sample, n_folds, rng))
        else:
            self._fit_temperature(sample, n_folds, rng)
            self._fit_bias(sample)

    def _fit_curves(self, sample: Sample, folds: np.ndarray) -> None:
        self.clip_ = choose_floor(sample)
        before = proba_of_label(sample.scores.proba(), sample.codes)
        logits = Scores(floored_log_odds(sample.scores, self.clip_), is_logit=True)
        sample = replace(sample, scores=logits)

        def blend(rows: Sample) -> Blend:
            return Blend.fit(Column(rows.scores.values, rows.codes, rows.weights))

        self.platt_, self.beta_, self.knots_, self.values_ = blend(sample)
        after = held_out(
            sample, folds, lambda train, test: blend(train)(test.scores.values)
        )
        self.share_ = share_to_keep(sample, before, after)

    def _fit_temperature(
        self, sample: Sample, n_folds: int, rng: np.random.Generator
    ) -> None:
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
        # On a large matrix, one parameter has too little noise to be worth five fits.
        after: np.ndarray | None = fitted
        if subsample_stride(scores) == 1 or sample.groups is not None:
            after = held_out(
                sample,
                random_folds(sample, n_folds, rng),
                lambda train, test: floored_softmax(test.scores, slope(train), floor),
            )
        self.share_ = share_to_keep(sample, before, after)

    def _fit_bias(self, sample: Sample) -> None:
        self.slope_, self.bias_ = 1.0, np.zeros(len(self.classes_))
        if sample.groups is not None and np.ptp(sample.groups) == 0:
            return
        matrix, inflation = self._calibrate(sample.scores), 1.0
        if sample.groups is not None:
            residuals = matrix.copy()
            residuals[np.arange(len(sample)), sample.codes] -= 1
            inflation = design_effect(residuals, sample)
        for rows in row_slices(*matrix.shape):
            matrix[rows] = centered_logits(matrix[rows], _UNDERFLOW)
        (slopes, _, self.bias_), _ = fit_affine(
            matrix,
            sample.codes,
            sample.weights,
            1.0,
            last_block="bias",
            design_effect=inflation,
        )
        self.slope_ = float(slopes[0])

    def _calibrate(self, scores: Scores) -> np.ndarray:
        if scores.is_binary:
            blend = Blend(self.platt_, self.beta_, self.knots_, self.values_)
            fitted = blend(floored_log_odds(scores, self.clip_))
            return mix(scores.proba(), fitted, self.share_)
        result = np.empty_like(scores.values)
        for rows in row_slices(*result.shape):
            proba = mix(*self._before_and_scaled(scores.take(rows)), self.share_)
            if self.bias_.any():
                proba = centered_logits(proba, _UNDERFLOW)
                slopes = np.full((1, len(self.bias_)), self.slope_)
                affine_softmax(proba, slopes, self.bias_)
            result[rows] = proba
        return result

    def _before_and_scaled(self, scores: Scores) -> tuple[np.ndarray, np.ndarray]:
        proba = scores.proba()
        if not scores.is_logit:
            # Rows are let in whose sum is only near 1.
            sums = proba.sum(axis=1, keepdims=True, dtype=np.float64)
            proba = proba / sums.astype(proba.dtype)
        elif self.clip_:
            scores = Scores(proba, is_logit=False)
        return proba, floored_softmax(scores, 1 / self.temperature_, self.clip_)
