"""A risk model's predictions in a cohort that is followed for too short a time."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import brentq
from scipy.special import log_ndtr, logit, ndtr

from skcalib._inputs._horizon import CENSORED, COMPETING, EVENT, HorizonOutcome
from skcalib._inputs._options import check_number
from skcalib._inputs._random import read_random_state
from skcalib.datasets._classification import (
    SimulatedPredictions,
    make_binary_predictions,
)
from skcalib.datasets._patient_noise import PatientNoise


@dataclass(frozen=True, eq=False)
class SimulatedFollowUp(SimulatedPredictions):
    """Predicted risks, censored follow-up, and the truth behind it.

    Attributes
    ----------
    y_true : HorizonOutcome
        ``at_horizon(time, event, horizon)``.
    y_proba, true_proba : ndarray of shape (n_samples,)
        The risks by the horizon: what the model says, and the real ones.
    groups : ndarray of shape (n_samples,)
        Each row's patient.
    time, event : ndarray of shape (n_samples,)
        The follow-up: 0 is censored, 1 the event, and 2 a competing event.
    horizon : float
        The time that the risks are for.
    y_uncensored : ndarray of shape (n_samples,)
        The labels that complete follow-up would have shown.

    Examples
    --------
    >>> from skcalib.datasets import make_censored_predictions
    >>> make_censored_predictions(100, random_state=0).true_error()
    0.0
    """

    y_true: Any
    time: np.ndarray
    event: np.ndarray
    horizon: float
    y_uncensored: np.ndarray


def make_censored_predictions(
    n_samples: int = 1000,
    *,
    slope: float = 1.0,
    intercept: float = 0.0,
    prevalence: float = 0.3,
    spread: float = 1.0,
    horizon: float = 5.0,
    censored: float = 0.4,
    censoring_hazard_ratio: float = 1.0,
    competing: float = 0.0,
    n_values: int | None = None,
    rows_per_group: int = 1,
    correlation: float = 0.5,
    random_state: Any = None,
) -> SimulatedFollowUp:
    """Simulate a model of the risk by a horizon, in rows of which some are lost.

    Risks and outcomes are those of :func:`make_binary_predictions`. Times to the event
    and to censoring have constant hazards.

    Parameters
    ----------
    n_samples, slope, intercept : as in make_binary_predictions
    prevalence : float, default=0.3
        The expected share of rows with the event by the horizon, seen or not.
    spread : float, default=1.0
        The standard deviation of the true log-odds; more means a higher AUC.
    horizon : float, default=5.0
        The time that the risks are for.
    censored : float, default=0.4
        The expected share of rows that are lost before their outcome is known.
    censoring_hazard_ratio : float, default=1.0
        The factor on the hazard of censoring for each standard deviation of the true
        log-odds. Above 1, the sicker are lost sooner.
    competing : float, default=0.0
        The share, among rows without the event, that have a competing one by then.
    n_values, rows_per_group : as in make_binary_predictions
    correlation : float, default=0.5
        The correlation within a patient, of the log-odds and of the normal variables
        that decide the outcome and the times.
    random_state : as in make_binary_predictions

    Returns
    -------
    SimulatedFollowUp
        The outcome, the follow-up that it was made of, and the truth.

    Examples
    --------
    >>> from skcalib.datasets import make_censored_predictions
    >>> from skcalib.metrics import calibration_slope
    >>> data = make_censored_predictions(50_000, slope=0.7, random_state=0)
    >>> round(calibration_slope(data.y_true, data.y_proba), 1)
    0.7
    """
    horizon = check_number(horizon, "horizon", 0)
    check_number(censored, "censored", 0, 0.99, closed=True)
    check_number(competing, "competing", 0, 1, closed=True)
    ratio = check_number(censoring_hazard_ratio, "censoring_hazard_ratio", 0.01, 100)
    rng = read_random_state(random_state)
    design: Any = {"rows_per_group": rows_per_group, "correlation": correlation}
    model: Any = {"slope": slope, "intercept": intercept, "prevalence": prevalence}
    full = make_binary_predictions(
        n_samples, **model, spread=spread, n_values=n_values, **design, random_state=rng
    )
    when, other_cause, loss = (
        PatientNoise(n_samples, **design, random_state=rng).draw(3).T
    )

    # In horizons. A constant hazard gives the event by then just its true risk.
    risk, happened = full.true_proba.clip(1e-12, 1 - 1e-12), full.y_true == 1
    hazard, is_competing = -np.log1p(-risk), ~happened & (ndtr(other_cause) < competing)
    time = np.select(
        [happened, is_competing],
        [-np.log1p(-risk * ndtr(when)) / hazard, ndtr(when)],
        1 - log_ndtr(-when) / hazard,
    )
    event = np.where(is_competing, COMPETING, EVENT).astype(np.uint8)
    if censored:
        logits = logit(risk)
        rate = ratio ** ((logits - logits.mean()) / max(logits.std(), 1e-9))
        exposure = rate * np.minimum(time, 1)
        scale = brentq(
            lambda log: -np.expm1(-np.exp(log) * exposure).mean() - censored, -200, 200
        )
        lost_at = -log_ndtr(loss) / (np.exp(scale) * rate)
        event[lost_at < time] = CENSORED
        time = np.minimum(time, lost_at)
    time *= horizon
    return SimulatedFollowUp(
        HorizonOutcome(time, event, horizon),
        full.y_proba,
        full.true_proba,
        full.groups,
        time,
        event,
        horizon,
        full.y_true,
    )
