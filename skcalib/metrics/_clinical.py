"""The measures by which clinical risk models are validated."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import known, read_column, read_risks
from skcalib._inputs._options import check_clip
from skcalib._inputs._predictions import Column
from skcalib._measures._decisions import decision_curve, read_thresholds
from skcalib._measures._line import observed_over_expected
from skcalib._measures._line_fit import fit_intercept, fit_slope, on_logit_scale
from skcalib._measures._scores import scaled_brier


def calibration_slope(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
    clip: float | None = None,
) -> float:
    r"""Measure whether the probabilities are too extreme or too timid.

    This is :math:`b` in the logistic regression
    :math:`e \sim a + b \operatorname{logit} p`.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels : as in calibration_error
    kind : {"auto", "binary", "top-label"}, default="auto"
        What is judged: the positive class's probability, or each row's largest.
        "auto" is binary for one or two columns, and top-label for more.
    clip : float, default=None
        Keep probabilities this far from 0 and 1. By default, rows at exactly 0 or 1
        are left out with a warning, since any floor would sway the result.

    Returns
    -------
    float
        The slope: 1 when calibrated, below 1 when the probabilities are too extreme.

    Raises
    ------
    ValueError
        If no finite slope fits best: there is one class or one probability only, or
        a threshold separates the classes.

    Examples
    --------
    Odds of 9 to 1 were predicted and 3 to 1 observed, and log 3 is half of log 9:

    >>> from skcalib.metrics import calibration_slope
    >>> y_true, y_proba = [0, 0, 0, 1, 0, 1, 1, 1], [0.1] * 4 + [0.9] * 4
    >>> round(calibration_slope(y_true, y_proba), 3)
    0.5
    """
    column = read_column((y_true, y_proba, sample_weight, pos_label, labels), kind)
    return fit_slope(_logits(column, clip)).slope


def calibration_intercept(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
    clip: float | None = None,
) -> float:
    r"""Measure whether the probabilities are too high or too low on the whole.

    This is :math:`a` in the logistic regression
    :math:`e \sim a + \operatorname{logit} p`, or calibration in the large. The slope
    is held at 1, unlike in the intercept that ``rms::val.prob`` prints.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels, kind : as in calibration_slope
    clip : as in calibration_slope

    Returns
    -------
    float
        The intercept: 0 when calibrated, above 0 when the probabilities are too low.

    Raises
    ------
    ValueError
        If there is one class only, so that no finite intercept fits best.

    Examples
    --------
    Even odds were predicted and 3 to 1 observed, which gives log 3:

    >>> from skcalib.metrics import calibration_intercept
    >>> round(calibration_intercept([0, 1, 1, 1], [0.5, 0.5, 0.5, 0.5]), 3)
    1.099
    """
    column = read_column((y_true, y_proba, sample_weight, pos_label, labels), kind)
    return fit_intercept(_logits(column, clip)).intercept


def _logits(column: Column, clip: float | None) -> Column:
    logits, kept = on_logit_scale(column, None if clip is None else check_clip(clip))
    if kept is not None:
        n_rows = len(column.scores)
        warnings.warn(
            f"{n_rows - len(kept)} of {n_rows} rows have a probability of exactly 0 or "
            "1, which has no logit, so they are left out. Set clip to keep them.",
            stacklevel=3,
        )
    return logits


def observed_expected_ratio(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
) -> float:
    r"""Divide the number of events by the number predicted, :math:`\sum e / \sum p`.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels, kind : as in calibration_slope

    Returns
    -------
    float
        The ratio: 1 when calibrated, above 1 when the probabilities are too low.

    Raises
    ------
    ValueError
        If every probability is 0.

    Examples
    --------
    Three events, where two were expected:

    >>> from skcalib.metrics import observed_expected_ratio
    >>> round(observed_expected_ratio([0, 1, 1, 1], [0.2, 0.4, 0.6, 0.8]), 3)
    1.5
    """
    given = y_true, y_proba, sample_weight, pos_label, labels
    column = read_column(given, kind, is_curve=True)
    return observed_over_expected(column)


def scaled_brier_score(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> float:
    r"""Compare the Brier score with that of predicting the prevalence for all.

    This is :math:`1 - \text{Brier} / (\bar e (1 - \bar e))`, also known as the Brier
    skill score and the index of prediction accuracy (IPA).

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels : as in net_benefit

    Returns
    -------
    float
        1 for perfect predictions, and below 0 for worse ones than the prevalence.

    Raises
    ------
    ValueError
        If there is one class only.

    Examples
    --------
    A Brier score of 0.04, where the prevalence has 0.25:

    >>> from skcalib.metrics import scaled_brier_score
    >>> round(scaled_brier_score([0, 0, 1, 1], [0.2, 0.2, 0.8, 0.8]), 3)
    0.84
    """
    rows = read_risks(y_true, y_proba, sample_weight, pos_label, labels, "binary")
    return scaled_brier(known(rows).numbered()).value


def net_benefit(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    thresholds: ArrayLike,
) -> np.ndarray:
    r"""Compute the gain from treating each row whose risk reaches a threshold.

    Treating where :math:`p \ge t` gains :math:`(TP - FP \cdot t / (1 - t)) / N`. A
    model is useful at :math:`t` if it beats both treating nobody, which gains 0, and
    treating everyone, which is a ``y_proba`` of ones.

    Parameters
    ----------
    y_true, y_proba, sample_weight : as in calibration_error
    pos_label : int, bool or str, default=None
        The class that is treated, and that a single column describes. By default the
        greater of two labels; more classes, or one column with text labels, need it.
    labels : as in calibration_error
    thresholds : float or array-like of shape (n_thresholds,)
        Risks in [0, 1) at or above which one would treat, in any order.

    Returns
    -------
    ndarray of shape (n_thresholds,)
        The net benefit, in true positives per row.

    References
    ----------
    Vickers and Elkin (2006). Decision curve analysis: a novel method for evaluating
    prediction models. Medical Decision Making.

    Examples
    --------
    At 0.2, two true positives and one false give (2 - 1 / 4) / 4:

    >>> from skcalib.metrics import net_benefit
    >>> net_benefit([0, 0, 1, 1], [0.1, 0.2, 0.4, 0.8], thresholds=[0.2, 0.5])
    array([0.4375, 0.25  ])
    """
    cuts = read_thresholds(thresholds)
    column = read_column((y_true, y_proba, sample_weight, pos_label, labels), "binary")
    return decision_curve(column, cuts).net_benefit
