"""The statistics of the calibration tests, each with its p-value, for one column."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from skcalib._inference._bin_variance import Covariance
from skcalib._inference._design import ratio
from skcalib._inference._inversion import standard_tail
from skcalib._inference._null import (
    NullSums,
    brownian_range_tail,
    cumulative_range,
    null_sums,
    simulate_pvalue,
)
from skcalib._inputs._predictions import Column
from skcalib._numerics._binning import Bins, cut_at, cut_column, quantile_edges

_MOST_SIMULATED_BINS = 2000
_KUIPER_BLOCKS = 6
# The expected counts below which a limiting distribution is not trusted.
_FEW_IN_A_BIN, _FEW_IN_ALL = 5, 25


class Statistic(NamedTuple):
    """What one test found in one column."""

    statistic: float
    pvalue: float
    simulated: bool = False
    df: int | None = None


@dataclass(frozen=True)
class Tester:
    """The options of a test. Its methods take a column with a plain design."""

    groups: np.ndarray | None
    n_bins: int
    strategy: str
    in_sample: bool
    n_simulations: int
    rng: np.random.Generator

    def binned(self, column: Column) -> Statistic:
        """Test the plug-in squared error, the sum of mass times squared gap."""
        bins, index = cut_column(column, self.n_bins, self.strategy)
        sums = self._sums(column, index, len(bins.mass))
        weight = np.bincount(index, column.weights)
        scale = 1 / (weight * float(weight.sum()))
        statistic = float(scale @ sums.total**2)
        variance = scale * sums.variance
        few = variance**2 @ sums.kurtosis * 2 * _FEW_IN_A_BIN > variance @ variance
        if few and self._can_simulate(column, len(weight)):
            return self._simulated(statistic, bins, lambda draws: draws**2 @ scale)
        return Statistic(statistic, _quadratic_tail(statistic, variance, sums))

    def hosmer_lemeshow(self, column: Column) -> Statistic:
        """Test the sum of the bins' squared standardized gaps."""
        bins, index = cut_column(column, self.n_bins, self.strategy)
        sums = self._sums(column, index, len(bins.mass))
        variance = sums.variance
        if self._is_simple(column, len(variance)):
            variance = bins.count * bins.mean_score * (1 - bins.mean_score)
        free = variance > 1e-300
        df = int(free.sum()) - 2 * self.in_sample
        if self.in_sample and df < 1:
            raise ValueError(
                f"in_sample=True needs at least 3 bins, but y_proba fills {df + 2}. "
                "Raise n_bins, or test on rows that the model was not fitted on."
            )
        if (np.abs(sums.total[~free]) > 0.5).any():  # something impossible happened
            return Statistic(math.inf, 0.0, df=df)
        scale = ratio(free.astype(float), variance)
        statistic = float(scale @ sums.total**2)
        few = (variance[free] < _FEW_IN_A_BIN).any()
        if few and self._can_simulate(column, len(variance)):
            found = self._simulated(statistic, bins, lambda draws: draws**2 @ scale)
            return found._replace(df=df)
        if sums.factor is not None:
            # Rao and Scott's correction. It grants no discount for the fit.
            pvalue = _quadratic_tail(statistic, free.astype(float), sums)
            return Statistic(statistic, pvalue)
        return Statistic(statistic, float(chdtrc(df, statistic)) if df else 1.0, df=df)

    def spiegelhalter(self, column: Column) -> Statistic:
        """Test the Brier score against the one that the model expects of itself."""
        coefficients = 1 - 2 * column.scores.astype(np.float64)
        index = np.zeros(len(coefficients), np.intp)
        sums = self._sums(column, index, 1, coefficients)
        z = _standardized(sums.total[0], sums.variance[0])
        if sums.kurtosis[0] * _FEW_IN_ALL > 1 and self._can_simulate(column, 1):
            bins = _fine_bins(column)
            slope = 1 - 2 * bins.mean_score
            return self._simulated(z, bins, lambda draws: np.abs(draws @ slope))
        return Statistic(z, float(2 * ndtr(-abs(z))))

    def kuiper(self, column: Column) -> Statistic:
        """Test the range of the cumulative residuals, in the order of the scores."""
        n_blocks = 1 if self.groups is None else _KUIPER_BLOCKS
        _, index = cut_at(column, _variance_edges(column, n_blocks))
        sums = self._sums(column, index, n_blocks)
        variance = sums.variance.sum()
        if sums.factor is not None:
            # Without its negative covariances, no stretch of the path varies more
            # than that of a Brownian motion with the same total.
            covariance = Covariance(sums.factor, sums.variance)
            variance = covariance.times(np.eye(len(sums.total))).clip(0).sum()
        statistic = _standardized(cumulative_range(column), variance)
        if 0 < variance < _FEW_IN_ALL and self._can_simulate(column, 1):
            return self._simulated(statistic, _fine_bins(column), _path_range)
        return Statistic(statistic, brownian_range_tail(statistic))

    def _is_simple(self, column: Column, n_bins: int) -> bool:
        """Tell whether the hypothesis fixes the whole distribution of the events."""
        independent = column.weights is None and self.groups is None
        return independent and n_bins <= _MOST_SIMULATED_BINS

    def _can_simulate(self, column: Column, n_bins: int) -> bool:
        return self.n_simulations > 0 and self._is_simple(column, n_bins)

    def _sums(
        self,
        column: Column,
        index: np.ndarray,
        n_bins: int,
        coefficients: np.ndarray | None = None,
    ) -> NullSums:
        guarded = not self._is_simple(column, n_bins)
        return null_sums(
            column, index, self.groups, guarded=guarded, coefficients=coefficients
        )

    def _simulated(
        self, statistic: float, bins: Bins, of_sums: Callable[[np.ndarray], np.ndarray]
    ) -> Statistic:
        pvalue = simulate_pvalue(bins, of_sums, self.n_simulations, self.rng)
        return Statistic(statistic, pvalue, simulated=True)


def _standardized(total: float, variance: float) -> float:
    if variance > 0:
        return float(total) / math.sqrt(variance)
    return math.copysign(math.inf, total) if total else 0.0


def _quadratic_tail(statistic: float, variance: np.ndarray, sums: NullSums) -> float:
    """Return the tail of a sum of squared normal variables of these variances."""
    mean = float(variance.sum())
    if mean < 1e-300:
        return float(statistic < 1e-300)
    shares = variance / mean
    second, third = float(shares @ shares), float(shares**2 @ shares)
    if sums.factor is not None:
        second, third = np.maximum(
            Covariance(sums.factor, shares).traces(), (second, third)
        )
    z = (statistic / mean - 1) / math.sqrt(2 * second)
    return standard_tail(8 * third / (2 * second) ** 1.5, z)


def _variance_edges(column: Column, n_bins: int) -> np.ndarray:
    """Return edges of bins that share the model's variance equally."""
    if n_bins == 1:
        return np.empty(0)
    variance = column.scores * (1 - column.scores.astype(np.float64))
    if column.weights is not None:
        variance *= column.weights**2
    return quantile_edges(column.scores, variance, n_bins)


def _fine_bins(column: Column) -> Bins:
    """Return bins so narrow that they can stand in for the rows in a simulation."""
    edges = np.union1d(_variance_edges(column, 32), np.arange(1, 16) / 16)
    return cut_at(column, edges)[0]


def _path_range(sums: np.ndarray) -> np.ndarray:
    path = np.cumsum(sums, axis=1)
    return np.maximum(path.max(axis=1), 0) - np.minimum(path.min(axis=1), 0)
