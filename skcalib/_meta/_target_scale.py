"""The way back from the scale on which a TransformedTargetRegressor's model works."""

import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import config_context
from sklearn.utils import gen_batches

_MAGNITUDES = 2.0 ** np.arange(-100, 101)
_GRID = np.concatenate((-_MAGNITUDES[::-1], [0], _MAGNITUDES))
_VALUES_PER_BLOCK = 1 << 16


class TargetScale:
    """One column's monotone transform, with its direction, its domain and its range.

    A bound may leave the range, as a negative one of a square root does. The inverse
    is wrong there or undefined, and the answer is the end of the domain. Nothing
    declares either, so the transform is probed.
    """

    def __init__(self, transformer: Any, column: int = 0, n_columns: int = 1) -> None:
        self._transformer, self._column, self._width = transformer, column, n_columns
        # The inverse of the grid finds a domain that is narrow and far from 0.
        probes = np.union1d(_GRID, self._inverse(_GRID))
        probes = probes[np.isfinite(probes)]
        images = self._probe(probes)
        known = np.flatnonzero(np.isfinite(images))
        if not _is_monotone(images[known]):  # as 1 / y, which has a pole at 0
            known = known[probes[known] > 0]
        y, image = probes[known], images[known]
        if not _is_monotone(image) or self._mixes_columns(y, image):
            raise ValueError(
                f"The target's {type(transformer).__name__} is not a monotone function "
                "of each column alone, so bounds cannot be mapped back through it. "
                "Transform the target otherwise."
            )
        self.falls = bool(image[-1] < image[0])
        ends = np.concatenate(([-np.inf], probes, [np.inf]))[[known[0], known[-1] + 2]]
        if np.isinf(images[known[-1] + 1 :]).all():  # they only overflowed
            ends[1] = np.inf
        if np.isinf(images[: known[0]]).all():
            ends[0] = -np.inf
        self._domain = np.where(np.abs(ends) <= _MAGNITUDES[0], 0, ends)
        self._range = np.sort(image[[0, -1]])
        self._slope = None
        if np.isinf(self._domain).all():
            low, zero, high = self._probe(np.array([-(2.0**60), 0, 2.0**60]))
            slope = (high - low) / 2.0**61
            if np.allclose(image, zero + slope * y, rtol=1e-6, atol=1e-9):
                self._slope = abs(slope)

    def back(self, values: np.ndarray) -> np.ndarray:
        """Return float64 values on the target's scale, written over those given."""
        for block in gen_batches(len(values), _VALUES_PER_BLOCK // values[0].size + 1):
            part = values[block]
            part[...] = self._back(part.ravel()).reshape(part.shape)
        return values

    def deviations(self, std: np.ndarray) -> np.ndarray | None:
        """Return standard deviations on the target's scale, if the map is linear."""
        return None if self._slope is None else std / self._slope

    def forward(self, y: np.ndarray) -> np.ndarray:
        """Return transformed targets; infinite for those outside the domain."""
        middle = self._domain.clip(-1e300, 1e300).mean()
        images = self._probe(y.ravel()).reshape(y.shape)
        outside = (y < self._domain[0]) | (y > self._domain[1]) | np.isnan(images)
        images[outside] = np.where((y[outside] > middle) != self.falls, np.inf, -np.inf)
        return images

    def _back(self, values: np.ndarray) -> np.ndarray:
        mapped = self._inverse(values)
        edges = self._domain[::-1] if self.falls else self._domain
        beyond = values <= self._range[0], values >= self._range[1]
        for outside, end, edge in zip(beyond, self._range, edges, strict=True):
            if outside.any():
                # A transform that clips, as QuantileTransformer does, has an answer.
                given = mapped[outside]
                clips = (self._probe(given) == end) & np.isfinite(values[outside])
                mapped[outside] = np.where(clips & np.isfinite(given), given, edge)
        return mapped

    def _inverse(self, values: np.ndarray) -> np.ndarray:
        return self._apply(self._transformer.inverse_transform, values)

    def _probe(self, y: np.ndarray) -> np.ndarray:
        try:
            return self._apply(self._transformer.transform, y)
        except ValueError:  # Box-Cox refuses what is not positive
            images = self._apply(self._transformer.transform, np.where(y > 0, y, 1))
            return np.where(y > 0, images, np.nan)

    def _mixes_columns(self, y: np.ndarray, image: np.ndarray) -> bool:
        if self._width == 1:
            return False
        beside_others = self._apply(self._transformer.transform, y, others=y[::-1])
        return not np.allclose(beside_others, image)

    def _apply(
        self, method: Callable[..., Any], values: np.ndarray, others: Any = None
    ) -> np.ndarray:
        table = np.empty((len(values), self._width))
        table[:] = (values if others is None else others)[:, None]
        table[:, self._column] = values
        with config_context(assume_finite=True), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # values outside the domain are expected
            answer = np.array(method(table), dtype=np.float64)
        return answer.reshape(table.shape)[:, self._column]


def _is_monotone(images: np.ndarray) -> bool:
    if len(images) < 2 or images[0] == images[-1]:
        return False
    rising = images if images[0] < images[-1] else -images
    return bool((np.diff(rising) >= -1e-9 * (1 + np.abs(rising[1:]))).all())
