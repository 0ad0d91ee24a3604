"""The statistics of the calibration tests, each with its p-value, for one column."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import chdtrc, ndtr

from skcalib._inference._bin_variance import Covariance
from skcalib._inference._combined import combine, score_test
from skcalib._inference._design import ratio
from skcalib._inference._null import (
    NullModel,
    brownian_range_tail,
    cumulative_range,
    simulate_pvalue,
)
from skcalib._inference._tails import normal_score, student_tail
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

    def combined(self, column: Column) -> Statistic:
        """Share the level among observed over expected, the slope and some bins."""
        test = combine(NullModel(column, self.groups, efficient=True), self.n_bins)
        best = min(test.ratio, test.slope, test.bins, key=lambda part: part.adjusted())
        z = best.direction * float(normal_score(best.pvalue / 2))
        return Statistic(z + 0.0, test.pvalue)

    def score(self, column: Column) -> Statistic:
        """Test that the calibration intercept is 0 and the slope 1."""
        statistic, pvalue, df = score_test(
            NullModel(column, self.groups, efficient=True)
        )
        return Statistic(statistic, pvalue, df=df if self.groups is None else None)

    def binned(self, column: Column) -> Statistic:
        """Test the plug-in squared error, the sum of mass times squared gap."""
        bins, index = cut_column(column, self.n_bins, self.strategy)
        sums = NullModel(column, self.groups).sums(index)
        weight = np.bincount(index, column.weights)
        scale = 1 / (weight * float(weight.sum()))
        statistic = float(scale @ sums.total**2)
        variance = scale * sums.grouped_variance()
        if not self._is_simple(column, len(weight)):
            return Statistic(statistic, sums.quadratic_tail(variance))
        kurtosis = ratio(np.ones(len(weight)), sums.variance)
        few = variance**2 @ kurtosis * 2 * _FEW_IN_A_BIN > variance @ variance
        if few and self.n_simulations:
            return self._simulated(statistic, bins, lambda draws: draws**2 @ scale)
        return Statistic(statistic, sums.quadratic_tail(variance, statistic))

    def hosmer_lemeshow(self, column: Column) -> Statistic:
        """Test the sum of the bins' squared standardized gaps."""
        bins, index = cut_column(column, self.n_bins, self.strategy)
        sums = NullModel(column, self.groups).sums(index)
        variance = sums.grouped_variance()
        if is_simple := self._is_simple(column, len(variance)):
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
        statistic = squares = float(scale @ sums.total**2)
        few = (variance[free] < _FEW_IN_A_BIN).any()
        if few and self._can_simulate(column, len(variance)):
            found = self._simulated(statistic, bins, lambda draws: draws**2 @ scale)
            return found._replace(df=df)
        if (
            self.groups is not None
        ):  # whose test deducts no degrees of freedom for a fit
            return Statistic(statistic, sums.quadratic_tail(free.astype(float)))
        if not is_simple:
            squares = float(free @ sums.normal_scores() ** 2)
        return Statistic(statistic, float(chdtrc(df, squares)) if df else 1.0, df=df)

    def spiegelhalter(self, column: Column) -> Statistic:
        """Test the Brier score against the one that the model expects of itself."""
        model = NullModel(column, self.groups)
        coefficients = 1 - 2 * model.proba
        sums = model.sums(coefficients=coefficients)
        z = _standardized(sums.total[0], sums.grouped_variance()[0])
        if not self._is_simple(column, 1):
            return Statistic(z, sums.pvalue())
        fourth = model.variances @ np.square(coefficients**2)
        if fourth * _FEW_IN_ALL > sums.variance[0] ** 2 and self.n_simulations:
            bins = _fine_bins(column)
            slope = 1 - 2 * bins.mean_score
            return self._simulated(z, bins, lambda draws: np.abs(draws @ slope))
        return Statistic(z, float(2 * ndtr(-abs(z))))

    def kuiper(self, column: Column) -> Statistic:
        """Test the range of the cumulative residuals, in the order of the scores."""
        n_blocks = 1 if self.groups is None else _KUIPER_BLOCKS
        _, index = cut_at(column, _variance_edges(column, n_blocks))
        sums = NullModel(column, self.groups).sums(index)
        if not self._is_simple(column, 1):
            # Too many rare events raise the observed variance, and too few cannot
            # lower the model's, so the larger one is safe however skewed the sum is.
            sums = sums._replace(variance=np.maximum(sums.variance, sums.observed))
        variance = sums.grouped_variance().sum()
        if sums.factor is not None:
            # Without its negative covariances, no stretch of the path varies more
            # than that of a Brownian motion with the same total.
            covariance = Covariance(sums.factor, sums.grouped_variance())
            variance = covariance.times(np.eye(len(sums.total))).clip(0).sum()
        statistic = _standardized(cumulative_range(column), variance)
        if 0 < variance < _FEW_IN_ALL and self._can_simulate(column, 1):
            return self._simulated(statistic, _fine_bins(column), _path_range)
        pvalue = student_tail(brownian_range_tail(statistic), sums.df)
        return Statistic(statistic, pvalue)

    def _is_simple(self, column: Column, n_bins: int) -> bool:
        """Tell whether the hypothesis fixes the whole distribution of the events."""
        independent = column.weights is None and self.groups is None
        is_known = column.inflation is None
        return independent and is_known and n_bins <= _MOST_SIMULATED_BINS

    def _can_simulate(self, column: Column, n_bins: int) -> bool:
        return self.n_simulations > 0 and self._is_simple(column, n_bins)

    def _simulated(
        self, statistic: float, bins: Bins, of_sums: Callable[[np.ndarray], np.ndarray]
    ) -> Statistic:
        pvalue = simulate_pvalue(bins, of_sums, self.n_simulations, self.rng)
        return Statistic(statistic, pvalue, simulated=True)


def _standardized(total: float, variance: float) -> float:
    if variance > 0:
        return float(total) / math.sqrt(variance)
    return math.copysign(math.inf, total) if total else 0.0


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
