"""A verdict on whether the calibration error lies within a tolerance."""

import math
import warnings
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import read_risks
from skcalib._inference._cautions import caution, on_heavy_events, with_caution
from skcalib._inference._design import count_groups, read_tail, with_plain_design
from skcalib._inference._intervals import UndefinedError
from skcalib._inference._unbinned import (
    CONTINUOUS_SHARE,
    ErrorBounds,
    cutoff_bounds,
    l2_bounds,
)
from skcalib._inference._wording import percent, points, sample
from skcalib._inputs._arrays import plain
from skcalib._inputs._options import check_choice, check_count, check_number
from skcalib._inputs._predictions import Predictions
from skcalib._measures._line import observed_over_expected
from skcalib._numerics._averages import weighted_mean

CERTIFIED_ERRORS = ("l2", "cutoff")


@dataclass(frozen=True)
class Certificate:
    """A verdict on a tolerance, with its grounds. Prints as a short paragraph.

    Attributes
    ----------
    verdict : {"certified", "refuted", "undecided"}
        Whether the error is shown to be within the tolerance, beyond it, or neither.
    reason : str
        Why, and what to do if undecided.
    value : float
        The estimated error.
    low, high : float
        Bounds on the true error. ``high`` is 1 for the l2 error of continuous output.
    tolerance, confidence_level : float
        As asked.
    measure : {"l2", "cutoff"}
        As asked.
    prevalence : float
        The share of events: the accuracy for the top label, and that of the rarest
        class for the marginal error.
    observed_expected_ratio : float
        Those events over the number that the model expected; NaN if that is 0.
    n_rows, n_groups : int
        The rows of positive weight, and the groups that they come from.
    caution : str or None
        Why the level is only approximate on this sample, if it is.

    Examples
    --------
    >>> from skcalib.verification import certify
    >>> certificate = certify([0, 1] * 200, [0.2] * 400, tolerance=0.05)
    >>> certificate.verdict, round(certificate.observed_expected_ratio, 2)
    ('refuted', 2.5)
    """

    verdict: str
    reason: str
    value: float
    low: float
    high: float
    tolerance: float
    confidence_level: float
    measure: str
    prevalence: float
    observed_expected_ratio: float
    n_rows: int
    n_groups: int
    caution: str | None = None

    def __str__(self) -> str:
        return with_caution(f"{self.verdict.capitalize()}. {self.reason}", self.caution)


def certify(
    y_true: ArrayLike,
    y_proba: ArrayLike,
    *,
    tolerance: float,
    confidence_level: float = 0.9,
    measure: str = "l2",
    kind: str = "auto",
    n_bins: int = 15,
    groups: ArrayLike | None = None,
    sample_weight: ArrayLike | None = None,
    pos_label: Any = None,
    labels: ArrayLike | None = None,
) -> Certificate:
    r"""Decide whether the true calibration error is within a tolerance.

    The verdict is "certified" if the upper bound is within the tolerance, "refuted"
    if the lower bound exceeds it, and otherwise "undecided". The rows must not have
    served to fit or to recalibrate the model. With ``groups`` the verdict is still on
    a row's error, so a patient counts as often as they have rows.

    Parameters
    ----------
    y_true, y_proba : as in calibration_interval
    tolerance : float
        The largest acceptable error, between 0 and 1.
    confidence_level : float, default=0.9
        The level of the two bounds together. At 0.9, a wrong "certified" and a wrong
        "refuted" each have a chance of at most 5%.
    measure : {"l2", "cutoff"}, default="l2"
        "l2" is the root mean squared gap between the predicted and the true
        probability. No sample bounds it from above for continuous output, which can
        be refuted but never certified. Discrete output is judged on its values, and
        the rows whose value only one group has are charged to the upper bound.

        "cutoff" is the largest :math:`|E[(e - p) 1\{p \in I\}]|` over intervals
        :math:`I` (and over the classes, if marginal): the events missed or overstated,
        per row, in the worst range of predictions. A decision at a threshold depends
        on it, it can be certified for any model, and it never exceeds the l2 error
        of the same column.
    kind : as in calibration_interval
    n_bins : int, default=15
        The number of quantile bins in which the l2 error of output with many values
        is bounded from below.
    groups, sample_weight, pos_label, labels : as in calibration_interval

    Returns
    -------
    Certificate
        With ``verdict``, ``low``, ``high`` and ``reason``.

    Warns
    -----
    UserWarning
        If the tolerance exceeds half the prevalence, so that it says little.

    See Also
    --------
    required_sample_size : How many rows a certificate takes.
    skcalib.recalibration.ScalingBinning : Makes a model's output discrete.

    Examples
    --------
    >>> from skcalib.datasets import make_binary_predictions
    >>> from skcalib.verification import certify
    >>> data = make_binary_predictions(8000, n_values=10, random_state=0)
    >>> certify(data.y_true, data.y_proba, tolerance=0.04).verdict
    'certified'
    """
    tolerance = check_number(tolerance, "tolerance", 0, 1)
    tail, n_bins = read_tail(confidence_level), check_count(n_bins, "n_bins")
    check_choice(measure, "measure", CERTIFIED_ERRORS)
    given = y_true, y_proba, sample_weight, pos_label, labels, kind, groups
    predictions = with_plain_design(read_risks(*given))
    if measure == "l2":
        bounds = l2_bounds(predictions, n_bins, tail)
    else:
        bounds = cutoff_bounds(predictions, tail)
    n_rows = len(predictions)
    n_groups = count_groups(predictions.groups, n_rows)
    basis = f"{percent(confidence_level)} confidence; {sample(n_rows, n_groups)}"
    reason = _explain(bounds, tolerance, measure, basis, n_groups < n_rows)

    prevalence, observed_expected, context = _event_counts(predictions)
    reason += f" {context}"
    # With two outcomes, it does not matter which of them is called the event.
    rare = min(prevalence, 1 - prevalence if predictions.kind == "binary" else 1)
    if tolerance > rare / 2:
        lax = (
            f"The tolerance of {tolerance:g} exceeds half the prevalence of the rarer "
            f"outcome ({rare:.2g}), so a model could meet it and still misjudge that "
            "risk badly. Choose a smaller tolerance, and check observed over expected."
        )
        warnings.warn(lax, stacklevel=2)
        reason += f" {lax}"
    return Certificate(
        verdict=bounds.decide(tolerance),
        reason=reason,
        value=bounds.value,
        low=bounds.low,
        high=bounds.high,
        tolerance=tolerance,
        confidence_level=float(confidence_level),
        measure=measure,
        prevalence=prevalence,
        observed_expected_ratio=observed_expected,
        n_rows=n_rows,
        n_groups=n_groups,
        caution=caution(predictions) or on_heavy_events(predictions),
    )


