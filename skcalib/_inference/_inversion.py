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
from scipy.special import chdtrc, chdtri

from skcalib._inference._bin_variance import pseudo_count
from skcalib._inference._gaps import Gaps, measure_gaps, smoothed_rate
from skcalib._inputs._predictions import Predictions

_CHI_SQUARED_SKEW = math.sqrt(8)  # no sum of squared normal variables has more


def standard_quantile(skewness: float, upper_tail: float) -> float:
    """Return a quantile of the chi-squared of this skewness, mean 0 and variance 1."""
    if skewness < 0:
        return -standard_quantile(-skewness, 1 - upper_tail)
    df = 8 / max(skewness, 1e-3) ** 2
    return (float(chdtri(df, upper_tail)) - df) / math.sqrt(2 * df)


def standard_tail(skewness: float, z: float) -> float:
    """Return the upper tail that ``standard_quantile`` inverts, for positive skew."""
    df = 8 / max(skewness, 1e-3) ** 2
    return float(chdtrc(df, max(df + z * math.sqrt(2 * df), 0.0)))


class SquaredErrorTest:
    """The distribution of the estimate, were the squared error a given candidate."""

    def __init__(self, gaps: Gaps, tail: float) -> None:
        self.gaps, self.tail = gaps, tail
        self._gap = gaps.rate - gaps.proba
        squared = gaps.mass * self._gap**2
        self._plug_in = float(squared.sum())
        self._seen = squared / (self._plug_in or 1)
        self._mass_noise = gaps.mass_noise / (self._plug_in or 1)
        self._unit = gaps.mass / gaps.size
        self._pairs = gaps.n_groups / (gaps.n_groups - 1)

        smooth = smoothed_rate(gaps.rate, gaps.size, pseudo_count(tail))
        self._least_spread = smooth * (1 - smooth)
        self._outward = np.where(smooth < gaps.proba, -1, 1) / np.sqrt(gaps.mass)
        # Error beyond the estimate most likely sits where it is hardest to see.
        variance = self._unit * self._least_spread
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
        so that luck cannot pass for precision. Bins of one group are charged in full.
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
        return max(standard_tail(skew, z) for skew in _milder(skewness))

    def largest_estimate(self, candidate: float) -> float:
        """Return the upper quantile, with the observed gaps scaled to the candidate."""
        deviation, skewness = self._moments_below(candidate)
        z = max(standard_quantile(skew, self.tail) for skew in _milder(skewness))
        return candidate + deviation * max(z, 0.0)

    def _moments_below(self, candidate: float) -> tuple[float, float]:
        gaps = self.gaps
        gap = self._gap * math.sqrt(candidate / (self._plug_in or 1))
        rate = np.minimum(np.maximum(gaps.proba + gap, 0), 1)
        spread = rate * (1 - rate)
        signal = candidate * self._seen
        variance = self._unit * (spread + gaps.excess)
        second, third = self._cumulants(candidate, signal, variance, gaps.coupling.seen)
        # Rare events skew the gaps themselves.
        skew = self._unit**2 * spread * (1 - 2 * rate)
        rare = skew @ (4 * skew / gaps.mass + gap * (8 * signal + 24 * variance))
        return _standardize(second, third + max(float(rare), 0.0))

    def _smallest_estimate(self, candidate: float) -> float:
        gaps, beyond = self.gaps, max(candidate - self._floor, 0.0)
        signal = self._floor * self._seen + beyond * self._hidden
        rate = gaps.proba + self._outward * np.sqrt(signal)
        spread = np.maximum(rate * (1 - rate), self._least_spread)
        coupling = gaps.coupling.seen
        if beyond:
            coupling += max(gaps.coupling.hidden - coupling, 0) * beyond / candidate
        variance = self._unit * (spread + gaps.excess)
        deviation, skewness = _standardize(
            *self._cumulants(candidate, signal, variance, coupling)
        )
        z = standard_quantile(min(skewness, _CHI_SQUARED_SKEW), 1 - self.tail)
        return candidate + deviation * min(z, -1e-3)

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
    """The debiased l2 error with its interval, and the test that this inverts."""

    value: float
    low: float
    high: float
    test: SquaredErrorTest


def bound_binned_error(
    rows: Predictions, n_bins: int, strategy: str, tail: float
) -> BinnedError:
    """Return the binned error of predictions that have a plain design."""
    gaps, debiased = measure_gaps(rows, n_bins, strategy, pseudo_count(tail))
    test, value = SquaredErrorTest(gaps, tail), max(debiased, 0.0) ** 0.5
    low, high = min(test.low() ** 0.5, value), max(test.high() ** 0.5, value)
    return BinnedError(value, low, high, test)


def _standardize(second: float, third: float) -> tuple[float, float]:
    return math.sqrt(second), third / second**1.5 if second > 1e-200 else 0.0


def _milder(skewness: float) -> list[float]:
    """List skewnesses up to this one. Past some point, more *lowers* a quantile."""
    steps = [skew for skew in (_CHI_SQUARED_SKEW, 5.0, 10.0) if skew < skewness]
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
