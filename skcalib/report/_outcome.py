"""What a report asks of a kind of outcome. Each has its file in ``_outcomes``."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import Any, ClassVar

import numpy as np

from skcalib._measures._assessment import Assessment
from skcalib._measures._measure import Measure
from skcalib._measures._table import measures_of, paired_measures
from skcalib.report._summary import ModelSummary, Settings, Study, Summary


class Outcome(ABC):
    """All that differs between reports on events, on classes and on numbers."""

    sections: tuple[tuple[str, str], ...]  # each aspect that is given, with its heading
    subgroup_measures: tuple[str, ...]
    losses: tuple[str, ...]  # that judge recalibration; the first also compares models
    writer: Any  # of the verdict: a subclass of Writer
    count_headings: tuple[str, str, str]  # of the events, observed and expected
    unused_setting: str
    recalibrator: str  # in words
    subgroup_error: str  # likewise
    updates: ClassVar[dict[str, str]] = {}  # simpler recalibrators, each with its label

    def reported(self, task: str) -> list[Measure]:
        """Return a model's measures, in the order of the report."""
        own = measures_of(task)
        return [m for aspect, _ in self.sections for m in own if m.aspect == aspect]

    def compared(self, task: str) -> list[Measure]:
        """Return the measures by which models are compared, in order."""
        return paired_measures(task)

    def paired(self, models: list[Any]) -> list[Any]:
        """Return two models' shared rows, as they are to be compared."""
        return models

    @abstractmethod
    def describe(
        self, model: ModelSummary, found: Assessment, settings: Settings
    ) -> Any:
        """Return a model's summary with its means, its curves and what else is due."""

    def add_shared_curves(self, summary: Summary, rows: dict[str, Any]) -> None:  # noqa: B027
        """Add the curves whose thresholds or classes all models must share."""

    @abstractmethod
    def recalibrated(
        self, rows: Any, splits: Iterable[tuple[Any, np.ndarray]], update: str | None
    ) -> Any:
        """Return the rows as fits on others correct them; a split has both.

        Without an ``update``, the fits are those of the default recalibrator.
        """

    def data_tables(self, summary: Summary) -> list[Any]:
        """Return the tables that describe the rows, beyond their counts."""
        return []

    @abstractmethod
    def subtitle(self, study: Study, outcome: str) -> str:
        """Say what was predicted."""

    @abstractmethod
    def means(self, observed: float, expected: float) -> list[str]:
        """Write the mean outcome and the mean prediction."""

    @abstractmethod
    def methods(self, summary: Summary) -> list[str]:
        """Say how the predictions were judged."""

    @abstractmethod
    def figures(self, painter: Any) -> dict[str, list[Any]]:
        """Return the figures of each section, drawn by a ``Painter``."""
