"""The ``quantiles`` argument."""

from typing import Any

import numpy as np

from skcalib._inputs._arrays import from_tensor
from skcalib._inputs._options import check_number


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
