"""One site's measure with its variance, on the scale on which sites are pooled."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, logit

from skcalib._inference._design import group_shares
from skcalib._inference._influence import Term
from skcalib._inference._intervals import (
    LEAST_EVENTS,
    LEAST_GROUPS,
    LEAST_UNITS,
    UndefinedError,
)
from skcalib._inputs._predictions import Column, Predictions
from skcalib._kernels._logistic import sigmoid
from skcalib._measures._assessment import Assessment
from skcalib._measures._line import fit_line, observed_over_expected
from skcalib._measures._line_fit import fit_intercept, has_both, on_logit_scale

RATIO, INTERCEPT = "observed_expected_ratio", "calibration_intercept"
SLOPE, AUC = "calibration_slope", "roc_auc_score"
# From the pooled scale back to each measure's own.
OWN_SCALE: dict[str, Callable[[Any], Any]] = {
    RATIO: np.exp,
    INTERCEPT: np.positive,
    SLOPE: np.positive,
    AUC: expit,
}


class Effect(NamedTuple):
    """What a site adds to the pool; NaN if nothing."""

    value: float = math.nan
    variance: float = math.nan
    remark: str | None = None  # what makes it unusual, to follow "sites with"


def site_effect(site: Assessment, name: str) -> Effect:
    """Return a site's effect, or why it has none."""
    if len(site.rows) < LEAST_UNITS:
        return Effect(remark=f"fewer than {LEAST_UNITS} rows")
    if site.design.n_units < LEAST_GROUPS:
        return Effect(remark=f"fewer than {LEAST_GROUPS} groups")
    try:
        with np.errstate(all="ignore"):
            effect = _effect(site, name)
    except UndefinedError as error:
        is_infinite = error.reason.startswith("Infinite")
        return Effect(remark=f"{'an infinite' if is_infinite else 'no'} estimate")
    if math.isnan(effect.value) or 1e-20 < effect.variance < 1e20:
        return effect
    return Effect(remark="no standard error")


def _effect(site: Assessment, name: str) -> Effect:
    known = site.known()
    if not has_both(events := known.rows.judged().events):
        remark = "only events" if events[0] else "no events"
        if name in (SLOPE, AUC):
            return Effect(remark=remark)
        return Effect(*_with_half_an_event(known.rows, name), remark)
    term, rows = site.term(name), site.rows
    if isinstance(rows, Predictions) and rows.weights is None and rows.groups is None:
        variance = _textbook_variance(rows, term, name)
    elif name in (SLOPE, AUC) and known.design.obstacle:
        # A sandwich of one or two events would pass the site off as the most precise.
        return Effect(remark=f"an outcome in fewer than {LEAST_EVENTS} rows or groups")
    else:
        design = (site if name == RATIO else known).design
        variance = design.standard_error(term).value ** 2
    value = np.float64(term.value)
    if name == RATIO:
        return Effect(np.log(value), variance / value**2)
    if name == AUC:
        return Effect(logit(value), variance / (value * (1 - value)) ** 2)
    return Effect(value, variance)


def _textbook_variance(rows: Predictions, term: Term, name: str) -> float:
    """Return the binomial, the logistic fit's or DeLong's, as meta-analyses take."""
    happened = rows.judged().events == 1
    if name == RATIO:
        return np.square(term.value) * (1 - happened.mean()) / happened.sum()
    if name == AUC:
        sides = term.influence[happened], term.influence[~happened]
        return sum(own @ own * len(own) / (len(own) - 1) for own in sides)
    return fit_line(rows, slope=name == SLOPE).variance


def _with_half_an_event(rows: Predictions, name: str) -> tuple[float, float]:
    """Add half a row of each outcome at a risk of a half, so (O + 1/2) / (E + 1/2).

    Leaving out the sites without events would raise the pooled ratio.
    """
    scores, events, weights = rows.judged()
    shares = group_shares(weights, rows.groups, len(rows))
    weights = np.ones(len(rows)) if weights is None else weights
    weights = np.append(weights / weights.sum() / (shares @ shares), [0.5, 0.5])
    events = np.append(events, [0, 1]).astype(np.uint8)
    column = Column(np.append(scores, [0.5, 0.5]), events, weights)
    if name == RATIO:
        variance = 1 / (weights @ events) - 1 / weights.sum()
        return math.log(observed_over_expected(column)), variance
    logits, _ = on_logit_scale(column, None)
    intercept = fit_intercept(logits).intercept
    fitted = sigmoid(logits.scores, 1.0, intercept)
    return intercept, 1 / np.dot(fitted * (1 - fitted), np.asarray(logits.weights))
