"""Each row's date or time."""

from datetime import datetime
from typing import Any

import numpy as np

from skcalib._inputs._arrays import as_array, as_column
from skcalib._inputs._subgroups import read_subgroups


def read_times(dates: Any) -> np.ndarray:
    """Return local times to the second, with NaT where one is missing."""
    given = as_column(as_array(dates, "dates"), "dates")
    if given.dtype.kind == "M":
        return given.astype("datetime64[s]")
    levels, codes = read_subgroups(given, "dates")
    try:
        # NumPy has no time zones, and its own parser takes 20240331 for a year.
        times = [
            None if x is None else datetime.fromisoformat(str(x)).replace(tzinfo=None)
            for x in levels.tolist()
        ]
    except ValueError as error:
        raise ValueError(
            f"dates must hold dates, or text such as 2024-03-31: {error}. Convert "
            "other text first, as with pandas.to_datetime."
        ) from None
    return np.array(times, "datetime64[s]")[codes]
