"""All that a report says, as numbers. It holds no rows, and knows no renderer.

Pickled reports name this module for every class that it defines or imports.
"""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from skcalib._censoring._description import FollowUp
from skcalib._inference._intervals import Estimate
from skcalib._inference._unbinned import ErrorBounds
from skcalib._measures._assessment import Assessment
from skcalib._measures._decisions import DecisionCurve  # noqa: F401
from skcalib._measures._subgroups import Breakdown, Part  # noqa: F401
from skcalib._measures._table import ideal_of, measures_of

Measures = dict[str, Estimate]
POOLED = "(pooled)"


@dataclass(frozen=True)
class Settings:
    """What was asked for."""

    confidence_level: float
    task: str  # the kind of outcome
    tolerance: float | None = None
    thresholds: tuple[float, ...] = ()
    interval_level: float = 0.95
    n_bins: int = 15
    min_cell: int | None = None

    def assess(self, rows: Any, threshold: float | None = None) -> Assessment:
        """Hand a model's rows to the measures."""
        options = self.confidence_level, self.n_bins, self.interval_level
        return Assessment(rows, *options, threshold)

    def binned(self, curve: Callable[..., Any], n_rows: int) -> Any:
        """Return a curve in as many bins as were asked for, and ``min_cell`` allows."""
        n_bins, least = self.n_bins, self.min_cell or 0
        if least:
            n_bins = min(n_bins, n_rows // least)
        while (found := curve(n_bins=n_bins)).count.min() < least:
            n_bins -= 1
        return found

    @property
    def ideals(self) -> dict[str, Any]:
        """The measures that the verdict tests, and their values if calibrated."""
        tested = (measure for measure in measures_of(self.task) if measure.tested)
        return {measure.name: ideal_of(measure, self) for measure in tested}


@dataclass(frozen=True)
class Study:
    """What the rows are, whichever model is judged on them."""

    task: str  # the kind of outcome
    n_rows: int
    outcome: str | None
    grouped: bool
    weighted: bool
    classes: tuple[Any, ...] = ()
    event: Any = None
    horizon: float | None = None  # of a censored outcome

    @property
    def unit(self) -> str:
        """What stands for one patient."""
        return "group" if self.grouped else "row"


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


class Band(NamedTuple):
    """Pointwise bounds on a curve."""

    low: Any
    high: Any


class Gain(NamedTuple):
    """A loss before and after cross-validated recalibration."""

    before: float | None
    after: float | None
    change: Estimate


@dataclass(frozen=True)
class ModelSummary:
    """All that was found about one model."""

    name: str
    counts: Counts
    measures: Measures
    gains: dict[str, Gain]
    curves: dict[str, Any] = field(default_factory=dict)
    subgroups: Breakdown | None = None
    classes: Breakdown | None = None
    decisions: dict[float, Measures] = field(default_factory=dict)
    certificates: tuple[ErrorBounds, ...] = ()  # on the l2 error, then the cutoff error
    # Only in pickles of the first release, whose verdicts then ignore all subgroups.
    subgroups_repeat_outcome: bool = False
    follow_up: FollowUp | None = None
    sampling_caution: str | None = None  # of a weakness that the counts do not show
    updates: dict[str, dict[str, Gain]] | None = None  # the gains of simpler fits
    decision_counts: dict[float, dict[str, float]] | None = None


Model = ModelSummary  # its name in pickles of the first release


@dataclass(frozen=True)
class Comparison:
    """One model's measures minus a reference's, on the rows that both have."""

    model: str
    reference: str
    n: int
    differences: Measures
    net_benefit: dict[float, Estimate]


class SmallCells(NamedTuple):
    """How many small cells are shown, or what was done to the columns that had any."""

    n_small: int = 0
    pooled: tuple[Any, ...] = ()
    hidden: tuple[Any, ...] = ()
    thresholds: tuple[float, ...] = ()  # that set only a few rows apart
    shared_rows: bool = False  # whether a model lost rows that another one lacks


_NO_SMALL_CELLS = SmallCells()


@dataclass(frozen=True)
class Summary:
    """A whole report."""

    title: str
    study: Study
    settings: Settings
    models: list[ModelSummary]
    comparisons: list[Comparison]
    cautions: tuple[str, ...] = ()  # the user's own
    revision: int = 1  # of the methods, so that a pickle still describes its own
    small_cells: SmallCells = _NO_SMALL_CELLS
    topics: tuple[Any, ...] = ()  # each a Topic

    @property
    def judged(self) -> list[ModelSummary]:
        """The models that have any rows."""
        return [model for model in self.models if model.counts.n]
