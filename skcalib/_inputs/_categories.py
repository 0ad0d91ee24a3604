"""Labels, groups and other categories become their sorted levels and a code per row."""

import numbers
from typing import Any, NamedTuple

import numpy as np

from skcalib._inputs._arrays import as_array, as_column, first_row, is_missing, plain
from skcalib._kernels._labels import TYPES, mark_greater_of_two


class Categories(NamedTuple):
    """Distinct ``levels``, and for each row the position of its own among them."""

    levels: np.ndarray
    codes: np.ndarray


def factorize(values: Any, name: str, shape_hint: str = "") -> Categories:
    """Return the sorted levels and the codes. Missing and mixed values are refused."""
    array = as_column(as_array(values, name), name, shape_hint)
    if array.dtype.kind in "OUST":
        return _factorize_objects(array, name)
    if counted := _factorize_two(array) or _factorize_small_range(array):
        return counted
    levels, codes = np.unique(array, return_inverse=True)
    if levels[-1] != levels[-1]:
        raise _missing(name, first_row(array != array))
    return Categories(levels, codes)


def _factorize_two(array: np.ndarray) -> Categories | None:
    """Take the short way for binary labels, if the first rows look like them."""
    if array.dtype.kind == "b":
        array = np.ascontiguousarray(array)
        both = 0 < np.count_nonzero(array) < len(array)
        return (
            Categories(np.array([False, True]), array.view(np.uint8)) if both else None
        )
    if array.dtype not in TYPES or len(set(array[:16].tolist())) > 2:
        return None
    marked = mark_greater_of_two(np.require(array, requirements=["C", "A"]))
    return marked and Categories(np.array(marked[:2], array.dtype), marked[2])


def _factorize_small_range(array: np.ndarray) -> Categories | None:
    """Count instead of sorting, if the values are integers close together."""
    if array.dtype.kind not in "iub":
        return None
    low, high = int(array.min()), int(array.max())
    if high - low > len(array) or high > np.iinfo(np.intp).max:
        return None
    offsets = array.astype(np.intp, copy=False) - low
    present = np.bincount(offsets) > 0
    levels = (np.flatnonzero(present) + low).astype(array.dtype)
    return Categories(
        levels, offsets if present.all() else (np.cumsum(present) - 1)[offsets]
    )


def _factorize_objects(array: np.ndarray, name: str) -> Categories:
    entries = array.tolist()
    try:
        distinct = list(dict.fromkeys(entries))
        if any(isinstance(level, np.number) for level in distinct):
            # NumPy may compare its integers with others as floats.
            entries = list(map(plain, entries))
            distinct = list(dict.fromkeys(entries))
    except TypeError as error:
        raise ValueError(
            f"{name} must hold one number or text per row: {error}."
        ) from error
    if any(map(is_missing, distinct)):
        raise _missing(name, list(map(is_missing, entries)).index(True))
    try:
        distinct.sort()
    except TypeError as error:
        is_text = [isinstance(entry, str) for entry in entries]
        row = first_row(np.array(is_text) != is_text[0])
        raise ValueError(
            f"{name} mixes types: row 0 has {entries[0]!r} and row {row} has "
            f"{entries[row]!r}. Use only numbers or only text."
        ) from error
    position = {level: code for code, level in enumerate(distinct)}
    codes = np.fromiter(map(position.__getitem__, entries), np.intp, len(entries))
    if are_numbers(distinct):
        return Categories(_exact_array(distinct), codes)
    levels = np.empty(len(distinct), array.dtype)
    levels[:] = distinct
    return Categories(levels, codes)


def are_numbers(levels: Any) -> bool:
    """Tell whether all levels are real numbers or booleans."""
    return all(isinstance(level, numbers.Real | np.bool_) for level in levels)


def _exact_array(rising: list[Any]) -> np.ndarray:
    """Return numbers in a type that keeps them apart, also across 2 ** 63."""
    levels = np.array(rising)
    if levels.tolist() == rising:
        return levels
    unsigned = all(type(level) is int and 0 <= level < 2**64 for level in rising)
    return np.array(rising, dtype=np.uint64 if unsigned else object)


def _missing(name: str, row: int) -> ValueError:
    return ValueError(
        f"{name} has a missing value (NaN or None) in row {row}. "
        "Drop or fill such rows."
    )


def listing(levels: Any, most: int = 8) -> str:
    """Return the first levels as text for a message."""
    shown = ", ".join(repr(plain(level)) for level in levels[:most])
    return f"[{shown}{', ...' if len(levels) > most else ''}]"
