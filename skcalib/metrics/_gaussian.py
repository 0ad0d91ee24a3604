"""Metrics of a predicted mean and standard deviation."""

import math

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_count
from skcalib._inputs._regression import read_gaussian, read_std, weigh_rows
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._regression import (
    coverage_error,
    crps_rows,
    nll_rows,
    normalized_error,
)


def gaussian_nll(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    r"""Score normal predictions by their mean negative log-likelihood.

    With :math:`z = (y - \mu) / \sigma`, a row adds
    :math:`z^2 / 2 + \log \sigma + \log(2 \pi) / 2`. The score is proper, and one
    overconfident row can dominate it; :func:`gaussian_crps` is milder.

    Parameters
    ----------
    y_true : array-like of shape (n_samples,)
        The observed targets.
    y_pred : array-like of shape (n_samples,)
        The predicted means.
    y_std : array-like of shape (n_samples,)
        The predicted standard deviations of the targets, above 0.
    sample_weight : as in calibration_error

    Returns
    -------
    float
        The loss in nats, which may be negative. Lower is better.

    Examples
    --------
    >>> from skcalib.metrics import gaussian_nll
    >>> round(gaussian_nll([1.0, 2.0], [1.0, 2.0], [1.0, 1.0]), 3)
    0.919
    """
    rows = read_gaussian(y_true, y_pred, y_std, sample_weight=sample_weight)
    return weighted_mean(nll_rows(rows), rows.weights)


def gaussian_crps(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    r"""Score normal predictions by the continuous ranked probability score.

    With :math:`z = (y - \mu) / \sigma`, a row adds
    :math:`\sigma [z (2 \Phi(z) - 1) + 2 \varphi(z) - 1 / \sqrt\pi]`. The score is
    proper, and becomes the mean absolute error as :math:`\sigma` goes to 0.

    Parameters
    ----------
    y_true, y_pred : as in gaussian_nll
    y_std : array-like of shape (n_samples,)
        The predicted standard deviations of the targets, which may be 0.
    sample_weight : as in calibration_error

    Returns
    -------
    float
        The loss, in the unit of the target. Lower is better.

    References
    ----------
    Gneiting and Raftery (2007). Strictly proper scoring rules, prediction, and
    estimation. JASA.

    Examples
    --------
    >>> from skcalib.metrics import gaussian_crps
    >>> gaussian_crps([1.0, 5.0], [2.0, 2.0], [0.0, 0.0])
    2.0
    >>> round(gaussian_crps([1.0, 5.0], [2.0, 2.0], [1.0, 3.0]), 3)
    1.205
    """
    rows = read_gaussian(y_true, y_pred, y_std, sample_weight, allow_zero_std=True)
    return weighted_mean(crps_rows(rows), rows.weights)


def mean_squared_z_score(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    r"""Compare the squared errors with the predicted variances, on the whole.

    This is the mean of :math:`((y - \mu) / \sigma)^2`. It assumes no shape of the
    errors' distribution. It is best at 1, so it is not a loss and has no scorer.

    Parameters
    ----------
    y_true, y_pred, y_std, sample_weight : as in gaussian_nll

    Returns
    -------
    float
        1 when calibrated, and above 1 when the deviations are too small.

    Examples
    --------
    The errors are twice the deviations:

    >>> from skcalib.metrics import mean_squared_z_score
    >>> mean_squared_z_score([2.0, -6.0], [0.0, 0.0], [1.0, 3.0])
    4.0
    """
    rows = read_gaussian(y_true, y_pred, y_std, sample_weight=sample_weight)
    return weighted_mean(np.square(rows.z_scores()), rows.weights)


def expected_normalized_calibration_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    n_bins: int = 15,
) -> float:
    r"""Measure how far the predicted spread is from the errors, bin by bin (ENCE).

    In quantile bins of ``y_std``, with RMV the root of the mean variance, this is
    :math:`\sum m \, |\mathrm{RMV} - \mathrm{RMSE}| / \mathrm{RMV}`. Noise biases it
    upward, the more so the fewer rows a bin has.

    Parameters
    ----------
    y_true, y_pred, y_std, sample_weight, n_bins : as in local_variance_curve

    Returns
    -------
    float
        The relative error, 0 when calibrated.

    See Also
    --------
    local_variance_curve : The bins behind this number.

    References
    ----------
    Levi, Gispan, Giladi and Fetaya (2022). Evaluating and calibrating uncertainty
    prediction in regression tasks. Sensors.

    Examples
    --------
    The RMSE matches a deviation of 1, and is half of a deviation of 4:

    >>> from skcalib.metrics import expected_normalized_calibration_error
    >>> expected_normalized_calibration_error([1, -1, 2, -2], [0] * 4, [1, 1, 4, 4])
    0.25
    """
    n_bins = check_count(n_bins, "n_bins")
    rows = read_gaussian(y_true, y_pred, y_std, sample_weight=sample_weight)
    return normalized_error(rows, n_bins)


def coverage_calibration_error(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Measure how far the coverage of normal intervals is from their level.

    This is the mean, over the levels 0.01 to 0.99, of the absolute difference between
    the level and the share of targets inside the central interval of that level.

    Parameters
    ----------
    y_true, y_pred : as in gaussian_nll
    y_std : array-like of shape (n_samples,)
        The predicted standard deviations of the targets, which may be 0.
    sample_weight : as in calibration_error

    Returns
    -------
    float
        The error, between 0 and 0.5.

    See Also
    --------
    coverage_curve : The coverages behind this number.

    Examples
    --------
    Every interval holds the first target, and none the second:

    >>> from skcalib.metrics import coverage_calibration_error
    >>> round(coverage_calibration_error([0.0, 9.0], [0.0, 0.0], [1.0, 1.0]), 3)
    0.247
    """
    return coverage_error(
        read_gaussian(y_true, y_pred, y_std, sample_weight, allow_zero_std=True)
    )


def sharpness(y_std: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Compute the root of the mean predicted variance.

    Lower is better only among calibrated models, for which this is the RMSE.

    Parameters
    ----------
    y_std : array-like of shape (n_samples,)
        The predicted standard deviations of the targets, which may be 0.
    sample_weight : as in calibration_error

    Returns
    -------
    float
        The spread, in the unit of the target.

    Examples
    --------
    >>> from skcalib.metrics import sharpness
    >>> sharpness([1.0, 7.0])
    5.0
    """
    y_std, sample_weight = compute_together(y_std, sample_weight)
    std, weights = weigh_rows(read_std(y_std), "y_std", sample_weight)
    return math.sqrt(weighted_mean(np.square(std), weights))
