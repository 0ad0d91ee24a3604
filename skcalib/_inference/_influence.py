"""Intervals from each row's influence on an estimate, which need no resampling.

An estimate's error is, to first order, the sum of the rows' influences. Summing them
within each group first gives the cluster-robust variance, and subtracting those of
two models on the same rows gives the variance of their paired difference.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, stdtrit

from skcalib._numerics._averages import weighted_mean

_N_DRAWS = 4000
_MODEL_DF = 4  # the units that a model's variance counts for


class Term(NamedTuple):
    """An estimate, each row's influence on it, and the range that it must lie in."""

    value: float
    influence: np.ndarray  # sums to 0, and has the rows' weights in it
    least: float = -math.inf
    most: float = math.inf
    # In proportion to each row's information on the estimate; by default its weight.
    leverage: np.ndarray | None = None

    def minus(self, other: "Term") -> "Term":
        """Return the difference from an estimate on the same rows."""
        difference = self.value - other.value, self.influence - other.influence
        return Term(*difference, leverage=self.leverage)

    def root(self) -> "Term":
        """Return the square root of a mean of squares."""
        root = math.sqrt(self.value)
        return Term(root, self.influence / (2 * root or 1), 0.0)


def row_shares(weights: np.ndarray | None, n_rows: int) -> np.ndarray:
    """Return each row's share of the total weight."""
    return np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()


def mean_term(
    values: np.ndarray,
    weights: np.ndarray | None,
    least: float = -math.inf,
    most: float = math.inf,
) -> Term:
    """Return the weighted mean of one number for each row."""
    mean = weighted_mean(values, weights)
    influence = np.subtract(values, mean, dtype=np.float64)
    influence *= row_shares(weights, len(values))
    return Term(mean, influence, least, most)


class StandardError(NamedTuple):
    """A standard error, and the degrees of freedom that it was estimated with."""

    value: float
    df: float

    @classmethod
    def of(
        cls,
        influence: np.ndarray,
        groups: np.ndarray | None,
        leverage: np.ndarray | None = None,
    ) -> Self:
        """Return the jackknife's, which leaves out each group in turn, to first order.

        ``leverage`` is in proportion to each row's information on the estimate, and
        by default equal. Groups have no gaps.
        """
        if groups is not None:
            influence = np.bincount(groups, influence)
            leverage = np.bincount(groups, leverage)
        n_units = len(influence) if leverage is None else np.count_nonzero(leverage)
        if n_units < 2:
            return cls(0.0, 0)
        df, share = n_units - 1.0, 1 / n_units
        if leverage is not None:
            share = np.minimum(leverage / leverage.sum(), 1 - 1e-9)
            df = leverage_df(share)
        changes = influence / (1 - share)
        if (largest := float(np.abs(changes).max())) == 0:
            return cls(0.0, df)
        squares = np.square(changes / largest)
        total = float(squares.sum())
        # Satterthwaite's rule: a variance that rests on a few groups, as it does for
        # a rare outcome, is itself uncertain. Normal influences keep all their degrees.
        unevenness = float(np.square(squares).sum()) / total**2 - 1 / n_units
        df = min(2 / max(unevenness, 1e-300), df)
        return cls(largest * math.sqrt(total * (n_units - 1) / n_units), df)

    def pooled(self, variance: float, n_units: float) -> Self:
        """Shrink toward a model's variance, the more the fewer units this rests on."""
        own = (n_units - 1) / (n_units - 1 + _MODEL_DF)
        spread = own**2 / max(self.df, 1) + (1 - own) ** 2 / _MODEL_DF
        value = math.sqrt(own * self.value**2 + (1 - own) * variance)
        return type(self)(value, 1 / spread)

    def margin(self, tail: float) -> float:
        """Return the distance that the error exceeds with the chance ``tail``."""
        return -float(stdtrit(self.df, tail)) * self.value


def leverage_df(shares: np.ndarray) -> float:
    """Return Bell and McCaffrey's degrees of freedom for a mean of unequal groups."""
    own = np.square(shares)
    odds = own / np.maximum(1 - shares, 1e-9)
    return max(1 / float(own.sum() + 2 * odds[1:] @ odds[:-1].cumsum()), 1.0)


def term_bounds(term: Term, margin: float) -> tuple[float, float]:
    """Lay a margin around an estimate, on the log or logit scale if it is bounded."""
    above, span = term.value - term.least, term.most - term.least
    if not term.least < term.value < term.most or math.isinf(above):
        return max(term.value - margin, term.least), min(term.value + margin, term.most)
    if math.isinf(span):
        factor = math.exp(min(margin / above, 300))
        return term.least + above / factor, term.least + above * factor
    share = above / span
    reach = margin / (above * (1 - share))
    low, high = term.least + span * expit(logit(share) + np.array([-reach, reach]))
    return min(float(low), term.value), max(float(high), term.value)


def cell_covariance(
    influence: np.ndarray, cells: np.ndarray, n_cells: int, groups: np.ndarray | None
) -> np.ndarray:
    """Return the cluster-robust covariance of the sums of influences in each cell."""
    groups = np.arange(len(cells)) if groups is None else groups
    sums = sparse.csr_array((influence, (groups, cells)), (groups.max() + 1, n_cells))
    return (sums.T @ sums).toarray()


def draw_noise(covariance: np.ndarray, df: float) -> np.ndarray:
    """Draw normal noise whose scale is an estimate, one draw in each column."""
    variances, axes = np.linalg.eigh(covariance)
    # Smoothed noise has few directions. Their signs are LAPACK's choice, so fix them.
    kept = np.flatnonzero(variances > 1e-5 * variances[-1])[::-1]
    signs = np.sign(np.arange(1, len(axes) + 1) ** 0.5 @ axes[:, kept])
    rng, axes = np.random.default_rng(0), axes[:, kept] * signs * variances[kept] ** 0.5
    draws = axes @ rng.standard_normal((len(kept), _N_DRAWS))
    return draws / np.sqrt(rng.chisquare(df, _N_DRAWS) / df)
