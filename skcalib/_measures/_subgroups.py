"""The one engine that judges subgroups and classes, for functions and reports alike."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc

from skcalib._censoring._predictions import Risks
from skcalib._censoring._strata import NotFollowedError
from skcalib._inference._bin_variance import (
    column_rates,
    pooled_rate,
    pseudo_count,
    rate_bounds,
)
from skcalib._inference._combined import CombinedTest
from skcalib._inference._design import count_groups, read_tail, with_plain_design
from skcalib._inference._intervals import ROWS_PER_BIN, Estimate
from skcalib._inference._inversion import JUST_ABOVE_ZERO, bound_binned_error
from skcalib._inference._outcome_weights import event_weight
from skcalib._inputs._categories import Categories
from skcalib._inputs._horizon import EVENT, had_event
from skcalib._inputs._predictions import Predictions
from skcalib._measures._assessment import Assessment
from skcalib._measures._binned import NEEDS_TWO
from skcalib._measures._strata import strata_of
from skcalib._measures._subgroup_table import SubgroupCalibration, SubgroupError
from skcalib._measures._table import MEASURES
from skcalib._numerics._averages import weighted_mean

# With fewer rows, subgroups can match the labels by chance.
_ROWS_TO_SUSPECT_LABELS = 20
_USUAL_LEVEL = 0.05


class Part(NamedTuple):
    """One subgroup, or one class against the rest."""

    error: SubgroupError
    n_events: int | None
    measures: dict[str, Estimate]


class Breakdown(NamedTuple):
    """The parts of a sample, and their errors as one result."""

    result: SubgroupCalibration
    parts: list[Part]


@dataclass(frozen=True)
class SubgroupJudge:
    """Finds each part's error, and beside it the ``measures`` that apply to the part.

    A classifier's error is the binned one. A regressor's is the distance of its
    coverage from ``interval_level``.
    """

    confidence_level: float
    n_bins: int
    interval_level: float
    strategy: str = "quantile"
    simultaneous: bool = True
    measures: tuple[str, ...] = ()
    n_sharing: int = 1  # such judges, among which the level is divided

    def by_feature(
        self,
        rows: Any,
        features: dict[Any, Categories],
        unfair: Sequence[Any] | None = None,
    ) -> Breakdown:
        """Judge each level of each feature.

        The features share the level equally, so one of many levels hides no other.
        ``unfair`` names those that repeat the outcome, if that is already known.
        """
        if unfair is None:
            unfair = repeating_the_labels(rows, features)
        strata = list(strata_of(features))
        n_levels = Counter(stratum.feature for stratum in strata)
        n_features = max(len(features.keys() - set(unfair)), 1)
        # A bin of one row shows no error, however large.
        parts = (
            (name, level, rows.take(own), max(len(own) // ROWS_PER_BIN, 1))
            for name, level, own in strata
        )
        n_tests = {name: n * n_features for name, n in n_levels.items()}
        return self._breakdown(rows, parts, n_tests, unfair)

    def by_class(self, rows: Predictions, classes: Sequence[Any]) -> Breakdown:
        """Judge each class's column against the rest."""
        parts = (
            ("class", label, rows.against_rest(column), self.n_bins)
            for column, label in enumerate(classes)
        )
        # What is set beside the classes must be their own average.
        whole = replace(rows, kind="marginal") if len(classes) > 2 else rows
        return self._breakdown(whole, parts, {"class": len(classes)})

    def _breakdown(
        self,
        whole: Any,
        parts: Iterable[tuple],
        n_tests: dict[Any, int],
        unfair: Sequence[Any] | None = None,
    ) -> Breakdown:
        # A subgroup may have too few events to show what one weighs.
        shared, found = None, []
        if unfair is not None and whole.task == "binary" and whole.weights is not None:
            shared = event_weight(with_plain_design(whole).judged())
        for feature, level, rows, most_bins in parts:
            own = n_tests[feature] * self.n_sharing if self.simultaneous else 1
            try:
                error = self._error(feature, level, rows, most_bins, own, shared)
                part = self._part(error, rows)
            except NotFollowedError:
                part = self._not_followed(feature, level, with_plain_design(rows))
            if feature in (unfair or ()):
                error = replace(part.error, direction=None, repeats_outcome=True)
                part = part._replace(error=error)
            found.append(part)
        result = SubgroupCalibration(
            subgroups=tuple(part.error for part in found),
            overall=self._error(None, "overall", whole, self.n_bins, 1),
            measure="l2" if isinstance(whole, Risks) else "coverage",
            confidence_level=float(self.confidence_level),
            simultaneous=self.simultaneous,
        )
        return Breakdown(result, found)

    def _error(
        self,
        feature: Any,
        level: Any,
        rows: Any,
        most_bins: int,
        n_tests: int,
        event_weight: float | None = None,
    ) -> SubgroupError:
        rows, tail = with_plain_design(rows), read_tail(self.confidence_level) / n_tests
        if is_classifier := isinstance(rows, Risks):
            column = rows.judged()
            expected = weighted_mean(column.scores, rows.weights)
            pooled = column_rates(column, np.zeros(len(rows), np.intp), rows.groups)
        else:
            events, expected = rows.covered(self.interval_level), self.interval_level
            pooled = pooled_rate(events, rows.weights, rows.groups)
        rate, size = pooled.mean.clip(0, 1), pooled.effective_size(pseudo_count(tail))
        observed, least, most = np.append(rate, rate_bounds(rate, size, tail)).tolist()
        if is_classifier:
            binning = min(self.n_bins, most_bins), self.strategy
            found = bound_binned_error(rows, *binning, tail, event_weight)
            high, pvalue = found.high, found.pvalue
            alarm = alarm_level(self.confidence_level) / n_tests
            value, low = lifted(found.value, found.low, found.combined, alarm)
            direction = _direction(found.combined)
        else:
            value, pvalue = abs(observed - expected), _tail(observed, expected, size[0])
            low = max(least - expected, expected - most, 0.0)
            high = max(most - expected, expected - least)
            direction = "too narrow" if observed < expected else "too wide"
        return SubgroupError(
            *(feature, level, value, low, high, min(pvalue * n_tests, 1.0)),
            *(observed, expected, least, most),
            *(len(rows), count_groups(rows.groups, len(rows))),
            direction if low > 0 else None,
        )

    def _part(self, error: SubgroupError, rows: Any) -> Part:
        found = {}
        if names := [n for n in self.measures if rows.task in MEASURES[n].tasks]:
            assessment = Assessment(rows, self.confidence_level, n_bins=self.n_bins)
            found = {name: assessment.estimate(name) for name in names}
        if not isinstance(rows, Risks):
            coverage = Estimate(error.observed, error.observed_low, error.observed_high)
            return Part(error, None, {"interval_coverage": coverage} | found)
        size = Estimate(error.value, error.low, error.high)
        if error.n_groups < 2:
            size = Estimate(reason=NEEDS_TWO)
        n_events = int(np.count_nonzero(rows.judged().happened))
        return Part(error, n_events, {"calibration_error": size} | found)

    def _not_followed(self, feature: Any, level: Any, rows: Any) -> Part:
        """Return a part of which any error and any rate remain possible."""
        error = SubgroupError(
            *(feature, level, 0.0, 0.0, 1.0, 1.0),
            *(math.nan, weighted_mean(rows.proba, rows.weights), 0.0, 1.0),
            *(len(rows), count_groups(rows.groups, len(rows))),
        )
        names = [name for name in self.measures if rows.task in MEASURES[name].tasks]
        nothing = Estimate(reason="Undefined: nobody is followed to the horizon.")
        measures = dict.fromkeys(["calibration_error", *names], nothing)
        return Part(error, int(had_event(rows.outcome).sum()), measures)


