"""Many random numbers for each row, from that row's values and a seed alone."""

import math

import numpy as np
from scipy.special import ndtri

from skcalib._numerics._row_noise import scramble


class RowDraws:
    """One random stream per row, started from that row's ``row_noise``.

    Each call gives new numbers, shaped (n_rows, *shape).
    """

    def __init__(self, noise: np.ndarray) -> None:
        self._keys = (noise * 2.0**53).astype(np.uint64)
        self._n_drawn = 0

    def uniform(self, *shape: int) -> np.ndarray:
        """Return numbers strictly between 0 and 1."""
        values = ((self._bits(math.prod(shape)) >> np.uint64(12)) + 0.5) * 2.0**-52
        return values.reshape(len(values), *shape)

    def normal(self, *shape: int) -> np.ndarray:
        """Return standard normal numbers."""
        return ndtri(self.uniform(*shape))

    def poisson(self, means: np.ndarray) -> np.ndarray:
        """Return counts with the given means, which have one entry or more per row."""
        generators = map(np.random.default_rng, self._bits(1))
        return np.array(
            [rng.poisson(row) for rng, row in zip(generators, means, strict=True)]
        )

    def _bits(self, count: int) -> np.ndarray:
        positions = np.arange(self._n_drawn, self._n_drawn + count, dtype=np.uint64)
        self._n_drawn += count
        return scramble(self._keys[:, None] ^ scramble(positions))
