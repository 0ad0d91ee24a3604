"""Formulas of whole arrays, computed in blocks whose temporaries stay in the cache."""

from collections.abc import Callable

import numpy as np

_BLOCK = 1 << 13


def blockwise(formula: Callable[..., np.ndarray], *arrays: np.ndarray) -> np.ndarray:
    """Return ``formula(*arrays)``, for a float64 formula that treats each row alone."""
    if len(arrays[0]) <= _BLOCK:
        return formula(*arrays)
    result = np.empty(arrays[0].shape)
    for start in range(0, len(result), _BLOCK):
        rows = slice(start, start + _BLOCK)
        result[rows] = formula(*(array[rows] for array in arrays))
    return result