def lifted(
    value: float, low: float, test: CombinedTest, level: float
) -> tuple[float, float]:
    """Return an error and its lower end, both above 0 if the test rejects."""
    if low > 0 or not (least := test.least_error(level)):
        return value, low
    value = max(value, JUST_ABOVE_ZERO)
    return value, min(least, value)


def alarm_level(confidence_level: float) -> float:
    """Return the chance of a false alarm that the combined tests of a verdict share.

    At an error of 0 an interval's upper end cannot miss, so the lower one may have both
    tails. It takes the second only as far as the customary 5%.
    """
    tail = read_tail(confidence_level)
    return max(tail, min(2 * tail, _USUAL_LEVEL))


def _direction(test: CombinedTest) -> str:
    """Name the larger of a shift and a wrong slope, if it explains the fault."""
    # On the scale of log p, it must hold a third of the evidence that the bins do,
    # unless it is as large: one event at a probability of 0 is evidence without end.
    patterns = [
        (part.gap, names[part.direction > 0])
        for part, names in (
            (test.ratio, ("too high", "too low")),
            (test.slope, ("too extreme", "too moderate")),
        )
        if part.pvalue <= _USUAL_LEVEL
        if part.pvalue <= test.bins.pvalue ** (1 / 3) or part.gap >= test.bins.gap
    ]
    return max(patterns)[1] if patterns and test.n_columns == 1 else "uneven"


def repeating_the_labels(rows: Any, features: dict[Any, Categories]) -> list[Any]:
    """Name the features that select a classifier's rows by their outcome."""
    if not isinstance(rows, Risks) or len(rows) < _ROWS_TO_SUSPECT_LABELS:
        return []
    if isinstance(rows, Predictions):
        targets = [rows.codes]
    else:  # the event by the horizon, or at any time
        targets = [had_event(rows.outcome), rows.outcome.status == EVENT]
    return [
        name
        for name, (_, codes) in features.items()
        if any(_gives_away(codes, labels) for labels in targets)
    ]


def _gives_away(codes: np.ndarray, labels: np.ndarray) -> bool:
    n_seen = int(np.count_nonzero(np.bincount(labels)))
    label_of = np.zeros(int(codes.max()) + 1, np.intp)
    label_of[codes] = labels
    # A cause of death has more levels than the outcome, and still gives it away.
    most = max(n_seen, len(labels) // _ROWS_TO_SUSPECT_LABELS)
    few = n_seen > 1 and np.count_nonzero(np.bincount(codes)) <= most
    return bool(few and (label_of[codes] == labels).all())


def _tail(observed: float, expected: float, size: float) -> float:
    """Return the binomial chance of a share this far out, on its own side."""
    if observed < expected:
        observed, expected = 1 - observed, 1 - expected
    if observed == expected:
        return 0.5
    return float(betainc(observed * size, (1 - observed) * size + 1, expected))
