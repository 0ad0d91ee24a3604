"""Bins assembled from fine, fixed cells, which is all that a stream leaves behind."""

from typing import NamedTuple

import numpy as np

from skcalib._measures._binned import ErrorNorm
from skcalib._numerics._binning import Bins, bins_from_sums, quantile_ranks

_EVEN_CELLS = 4_096
_CELLS_PER_OCTAVE = 32


def cell_edges(n_bins: int) -> np.ndarray:
    """Return edges that include the uniform bins', and crowd toward 0 and 1.

    Pickled accumulators rely on these being the same in every release.
    """
    mantissas = 1 + np.arange(_CELLS_PER_OCTAVE) / _CELLS_PER_OCTAVE
    tail = np.ldexp(mantissas, np.arange(-64, -7)[:, np.newaxis]).ravel()
    even = [np.arange(1, n) / n for n in (n_bins, _EVEN_CELLS)]
    edges = np.unique(np.concatenate(([0], tail, 1 - tail, *even)))
    return edges[edges < 1]


class Cells(NamedTuple):
    """One column's non-empty cells: ``binned_sums``, and the extreme values in each."""

    sums: np.ndarray
    low: np.ndarray
    high: np.ndarray

    def bins(self, n_bins: int, strategy: str) -> Bins:
        """Return the bins. A cell that a quantile falls in goes to the lower one."""
        if strategy == "uniform":
            edges = np.arange(1, n_bins) / n_bins
        elif strategy == "quantile":
            edges = self.high[np.unique(self._cuts(n_bins))]
        elif (self.low == self.high).all():
            edges = self.high[:-1]
        else:
            raise ValueError(
                'strategy="distinct" needs discrete probabilities, but some are too '
                'close together to keep apart in constant memory. Use "quantile".'
            )
        index = np.searchsorted(edges, self.high)
        sums = [np.bincount(index, row, len(edges) + 1) for row in self.sums]
        return bins_from_sums(np.array(sums), edges)

    def quantile_bounds(self, n_bins: int, error: ErrorNorm) -> tuple[float, float]:
        """Return bounds on ``error.of_column`` for the rows' own quantile bins.

        A bin surely holds the cells between two cuts, and may hold any part of the
        cells that are cut. A cell of one value is never split.
        """
        cuts, n_cuts = np.unique(self._cuts(n_bins), return_counts=True)
        is_split = self.low[cuts] < self.high[cuts]
        if not is_split.any():
            exact = error.of_column(self.bins(n_bins, "quantile"))
            return exact, exact
        count, score, event, weight, square = self.sums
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
        narrowest = _ratio(least, heavy, 0)
        widest = np.minimum(_ratio(most, light, 1), 1)
        if error.norm == "max":
            return narrowest.max(), 1.0 if inside else widest.max()
        lower = least * narrowest
        if error.debias:
            size = _ratio(light**2, surely(square) + perhaps(square), 1)
            noise = 0.25 / np.maximum(size - 1, 0.5)
            lower = lower * (surely(count) > 1) - heavy * noise
        return (
            lower.sum() / total - inside / 2 * error.debias,
            (most * widest).sum() / total + inside,
        )

    def _cuts(self, n_bins: int) -> np.ndarray:
        return quantile_ranks(self.sums[3], n_bins, int(self.sums[0].sum()))


def _ratio(top: np.ndarray, bottom: np.ndarray, fallback: float) -> np.ndarray:
    return np.divide(
        top, bottom, out=np.full(len(top), float(fallback)), where=bottom > 0
    )
