"""A classifier's predictions, with the truth that its labels were drawn from."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, log_ndtr, logit, ndtr, ndtri, softmax

from skcalib._inputs._options import check_choice, check_count, check_number
from skcalib._inputs._predictions import KINDS
from skcalib.datasets._patient_noise import PatientNoise


@dataclass(frozen=True, eq=False)
class SimulatedPredictions:
    """Predictions, labels, and the probabilities that the labels were drawn from.

    Attributes
    ----------
    y_true : ndarray of shape (n_samples,)
        The labels, from 0 up.
    y_proba : ndarray of shape (n_samples,) or (n_samples, n_classes)
        What the model says.
    true_proba : ndarray, shaped like ``y_proba``
        The real probabilities, given what the model says.
    groups : ndarray of shape (n_samples,)
        Each row's patient.

    Examples
    --------
    >>> from skcalib.datasets import make_binary_predictions
    >>> make_binary_predictions(100, random_state=0).true_error()
    0.0
    """

    y_true: np.ndarray
    y_proba: np.ndarray
    true_proba: np.ndarray
    groups: np.ndarray

    def true_error(self, *, kind: str = "auto", norm: str = "l2") -> float:
        """Return the error of these predictions, free of label noise and of bins.

        With three or more classes the truth is that given the whole row of
        predictions. A metric that sees one column at a time can find less, never more.

        Parameters
        ----------
        kind : {"auto", "binary", "top-label", "marginal"}, default="auto"
            As in :func:`~skcalib.metrics.calibration_error`.
        norm : {"l2", "l1", "max"}, default="l2"
            The root mean square, the mean or the maximum of the absolute gaps.

        Returns
        -------
        float
            The error, over these rows.
        """
        check_choice(kind, "kind", KINDS)
        check_choice(norm, "norm", ("l1", "l2", "max"))
        gaps = np.abs(self.true_proba - self.y_proba)
        if gaps.ndim == 2 and kind == "binary" and gaps.shape[1] > 2:
            raise ValueError('kind="binary" needs two classes.')
        if gaps.ndim == 2 and kind != "marginal":
            gaps = gaps[np.arange(len(gaps)), self.y_proba.argmax(axis=1)]
        if norm == "l2":
            return float(np.sqrt(np.mean(gaps**2)))
        return float(gaps.mean() if norm == "l1" else gaps.max())


def make_binary_predictions(
    n_samples: int = 1000,
    *,
    slope: float = 1.0,
    intercept: float = 0.0,
    prevalence: float = 0.5,
    spread: float = 1.5,
    n_values: int | None = None,
    rows_per_group: int = 1,
    correlation: float = 0.5,
    random_state: Any = None,
) -> SimulatedPredictions:
    """Simulate a risk model with a known calibration slope and intercept.

    The true log-odds are normal, and equal ``intercept + slope * logit(y_proba)``.

    Parameters
    ----------
    n_samples : int, default=1000
        The number of rows.
    slope : float, default=1.0
        Below 1 the model is overconfident, above 1 underconfident.
    intercept : float, default=0.0
        Above 0 the model underestimates the risk.
    prevalence : float, default=0.5
        The expected share of events.
    spread : float, default=1.5
        The standard deviation of the true log-odds; more means a higher AUC.
    n_values : int, default=None
        If given, the model has only this many outputs, all equally likely.
    rows_per_group : int, default=1
        How many consecutive rows belong to one patient.
    correlation : float, default=0.5
        The correlation within a patient, of the log-odds and of the normal variable
        that decides the outcome. It leaves each row's probability as it is.
    random_state : int, Generator or RandomState, default=None
        The seed.

    Returns
    -------
    SimulatedPredictions
        With one column, the probability of class 1.

    Examples
    --------
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.metrics import calibration_error
    >>> data = make_binary_predictions(100_000, slope=0.5, random_state=0)
    >>> round(data.true_error(), 2)
    0.11
    >>> round(calibration_error(data.y_true, data.y_proba), 2)
    0.11
    """
    check_number(slope, "slope", 0)
    check_number(intercept, "intercept")
    check_number(prevalence, "prevalence", 0, 1)
    check_number(spread, "spread", 0, 20, closed=True)
    noise = PatientNoise(n_samples, rows_per_group, correlation, random_state)

    latent, population = noise.draw()[:, 0], _normal_levels(10_000)
    if n_values is not None:
        population = _normal_levels(check_count(n_values, "n_values"))
        latent = population[
            np.minimum(ndtr(latent) * n_values, n_values - 1).astype(int)
        ]
    center = brentq(
        lambda mean: expit(mean + spread * population).mean() - prevalence,
        logit(prevalence) - 5 * spread - 1,
        logit(prevalence) + 5 * spread + 1,
    )
    log_odds = center + spread * latent
    true_proba = expit(log_odds)
    return SimulatedPredictions(
        y_true=(ndtr(noise.draw()[:, 0]) < true_proba).astype(int),
        y_proba=expit((log_odds - intercept) / slope),
        true_proba=true_proba,
        groups=noise.groups,
    )


def make_multiclass_predictions(
    n_samples: int = 1000,
    *,
    n_classes: int = 10,
    temperature: float = 1.0,
    spread: float = 2.5,
    rows_per_group: int = 1,
    correlation: float = 0.5,
    random_state: Any = None,
) -> SimulatedPredictions:
    """Simulate a classifier that a known temperature would calibrate.

    The true logits are independent normal variables, and the model multiplies them by
    ``temperature``.

    Parameters
    ----------
    n_samples : as in make_binary_predictions
    n_classes : int, default=10
        The number of classes.
    temperature : float, default=1.0
        Above 1 the model is overconfident, below 1 underconfident.
    spread : float, default=2.5
        The standard deviation of the true logits; more means a higher accuracy.
    rows_per_group : as in make_binary_predictions
    correlation : float, default=0.5
        The correlation within a patient, of the logits and of the normal variables
        that decide the label. It leaves each row's probabilities as they are.
    random_state : as in make_binary_predictions

    Returns
    -------
    SimulatedPredictions
        With one column per class.

    Examples
    --------
    >>> from skcalib.datasets import make_multiclass_predictions
    >>> from skcalib.recalibration import TemperatureScaling
    >>> data = make_multiclass_predictions(50_000, temperature=2, random_state=0)
    >>> round(TemperatureScaling().fit(data.y_proba, data.y_true).temperature_, 1)
    2.0
    """
    check_count(n_classes, "n_classes", minimum=2)
    check_number(temperature, "temperature", 0)
    check_number(spread, "spread", 0, 20, closed=True)
    noise = PatientNoise(n_samples, rows_per_group, correlation, random_state)

    logits = spread * noise.draw(n_classes)
    # The largest of the logits plus Gumbel noise is a draw from their softmax.
    gumbel = -np.log(-log_ndtr(noise.draw(n_classes)))
    return SimulatedPredictions(
        y_true=(logits + gumbel).argmax(axis=1),
        y_proba=softmax(logits * temperature, axis=1),
        true_proba=softmax(logits, axis=1),
        groups=noise.groups,
    )


def _normal_levels(n_levels: int) -> np.ndarray:
    """Return the medians of equally likely slices of the standard normal."""
    return ndtri((np.arange(n_levels) + 0.5) / n_levels)
