"""The report's figures, drawn by the Displays from the summary's curves."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from skcalib._inference._wording import percent
from skcalib._measures._subgroup_table import fair_subgroups
from skcalib.plot import SubgroupDisplay
from skcalib.report._outcome import Outcome
from skcalib.report._render._phrases import label_text, quoted
from skcalib.report._summary import ModelSummary, Summary

_MOST_OVERLAID = 3
SINGLE = (5.8, 3.7)


class Panel(NamedTuple):
    """One drawing, with the title above it. ``draw`` takes an Axes."""

    title: str
    size: tuple[float, float]  # in inches, unless the Display has a height of its own
    draw: Callable[[Any], Any]


class Figure(NamedTuple):
    """Panels under one caption."""

    caption: str
    layout: str  # "pair" or "grid"; or one column that is "narrow", "single" or "wide"
    panels: list[Panel]


def figures_of(summary: Summary, outcome: Outcome) -> dict[str, list[Figure]]:
    """Return the figures of each section, not yet drawn."""
    if not summary.judged:
        return {}
    painter = Painter(summary)
    asked = {topic.key: topic.figures(painter) for topic in summary.topics}
    return outcome.figures(painter) | asked


class Painter:
    """Says which models share a drawing, and plans the figures that all kinds have."""

    def __init__(self, summary: Summary) -> None:
        self.summary, self.models = summary, summary.judged
        self.level = percent(summary.settings.confidence_level)
        self.overlaid = len(self.models) <= _MOST_OVERLAID

    def batches(self) -> list[list[ModelSummary]]:
        """Return the models that share a drawing: all of a few, else each alone."""
        return [self.models] if self.overlaid else [[model] for model in self.models]

    def of(self, models: list[ModelSummary]) -> str:
        return "" if self.overlaid else f" of {quoted(models[0].name)}"

    def title(self, model: str, text: str = "") -> str:
        """Name one of several models in a panel, whose file has no caption."""
        name = label_text(model) * (len(self.models) > 1)
        return ": ".join(filter(None, (text, name)))

    def forests(self, show: str, what: str) -> list[Figure]:
        figures = []
        for models in self.batches():
            results = {
                model.name: replace(model.subgroups.result, subgroups=tuple(fair))
                for model in models
                if model.subgroups and (fair := fair_subgroups(model.subgroups.result))
            }
            if not results:
                continue
            draw = partial(
                SubgroupDisplay(results).plot,
                show=show,
                tolerance=self.summary.settings.tolerance,
                table=False,
            )
            caption = (
                f"{what}{self.of(models)} in each subgroup, with {self.level} "
                "confidence intervals that hold for all of a model's subgroups "
                "together. A hollow marker is no proof of calibration: see how far "
                "its interval reaches."
            )
            figures.append(Figure(caption, "single", [Panel("", SINGLE, draw)]))
        return figures
