"""The report on probabilities of one event."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

from skcalib._censoring._predictions import known
from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import percent
from skcalib._measures._assessment import Assessment
from skcalib._measures._decisions import (
    benefit_bounds,
    decision_counts,
    decision_curve,
    default_thresholds,
)
from skcalib._measures._format import numbers, value_and_range
from skcalib._measures._measure import Measure
from skcalib._measures._table import measures_of
from skcalib.plot import DecisionCurveDisplay
from skcalib.report._outcomes._classifier import Classifier
from skcalib.report._outcomes._classifier_verdict import ClassifierWriter
from skcalib.report._render._figures import SINGLE, Figure, Painter, Panel
from skcalib.report._render._phrases import label_text, quoted, series, share
from skcalib.report._summary import Band, ModelSummary, Settings, Study, Summary
from skcalib.verification import MeasureEstimate, MeasureEstimates

_MOST_THRESHOLDS_IN_FULL = 3
_IN_THE_PLOT = (
    *("observed_expected_ratio", "calibration_intercept", "calibration_slope"),
    *("integrated_calibration_index", "roc_auc_score"),
)


class BinaryWriter(ClassifierWriter):
    """Judges probabilities of an event."""

    rates = "the event rate was {}, against {} predicted"
    consequence = "In 1,000 rows, {} events are predicted and {} occur."
    outcomes = ("without the event", "with the event")
    if_reversed = ". Check which outcome they describe"

    def warning(self) -> str:
        harmful = self.thresholds_where(
            lambda own, of_all: (
                own.high is not None and own.high < max(of_all.low or 0, 0)
            )
        )
        harm = f"At {harmful}, using the model has less net benefit than ignoring it."
        return harm * bool(harmful)

    def thresholds_where(self, holds: Callable[[Estimate, Estimate], bool]) -> str:
        """Name the thresholds at which the two net benefits meet a condition."""
        found = [
            percent(threshold)
            for threshold, own in self.model.decisions.items()
            if holds(own["net_benefit"], own["net_benefit_of_all"])
        ]
        noun = "thresholds" if len(found) > 1 else "a threshold"
        return f"{noun} of {series(found)}" if found else ""

    def on_decisions(self) -> list[str]:
        if len(self.model.decisions) > _MOST_THRESHOLDS_IN_FULL:
            useful = self.thresholds_where(
                lambda own, of_all: (own.value or 0) > max(of_all.value or 0, 0) + 1e-12
            )
            return [
                "The estimated net benefit exceeds that of treating all or none at "
                f"{useful or 'no threshold'}, of the {len(self.model.decisions)} given."
            ]
        found, key = [], "net_benefit"
        for threshold, own in self.model.decisions.items():
            (of_all,) = numbers(key, own["net_benefit_of_all"].value or 0)
            value, bounds = value_and_range(key, own[key])
            interval = f" ({self.level} CI {bounds})" if bounds else ""
            found.append(
                f"At a threshold of {percent(threshold)}, the net benefit is {value} "
                f"true positives per row{interval}, against {of_all} for treating all "
                "and 0 for treating none."
            )
        return found

    def details(self) -> list[str]:
        found, auc = super().details(), self.measures["roc_auc_score"]
        if auc.value is not None:
            found.append(
                "A row with the event gets a higher prediction than one without in "
                f"{auc.value:.0%} of pairs, ties counting half "
                f"(AUC {self.cite('roc_auc_score')})."
            )
        return found + self.on_decisions()

    def cautions(self) -> list[str]:
        found, observed = super().cautions(), self.counts.observed or 0.0
        rare, tolerance = min(observed, 1 - observed), self.settings.tolerance
        if (
            tolerance is not None
            and tolerance > rare / 2
            and self.on_tolerance()[0] != "refuted"
        ):
            found.append(
                "The tolerance exceeds half the prevalence of the rarer outcome "
                f"({share(rare)}), so a model could meet it and still misjudge that "
                "risk badly."
            )
        return found


class Binary(Classifier):
    """An event that happens or does not."""

    sections = (
        ("discrimination", "Discrimination"),
        ("calibration", "Calibration"),
        ("smooth", "Distance to a lowess curve"),
        ("overall", "Overall"),
    )
    writer, count_headings = BinaryWriter, ("Events", "Observed", "Predicted")
    recalibrator = (
        "a blend of logistic, beta and isotonic calibration, shrunk toward the "
        "original predictions"
    )
    updates: ClassVar[dict[str, str]] = {
        "intercept": "Intercept",
        "intercept_and_slope": "Intercept and slope",
    }
    axes = "Observed proportion of events against predicted probability"
    discrimination = (
        "Discrimination was measured by the area under the receiver operating "
        "characteristic curve (AUC)."
    )
    brier_score = "the Brier score"
    utility = (
        "Clinical utility was assessed by decision curve analysis (Vickers and Elkin, "
        "2006).",
    )

    def reported(self, task: str) -> list[Measure]:
        return [
            m for m in super().reported(task) if m.name != "smooth_calibration_error"
        ]

    def compared(self, task: str) -> list[Measure]:
        """Leave out what only rescales the difference in Brier score."""
        return [m for m in super().compared(task) if m.name != "scaled_brier_score"]

    def describe(
        self, model: ModelSummary, found: Assessment, settings: Settings
    ) -> Any:
        keys = [m.name for m in measures_of(settings.task) if m.aspect == "decision"]
        counts = {}
        for threshold in settings.thresholds:
            acting = settings.assess(found.rows, threshold)
            model.decisions[threshold] = {key: acting.estimate(key) for key in keys}
            counts[threshold] = decision_counts(acting)
        return super().describe(replace(model, decision_counts=counts), found, settings)

    def add_shared_curves(self, summary: Summary, rows: dict[str, Any]) -> None:
        thresholds = default_thresholds(
            [known(rows[model.name]).judged() for model in summary.judged],
            reach=1.25 * max(summary.settings.thresholds, default=0),
        )
        for model in summary.judged:
            column = known(rows[model.name]).judged()
            model.curves["decision"] = decision_curve(column, thresholds)
            found = summary.settings.assess(rows[model.name])
            if (bounds := benefit_bounds(found, thresholds)) is not None:
                model.curves["decision_band"] = Band(*bounds)

    def subtitle(self, study: Study, outcome: str) -> str:
        word = quoted if isinstance(study.event, str) else label_text
        event = word(study.event)
        # The command line reads yes/no and true/false as 1 and 0.
        if event == "1" and study.outcome is not None:
            event += " or yes"
        return f"Predicted probabilities that {outcome} is {event}"

    def extras(self, painter: Painter, method: str) -> dict[str, Any]:
        """Let the plot of a single model stand on its own in a paper."""
        (model, *others), settings = painter.models, painter.summary.settings
        if others:
            return {}
        # A bar of one row would show that row's outcome.
        found: dict[str, Any] = {} if settings.min_cell else {"histogram": "outcome"}
        if method == "smooth":
            estimates = (
                MeasureEstimate(key, *_ends(own), settings.confidence_level, None)
                for key in _IN_THE_PLOT
                if (own := model.measures.get(key))
            )
            found["statistics"] = {model.name: MeasureEstimates(estimates, "")}
        return found

    def figures(self, painter: Painter) -> dict[str, list[Figure]]:
        return super().figures(painter) | {"utility": [_decisions(painter)]}


def _ends(found: Estimate) -> tuple[float, float, float]:
    value, low, high = np.array([found.value, found.low, found.high], float).tolist()
    return value, low, high


def _decisions(painter: Painter) -> Figure:
    caption = (
        "Decision curves. A model is useful at the thresholds where its net "
        "benefit exceeds that of treating all and of treating none."
    )
    curves = {model.name: model.curves["decision"] for model in painter.models}
    first = next(iter(curves.values())).treat_all
    same_rows = all(np.allclose(first, own.treat_all) for own in curves.values())
    if same_rows and painter.overlaid:
        panel = Panel("", SINGLE, partial(_draw, painter, painter.models))
        return Figure(caption, "single", [panel])
    if not same_rows:
        caption += (
            " The models have different rows, so their heights cannot be compared."
        )
    layout, size = ("pair", (4.5, 3.6)) if len(curves) == 2 else ("grid", (3.1, 2.8))
    panels = [
        Panel(label_text(model.name), size, partial(_draw, painter, [model]))
        for model in painter.models
    ]
    return Figure(caption, layout, panels)


def _draw(painter: Painter, models: list[ModelSummary], ax: Any) -> Any:
    has_title = len(models) < len(painter.models)
    curves = {None if has_title else model.name: model.curves for model in models}
    thresholds, _, treat_all = models[0].curves["decision"]
    return DecisionCurveDisplay(
        *(thresholds, {k: own["decision"].net_benefit for k, own in curves.items()}),
        treat_all=treat_all,
        bounds={name: own.get("decision_band") for name, own in curves.items()},
        confidence_level=painter.summary.settings.confidence_level,
    ).plot(ax)
