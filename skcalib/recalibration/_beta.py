"""Beta calibration."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skcalib._inputs._options import check_clip
from skcalib._inputs._scores import Sample, Scores
from skcalib._numerics._beta import beta_curve, fit_beta
from skcalib.recalibration._base import BaseRecalibrator
from skcalib.recalibration._one_vs_rest import join_columns, with_events


class BetaCalibration(BaseRecalibrator):
    r"""Fit a logistic curve whose two ends have slopes of their own.

    The output is :math:`\sigma(a \log p - b \log(1 - p) + c)`, with the highest
    likelihood among :math:`a, b \ge 0`, so it never decreases. With :math:`a = b` it
    is Platt scaling; the third parameter serves a model that errs differently near 0
    and near 1. More than two classes are fitted one against the rest, and the rows
    are then normalized.

    Where a threshold separates the classes the likelihood has no maximum, and a
    faint penalty on the standardized slopes keeps the fit finite.

    Parameters
    ----------
    input_type : {"proba", "logit"}, default="proba"
        Whether the scores are probabilities or logits. It is never guessed.
    pos_label : int, bool or str, default=None
        The class that a single column describes. By default ``classes_[1]``.
    clip : float, default=1e-12
        Probabilities are kept this far from 0 and 1 before the logarithm.

    Attributes
    ----------
    a_, b_, intercept_ : ndarray of shape (1,) or (n_classes,)
        :math:`a`, :math:`b` and :math:`c`, for the positive class or for each class.
    classes_ : ndarray of shape (n_classes,)
        The classes, in column order.
    n_features_in_ : int
        The number of score columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if ``X`` had any.

    References
    ----------
    Kull, Silva Filho and Flach (2017). Beta calibration: a well-founded and easily
    implemented improvement on logistic calibration for binary classifiers. AISTATS.

    Examples
    --------
    With three distinct scores, the curve can pass through all three event rates:

    >>> from skcalib.recalibration import BetaCalibration
    >>> scores = [0.1] * 5 + [0.5] * 5 + [0.9] * 5
    >>> y = [1, 0, 0, 0, 0] + [1, 1, 0, 0, 0] + [1, 1, 1, 1, 0]
    >>> BetaCalibration().fit(scores, y).transform([0.1, 0.5, 0.9]).round(3)
    array([0.2, 0.4, 0.8])
    """

    def __init__(
        self, *, input_type: str = "proba", pos_label: Any = None, clip: float = 1e-12
    ) -> None:
        self.input_type = input_type
        self.pos_label = pos_label
        self.clip = clip

    def _fit(self, sample: Sample) -> None:
        log_odds = sample.scores.log_odds(check_clip(self.clip))
        fits = map(fit_beta, with_events(log_odds, sample))
        self.a_, self.b_, self.intercept_ = map(np.array, zip(*fits, strict=True))

    def _calibrate(self, scores: Scores) -> np.ndarray:
        return join_columns(self._calibrate_columns(scores), scores)

    def _calibrate_columns(self, scores: Scores) -> Iterator[np.ndarray]:
        log_odds = scores.log_odds(self.clip)
        return map(beta_curve, log_odds, self.a_, self.b_, self.intercept_)
