"""Which classes a JSON file may hold, and what their fitted attributes must look like.

The kernels check no bounds, so nothing from a file reaches them unchecked.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from skcalib._inputs._levels import read_levels
from skcalib._inputs._options import check_choice, check_clip, check_flag, check_number
from skcalib._inputs._scores import INPUT_TYPES
from skcalib._meta._recalibrator import BaseRecalibrator
from skcalib.recalibration._affine import MatrixScaling, VectorScaling
from skcalib.recalibration._auto import AutoRecalibrator
from skcalib.recalibration._beta import BetaCalibration
from skcalib.recalibration._binning import HistogramBinning, ScalingBinning
from skcalib.recalibration._isotonic import IsotonicCalibration
from skcalib.recalibration._multicalibrator import MAX_DEPTH, Multicalibrator
from skcalib.recalibration._platt import PlattScaling
from skcalib.recalibration._quantile import QuantileRecalibrator
from skcalib.recalibration._subgroup import SubgroupRecalibrator
from skcalib.recalibration._temperature import TemperatureScaling
from skcalib.recalibration._variance import IsotonicVariance, VarianceScaling
from skcalib.recalibration._venn_abers import VennAbers

_UNIT = (0.0, 1.0)
_NOT_NEGATIVE = (0.0, np.inf)
_POSITIVE = (1e-300, np.inf)
_ANY = (-np.inf, np.inf)


def check_fitted(estimator: Any, attributes: dict[str, Any]) -> None:
    """Raise a ValueError unless these are exactly the estimator's fitted attributes."""
    fitted = _Fitted(estimator, attributes)
    if isinstance(estimator, BaseRecalibrator):
        fitted.classification()
    else:
        read_levels(estimator.confidence_level)
        fitted.integer("n_features_in_", 2)
    SCHEMAS[type(estimator)](fitted)
    if "feature_names_in_" in attributes:
        names = fitted.labels("feature_names_in_", distinct=False)
        fitted.require(
            len(names) == attributes["n_features_in_"]
            and all(isinstance(name, str) for name in names),
            "feature_names_in_ must name every column",
        )
    if "_column_names" in attributes:
        fitted.entries("_column_names", attributes["n_features_in_"])
    if "_lift" in attributes:
        fitted.integer("_lift", *range(1100))
    fitted.require(not fitted.left, f"it has no attributes {sorted(fitted.left)}")


class _Fitted:
    """Takes the attributes one by one, and checks each."""

    def __init__(self, estimator: Any, attributes: dict[str, Any]) -> None:
        self.estimator, self.left = estimator, dict(attributes)
        self.layout = _layout(attributes, estimator)
        self.n_classes = self.n_columns = 1

    def require(self, condition: Any, what: str) -> None:
        if not condition:
            raise ValueError(f"in {type(self.estimator).__name__}, {what}")

    def take(self, name: str, kind: type = object) -> Any:
        self.require(name in self.left, f"{name} is missing")
        value = self.left.pop(name)
        self.require(isinstance(value, kind), f"{name} has the wrong type")
        return value

    def integer(self, name: str, *choices: int) -> None:
        value = self.take(name)
        self.require(
            type(value) is int and value in choices, f"{name} is {value!r:.40}"
        )

    def number(self, name: str, bounds: tuple[float, float] = _ANY) -> float:
        return check_number(self.take(name, float), name, *bounds, closed=True)

    def array(
        self, name: str, shape: tuple[int, ...], bounds: tuple[float, float] = _ANY
    ) -> np.ndarray:
        values = self.floats(name, self.take(name), bounds)
        self.require(values.shape == shape, f"{name} must have shape {shape}")
        return values

    def labels(self, name: str, distinct: bool = True) -> list[Any]:
        array = self.take(name, np.ndarray)
        self.require(array.ndim == 1, f"{name} must be a list")
        labels = array.tolist()
        self.require(
            not distinct or len(set(labels)) == len(labels), f"{name} repeats a value"
        )
        return labels

    def table(
        self,
        edges_name: str,
        *height_names: str,
        steps: bool = False,
        rising: bool = True,
        per_class: bool = True,
        bounds: tuple[float, float] = _UNIT,
    ) -> list[list[np.ndarray]]:
        """Check curves through knots, or steps between edges. Return the heights."""
        edges, *heights = (
            self.entries(name, self.n_columns) if per_class else [self.take(name)]
            for name in (edges_name, *height_names)
        )
        for column in edges:
            values = self.floats(edges_name, column, _ANY)
            self.require(
                values.ndim == 1 and (values[1:] > values[:-1]).all(),
                f"{edges_name} must be sorted and distinct",
            )
        for name, columns in zip(height_names, heights, strict=True):
            for column, its_edges in zip(columns, edges, strict=True):
                values = self.floats(name, column, bounds)
                self.require(
                    values.size and values.shape == (len(its_edges) + steps,),
                    f"{name} does not match {edges_name} in length",
                )
                self.require(
                    not rising or (values[1:] >= values[:-1]).all(),
                    f"{name} must not decrease",
                )
        return heights

    def entries(self, name: str, count: int) -> list[Any]:
        values = self.take(name, list)
        self.require(len(values) == count, f"{name} must have {count} entries")
        return values

    def part(self, name: str, part: Any) -> None:
        self.require(
            isinstance(part, BaseRecalibrator)
            and _layout(part.__dict__, part) == self.layout,
            f"{name} must be a recalibrator that is fitted on the same columns",
        )

    def classification(self) -> None:
        check_choice(self.estimator.input_type, "input_type", INPUT_TYPES)
        self.n_classes = len(self.labels("classes_"))
        self.require(self.n_classes >= 2, "classes_ must hold two or more")
        self.n_columns = 1 if self.n_classes == 2 else self.n_classes
        self.integer("n_features_in_", self.n_columns, self.n_classes)
        self.integer("_positive", 0, 1)

    def floats(self, name: str, values: Any, bounds: tuple[float, float]) -> np.ndarray:
        self.require(
            isinstance(values, np.ndarray) and values.dtype == np.float64,
            f"{name} must be an array of float64",
        )
        self.require(
            (np.isfinite(values) & (values >= bounds[0]) & (values <= bounds[1])).all(),
            f"{name} must be finite and in [{bounds[0]:g}, {bounds[1]:g}]",
        )
        return values


