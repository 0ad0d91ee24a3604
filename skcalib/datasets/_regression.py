"""A regressor's predicted means and deviations, with the true deviations."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from skcalib._inputs._options import check_number
from skcalib.datasets._patient_noise import PatientNoise


@dataclass(frozen=True, eq=False)
class SimulatedRegression:
    """Predictions, targets, and the deviations that the targets were drawn with.

    Attributes
    ----------
    y_true : ndarray of shape (n_samples,)
        The targets, normal around ``y_pred``.
    y_pred, y_std : ndarray of shape (n_samples,)
        The mean and the standard deviation that the model states.
    true_std : ndarray of shape (n_samples,)
        The real standard deviation.
    groups : ndarray of shape (n_samples,)
        Each row's patient.

    Examples
    --------
    >>> from skcalib.datasets import make_regression_predictions
    >>> data = make_regression_predictions(3, scale=2, random_state=0)
    >>> data.true_std / data.y_std
    array([2., 2., 2.])
    """

    y_true: np.ndarray
    y_pred: np.ndarray
    y_std: np.ndarray
    true_std: np.ndarray
    groups: np.ndarray


def make_regression_predictions(
    n_samples: int = 1000,
    *,
    scale: float = 1.0,
    power: float = 1.0,
    rows_per_group: int = 1,
    correlation: float = 0.5,
    random_state: Any = None,
) -> SimulatedRegression:
    """Simulate a regressor whose true deviation is ``scale * y_std ** power``.

    The stated deviations are log-normal around 1.

    Parameters
    ----------
    n_samples : as in make_binary_predictions
    scale : float, default=1.0
        Above 1 the model is overconfident.
    power : float, default=1.0
        Below 1 the model exaggerates how much the rows' uncertainties differ.
    rows_per_group : as in make_binary_predictions
    correlation : float, default=0.5
        The correlation within a patient, of the predictions and of the errors.
    random_state : as in make_binary_predictions

    Returns
    -------
    SimulatedRegression
        The predictions and the truth.

    Examples
    --------
    >>> from skcalib.datasets import make_regression_predictions
    >>> from skcalib.metrics import mean_squared_z_score
    >>> data = make_regression_predictions(100_000, scale=2, random_state=0)
    >>> round(mean_squared_z_score(data.y_true, data.y_pred, data.y_std), 1)
    4.0
    """
    check_number(scale, "scale", 0)
    check_number(power, "power")
    noise = PatientNoise(n_samples, rows_per_group, correlation, random_state)
    mean, log_std, error = noise.draw(3).T
    y_pred, y_std = 3 * mean, np.exp(log_std / 2)
    true_std = scale * y_std**power
    return SimulatedRegression(
        y_pred + true_std * error, y_pred, y_std, true_std, noise.groups
    )
