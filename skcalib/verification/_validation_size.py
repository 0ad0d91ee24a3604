"""How many rows an external validation needs, by the criteria of Riley et al."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import digamma, expit, log_expit, logit, ndtri, polygamma, softmax

from skcalib._inference._cautions import with_caution
from skcalib._inference._design import read_tail
from skcalib._inference._wording import columns, count, percent
from skcalib._inputs._options import check_number
from skcalib._inputs._probabilities import check_probabilities
from skcalib._inputs._regression import read_numbers

# In standard deviations. The trapezoidal rule is exact to rounding on smooth densities;
# so many nodes are for the step at a threshold.
_NODES = np.linspace(-20, 20, 200_001)


@dataclass(frozen=True)
class ValidationSampleSize:
    """The rows that a validation study needs. Prints as a sentence and a table.

    Attributes
    ----------
    n_rows : int
        The most that any criterion needs.
    n_events : int
        The events to expect in them.
    criteria : dict of int
        The rows that each measure needs, by its name.
    widths : dict of float
        The width of each measure's interval, as asked.
    confidence_level : float
        The level of those intervals.
    caution : str or None
        Says so if the assumed risks do not have the prevalence as their mean.

    Examples
    --------
    >>> from skcalib.verification import validation_sample_size
    >>> validation_sample_size(prevalence=0.2, auc=0.75).criteria["roc_auc_score"]
    400
    """

    n_rows: int
    n_events: int
    criteria: dict[str, int]
    widths: dict[str, float]
    confidence_level: float
    caution: str | None

    def __str__(self) -> str:
        text = (
            f"{count(self.n_rows, 'row')}, with about {count(self.n_events, 'event')}, "
            f"give {percent(self.confidence_level)} confidence intervals of these "
            "widths."
        )
        cells = [[k, f"{self.widths[k]:g}", f"{n:,}"] for k, n in self.criteria.items()]
        table = columns([["", "width", "rows"], *cells])
        return f"{with_caution(text, self.caution)}\n\n{table}"


def validation_sample_size(
    *,
    prevalence: float,
    auc: float,
    ratio_width: float = 0.2,
    slope_width: float = 0.2,
    auc_width: float = 0.1,
    net_benefit_width: float = 0.2,
    threshold: float | None = None,
    sensitivity: float | None = None,
    specificity: float | None = None,
    normal_log_odds: tuple[float, float] | None = None,
    beta: tuple[float, float] | None = None,
    y_proba: ArrayLike | None = None,
    confidence_level: float = 0.9,
) -> ValidationSampleSize:
    """Compute the rows that validating a model of a binary outcome needs.

    The criteria are those of Riley et al. (2021, doi:10.1002/sim.9025): the confidence
    intervals of observed over expected, the calibration slope, the AUC and the
    standardized net benefit are each to be no wider than asked. The model is taken to
    be calibrated, and the rows independent.

    The slope needs the distribution of the predicted risks, which is integrated by
    quadrature. By default their log-odds are normal within each outcome, at the
    distance that gives ``auc``.

    Parameters
    ----------
    prevalence : float
        The expected share of rows with the event.
    auc : float
        The expected AUC.
    ratio_width, slope_width, auc_width : float, default=0.2, 0.2, 0.1
        The distance between the ends of each interval.
    net_benefit_width : float, default=0.2
        The same for the net benefit divided by the prevalence.
    threshold : float, default=None
        The least risk at which one would act. It adds the criterion of net benefit.
    sensitivity, specificity : float, default=None
        Those expected at ``threshold``. By default they follow from the distribution.
    normal_log_odds : (float, float), default=None
        The mean and standard deviation of the log-odds, if they are normal.
    beta : (float, float), default=None
        Or the two parameters of the risks, if they follow a beta distribution.
    y_proba : array-like of shape (n_samples,), default=None
        Or the predicted risks of a pilot sample, which needs no outcomes.
    confidence_level : float, default=0.9
        The level of the intervals. The paper, and our reports, use 0.95.

    Returns
    -------
    ValidationSampleSize
        With ``n_rows``, and in ``criteria`` the rows that each measure needs.

    Examples
    --------
    >>> from skcalib.verification import validation_sample_size
    >>> size = validation_sample_size(
    ...     prevalence=0.43, auc=0.77, beta=(1.33, 1.75), confidence_level=0.95
    ... )
    >>> print(size)
    2,135 rows, with about 918 events, give 95% confidence intervals of these widths.
    <BLANKLINE>
                             width   rows
    observed_expected_ratio    0.2    511
    calibration_slope          0.2  2,135
    roc_auc_score              0.1    347
    """
    rate = check_number(prevalence, "prevalence", 0, 1)
    auc = check_number(auc, "auc", 0.5, 1)
    z = -float(ndtri(read_tail(confidence_level)))
    log_odds, mass = _distribution(rate, auc, normal_log_odds, beta, y_proba)
    widths = {
        "observed_expected_ratio": check_number(ratio_width, "ratio_width", 1e-6),
        "calibration_slope": check_number(slope_width, "slope_width", 1e-6),
        "roc_auc_score": check_number(auc_width, "auc_width", 1e-6, 1),
    }
    of_ratio, of_slope, of_auc = (width / 2 for width in widths.values())
    needed = [
        (1 - rate) / rate * (z / math.asinh(of_ratio)) ** 2,
        _slope_variance(log_odds, mass) * (z / of_slope) ** 2,
        _rows_for_auc(rate, auc, of_auc / z),
    ]
    if threshold is not None:
        cut = check_number(threshold, "threshold", 0, 1)
        width = check_number(net_benefit_width, "net_benefit_width", 1e-6)
        rates = _rates(log_odds, mass, cut, sensitivity, specificity)
        widths["standardized_net_benefit"] = width
        needed.append(_benefit_variance(rate, cut, *rates) * (2 * z / width) ** 2)
    elif sensitivity is not None or specificity is not None:
        raise ValueError("sensitivity and specificity need the threshold they hold at.")
    criteria = dict(zip(widths, map(math.ceil, needed), strict=True))
    n_rows, mean, caution = max(criteria.values()), mass @ expit(log_odds), None
    if abs(logit(mean) - logit(rate)) > 0.25:
        caution = (
            f"The assumed risks have a mean of {mean:.2g}, but the prevalence is "
            f"{rate:g}. The rows for the slope hold only if the risks are right."
        )
    level = float(confidence_level)
    return ValidationSampleSize(
        n_rows, round(n_rows * rate), criteria, widths, level, caution
    )


def _distribution(
    rate: float, auc: float, normal: Any, beta: Any, y_proba: Any
) -> tuple[np.ndarray, np.ndarray]:
    """Return nodes on the scale of log-odds, and the mass of each."""
    if sum(given is not None for given in (normal, beta, y_proba)) > 1:
        raise ValueError("Pass only one of normal_log_odds, beta and y_proba.")
    if y_proba is not None:
        risks, _ = check_probabilities(read_numbers(y_proba, "y_proba"), "y_proba")
        # A risk of 0 or 1 is a row that says nothing of the slope.
        return logit(risks).clip(-700, 700), np.full(len(risks), 1 / len(risks))
    if beta is not None:
        a, b = _read_pair(beta, "beta", least_first=0)
        nodes = digamma(a) - digamma(b) + polygamma(1, [a, b]).sum() ** 0.5 * _NODES
        return nodes, softmax(a * log_expit(nodes) + b * log_expit(-nodes))
    bell = softmax(-(_NODES**2) / 2)
    if normal is not None:
        mean, spread = _read_pair(normal, "normal_log_odds", least_first=-math.inf)
        return mean + spread * _NODES, bell
    # These two means make the log-odds calibrated.
    spread = math.sqrt(2) * ndtri(auc)
    means = logit(rate) + np.array([[-0.5], [0.5]]) * spread**2
    return (means + spread * _NODES).ravel(), np.outer([1 - rate, rate], bell).ravel()


def _read_pair(pair: Any, name: str, least_first: float) -> tuple[float, float]:
    if np.shape(pair) != (2,):
        raise ValueError(f"{name} must be a pair of numbers; got {pair!r}.")
    first, second = pair
    return (
        check_number(first, f"{name}[0]", least_first),
        check_number(second, f"{name}[1]", 0),
    )


def _slope_variance(log_odds: np.ndarray, mass: np.ndarray) -> float:
    """Return that of one row: the inverse of its information, given the intercept."""
    weights = mass * expit(log_odds) * expit(-log_odds)
    center = weights @ log_odds / (weights.sum() or 1)
    if (information := float(weights @ (log_odds - center) ** 2)) < 1e-20:
        raise ValueError(
            "The assumed risks hardly vary between 0 and 1, so no sample would show "
            "their slope. Check the prevalence and the distribution."
        )
    return 1 / information


def _rows_for_auc(rate: float, auc: float, error: float) -> float:
    """Solve Newcombe's variance of the AUC, which is quadratic in the rows."""
    pairs = (1 - auc) / (2 - auc) + auc / (1 + auc)
    scale = auc * (1 - auc) / (rate * (1 - rate) * error**2)
    half = scale * pairs / 4
    return half + math.sqrt(half**2 + scale * (1 - pairs))


def _rates(
    log_odds: np.ndarray,
    mass: np.ndarray,
    threshold: float,
    sensitivity: Any,
    specificity: Any,
) -> tuple[float, float]:
    """Return the given sensitivity and specificity, or a calibrated model's."""
    flagged = log_odds >= logit(threshold)
    if sensitivity is None:
        sensitivity = np.average(flagged, weights=mass * expit(log_odds))
    if specificity is None:
        specificity = np.average(~flagged, weights=mass * expit(-log_odds))
    return (
        check_number(sensitivity, "sensitivity", 0, 1, closed=True),
        check_number(specificity, "specificity", 0, 1, closed=True),
    )


def _benefit_variance(
    rate: float, threshold: float, sensitivity: float, specificity: float
) -> float:
    """Return one row's variance of the standardized net benefit."""
    harm = (1 - rate) / rate * threshold / (1 - threshold)
    false_alarms = (1 - specificity) * (specificity + (1 - specificity) / rate)
    return sensitivity * (1 - sensitivity) / rate + harm**2 * false_alarms / (1 - rate)
