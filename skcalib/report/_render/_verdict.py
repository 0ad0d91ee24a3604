"""The verdict in plain words. Each sentence rests on an interval in the report."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from skcalib._inference._intervals import LEAST_UNITS, Estimate
from skcalib._inference._wording import count, percent, points
from skcalib._measures._subgroups import Breakdown
from skcalib._measures._table import MEASURES
from skcalib.report._outcome import Outcome
from skcalib.report._render._phrases import (
    label_text,
    quoted,
    series,
    share,
    with_interval,
)
from skcalib.report._summary import Comparison, ModelSummary, Summary
from skcalib.verification import SubgroupError

_USUAL_GROUPS = 30
HEADLINES = {
    "miscalibrated": "The predictions are miscalibrated.",
    "subgroups": "The predictions are miscalibrated in at least one {part}.",
    "certain misses": "The one clear fault: some predictions of certainty were wrong.",
    "doubtful": "There are signs of miscalibration, but chance could explain them.",
    "not shown": "No miscalibration is shown, which does not prove that there is none.",
    "too few": "There are too few data to judge calibration.",
    "no rows": "There are no predictions to judge.",
}


class Verdict(NamedTuple):
    """What one model's rows show: as a word, in a sentence, and in detail."""

    finding: str
    headline: str
    details: list[str]
    cautions: list[str]
    tolerance: str | None = None  # "certified", "refuted" or "undecided"


def judge(model: ModelSummary, summary: Summary, outcome: Outcome) -> Verdict:
    """Return the verdict on one model."""
    if not model.counts.n:
        reason = next(iter(model.measures.values())).reason or ""
        return Verdict("no rows", HEADLINES["no rows"], [reason], [])
    return outcome.writer(model, summary, outcome.losses[0]).verdict()


def compare_in_words(comparison: Comparison, summary: Summary, outcome: Outcome) -> str:
    """Say which of two models scores better, if the rows show it."""
    pair = quoted(comparison.model), quoted(comparison.reference)
    if not comparison.n:
        return f"{pair[0]} and {pair[1]} share no rows, so they cannot be compared."
    level, findings = percent(summary.settings.confidence_level), []
    for name in outcome.losses[0], "roc_auc_score":
        found = comparison.differences.get(name)
        if found is None or found.value is None:
            continue
        label = MEASURES[name].label
        claim = f"no clear difference in {label}"
        if found.low is None and found.value:
            claim = f"a difference in {label} that these rows cannot judge"
        if found.excludes(0):
            better = (found.value < 0) == (MEASURES[name].better == "lower")
            claim = f"a {'better' if better else 'worse'} {label}"
        findings.append(f"{claim} (difference {with_interval(name, found, level)})")
    return (
        f"Compared with {pair[1]} on {count(comparison.n, 'shared row')}, {pair[0]} "
        f"shows {series(findings or ['no measurable difference'])}."
    )


