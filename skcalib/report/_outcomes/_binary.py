"""The report on probabilities of one event."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from skcalib._censoring._predictions import known
from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import percent
from skcalib._measures._assessment import Assessment
from skcalib._measures._decisions import (
    DecisionCurve,
    decision_curve,
    default_thresholds,
)
from skcalib._measures._format import numbers, value_and_range
from skcalib._measures._table import measures_of
from skcalib.plot import DecisionCurveDisplay
from skcalib.report._outcomes._classifier import Classifier
from skcalib.report._outcomes._classifier_verdict import ClassifierWriter
from skcalib.report._render._figures import SINGLE, Figure, Painter, Panel
from skcalib.report._render._phrases import label_text, quoted, series, share
from skcalib.report._summary import ModelSummary, Settings, Study, Summary

_MOST_THRESHOLDS_IN_FULL = 3


class BinaryWriter(ClassifierWriter):
    """Judges probabilities of an event."""

    rates = "the event rate was {}, against {} predicted"
    consequence = "In 1,000 rows, {} events are predicted and {} occur."
    outcomes = ("without the event", "with the event")
    if_reversed = ". Check which outcome they describe"

    def headline(self, finding: str) -> str:
        harmful = self.thresholds_where(
            lambda own, of_all: (
                own.high is not None and own.high < max(of_all.low or 0, 0)
            )
        )
        harm = f" At {harmful}, using the model has less net benefit than ignoring it."
        return super().headline(finding) + harm * bool(harmful)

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
        ("overall", "Overall"),
    )
    writer, count_headings = BinaryWriter, ("Events", "Observed", "Predicted")
    recalibrator = (
        "a blend of logistic, beta and isotonic calibration, shrunk toward the "
        "original predictions"
    )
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

    def describe(
        self, model: ModelSummary, found: Assessment, settings: Settings
    ) -> Any:
        keys = [m.name for m in measures_of(settings.task) if m.aspect == "decision"]
        for threshold in settings.thresholds:
            acting = settings.assess(found.rows, threshold)
            model.decisions[threshold] = {key: acting.estimate(key) for key in keys}
        return super().describe(model, found, settings)

    def add_shared_curves(self, summary: Summary, rows: dict[str, Any]) -> None:
        thresholds = default_thresholds(
            [known(rows[model.name]).judged() for model in summary.judged],
            reach=1.25 * max(summary.settings.thresholds, default=0),
        )
        for model in summary.judged:
            column = known(rows[model.name]).judged()
            model.curves["decision"] = decision_curve(column, thresholds)

    def subtitle(self, study: Study, outcome: str) -> str:
        word = quoted if isinstance(study.event, str) else label_text
        return f"Predicted probabilities that {outcome} is {word(study.event)}"

    def figures(self, painter: Painter) -> dict[str, list[Figure]]:
        return super().figures(painter) | {"utility": [_decisions(painter)]}


def _decisions(painter: Painter) -> Figure:
    caption = (
        "Decision curves. A model is useful at the thresholds where its net "
        "benefit exceeds that of treating all and of treating none."
    )
    curves = {model.name: model.curves["decision"] for model in painter.models}
    first = next(iter(curves.values())).treat_all
    same_rows = all(np.allclose(first, own.treat_all) for own in curves.values())
    if same_rows and painter.overlaid:
        panel = Panel("", SINGLE, partial(_draw, curves))
        return Figure(caption, "single", [panel])
    if not same_rows:
        caption += (
            " The models have different rows, so their heights cannot be compared."
        )
    layout, size = ("pair", (4.5, 3.6)) if len(curves) == 2 else ("grid", (3.1, 2.8))
    panels = [
        Panel(label_text(name), size, partial(_draw, {None: own}))
        for name, own in curves.items()
    ]
    return Figure(caption, layout, panels)


def _draw(curves: dict[Any, DecisionCurve], ax: Any) -> Any:
    thresholds, _, treat_all = next(iter(curves.values()))
    benefits = {name: curve.net_benefit for name, curve in curves.items()}
    return DecisionCurveDisplay(thresholds, benefits, treat_all=treat_all).plot(ax)
