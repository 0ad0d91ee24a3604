"""The gaps of the bins, with all that is needed to judge their noise."""

import math
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from skcalib._inference._bin_variance import (
    BinnedResiduals,
    Covariance,
    column_rates,
    correlation_factor,
    hidden_dependence,
)
from skcalib._inference._design import group_shares, ratio
from skcalib._inference._influence import leverage_df
from skcalib._inference._outcome_weights import (
    event_weight,
    size_trend,
    without_event_weight,
)
from skcalib._inputs._predictions import Column, Predictions
from skcalib._numerics._binning import cut_column


class Coupling(NamedTuple):
    """Factors by which correlation between bins raises the moments of the estimate."""

    noise: float = 1.0  # the variance at no error
    skew: float = 1.0  # the third cumulant at no error
    seen: float = 1.0  # the variance along the observed gaps
    hidden: float = 1.0  # the variance along the gaps that noise hides best


# The covariance of one row's classes is a graph Laplacian, so it is at most twice its
# diagonal. Two classes reach that bound.
_BETWEEN_CLASSES = Coupling(2.0, 4.0, 2.0, 2.0)


@dataclass(frozen=True)
class Gaps:
    """The bins, of all columns, that hold two groups or more."""

    mass: np.ndarray  # with the lone bins, sums to 1
    proba: np.ndarray
    rate: np.ndarray
    size: np.ndarray  # the weight, in effective rows that are not events
    n_groups: np.ndarray
    excess: np.ndarray  # of the residuals' variance over that of the events
    estimate: float  # of the squared error, from pairs of different groups
    mass_noise: float = 0.0  # standard error that the masses add to the plug-in error
    lone_mass: float = 0.0  # in bins of one group, where no gap can be estimated
    coupling: Coupling = Coupling()  # noqa: RUF009
    event_weight: np.ndarray | float = 1.0  # over that of another row
    df: float = math.inf  # of the sizes and the coupling
    size_skew: float = 0.0  # of the estimate, from group sizes that follow the outcome

    def smoothed_rate(self, n_pseudo: float) -> np.ndarray:
        """Return event rates that keep clear of 0 and 1 as far as the size warrants."""
        added = n_pseudo * self.event_weight
        return (self.rate * self.size + added) / (self.size + added + n_pseudo)

    def variance(self, rate: np.ndarray) -> np.ndarray:
        """Return the mass times the variance of each gap, were these the rates."""
        spread = rate * (1 - rate) * (self.event_weight * (1 - rate) + rate)
        return self.mass / self.size * (spread + self.excess)


def measure_gaps(
    predictions: Predictions,
    n_bins: int,
    strategy: str,
    n_pseudo: float,
    r: float | None = None,
) -> tuple[Gaps, float]:
    """Return the gaps, and the debiased squared error as ``calibration_error`` has it.

    The predictions must have a plain design.
    """
    columns = [
        _measure_column(column, predictions.groups, n_bins, strategy, n_pseudo, r)
        for column in predictions.columns()
    ]
    parts, n_columns = [column.gaps for column in columns], len(columns)

    def joined(field: str) -> Any:
        return np.concatenate([getattr(part, field) for part in parts])

    def mean(field: str) -> Any:
        return sum(getattr(part, field) for part in parts) / n_columns

    gaps = Gaps(
        joined("mass") / n_columns,
        **{f: joined(f) for f in ("proba", "rate", "size", "n_groups", "excess")},
        **{f: mean(f) for f in ("estimate", "mass_noise", "lone_mass", "size_skew")},
        coupling=_BETWEEN_CLASSES if n_columns > 1 else Coupling(),
        event_weight=joined("event_weight"),
    )
    if (groups := predictions.groups) is not None:
        shares = group_shares(predictions.weights, groups, len(groups))
        gaps = replace(gaps, df=leverage_df(shares))
        if len(gaps.mass) > 1:
            factors = [column.factor for column in columns]
            factor = sparse.hstack(factors, "csr") if n_columns > 1 else factors[0]
            deflation = np.concatenate([column.deflation for column in columns])
            coupling = _estimate_coupling(gaps, factor, deflation, n_pseudo)
            gaps = replace(gaps, coupling=coupling)
    return gaps, sum(column.debiased for column in columns) / n_columns


class _Measured(NamedTuple):
    gaps: Gaps
    debiased: float
    factor: sparse.csr_matrix | None
    deflation: np.ndarray  # the design effect where it is under 1, which sizes ignore


