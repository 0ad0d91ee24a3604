"""The one engine that judges subgroups and classes, for functions and reports alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import betainc

from skcalib._inference._bin_variance import pooled_rate, pseudo_count, rate_bounds
from skcalib._inference._design import count_groups, read_tail, with_plain_design
from skcalib._inference._intervals import ROWS_PER_BIN, Estimate
from skcalib._inference._inversion import bound_binned_error
from skcalib._inputs._categories import Categories
from skcalib._inputs._predictions import Predictions
from skcalib._measures._assessment import Assessment
from skcalib._measures._binned import NEEDS_TWO
from skcalib._measures._strata import strata_of
from skcalib._measures._subgroup_table import SubgroupCalibration, SubgroupError
from skcalib._measures._table import MEASURES
from skcalib._numerics._averages import weighted_mean

# With fewer rows, subgroups can match the labels by chance.
_ROWS_TO_SUSPECT_LABELS = 20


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

    def by_feature(self, rows: Any, features: dict[Any, Categories]) -> Breakdown:
        """Judge each level of each feature."""
        strata = list(strata_of(features))
        # A bin of one row shows no error, however large.
        parts = (
            (name, level, rows.take(own), max(len(own) // ROWS_PER_BIN, 1))
            for name, level, own in strata
        )
        return self._breakdown(rows, parts, len(strata))

    def by_class(self, rows: Predictions, classes: Sequence[Any]) -> Breakdown:
        """Judge each class's column against the rest."""
        parts = (
            ("class", label, rows.against_rest(column), self.n_bins)
            for column, label in enumerate(classes)
        )
        # What is set beside the classes must be their own average.
        whole = replace(rows, kind="marginal") if len(classes) > 2 else rows
        return self._breakdown(whole, parts, len(classes))

    def _breakdown(self, whole: Any, parts: Iterable[tuple], n_parts: int) -> Breakdown:
        n_tests, found = n_parts if self.simultaneous else 1, []
        for feature, level, rows, most_bins in parts:
            error = self._error(feature, level, rows, most_bins, n_tests)
            found.append(self._part(error, rows))
        result = SubgroupCalibration(
            subgroups=tuple(part.error for part in found),
            overall=self._error(None, "overall", whole, self.n_bins, 1),
            measure="l2" if isinstance(whole, Predictions) else "coverage",
            confidence_level=float(self.confidence_level),
            simultaneous=self.simultaneous,
        )
        return Breakdown(result, found)

    def _error(
        self, feature: Any, level: Any, rows: Any, most_bins: int, n_tests: int
    ) -> SubgroupError:
        rows, tail = with_plain_design(rows), read_tail(self.confidence_level) / n_tests
        if is_classifier := isinstance(rows, Predictions):
            scores, events, _ = rows.judged()
            expected = weighted_mean(scores, rows.weights)
        else:
            events, expected = rows.covered(self.interval_level), self.interval_level
        pooled = pooled_rate(events, rows.weights, rows.groups)
        rate, size = pooled.mean.clip(0, 1), pooled.effective_size(pseudo_count(tail))
        observed, least, most = np.append(rate, rate_bounds(rate, size, tail)).tolist()
        if is_classifier:
            binning = min(self.n_bins, most_bins), self.strategy
            value, low, high, pvalue, *_ = bound_binned_error(rows, *binning, tail)
        else:
            value, pvalue = abs(observed - expected), _tail(observed, expected, size[0])
            low = max(least - expected, expected - most, 0.0)
            high = max(most - expected, expected - least)
        return SubgroupError(
            *(feature, level, value, low, high, min(pvalue * n_tests, 1.0)),
            *(observed, expected, least, most),
            *(len(rows), count_groups(rows.groups, len(rows))),
        )

    def _part(self, error: SubgroupError, rows: Any) -> Part:
        found = {}
        if names := [n for n in self.measures if rows.task in MEASURES[n].tasks]:
            assessment = Assessment(rows, self.confidence_level, n_bins=self.n_bins)
            found = {name: assessment.estimate(name) for name in names}
        if not isinstance(rows, Predictions):
            coverage = Estimate(error.observed, error.observed_low, error.observed_high)
            return Part(error, None, {"interval_coverage": coverage} | found)
        size = Estimate(error.value, error.low, error.high)
        if error.n_groups < 2:
            size = Estimate(reason=NEEDS_TWO)
        n_events = int(np.count_nonzero(rows.judged().events))
        return Part(error, n_events, {"calibration_error": size} | found)


def repeating_the_labels(rows: Any, features: dict[Any, Categories]) -> list[Any]:
    """Name the features that select a classifier's rows by their outcome."""
    if not isinstance(rows, Predictions) or len(rows) < _ROWS_TO_SUSPECT_LABELS:
        return []
    n_seen, names = np.count_nonzero(np.bincount(rows.codes)), []
    for name, (_, codes) in features.items():
        label_of = np.zeros(codes.max() + 1, np.intp)
        label_of[codes] = rows.codes
        as_many = 1 < n_seen == np.count_nonzero(np.bincount(codes))
        if as_many and (label_of[codes] == rows.codes).all():
            names.append(name)
    return names


def _tail(observed: float, expected: float, size: float) -> float:
    """Return the binomial chance of a share this far out, on its own side."""
    if observed < expected:
        observed, expected = 1 - observed, 1 - expected
    if observed == expected:
        return 0.5
    return float(betainc(observed * size, (1 - observed) * size + 1, expected))
