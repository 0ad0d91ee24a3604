"""Temperature scaling."""

from typing import Any

import numpy as np

from skcalib._inputs._options import check_clip
from skcalib._inputs._scores import Sample, Scores
from skcalib._kernels._logistic import sigmoid
from skcalib._kernels._softmax import softmax
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib.recalibration._fitting._temperature import fit_inverse_temperature


class TemperatureScaling(BaseRecalibrator):
    r"""Divide all logits by one number, the temperature.

    The output is :math:`\mathrm{softmax}(z / T)`, with the :math:`T > 0` of the lowest
    log loss. The predicted class never changes, and a few hundred rows suffice. It
    cannot mend a bias toward some classes.

    If every calibration row is predicted right there is no best temperature, and the
    fit stops at a small, finite one. If the scores tell nothing of the labels, the
    output is close to uniform.

    Parameters
    ----------
    input_type, pos_label, clip : as in PlattScaling

    Attributes
    ----------
    temperature_ : float
        Above 1 if the model was overconfident, below 1 if it was underconfident.
    classes_, n_features_in_, feature_names_in_ : as in PlattScaling

    References
    ----------
    Guo, Pleiss, Sun and Weinberger (2017). On calibration of modern neural networks.
    ICML.

    Examples
    --------
    A model that says 90% and is right three times in four:

    >>> from skcalib.recalibration import TemperatureScaling
    >>> scaling = TemperatureScaling().fit([0.9, 0.9, 0.1, 0.1], [1, 1, 0, 1])
    >>> round(scaling.temperature_, 3)
    2.0
    >>> scaling.transform([0.9, 0.1]).round(3)
    array([0.75, 0.25])
    """

    _fits_each_class = False

    def __init__(
        self, *, input_type: str = "proba", pos_label: Any = None, clip: float = 1e-12
    ) -> None:
        self.input_type = input_type
        self.pos_label = pos_label
        self.clip = clip

    def _fit(self, sample: Sample) -> None:
        self.temperature_ = 1 / fit_inverse_temperature(sample, check_clip(self.clip))

    def _calibrate(self, scores: Scores) -> np.ndarray:
        slope = 1 / self.temperature_
        if scores.is_binary:
            return sigmoid(next(scores.log_odds(self.clip)), slope)
        return softmax(scores.values, slope, 0 if scores.is_logit else self.clip)

    def _describe(self) -> list[str]:
        if len(self.classes_) == 2:
            return [f"logit(q) = {self._log_odds_symbol} / {self.temperature_:.6g}"]
        logits = "z" if self.input_type == "logit" else "log(p)"
        return [f"q = softmax({logits} / {self.temperature_:.6g})"]

    def _legend(self) -> list[str]:
        return super()._legend() + self._describe_clip(self.clip)
