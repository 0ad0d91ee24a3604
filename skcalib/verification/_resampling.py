"""A user's metric, evaluated on whole groups drawn again."""

import inspect
import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from skcalib._censoring._predictions import read_known
from skcalib._inputs._arrays import as_array, check_same_length
from skcalib._inputs._categories import listing
from skcalib._inputs._horizon import HorizonOutcome, is_censored
from skcalib._inputs._labels import name_columns, read_labels, resolve_classes
from skcalib._inputs._predictions import METRIC_NAMES
from skcalib._meta._parts import is_sklearn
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
        named = {}
        for position, array in enumerate(arrays):
            # A data frame stays one, since a metric may use its names.
            # Follow-up stays too, so that each resample estimates its own censoring.
            name = f"arrays[{position}]"
            stays = hasattr(array, "columns") or isinstance(array, HorizonOutcome)
            named[name] = array if stays else as_array(array, name)
        check_same_length(**named, sample_weight=weights, groups=groups)
        rows = (
            np.arange(len(named[name])) if weights is None else np.flatnonzero(weights)
        )
        params = _fixed_labels(metric, arrays, weights, params) | params
        return cls(
            metric, tuple(named.values()), weights, params, GroupIndex.of(rows, groups)
        )

    def evaluate(self, rows: np.ndarray) -> np.ndarray:
        """Return the metric of these rows."""
        taken = [select_rows(array, rows) for array in self.arrays]
        weights: dict[str, Any] = (
            {} if self.weights is None else {"sample_weight": self.weights[rows]}
        )
        if is_censored(taken[0]) and len(taken) == 2 and is_sklearn(self.metric):
            known = read_known(
                taken[0], taken[1], weights.get("sample_weight"), None, None, "auto"
            )
            taken = [known.codes, known.proba]
            weights = {"sample_weight": known.weights}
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


def _fixed_labels(
    metric: Callable[..., Any],
    arrays: tuple[Any, ...],
    weights: Any,
    params: dict[str, Any],
) -> dict[str, Any]:
    """Name the classes, if the metric takes them: a resample may lack one."""
    try:
        parameters = inspect.signature(metric).parameters
    except (TypeError, ValueError):
        return {}
    unfilled = list(parameters)[len(arrays) :]
    if len(arrays) < 2 or "labels" not in unfilled or "labels" in params:
        return {}
    if parameters["labels"].default is not None or isinstance(
        arrays[0], HorizonOutcome
    ):
        return {}
    y, scores = (as_array(array, "arrays") for array in arrays[:2])
    # Predicted labels may hold further classes, which the metric must find itself.
    if y.size != len(y) or (scores.ndim == 1 and scores.dtype.kind != "f"):
        return {}
    try:
        found, width = read_labels(y, "y_true", weights), scores[0].size
        given = arrays[0], arrays[1], width, None, weights
        found, named = name_columns(found, *given, METRIC_NAMES)
        classes = resolve_classes(found, width, named, METRIC_NAMES)
    except ValueError:  # the metric's own message will be the better one
        return {}
    if is_sklearn(metric) and (classes != np.sort(classes)).any():
        raise ValueError(
            f"The columns are named {listing(classes)}, but scikit-learn's metrics "
            "take them for the sorted classes. Sort the columns."
        )
    return {"labels": classes} if width > 1 or len(found.levels) == 2 else {}