def _explain(
    bounds: ErrorBounds, tolerance: float, measure: str, basis: str, repeated: bool
) -> str:
    """Return the reason for the verdict."""
    error = "The calibration error"
    if measure == "cutoff":
        error = "The net error in the worst range of predictions"
    low, high = points(bounds.low), points(bounds.high)
    limit, unit = f"the tolerance of {100 * tolerance:.6g}", "percentage points"
    if bounds.low > tolerance:
        return f"{error} is at least {low} {unit}, above {limit} ({basis})."
    if bounds.high <= tolerance:
        return f"{error} is at most {high} {unit}, within {limit} ({basis})."
    more = "groups" if repeated else "rows"
    remedy = (
        "Make the output discrete with ScalingBinning and certify that on new rows, "
        'or use measure="cutoff".'
    )
    if bounds.lone_share >= CONTINUOUS_SHARE:
        return (
            f"{error} is not shown to exceed {limit} {unit} ({basis}), but most "
            f"predicted values occur {'in one group' if repeated else 'once'} only. "
            "The error of continuous output can hide inside any bins, so no sample "
            f"bounds it from above. {remedy} If the output is discrete already, "
            f"collect more {more}."
        )
    reason = (
        f"{error} lies between {low} and {high} {unit}, which spans {limit} ({basis})."
    )
    if bounds.lone_share > tolerance**2 / 2:
        return (
            f"{reason} Values seen only once make up {100 * bounds.lone_share:.2g}% of "
            f"the rows, and count as wholly wrong. {remedy} More {more} also help."
        )
    if bounds.value >= tolerance:
        return (
            f"{reason} The estimate, {points(bounds.value)}, is not within it, so more "
            f"{more} would probably refute the model. Consider recalibrating it."
        )
    return (
        f"{reason} It takes more {more} to decide; required_sample_size says how many."
    )


def _event_counts(predictions: Predictions) -> tuple[float, float, str]:
    """Return the prevalence, observed over expected, and a sentence with both."""
    rates = [weighted_mean(e, weights) for _, e, weights in predictions.columns()]
    rarest = int(np.argmin(rates))
    try:
        column = next(islice(predictions.columns(), rarest, None))
        ratio = observed_over_expected(column)
    except UndefinedError:
        ratio = math.nan
    label = plain(predictions.column_labels()[rarest])
    subject = {
        "binary": "The prevalence",
        "top-label": "The accuracy",
        "marginal": f"The prevalence of the rarest class, {label!r},",
    }[predictions.kind]
    fact = f"{subject} is {points(rates[rarest])}%, and observed over expected is"
    said = "undefined" if math.isnan(ratio) else f"{ratio:.2f}"
    return rates[rarest], ratio, f"{fact} {said}."
