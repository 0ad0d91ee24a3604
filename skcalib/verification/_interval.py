"""A confidence interval for the binned calibration error."""

from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_risks
from skcalib._inference._cautions import caution, with_caution
from skcalib._inference._design import count_groups, read_tail, with_plain_design
from skcalib._inference._inversion import bound_binned_error
from skcalib._inference._wording import (
    HIDDEN,
    is_just_above_zero,
    percent,
    points,
    sample,
    size_in_points,
)
from skcalib._numerics._binning import read_binning


@dataclass(frozen=True)
class CalibrationInterval:
    """The binned l2 error with its confidence interval. Prints as a sentence.

    Attributes
    ----------
    value : float
        The debiased error. Without groups, it is that of
        :func:`~skcalib.metrics.calibration_error`.
    low, high : float
        The ends of the interval.
    confidence_level : float
        Its level.
    kind : str
        What was judged: "binary", "top-label" or "marginal".
    n_rows, n_groups : int
        The rows of positive weight, and the groups that they come from.
    caution : str or None
        Why the level is only approximate on this sample, if it is.

    Examples
    --------
    >>> from skcalib.verification import calibration_interval
    >>> interval = calibration_interval([0, 1, 1, 1], [0.1, 0.3, 0.85, 0.95], n_bins=2)
    >>> interval.low, interval.high > 0.5
    (0.0, True)
    """

    value: float
    low: float
    high: float
    confidence_level: float
    kind: str
    n_rows: int
    n_groups: int
    caution: str | None = None

    def __str__(self) -> str:
        text = (
            "Within bins of similar predictions, predicted and observed rates differ "
            f"by {size_in_points(self.value, self.high)} "
            f"({percent(self.confidence_level)} confidence interval {points(self.low)} "
            f"to {points(self.high)}; {sample(self.n_rows, self.n_groups)})"
        )
        text += f": {HIDDEN}." if is_just_above_zero(self.value) else "."
        return with_caution(text, self.caution)


def calibration_interval(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    confidence_level: float = 0.9,
    kind: str = "auto",
    n_bins: int = 15,
    strategy: str = "quantile",
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> CalibrationInterval:
    """Estimate the binned l2 calibration error, with a confidence interval.

    The interval holds the errors that a test, based on the noncentral chi-squared
    distribution of the squared gaps, cannot reject. Unlike a bootstrap it stays valid
    at zero error, and it draws no random numbers. Its lower end is above 0 whenever
    ``calibration_test(method="combined")`` rejects at the level of one tail.

    Bins can only hide error. For a model with continuous output ``low`` also bounds
    the true error, but ``high`` does not: see :func:`certify`.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed labels, or those of :func:`~skcalib.survival.at_horizon`.
    y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
        The predicted probabilities: of the positive class, or of every class.
    confidence_level : float, default=0.9
        The level of the interval. Each end may miss in half of the remaining cases.
    kind : {"auto", "binary", "top-label", "marginal"}, default="auto"
        What is judged, as in :func:`~skcalib.metrics.calibration_error`.
    n_bins : int, default=15
        The number of bins. Fewer give a narrower interval, and hide more.
    strategy : {"quantile", "uniform", "distinct"}, default="quantile"
        Bins of equal weight, bins of equal width, or one bin for each distinct value.
        A bin that holds a single group is charged in full to ``high``.
    groups : array-like of shape (n_samples,), default=None
        Each row's patient or site. Rows of one group may depend on each other freely.
        The result is for a row: a patient counts as often as they have rows. For a
        patient, weigh each row by one over their number of rows.
    sample_weight : array-like of shape (n_samples,), default=None
        Sampling weights, whose scale does not matter. They may follow the outcome, as
        in a case-control sample. A weight of 0 drops a row.
    pos_label : int, bool or str, default=None
        The class that a single column describes, or that ``kind="binary"`` judges.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default the sorted labels.

    Returns
    -------
    CalibrationInterval
        With ``value``, ``low`` and ``high``.

    Examples
    --------
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.verification import calibration_interval
    >>> data = make_binary_predictions(5000, slope=0.7, random_state=0)
    >>> interval = calibration_interval(data.y_true, data.y_proba)
    >>> interval.low < data.true_error() < interval.high
    True
    """
    tail = read_tail(confidence_level)
    n_bins, strategy = read_binning(n_bins, strategy)
    given = y_true, y_proba, sample_weight, pos_label, labels, kind, groups
    predictions = with_plain_design(read_risks(*given))
    value, low, high, *_ = bound_binned_error(predictions, n_bins, strategy, tail)
    n_rows = len(predictions)
    return CalibrationInterval(
        *(value, low, high, float(confidence_level), predictions.kind),
        *(n_rows, count_groups(predictions.groups, n_rows), caution(predictions)),
    )