def _layout(attributes: dict[str, Any], estimator: Any) -> list[Any]:
    """Return what a recalibrator and its parts must agree on."""
    names = "classes_", "n_features_in_", "_positive"
    values = [attributes.get(name) for name in names]
    return [
        getattr(estimator, "input_type", None),
        *(each.tolist() if isinstance(each, np.ndarray) else each for each in values),
    ]


def _chosen_floor(fitted: _Fitted) -> None:
    floor = fitted.number("clip_", (0, 0.5))
    if floor or fitted.estimator.input_type == "proba":
        check_clip(floor)


def _temperature(fitted: _Fitted) -> None:
    check_clip(fitted.estimator.clip)
    fitted.number("temperature_", _POSITIVE)


def _platt(fitted: _Fitted) -> None:
    check_clip(fitted.estimator.clip)
    check_flag(fitted.estimator.fit_slope, "fit_slope")
    fitted.array("slope_", (fitted.n_columns,))
    fitted.array("intercept_", (fitted.n_columns,))


def _beta(fitted: _Fitted) -> None:
    check_clip(fitted.estimator.clip)
    fitted.array("a_", (fitted.n_columns,), _NOT_NEGATIVE)
    fitted.array("b_", (fitted.n_columns,), _NOT_NEGATIVE)
    fitted.array("intercept_", (fitted.n_columns,))


def _affine(fitted: _Fitted) -> None:
    n_axes = 2 if isinstance(fitted.estimator, MatrixScaling) else 1
    _chosen_floor(fitted)
    fitted.number("temperature_", _POSITIVE)
    fitted.array("coef_", (fitted.n_columns,) * n_axes)
    fitted.array("intercept_", (fitted.n_columns,))
    fitted.array("prior_std_", (n_axes + 1,), _NOT_NEGATIVE)


def _isotonic(fitted: _Fitted) -> None:
    fitted.table("knots_", "values_")


def _binning(fitted: _Fitted) -> None:
    check_flag(fitted.estimator.normalize, "normalize")
    fitted.table("bin_edges_", "bin_values_", steps=True, rising=False)


def _scaling_binning(fitted: _Fitted) -> None:
    _binning(fitted)
    fitted.part("scaler_", fitted.take("scaler_"))


def _venn_abers(fitted: _Fitted) -> None:
    lower, upper = fitted.table("bin_edges_", "lower_", "upper_", steps=True)
    fitted.require(
        all((low < high).all() for low, high in zip(lower, upper, strict=True)),
        "lower_ must lie below upper_",
    )


def _auto(fitted: _Fitted) -> None:
    _chosen_floor(fitted)
    fitted.number("share_", _UNIT)
    if fitted.n_classes == 2:
        fitted.array("platt_", (2,))
        fitted.array("beta_", (3,))
        fitted.table("knots_", "values_", per_class=False)
    else:
        fitted.number("temperature_", _POSITIVE)
        fitted.number("slope_")
        fitted.array("bias_", (fitted.n_classes,))
    # A recalibrator that came from version 1 lacks these.
    if "smoothing_" in fitted.left:
        fitted.require(
            fitted.array("smoothing_", (fitted.n_classes,), _UNIT).sum() < 1,
            "smoothing_ must sum to less than 1",
        )
    if fitted.n_classes == 2 and "plateaus_" in fitted.left:
        slope, _, low, high = fitted.array("plateaus_", (4,))
        fitted.require(
            slope >= 0 and 0 <= low <= high <= 1, "plateaus_ must rise within [0, 1]"
        )
        fitted.number("plateau_weight_", _UNIT)
    if fitted.n_classes > 2 and "matrix_share_" in fitted.left:
        fitted.number("matrix_share_", _UNIT)
    if fitted.n_classes > 2 and "matrix_" in fitted.left:
        fitted.array("matrix_", (fitted.n_classes,) * 2)


