"""Platt scaling."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skcalib._inputs._options import check_clip
from skcalib._inputs._scores import Sample, Scores
from skcalib._kernels._logistic import sigmoid
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib._numerics._logistic import fit_platt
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
    """

    def __init__(
        self, *, input_type: str = "proba", pos_label: Any = None, clip: float = 1e-12
    ) -> None:
        self.input_type = input_type
        self.pos_label = pos_label
        self.clip = clip

    def _fit(self, sample: Sample) -> None:
        log_odds = sample.scores.log_odds(check_clip(self.clip))
        fits = map(fit_platt, with_events(log_odds, sample))
        self.slope_, self.intercept_ = map(np.array, zip(*fits, strict=True))

    def _calibrate(self, scores: Scores) -> np.ndarray:
        return join_columns(self._calibrate_columns(scores), scores)

    def _calibrate_columns(self, scores: Scores) -> Iterator[np.ndarray]:
        return map(sigmoid, scores.log_odds(self.clip), self.slope_, self.intercept_)
