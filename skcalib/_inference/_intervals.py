"""From an estimate and its rows' influences to an interval, or to a reason for none."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skcalib._inference._bin_variance import bound_rates
from skcalib._inference._design import count_groups, count_rarer, plain_design
from skcalib._inference._influence import (
    StandardError,
    Term,
    draw_noise,
    term_bounds,
)
from skcalib._inputs._predictions import Column
from skcalib._inputs._weights import take_rows
from skcalib._numerics._averages import weighted_mean

LEAST_UNITS, LEAST_GROUPS, LEAST_EVENTS, ROWS_PER_BIN = 10, 5, 3, 10
NO_VARIATION = "No interval: these rows show no variation to base one on."
TOO_LARGE = "Undefined: the computation leaves the range of floating-point numbers."

Bounds = Callable[[float], tuple[float, float]]  # for the chance that each end misses


class UndefinedError(ValueError):
    """These rows give a measure no value.

    The first argument is a sentence to stand in its place. A second one words it for
    the caller of a metric, with a remedy.
    """

    @property
    def reason(self) -> str:
        """The sentence."""
        return self.args[0]

    def __str__(self) -> str:
        return self.args[-1]


@dataclass(frozen=True)
class Estimate:
    """A measure with its interval. ``reason`` says why a part of it is None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None
    note: str | None = None
    # Whether it differs from its ideal after Bonferroni's correction, too.
    firm: bool = False

    def as_floats(self) -> tuple[float, float, float]:
        """Return the value and its bounds, with NaN for None."""
        return tuple(np.array([self.value, self.low, self.high], float).tolist())

    def remarks(self) -> str | None:
        """Return the reason and the note as one text, if there is either."""
        return " ".join(filter(None, (self.reason, self.note))) or None

    def excludes(self, number: float) -> bool:
        """Tell whether there is an interval, and the number lies outside it."""
        if self.low is None or self.high is None:
            return False
        return not self.low <= number <= self.high


