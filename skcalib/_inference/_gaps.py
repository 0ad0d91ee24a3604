"""The gaps of the bins, with all that is needed to judge their noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import sparse

from skcalib._inference._bin_variance import (
    BinnedResiduals,
    Covariance,
    correlation_factor,
)
from skcalib._inference._design import ratio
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
    size: np.ndarray  # effective
    n_groups: np.ndarray
    excess: np.ndarray  # of the residuals' variance over that of the events
    estimate: float  # of the squared error, from pairs of different groups
    mass_noise: float = 0.0  # standard error that the masses add to the plug-in error
    lone_mass: float = 0.0  # in bins of one group, where no gap can be estimated
    coupling: Coupling = Coupling()  # noqa: RUF009


def smoothed_rate(rate: np.ndarray, size: np.ndarray, n_pseudo: float) -> np.ndarray:
    """Return event rates that keep clear of 0 and 1 as far as the size warrants."""
    return (rate * size + n_pseudo) / (size + 2 * n_pseudo)


def measure_gaps(
    predictions: Predictions, n_bins: int, strategy: str, n_pseudo: float
) -> tuple[Gaps, float]:
    """Return the gaps, and the debiased squared error as ``calibration_error`` has it.

    The predictions must have a plain design.
    """
    columns = [
        _measure_column(column, predictions.groups, n_bins, strategy, n_pseudo)
        for column in predictions.columns()
    ]
    parts, n_columns = [column.gaps for column in columns], len(columns)

    def joined(field: str) -> np.ndarray:
        return np.concatenate([getattr(part, field) for part in parts])

    def mean(field: str) -> float:
        return sum(getattr(part, field) for part in parts) / n_columns

    mass, proba, rate = joined("mass") / n_columns, joined("proba"), joined("rate")
    size = joined("size")
    coupling = _BETWEEN_CLASSES if n_columns > 1 else Coupling()
    if predictions.groups is not None and len(mass) > 1:
        smooth = smoothed_rate(rate, size, n_pseudo)
        factors = [column.factor for column in columns]
        coupling = _estimate_coupling(
            sparse.hstack(factors, "csr") if n_columns > 1 else factors[0],
            np.sqrt(mass) * (rate - proba),
            mass * smooth * (1 - smooth) / size,
        )
    gaps = Gaps(
        *(mass, proba, rate, size, joined("n_groups"), joined("excess")),
        *(mean("estimate"), mean("mass_noise"), mean("lone_mass"), coupling),
    )
    return gaps, sum(column.debiased for column in columns) / n_columns


class _Measured(NamedTuple):
    gaps: Gaps
    debiased: float
    factor: sparse.csr_matrix | None


def _measure_column(
    column: Column,
    groups: np.ndarray | None,
    n_bins: int,
    strategy: str,
    n_pseudo: float,
) -> _Measured:
    bins, index = cut_column(column, n_bins, strategy)
    residuals = np.subtract(column.events, column.scores, dtype=np.float64)
    binned = BinnedResiduals(residuals, index, column.weights, groups)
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

    spread = bins.event_rate * (1 - bins.event_rate)
    noise = spread * squares.row_weight / pairs
    deviation = (gap**2 - bins.mass @ gap**2) / squares.weight.sum()
    if group_bins is None:
        n_groups, factor = bins.count, None
        mass_variance = squares.row_weight @ deviation**2
    else:
        n_groups = np.bincount(group_bins.bin)
        factor = correlation_factor(
            group_bins,
            binned.group_bin_residual,
            binned.group_bin_weight,
            squares.pseudo_squares(n_pseudo),
        )
        factor = factor if kept.all() else factor[:, kept]
        by_group = binned.group_bin_weight * deviation[group_bins.bin]
        mass_variance = (np.bincount(group_bins.group, by_group) ** 2).sum()
        surprise = column.events - bins.event_rate[index]
        surprise = surprise if column.weights is None else surprise * column.weights
        noise *= ratio(
            group_bins.squares(group_bins.total(surprise)),
            np.bincount(index, surprise**2),
        )
    gaps = Gaps(
        mass=bins.mass[kept],
        proba=bins.mean_score[kept],
        rate=bins.event_rate[kept].clip(0, 1),
        size=binned.effective_size(n_pseudo)[kept],
        n_groups=n_groups[kept],
        excess=np.maximum(binned.variance - spread, 0)[kept],
        estimate=float(bins.mass @ unbiased),
        mass_noise=float(np.sqrt(mass_variance)),
        lone_mass=float(bins.mass[~kept].sum()),
    )
    return _Measured(gaps, float(bins.mass @ (gap**2 - noise)), factor)


def _estimate_coupling(
    factor: sparse.csr_matrix, gaps: np.ndarray, variance: np.ndarray
) -> Coupling:
    """Compare the moments under the estimated covariance with those of its diagonal."""
    covariance = Covariance(factor, variance)
    second, third = covariance.traces()
    image = covariance.times(gaps[:, None])[:, 0]
    full = np.array([second, third, gaps @ image, image @ image])
    powers = (variance**2, variance**3, gaps**2 * variance, gaps**2 * variance**2)
    alone = np.array([power.sum() for power in powers])

    def with_hidden(moments: np.ndarray) -> np.ndarray:
        hidden = ratio(moments[[1]] + moments[3], moments[[0]] + moments[2])
        return np.append(moments[:3], hidden)

    return Coupling(*np.maximum(ratio(with_hidden(full), with_hidden(alone)), 1))
