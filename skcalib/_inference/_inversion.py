"""Bounds on the squared binned error, by inverting a test of each candidate value.

The estimate behaves like a sum of scaled noncentral chi-squared variables. Its first
three cumulants are worked out *at the candidate*, as in Wilson's interval for a
proportion, so that a bin without events keeps its uncertainty. Pearson's shifted
chi-squared with those cumulants gives the quantile.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

from skcalib._inference._bin_variance import pseudo_count
from skcalib._inference._combined import CombinedTest, combined_test
from skcalib._inference._gaps import Gaps, measure_gaps
from skcalib._inference._tails import (
    CHI_SQUARED_SKEW,
    normal_score,
    standard_quantile,
    standard_tail,
    student_tail,
    tail_for_student,
)
from skcalib._inputs._predictions import Predictions

# An error too jagged for the combined test's few bins still shows in the estimate.
_ESTIMATE_SHARE = 0.1
# The estimate and its lower bound, if it was clipped and yet a test shows an error.
JUST_ABOVE_ZERO = 1e-13


class SquaredErrorTest:
    """The distribution of the estimate, were the squared error a given candidate."""

    def __init__(self, gaps: Gaps, tail: float) -> None:
        self.gaps, self.tail = gaps, max(tail_for_student(tail, gaps.df), 1e-15)
        self._johnson = (2 * float(normal_score(tail)) ** 2 + 1) / 6
        self._gap = gaps.rate - gaps.proba
        squared = gaps.mass * self._gap**2
        self._plug_in = float(squared.sum())
        self._seen = squared / (self._plug_in or 1)
        self._mass_noise = gaps.mass_noise / (self._plug_in or 1)
        self._unit = gaps.mass / gaps.size
        self._pairs = gaps.n_groups / (gaps.n_groups - 1)

        smooth = gaps.smoothed_rate(pseudo_count(tail))
        self._least_variance = variance = gaps.variance(smooth)
        self._outward = np.where(smooth < gaps.proba, -1, 1) / np.sqrt(gaps.mass)
        # Error beyond the estimate most likely sits where it is hardest to see.
        hidden = variance * (squared + variance)
        self._hidden = hidden / (hidden.sum() or 1)
        self._floor = max(gaps.estimate, 0.0)

    def low(self) -> float:
        """Return the smallest squared error that could give an estimate this large."""
        estimate = self.gaps.estimate
        if estimate <= 0 or self.largest_estimate(0.0) >= estimate:
            return 0.0
        return _solve(self.largest_estimate, estimate, 0.0, estimate)

    def high(self) -> float:
        """Return the largest squared error that could give an estimate this small.

        An estimate so far below 0 that it would rule out every error is raised first,
        so that chance cannot pass for precision. Bins of one group are charged in full.
        """
        if len(self._gap) == 0:
            return 1.0
        start = self._floor
        smallest = self._smallest_estimate(start)
        target = max(self.gaps.estimate, smallest / 2)
        step = 3 * (target - smallest)
        while self._smallest_estimate(start + step) < target:
            start, step = start + step, 2 * step
            if start >= 1:
                return 1.0
        found = _solve(self._smallest_estimate, target, start, start + step)
        return min(found + self.gaps.lone_mass, 1.0)

    def pvalue(self) -> float:
        """Return the smallest tail at which ``low`` would be positive."""
        deviation, skewness = self._moments_below(0.0)
        if self.gaps.estimate <= 0 or deviation == 0:
            return float(self.gaps.estimate <= 0)
        z = self.gaps.estimate / deviation
        tail = max(standard_tail(skew, z) for skew in _milder(skewness))
        return student_tail(tail, self.gaps.df)

    def largest_estimate(self, candidate: float) -> float:
        """Return the upper quantile, with the observed gaps scaled to the candidate."""
        deviation, skewness = self._moments_below(candidate)
        z = max(standard_quantile(skew, self.tail) for skew in _milder(skewness))
        return candidate + deviation * max(z + self._skew_shift(candidate, -1), 0.0)

    def _skew_shift(self, candidate: float, sign: int) -> float:
        """Return Johnson's shift of a studentized quantile, on one side only."""
        signal = min(min(candidate, self._floor) / (self._plug_in or 1), 1)
        return max(sign * self.gaps.size_skew, 0) * math.sqrt(signal) * self._johnson

    def _moments_below(self, candidate: float) -> tuple[float, float]:
        gaps = self.gaps
        gap = self._gap * math.sqrt(candidate / (self._plug_in or 1))
        rate = np.minimum(np.maximum(gaps.proba + gap, 0), 1)
        signal, variance = candidate * self._seen, gaps.variance(rate)
        second, third = self._cumulants(candidate, signal, variance, gaps.coupling.seen)
        # Rare events skew the gaps themselves.
        sides = np.square(gaps.event_weight * (1 - rate)) - rate**2
        skew = self._unit**2 * rate * (1 - rate) * sides
        rare = skew @ (4 * skew / gaps.mass + gap * (8 * signal + 24 * variance))
        return _standardize(second, third + max(float(rare), 0.0))

    def _smallest_estimate(self, candidate: float) -> float:
        gaps, beyond = self.gaps, max(candidate - self._floor, 0.0)
        signal = self._floor * self._seen + beyond * self._hidden
        rate = gaps.proba + self._outward * np.sqrt(signal)
        variance = np.maximum(gaps.variance(rate.clip(0, 1)), self._least_variance)
        coupling = gaps.coupling.seen
        if beyond:
            coupling += max(gaps.coupling.hidden - coupling, 0) * beyond / candidate
        deviation, skewness = _standardize(
            *self._cumulants(candidate, signal, variance, coupling)
        )
        z = standard_quantile(min(skewness, CHI_SQUARED_SKEW), 1 - self.tail)
        return candidate + deviation * min(z - self._skew_shift(candidate, 1), -1e-3)

    def _cumulants(
        self, candidate: float, signal: np.ndarray, variance: np.ndarray, along: float
    ) -> tuple[float, float]:
        """Return the second and third cumulants, for gaps that are normal."""
        coupling, squared = self.gaps.coupling, variance * variance
        second = (
            2 * coupling.noise * float(squared @ self._pairs)
            + 4 * along * float(signal @ variance)
            + (candidate * self._mass_noise) ** 2
        )
        third = 8 * coupling.skew * float(squared @ variance)
        return second, third + 24 * along**2 * float(signal @ squared)