@dataclass(frozen=True)
class Design:
    """How some rows were sampled, and whether they are enough for an interval."""

    weights: np.ndarray | None
    groups: np.ndarray | None
    n_units: int
    tail: float
    strict_tail: float  # at which the tests of a verdict together keep the level
    obstacle: str | None = None

    @classmethod
    def of(cls, rows: Any, tail: float, n_tests: int = 1) -> Self:
        """Describe rows that have a plain design."""
        n_units, obstacle = count_groups(rows.groups, len(rows)), None
        if len(rows) < LEAST_UNITS:
            obstacle = f"No interval: one needs at least {LEAST_UNITS} rows."
        elif n_units < LEAST_GROUPS:
            obstacle = f"No interval: one needs at least {LEAST_GROUPS} groups."
        return cls(rows.weights, rows.groups, n_units, tail, tail / n_tests, obstacle)

    def n_rarer(self, events: np.ndarray) -> int:
        """Count the independent units that have the rarer outcome."""
        return count_rarer(events, self.groups)

    def needing_both(self, events: np.ndarray) -> Self:
        """Withhold intervals if one outcome is too rare to show its variance."""
        if self.obstacle or self.n_rarer(events) >= LEAST_EVENTS:
            return self
        units = "rows" if self.groups is None else "groups"
        obstacle = f"No interval: one needs {LEAST_EVENTS} {units} with each outcome."
        return replace(self, obstacle=obstacle)

    def among(self, chosen: np.ndarray) -> Self:
        """Return the weights and groups of some rows."""
        own = take_rows(self.weights, chosen), take_rows(self.groups, chosen)
        weights, groups = plain_design(*own)
        return replace(self, weights=weights, groups=groups)

    def estimate(
        self, value: float, bounds: Bounds, ideal: float | None = None
    ) -> Estimate:
        """Return a value between its bounds, and how firmly they exclude the ideal."""
        low, high = bounds(self.tail)
        if not math.isfinite(low + high):
            return Estimate(value, reason="No interval: its ends are too far apart.")
        firm = False
        if ideal is not None and not low <= ideal <= high:
            lowest, highest = bounds(self.strict_tail)
            firm = not lowest <= ideal <= highest
        low, high = float(min(low, value)), float(max(high, value))
        return Estimate(value, low, high, firm=firm)

    def standard_error(self, term: Term) -> StandardError:
        """Return the cluster-robust standard error of an estimate."""
        leverage = self.weights if term.leverage is None else term.leverage
        return StandardError.of(term.influence, self.groups, leverage)

    def margin(self, term: Term) -> float:
        """Return how far each end of its interval lies from an estimate."""
        return self.standard_error(term).margin(self.tail)

    def interval(
        self, term: Term, ideal: float | None = None, error: StandardError | None = None
    ) -> Estimate:
        """Return an estimate with Student's interval."""
        if not math.isfinite(term.value):
            return Estimate(reason=TOO_LARGE)
        if self.obstacle:
            return Estimate(term.value, reason=self.obstacle)
        found = error or self.standard_error(term)
        if found.value <= 1e-13 * abs(term.value):
            return Estimate(term.value, reason=NO_VARIATION)
        return self.estimate(
            term.value, lambda tail: term_bounds(term, found.margin(tail)), ideal
        )

    def share_bounds(self, marks: np.ndarray) -> tuple[float, Bounds]:
        """Return the share of marked rows, and Clopper and Pearson's bounds for it."""
        share = min(weighted_mean(marks, self.weights), 1.0)
        return share, self.rate_bounds(
            Column(np.zeros(len(marks)), marks, self.weights)
        )

    def rate_bounds(self, column: Column) -> Bounds:
        """Return Clopper and Pearson's bounds on a column's event rate."""
        of_bins = bound_rates(
            column, np.zeros(len(column.events), np.intp), self.groups
        )

        def bounds(tail: float) -> tuple[float, float]:
            (low,), (high,) = of_bins(tail)
            return float(low), float(high)

        return bounds

    def share(self, marks: np.ndarray, ideal: float | None = None) -> Estimate:
        """Return the share of marked rows, with its interval."""
        return self.estimate(*self.share_bounds(marks), ideal)

    def absolute_gap(
        self, value: float, mass: np.ndarray, covariance: np.ndarray, excess: float = 0
    ) -> Estimate:
        """Return the mean absolute value of gaps whose estimates are normal.

        Noise can only raise it by its own mean absolute value, and only lower it along
        the true gaps' signs. Both bounds hold at gaps of 0, where a bootstrap fails.
        ``excess`` is a part of the value that the covariance does not account for.
        """
        if withheld := self._withheld(value, covariance):
            return withheld
        df = self.n_units - 1
        covariance = covariance * (self.n_units / df)
        noise = mass @ np.abs(draw_noise(covariance, df))
        worst_signs = StandardError(math.sqrt(mass @ np.abs(covariance) @ mass), df)

        def bounds(tail: float) -> tuple[float, float]:
            low = value - excess - float(np.quantile(noise, 1 - tail))
            return max(low, 0.0), value + worst_signs.margin(tail)

        return self.estimate(value, bounds, ideal=0)

    def gap_quantile(
        self,
        value: float,
        level: float,
        gaps: np.ndarray,
        covariance: np.ndarray,
        least_variance: np.ndarray,
    ) -> Estimate:
        """Return a quantile of the absolute values of equally heavy, normal gaps.

        Each end moves every gap by a multiple of its standard error: the one that the
        same quantile of the noise passes with the chance of that end.
        """
        if withheld := self._withheld(value, covariance):
            return withheld
        df = self.n_units - 1
        covariance = covariance * (self.n_units / df)
        errors, sizes = np.sqrt(covariance.diagonal().clip(1e-30)), np.abs(gaps)
        scores = np.abs(draw_noise(covariance, df)) / errors[:, None]
        scores = np.quantile(scores, level, axis=0)
        errors = np.maximum(errors, np.sqrt(least_variance.clip(0)))
        offset = value - float(np.quantile(sizes, level))  # the gaps stand for rows

        def bounds(tail: float) -> tuple[float, float]:
            up = StandardError(1.0, df).margin(tail)
            down = max(float(np.quantile(scores, 1 - tail)), up)
            moved = sizes + np.outer([-down, up], errors)
            low, high = np.quantile(moved, level, axis=1).tolist()
            return max(low + min(offset, 0), 0.0), high + max(offset, 0)

        return self.estimate(value, bounds, ideal=0)

    def _withheld(self, value: float, covariance: np.ndarray) -> Estimate | None:
        if not np.isfinite(covariance).all():
            return Estimate(reason=TOO_LARGE)
        if self.obstacle:
            return Estimate(value, reason=self.obstacle)
        if np.trace(covariance) < 1e-20:
            return Estimate(value, reason=NO_VARIATION)
        return None
