"""A user's metric, evaluated on whole groups drawn again."""

import inspect
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skcalib._inputs._arrays import as_array
from skcalib._inputs._categories import factorize
from skcalib._meta._rows import GroupIndex, select_rows


@dataclass(frozen=True)
class Resampler:
    """A metric with its arguments, and the rows of each group."""

    metric: Callable[..., Any]
    arrays: tuple[Any, ...]
    weights: np.ndarray | None
    params: dict[str, Any]
    index: GroupIndex  # of the rows of positive weight

    @classmethod
    def prepare(
        cls,
        metric: Callable[..., Any],
        arrays: tuple[Any, ...],
        weights: np.ndarray | None,
        groups: np.ndarray | None,
        params: dict[str, Any],
    ) -> Self:
        """Drop the rows of weight 0, and sort the others by group."""
        rows = np.arange(len(arrays[0])) if weights is None else np.flatnonzero(weights)
        params = _fixed_labels(metric, arrays, params) | params
        return cls(metric, arrays, weights, params, GroupIndex.of(rows, groups))

    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        """Return the metric of these rows."""
        taken = (select_rows(array, rows) for array in self.arrays)
        weights = {} if self.weights is None else {"sample_weight": self.weights[rows]}
        result = self.metric(*taken, **weights, **self.params)
        try:
            return np.asarray(result, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise TypeError(
                f"metric must return a number or an array of numbers, got "
                f"{result!r:.60}. Wrap it in a function that picks those out."
            ) from error

    def bootstrap(self, seed: int, draws: np.ndarray) -> list[np.ndarray | None]:
        """Evaluate resamples, each of which depends only on its number and the seed."""
        return self._evaluate_each(
            self.index.draw(np.random.default_rng([seed, draw]))
            for draw in draws.tolist()
        )

    def jackknife(
        self, blocks: np.ndarray, omit: np.ndarray
    ) -> list[np.ndarray | None]:
        """Evaluate the sample without each of the given blocks of groups in turn."""
        return self._evaluate_each(np.flatnonzero(blocks != block) for block in omit)

    def _evaluate_each(self, samples: Iterable[np.ndarray]) -> list[np.ndarray | None]:
        """Return the metric of each set of groups, or None where it is undefined."""
        results: list[np.ndarray | None] = []
        with warnings.catch_warnings():
            # The whole sample has given its warnings, and failures are counted.
            warnings.simplefilter("ignore")
            for groups in samples:
                try:
                    results.append(self.evaluate(self.index.rows_of(groups)))
                except (ValueError, ArithmeticError):
                    results.append(None)
        return results


def as_resampled(array: Any, name: str) -> Any:
    """Return an array, or a data frame as it is, since a metric may use its names."""
    return array if hasattr(array, "columns") else as_array(array, name)


def _fixed_labels(
    metric: Callable[..., Any], arrays: tuple[Any, ...], params: dict[str, Any]
) -> dict[str, Any]:
    """Name the classes, if the metric takes them: a resample may lack one."""
    try:
        parameters = inspect.signature(metric).parameters
    except (TypeError, ValueError):
        return {}
    unfilled = list(parameters)[len(arrays) :]
    if len(arrays) < 2 or "labels" not in unfilled or "labels" in params:
        return {}
    if parameters["labels"].default is not None:
        return {}
    second = np.asarray(arrays[1])
    shape, are_scores = second.shape, second.ndim > 1 or second.dtype.kind == "f"
    # Predicted labels may hold further classes, which the metric must find itself.
    if np.shape(arrays[0])[1:] not in ((), (1,)) or not are_scores:
        return {}
    levels = factorize(arrays[0], "arrays[0]").levels
    if len(shape) > 1 and shape[1] > len(levels) and levels.dtype.kind in "iu":
        # Absent classes: integers from 0 are column numbers.
        numbered = levels[0] == 0 and levels[-1] < shape[1]
        return {"labels": np.arange(shape[1])} if numbered else {}
    return {"labels": levels} if len(levels) == max((*shape[1:2], 2)) else {}
