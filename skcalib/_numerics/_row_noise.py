"""A uniform draw for each row of any X, from that row's values and a seed alone.

Drawing from a generator would tie a row's draw to its place in the batch. Numbers are
hashed as float32, so that neither the container nor the last bits of an earlier
Pipeline step matter. Zeros add nothing, so sparse rows hash as dense ones do.
"""

import numbers
import zlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import _safe_indexing, gen_batches

from skcalib._inputs._arrays import is_missing

_VALUES_PER_BLOCK = 1 << 18
_NAN_BITS = 0x7FC00000


def row_noise(X: Any, seed: int) -> np.ndarray:
    """Return a number in [0, 1) for each row. Equal rows get equal numbers."""
    mixed = scramble(_hash_rows(X, partial(_keys, seed)) + np.uint64(seed))
    return (mixed >> np.uint64(11)) * 2.0**-53


def steady_row_noise(X: Any, seed: int) -> np.ndarray:
    """Return a number in [0, 1) for each row, which rounding hardly moves.

    It is a sawtooth in each value, with 128 to 256 teeth while the value doubles. So
    a float32 step moves it by 2e-5, and yet rows that are close do not tie.
    """
    offset = scramble(np.array([seed], dtype=np.uint64))
    turns = _hash_rows(X, partial(_slopes, seed)) + offset
    return (turns >> np.uint64(11)) * 2.0**-53


def _hash_rows(X: Any, keys_of: Callable[[np.ndarray], np.ndarray]) -> np.ndarray:
    if sparse.issparse(X):
        matrix = sparse.csr_array(X, copy=True)
        matrix.sum_duplicates()
        running = np.zeros(matrix.nnz + 1, dtype=np.uint64)
        np.cumsum(_bits(matrix.data) * keys_of(matrix.indices), out=running[1:])
        return np.diff(running[matrix.indptr])
    if hasattr(X, "columns"):
        # Column by column, since one text column would make objects of all numbers.
        hashes = np.zeros(X.shape[0], dtype=np.uint64)
        for column, key in enumerate(keys_of(np.arange(X.shape[1]))):
            hashes += _bits(np.asarray(_safe_indexing(X, column, axis=1))) * key
        return hashes
    table = _as_table(X)
    if table is None:
        return np.concatenate([_hash_rows([row], keys_of) for row in X])
    keys = keys_of(np.arange(table.shape[1]))
    blocks = gen_batches(len(table), max(1, _VALUES_PER_BLOCK // max(1, len(keys))))
    return np.concatenate([_bits(table[block]) @ keys for block in blocks])


def _as_table(X: Any) -> np.ndarray | None:
    """Return X with two dimensions, or None if its rows differ in length."""
    try:
        array = np.asarray(X, dtype=None if hasattr(X, "shape") else object)
    except ValueError:
        return None
    if len(array) > 1 and array.dtype.kind == "O" and np.ndim(array.flat[0]):
        return None
    return array.reshape(len(array), array.size // len(array))


def _bits(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind in "fiub":
        with np.errstate(over="ignore"):
            narrow = values.astype(np.float32) + np.float32(0)  # -0 becomes 0
        bits = narrow.view(np.uint32).astype(np.uint64)
        bits[np.isnan(narrow)] = _NAN_BITS
        return bits
    entries = values.astype(object).ravel().tolist()
    if set(map(type, entries)) <= {str}:
        known = {entry: _text_bits(entry) for entry in set(entries)}
        bits = np.fromiter(map(known.__getitem__, entries), np.uint64, len(entries))
        return bits.reshape(values.shape)
    is_number = [isinstance(entry, numbers.Real | np.bool_) for entry in entries]
    bits = np.array(
        [
            0 if number else _text_bits(entry)
            for entry, number in zip(entries, is_number, strict=True)
        ],
        dtype=np.uint64,
    )
    bits[is_number] = _bits(values.ravel()[is_number].astype(np.float64))
    return bits.reshape(values.shape)


def _text_bits(entry: Any) -> int:
    if is_missing(entry):
        return _NAN_BITS
    return zlib.crc32(str(entry).encode(errors="backslashreplace"))


def _keys(seed: int, columns: np.ndarray) -> np.ndarray:
    mixed = scramble(scramble(columns.astype(np.uint64)) + np.uint64(seed))
    return mixed | np.uint64(1)


def _slopes(seed: int, columns: np.ndarray) -> np.ndarray:
    """Return 49-bit keys of either sign, so that many columns' steps mostly cancel."""
    keys = _keys(seed, columns)
    sizes = keys >> np.uint64(16) | np.uint64(1 << 48)
    return np.where(keys & np.uint64(2), sizes, -sizes)


def scramble(state: np.ndarray) -> np.ndarray:
    """Scramble 64 bits, with the constants of the SplitMix64 generator."""
    state = state + np.uint64(0x9E3779B97F4A7C15)
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))
