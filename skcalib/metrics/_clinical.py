"""The measures by which clinical risk models are validated."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._arrays import first_offender, from_tensor
from skcalib._inputs._options import check_clip
from skcalib._inputs._predictions import Column
from skcalib._inputs._regression import read_numbers
from skcalib._kernels._bins import binned_sums
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._calibration_line import fit_intercept, fit_slope, on_logit_scale
from skcalib.metrics._one_column import read_column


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
    y_true : array-like of shape (n_samples,)
        The observed labels.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The predicted probabilities: of the positive class, or of every class.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows. A weight of 0 drops a row.
    pos_label : int, bool or str, default=None
        The class that a single column describes, or that ``kind="binary"`` judges.
        By default the greater of two labels; one column with text labels needs it.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default the sorted labels.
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
    column = read_column(y_true, y_proba, sample_weight, pos_label, labels, kind)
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
    y_true : array-like of shape (n_samples,)
        The observed labels.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The predicted probabilities: of the positive class, or of every class.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows. A weight of 0 drops a row.
    pos_label : int, bool or str, default=None
        The class that a single column describes, or that ``kind="binary"`` judges.
        By default the greater of two labels; one column with text labels needs it.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default the sorted labels.
    kind : {"auto", "binary", "top-label"}, default="auto"
        What is judged: the positive class's probability, or each row's largest.
        "auto" is binary for one or two columns, and top-label for more.
    clip : float, default=None
        Keep probabilities this far from 0 and 1. By default, rows at exactly 0 or 1
        are left out with a warning, since any floor would sway the result.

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
    column = read_column(y_true, y_proba, sample_weight, pos_label, labels, kind)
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
    y_true : array-like of shape (n_samples,)
        The observed labels.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The predicted probabilities: of the positive class, or of every class.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows. A weight of 0 drops a row.
    pos_label : int, bool or str, default=None
        The class that a single column describes, or that ``kind="binary"`` judges.
        By default the greater of two labels; one column with text labels needs it.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default the sorted labels.
    kind : {"auto", "binary", "top-label"}, default="auto"
        What is judged: the positive class's probability, or each row's largest.
        "auto" is binary for one or two columns, and top-label for more.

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
    proba, events, weights = read_column(
        y_true, y_proba, sample_weight, pos_label, labels, kind
    )
    expected = weighted_mean(proba, weights)
    if expected == 0:
        raise ValueError(
            "y_proba is 0 in every row, so no events are expected and the ratio is "
            "undefined. Use calibration_error, which compares by difference."
        )
    return weighted_mean(events, weights) / expected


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
    y_true : array-like of shape (n_samples,)
        The observed labels.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The predicted probabilities: of the positive class, or of every class.
    sample_weight : array-like of shape (n_samples,), default=None
        Weights of the rows. A weight of 0 drops a row.
    pos_label : int, bool or str, default=None
        The class that is treated, and that a single column describes. By default the
        greater of two labels; more classes, or one column with text labels, need it.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default the sorted labels.
    thresholds : float or array-like of shape (n_thresholds,)
        Risks in [0, 1) from which on one would treat, in any order.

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
    thresholds = from_tensor(thresholds)
    cuts = read_numbers(
        [thresholds] if np.ndim(thresholds) == 0 else thresholds, "thresholds"
    )
    if (outside := (cuts < 0) | (cuts >= 1)).any():
        raise ValueError(
            f"thresholds must lie in [0, 1), but has {first_offender(cuts, outside)}. "
            "Divide per cents by 100, and stop short of 1."
        )
    column = read_column(y_true, y_proba, sample_weight, pos_label, labels, "binary")
    rising = np.unique(cuts)
    # Bins are closed on the right, so p >= t lies above the float just below t.
    sums = binned_sums(*column, np.nextafter(rising, -1))
    events, weight = sums[2:4, ::-1].cumsum(axis=1)[:, ::-1]
    gain = events[1:] - (weight - events)[1:] * rising / (1 - rising)
    return gain[rising.searchsorted(cuts)] / weight[0]
