"""Read and replace the columns of a table, which stays pandas, polars or NumPy."""

import numbers
from typing import Any

import numpy as np

from skcalib._inputs._arrays import are_missing, as_array, is_missing
from skcalib._inputs._categories import listing


def is_pandas(data: Any) -> bool:
    """Tell whether this is a pandas frame or series."""
    return hasattr(data, "iloc")


def is_polars(data: Any) -> bool:
    """Tell whether this is a polars frame or series."""
    return hasattr(data, "null_count") and hasattr(data, "rechunk")


def as_table(X: Any) -> Any:
    """Return a data frame as it is, and anything else as a two-dimensional array."""
    is_frame = is_pandas(X) or is_polars(X)
    table = X if is_frame and 0 not in X.shape else as_array(X, "X")
    if len(table.shape) != 2:
        raise ValueError(
            f"X must be a table of rows and columns, got shape {table.shape}. Reshape "
            "your data: X.reshape(-1, 1) or X.to_frame() for one column."
        )
    # Text of a fixed width has no room for a longer word, or for a gap.
    return table if is_frame or table.dtype.kind in "fiubO" else table.astype(object)


def copy_of(data: Any) -> Any:
    """Return a copy of a frame or an array."""
    return data.clone() if is_polars(data) else data.copy()


def get_column(table: Any, position: int) -> Any:
    """Return one column as a series, or a one-dimensional array."""
    return table.iloc[:, position] if is_pandas(table) else table[:, int(position)]


def find_columns(table: Any, columns: Any) -> list[int]:
    """Return the sorted positions of columns given by name, position or mask."""
    n_columns, names = table.shape[1], list(getattr(table, "columns", ()))
    if callable(columns):
        columns = columns(table)
    if isinstance(columns, slice):
        columns = range(n_columns)[columns]
    keys = [columns] if np.ndim(columns) == 0 else list(columns)
    if len(keys) == n_columns and all(isinstance(k, bool | np.bool_) for k in keys):
        keys = np.flatnonzero(keys).tolist()
    positions = set()
    for key in keys:
        is_index = isinstance(key, numbers.Integral) and not isinstance(key, bool)
        if is_index and -n_columns <= key < n_columns:
            positions.add(int(key) % n_columns)
        elif isinstance(key, str) and names.count(key) == 1:
            positions.add(names.index(key))
        else:
            named = f"the names {listing(names, 30)}" if names else "no names"
            raise ValueError(
                f"columns holds {key!r}, which is not one column of X. X has "
                f"{n_columns} columns, with {named}."
            )
    return sorted(positions)


def column_type(column: Any) -> str:
    """Return "number", "category" (text too) or "other" (flags, dates)."""
    if is_polars(column):
        if str(column.dtype.base_type()) in ("String", "Categorical", "Enum"):
            return "category"
        return "number" if column.dtype.is_numeric() else "other"
    if column.dtype.kind in "fiu":
        return "number"
    if column.dtype == object:
        present = [entry for entry in column if not is_missing(entry)]
        if any(isinstance(entry, str | bytes) for entry in present):
            return "category"
        is_number = (
            isinstance(entry, numbers.Number) and not isinstance(entry, bool)
            for entry in present
        )
        return "number" if present and all(is_number) else "other"
    return "category" if column.dtype.kind in "OU" else "other"


def missing_in(column: Any) -> np.ndarray:
    """Return which entries of a column are missing."""
    if is_pandas(column):
        return column.isna().to_numpy()
    return are_missing(np.asarray(column))


def with_numbers(column: Any, values: np.ndarray) -> Any:
    """Return floats as a replacement for a column, with its kind of gaps."""
    if is_polars(column):
        import polars

        fresh = polars.Series(column.name, values)
        return fresh.set(column.is_null(), None)
    if is_pandas(column) and not isinstance(column.dtype, np.dtype):
        import pandas

        return pandas.array(values, dtype=f"Float{8 * values.itemsize}")
    return values


def with_entry(column: Any, where: np.ndarray, entry: Any) -> Any:
    """Return a column with ``entry`` in some rows; None is a missing value.

    The new type depends on the old type and the entry, never on the rows.
    """
    if is_polars(column):
        return _polars_with_entry(column, where, entry)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind not in "mM":
        values = np.array(column, dtype=_type_that_holds(column.dtype, entry))
        values[where] = np.nan if entry is None else entry
        return values
    if entry is None:
        return column.mask(where).array
    if column.dtype == "category":
        if entry not in column.cat.categories:
            column = column.cat.add_categories([entry])
    elif column.dtype.kind == "u":
        column = column.astype("Int64")
    return column.mask(where, entry).array


def _type_that_holds(dtype: np.dtype, entry: Any) -> Any:
    if dtype.kind == "O" or isinstance(entry, str):
        return object
    if dtype.kind == "f":
        return dtype
    if not isinstance(entry, numbers.Integral) or dtype.kind == "b":
        return np.float64
    limits = np.iinfo(dtype)
    return dtype if limits.min <= int(entry) <= limits.max else np.int64


def _polars_with_entry(column: Any, where: np.ndarray, entry: Any) -> Any:
    import polars

    if column.dtype == polars.Null:  # no type yet, and nothing but gaps
        column = column.cast(polars.Series([entry]).dtype)
    elif entry is not None and column.dtype == polars.Enum:
        levels = dict.fromkeys([*column.dtype.categories, entry])
        column = column.cast(polars.String).cast(polars.Enum(list(levels)))
    elif entry is not None and column.dtype.is_integer():
        column = column.cast(polars.Int64)
    replacement = polars.lit(entry, dtype=column.dtype)
    chosen = polars.when(polars.Series(where)).then(replacement).otherwise(column)
    return polars.select(chosen.alias(column.name)).to_series()


def replace_columns(table: Any, columns: dict[int, Any]) -> Any:
    """Return a new table, in which the columns at the given positions are replaced."""
    if is_polars(table):
        return table.with_columns(list(columns.values()))
    if is_pandas(table):
        import pandas

        parts = dict(enumerate(old for _, old in table.reset_index(drop=True).items()))
        for position, column in columns.items():
            parts[position] = pandas.Series(column, dtype=column.dtype)
        frame = pandas.DataFrame(parts).set_axis(table.index)
        return frame.set_axis(table.columns, axis=1)
    types = {column.dtype for column in columns.values()}
    array = table.astype(np.result_type(table.dtype, *types))
    for position, column in columns.items():
        array[:, position] = column
    return array


def in_container_of(X: Any, array: np.ndarray) -> Any:
    """Return an array of X's shape as the kind of frame that X is, if it is one."""
    if is_pandas(X):
        import pandas

        return pandas.DataFrame(array, index=X.index, columns=X.columns)
    if is_polars(X):
        import polars

        return polars.DataFrame(array, schema=X.columns, orient="row")
    return array
