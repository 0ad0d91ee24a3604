"""The one way to take rows of checked input."""

from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np

from skcalib._inputs._weights import take_rows


class Rows:
    """A dataclass whose arrays, but for ``classes``, have an entry for each row.

    Its field ``rows``, if it has one, holds positions in the caller's arrays, or None
    for all. Its ``groups`` are numbers from 0, with gaps after ``take``.
    """

    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __len__(self) -> int:
        return next(len(v) for v in vars(self).values() if isinstance(v, np.ndarray))

    def take(self, rows: Any) -> Self:
        """Return the given rows, by position."""
        taken: dict[str, Any] = {}
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray) and name != "classes":
                taken[name] = take_rows(value, rows)
            elif isinstance(value, Rows):
                taken[name] = value.take(rows)
            elif isinstance(value, tuple):
                taken[name] = type(value)(*(part[rows] for part in value))
            elif name == "rows":
                taken[name] = rows
        return replace(self, **taken)
