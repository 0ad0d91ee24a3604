"""The rows on which internal validation refits a model, and those that it holds out."""

from collections.abc import Callable
from numbers import Number
from typing import Any

import numpy as np
from sklearn.base import is_classifier
from sklearn.frozen import FrozenEstimator
from sklearn.utils.metadata_routing import get_routing_for_object

from skcalib._inference._design import renumber
from skcalib._inference._wording import count
from skcalib._inputs._options import check_count
from skcalib._meta._folds import Fold, make_folds
from skcalib._meta._parts import is_search
from skcalib._meta._rows import count_rows, select_rows

# Each repeat's folds are made when they are needed, since all would fill the memory.
Repeats = list[Callable[[], list[Fold]]]


def repeated_folds(
    events: np.ndarray,
    groups: np.ndarray | None,
    cv: Any,
    n_resamples: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """Return each row's fold in each repeat. Groups stay whole, and events spread."""
    units = np.arange(len(events)) if groups is None else renumber(groups)[1]
    n_events = np.bincount(units, events)
    n_units = len(n_events)
    n_folds = min(10, n_units) if cv is None else check_count(cv, "cv", minimum=2)
    if n_units < max(n_folds, 2):
        raise ValueError(
            f"{count(n_units, 'row' if groups is None else 'group')} cannot fill "
            f"{max(n_folds, 2)} folds. Lower cv, or gather more."
        )
    # One unit to a fold is the same split however often it is repeated.
    n_repeats = 1 if n_units == n_folds else max(-(-n_resamples // n_folds), 2)
    blocks = np.tile(np.arange(n_folds), (-(-n_units // n_folds), 1))
    repeats = []
    for _ in range(n_repeats):
        order = np.lexsort((rng.random(n_units), -n_events))
        fold = np.empty(n_units, np.min_scalar_type(n_folds))
        fold[order] = rng.permuted(blocks, axis=1).ravel()[:n_units]
        repeats.append(fold[units])
    return repeats


def in_repeats(folds: list[Fold], n_rows: int) -> list[list[Fold]]:
    """Cut a splitter's folds wherever a row is held out again."""
    repeats: list[list[Fold]] = []
    seen = np.ones(n_rows, bool)
    for train, test in folds:
        if seen[test].any():
            repeats.append([])
            seen[:] = False
        repeats[-1].append((train, test))
        seen[test] = True
    return repeats


class CopiesTogether:
    """An inner ``cv`` for a bootstrap sample, which splits its distinct rows.

    With a row's copies on both sides, a search would favour whatever memorizes them.
    """

    def __init__(self, cv: Any, rows: np.ndarray) -> None:
        self.cv, self.rows = cv, rows

    def split(self, X: Any, y: Any = None, groups: Any = None) -> Any:
        """Yield training and held-out positions."""
        # Below another split or a sampler, the rows are not those that were drawn.
        is_whole = count_rows(X) == len(self.rows)
        rows = self.rows if is_whole else np.arange(count_rows(X) or 0)
        _, first, distinct = np.unique(rows, return_index=True, return_inverse=True)
        groups = None if groups is None else np.asarray(groups)[first]
        given = select_rows(X, first), select_rows(y, first), groups
        for fold in make_folds(self.cv, *given, classifier=True):
            yield tuple(np.flatnonzero(np.isin(distinct, side)) for side in fold)

    def get_n_splits(self, X: Any = None, y: Any = None, groups: Any = None) -> int:
        """Return the number of folds."""
        if hasattr(self.cv, "split") and X is None:
            return self.cv.get_n_splits()
        if hasattr(self.cv, "split"):
            return sum(1 for _ in self.split(X, y, groups))
        return 5 if self.cv is None else self.cv

    def get_metadata_routing(self) -> Any:
        """Ask for groups if the user's splitter does."""
        return get_routing_for_object(self.cv)


def keep_copies_together(model: Any, rows: np.ndarray) -> None:
    """Change the ``cv`` of each part of an unfitted clone, for a bootstrap sample."""
    for part in model, *model.get_params().values():
        if isinstance(part, FrozenEstimator | type) or not hasattr(part, "get_params"):
            continue
        cv = part.get_params(deep=False).get("cv", "none")
        is_count = cv is None or isinstance(cv, Number)
        is_splitter = hasattr(cv, "get_n_splits") and not isinstance(cv, CopiesTogether)
        # Some transformers take only a number of folds.
        if is_splitter or (is_count and (is_search(part) or is_classifier(part))):
            part.set_params(cv=CopiesTogether(cv, rows))
