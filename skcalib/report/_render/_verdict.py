"""The verdict in plain words. Each sentence rests on an interval in the report."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from skcalib._inference._intervals import LEAST_GROUPS, LEAST_UNITS, Estimate
from skcalib._inference._wording import count, percent, points
from skcalib._measures._subgroup_table import fair_subgroups
from skcalib._measures._table import MEASURES
from skcalib.report._outcome import Outcome
from skcalib.report._render._parts import PartWriter, subgroup_cautions
from skcalib.report._render._phrases import quoted, series, share, with_interval
from skcalib.report._summary import Comparison, ModelSummary, Summary

_USUAL_GROUPS = 30
_OPEN = ("doubtful", "not shown", "too few")
HEADLINES = {
    "miscalibrated": "The predictions are miscalibrated.",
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

    def __init__(self, model: ModelSummary, summary: Summary, loss: str) -> None:
        self.loss = loss  # by which recalibration is judged
        self.model, self.counts, self.measures = model, model.counts, model.measures
        self.study, self.settings = summary.study, summary.settings
        self.level = percent(summary.settings.confidence_level)
        subgroups = None if model.subgroups_repeat_outcome else model.subgroups
        kinds = (
            ("subgroup", "subgroups", subgroups),
            ("class", "classes", model.classes),
        )
        self.parts = [
            PartWriter(parts, noun, plural, self.level)
            for noun, plural, parts in kinds
            if parts and fair_subgroups(parts.result)
        ]
        self.flawed = next((parts for parts in self.parts if parts.off), None)
        self.remarks = [topic.remark(model, summary) for topic in summary.topics]

    def verdict(self) -> Verdict:
        finding = self.finding()
        decision, on_tolerance = self.on_tolerance()
        if decision == "refuted":
            finding = "miscalibrated"
        whole = [*self.details(), *on_tolerance]
        parts = [sentence for parts in self.parts for sentence in parts.details()]
        details = parts + whole if finding == "subgroups" else whole + parts
        finding, headline, details = self.with_remarks(finding, details)
        details += self.on_recalibration()
        if self.counts.n_groups < self.counts.n:
            details.append(
                "These figures are weighted: a group counts by the sum of its weights."
                if self.study.weighted
                else "These figures are for rows, not patients: a group with more rows "
                "counts for more."
            )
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

    def with_remarks(
        self, finding: str, details: list[str]
    ) -> tuple[str, str, list[str]]:
        """Return the finding, headline and details, with the remarks of the topics.

        The first fault that a topic shows decides, unless the rows show one anyway.
        """
        faults = [r for r in self.remarks if r.finding and finding in _OPEN][:1]
        first = [r for r in self.remarks if r.leads or r in faults]
        headlines = [remark.headline for remark in first]
        if first and finding in _OPEN:
            finding = (faults and faults[0].finding) or "apparent"
            headlines.append(self.warning())
        else:
            own = f"{self.headline(finding)} {self.warning()}"
            headlines.append("On these rows: " * bool(first) + own)
        rest = [remark for remark in self.remarks if remark not in first]
        before, after = ([s for r in own for s in r.details] for own in (first, rest))
        return finding, " ".join(headlines).rstrip(), before + details + after

    def warning(self) -> str:
        """Return what the headline must tell, whatever the finding."""
        return ""

    def finding(self) -> str:
        tested = [
            (self.measures[key], ideal) for key, ideal in self.settings.ideals.items()
        ]
        if any(found.firm for found, _ in tested):
            return "miscalibrated"
        if self.flawed:
            return "subgroups"
        if self.counts.n_certain_and_wrong:
            return "certain misses"
        if any(found.excludes(ideal) for found, ideal in tested):
            return "doubtful"
        return "too few" if self.too_few() else "not shown"

    def too_few(self) -> bool:
        return self.counts.n_groups < LEAST_UNITS

    def headline(self, finding: str) -> str:
        if finding == "subgroups" and self.flawed:
            return self.flawed.headline()
        return HEADLINES[finding]

    @abstractmethod
    def details(self) -> list[str]:
        """Return the sentences on the whole sample."""

    @abstractmethod
    def on_tolerance(self) -> tuple[str | None, list[str]]:
        """Return the decision on the tolerance, if one was set, and its grounds."""

    def cite(self, key: str) -> str:
        return with_interval(key, self.measures[key], self.level)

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
            effect = "The intervals allow for that; more groups would narrow them"
            if counts.n_groups < LEAST_GROUPS:
                effect = f"Little can be shown with fewer than {LEAST_GROUPS}"
            found.append(
                f"The rows come from only {count(counts.n_groups, 'group')}. {effect}."
            )
        if self.model.sampling_caution:
            found.append(self.model.sampling_caution)
        found += subgroup_cautions(self.model)
        return found + [text for remark in self.remarks for text in remark.cautions]


def are(found: Estimate) -> str:
    """Return the verb that the evidence allows."""
    return "are" if found.firm else "may be"
