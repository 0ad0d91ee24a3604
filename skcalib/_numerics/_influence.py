"""Intervals from each row's influence on an estimate, which need no resampling.

An estimate's error is, to first order, the sum of the rows' influences. Summing them
within each patient first gives the cluster-robust variance, and subtracting those of
two models on the same rows gives the variance of their paired difference.
"""

import math
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, logit, stdtrit

from skcalib._numerics._averages import weighted_mean

_N_DRAWS = 4000


class Term(NamedTuple):
    """An estimate, each row's influence on it, and the range that it must lie in."""

    value: float
    influence: np.ndarray  # sums to 0, and has the rows' weights in it
    least: float = -math.inf
    most: float = math.inf

    def minus(self, other: "Term") -> "Term":
        """Return the difference from an estimate on the same rows."""
        return Term(self.value - other.value, self.influence - other.influence)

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


class Noise(NamedTuple):
    """A standard error, and the degrees of freedom that it was estimated with."""

    error: float
    df: float

    @classmethod
    def of(cls, influence: np.ndarray, groups: np.ndarray | None) -> Self:
        """Measure an estimate's noise. Groups are two or more, without gaps."""
        sums = influence if groups is None else np.bincount(groups, influence)
        n_units, largest = len(sums), float(np.abs(sums).max())
        if largest == 0:
            return cls(0.0, n_units - 1)
        squares = np.square(sums / largest)
        total = float(squares.sum())
        # Satterthwaite's rule: a variance that rests on a few patients, as it does for
        # a rare outcome, is itself uncertain. Normal influences keep all their degrees.
        unevenness = float(np.square(squares).sum()) / total**2 - 1 / n_units
        df = min(2 / max(unevenness, 1e-300), n_units - 1)
        return cls(largest * math.sqrt(total * n_units / (n_units - 1)), df)

    def margin(self, tail: float) -> float:
        """Return the distance that the error exceeds with the chance ``tail``."""
        return -float(stdtrit(self.df, tail)) * self.error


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


def sum_by_cell(
    values: np.ndarray, cells: np.ndarray, n_cells: int, groups: np.ndarray | None
) -> sparse.csr_array:
    """Return the sums of the rows' values, as a matrix of patients by cells."""
    patients = np.arange(len(cells)) if groups is None else groups
    shape = int(patients.max()) + 1, n_cells
    return sparse.csr_array((values, (patients, cells)), shape)


def absolute_gap_bounds(
    gaps: np.ndarray, mass: np.ndarray, covariance: np.ndarray, df: float, tail: float
) -> tuple[float, float]:
    """Bound the mean absolute value of the true gaps, given normal estimates of them.

    Noise can only raise the estimate by its own mean absolute value, and only lower it
    along the true gaps' signs. Both bounds hold at gaps of 0, where a bootstrap fails.
    """
    value = float(mass @ np.abs(gaps))
    variances, axes = np.linalg.eigh(covariance)
    rng = np.random.default_rng(0)
    draws = rng.standard_normal((_N_DRAWS, len(gaps))) * np.sqrt(variances.clip(0))
    sizes = np.abs(draws @ axes.T) @ mass / np.sqrt(rng.chisquare(df, _N_DRAWS) / df)
    worst_signs = Noise(math.sqrt(mass @ np.abs(covariance) @ mass), df)
    low = value - float(np.quantile(sizes, 1 - tail))
    return max(low, 0.0), value + worst_signs.margin(tail)
