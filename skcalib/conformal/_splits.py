"""Which rows train and which calibrate. Rows of weight 0 take no part in a draw."""

import math
import numbers
from collections.abc import Iterator
from typing import Any

import numpy as np
from sklearn.model_selection import KFold

from skcalib._inputs._options import check_count, check_number
from skcalib._meta._folds import Fold, group_folds, require_partition
from skcalib._meta._wrapper import Training


def weighted_rows(training: Training) -> np.ndarray:
    """Return the rows whose weight is not 0."""
    if training.weights is None:
        return np.arange(len(training.y))
    return np.flatnonzero(training.weights)


def single_split(
    training: Training,
    cv: Any,
    calibration_size: Any,
    rng: np.random.Generator,
    *,
    strata: np.ndarray | None = None,
    classes: np.ndarray | None = None,
) -> Fold:
    """Return the rows that train and those that calibrate.

    A random draw takes the same share of all ``strata``, and leaves each of the
    ``classes`` a row to train on.
    """
    if not _is_count(cv):
        folds = training.folds(cv, classifier=classes is not None)
        return _checked(folds[-1], training)
    if cv is not None:
        calibration_size = 1 / check_count(cv, "cv", minimum=2)
    rows, unit, n_units = _units(training)
    n_held_out = _count_held_out(calibration_size, n_units)
    order = rng.permutation(n_units)
    if strata is not None and training.groups is None:
        order = order[np.argsort(strata[rows][order], kind="stable")]
    held_out = np.zeros(n_units, dtype=bool)
    held_out[order[(2 * np.arange(n_held_out) + 1) * n_units // (2 * n_held_out)]] = 1
    if classes is not None:
        label = classes[rows]
        for lost in np.setdiff1d(label, label[~held_out[unit]]):
            holders = unit[label == lost]
            if held_out[holders].all() and held_out.sum() > 1:
                held_out[rng.choice(holders)] = False
    return rows[~held_out[unit]], rows[held_out[unit]]


def latest_split(training: Training, calibration_size: Any) -> Fold:
    """Return the earlier rows, which train, and the last ones, which calibrate."""
    rows, _, n_rows = _units(training._replace(groups=None))
    start = n_rows - _count_held_out(calibration_size, n_rows)
    return rows[:start], rows[start:]


def partition(training: Training, cv: Any, seed: int) -> list[Fold]:
    """Return folds that hold out every row once. A number of folds shuffles."""
    if not _is_count(cv):
        folds = training.folds(cv, classifier=False)
        require_partition(folds, len(training.y), 'method="cv+"')
        return [_checked(fold, training, may_be_empty=True) for fold in folds]
    n_folds = check_count(5 if cv is None else cv, "cv", minimum=2)
    if n_folds > (n_units := _units(training)[2]):
        raise ValueError(
            f"cv={n_folds} needs at least {n_folds} rows or groups, but there are "
            f'{n_units}. Lower cv, or use method="jackknife+".'
        )
    return shuffled_folds(training, n_folds, seed)


def shuffled_folds(training: Training, most: int, seed: int) -> list[Fold]:
    """Return ``most`` folds, or one for each row or group if those are fewer."""
    rows, unit, n_units = _units(training)
    n_folds = min(most, n_units)
    if training.groups is not None:
        return list(_leave_out(rows, group_folds(unit, None, n_folds), n_folds))
    splitter = KFold(n_folds, shuffle=True, random_state=seed)
    return [(rows[train], rows[test]) for train, test in splitter.split(rows)]


def leave_one_out(training: Training) -> Iterator[Fold]:
    """Hold out each row, or each group. As a list the folds would be quadratic."""
    return _leave_out(*_units(training))


def _leave_out(rows: np.ndarray, fold: np.ndarray, n_folds: int) -> Iterator[Fold]:
    return ((rows[fold != k], rows[fold == k]) for k in range(n_folds))


def _is_count(cv: Any) -> bool:
    return cv is None or isinstance(cv, numbers.Number)


def _units(training: Training) -> tuple[np.ndarray, np.ndarray, int]:
    """Return the rows that count, the group or row that each is, and how many."""
    rows = weighted_rows(training)
    unit = np.arange(len(rows))
    if training.groups is not None:
        unit = np.unique(training.groups[rows], return_inverse=True)[1]
    if unit.max() == 0:
        raise ValueError(
            f"There is only 1 {'sample' if training.groups is None else 'group'}, "
            "which cannot both train and calibrate. Pass more, or a fitted model in a "
            "FrozenEstimator."
        )
    return rows, unit, int(unit.max()) + 1


def _count_held_out(size: Any, n_units: int) -> int:
    if not isinstance(size, numbers.Integral):
        share = check_number(size, "calibration_size", 0, 1)
        return int(np.clip(math.ceil(round(share * n_units, 6)), 1, n_units - 1))
    if check_count(size, "calibration_size") >= n_units:
        raise ValueError(
            f"calibration_size={size} leaves none of the {n_units} rows or groups to "
            "train on. Lower it, or pass a fitted model in a FrozenEstimator."
        )
    return int(size)


def _checked(fold: Fold, training: Training, *, may_be_empty: bool = False) -> Fold:
    train, test = fold
    if (leaked := np.intersect1d(train, test)).size:
        raise ValueError(
            f"cv trains and calibrates on row {leaked[0]}, which voids the guarantee. "
            "Keep the two sides apart."
        )
    if training.weights is not None:
        train, test = (rows[training.weights[rows] > 0] for rows in fold)
    if not len(train) or not (len(test) or may_be_empty):
        raise ValueError(
            "cv leaves one side of a split without rows of positive weight. Choose "
            "another splitter."
        )
    return train, test
