"""What follows from acting on each prediction that reaches a threshold."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from skcalib._inference._influence import Term, mean_term
from skcalib._inference._intervals import Estimate, UndefinedError
from skcalib._inference._outcome_weights import scale_odds
from skcalib._inputs._arrays import first_offender, from_tensor
from skcalib._inputs._predictions import Column, Predictions
from skcalib._inputs._regression import read_numbers
from skcalib._inputs._weights import take_rows
from skcalib._kernels._bins import binned_sums
from skcalib._measures._measure import Measure
from skcalib._numerics._averages import weighted_mean, weighted_quantile

_MOST_TERMS, _LEAST_KNOTS = 2_000_000, 15
_CELLS = {
    "true_positives": 3,
    "false_positives": 2,
    "false_negatives": 1,
    "true_negatives": 0,
}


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


def default_thresholds(columns: list[Column], reach: float = 0.0) -> np.ndarray:
    """Return 100 steps from 0 to where the models' curves have no more to show.

    That is where 99% of the predictions have passed, but between twice and eight times
    the odds of the outcome. The steps go at least to ``reach``.
    """
    rate = min(max(weighted_mean(events, weights) for _, events, weights in columns), 1)
    passed = max(weighted_quantile(c.scores, c.weights, 0.99) for c in columns)
    end = np.clip(passed, scale_odds(rate, 2), scale_odds(rate, 8))
    end = round_up(max(end, reach) or 1)
    steps = np.arange(100) / 100 if end >= 1 else np.linspace(0, end, 101)
    return steps.round(12)  # a risk of 0.07 reaches the step 0.07


def benefit_bounds(found: Any, thresholds: np.ndarray) -> np.ndarray | None:
    """Return an assessment's pointwise bounds on the net benefit, if it allows any."""
    found = found.known()
    if found.design.obstacle:
        return None
    # Where rows are many, margins change slowly, and some thresholds stand for all.
    rising = np.unique(thresholds)
    stride = math.ceil(len(rising) / max(_MOST_TERMS / len(found.rows), _LEAST_KNOTS))
    knots = np.append(rising[:-1:stride], rising[-1])
    margins = [found.design.margin(_benefit_term(found.rows, cut)) for cut in knots]
    benefit = decision_curve(found.rows.judged(), thresholds).net_benefit
    return benefit + np.outer([-1, 1], np.interp(thresholds, knots, margins))


def decision_counts(found: Any) -> dict[str, float]:
    """Return an assessment's true and false positives and negatives at its threshold.

    With weights or censoring they are estimates, which add up to the number of rows.
    """
    rows = found.known().rows
    cells = 2 * _flagged(rows, found.threshold) + rows.judged().events.astype(np.intp)
    counts = np.bincount(cells, rows.weights, 4)
    counts = (counts * (len(found.rows) / counts.sum())).tolist()
    return {name: counts[cell] for name, cell in _CELLS.items()}


def round_up(value: float) -> float:
    """Return the next round number, at which an axis can end."""
    unit = 10.0 ** np.floor(np.log10(value))
    steps = np.array([1, 1.2, 1.5, 2, 2.5, 3, 4, 5, 6, 8, 10])
    return float(f"{unit * steps[steps * unit >= value * (1 - 1e-9)][0]:.3g}")


def _flagged(rows: Predictions, threshold: float) -> np.ndarray:
    return rows.judged().scores.astype(np.float64, copy=False) >= threshold


def _benefit_term(
    rows: Predictions, threshold: float, of_model: int = 1, of_all: int = 0
) -> Term:
    gains = np.where(rows.judged().events, 1, -threshold / (1 - threshold))
    gains *= of_model * _flagged(rows, threshold) + of_all
    return mean_term(gains, rows.weights)


def _benefit(name: str, label: str, of_model: int, of_all: int) -> Measure:
    """Define a sum of the net benefits of the model and of treating all."""

    def value(rows: Predictions, threshold: float) -> float:
        curve = decision_curve(rows.judged(), np.array([threshold]))
        return float((of_model * curve.net_benefit + of_all * curve.treat_all)[0])

    term = partial(_benefit_term, of_model=of_model, of_all=of_all)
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
        return Term(share, influence, 0.0, 1.0)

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
    _share(
        "negative_predictive_value",
        lambda flagged, events: (~events, ~flagged),
        "every prediction reaches the threshold",
    ),
    _benefit("net_benefit", "Net benefit", 1, 0),
    _benefit("net_benefit_of_all", "Net benefit of treating all", 0, 1),
    _benefit("net_benefit_gain", "Gain over treating all", 1, -1),
]
