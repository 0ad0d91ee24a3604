"""The report on probabilities of three or more classes."""

from functools import partial
from typing import Any

from skcalib.report._outcomes._classifier import (
    SMALL,
    SMOOTHED,
    Classifier,
    draw_reliability,
    reliability,
)
from skcalib.report._outcomes._classifier_verdict import ClassifierWriter
from skcalib.report._render._figures import Figure, Painter, Panel
from skcalib.report._render._phrases import label_text
from skcalib.report._summary import Study, Summary

_MOST_PANELS = 12


class MulticlassWriter(ClassifierWriter):
    """Judges the probability of the likeliest class."""

    rates = (
        "the likeliest class was right in {} of rows, and its mean probability was {}"
    )
    consequence = "Of 1,000 rows, the model expects to get {} right, and gets {}."
    outcomes = ("with a wrong likeliest class", "with a right likeliest class")


class Multiclass(Classifier):
    """One of several classes."""

    sections = (
        ("discrimination", "Discrimination"),
        ("calibration", "Calibration of the likeliest class"),
        ("overall", "All classes"),
    )
    writer, count_headings = MulticlassWriter, ("Right", "Accuracy", "Mean confidence")
    recalibrator = (
        "temperature scaling with a bias for each class, shrunk toward the original "
        "predictions"
    )
    axes = "Accuracy against the probability of the likeliest class"
    discrimination = (
        "Discrimination was measured by accuracy and by the mean area under the "
        "receiver operating characteristic curve (AUC) of each class against the rest. "
        "Calibration refers to the probability of the likeliest class, but the "
        "calibration error was also computed over all classes (marginal) and for each."
    )
    brier_score = "the Brier score (summed over classes)"

    def add_shared_curves(self, summary: Summary, rows: dict[str, Any]) -> None:
        errors = [
            [(part.error.low, part.error.value) for part in model.classes.parts]
            for model in summary.judged
            if model.classes
        ]
        severity = [max(of_class) for of_class in zip(*errors, strict=True)]
        worst = sorted(range(len(severity)), key=severity.__getitem__, reverse=True)
        for model in summary.judged:
            model.curves["classes"] = {
                k: reliability(rows[model.name].against_rest(k), summary.settings)
                for k in sorted(worst[:_MOST_PANELS])
            }

    def subtitle(self, study: Study, outcome: str) -> str:
        return f"Predicted probabilities of {len(study.classes):,} classes of {outcome}"

    def figures(self, painter: Painter) -> dict[str, list[Figure]]:
        return super().figures(painter) | {"classes": _classes(painter)}


def _classes(painter: Painter) -> list[Figure]:
    figures, classes = [], painter.summary.study.classes
    for models in painter.batches():
        columns = list(models[0].curves["classes"])
        panels: list[Panel] = []
        for column in columns:
            curves = {m.name: m.curves["classes"][column] for m in models}
            legend = len(models) > 1 and not panels
            draw = partial(draw_reliability, curves, "smooth", legend=legend)
            label = classes[column]
            title = "Class " * (not isinstance(label, str)) + label_text(label)
            panels.append(Panel(title, SMALL, draw))
        which = "each class"
        if len(columns) < len(classes):
            which = f"the {len(columns)} worst of {len(classes):,} classes, each"
        caption = (
            f"Calibration curves{painter.of(models)} for {which} against the rest, "
            f"{SMOOTHED}, with pointwise {painter.level} confidence bands."
        )
        figures.append(Figure(caption, "grid", panels))
    return figures
