"""How far sums of residuals stray by chance when a model is calibrated."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.special import ndtr

from skcalib._inference._bin_variance import (
    GroupBins,
    SumsOfSquares,
    correlation_factor,
)
from skcalib._inference._design import ratio
from skcalib._inputs._predictions import Column
from skcalib._numerics._binning import Bins

_PSEUDO_GROUPS = 2.0  # as for a two-sided level of 5%
_ENOUGH_EXCEEDANCES = 200
_DRAWS_PER_BATCH = 1000


class NullSums(NamedTuple):
    """Per bin, a sum of residuals whose mean is 0 if the model is calibrated."""

    total: np.ndarray
    variance: np.ndarray
    kurtosis: np.ndarray  # excess, for independent rows; about 1 / expected count
    factor: sparse.csr_matrix | None  # of the correlation; None if there is none


def null_sums(
    column: Column,
    index: np.ndarray,
    groups: np.ndarray | None,
    *,
    guarded: bool,
    coefficients: np.ndarray | None = None,
) -> NullSums:
    """Sum weight * coefficient * residual in each bin.

    A ``guarded`` variance is the larger of the model's and the observed one. Too many
    rare events raise the second, and too few cannot lower the first, so a normal
    reference is conservative in both tails however skewed the sum is.
    """
    proba = column.scores.astype(np.float64, copy=False)
    scale = np.ones(len(proba)) if coefficients is None else coefficients
    if column.weights is not None:
        scale = scale * column.weights
    terms, spread = scale * (column.events - proba), proba * (1 - proba)
    variance = np.bincount(index, scale**2 * spread)
    fourth = np.bincount(index, scale**4 * spread)
    total, kurtosis = np.bincount(index, terms), ratio(fourth, variance**2)
    if not guarded:
        return NullSums(total, variance, kurtosis, None)
    observed = np.bincount(index, terms**2)
    if groups is None:
        return NullSums(total, np.maximum(variance, observed), kurtosis, None)

    group_bins = GroupBins.find(groups, index, len(total))
    # A pseudo-group errs most where the model is least sure.
    reach = np.abs(scale) * np.sqrt(spread)
    weight = np.bincount(index, np.abs(scale))
    reach *= ratio(weight, np.bincount(index, reach))[index]
    by_group_bin, group_bin_reach = group_bins.total(terms), group_bins.total(reach)
    squares = SumsOfSquares(
        *(weight, np.bincount(index, reach**2), group_bins.squares(group_bin_reach)),
        *(observed, group_bins.squares(by_group_bin)),
    )
    variance = np.maximum(
        variance * squares.design_effect(_PSEUDO_GROUPS), squares.group_residual
    )
    pseudo_squares = squares.pseudo_squares(_PSEUDO_GROUPS)
    factor = correlation_factor(
        group_bins, by_group_bin, group_bin_reach, pseudo_squares
    )
    return NullSums(total, variance, kurtosis, factor)


def cumulative_range(column: Column) -> float:
    """Return the largest absolute sum of weighted residuals over a range of scores."""
    order = np.argsort(column.scores)
    scores = column.scores[order]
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