def _measure_column(
    column: Column,
    groups: np.ndarray | None,
    n_bins: int,
    strategy: str,
    n_pseudo: float,
    r: float | None,
) -> _Measured:
    bins, index = cut_column(column, n_bins, strategy)
    residuals = np.subtract(column.events, column.scores, dtype=np.float64)
    shrinkage = 0.0 if groups is None else hidden_dependence(column.happened, groups)
    binned = BinnedResiduals(residuals, index, column.weights, groups, shrinkage)
    squares, group_bins, kept = binned.squares, binned.group_bins, binned.has_pairs()
    pairs = np.where(kept, squares.weight**2 - squares.group_weight, np.inf)
    gap = np.where(kept, bins.event_rate - bins.mean_score, 0)
    # Products of residuals of two different groups are unbiased for the squared gap.
    cross = residuals if column.weights is None else residuals * column.weights
    own = (
        np.bincount(index, cross**2)
        if group_bins is None
        else group_bins.squares(group_bins.total(cross))
    )
    unbiased = ((binned.mean * squares.weight) ** 2 - own) / pairs
    estimate = float(bins.mass @ unbiased)
    if estimate > 0:
        # Not so for its product with the mass, where weights or sizes follow the
        # outcome. Residuals about the gap correct that, as far as the gap is real.
        centered = float(bins.mass @ (gap**2 - squares.group_residual / pairs))
        real = estimate / max(float(bins.mass @ gap**2), estimate)
        estimate += real * (centered - estimate)

    spread = bins.event_rate * (1 - bins.event_rate)
    of_events = noise = spread * squares.weight
    is_pseudo = column.inflation is not None
    if column.weights is not None or group_bins is not None or is_pseudo:
        surprise = column.events - bins.event_rate[index]
        surprise = surprise if column.weights is None else surprise * column.weights
        of_events = noise = np.bincount(index, surprise**2)
    deviation = (gap**2 - bins.mass @ gap**2) / squares.weight.sum()
    # Where weights or sizes follow the outcome, a bin's mass errs along with its gap.
    pull, size_skew = 2 * gap / squares.weight.sum(), 0.0
    if group_bins is None:
        n_groups, factor = bins.count, None
        mass_variance, shared = squares.row_weight @ deviation**2, 0.0
        if column.weights is not None:
            both = np.bincount(index, cross * column.weights)
            shared = (both - binned.mean * squares.row_weight) @ (pull * deviation)
    else:
        n_groups = np.bincount(group_bins.bin)
        factor = correlation_factor(
            group_bins, binned.group_bin_residual, binned.group_bin_weight, shrinkage
        )
        factor = factor if kept.all() else factor[:, kept]
        by_mass, by_gap = (
            np.bincount(group_bins.group, per_pair * per_bin[group_bins.bin])
            for per_pair, per_bin in (
                (binned.group_bin_weight, deviation),
                (binned.group_bin_residual, pull),
            )
        )
        mass_variance, shared = by_mass @ by_mass, float(by_mass @ by_gap)
        assert groups is not None
        size_skew = _size_skew(by_mass + by_gap, size_trend(column, groups))
        noise = group_bins.squares(group_bins.total(surprise))

    r, size = event_weight(column) if r is None else r, squares.weight
    base = without_event_weight(column, r)
    if base.weights is not None or is_pseudo:
        sampled = column_rates(base, index, None)
        size = sampled.effective_size(n_pseudo) * size / sampled.squares.weight
    # The spread of the predictions within a bin adds noise of its own.
    excess = np.maximum(squares.row_residual - of_events, 0) * size / squares.weight**2
    effect = squares.design_effect(n_pseudo)[kept]
    gaps = Gaps(
        mass=bins.mass[kept],
        proba=bins.mean_score[kept],
        rate=bins.event_rate[kept].clip(0, 1),
        size=size[kept] / np.maximum(effect, 1),
        n_groups=n_groups[kept],
        excess=excess[kept],
        estimate=estimate,
        mass_noise=math.sqrt(mass_variance + 2 * max(shared, 0)),
        lone_mass=float(bins.mass[~kept].sum()),
        event_weight=np.full(len(effect), r),
        size_skew=size_skew,
    )
    noise = bins.noise * kept if is_pseudo and groups is None else noise / pairs
    debiased = float(bins.mass @ (gap**2 - noise))
    return _Measured(gaps, debiased, factor, np.minimum(effect, 1))


def _size_skew(influence: np.ndarray, trend: float) -> float:
    """Return the groups' skewness, as far as their sizes are shown to cause it.

    It is doubled, because the samples that mislead are those that show least of it.
    """
    if trend**2 <= 2 or (spread := float(np.linalg.norm(influence))) < 1e-100:
        return 0.0
    return 2 * (1 - 2 / trend**2) * float(np.sum((influence / spread) ** 3))


def _estimate_coupling(
    gaps: Gaps, factor: sparse.csr_matrix, deflation: np.ndarray, n_pseudo: float
) -> Coupling:
    """Compare the moments under the estimated covariance with those of its diagonal."""
    variance = gaps.variance(gaps.smoothed_rate(n_pseudo))
    covariance = Covariance(factor, variance * deflation)
    # Gaps as they were seen, and as a shift of all rows would make them.
    along = np.c_[np.sqrt(gaps.mass) * (gaps.rate - gaps.proba), np.sqrt(variance)]
    full = *covariance.fair_traces(gaps.df), *(along * covariance.times(along)).sum(0)
    alone = variance @ np.c_[variance, variance**2, along**2]
    noise, skew, seen, shift = np.maximum(ratio(np.array(full), alone), 1)
    return Coupling(noise, max(skew, noise**2), seen, max(shift, noise))