class Writer(ABC):
    """The sentences that classifiers and regressors share."""

    tolerated: str  # what the tolerance limits
    part_is: str  # leads to how far a subgroup is off

    def __init__(self, model: ModelSummary, summary: Summary, loss: str) -> None:
        self.loss = loss  # by which recalibration is judged
        self.model, self.counts, self.measures = model, model.counts, model.measures
        self.study, self.settings = summary.study, summary.settings
        self.level = percent(summary.settings.confidence_level)
        self.subgroups = None if model.subgroups_repeat_outcome else model.subgroups

    def verdict(self) -> Verdict:
        finding = self.finding()
        decision, on_tolerance = self.on_tolerance()
        if decision == "refuted":
            finding = "miscalibrated"
        details = [*self.details(), *on_tolerance]
        details += self.on_parts(self.model.classes, "class", "classes")
        details += self.on_parts(self.subgroups, "subgroup", "subgroups")
        details += self.on_recalibration()
        headline = self.headline(finding)
        if decision is not None and self.settings.tolerance is not None:
            stem = {
                "certified": "The {} is shown to be within",
                "refuted": "The {} is shown to exceed",
                "undecided": "It stays open whether the {} is within",
            }[decision].format(self.tolerated)
            limit = f"{100 * self.settings.tolerance:.6g}"
            unit = "percentage point" + "s" * (limit != "1")
            on_limit = f"{stem} the tolerance of {limit} {unit}."
            if decision == "certified" and finding in ("not shown", "doubtful"):
                headline = on_limit
            else:
                headline = f"{headline} {on_limit}"
        return Verdict(finding, headline, details, self.cautions(), decision)

    def finding(self) -> str:
        looks = [
            (self.measures[key], ideal) for key, ideal in self.settings.ideals.items()
        ]
        if any(found.firm for found, _ in looks):
            return "miscalibrated"
        if self.flawed_part():
            return "subgroups"
        if self.counts.n_certain_and_wrong:
            return "certain misses"
        if any(found.excludes(ideal) for found, ideal in looks):
            return "doubtful"
        return "too few" if self.too_few() else "not shown"

    def flawed_part(self) -> str | None:
        """Name the kind of part, if any, in which miscalibration is shown."""
        for noun, parts in ("subgroup", self.subgroups), ("class", self.model.classes):
            if parts and parts.result.worst.miscalibrated:
                return noun
        return None

    def too_few(self) -> bool:
        return self.counts.n_groups < LEAST_UNITS

    def headline(self, finding: str) -> str:
        return HEADLINES[finding].format(part=self.flawed_part())

    @abstractmethod
    def details(self) -> list[str]:
        """Return the sentences on the whole sample."""

    @abstractmethod
    def on_tolerance(self) -> tuple[str | None, list[str]]:
        """Return the decision on the tolerance, if one was set, and its grounds."""

    def cite(self, key: str) -> str:
        return with_interval(key, self.measures[key], self.level)

    def in_points(self, value: float, low: float, high: float) -> str:
        return (
            f"{points(value)} percentage points ({self.level} CI {points(low)} to "
            f"{points(high)})"
        )

    def on_parts(self, parts: Breakdown | None, noun: str, plural: str) -> list[str]:
        if parts is None:
            return []
        errors, worst = parts.result.subgroups, parts.result.worst
        if not (n_off := sum(error.miscalibrated for error in errors)):
            return [
                f"No {noun} is shown to be miscalibrated, but errors of up to "
                f"{points(max(e.high for e in errors))} percentage points remain "
                "possible."
            ]
        of_all = count(len(errors), noun, plural)
        name = subgroup_name(worst) if noun == "subgroup" else worst.level
        return [
            f"Miscalibration is shown in {n_off:,} of {of_all}, most clearly in "
            f"{quoted(name)}, {self.part_is} off by "
            f"{self.in_points(worst.value, worst.low, worst.high)}."
        ]

    def on_recalibration(self) -> list[str]:
        before, _, change = self.model.gains[self.loss]
        if (
            not before
            or change.value is None
            or change.low is None
            or change.high is None
        ):
            return []
        name = MEASURES[self.loss].label
        if change.high >= 0:
            return [f"Recalibration is not shown to improve the {name}."]
        value, least, most = (
            points(-part / before) for part in (change.value, change.high, change.low)
        )
        return [
            f"Recalibration would lower the {name} by about {value}% "
            f"({self.level} CI {least}% to {most}%), in cross-validation."
        ]

    def cautions(self) -> list[str]:
        found, counts = [], self.counts
        if n_missing := counts.missing_outcome + counts.missing_prediction:
            found.append(
                f"{count(n_missing, 'row')} ({share(n_missing / self.study.n_rows)}) "
                "had no outcome or no prediction. The results hold for the others."
            )
        if counts.n_groups < min(_USUAL_GROUPS, counts.n):
            found.append(
                f"With only {count(counts.n_groups, 'group')}, intervals may be too "
                "narrow."
            )
        if self.model.subgroups_repeat_outcome:
            found.append(
                "A subgroup column repeats the outcome. Rows selected by their outcome "
                "make even a perfect model look miscalibrated, so this verdict "
                "ignores the subgroups."
            )
        return found


def subgroup_name(error: SubgroupError) -> str:
    """Return a level with its feature, as in ``"sex: female"``."""
    level = label_text(error.level)
    return level if error.feature is None else f"{label_text(error.feature)}: {level}"


def are(found: Estimate) -> str:
    """Return the verb that the evidence allows."""
    return "are" if found.firm else "may be"
