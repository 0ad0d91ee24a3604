"""A classifier's measures with their intervals."""

import math
from dataclasses import replace
from functools import partial

import numpy as np

from skcalib._inputs._predictions import Column, Predictions
from skcalib._inputs._weights import effective_size, take_rows
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._calibration_line import NoLineError, line_covariance
from skcalib._numerics._influence import Noise
from skcalib._numerics._share import proba_of_label
from skcalib.report import _class_terms as terms
from skcalib.report._brier_parts import brier_parts
from skcalib.report._intervals import Design, or_reason
from skcalib.report._phrases import count
from skcalib.report._summary import Counts, Estimate, Measures, Settings
from skcalib.verification._interval import describe_error

# With fewer of an outcome, the ratio's bounds come from the binomial distribution.
_EVENTS_FOR_NORMAL_RATIO = 10
NEEDS_TWO = "Undefined: telling error from noise takes two independent rows or groups."


def design_of(rows: Predictions, settings: Settings) -> Design:
    """Describe how the rows were sampled, and whether they can bear intervals."""
    design = Design.of(rows, settings)
    return design.needing_both(terms.judged_column(rows).events)


def with_events(counts: Counts, rows: Predictions) -> Counts:
    """Add the events, and the predictions that claimed certainty."""
    scores, events, weights = terms.judged_column(rows)
    impossible = proba_of_label(rows.proba, rows.codes) == 0
    return replace(
        counts,
        n_events=int(np.count_nonzero(events)),
        observed=weighted_mean(events, weights),
        expected=weighted_mean(scores, weights),
        n_certain=int(np.count_nonzero((scores == 0) | (scores == 1))),
        n_certain_and_wrong=int(np.count_nonzero(impossible)),
    )


def main_measures(rows: Predictions, settings: Settings, folds: np.ndarray) -> Measures:
    """Return all the measures of a whole sample."""
    design, column = design_of(rows, settings), terms.judged_column(rows)
    measures = part_measures(rows, settings)
    slope_is_off = measures["calibration_slope"].firm
    measures |= {
        "calibration_intercept": or_reason(_line, column, design, False, slope_is_off),
        "calibration_error": _error(rows, settings, design),
        "brier_score_loss": design.of_recipe(partial(terms.brier, rows)),
        "log_loss": design.of_recipe(partial(terms.log_loss, rows)),
        **brier_parts(rows, design, folds),
    }
    if rows.kind != "binary":
        marginal = replace(rows, kind="marginal")
        measures["marginal_calibration_error"] = _error(marginal, settings, design)
    return measures


def part_measures(rows: Predictions, settings: Settings) -> Measures:
    """Return the measures that each subgroup gets beside its calibration error."""
    design, column = design_of(rows, settings), terms.judged_column(rows)
    measures = {
        "observed_expected_ratio": or_reason(_ratio, column, design),
        "calibration_slope": or_reason(_line, column, design, True),
        "roc_auc_score": or_reason(_auc, rows, design),
    }
    if rows.kind != "binary":
        measures["accuracy_score"] = design.share(column.events)
    return measures


def at_threshold(rows: Predictions, threshold: float, settings: Settings) -> Measures:
    """Return what follows from acting on each prediction that reaches a threshold."""
    design, column = design_of(rows, settings), terms.judged_column(rows)
    flagged, events = terms.is_flagged(column, threshold), column.events.view(bool)
    everyone = column._replace(scores=np.ones(len(events)))
    return {
        "flagged": design.share(flagged),
        "sensitivity": design.share_among(flagged, events, "Undefined: no events."),
        "specificity": design.share_among(~flagged, ~events, "Undefined: only events."),
        "positive_predictive_value": design.share_among(
            events, flagged, "Undefined: no prediction reaches the threshold."
        ),
        "net_benefit": design.interval(terms.net_benefit(column, threshold)),
        "net_benefit_of_all": design.interval(terms.net_benefit(everyone, threshold)),
    }


