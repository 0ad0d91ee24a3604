"""Training and held-out rows, with every group on one side."""

import numbers
from typing import Any

import numpy as np
from sklearn.model_selection import check_cv
from sklearn.utils.metadata_routing import get_routing_for_object

from skcalib._inputs._options import check_count
from skcalib._meta._parts import library

Fold = tuple[np.ndarray, np.ndarray]


def splits_by_group(cv: Any) -> bool:
    """Tell whether ``cv`` is a splitter that asks for groups."""
    return bool(get_routing_for_object(cv).consumes("split", ["groups"]))


def takes_groups(cv: Any) -> bool:
    """Tell whether to pass groups: other splitters of scikit-learn's warn of them."""
    return hasattr(cv, "split") and (library(cv) != "sklearn" or splits_by_group(cv))


def make_folds(
    cv: Any,
    X: Any,
    y: np.ndarray,
    groups: np.ndarray | None,
    *,
    classifier: bool,
    split_params: dict[str, Any] | None = None,
) -> list[Fold]:
    """Return (train, test) row numbers. ``groups`` are the user's own, as an array."""
    if cv is None or isinstance(cv, numbers.Number):
        n_folds = check_count(5 if cv is None else cv, "cv", minimum=2)
        if groups is not None:
            fold = group_folds(groups, y if classifier else None, n_folds)
            return [
                (np.flatnonzero(fold != k), np.flatnonzero(fold == k))
                for k in range(n_folds)
            ]
    splitter = check_cv(cv, y, classifier=classifier)
    params = dict(split_params or {})
    if groups is not None and takes_groups(splitter):
        params.setdefault("groups", groups)
    every_row = np.arange(len(y))
    folds = [
        (every_row[train], every_row[test])
        for train, test in splitter.split(X, y, **params)
    ]
    if not folds:
        raise ValueError(
            "cv gave no folds. A generator can be used only once: pass a list."
        )
    if groups is not None:
        _refuse_split_groups(folds, groups)
    return folds


def group_folds(groups: np.ndarray, y: np.ndarray | None, n_folds: int) -> np.ndarray:
    """Return each row's fold. Whole groups are assigned to the folds in turn.

    Groups are ordered by their rarest class and then by size, which spreads both
    evenly. StratifiedGroupKFold does the like in a Python loop over the groups, which
    for tens of thousands of patients takes longer than most fits.
    """
    _, group, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if len(sizes) < n_folds:
        raise ValueError(
            f"cv={n_folds} needs at least {n_folds} groups, but groups has "
            f"{len(sizes)}. Lower cv."
        )
    rarest = np.zeros(len(sizes), dtype=np.intp)
    if y is not None:
        _, label, counts = np.unique(y, return_inverse=True, return_counts=True)
        rarity = np.argsort(np.argsort(-counts, kind="stable"))
        np.maximum.at(rarest, group, rarity[label])
    fold = np.empty(len(sizes), dtype=np.intp)
    fold[np.lexsort((-sizes, -rarest))] = np.arange(len(sizes)) % n_folds
    return fold[group]


def _refuse_split_groups(folds: list[Fold], groups: np.ndarray) -> None:
    levels, group = np.unique(groups, return_inverse=True)
    for train, test in folds:
        trained_on = np.zeros(len(levels), dtype=bool)
        trained_on[group[train]] = True
        if (leaked := test[trained_on[group[test]]]).size:
            raise ValueError(
                f"cv puts the group {groups[leaked[:1]].tolist()[0]!r} (row "
                f"{leaked[0]}) on both sides of a split. With groups, pass an integer "
                "or a splitter that takes them, such as StratifiedGroupKFold."
            )


def held_out_rows(folds: list[Fold]) -> np.ndarray:
    """Return the rows that cross-fitting predicts, fold after fold."""
    return np.concatenate([test for _, test in folds])


def require_partition(folds: list[Fold], n_rows: int, owner: str) -> None:
    """Raise unless every row is held out exactly once."""
    times = np.bincount(held_out_rows(folds), minlength=n_rows)
    if (times != 1).any():
        row = int(np.argmax(times != 1))
        raise ValueError(
            f"{owner} needs a cv that partitions the rows, but row {row} is held out "
            f"{times[row]} times. Use an integer or a k-fold splitter."
        )
