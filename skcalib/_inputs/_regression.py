"""What regression, interval and set metrics judge, and a regressor's target.

Numbers are float64 here, since a difference of two float32 values loses digits.
"""

from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np
from scipy.special import ndtri

from skcalib._inputs._arrays import (
    as_array,
    as_column,
    as_floats,
    check_same_length,
    finite_range,
    first_offender,
    first_row,
    refuse_non_finite,
)
from skcalib._inputs._labels import (
    LabelNames,
    encode_labels,
    name_columns,
    read_labels,
    resolve_classes,
    warn_of_column_target,
)
from skcalib._inputs._lazy import compute_together
from skcalib._inputs._levels import read_quantiles
from skcalib._inputs._rows import Rows
from skcalib._inputs._weights import (
    read_groups,
    read_weights,
    rows_with_weight,
    take_rows,
)

_SET_NAMES = LabelNames(y="y_true", scores="y_set", classes="labels")


@dataclass(frozen=True, kw_only=True)
class _Rows(Rows):
    """Rows of weight 0 are gone."""

    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    rows: np.ndarray | None = None


_RowsT = TypeVar("_RowsT", bound=_Rows)


@dataclass(frozen=True)
class GaussianPredictions(_Rows):
    """Targets beside a predicted mean and standard deviation."""

    y: np.ndarray
    mean: np.ndarray
    std: np.ndarray
    task = "regression"

    def covered(self, level: float) -> np.ndarray:
        """Return whether each central normal interval of a level holds its target."""
        return np.abs(self.z_scores()) <= ndtri((1 + level) / 2)

    def residuals(self) -> np.ndarray:
        """Return y - mean."""
        return self.y - self.mean

    def z_scores(self) -> np.ndarray:
        """Return (y - mean) / std; at a std of 0, a hit is 0 and a miss infinite."""
        z = self.residuals()
        with np.errstate(divide="ignore", over="ignore"):
            return np.divide(z, self.std, out=z, where=z != 0)


@dataclass(frozen=True)
class IntervalPredictions(_Rows):
    """Targets beside closed intervals, whose bounds may be infinite."""

    y: np.ndarray
    low: np.ndarray
    high: np.ndarray
    task = "interval"

    def covered(self, level: float | None = None) -> np.ndarray:
        """Return whether each interval holds its target, whatever level it claims."""
        return (self.low <= self.y) & (self.y <= self.high)


@dataclass(frozen=True)
class QuantilePredictions(_Rows):
    """Targets beside a column of quantiles, which may be infinite, for each level."""

    y: np.ndarray
    quantiles: np.ndarray
    levels: list[float]  # no array, since those have an entry for each row
    task = "quantiles"


@dataclass(frozen=True)
class SetPredictions(_Rows):
    """Labels, as positions in ``classes``, beside boolean (n, K) sets."""

    codes: np.ndarray
    members: np.ndarray
    classes: np.ndarray
    task = "set"

    def covered(self) -> np.ndarray:
        """Return whether each set holds its label."""
        return self.members[np.arange(len(self.codes)), self.codes]


def read_numbers(values: Any, name: str) -> np.ndarray:
    """Return one finite float64 number per row."""
    column = as_column(
        as_floats(values, name), name, " Several outputs are not supported."
    )
    finite_range(column, name)
    return column.astype(np.float64, copy=False)


def read_regression_target(y: Any) -> np.ndarray:
    """Return the ``y`` of a regressor's ``fit`` as finite float64 of shape (n,)."""
    if y is None:
        raise ValueError("This requires y to be passed, but the target y is None.")
    warn_of_column_target(y)
    return read_numbers(y, "y")


def read_std(values: Any, name: str = "y_std") -> np.ndarray:
    """Return standard deviations, which may be 0."""
    std = read_numbers(values, name)
    if std.min() < 0:
        raise ValueError(
            f"{name} must not be negative, but has {first_offender(std, std < 0)}. "
            "Pass standard deviations, and check the order of the arguments."
        )
    return std


def read_values(y: Any, n_rows: int) -> np.ndarray:
    """Return where to evaluate distributions: (n,) or (n, m), perhaps infinite."""
    values = as_floats([y] * n_rows if np.ndim(y) == 0 else y, "y")
    if values.ndim > 2:
        raise ValueError(f"y must have 1 or 2 dimensions, got shape {values.shape}.")
    check_same_length(X=range(n_rows), y=values)
    refuse_non_finite(np.where(np.isinf(values), 0, values), "y")
    return values.astype(np.float64, copy=False)


def read_bounds(values: Any, name: str = "y_interval") -> tuple[np.ndarray, np.ndarray]:
    """Return the lower and the upper bounds of (n, 2) intervals."""
    bounds = _one_level(as_floats(values, name), name)
    if bounds.ndim != 2 or bounds.shape[1] != 2:
        raise ValueError(
            f"{name} must have shape (n, 2), got {bounds.shape}. Pass "
            "numpy.column_stack((lower, upper))."
        )
    low, high = np.ascontiguousarray(bounds.T, dtype=np.float64)
    valid = (low <= high) & (low < np.inf) & (high > -np.inf)
    if not valid.all():
        refuse_non_finite(np.where(np.isinf(bounds), 0, bounds), name)
        row = first_row(~valid)
        raise ValueError(
            f"{name} has the bounds ({low[row]:.6g}, {high[row]:.6g}) in row {row}, "
            "which hold no number. Put the lower bound first; sort the rows of "
            "quantiles that cross."
        )
    return low, high


