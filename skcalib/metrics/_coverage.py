"""Metrics of prediction intervals and prediction sets."""

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._lazy import compute_together
from skcalib._inputs._options import check_choice, check_number
from skcalib._inputs._regression import (
    read_bounds,
    read_intervals,
    read_members,
    read_sets,
    weigh_rows,
)
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._regression import interval_score_rows


def interval_coverage(
    y_true: ArrayLike, y_interval: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Compute the share of targets that lie inside their intervals.

    Parameters
    ----------
    y_true : as in gaussian_nll
    y_interval : array-like of shape (n_samples, 2)
        The lower and upper bounds, which are included and may be infinite.
    sample_weight : as in gaussian_nll

    Returns
    -------
    float
        The coverage, which should be near the intervals' level.

    See Also
    --------
    local_coverage_curve : Where the intervals fail, though they cover on average.

    Examples
    --------
    >>> from skcalib.metrics import interval_coverage
    >>> interval_coverage([1, 2, 3, 4], [[0, 2], [0, 2], [0, 2], [3, 5]])
    0.75
    """
    predictions = read_intervals(y_true, y_interval, sample_weight=sample_weight)
    return weighted_mean(predictions.covered(), predictions.weights)


def interval_score(
    y_true: ArrayLike,
    y_interval: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    confidence_level: float,
    side: str = "both",
) -> float:
    r"""Score intervals by their width and their misses together.

    At level :math:`1 - \alpha`, a row adds its width, plus :math:`2 / \alpha` times
    the distance by which the target falls outside. The true central interval has the
    lowest expected score, so this is the loss to select by.

    Parameters
    ----------
    y_true, y_interval, sample_weight : as in interval_coverage
    confidence_level : float
        The coverage that the intervals are meant to have, between 0 and 1.
    side : {"both", "lower", "upper"}, default="both"
        Scores one bound alone, by its pinball loss over :math:`\alpha`.

    Returns
    -------
    float
        The loss, in the unit of the target. It is infinite if a bound is.

    References
    ----------
    Gneiting and Raftery (2007). Strictly proper scoring rules, prediction, and
    estimation. JASA.

    Examples
    --------
    Both widths are 2, and the second row pays 20 for a miss by 1:

    >>> from skcalib.metrics import interval_score
    >>> round(interval_score([1, 3], [[0, 2], [0, 2]], confidence_level=0.9), 3)
    12.0
    """
    level = check_number(confidence_level, "confidence_level", 0, 1)
    check_choice(side, "side", ("both", "lower", "upper"))
    predictions = read_intervals(y_true, y_interval, sample_weight=sample_weight)
    losses = interval_score_rows(predictions, level, side)
    return weighted_mean(losses, predictions.weights)


def interval_width(
    y_interval: ArrayLike, *, sample_weight: ArrayLike | None = None
) -> float:
    """Compute the mean width of intervals.

    Lower is better only among intervals that reach their level.

    Parameters
    ----------
    y_interval, sample_weight : as in interval_coverage

    Returns
    -------
    float
        The mean width. It is infinite if a bound is.

    Examples
    --------
    >>> from skcalib.metrics import interval_width
    >>> interval_width([[0, 2], [1, 5]])
    3.0
    """
    y_interval, sample_weight = compute_together(y_interval, sample_weight)
    low, high = read_bounds(y_interval)
    return weighted_mean(*weigh_rows(high - low, "y_interval", sample_weight))


def set_coverage(
    y_true: ArrayLike,
    y_set: ArrayLike,
    *,
    sample_weight: ArrayLike | None = None,
    labels: ArrayLike | None = None,
) -> float:
    """Compute the share of prediction sets that hold the true class.

    Parameters
    ----------
    y_true : as in calibration_error
    y_set : array-like of bool of shape (n_samples, n_classes)
        Whether each row's set holds each class, as ``predict_set`` returns it.
    sample_weight, labels : as in calibration_error

    Returns
    -------
    float
        The coverage, which should be near the sets' level or above it.

    Examples
    --------
    >>> from skcalib.metrics import set_coverage
    >>> set_coverage(["ill", "well"], [[True, True], [True, False]])
    0.5
    """
    predictions = read_sets(y_true, y_set, sample_weight=sample_weight, labels=labels)
    return weighted_mean(predictions.covered(), predictions.weights)


def set_size(y_set: ArrayLike, *, sample_weight: ArrayLike | None = None) -> float:
    """Compute the mean number of classes in a prediction set.

    Lower is better only among sets that reach their level.

    Parameters
    ----------
    y_set : array-like of bool of shape (n_samples, n_classes)
        Whether each row's set holds each class, as ``predict_set`` returns it.
    sample_weight : as in calibration_error

    Returns
    -------
    float
        The mean size. An empty set counts 0.

    Examples
    --------
    >>> from skcalib.metrics import set_size
    >>> set_size([[True, True], [True, False]])
    1.5
    """
    y_set, sample_weight = compute_together(y_set, sample_weight)
    sizes = np.count_nonzero(read_members(y_set), axis=1)
    return weighted_mean(*weigh_rows(sizes, "y_set", sample_weight))
