"""What a verdict says of subgroups and of classes."""

from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import count, points, size_in_points
from skcalib._measures._subgroup_table import (
    NOT_FOLLOWED,
    SubgroupError,
    fair_subgroups,
    fault,
    is_followed,
    severity,
    uncut_features,
)
from skcalib._measures._subgroups import Breakdown
from skcalib.report._render._phrases import (
    in_points,
    label_text,
    printable,
    quoted,
    series,
    share,
)
from skcalib.report._summary import ModelSummary

_MOST_NAMED = 5


class PartWriter:
    """Words on one breakdown, leaving out parts that were selected by their outcome."""

    def __init__(self, parts: Breakdown, noun: str, plural: str, level: str) -> None:
        self.parts, self.nouns, self.level = parts.parts, (noun, plural), level
        self.is_coverage = parts.result.measure == "coverage"
        self.errors, self.worst = fair_subgroups(parts.result), parts.result.worst
        off = (error for error in self.errors if error.miscalibrated)
        self.off = sorted(off, key=severity, reverse=True)

    def headline(self) -> str:
        some = f"{len(self.off):,} of {count(len(self.errors), *self.nouns)}"
        direction = self.worst.direction
        there = f" There {fault(direction)}." if direction else ""
        return f"Miscalibrated in {some}: {self.at_worst()}.{there}"

    def at_worst(self) -> str:
        worst = self.worst
        return f"by {size_in_points(worst.value, worst.high)} in {self._name(worst)}"

    def details(self) -> list[str]:
        worst, of_all = self.worst, count(len(self.errors), *self.nouns)
        which = "whose coverage" if self.is_coverage else "which"
        least_known = max(self.errors, key=lambda error: error.high)
        found = [
            f"Miscalibration is shown in {len(self.off):,} of {of_all}, most clearly "
            f"in {self._name(worst)}, {which} "
            f"is off by {in_points(worst.value, worst.low, worst.high, self.level)}."
            if self.off
            else f"No {self.nouns[0]} is shown to be miscalibrated, but errors of up "
            f"to {points(least_known.high)} percentage points remain possible, in "
            f"{self._name(least_known)} ({count(least_known.n_rows, 'row')})."
        ]
        for direction in dict.fromkeys(e.direction for e in self.off if e.direction):
            own = [self._with_rates(e) for e in self.off if e.direction == direction]
            found.append(f"{fault(direction).capitalize()} in {_some(own)}.")
        # The table shows these intervals, so the verdict must account for them.
        signs = [
            self._name(error)
            for error, _, measures in sorted(self.parts, key=lambda p: p.error.pvalue)
            if not (error.miscalibrated or error.repeats_outcome)
            and measures.get("observed_expected_ratio", Estimate()).excludes(1)
        ]
        if signs:
            found.append(
                f"Observed/expected {'also ' * bool(self.off)}differs from 1 in "
                f"{_some(signs)}, but not after correction for testing {of_all}."
            )
        return found

    def _name(self, error: SubgroupError) -> str:
        if error.feature is None or self.nouns[0] == "class":
            return quoted(error.level)
        return quoted(f"{label_text(error.feature)}: {label_text(error.level)}")

    def _with_rates(self, error: SubgroupError) -> str:
        """Name a part, with its two shares if they show its fault."""
        name, observed = self._name(error), share(error.observed)
        if self.is_coverage:
            return f"{name} ({observed} covered)"
        if error.direction in ("too low", "too high"):
            return f"{name} ({observed} observed, {share(error.expected)} predicted)"
        return name


def subgroup_cautions(model: ModelSummary) -> list[str]:
    """Name the features that repeat the outcome, and those that may need bands."""
    if model.subgroups is None:
        return []
    result, found = model.subgroups.result, []
    unfair = dict.fromkeys(e.feature for e in result.subgroups if e.repeats_outcome)
    for feature in unfair or [None] * model.subgroups_repeat_outcome:
        name = "A subgroup column" if feature is None else quoted(feature)
        found.append(
            f"{name} repeats the outcome. Rows selected by their outcome make even a "
            "perfect model look miscalibrated, so this verdict ignores "
            f"{'it' if unfair else 'the subgroups'}."
        )
    # Nothing in the rows tells a leak in one level from a model that is that wrong.
    if pure := [
        quoted(error.name)
        for error in fair_subgroups(result)
        if error.miscalibrated and error.observed in (0, 1) and result.measure == "l2"
    ]:
        found.append(
            f"All rows have the same outcome in {_some(pure)}. If that subgroup was "
            "only known after the outcome, its error says nothing of the model."
        )
    if not all(map(is_followed, result.subgroups)):
        found.append(NOT_FOLLOWED)
    hints = uncut_features(result, " (--bands on the command line)")
    return found + list(map(printable, hints))


def _some(items: list[str]) -> str:
    if len(items) > _MOST_NAMED + 1:
        items = [*items[:_MOST_NAMED], f"{len(items) - _MOST_NAMED:,} more"]
    return series(items)