def _error(rows: Predictions, settings: Settings, design: Design) -> Estimate:
    if design.n_units < 2:
        return Estimate(reason=NEEDS_TWO)
    found, test = describe_error(
        rows, settings.n_bins, "quantile", settings.confidence_level, settings.tail
    )
    note = None
    if test.gaps.lone_mass > 0.25:
        note = (
            "Many bins hold a single row or group, whose error cannot be told from "
            "noise, so the estimate says little."
        )
    firm = found.low > 0 and test.pvalue() < 2 * settings.strict_tail
    return Estimate(found.value, found.low, found.high, note=note, firm=firm)


def _ratio(column: Column, design: Design) -> Estimate:
    term = terms.observed_expected(column)
    if (
        not design.obstacle
        and design.n_rarer(column.events) >= _EVENTS_FOR_NORMAL_RATIO
    ):
        return design.interval(term, ideal=1)
    expected = weighted_mean(column.scores, column.weights)
    of_share = design.share_bounds(column.events)[1]

    def bounds(tail: float) -> tuple[float, float]:
        low, high = of_share(tail)
        return low / expected, high / expected

    return design.estimate(term.value, bounds, ideal=1)


def _line(
    column: Column, design: Design, slope: bool, misfit: bool = False
) -> Estimate:
    """Return the slope or the intercept, with the interval of any logistic fit.

    That interval trusts the fit. The intercept's holds the slope at 1, and is too
    narrow where that is false, so a known ``misfit`` takes the sandwich instead.
    """
    fit, note, noise = terms.fit_line(column, slope=slope), None, None
    if fit.kept is not None:
        n_left_out = count(len(column.events) - len(fit.kept), "prediction")
        note = f"Leaves out {n_left_out} of exactly 0 or 1, for lack of log-odds."
    if not (design.obstacle or (misfit and design.groups is None)):
        try:
            noise = _line_noise(fit, design)
        except (NoLineError, np.linalg.LinAlgError):
            reason = "No interval: the predictions between 0 and 1 vary too little."
            return Estimate(fit.term.value, reason=reason, note=note)
    return replace(design.interval(fit.term, float(slope), noise), note=note)


def _line_noise(fit: terms.FittedLine, design: Design) -> Noise:
    groups = design.groups if fit.kept is None else take_rows(design.groups, fit.kept)
    variance = line_covariance(fit.logits, fit.line, groups)[-1, -1]
    if not variance > 0:
        raise NoLineError
    if groups is None:
        return Noise(math.sqrt(variance), df=1e9)  # as good as normal
    # A sandwich is too small when a few groups hold the information: the fit follows
    # them, and their residuals shrink. This is in the spirit of Bell and McCaffrey.
    shares = np.bincount(groups, fit.leverage)
    n_effective = max(1 / float(shares @ shares), 2)
    df = min(design.noise(fit.term).df, n_effective - 1)
    return Noise(math.sqrt(variance * n_effective / (n_effective - 1)), df)


def _auc(rows: Predictions, design: Design) -> Estimate:
    term = terms.auc(rows)
    if rows.kind != "binary":
        n_absent = len(rows.classes) - len(np.unique(rows.codes))
        note = f"Leaves out {count(n_absent, 'class', 'classes')} that no row has."
        return replace(design.interval(term), note=note if n_absent else None)
    if design.obstacle or 1e-12 < term.value < 1 - 1e-12:
        return design.interval(term)
    # All pairs are ranked alike, which leaves no variance. Disjoint pairs are
    # independent, so that has a chance of at most AUC ** n_pairs.
    n_pairs = float(design.n_rarer(rows.codes))
    if rows.weights is not None:
        sides = (rows.weights[rows.codes == side] for side in (0, 1))
        n_pairs = min(n_pairs, *(effective_size(side, len(side)) for side in sides))
    reach = design.tail ** (1 / n_pairs)
    return (
        Estimate(1.0, reach, 1.0) if term.value > 0.5 else Estimate(0.0, 0.0, 1 - reach)
    )
