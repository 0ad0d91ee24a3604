"""Any container becomes a NumPy array; errors point to the first offending row."""

import numbers
from collections.abc import Sized
from typing import Any

import numpy as np
from scipy import sparse

from skcalib._inputs._horizon import refuse_censored
from skcalib._inputs._lazy import refuse_shuffled
from skcalib._kernels._scan import value_range

# From here on, neighbouring integers share a float64.
_EXACT_INTEGERS = 2**53


def as_array(values: Any, name: str) -> np.ndarray:
    """Return ``values`` as an array with at least one row, of whatever type."""
    array = values if type(values) is np.ndarray else _convert(values, name)
    if array.dtype.kind == "c":
        raise ValueError(f"Complex data not supported: {name} must hold real numbers.")
    if array.ndim == 0:
        raise ValueError(
            f"{name} must be an array with one entry per row, got {values!r:.60}."
        )
    if array.size == 0:
        raise ValueError(
            f"{name} is empty (shape {array.shape}): it has no "
            f"{'columns' if len(array) else 'rows'}. Pass at least one."
        )
    if array.dtype.kind == "b" and array.view(np.uint8).max() > 1:
        # Pillow stores True as 255, and the kernels index with the byte.
        return array.view(np.uint8) != 0
    return array


def from_tensor(values: Any) -> Any:
    """Return a PyTorch tensor, or a list of them, in NumPy; anything else as it is."""
    if isinstance(values, list | tuple) and values and _holds_tensors(values):
        return [from_tensor(entry) for entry in values]
    if not hasattr(type(values), "detach"):
        return values
    tensor = values.detach().cpu().to_dense()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()  # NumPy has no bfloat16
    return tensor.numpy(force=True)


def _holds_tensors(values: Any) -> bool:
    while isinstance(values, list | tuple) and values:
        values = values[0]
    return hasattr(type(values), "detach")


def _convert(values: Any, name: str) -> np.ndarray:
    refuse_shuffled(values, name)
    refuse_censored(values, name)
    if sparse.issparse(values):
        raise TypeError(f"{name} is sparse. Pass a dense array: {name}.toarray().")
    if isinstance(values, np.ma.MaskedArray) and np.ma.is_masked(values):
        row = first_row(np.ma.getmaskarray(values))
        raise ValueError(f"{name} is masked in row {row}. Drop or fill such rows.")
    values = from_tensor(values)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise ValueError(
            f"{name} has rows of unequal length. Give every row the same columns."
        ) from error
    if array.dtype.kind in "US" and isinstance(values, list | tuple):
        # NumPy would turn the 1 and the NaN of ["a", 1, nan] into text.
        return np.asarray(values, dtype=object)
    return _with_exact_integers(values, array)


def _with_exact_integers(values: Any, array: np.ndarray) -> np.ndarray:
    """Undo the rounding of large integers, which gaps or mixed signs made floats."""
    is_column = array.ndim in (1, 2) and array.size == len(array)
    declared = str(getattr(values, "dtype", "")).lower()
    if array.dtype != np.float64 or not is_column or "float" in declared:
        return array
    if not (np.abs(array) >= _EXACT_INTEGERS).any():
        return array
    if hasattr(values, "columns"):
        values = values[next(iter(values.columns))]
    if hasattr(values, "astype"):  # pandas, whose categories iterate as floats
        values = values.astype(object)
    entries = values.to_pylist() if hasattr(values, "to_pylist") else list(values)
    return np.array(entries, dtype=object).reshape(array.shape)


def as_column(array: np.ndarray, name: str, hint: str = "") -> np.ndarray:
    """Return an (n,) or (n, 1) array as (n,)."""
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        raise ValueError(
            f"{name} must have one entry per row, got shape {array.shape}.{hint}"
        )
    return array


def as_floats(values: Any, name: str) -> np.ndarray:
    """Return a C-contiguous float32 or float64 array, which may hold NaN."""
    array = as_array(values, name)
    if array.dtype.kind not in "fiub":
        array = _numbers_from_objects(array, name)
    narrow = array.dtype.kind == "f" and array.dtype.itemsize <= 4
    array = np.ascontiguousarray(array, dtype=np.float32 if narrow else np.float64)
    return array if array.flags.aligned else array.copy()


def _numbers_from_objects(array: np.ndarray, name: str) -> np.ndarray:
    entries = array.ravel().tolist() if array.dtype.kind == "O" else [array.flat[0]]
    for position, entry in enumerate(entries):
        if is_missing(entry):
            entries[position] = np.nan
        elif array.dtype.kind != "O" or not _is_real(entry):
            row = position // (array.size // len(array))
            raise ValueError(
                f"{name} must hold real numbers, but row {row} has {plain(entry)!r}. "
                "Convert it to a numeric type first."
            )
    try:
        return np.array(entries, dtype=np.float64).reshape(array.shape)
    except OverflowError as error:
        raise ValueError(f"{name} holds an integer too large for a float.") from error


def _is_real(entry: Any) -> bool:
    if isinstance(entry, numbers.Complex):
        return isinstance(entry, numbers.Real)
    return isinstance(entry, numbers.Number | np.bool_)


def is_missing(entry: Any) -> bool:
    """Tell whether one entry is None, NaN, NaT or pandas' NA."""
    try:
        return entry is None or bool(entry != entry)
    except TypeError:  # pandas' NA has no truth value
        return True
    except ValueError:  # an array in a cell
        return False


def are_missing(column: np.ndarray) -> np.ndarray:
    """Mark the missing entries of a flat array."""
    if column.dtype.kind == "O":
        return np.fromiter(map(is_missing, column.tolist()), bool, len(column))
    return column != column


def plain(entry: Any) -> Any:
    """Return a NumPy scalar as the Python value that prints well."""
    return entry.item() if isinstance(entry, np.generic) else entry


def first_row(offending: np.ndarray) -> int:
    """Return the first row in which a boolean array is true."""
    return int(np.unravel_index(np.argmax(offending), offending.shape)[0])


def first_offender(array: np.ndarray, offending: np.ndarray) -> str:
    """Describe the first offending entry, as in ``"1.7 in row 3"``."""
    return f"{array.flat[np.argmax(offending)]:.6g} in row {first_row(offending)}"


def refuse_non_finite(array: np.ndarray, name: str, hint: str = "") -> None:
    """Raise if an entry is NaN or infinite."""
    offending = ~np.isfinite(array)
    if not offending.any():
        return
    row, value = first_row(offending), array.flat[np.argmax(offending)]
    if np.isnan(value):
        raise ValueError(
            f"{name} has a missing value (NaN) in row {row}. Drop or fill such rows."
        )
    raise ValueError(
        f"{name} has an infinite value ({value}) in row {row}. "
        + (hint or "Drop or correct such rows.")
    )


def finite_range(array: np.ndarray, name: str, hint: str = "") -> tuple[float, float]:
    """Return the extremes of a canonical array, or raise if it is not finite."""
    low, high = value_range(array.reshape(-1))
    if -np.inf < low <= high < np.inf:
        return low, high
    refuse_non_finite(array, name, hint)
    return float(array.min()), float(array.max())  # only the kernel's sum overflowed


def check_same_length(**arrays: Sized | None) -> None:
    """Raise unless all the arrays that are given have as many rows as the first."""
    (first_name, first), *others = (
        (name, array) for name, array in arrays.items() if array is not None
    )
    for name, array in others:
        if len(array) != len(first):
            raise ValueError(
                f"{first_name} has {len(first)} rows but {name} has {len(array)}. "
                "Rows align by position, so they must have the same length."
            )
