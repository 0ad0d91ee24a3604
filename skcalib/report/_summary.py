"""All that a report says, as numbers. It holds no rows, and knows no renderer."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from skcalib.verification import Certificate, SubgroupCalibration, SubgroupError


@dataclass(frozen=True)
class Estimate:
    """A measure with its interval. ``reason`` says why a part of it is None."""

    value: float | None = None
    low: float | None = None
    high: float | None = None
    reason: str | None = None
    note: str | None = None
    # Whether it differs from its ideal even allowing for the verdict's other looks.
    firm: bool = False

    def excludes(self, number: float) -> bool:
        """Tell whether there is an interval, and the number lies outside it."""
        if self.low is None or self.high is None:
            return False
        return not self.low <= number <= self.high


Measures = dict[str, Estimate]


@dataclass(frozen=True)
class Settings:
    """What was asked for."""

    confidence_level: float
    task: str  # "binary", "multiclass" or "regression"
    tolerance: float | None = None
    thresholds: tuple[float, ...] = ()
    interval_level: float = 0.95
    n_bins: int = 15

    @property
    def tail(self) -> float:
        """The chance with which each end of an interval may miss."""
        return (1 - self.confidence_level) / 2

    @property
    def ideals(self) -> dict[str, float]:
        """The measures that the verdict looks at, and their values if calibrated."""
        if self.task == "regression":
            return {
                "mean_error": 0,
                "interval_coverage": self.interval_level,
                "mean_squared_z_score": 1,
                "coverage_calibration_error": 0,
                "expected_normalized_calibration_error": 0,
            }
        ideals = {"observed_expected_ratio": 1.0, "calibration_slope": 1.0}
        ideals["calibration_error"] = 0
        if self.task == "multiclass":
            ideals["marginal_calibration_error"] = 0
        return ideals

    @property
    def strict_tail(self) -> float:
        """The tail at which those looks together keep the confidence level."""
        return self.tail / len(self.ideals)


@dataclass(frozen=True)
class Study:
    """What the rows are, whichever model is judged on them."""

    task: str  # "binary", "multiclass" or "regression"
    n_rows: int
    outcome: str | None
    grouped: bool
    weighted: bool
    classes: tuple[Any, ...] = ()
    event: Any = None


@dataclass(frozen=True)
class Counts:
    """One model's rows. Each row that was left out counts under its first cause."""

    n: int
    n_groups: int
    effective_size: float
    missing_outcome: int
    missing_prediction: int
    zero_weight: int
    n_events: int | None = None  # for many classes, the rows predicted rightly
    observed: float | None = None  # the weighted share of events, or mean target
    expected: float | None = None
    n_certain: int | None = None  # rows with a probability of exactly 0 or 1
    n_certain_and_wrong: int | None = None


class Part(NamedTuple):
    """One subgroup, or one class against the rest."""

    error: SubgroupError
    n_events: int | None
    measures: Measures


class Breakdown(NamedTuple):
    """The parts of a sample, and the result that the forest plot draws."""

    result: SubgroupCalibration
    parts: list[Part]


class DecisionCurve(NamedTuple):
    """The net benefit of a model and of treating everyone."""

    thresholds: np.ndarray
    net_benefit: np.ndarray
    treat_all: np.ndarray


class Gain(NamedTuple):
    """A loss before and after cross-validated recalibration."""

    before: float | None
    after: float | None
    change: Estimate


@dataclass(frozen=True)
class Model:
    """All that was found about one model."""

    name: str
    counts: Counts
    measures: Measures
    gains: dict[str, Gain]
    curves: dict[str, Any] = field(default_factory=dict)
    subgroups: Breakdown | None = None
    classes: Breakdown | None = None
    decisions: dict[float, Measures] = field(default_factory=dict)
    certificates: tuple[Certificate, ...] = ()
    subgroups_repeat_outcome: bool = False


@dataclass(frozen=True)
class Comparison:
    """One model's measures minus a reference's, on the rows that both have."""

    model: str
    reference: str
    n: int
    differences: Measures
    net_benefit: dict[float, Estimate]


@dataclass(frozen=True)
class Summary:
    """A whole report."""

    title: str
    study: Study
    settings: Settings
    models: list[Model]
    comparisons: list[Comparison]

    @property
    def judged(self) -> list[Model]:
        """The models that have any rows."""
        return [model for model in self.models if model.counts.n]
