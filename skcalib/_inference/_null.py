"""How far sums of residuals stray by chance when a model is calibrated."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import chdtrc, ndtr

from skcalib._inference._bin_variance import (
    Covariance,
    GroupBins,
    SumsOfSquares,
    correlation_factor,
    hidden_dependence,
)
from skcalib._inference._design import group_shares, ratio
from skcalib._inference._influence import StandardError, leverage_df
from skcalib._inference._outcome_weights import (
    event_weight,
    scale_odds,
)
from skcalib._inference._tails import (
    count_tail,
    normal_score,
    standard_tail,
    student_tail,
)
from skcalib._inputs._predictions import Column
from skcalib._numerics._binning import Bins
from skcalib._numerics._order import sort_with_order

_PSEUDO_EVENTS = 2.0  # as for a two-sided level of 5%
_ENOUGH_EXCEEDANCES = 200
_DRAWS_PER_BATCH = 1000


class NullSums(NamedTuple):
    """Per bin, a sum of residuals whose mean is 0 if the model is calibrated."""

    total: np.ndarray
    variance: np.ndarray  # for independent rows, as are the next two
    skewness: np.ndarray
    observed: np.ndarray  # the squared terms
    norm: np.ndarray  # the most that an l2 error of 1 can add to the total
    effect: np.ndarray  # by which the groups multiply the variance
    df: float = math.inf  # of that effect
    factor: sparse.csr_matrix | None = None  # of the correlation, if there is any

    def grouped_variance(self) -> np.ndarray:
        """Return the variance with groups, which are never taken to lower it."""
        return self.variance * np.maximum(self.effect, 1)

    def normal_scores(self) -> np.ndarray:
        """Return for each sum the normal variable that is as rare."""
        return np.sign(self.total) * normal_score(self._tails(self.effect.clip(1)))

    def pvalue(self) -> float:
        """Test one sum on both sides, or several by their chi-squared."""
        if len(self.total) > 1:
            return self.quadratic_tail(np.ones(len(self.total)))
        alone, grouped = (self._tails(e)[0] for e in (np.ones(1), self.effect))
        return min(2 * max(float(alone), student_tail(float(grouped), self.df)), 1.0)

    def quadratic_tail(
        self, weights: np.ndarray, statistic: float | None = None
    ) -> float:
        """Return the tail of a weighted sum of squares; by default of the scores'.

        With groups, this is Rao and Scott's correction.
        """
        if statistic is None:
            statistic = float(weights @ self.normal_scores() ** 2)
        if (mean := float(weights.sum())) < 1e-300:
            return student_tail(float(not self.total.any()), self.df)
        shares = weights / mean
        second, third = float(shares @ shares), float(shares**2 @ shares)
        if self.factor is not None:
            traces = Covariance(self.factor, shares).fair_traces(self.df)
            second, third = np.maximum(traces, (second, third))
        z = (statistic / mean - 1) / math.sqrt(2 * second)
        return student_tail(standard_tail(8 * third / (2 * second) ** 1.5, z), self.df)

    def _tails(self, effect: np.ndarray) -> np.ndarray:
        spread = np.sqrt(self.variance * effect).clip(1e-150)
        return count_tail(self.total / spread, self.skewness * np.sqrt(effect))


class NullModel:
    """One column's residuals, and their distribution if it is calibrated.

    A row's weighted residual is ``step * (event - chance)``, with the chance that an
    event has among the rows that were sampled. If ``efficient``, rows are weighed
    anew so that the step does not vary with the prediction. Any such factor leaves
    the mean at 0, and this one makes the sums the scores of the sample's likelihood.
    """

    def __init__(
        self,
        column: Column,
        groups: np.ndarray | None,
        r: float | None = None,
        efficient: bool = False,
    ) -> None:
        self.column, self.groups = column, groups
        self.proba = proba = column.scores.astype(np.float64, copy=False)
        r = event_weight(column) if r is None else r
        self.weights = np.ones(len(proba)) if column.weights is None else column.weights
        self._step, self._chance = self.weights, proba
        self._whole, self._squared_factor = self.weights.sum(), self.weights
        if r != 1:
            base = self.weights / np.where(column.events, r, 1.0)
            spread = r * (1 - proba) + proba
            factor = spread.min() / spread if efficient else 1.0
            self.weights = self.weights * factor
            self._squared_factor = self.weights * factor
            self._step = base * spread * factor
            self._chance = scale_odds(proba, 1 / r)
        self.terms = self.weights * (column.events - proba)
        self.variances = self._step**2 * self._chance * (1 - self._chance)
        if column.inflation is not None:  # as for rarer events that each weigh more
            self.variances *= column.inflation
            self._step = self._step * column.inflation
        self._thirds = self.variances * self._step * (1 - 2 * self._chance)
        self._information = self.weights * proba * (1 - proba)
        if groups is not None:
            self._shrinkage = hidden_dependence(column.happened, groups)

    def effective_events(self) -> float:
        """Return how many rare events of one weight would be as nearly normal."""
        fourth = float(self.variances @ self._step**2)
        return float(self.variances.sum()) ** 2 / fourth if fourth else 0.0

    def centered(
        self, values: np.ndarray, by: np.ndarray | None = None
    ) -> np.ndarray | None:
        """Return coefficients that a shift leaves alone; None if they do not vary."""
        by = self._information if by is None else by
        if (total := float(by.sum())) < 1e-300:
            return None
        values = values - by @ values / total
        return values if by @ values**2 > 1e-12 * total else None

    def sums(
        self, index: np.ndarray | None = None, coefficients: np.ndarray | None = None
    ) -> NullSums:
        """Sum weight * coefficient * residual in each bin, or in all rows."""

        def total(per_row: np.ndarray, power: int = 0) -> np.ndarray:
            for _ in range(power * (coefficients is not None)):
                per_row = per_row * coefficients
            return per_row.sum()[None] if index is None else np.bincount(index, per_row)

        variance, squares = total(self.variances, 2), self.terms**2
        skewness = ratio(total(self._thirds, 3), variance**1.5)
        if self.column.weights is not None and self.column.inflation is None:
            # Where the weights follow the outcome in some other way, each outcome's own
            # squares tell. They are rescaled to the number of it that was expected.
            expected, events = total(self._information, 2), self.column.events
            seen = np.abs(self.terms)
            rescaled = sum(
                total(squares * side, 2) * ratio(expected, total(seen * side, 2))
                for side in (events, 1 - events)
            )
            variance = np.maximum(variance, rescaled)
        norm = np.sqrt(total(self._squared_factor, 2) * self._whole)
        found = NullSums(
            *(total(self.terms, 1), variance, skewness, total(squares, 2), norm),
            effect=np.ones(len(variance)),
        )
        if self.groups is None:
            return found
        return self._grouped(found, self.groups, index, coefficients)

    def joint_tail(self, statistic: float, coefficients: np.ndarray | None) -> float:
        """Return the tail of the squared scores of the mean and of one more sum."""
        if self.groups is None:
            return float(chdtrc(2, statistic))
        pair = [np.bincount(self.groups, self.terms * c) for c in (1, coefficients)]
        (one, both), (_, other) = np.cov(pair, bias=True)
        alike = both**2 / (one * other) if one * other > 0 else 1.0
        second, third = 4 * (1 + alike), 16 * (1 + 3 * alike)
        return standard_tail(third / second**1.5, (statistic - 2) / second**0.5)

    def _grouped(
        self,
        found: NullSums,
        groups: np.ndarray,
        index: np.ndarray | None,
        coefficients: np.ndarray | None,
    ) -> NullSums:
        """Add what the groups do to the variance, judged about the fitted gaps."""
        c = 1.0 if coefficients is None else coefficients
        # The floor gives rows at exactly 0 and 1 a part in the fit.
        leverage = (self._information + 1e-12 * self.weights) * c**2
        reach = np.abs(c) * self.weights
        if len(found.total) == 1:
            rest = self.terms * c - leverage * (found.total / (leverage.sum() or 1))
            by_rows = StandardError.of(rest, None).value
            by_groups, df = StandardError.of(rest, groups, leverage)
            copies = np.square(np.bincount(groups, reach)).sum() / (reach @ reach or 1)
            effect = max((by_groups / by_rows) ** 2, 1e-12) if by_rows else copies
            effect *= max(copies / effect, 1) ** self._shrinkage
            return found._replace(effect=np.array([effect]), df=df)
        assert index is not None
        fitted = ratio(found.total, np.bincount(index, leverage))[index] * leverage
        rest = self.terms * c - fitted
        pairs = GroupBins.find(groups, index, len(found.total))
        by_pair, pair_reach = pairs.total(rest), pairs.total(reach)
        squares = SumsOfSquares(
            *(np.bincount(index, reach), np.bincount(index, reach**2)),
            *(pairs.squares(pair_reach), np.bincount(index, rest**2)),
            *(pairs.squares(by_pair), self._shrinkage),
        )
        shares = group_shares(leverage, groups, len(rest))
        return found._replace(
            effect=squares.design_effect(_PSEUDO_EVENTS),
            df=leverage_df(shares) if len(shares) > 1 else 0,
            factor=correlation_factor(pairs, by_pair, pair_reach, self._shrinkage),
        )


def cumulative_range(column: Column) -> float:
    """Return the largest absolute sum of weighted residuals over a range of scores."""
    scores, order = sort_with_order(column.scores)
    terms = np.subtract(column.events[order], scores, dtype=np.float64)
    if column.weights is not None:
        terms *= column.weights[order]
    path = np.cumsum(terms)[np.append(scores[1:] > scores[:-1], True)]
    return float(max(path.max(), 0) - min(path.min(), 0))


def brownian_range_tail(x: float) -> float:
    """Return the chance that Brownian motion spans more than x in unit time."""
    if x < 0.3:
        return 1.0
    k = np.arange(1, 40)
    return float(np.clip(8 * ((-1.0) ** (k - 1) * k) @ ndtr(-k * x), 0, 1))


def simulate_pvalue(
    bins: Bins,
    statistic: Callable[[np.ndarray], np.ndarray],
    most_draws: int,
    rng: np.random.Generator,
) -> float:
    """Return the Monte Carlo p-value of a statistic of the bins' sums of residuals.

    A binomial count at the bin's mean probability varies at least as much as the real
    one (Hoeffding, 1956). Drawing stops early once the p-value is plainly large.
    """
    expected = bins.count * bins.mean_score
    events = np.rint(bins.count * bins.event_rate)
    observed = statistic((events - expected)[None])[0] * (1 - 1e-9)
    n_draws = n_exceeding = 0
    while n_draws < most_draws and n_exceeding < _ENOUGH_EXCEEDANCES:
        batch = min(_DRAWS_PER_BATCH, most_draws - n_draws)
        # Bin after bin, because the generator then sets each one up only once.
        draws = rng.binomial(
            bins.count[:, None], bins.mean_score[:, None], (len(expected), batch)
        )
        n_exceeding += int((statistic(draws.T - expected) >= observed).sum())
        n_draws += batch
    return (1 + n_exceeding) / (1 + n_draws)
