"""The same values in other types, layouts and bytes."""

import numpy as np
import pandas as pd


def true_as_any_byte(flags, rng):
    """Return booleans whose True is stored as any byte but 0, as Pillow's is."""
    return (flags * rng.integers(2, 256, flags.shape)).astype(np.uint8).view(bool)


def unaligned(array, rng):
    buffer = np.zeros(array.nbytes + 1, np.uint8)[1:]
    moved = buffer.view(array.dtype).reshape(array.shape)
    moved[...] = array
    return moved


def byte_swapped(array, rng):
    return array.astype(array.dtype.newbyteorder())


def strided(array, rng):
    step = rng.integers(2, 5)
    return np.repeat(array, step, axis=-1)[..., ::step]


def backwards(array, rng):
    return array[::-1].copy()[::-1]


def in_a_record(array, rng):
    records = np.zeros(array.shape, [("flag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


def read_only(array, rng):
    return np.frombuffer(array.tobytes(), array.dtype).reshape(array.shape)


def fortran(array, rng):
    return np.asfortranarray(array)


def listed(array, rng):
    return array.tolist()


def in_pandas(array, rng):
    kind = pd.Series if array.ndim == 1 else pd.DataFrame
    return kind(array, index=rng.permutation(len(array)))


LAYOUTS = [unaligned, byte_swapped, strided, backwards, in_a_record, read_only, fortran]
CONTAINERS = [listed, in_pandas]


def retyped(array, rng):
    """Return the values in a random type that holds them exactly."""
    for dtype in rng.permutation(list("?bBhHiIlLefdg")):
        with np.errstate(all="ignore"):
            cast = array.astype(dtype)
        if np.array_equal(cast, array):
            return true_as_any_byte(cast, rng) if dtype == "?" else cast
    return array


def spoiled(array, rng):
    """Return an array in which some entries are extreme, or are random bytes."""
    array = array.copy()
    hit = rng.random(array.shape) < rng.choice([2 / array.size, 0.1, 1])
    if array.dtype.kind == "b" or rng.random() < 0.25:
        noise = np.frombuffer(rng.bytes(array.nbytes), array.dtype)
        array[hit] = noise.reshape(array.shape)[hit]
        return array
    if array.dtype.kind == "f":
        info = np.finfo(array.dtype)
        small = [0, -0.0, 1, 1 - info.epsneg, info.tiny, info.smallest_subnormal]
        extremes = [*small, *small, info.min, info.max, -6e4, np.inf, -np.inf, np.nan]
    else:
        info = np.iinfo(array.dtype)
        extremes = [0, 1, 2, 127, info.min, info.max, info.max - 1]
    array[hit] = np.array(extremes, array.dtype)[rng.integers(len(extremes))]
    return array
