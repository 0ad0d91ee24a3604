"""Masked logits, such as -1e9, which say "never" and would swamp a fit's scale."""

import warnings

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._inputs._probabilities import ORDINARY_LOGITS
from skcalib._inputs._weights import take_rows
from skcalib._kernels._scan import value_range

_EMPTY_OCTAVES = 5
# So many values are the scale of the scores, however many others are masked.
_ENOUGH_VALUES = 20
# The log-odds at which a probability is as good as 0 or 1.
_SATURATED = 20.0


def mask_depth(depths: np.ndarray) -> float:
    """Return the least depth that a wide gap parts from the rest; infinity if none.

    A depth is a logit's distance from 0, or from the top of its row.
    """
    counts = np.bincount(np.frexp(depths[depths > 0])[1].clip(0))
    octaves = np.flatnonzero(counts)
    below = np.cumsum(counts[octaves])[:-1]
    is_gap = np.diff(octaves) > _EMPTY_OCTAVES
    is_gap &= below >= min(_ENOUGH_VALUES, counts.sum() / 2)
    starts = np.ldexp(0.5, octaves[1:][is_gap])
    return float(starts[starts >= ORDINARY_LOGITS[1]].min(initial=np.inf))


def least_slope(depth: float) -> float:
    """Return the slope at which logits that are masked at this depth stay so."""
    return _SATURATED / depth


def split_masked(column: Column) -> tuple[Column, Column, float] | None:
    """Return the rows that are not masked, those that are, and their depth, if any."""
    logits, events, weights = column
    low, high = value_range(logits)
    if max(-low, high) < ORDINARY_LOGITS[1]:
        return None
    depths = np.abs(logits)
    if (depth := mask_depth(depths)) == np.inf:
        return None
    kept, masked = (
        Column(logits[rows], events[rows], take_rows(weights, rows))
        for rows in (depths < depth, depths >= depth)
    )
    return kept, masked, depth


def count_contradicted(masked: Column) -> int:
    """Return in how many masked rows the class that was ruled out occurred."""
    return int(np.count_nonzero((masked.scores > 0) != masked.events))


def warn_of_contradicted(n_rows: int) -> None:
    """Warn of rows whose own class is masked, if there are any."""
    if n_rows:
        warnings.warn(
            f"In {n_rows} of the rows the logits rule out the class that occurred. "
            "They are left out of the fit. Check the mask and the labels.",
            stacklevel=3,
        )
