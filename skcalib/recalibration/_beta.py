"""Beta calibration."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skcalib._inputs._options import check_clip
from skcalib._inputs._scores import Sample, Scores
from skcalib._meta._describe import by_class, linear
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib.recalibration._fitting._beta import beta_curve, fit_beta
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
    input_type, pos_label, clip : as in PlattScaling

    Attributes
    ----------
    a_, b_, intercept_ : ndarray of shape (1,) or (n_classes,)
        :math:`a`, :math:`b` and :math:`c`, for the positive class or for each class.
    classes_, n_features_in_, feature_names_in_ : as in PlattScaling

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

    def _describe(self) -> list[str]:
        p = "p"
        if self.input_type == "logit":
            p = "expit(z)" if len(self.classes_) == 2 else "softmax(z)"
        equations = (
            f"logit(q) = {linear((a, f'log({p})'), (-b, f'log(1 - {p})'), (c, ''))}"
            for a, b, c in zip(self.a_, self.b_, self.intercept_, strict=True)
        )
        return by_class(self.classes_, equations) + self._describe_rows()

    def _legend(self) -> list[str]:
        return super()._legend() + self._describe_clip(self.clip)
