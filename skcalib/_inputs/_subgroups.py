"""Populations that must each be served well. A missing value is the level None."""

import warnings
from typing import Any

import numpy as np

from skcalib._inputs._arrays import are_missing, as_array, as_column
from skcalib._inputs._categories import Categories, factorize, listing


def read_subgroups(subgroups: Any, name: str = "subgroups") -> Categories:
    """Return the sorted levels, with None last if values are missing, and the codes."""
    array = as_column(as_array(subgroups, name), name)
    missing = are_missing(array)
    if not missing.any():
        return factorize(array, name)
    levels: list[Any] = []
    codes = np.empty(len(array), dtype=np.intp)
    if not missing.all():
        present = factorize(array[~missing], name)
        levels, codes[~missing] = present.levels.tolist(), present.codes
    codes[missing] = len(levels)
    return Categories(np.array([*levels, None], dtype=object), codes)


def match_subgroups(subgroups: Any, known: np.ndarray) -> np.ndarray:
    """Return each row's position among the ``known`` levels, or -1 with a warning."""
    levels, codes = read_subgroups(subgroups)
    position = {level: index for index, level in enumerate(known.tolist())}
    matched = np.array([position.get(level, -1) for level in levels.tolist()])
    if matched.min() < 0:
        warnings.warn(
            f"The subgroups {listing(levels[matched < 0])} were not seen in "
            "calibration, so their rows get the pooled answer.",
            stacklevel=3,
        )
    return matched[codes]
