"""Dask collections are summed chunk by chunk, and the sums merged in a fixed tree."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from skcalib._inputs._arrays import as_array, as_column, as_floats, check_same_length
from skcalib._inputs._extras import require_extra
from skcalib._inputs._labels import (
    name_columns,
    read_labels,
    resolve_classes,
)
from skcalib._inputs._lazy import are_columns, check_same_order, is_dask, partitions
from skcalib._inputs._predictions import METRIC_NAMES

_FAN_IN = 8


def count_columns(y_proba: Any) -> int:
    """Return the number of columns, without computing a collection."""
    shape = y_proba.shape if is_dask(y_proba) else np.shape(y_proba)
    return shape[1] if len(shape) > 1 else 1


def accumulate_chunks(
    make: Callable[..., Any],
    options: dict[str, Any],
    y_true: Any,
    y_proba: Any,
    sample_weight: Any,
) -> Any:
    """Return the accumulator ``make(**options)`` of all rows."""
    require_extra("dask", "dask.array", "pandas")
    from dask import compute, delayed

    given = {"y_true": y_true, "y_proba": y_proba, "sample_weight": sample_weight}
    chunks = _aligned_chunks({k: v for k, v in given.items() if v is not None})
    if options["labels"] is None:
        # A chunk may lack classes, so the labels are resolved once for all.
        distinct = compute(*_each(_distinct_labels, chunks))
        options = options | {"labels": _classes(distinct, y_proba)}
    make = functools.partial(make, **options)
    parts = _each(functools.partial(_sum, make), chunks)
    while len(parts) > 1:
        parts = [
            delayed(_merge_all)(make, parts[start : start + _FAN_IN])
            for start in range(0, len(parts), _FAN_IN)
        ]
    return parts[0].compute()


def _aligned_chunks(arrays: dict[str, Any]) -> list[Any]:
    """Return delayed tuples of the arrays' pieces that hold the same rows."""
    from dask import delayed

    check_same_order(*arrays.values())
    if are_columns(*arrays.values()):  # these need no pass to count their rows
        return partitions(*arrays.values())
    sized = {name: _as_dask_array(array, name) for name, array in arrays.items()}
    check_same_order(*sized.values())
    check_same_length(**sized)
    rows = max((array.chunks[0] for array in sized.values()), key=len)
    pieces = [
        array.rechunk((rows, *array.shape[1:])).to_delayed().ravel()
        for array in sized.values()
    ]
    return [delayed(tuple)(list(chunk)) for chunk in zip(*pieces, strict=True)]


def _as_dask_array(values: Any, name: str) -> Any:
    import dask.array

    if not is_dask(values):
        return dask.array.from_array(as_array(values, name), chunks=-1, name=False)
    if hasattr(values, "to_dask_array"):
        return values.map_partitions(np.asarray).compute_chunk_sizes()
    return values.copy().compute_chunk_sizes() if np.isnan(values.size) else values


def _distinct_labels(labels: Any, _: Any, weights: Any) -> Any:
    """Return a frame of the chunk's labels, each with weight 1 or 0 or both."""
    import pandas as pd

    if not len(labels):
        return None
    check_same_length(y_true=labels, sample_weight=weights)
    if not isinstance(labels, pd.Series):  # which may declare an order
        labels = as_column(as_array(labels, "y_true"), "y_true")
    rows = pd.DataFrame({"label": labels, "weight": 1.0})
    if weights is not None:
        rows["weight"] = 1.0 * (as_floats(weights, "sample_weight").ravel() != 0)
    if rows["weight"].any():  # an error then names the row within its chunk
        read_labels(labels, "y_true", rows["weight"].to_numpy())
    return rows.drop_duplicates()


def _classes(distinct: tuple[Any, ...], y_proba: Any) -> np.ndarray | None:
    """Resolve the classes as all rows at once would, or leave it to the chunks."""
    import pandas as pd

    if not any(rows is not None and rows["weight"].any() for rows in distinct):
        return None
    rows, n_columns = pd.concat(distinct), count_columns(y_proba)
    y, weights = rows["label"], rows["weight"].to_numpy()
    found = read_labels(y, "y_true", weights)
    found, named = name_columns(
        found, y, y_proba, n_columns, None, weights, METRIC_NAMES
    )
    if n_columns == 1 and len(found.levels) == 1:
        return None
    return resolve_classes(found, n_columns, named, METRIC_NAMES)


def _each(function: Callable[..., Any], chunks: list[Any]) -> list[Any]:
    """Return delayed calls on each chunk's labels, probabilities and weights."""
    from dask import delayed

    return [delayed(_call)(function, *numbered) for numbered in enumerate(chunks)]


def _call(function: Callable[..., Any], number: int, chunk: tuple[Any, ...]) -> Any:
    try:
        return function(*(*chunk, None)[:3])
    except ValueError as error:
        raise ValueError(f"In chunk {number}: {error}") from error


def _sum(make: Callable[[], Any], y_true: Any, y_proba: Any, weights: Any) -> Any:
    return make().update(y_true, y_proba, sample_weight=weights)


def _merge_all(make: Callable[[], Any], parts: list[Any]) -> Any:
    # Into a new one: Dask may run a task again, so its inputs must not change.
    return functools.reduce(lambda total, part: total.merge(part), parts, make())
