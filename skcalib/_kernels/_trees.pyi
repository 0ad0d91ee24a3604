from typing import Any

from numpy import ndarray

def grow_tree(
    codes: ndarray,
    terms: ndarray,
    starts: ndarray,
    is_ordered: ndarray,
    depth: int,
    ridge: float,
    least: float,
    root: Any = ...,
) -> tuple[ndarray, ndarray]: ...
def add_trees(
    codes: ndarray, splits: ndarray, leaves: ndarray, totals: ndarray
) -> None: ...
