"""Metrics of predicted quantiles, which assume no shape of the distribution."""

from numpy.typing import ArrayLike

from skcalib._inputs._regression import read_quantile_predictions
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._regression import quantile_crps_rows, quantile_error


def quantile_crps(
    y_true: ArrayLike,
    y_quantiles: ArrayLike,
    *,
    quantiles: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    r"""Score predicted quantiles by the continuous ranked probability score.

    This is twice the mean, over the levels :math:`\tau`, of the pinball loss
    :math:`\max(\tau (y - q), (\tau - 1)(y - q))`. It is proper for any levels, and
    approaches the CRPS of the whole distribution if they are many and evenly spaced.
    Compare only scores of the same levels.

    Parameters
    ----------
    y_true : as in gaussian_nll
    y_quantiles : array-like of shape (n_samples, n_quantiles)
        The predicted quantiles, as ``predict_quantiles`` returns them.
    quantiles : array-like of shape (n_quantiles,)
        The level of each column, in (0, 1).
    sample_weight : as in gaussian_nll

    Returns
    -------
    float
        The loss, in the unit of the target. It is infinite if a quantile is.

    References
    ----------
    Gneiting and Ranjan (2011). Comparing density forecasts using threshold- and
    quantile-weighted scoring rules. Journal of Business & Economic Statistics.

    Examples
    --------
    The three pinball losses are 0.75, 1 and 0.75:

    >>> from skcalib.metrics import quantile_crps
    >>> round(quantile_crps([4], [[1, 2, 3]], quantiles=[0.25, 0.5, 0.75]), 3)
    1.667
    """
    rows = read_quantile_predictions(y_true, y_quantiles, quantiles, sample_weight)
    return weighted_mean(quantile_crps_rows(rows), rows.weights)


def quantile_calibration_error(
    y_true: ArrayLike,
    y_quantiles: ArrayLike,
    *,
    quantiles: ArrayLike,
    sample_weight: ArrayLike | None = None,
) -> float:
    """Measure how far the share of targets below each quantile is from its level.

    This is the mean absolute gap over the levels. Targets that equal a quantile may
    count on either side, so the true quantiles of a count have no error. Noise biases
    it upward, and quantiles that ignore the features can reach 0: select by
    :func:`quantile_crps`.

    Parameters
    ----------
    y_true, y_quantiles, quantiles, sample_weight : as in quantile_crps

    Returns
    -------
    float
        The error, 0 when calibrated.

    Examples
    --------
    Half of the targets lie below the median, but only three quarters below the
    quantile of level 0.95:

    >>> from skcalib.metrics import quantile_calibration_error
    >>> y_true, y_quantiles = [1, 2, 3, 4], [[2.5, 3.5]] * 4
    >>> round(quantile_calibration_error(y_true, y_quantiles, quantiles=[0.5, 0.95]), 3)
    0.1
    """
    return quantile_error(
        read_quantile_predictions(y_true, y_quantiles, quantiles, sample_weight)
    )
