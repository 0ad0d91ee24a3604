"""Which rows count, and the likelihood ratios that they add up to.

A patient's later outcomes may merely repeat the first, so only first rows count. A
track that forgets its patients starts its ratios anew. Each such stretch is a
supermartingale of its own, and a union bound over their weights keeps the level.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

MOST_PATIENTS = 50_000
# Shorter stretches could prove next to nothing.
_SHORTEST_STRETCH = 500


@dataclass
class Track:
    """The kernel's state for each stream: all rows first, then the subgroups.

    One that ``renews`` forgets its patients once most rows are repeats. It serves a
    fixed panel, which would leave the other without new patients.
    """

    renews: bool = False
    state: np.ndarray = field(default_factory=lambda: np.zeros((0, 6, 32)))
    patients: set[Any] = field(default_factory=set)
    n_stretch: int = 0  # rows since the patients were forgotten
    clock: int = 0  # the known outcomes up to the last row that counted

    def stretches(self, patients: list[Any]) -> Iterator[np.ndarray]:
        """Yield the positions of first rows, and start anew between two yields."""
        seen = self.patients
        first: list[int] = []
        for position, patient in enumerate(patients):
            stale = self.n_stretch >= max(2 * len(seen), _SHORTEST_STRETCH)
            if len(seen) == MOST_PATIENTS or (self.renews and stale):
                yield np.array(first, np.intp)
                seen.clear()
                self.state[:], self.n_stretch, first = 0, 0, []
            self.n_stretch += 1
            if patient not in seen:
                seen.add(patient)
                first.append(position)
        yield np.array(first, np.intp)