def _subgroup(fitted: _Fitted) -> None:
    count = len(fitted.labels("subgroups_"))
    fitted.array("shares_", (count,), _UNIT)
    fitted.part("pooled_", fitted.take("pooled_"))
    for own in fitted.entries("recalibrators_", count):
        if own is not None:
            fitted.part("each of recalibrators_", own)


def _multicalibrator(fitted: _Fitted) -> None:
    fitted.part("recalibrator_", fitted.take("recalibrator_"))
    names, offered = fitted.labels("features_"), fitted.take("_offered", list)
    texts = [*names, *offered, *fitted.take("_changes", list)]
    fitted.require(
        all(isinstance(text, str) for text in texts) and set(names) <= set(offered),
        "the features' names and the changes must be text",
    )
    fitted.number("gain_")
    fitted.number("gain_std_", _NOT_NEGATIVE)
    fitted.number("share_", _UNIT)
    fitted.array("feature_importances_", (len(names),), _UNIT)
    codings = zip(names, fitted.entries("_codings", len(names)), strict=True)
    n_codes = sum(_coding(fitted, name, coding) for name, coding in codings)
    if correction := fitted.take("_correction", list):
        _correction(fitted, correction, len(names), n_codes)


def _coding(fitted: _Fitted, name: str, coding: Any) -> int:
    """Check how a feature is coded, and return its number of codes."""
    fitted.require(
        isinstance(coding, list)
        and len(coding) == 3
        and coding[0] == name
        and isinstance(marks := coding[2], np.ndarray)
        and marks.ndim == 1
        and len(marks) <= 254,
        f"the coding of {name!r} must be its name, its kind and up to 254 marks",
    )
    check_choice(coding[1], "a feature's kind", ("number", "date", "text"))
    if coding[1] == "text":
        is_sound = all(isinstance(level, str) for level in marks)
    else:
        is_sound = all(np.diff(fitted.floats("codings", marks, _ANY)) > 0)
    fitted.require(is_sound, f"{name!r} must have rising cuts, or levels that are text")
    return len(marks) + 2


def _correction(
    fitted: _Fitted, arrays: list[Any], n_features: int, n_codes: int
) -> None:
    width = fitted.n_columns
    shapes: list[Any] = [(width,)] * 3 + [(n_codes, width)]
    if len(arrays) == 6:
        splits, arrays = arrays[4], [*arrays[:4], arrays[5]]
        fitted.require(
            isinstance(splits, np.ndarray)
            and splits.dtype == np.intc
            and splits.shape[1:]
            in [(3 * (2**depth - 1),) for depth in range(1, MAX_DEPTH + 1)]
            and 0 <= splits[:, ::3].min() <= splits[:, ::3].max() < n_features,
            "the trees must be complete, and split on the features",
        )
        shapes.append((len(splits), (splits.shape[1] // 3 + 1) * 2 * width))
    found = [fitted.floats("correction", part, (-1e6, 1e6)).shape for part in arrays]
    fitted.require(
        n_features and found == shapes, f"correction must have shapes {shapes}"
    )


def _variance_scaling(fitted: _Fitted) -> None:
    fitted.number("scale_", _NOT_NEGATIVE)


def _isotonic_variance(fitted: _Fitted) -> None:
    fitted.table("knots_", "values_", per_class=False, bounds=_NOT_NEGATIVE)


def _quantile(fitted: _Fitted) -> None:
    _variance_scaling(fitted)
    fitted.table("knots_", "values_", per_class=False, bounds=_ANY)


SCHEMAS: dict[type, Callable[[_Fitted], None]] = {
    AutoRecalibrator: _auto,
    BetaCalibration: _beta,
    HistogramBinning: _binning,
    IsotonicCalibration: _isotonic,
    IsotonicVariance: _isotonic_variance,
    MatrixScaling: _affine,
    Multicalibrator: _multicalibrator,
    PlattScaling: _platt,
    QuantileRecalibrator: _quantile,
    ScalingBinning: _scaling_binning,
    SubgroupRecalibrator: _subgroup,
    TemperatureScaling: _temperature,
    VarianceScaling: _variance_scaling,
    VectorScaling: _affine,
    VennAbers: _venn_abers,
}
