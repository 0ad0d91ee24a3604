"""Dask collections whose rows belong together are computed in one graph.

A shuffle (``set_index``, ``merge``, ``sort_values``) orders its rows anew in each
computation, and Dask partitions a Parquet file by the columns that are asked for.
"""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

_SHUFFLE = re.compile(
    r"(?:(?:disk|p2p|simple|task)shuffle|broadcastjoin|hashjoinp2p)-[0-9a-f]+"
)


def is_dask(*arrays: Any) -> bool:
    """Tell whether any of the arrays is a Dask collection, without importing Dask."""
    return any(hasattr(type(array), "__dask_graph__") for array in arrays)


def compute_together(*arguments: Any) -> tuple[Any, ...]:
    """Return a call's arrays, or dicts of arrays, in memory and with rows aligned."""
    arrays = [
        array
        for given in arguments
        for array in (given.values() if isinstance(given, dict) else [given])
        if array is not None and not isinstance(array, str)
    ]
    if not is_dask(*arrays):
        return arguments
    loaded = dict(zip(map(id, arrays), _compute(arrays), strict=True))
    return tuple(
        {name: loaded.get(id(array), array) for name, array in given.items()}
        if isinstance(given, dict)
        else loaded.get(id(given), given)
        for given in arguments
    )


def _compute(arrays: list[Any]) -> Sequence[Any]:
    from dask import compute

    check_same_order(*arrays)
    if are_columns(*arrays):
        import pandas as pd

        return [
            pd.concat(p.to_series() if isinstance(p, pd.Index) else p for p in pieces)
            for pieces in zip(*compute(*partitions(*arrays)), strict=True)
        ]
    for frame in filter(_is_frame, arrays):
        refuse_shuffled(frame, "An argument")
    # Dask cannot optimize frames and arrays as one.
    return compute(
        *(a.compute() if _is_frame(a) else a for a in arrays), traverse=False
    )


def check_same_order(*arrays: Any) -> None:
    """Raise unless the same shuffles, or none, lie behind all the arrays."""
    first, *others = map(_shuffles, arrays)
    if any(other != first for other in others):
        raise ValueError(_out_of_order("An argument"))


def refuse_shuffled(values: Any, name: str) -> None:
    """Raise if a collection, computed alone, need not match the other arguments."""
    if _shuffles(values):
        raise ValueError(_out_of_order(name))


def are_columns(*arrays: Any) -> bool:
    """Tell whether the arrays are series and data frames cut from one Dask frame."""
    if not all(map(_is_frame, arrays)):
        return False
    shared = set.intersection(*(set(array.__dask_graph__()) for array in arrays))
    return bool(shared) and len({array.divisions for array in arrays}) == 1


def partitions(*columns: Any) -> list[Any]:
    """Return, for each partition of their frame, a delayed tuple of the columns."""
    import dask.dataframe as dd
    from dask import delayed

    # As one expression, which reads only the columns that any of them needs.
    joint = dd.map_partitions(
        _box,
        *columns,
        meta=(None, object),
        align_dataframes=False,
        enforce_metadata=False,
        transform_divisions=False,
    ).optimize()
    if len(_shuffles(joint)) <= len(_shuffles(columns[0])):
        return [delayed(_unbox)(box) for box in joint.to_delayed(optimize_graph=False)]
    # The optimizer gave the columns a shuffle each.
    pieces = (column.to_delayed(optimize_graph=False) for column in columns)
    return [delayed(tuple)(list(piece)) for piece in zip(*pieces, strict=True)]


def _is_frame(array: Any) -> bool:
    return is_dask(array) and hasattr(type(array), "divisions")


def _box(*pieces: Any) -> Any:
    import pandas as pd

    box = np.empty(1, dtype=object)
    box[0] = pieces
    return pd.Series(box)


def _unbox(box: Any) -> tuple[Any, ...]:
    return box.iloc[0]


def _shuffles(values: Any) -> set[str]:
    """Return the names of the shuffles that computing ``values`` would run."""
    if not is_dask(values):
        return set()
    from dask.core import get_dependencies

    graph = dict(values.__dask_graph__())
    keys = {key[0]: key for key in graph if isinstance(key, tuple)}
    return {
        found[0]
        for name, key in keys.items()
        if (found := _SHUFFLE.search(str(name)))
        and get_dependencies(graph, key) - {key}  # else it is persisted
    }


def _out_of_order(name: str) -> str:
    return (
        f"{name} comes from a Dask frame that was shuffled, sorted or merged. Its rows "
        "take another order in each computation, so they cannot be matched with the "
        "other arguments. Call frame.persist() or frame.compute() first, and take all "
        "arguments from the result."
    )
