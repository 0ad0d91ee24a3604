"""The report's figures, drawn by the Displays from the summary's curves."""

from collections.abc import Callable
from functools import partial
from itertools import count
from typing import Any, NamedTuple

import numpy as np

from skcalib.plot import (
    CoverageDisplay,
    DecisionCurveDisplay,
    ReliabilityDisplay,
    SubgroupDisplay,
    VarianceCalibrationDisplay,
)
from skcalib.report._phrases import label_text, quoted
from skcalib.report._summary import DecisionCurve, Model, Summary
from skcalib.report._svg import draw_svg
from skcalib.verification._wording import percent

_MOST_OVERLAID = 3
_SQUARE, _SMALL, _SINGLE = (4.5, 4.9), (3.1, 3.4), (5.8, 3.7)
_REGRESSION_PANELS: dict[str, tuple[str, Any]] = {
    "coverage": ("A. Coverage at each level", CoverageDisplay),
    "variance": (
        "B. Error in bins of the standard deviation",
        VarianceCalibrationDisplay,
    ),
}


class Panel(NamedTuple):
    """One drawing, with the title above it."""

    title: str
    svg: str


class Figure(NamedTuple):
    """Panels under one caption. ``layout`` is "pair", "grid" or "single"."""

    caption: str
    layout: str
    panels: list[Panel]


def draw_figures(summary: Summary) -> dict[str, list[Figure]]:
    """Return the figures of each section."""
    if not summary.judged:
        return {}
    painter, task = _Painter(summary), summary.study.task
    figures = {"subgroups": painter.forests()}
    if task == "regression":
        return figures | {"calibration": painter.regression()}
    figures["calibration"] = [painter.reliability()]
    if task == "binary":
        return figures | {"utility": [painter.decisions()]}
    return figures | {"classes": painter.classes()}


class _Painter:
    def __init__(self, summary: Summary) -> None:
        self.summary, self.models = summary, summary.judged
        self.level = percent(summary.settings.confidence_level)
        self.overlaid = len(self.models) <= _MOST_OVERLAID
        self._numbers = count()

    def panel(self, title: str, size: tuple, draw: Callable[[Any], Any]) -> Panel:
        return Panel(title, draw_svg(draw, size, f"panel {next(self._numbers)}"))

    def batches(self) -> list[list[Model]]:
        """Return the models that share a drawing: all of a few, else each alone."""
        return [self.models] if self.overlaid else [[model] for model in self.models]

    def of(self, models: list[Model]) -> str:
        return "" if self.overlaid else f" of {quoted(models[0].name)}"

    def reliability(self) -> Figure:
        curves = {model.name: model.curves for model in self.models}
        what = "Observed proportion of events against predicted probability"
        if self.summary.study.task == "multiclass":
            what = "Accuracy against the probability of the likeliest class"
        reading = (
            "A calibrated model follows the diagonal; above it, predictions are too "
            "low. The histograms show where the predictions lie."
        )
        if not self.overlaid:
            panels = [
                self.panel(
                    label_text(name), _SMALL, partial(_small, {name: own}, False)
                )
                for name, own in curves.items()
            ]
            caption = f"{what}, smoothed, with pointwise {self.level} bands."
            return Figure(f"{caption} {reading}", "grid", panels)
        titles = {"smooth": "A. Smoothed", "binned": "B. In quantile bins"}
        panels = [
            self.panel(title, _SQUARE, partial(_reliability, curves, method))
            for method, title in titles.items()
        ]
        caption = f"{what}, with pointwise {self.level} confidence limits."
        return Figure(f"{caption} {reading}", "pair", panels)

    def classes(self) -> list[Figure]:
        figures, classes = [], self.summary.study.classes
        for models in self.batches():
            columns = list(models[0].curves["classes"])
            panels: list[Panel] = []
            for column in columns:
                curves = {m.name: m.curves["classes"][column] for m in models}
                draw = partial(_small, curves, len(models) > 1 and not panels)
                label = classes[column]
                title = "Class " * (not isinstance(label, str)) + label_text(label)
                panels.append(self.panel(title, _SMALL, draw))
            which = "each class"
            if len(columns) < len(classes):
                which = f"the {len(columns)} worst of {len(classes):,} classes, each"
            caption = (
                f"Smoothed calibration curves{self.of(models)} for {which} against the "
                f"rest, with pointwise {self.level} confidence bands."
            )
            figures.append(Figure(caption, "grid", panels))
        return figures

    def decisions(self) -> Figure:
        caption = (
            "Decision curves. A model is useful at the thresholds where its net "
            "benefit exceeds that of treating all and of treating none."
        )
        curves = {model.name: model.curves["decision"] for model in self.models}
        first = next(iter(curves.values())).treat_all
        same_rows = all(np.allclose(first, own.treat_all) for own in curves.values())
        if same_rows and self.overlaid:
            panel = self.panel("", _SINGLE, partial(_decision, curves))
            return Figure(caption, "single", [panel])
        if not same_rows:
            caption += (
                " The models have different rows, so their heights cannot be compared."
            )
        layout, size = (
            ("pair", (4.5, 3.6)) if len(curves) == 2 else ("grid", (3.1, 2.8))
        )
        panels = [
            self.panel(label_text(name), size, partial(_decision, {None: own}))
            for name, own in curves.items()
        ]
        return Figure(caption, layout, panels)

    def forests(self) -> list[Figure]:
        is_regression = self.summary.study.task == "regression"
        figures = []
        for models in self.batches():
            results = {m.name: m.subgroups.result for m in models if m.subgroups}
            if not results:
                continue
            draw = partial(
                SubgroupDisplay(results).plot,
                show="bias" if is_regression else "error",
                tolerance=self.summary.settings.tolerance,
                table=False,
            )
            what = "Coverage minus its level" if is_regression else "Calibration error"
            caption = (
                f"{what}{self.of(models)} in each subgroup, with {self.level} "
                "confidence intervals that hold for all of a model's subgroups "
                "together. A hollow marker is no proof of calibration: see how far "
                "its interval reaches."
            )
            figures.append(Figure(caption, "single", [self.panel("", _SINGLE, draw)]))
        return figures

    def regression(self) -> list[Figure]:
        figures = []
        for models in self.batches():
            panels = []
            for key, (title, display) in _REGRESSION_PANELS.items():
                curves = {m.name: m.curves[key] for m in models if key in m.curves}
                if curves:
                    panels.append(self.panel(title, (4.5, 4.2), display(curves).plot))
            caption = (
                f"Calibration of the uncertainty{self.of(models)}. A calibrated model "
                "follows the diagonal. Standard deviations that are too small put the "
                "coverage below it, and the error above it."
            )
            figures.append(Figure(caption, "pair", panels))
        return figures


def _reliability(curves: dict[str, dict], method: str, ax: Any, **options: Any) -> Any:
    return ReliabilityDisplay(
        {name: own[method] for name, own in curves.items()},
        distribution={name: own["distribution"] for name, own in curves.items()},
    ).plot(ax, **options)


def _small(curves: dict[str, dict], legend: bool, ax: Any) -> Any:
    return _reliability(curves, "smooth", ax, legend=legend)


def _decision(curves: dict[Any, DecisionCurve], ax: Any) -> Any:
    thresholds, _, treat_all = next(iter(curves.values()))
    benefits = {name: curve.net_benefit for name, curve in curves.items()}
    return DecisionCurveDisplay(thresholds, benefits, treat_all=treat_all).plot(ax)
