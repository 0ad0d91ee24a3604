"""Pools small cells, so that none is shown and none follows by subtraction.

A column splits the rows into cells, whose totals the report prints. Two columns form a
graph, with their cells as nodes and the rows as edges. Whatever sum or difference of
their totals one takes, the rows that do not cancel cross a cut of that graph. So cells
are pooled until no cut is crossed by only a few.
"""

from itertools import combinations

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import breadth_first_order, connected_components, maximum_flow

from skcalib._inputs._categories import Categories
from skcalib.report._summary import POOLED


class CellGuard:
    """Keeps every total above ``least`` of the given rows, or of their groups."""

    def __init__(self, rows: np.ndarray, groups: np.ndarray | None, least: int) -> None:
        self._rows, self._groups, self._least = rows, groups, least
        self._shown: list[np.ndarray] = []

    def n_small(self, column: Categories) -> int:
        """Count a column's cells that are too small."""
        return int((self._sizes(column.codes[self._rows])[1] < self._least).sum())

    def pool(self, columns: list[Categories]) -> list[Categories | None]:
        """Give each column one pool. It is None if nothing else remains."""
        given = [column.codes[self._rows] for column in columns]
        pools = [np.zeros(len(column.levels) + 1, bool) for column in columns]
        for codes, pool in zip(given, pools, strict=True):
            self._fill(codes, pool)
        # Pooling takes totals away, so a pair that is safe stays safe.
        for pair in combinations(zip(given, pools, strict=True), 2):
            while sides := self._small_cut(*(_merged(*one) for one in pair)):
                _bridge(pair, sides)
        shown = list(map(_merged, given, pools))
        self._shown += shown
        return [
            None if pool.any() and pool[codes].all() else _with_pool(column, pool)
            for column, codes, pool in zip(columns, given, pools, strict=True)
        ]

    def is_few(self, inside: np.ndarray) -> bool:
        """Tell whether some of the guard's rows, or all the others, are too few."""
        return self._sizes(inside)[1].min() < self._least

    def admit(self, inside: np.ndarray) -> bool:
        """Tell whether some of the guard's rows may be shown too, and note it if so."""
        codes = inside.astype(np.intp)
        if self.is_few(codes) or any(
            self._small_cut(codes, other) for other in self._shown
        ):
            return False
        self._shown.append(codes)
        return True

    def _sizes(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the cells that hold rows, and how many rows or groups each holds."""
        if self._groups is not None:
            n_groups = int(self._groups.max()) + 1
            codes = np.unique(codes.astype(np.int64) * n_groups + self._groups)
            codes //= n_groups
        return np.unique(codes, return_counts=True)

    def _fill(self, codes: np.ndarray, pool: np.ndarray) -> None:
        """Pool the small cells, and the next smallest if the pool is still small."""
        cells, sizes = self._sizes(codes)
        pool[cells[sizes < self._least]] = True
        if pool.any() and self._sizes(pool[codes])[1][-1] < self._least:
            pool[cells[np.where(pool[cells], np.inf, sizes).argmin()]] = True

    def _small_cut(self, one: np.ndarray, other: np.ndarray) -> list[np.ndarray]:
        """Return each column's cells as 1 or 2 by their side of a small cut, if any.

        Cells that have no path to that cut are 0.
        """
        n_one, n_other = int(one.max()) + 1, int(other.max()) + 1
        if n_one > n_other:
            return self._small_cut(other, one)[::-1]
        pairs, sizes = self._sizes(one.astype(np.int64) * n_other + other)
        edges = sizes.astype(np.int32), (pairs // n_other, n_one + pairs % n_other)
        half = coo_matrix(edges, shape=(n_one + n_other,) * 2)
        graph = (half + half.T).tocsr()
        component = connected_components(graph)[1]
        tied = connected_components(graph >= self._least)[1]
        # As no cell is small, both sides of a small cut have cells of either column.
        sources: dict[int, int] = {}
        for sink in np.unique(tied[:n_one], return_index=True)[1]:
            if (source := sources.setdefault(component[sink], sink)) == sink:
                continue
            if (found := maximum_flow(graph, source, sink)).flow_value < self._least:
                sides = (component == component[sink]).astype(np.intp)
                sides[breadth_first_order(graph > found.flow, source)[0]] = 2
                return [sides[:n_one], sides[n_one:]]
        return []


def _merged(codes: np.ndarray, pool: np.ndarray) -> np.ndarray:
    """Return the codes with the pool as a last cell."""
    return np.where(pool[codes], len(pool) - 1, codes)


def _bridge(pair: tuple, sides: list[np.ndarray]) -> None:
    """Let one column's pool reach both sides of a cut, with as few rows as can be."""
    choices = []
    for (codes, pool), side in zip(pair, sides, strict=True):
        cost = np.bincount(codes[~pool[codes]], minlength=len(side))[: len(side)]
        ends = [np.where(side == k, cost, np.inf).argmin() for k in (1, 2)]
        choices.append((cost[ends].sum(), pool, ends))
    _, pool, ends = min(choices, key=lambda choice: choice[0])
    pool[ends] = True


def _with_pool(column: Categories, pool: np.ndarray) -> Categories:
    if not pool.any():
        return column
    levels, name = column.levels.tolist(), POOLED
    while name in levels:
        name += "'"
    return Categories(np.array([*levels, name], object), _merged(column.codes, pool))
