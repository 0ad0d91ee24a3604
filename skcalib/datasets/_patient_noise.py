"""The source of randomness that the simulators share."""

from typing import Any

import numpy as np

from skcalib._inputs._options import check_count, check_number
from skcalib._inputs._random import read_random_state


class PatientNoise:
    """Standard normal variables that are correlated among a patient's rows."""

    def __init__(
        self, n_samples: int, rows_per_group: int, correlation: float, random_state: Any
    ) -> None:
        rows = np.arange(check_count(n_samples, "n_samples"))
        self.groups = rows // check_count(rows_per_group, "rows_per_group")
        self._shared = check_number(correlation, "correlation", 0, 1, closed=True)
        self._rng = read_random_state(random_state)

    def draw(self, n_columns: int = 1) -> np.ndarray:
        """Return fresh variables, one row per sample."""
        own = self._rng.standard_normal((len(self.groups), n_columns))
        shared = self._rng.standard_normal((self.groups[-1] + 1, n_columns))
        return (
            np.sqrt(1 - self._shared) * own
            + np.sqrt(self._shared) * shared[self.groups]
        )