def read_members(values: Any, name: str = "y_set") -> np.ndarray:
    """Return prediction sets as a boolean matrix with a column per class."""
    members = _one_level(as_array(values, name), name)
    if members.ndim != 2 or members.shape[1] < 2:
        raise ValueError(
            f"{name} must have shape (n, n_classes), got {members.shape}. Pass a "
            "boolean column for every class, true where the set holds it."
        )
    if members.dtype.kind == "b":
        return members
    numbers = as_floats(members, name)
    offending = (numbers != 0) & (numbers != 1)
    if offending.any():
        raise ValueError(
            f"{name} must hold booleans, but has {first_offender(numbers, offending)}. "
            "Pass the result of predict_set."
        )
    return numbers == 1


def _one_level(array: np.ndarray, name: str) -> np.ndarray:
    if array.ndim == 3 and array.shape[2] > 1:
        raise ValueError(
            f"{name} has shape {array.shape}, with several confidence levels on its "
            f"last axis. Pass one at a time: {name}[:, :, 0]."
        )
    return array[:, :, 0] if array.ndim == 3 else array


def read_gaussian(
    y_true: Any,
    y_pred: Any,
    y_std: Any,
    sample_weight: Any = None,
    groups: Any = None,
    allow_zero_std: bool = False,
) -> GaussianPredictions:
    """Check the arguments of a metric of means and standard deviations."""
    y_true, y_pred, y_std, sample_weight, groups = compute_together(
        y_true, y_pred, y_std, sample_weight, groups
    )
    y, mean = read_numbers(y_true, "y_true"), read_numbers(y_pred, "y_pred")
    std = read_std(y_std)
    weights, codes = _read_aligned(
        sample_weight, groups, y_true=y, y_pred=mean, y_std=std
    )
    kept = _with_weight(
        GaussianPredictions(y, mean, std, weights=weights, groups=codes)
    )
    if not allow_zero_std and kept.std.min() == 0:
        row = first_row(kept.std == 0)
        raise ValueError(
            f"y_std is 0 in row {row if kept.rows is None else kept.rows[row]}, so "
            "(y_true - y_pred) / y_std is undefined. Include the noise of the target "
            "in y_std, or set a floor with numpy.maximum."
        )
    return kept


def read_intervals(
    y_true: Any, y_interval: Any, *, sample_weight: Any = None, groups: Any = None
) -> IntervalPredictions:
    """Check the arguments of a metric of intervals."""
    y_true, y_interval, sample_weight, groups = compute_together(
        y_true, y_interval, sample_weight, groups
    )
    y, (low, high) = read_numbers(y_true, "y_true"), read_bounds(y_interval)
    weights, codes = _read_aligned(sample_weight, groups, y_true=y, y_interval=low)
    return _with_weight(
        IntervalPredictions(y, low, high, weights=weights, groups=codes)
    )


def read_quantile_predictions(
    y_true: Any, y_quantiles: Any, quantiles: Any, sample_weight: Any = None
) -> QuantilePredictions:
    """Check the arguments of a metric of quantiles."""
    y_true, y_quantiles, sample_weight = compute_together(
        y_true, y_quantiles, sample_weight
    )
    y, table = read_numbers(y_true, "y_true"), as_floats(y_quantiles, "y_quantiles")
    levels = read_quantiles(quantiles)
    if table.ndim == 1:
        table = table[:, None]
    if table.shape[1:] != levels.shape:
        raise ValueError(
            f"y_quantiles must have a column for each of the {len(levels)} quantiles, "
            f"got shape {table.shape}. Pass the result of predict_quantiles."
        )
    if np.isnan(table.min()):
        refuse_non_finite(np.where(np.isinf(table), 0, table), "y_quantiles")
    weights, _ = _read_aligned(sample_weight, None, y_true=y, y_quantiles=table)
    return _with_weight(QuantilePredictions(y, table, levels.tolist(), weights=weights))


def read_sets(
    y_true: Any,
    y_set: Any,
    *,
    sample_weight: Any = None,
    labels: Any = None,
    groups: Any = None,
) -> SetPredictions:
    """Check the arguments of a metric of prediction sets."""
    y_true, y_set, sample_weight, groups = compute_together(
        y_true, y_set, sample_weight, groups
    )
    weights, group_codes = read_weights(sample_weight), read_groups(groups)
    found, members = read_labels(y_true, "y_true", weights), read_members(y_set)
    found, labels = name_columns(
        found, y_true, y_set, members.shape[1], labels, weights, _SET_NAMES
    )
    check_same_length(
        y_true=found.codes, y_set=members, sample_weight=weights, groups=group_codes
    )
    classes = resolve_classes(found, members.shape[1], labels, _SET_NAMES)
    codes = encode_labels(found, classes, _SET_NAMES)
    return _with_weight(
        SetPredictions(codes, members, classes, weights=weights, groups=group_codes)
    )


def weigh_rows(
    values: np.ndarray, name: str, sample_weight: Any
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return a checked array and its weights, without the rows of weight 0."""
    weights, _ = _read_aligned(sample_weight, None, **{name: values})
    kept = rows_with_weight(weights)
    if kept is None:
        return values, weights
    return values[kept], take_rows(weights, kept)


def _read_aligned(
    sample_weight: Any, groups: Any, **arrays: np.ndarray
) -> tuple[np.ndarray | None, np.ndarray | None]:
    weights, codes = read_weights(sample_weight), read_groups(groups)
    check_same_length(**arrays, sample_weight=weights, groups=codes)
    return weights, codes


def _with_weight(predictions: _RowsT) -> _RowsT:
    kept = rows_with_weight(predictions.weights)
    return predictions if kept is None else predictions.take(kept)
