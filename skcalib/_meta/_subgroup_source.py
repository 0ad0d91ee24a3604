"""Where an estimator's subgroups come from: an argument, or columns of X."""

import csv
import numbers
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from skcalib._inputs._arrays import as_array, as_column, check_same_length
from skcalib._inputs._column_names import column_names
from skcalib._inputs._options import check_flag
from skcalib._inputs._subgroups import read_subgroups
from skcalib._meta._rows import count_rows

_MISSING = "(missing)"


def find_subgroups(
    X: Any, subgroups: Any, subgroup_by: Any, drop_subgroup: bool
) -> tuple[Any, np.ndarray | None]:
    """Return the X that the model sees, and each row's subgroup if there are any."""
    X, columns = find_subgroup_columns(X, subgroups, subgroup_by, drop_subgroup)
    return X, crossed(columns) if columns else None


def find_subgroup_columns(
    X: Any, subgroups: Any, subgroup_by: Any, drop_subgroup: bool
) -> tuple[Any, list[np.ndarray]]:
    """Return the X that the model sees, and the columns that make the subgroups."""
    by_column = subgroup_by is not None and not callable(subgroup_by)
    if check_flag(drop_subgroup, "drop_subgroup") and not by_column:
        raise ValueError(
            "drop_subgroup=True needs subgroup_by to be a column's name or index, or "
            f"a list of them; got {subgroup_by!r}."
        )
    if subgroup_by is not None and subgroups is not None:
        raise ValueError("Pass subgroups or set subgroup_by, not both.")
    if by_column:
        return _take_columns(X, subgroup_by, drop_subgroup)
    if subgroup_by is not None:
        subgroups = subgroup_by(X)
    if subgroups is None:
        return X, []
    array = as_array(subgroups, "subgroups")
    check_same_length(X=range(count_rows(X) or len(array)), subgroups=array)
    if array.ndim != 2 or array.shape[1] == 1:
        return X, [as_column(array, "subgroups")]
    # One array would round a frame's large integers beside its floats.
    table = subgroups if hasattr(subgroups, "columns") else array
    return X, _take_columns(table, range(array.shape[1]), drop=False)[1]


def subgroup_keys(subgroup_by: Any, names: Sequence[Any]) -> list[Any]:
    """Return the names or indices of the columns. A tuple may be one of ``names``."""
    is_name = isinstance(subgroup_by, tuple) and subgroup_by in names
    if is_name or isinstance(subgroup_by, str) or not np.iterable(subgroup_by):
        return [subgroup_by]
    return list(subgroup_by)


def crossed(columns: Sequence[np.ndarray]) -> np.ndarray:
    """Return one column as it is, and several as text, such as "north, F"."""
    if len(columns) == 1:
        return columns[0]
    labels, cells = [""], np.zeros(len(columns[0]), np.intp)
    for levels, codes in map(read_subgroups, columns):
        texts, count = list(map(_spell, levels.tolist())), len(levels)
        found, cells = np.unique(cells * count + codes, return_inverse=True)
        labels = [f"{labels[cell // count]}, {texts[cell % count]}" for cell in found]
    return np.array([label[2:] for label in labels], dtype=object)[cells]


def uncrossed(labels: Sequence[str]) -> list[tuple[str, ...]]:
    """Return each column's levels, as text, from the labels of ``crossed``."""
    return list(zip(*csv.reader(labels, skipinitialspace=True), strict=False))


def _spell(level: Any) -> str:
    """Spell a level as a cell of a CSV file, so that no two subgroups read the same."""
    if level is None:
        return _MISSING
    if isinstance(level, int | float) and level % 1 == 0:
        level = int(level)  # 2.0 is 2, and True is 1, whatever type a table gives them
    text = str(level)
    if re.search(r'[,"\r\n]|^ |^$', text) or text == _MISSING:
        return '"' + text.replace('"', '""') + '"'
    return text


def _take_columns(X: Any, subgroup_by: Any, drop: bool) -> tuple[Any, list[np.ndarray]]:
    table = X
    if sparse.issparse(X):
        table = X.tocsr()
    elif not hasattr(X, "shape"):
        table = as_array(X, "X")
    keys = subgroup_keys(subgroup_by, column_names(table))
    positions = [_column_position(table, key) for key in keys]
    if not keys or len(set(positions)) < len(keys):
        raise ValueError(
            f"subgroup_by must name one column or more, each once; got {keys!r}."
        )
    columns = []
    for position in positions:
        column = _safe_indexing(table, [position], axis=1)
        column = column.toarray() if sparse.issparse(column) else column
        columns.append(as_column(as_array(column, "subgroups"), "subgroups"))
    if drop:
        others = [index for index in range(table.shape[1]) if index not in positions]
        X = _safe_indexing(table, others, axis=1)
    return X, columns


def _column_position(table: Any, key: Any) -> int:
    if len(table.shape) != 2:
        raise ValueError(f"subgroup_by needs X with columns, got shape {table.shape}.")
    n_columns = table.shape[1]
    if isinstance(key, numbers.Integral) and not isinstance(key, bool):
        if not -n_columns <= int(key) < n_columns:
            raise ValueError(f"subgroup_by={key}, but X has {n_columns} columns.")
        return int(key) % n_columns
    if not hasattr(table, "columns"):
        raise ValueError(
            f"subgroup_by={key!r} is not an index or a function, and X has no column "
            "names. Pass a data frame; in a Pipeline, use set_output."
        )
    names = list(table.columns)
    if names.count(key) != 1:
        raise ValueError(
            f"subgroup_by={key!r} must name exactly one column of X, which has "
            f"{names!r:.300}."
        )
    return names.index(key)
