"""Calibration errors that smooth instead of binning."""

from typing import Any

from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_column
from skcalib._inputs._options import check_choice
from skcalib._measures._smooth import lowess_gaps
from skcalib._numerics._averages import weighted_mean, weighted_quantile
from skcalib.metrics._accumulator import compute_error

_QUANTILES = {"median": 0.5, "p90": 0.9}


def smooth_calibration_error(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
) -> float:
    r"""Measure the mean gap with a kernel that chooses its own width (smECE).

    With :math:`K_\sigma` a Gaussian kernel that is reflected at 0 and 1, this is

    .. math::

        \int_0^1 \left| \frac{1}{n} \sum_i K_\sigma(t, p_i) (e_i - p_i) \right| dt

    at the :math:`\sigma` that equals the result. There are no bins to choose, and a
    small change of the probabilities makes a small change of the error. Noise biases
    it upward. Rows are placed on a grid of 4,096 cells, so finer detail is not seen.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels, kind : as in calibration_error

    Returns
    -------
    float
        The error, between 0 and 1. The marginal error is the mean over the classes.

    References
    ----------
    Błasiok and Nakkiran (2024). Smooth ECE: principled reliability diagrams via
    kernel smoothing. ICLR.

    Examples
    --------
    A model that is always certain, and right three times in four:

    >>> from skcalib.metrics import smooth_calibration_error
    >>> round(smooth_calibration_error([1, 1, 1, 0], [1.0, 1.0, 1.0, 1.0]), 3)
    0.25
    """
    given = (y_true, y_proba, sample_weight), pos_label, labels, kind
    return compute_error("smooth_calibration_error", *given)


def integrated_calibration_index(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
    kind: str = "auto",
    summary: str = "mean",
) -> float:
    r"""Measure the distance from the probabilities to their lowess curve (ICI).

    This is the mean of :math:`|\hat c(p_i) - p_i|`, where :math:`\hat c` is a local
    linear fit of the events over the nearest two thirds of the rows. These are the
    settings of ``rms::val.prob`` in R, and as there the curve is not clipped to
    [0, 1]. Neighbouring rows are pooled in up to 511 bins before the fit.

    Parameters
    ----------
    y_true, y_proba, sample_weight, pos_label, labels, kind : as in calibration_slope
    summary : {"mean", "median", "p90", "max"}, default="mean"
        The summary of the rows' distances, also known as Eavg, E50, E90 and Emax. A
        percentile is the least distance whose cumulative weight reaches it.

    Returns
    -------
    float
        The summary, 0 for a curve on the diagonal.

    References
    ----------
    Austin and Steyerberg (2019). The Integrated Calibration Index (ICI) and related
    metrics for quantifying the calibration of logistic regression models. Statistics
    in Medicine.

    Examples
    --------
    The curve passes through event rates of 0.5 at 0.2, and of 1 at 0.9:

    >>> from skcalib.metrics import integrated_calibration_index
    >>> y_true, y_proba = [0, 1, 1, 1], [0.2, 0.2, 0.9, 0.9]
    >>> round(integrated_calibration_index(y_true, y_proba), 3)
    0.2
    >>> round(integrated_calibration_index(y_true, y_proba, summary="max"), 3)
    0.3
    """
    check_choice(summary, "summary", ("mean", *_QUANTILES, "max"))
    given = y_true, y_proba, sample_weight, pos_label, labels
    column = read_column(given, kind, is_curve=True)
    gaps = lowess_gaps(column)
    if summary == "mean":
        return weighted_mean(gaps, column.weights)
    if summary == "max":
        return float(gaps.max())
    return weighted_quantile(gaps, column.weights, _QUANTILES[summary])
