"""Confidence levels and quantiles, which may be one number or several."""

from typing import Any

import numpy as np

from skcalib._inputs._arrays import from_tensor, plain
from skcalib._inputs._options import check_number


def read_levels(levels: Any, name: str = "confidence_level") -> np.ndarray:
    """Return levels in (0, 1), shaped () for a number and (m,) for a sequence."""
    levels = from_tensor(levels)
    if np.ndim(levels) == 0:
        return np.array(_read_level(levels, name))
    if np.ndim(levels) > 1 or len(levels) == 0:
        raise ValueError(
            f"{name} must be a number or a flat list of at least one; got {levels!r}."
        )
    if not isinstance(levels, list | tuple):
        levels = np.asarray(levels)  # a series would widen its entries
    return np.array([_read_level(level, name) for level in levels])


def _read_level(level: Any, name: str) -> float:
    level = np.asarray(level)[()]
    if isinstance(level, np.floating):
        # A float32 0.55 means 0.55, and widened it would move a rank.
        level = float(str(level))
    return check_number(plain(level), name, 0, 1)


def read_quantiles(quantiles: Any) -> np.ndarray:
    """Return one level or a flat list of levels in (0, 1), as an (m,) array."""
    return np.atleast_1d(read_levels(quantiles, "quantiles"))
