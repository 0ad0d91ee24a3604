"""Bins assembled from fine, fixed cells, which is all that a stream leaves behind."""

import functools
from typing import NamedTuple, Self

import numpy as np

from skcalib._inference._design import ratio
from skcalib._inputs._predictions import Column
from skcalib._kernels._bins import bin_extremes, binned_sums
from skcalib._measures._binned import ErrorNorm
from skcalib._numerics._binning import Bins, bins_from_sums, count_cuts, uniform_edges

_EVEN_CELLS = 4_096
_CELLS_PER_OCTAVE = 32


@functools.cache
def _fixed_edges() -> np.ndarray:
    """Return edges that crowd toward 0 and 1.

    Pickled accumulators rely on these being the same in every release.
    """
    mantissas = 1 + np.arange(_CELLS_PER_OCTAVE) / _CELLS_PER_OCTAVE
    tail = np.ldexp(mantissas, np.arange(-64, -7)[:, np.newaxis]).ravel()
    edges = np.concatenate((tail, 1 - tail, np.arange(_EVEN_CELLS) / _EVEN_CELLS))
    return np.unique(edges[edges < 1])


class Cells(NamedTuple):
    """One column's non-empty cells, which also end where the uniform bins do."""

    end: np.ndarray
    sums: np.ndarray  # of binned_sums; NaN for those that an old pickle lacks
    low: np.ndarray  # the extreme values in each
    high: np.ndarray

    @classmethod
    def of_column(cls, column: Column, n_bins: int) -> Self:
        """Return the cells of a batch."""
        edges = np.append(_fixed_edges(), uniform_edges(column.scores, n_bins))
        edges.sort(kind="stable")  # merges the two runs
        extremes = bin_extremes(column.scores, edges)
        return cls.of_all(edges, binned_sums(*column, edges), *extremes)

    @classmethod
    def of_all(
        cls, edges: np.ndarray, sums: np.ndarray, low: np.ndarray, high: np.ndarray
    ) -> Self:
        """Return those of all cells between the edges that hold a row."""
        filled = np.flatnonzero(sums[0])
        kept = np.full((7, len(filled)), np.nan)
        kept[: len(sums)] = sums.take(filled, axis=1)
        return cls(np.append(edges, 1)[filled], kept, low[filled], high[filled])

    def merged(self, other: "Cells") -> "Cells":
        """Return the cells of both, and change neither."""
        at = self.end.searchsorted(other.end)
        new = self.end.take(at, mode="clip") != other.end
        end, sums, low, high = (
            np.insert(mine, at[new], blank, axis=-1) if new.any() else mine.copy()
            for mine, blank in zip(self, (other.end[new], 0, 1, 0), strict=True)
        )
        at += new.cumsum() - new
        for mine, theirs in zip(sums, other.sums, strict=True):
            mine[at] += theirs
        low[at] = np.minimum(low[at], other.low)
        high[at] = np.maximum(high[at], other.high)
        return Cells(end, sums, low, high)

    def bins(self, n_bins: int, strategy: str) -> Bins:
        """Return the bins. A cell that a quantile falls in goes to the lower one."""
        if strategy == "uniform":
            edges = uniform_edges(self.high, n_bins)
        elif strategy == "quantile":
            edges = self.high[self._cuts(n_bins)[0]]
        elif (self.low == self.high).all():
            edges = self.high[:-1]
        else:
            raise ValueError(
                'strategy="distinct" needs discrete probabilities, but some are too '
                'close together to keep apart in constant memory. Use "quantile".'
            )
        index = np.searchsorted(edges, self.high)
        sums = np.array([np.bincount(index, row, len(edges) + 1) for row in self.sums])
        # Without squared weights by outcome, take weights not to follow the outcome.
        event, weight, square = sums[2:5, (unknown := np.isnan(sums[5]))]
        sums[5:, unknown] = square * np.array([weight - event, event]) / weight
        return bins_from_sums(sums, edges)

    def quantile_bounds(self, n_bins: int, error: ErrorNorm) -> tuple[float, float]:
        """Return bounds on ``error.of_column`` for the rows' own quantile bins.

        A bin surely holds the cells between two cuts, and may hold any part of the
        cells that are cut. A cell of one value is never split.
        """
        cuts, n_cuts = self._cuts(n_bins)
        is_split = self.low[cuts] < self.high[cuts]
        if not is_split.any():
            exact = error.of_column(self.bins(n_bins, "quantile"))
            return exact, exact
        count, score, event, weight, square, absent, present = self.sums
        total = weight.sum()

        def surely(quantity: np.ndarray) -> np.ndarray:
            whole = quantity.copy()
            whole[cuts[is_split]] = 0
            index = np.searchsorted(cuts, np.arange(len(whole)))
            return np.bincount(index, whole, len(cuts) + 1)

        def perhaps(quantity: np.ndarray) -> np.ndarray:
            at_cuts = np.pad(quantity[cuts] * is_split, 1)
            return at_cuts[:-1] + at_cuts[1:]

        lowest = surely(event - score) - perhaps((weight - event) * self.high)
        highest = surely(event - score) + perhaps(event * (1 - self.low))
        least = np.maximum(np.maximum(lowest, -highest), 0)
        most = np.maximum(-lowest, highest)
        light, heavy = surely(weight), surely(weight) + perhaps(weight)
        # Further cuts in one cell make bins that lie inside it, with unknown gaps.
        inside = weight[cuts[is_split & (n_cuts > 1)]].sum() / total
        if error.norm == "l1":
            return least.sum() / total, most.sum() / total + inside
        narrowest = ratio(least, heavy, 0)
        widest = np.minimum(ratio(most, light, 1), 1)
        if error.norm == "max":
            return narrowest.max(), 1.0 if inside else widest.max()
        lower = least * narrowest
        if error.debias:
            size = ratio(light**2, surely(square) + perhaps(square), 1)
            noise = 0.25 / np.maximum(size - 1, 0.5)
            if (self.sums[3:5] != count).any():  # heavy rows may have the rarer outcome
                rate = ratio(surely(event), heavy, 0)
                rest = ratio(surely(weight - event), heavy, 0)
                spread = (surely(absent) + perhaps(absent)) * (1 - rest) ** 2
                spread += (surely(present) + perhaps(present)) * (1 - rate) ** 2
                pairs = light**2 - surely(square)
                noise = np.fmax(noise, np.minimum(ratio(spread, pairs, 1), 0.25))
            lower = lower * (surely(count) > 1) - heavy * noise
        return (
            lower.sum() / total - inside / 2 * error.debias,
            (most * widest).sum() / total + inside,
        )

    def _cuts(self, n_bins: int) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells that quantiles fall in, and how many fall in each."""
        n_cuts = count_cuts(self.sums[3], n_bins, int(self.sums[0].sum()))
        return np.flatnonzero(n_cuts), n_cuts[n_cuts > 0]
