"""What a classifier gains by answering only where it is confident."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_column, read_known
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._predictions import Column
from skcalib._inputs._regression import read_numbers
from skcalib._numerics._isotonic import pool_ties


@dataclass(frozen=True, eq=False)
class AccuracyConfidenceCurve:
    """The accuracy among the rows whose confidence reaches each threshold.

    Attributes
    ----------
    threshold : ndarray of shape (n_points,)
        The distinct confidences, rising.
    accuracy : ndarray of shape (n_points,)
        The accuracy of the rows at or above the threshold.
    mean_confidence : ndarray of shape (n_points,)
        Their mean confidence, which is the accuracy of a calibrated model.
    coverage : ndarray of shape (n_points,)
        Their share of the total weight.

    Examples
    --------
    >>> from skcalib.metrics import accuracy_confidence_curve
    >>> accuracy_confidence_curve([0, 1], [0.6, 0.8]).mean_confidence
    array([0.7, 0.8])
    """

    threshold: np.ndarray
    accuracy: np.ndarray
    mean_confidence: np.ndarray
    coverage: np.ndarray


@dataclass(frozen=True, eq=False)
class RiskCoverageCurve:
    """The error rate among the accepted rows, as more and more are accepted.

    Attributes
    ----------
    coverage : ndarray of shape (n_points,)
        The accepted share of the total weight, rising to 1.
    risk : ndarray of shape (n_points,)
        The error rate of the accepted rows.
    threshold : ndarray of shape (n_points,)
        The least confidence that is accepted, or the greatest ``uncertainty``.
    area : float
        The mean risk over the coverages (AURC). Lower is better.

    Examples
    --------
    >>> from skcalib.metrics import risk_coverage_curve
    >>> risk_coverage_curve([0, 1], [0.6, 0.8]).area
    0.25
    """

    coverage: np.ndarray
    risk: np.ndarray
    threshold: np.ndarray

    @property
    def area(self) -> float:
        """The mean risk over the coverages."""
        return float((np.diff(self.coverage, prepend=0) * self.risk).sum())


def accuracy_confidence_curve(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> AccuracyConfidenceCurve:
    """Compute the accuracy of the rows that reach each level of confidence.

    A row's confidence is its largest probability. If a model knows when it is wrong,
    the accuracy rises with the threshold.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label : as in uncertainty_calibration_error
    labels : as in calibration_error

    Returns
    -------
    AccuracyConfidenceCurve
        One point for each distinct confidence.

    Examples
    --------
    >>> from skcalib.metrics import accuracy_confidence_curve
    >>> curve = accuracy_confidence_curve([0, 1, 1, 0], [0.6, 0.6, 0.75, 0.25])
    >>> curve.threshold, curve.accuracy
    (array([0.6 , 0.75]), array([0.75, 1.  ]))
    """
    column = read_column(
        (y_true, y_proba, sample_weight, pos_label, labels), "top-label"
    )
    confidence, _, weight, right = pool_ties(column)
    terms = np.stack((weight, weight * right, weight * confidence))
    kept, kept_right, kept_confidence = terms[:, ::-1].cumsum(axis=1)[:, ::-1]
    return AccuracyConfidenceCurve(
        confidence, kept_right / kept, kept_confidence / kept, kept / kept[0]
    )


def risk_coverage_curve(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    uncertainty: ArrayLike | None = None,
) -> RiskCoverageCurve:
    """Compute the error rate that is left when the least certain rows are rejected.

    Rows that are equally certain are accepted together.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label : as in uncertainty_calibration_error
    labels : as in calibration_error
    uncertainty : array-like of shape (n_samples,), default=None
        Accept the rows with the lowest values first, such as those of
        :func:`predictive_entropy`. By default, the rows with the largest probability.

    Returns
    -------
    RiskCoverageCurve
        One point for each distinct confidence or uncertainty.

    Examples
    --------
    >>> from skcalib.metrics import risk_coverage_curve
    >>> curve = risk_coverage_curve([0, 1, 1, 0], [0.6, 0.6, 0.75, 0.25])
    >>> curve.coverage, curve.risk
    (array([0.5, 1. ]), array([0.  , 0.25]))
    """
    y_true, y_proba, sample_weight, uncertainty = compute_together(
        y_true, y_proba, sample_weight, uncertainty
    )
    predictions = read_known(
        y_true, y_proba, sample_weight, pos_label, labels, "top-label"
    )
    confidence, right, weights = predictions.top_label()
    if uncertainty is None:
        order = -confidence
    else:
        order = read_numbers(uncertainty, "uncertainty")
        check_same_length(y_true=range(np.shape(y_true)[0]), uncertainty=order)
        order = order if predictions.rows is None else order[predictions.rows]
    threshold, _, weight, wrong = pool_ties(Column(order, 1 - right, weights))
    accepted = weight.cumsum()
    return RiskCoverageCurve(
        coverage=accepted / accepted[-1],
        risk=(weight * wrong).cumsum() / accepted,
        threshold=-threshold if uncertainty is None else threshold,
    )
