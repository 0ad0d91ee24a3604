"""Confidence levels and quantiles, which may be one number or several."""

from typing import Any

import numpy as np

from skcalib._inputs._arrays import from_tensor
from skcalib._inputs._options import check_number


def read_levels(confidence_level: Any) -> np.ndarray:
    """Return levels in (0, 1), shaped () for a number and (m,) for a sequence."""
    confidence_level = from_tensor(confidence_level)
    if np.ndim(confidence_level) == 0:
        return np.array(_read_level(np.asarray(confidence_level)[()]))
    if np.ndim(confidence_level) > 1 or len(confidence_level) == 0:
        raise ValueError(
            "confidence_level must be a number or a flat list of at least one; "
            f"got {confidence_level!r}."
        )
    return np.array([_read_level(level) for level in confidence_level])


def _read_level(level: Any) -> float:
    if isinstance(level, np.floating):
        # A float32 0.55 means 0.55, and widened it would move a rank.
        level = float(str(level))
    elif isinstance(level, np.generic):
        level = level.item()
    return check_number(level, "confidence_level", 0, 1)


def read_quantiles(quantiles: Any) -> np.ndarray:
    """Return one level or a flat list of levels in (0, 1), as an (m,) array."""
    levels = np.atleast_1d(from_tensor(quantiles))
    if levels.ndim > 1 or levels.size == 0:
        raise ValueError(
            "quantiles must be a number or a flat list of at least one; "
            f"got {quantiles!r}."
        )
    return np.array(
        [check_number(level, "Each of quantiles", 0, 1) for level in levels.tolist()]
    )