class BinnedError(NamedTuple):
    """The debiased l2 error with its interval, and the test of whether it is 0."""

    value: float
    low: float
    high: float
    pvalue: float  # under ``tail`` just if ``low`` is positive
    clipped: bool  # whether the squared error came out below 0
    combined: CombinedTest
    lone_mass: float


def bound_binned_error(
    rows: Predictions,
    n_bins: int,
    strategy: str,
    tail: float,
    event_weight: float | None = None,
) -> BinnedError:
    """Return the binned error of predictions that have a plain design.

    Whether the interval holds 0 is left to the combined test, which sees more.
    """
    n_pseudo = pseudo_count(tail)
    gaps, debiased = measure_gaps(rows, n_bins, strategy, n_pseudo, event_weight)
    test, value = SquaredErrorTest(gaps, tail), max(debiased, 0.0) ** 0.5
    combined = combined_test(rows, n_bins, event_weight)
    pvalue, low = min(combined.pvalue, test.pvalue() / _ESTIMATE_SHARE), 0.0
    if pvalue < tail:
        value = max(value, JUST_ABOVE_ZERO)
        low = max(test.low() ** 0.5, combined.least_error(tail), JUST_ABOVE_ZERO)
    low, high = min(low, value), max(test.high() ** 0.5, value)
    return BinnedError(value, low, high, pvalue, debiased < 0, combined, gaps.lone_mass)


def _standardize(second: float, third: float) -> tuple[float, float]:
    return math.sqrt(second), third / second**1.5 if second > 1e-200 else 0.0


def _milder(skewness: float) -> list[float]:
    """List skewnesses up to this one. Past some point, more *lowers* a quantile."""
    steps = [skew for skew in (CHI_SQUARED_SKEW, 5.0, 10.0) if skew < skewness]
    return [*steps, min(skewness, 20.0)]


def _solve(
    function: Callable[[float], float], target: float, low: float, high: float
) -> float:
    """Solve on the scale of the root, where these functions are nearly linear."""
    root = brentq(
        lambda error: function(min(max(error * error, low), high)) - target,
        math.sqrt(low) * (1 - 1e-12),
        math.sqrt(high) * (1 + 1e-12),
        xtol=1e-7 * math.sqrt(high),
    )
    return float(root) ** 2
