"""Where, and at which levels, a regressor's uncertainty is wrong."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._arrays import as_array, check_same_length
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._regression import read_gaussian, read_intervals, read_numbers
from skcalib._numerics._binning import read_binning
from skcalib._numerics._regression import COVERAGE_LEVELS, central_coverage, local_means


@dataclass(frozen=True, eq=False)
class CoverageCurve:
    """The coverage of the central normal interval at each level.

    Attributes
    ----------
    level : ndarray of shape (99,)
        The levels 0.01 to 0.99.
    coverage : ndarray of shape (99,)
        The share of the weight whose target lies inside the interval.

    Examples
    --------
    >>> from skcalib.metrics import coverage_curve
    >>> coverage_curve([1.0], [0.0], [1.0]).level[:3]
    array([0.01, 0.02, 0.03])
    """

    level: np.ndarray
    coverage: np.ndarray


@dataclass(frozen=True, eq=False)
class LocalVarianceCurve:
    """Predicted beside observed spread, one entry per bin.

    Attributes
    ----------
    center : ndarray of shape (n_bins,)
        The mean of what was binned.
    root_mean_variance, rmse : ndarray of shape (n_bins,)
        The predicted and the observed spread, which agree when calibrated.
    mean_squared_z : ndarray of shape (n_bins,)
        The mean squared z-score, 1 when calibrated.
    count, mass : ndarray of shape (n_bins,)
        The number of rows, and their share of the total weight.
    bin_low, bin_high : ndarray of shape (n_bins,)
        The bin holds ``bin_low < value <= bin_high``, and the first also its low end.

    Examples
    --------
    >>> from skcalib.metrics import local_variance_curve
    >>> local_variance_curve([1, 2], [0, 0], [1, 4]).mean_squared_z
    array([1.  , 0.25])
    """

    center: np.ndarray
    root_mean_variance: np.ndarray
    rmse: np.ndarray
    mean_squared_z: np.ndarray
    count: np.ndarray
    mass: np.ndarray
    bin_low: np.ndarray
    bin_high: np.ndarray


@dataclass(frozen=True, eq=False)
class LocalCoverageCurve:
    """The coverage of intervals, one entry per bin.

    Attributes
    ----------
    center : as in LocalVarianceCurve
    coverage : ndarray of shape (n_bins,)
        The share of the bin's weight whose target lies inside its interval.
    mean_width : ndarray of shape (n_bins,)
        The mean width of the intervals.
    count, mass : ndarray of shape (n_bins,)
        The number of rows, and their share of the total weight.
    bin_low, bin_high : ndarray of shape (n_bins,)
        The bin holds ``bin_low < value <= bin_high``, and the first also its low end.

    Examples
    --------
    >>> from skcalib.metrics import local_coverage_curve
    >>> curve = local_coverage_curve([3, 3], [[0, 2], [0, 4]])
    >>> curve.mean_width, curve.coverage
    (array([2., 4.]), array([0., 1.]))
    """

    center: np.ndarray
    coverage: np.ndarray
    mean_width: np.ndarray
    count: np.ndarray
    mass: np.ndarray
    bin_low: np.ndarray
    bin_high: np.ndarray


def coverage_curve(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
) -> CoverageCurve:
    """Compute the coverage of central normal intervals at the levels 0.01 to 0.99.

    A curve below the diagonal means that the deviations are too small. One that
    crosses it means that the errors are not normal.

    Parameters
    ----------
    y_true, y_pred : as in gaussian_nll
    y_std : array-like of shape (n_samples,)
        The predicted standard deviations of the targets, which may be 0.
    sample_weight : as in calibration_error

    Returns
    -------
    CoverageCurve
        The levels and their coverages.

    Examples
    --------
    The 90% interval reaches 1.64 deviations, and so holds three of these four:

    >>> from skcalib.metrics import coverage_curve
    >>> curve = coverage_curve([0.0, 1.0, -1.5, 2.0], [0, 0, 0, 0], [1, 1, 1, 1])
    >>> curve.coverage[curve.level == 0.9]
    array([0.75])
    """
    predictions = read_gaussian(
        y_true, y_pred, y_std, sample_weight, allow_zero_std=True
    )
    return CoverageCurve(COVERAGE_LEVELS.copy(), central_coverage(predictions))


def local_variance_curve(
    y_true: ArrayLike,
    y_pred: ArrayLike,
    y_std: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    by: ArrayLike | None = None,
    n_bins: int = 15,
    strategy: str = "quantile",
) -> LocalVarianceCurve:
    """Compare predicted and observed spread in bins of the deviation or of a feature.

    Parameters
    ----------
    y_true, y_pred, y_std, sample_weight : as in gaussian_nll
    by : array-like of shape (n_samples,), default=None
        The numbers to bin, such as age or ``y_pred``; by default ``y_std``. Never
        ``y_true``: selecting by the target makes a perfect model look wrong.
    n_bins : as in calibration_error
    strategy : {"quantile", "uniform", "distinct"}, default="quantile"
        Bins of equal weight, of equal width, or one for each distinct value.

    Returns
    -------
    LocalVarianceCurve
        The bins that hold at least one row.

    Examples
    --------
    >>> from skcalib.metrics import local_variance_curve
    >>> curve = local_variance_curve([1, -1, 2, -2], [0, 0, 0, 0], [1, 1, 4, 4])
    >>> curve.root_mean_variance, curve.rmse
    (array([1., 4.]), array([1., 2.]))
    """
    y_true, y_pred, y_std, sample_weight, by = compute_together(
        y_true, y_pred, y_std, sample_weight, by
    )
    binning = read_binning(n_bins, strategy)
    rows = read_gaussian(y_true, y_pred, y_std, sample_weight=sample_weight)
    key = rows.std if by is None else _read_by(by, y_true, rows.rows)
    quantities = (key, rows.std**2, rows.residuals() ** 2, rows.z_scores() ** 2)
    means, *bins = local_means(key, quantities, rows.weights, *binning)
    center, variance, squared_error, squared_z = means
    return LocalVarianceCurve(
        center, np.sqrt(variance), np.sqrt(squared_error), squared_z, *bins
    )


def local_coverage_curve(
    y_true: ArrayLike,
    y_interval: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    by: ArrayLike | None = None,
    n_bins: int = 15,
    strategy: str = "quantile",
) -> LocalCoverageCurve:
    """Compute the coverage in bins of the intervals' width or of a feature.

    Parameters
    ----------
    y_true, y_interval, sample_weight : as in interval_coverage
    by : array-like of shape (n_samples,), default=None
        The numbers to bin, such as age or the prediction; by default the width. Never
        ``y_true``: selecting by the target makes a perfect model look wrong.
    n_bins, strategy : as in local_variance_curve

    Returns
    -------
    LocalCoverageCurve
        The bins that hold at least one row.

    Examples
    --------
    The intervals hold both young patients, and one of the old:

    >>> from skcalib.metrics import local_coverage_curve
    >>> age, y_interval = [20, 30, 70, 80], [[100, 140]] * 4
    >>> curve = local_coverage_curve([110, 120, 130, 170], y_interval, by=age, n_bins=2)
    >>> curve.center, curve.coverage
    (array([25., 75.]), array([1. , 0.5]))
    """
    y_true, y_interval, sample_weight, by = compute_together(
        y_true, y_interval, sample_weight, by
    )
    binning = read_binning(n_bins, strategy)
    rows = read_intervals(y_true, y_interval, sample_weight=sample_weight)
    width = rows.high - rows.low
    if by is None:
        # Widths that differ only by the rounding of their bounds must share a bin.
        with np.errstate(over="ignore"):
            key = width.astype(np.float32).astype(np.float64)
    else:
        key = _read_by(by, y_true, rows.rows)
    quantities = (width if by is None else key, rows.covered(), width)
    means, *bins = local_means(key, quantities, rows.weights, *binning)
    return LocalCoverageCurve(*means, *bins)


def _read_by(by: Any, y_true: Any, kept: np.ndarray | None) -> np.ndarray:
    values = read_numbers(by, "by")
    check_same_length(y_true=as_array(y_true, "y_true"), by=values)
    return values if kept is None else values[kept]
