"""What follows from acting on each prediction that reaches a threshold."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skcalib._inference._influence import Term, mean_term
from skcalib._inference._intervals import Estimate, UndefinedError
from skcalib._inputs._arrays import first_offender, from_tensor
from skcalib._inputs._predictions import Column, Predictions
from skcalib._inputs._regression import read_numbers
from skcalib._inputs._weights import take_rows
from skcalib._kernels._bins import binned_sums
from skcalib._measures._measure import Measure


class DecisionCurve(NamedTuple):
    """The net benefit of a model and of treating everyone."""

    thresholds: np.ndarray
    net_benefit: np.ndarray
    treat_all: np.ndarray


def read_thresholds(thresholds: Any, name: str = "thresholds") -> np.ndarray:
    """Return one risk in [0, 1), or several."""
    thresholds = from_tensor(thresholds)
    cuts = read_numbers([thresholds] if np.ndim(thresholds) == 0 else thresholds, name)
    if (outside := (cuts < 0) | (cuts >= 1)).any():
        raise ValueError(
            f"{name} must lie in [0, 1), but has {first_offender(cuts, outside)}. "
            "Divide per cents by 100, and stop short of 1."
        )
    return cuts


def decision_curve(column: Column, thresholds: np.ndarray) -> DecisionCurve:
    """Return the true positives, less the false ones at each threshold's odds."""
    rising = np.unique(thresholds)
    # Bins are closed on the right, so p >= t lies above the float just below t.
    sums = binned_sums(*column, np.nextafter(rising, -1))
    events, weight = sums[2:4, ::-1].cumsum(axis=1)[:, ::-1]

    def benefit(treated: Any) -> np.ndarray:
        gain = events[treated] - (weight - events)[treated] * rising / (1 - rising)
        return gain[rising.searchsorted(thresholds)] / weight[0]

    return DecisionCurve(thresholds, benefit(slice(1, None)), benefit(0))


def default_thresholds(prevalence: float, reach: float = 0.0) -> np.ndarray:
    """Return 100 steps, which for a rare outcome end near ten times its rate."""
    end = round_up(max(10 * prevalence, reach) or 1)
    steps = np.arange(100) / 100 if end >= 1 else np.linspace(0, end, 101)
    return steps.round(12)  # a risk of 0.07 reaches the step 0.07


def round_up(value: float) -> float:
    """Return the next round number, at which an axis can end."""
    unit = 10.0 ** np.floor(np.log10(value))
    steps = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10])
    return float(f"{unit * steps[steps * unit >= value * (1 - 1e-9)][0]:.3g}")


def _flagged(rows: Predictions, threshold: float) -> np.ndarray:
    return rows.judged().scores.astype(np.float64, copy=False) >= threshold


def _benefit(name: str, label: str, of_all: bool) -> Measure:
    def value(rows: Predictions, threshold: float) -> float:
        curve = decision_curve(rows.judged(), np.array([threshold]))
        return float((curve.treat_all if of_all else curve.net_benefit)[0])

    def term(rows: Predictions, threshold: float) -> Term:
        gains = np.where(rows.judged().events, 1, -threshold / (1 - threshold))
        return mean_term(gains * (of_all or _flagged(rows, threshold)), rows.weights)

    return _define(name, label, value, term)


def _share(name: str, choose: Callable[..., tuple], if_none: str = "") -> Measure:
    """Define the share of marked rows among some: ``choose(flagged, events)``."""

    def marks_among(rows: Predictions, threshold: float) -> tuple:
        marks, among = choose(_flagged(rows, threshold), rows.judged().events == 1)
        if not among.any():
            raise UndefinedError(f"Undefined: {if_none}.")
        return marks[among], among

    def term(rows: Predictions, threshold: float) -> Term:
        (marks, among), influence = marks_among(rows, threshold), np.zeros(len(rows))
        share, influence[among], *_ = mean_term(marks, take_rows(rows.weights, among))
        return Term(share, influence)

    def interval(assessment: Any) -> Estimate:
        marks, among = marks_among(assessment.rows, assessment.threshold)
        return assessment.design.among(among).share(marks)

    label = name.replace("_", " ").capitalize()
    return _define(name, label, lambda *given: term(*given).value, term, interval)


_define = partial(Measure, tasks=("binary",), options=("threshold",), aspect="decision")
DEFINED = [
    replace(
        _share("flagged", lambda flagged, events: (flagged, np.ones_like(events))),
        of_curve=True,  # which keeps every row
    ),
    _share("sensitivity", lambda flagged, events: (flagged, events), "no events"),
    _share("specificity", lambda flagged, events: (~flagged, ~events), "only events"),
    _share(
        "positive_predictive_value",
        lambda flagged, events: (events, flagged),
        "no prediction reaches the threshold",
    ),
    _benefit("net_benefit", "Net benefit", of_all=False),
    _benefit("net_benefit_of_all", "Net benefit of treating all", of_all=True),
]
