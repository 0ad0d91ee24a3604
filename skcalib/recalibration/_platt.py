"""Platt scaling."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skcalib._inputs._options import check_clip, check_flag
from skcalib._inputs._scores import Sample, Scores
from skcalib._kernels._logistic import sigmoid
from skcalib._meta._describe import by_class, linear
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._numerics._logistic import fit_platt, fit_shift
from skcalib.recalibration._one_vs_rest import join_columns, with_events


class PlattScaling(BaseRecalibrator):
    r"""Fit a logistic curve to the logit of the scores.

    The output is :math:`\sigma(a \, \mathrm{logit}(p) + b)` with the :math:`a` and
    :math:`b` of the highest likelihood, so a calibrated model is left as it is.
    (scikit-learn's ``method="sigmoid"`` fits the probability itself, and bends a
    calibrated model.) More than two classes are fitted one against the rest, and the
    rows are then normalized.

    Where a threshold separates the classes the likelihood has no maximum, and a
    faint penalty on the standardized slope keeps the fit finite.

    Parameters
    ----------
    fit_slope : bool, default=True
        With False, :math:`a` stays 1 and only the intercept is updated, so that the
        mean risk equals the event rate ("recalibration in the large").
    input_type : {"proba", "logit"}, default="proba"
        Whether the scores are probabilities or logits. It is never guessed.
    pos_label : int, bool or str, default=None
        The class that a single column describes. By default ``classes_[1]``.
    clip : float, default=1e-12
        Probabilities are kept this far from 0 and 1 before the logarithm.

    Attributes
    ----------
    slope_, intercept_ : ndarray of shape (1,) or (n_classes,)
        :math:`a` and :math:`b`, for the positive class or for each class.
    classes_ : ndarray of shape (n_classes,)
        The classes, in column order.
    n_features_in_ : int
        The number of score columns seen in ``fit``.
    feature_names_in_ : ndarray of shape (`n_features_in_`,)
        Their names, if ``X`` had any.

    References
    ----------
    Platt (1999). Probabilistic outputs for support vector machines and comparisons to
    regularized likelihood methods. Advances in Large Margin Classifiers.

    Examples
    --------
    With two distinct scores, the curve passes through both event rates:

    >>> from skcalib.recalibration import PlattScaling
    >>> scores, y = [0.1, 0.1, 0.1, 0.1, 0.9, 0.9], [0, 0, 0, 1, 0, 1]
    >>> PlattScaling().fit(scores, y).transform([0.1, 0.9]).round(3)
    array([0.25, 0.5 ])

    Risks of one in two, where one row in four has the event, need a third of the odds:

    >>> print(PlattScaling(fit_slope=False).fit([0.5] * 4, [0, 0, 0, 1]).describe())
    logit(q) = logit(p) - 1.09861
    p is the model's probability of the class 1, and q the new one.
    p is first kept 1e-12 away from 0 and 1.
    """

    # Objects that were pickled without it.
    fit_slope = True

    def __init__(
        self,
        *,
        fit_slope: bool = True,
        input_type: str = "proba",
        pos_label: Any = None,
        clip: float = 1e-12,
    ) -> None:
        self.fit_slope = fit_slope
        self.input_type = input_type
        self.pos_label = pos_label
        self.clip = clip

    @property
    def _fits_a_scale(self) -> bool:
        return check_flag(self.fit_slope, "fit_slope")

    def _fit(self, sample: Sample) -> None:
        log_odds = sample.scores.log_odds(check_clip(self.clip))
        fits = (
            fit_platt(column) if self._fits_a_scale else (1.0, fit_shift(column))
            for column in with_events(log_odds, sample)
        )
        self.slope_, self.intercept_ = map(np.array, zip(*fits, strict=True))

    def _calibrate(self, scores: Scores) -> np.ndarray:
        return join_columns(self._calibrate_columns(scores), scores)

    def _calibrate_columns(self, scores: Scores) -> Iterator[np.ndarray]:
        return map(sigmoid, scores.log_odds(self.clip), self.slope_, self.intercept_)

    def _describe(self) -> list[str]:
        equations = (
            f"logit(q) = {linear((slope, self._log_odds_symbol), (intercept, ''))}"
            for slope, intercept in zip(self.slope_, self.intercept_, strict=True)
        )
        return by_class(self.classes_, equations) + self._describe_rows()

    def _legend(self) -> list[str]:
        return super()._legend() + self._describe_clip(self.clip)
