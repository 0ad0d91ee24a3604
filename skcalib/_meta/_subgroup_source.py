"""Where an estimator's subgroups come from: an argument, or a column of X."""

import numbers
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing

from skcalib._inputs._arrays import as_array, as_column, check_same_length
from skcalib._inputs._options import check_flag
from skcalib._meta._rows import count_rows


def find_subgroups(
    X: Any, subgroups: Any, subgroup_by: Any, drop_subgroup: bool
) -> tuple[Any, np.ndarray | None]:
    """Return the X that the model sees, and each row's subgroup if there are any."""
    by_column = subgroup_by is not None and not callable(subgroup_by)
    if check_flag(drop_subgroup, "drop_subgroup") and not by_column:
        raise ValueError(
            "drop_subgroup=True needs subgroup_by to be a column's name or index; "
            f"got {subgroup_by!r}."
        )
    if subgroup_by is not None and subgroups is not None:
        raise ValueError("Pass subgroups or set subgroup_by, not both.")
    if by_column:
        X, subgroups = _take_column(X, subgroup_by, drop_subgroup)
    elif subgroup_by is not None:
        subgroups = subgroup_by(X)
    if subgroups is None:
        return X, None
    subgroups = as_column(as_array(subgroups, "subgroups"), "subgroups")
    check_same_length(X=range(count_rows(X) or len(subgroups)), subgroups=subgroups)
    return X, subgroups


def _take_column(X: Any, key: Any, drop: bool) -> tuple[Any, Any]:
    table = X
    if sparse.issparse(X):
        table = X.tocsr()
    elif not hasattr(X, "shape"):
        table = as_array(X, "X")
    position = _column_position(table, key)
    column = _safe_indexing(table, [position], axis=1)
    if drop:
        others = [index for index in range(table.shape[1]) if index != position]
        X = _safe_indexing(table, others, axis=1)
    return X, column.toarray() if sparse.issparse(column) else column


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
