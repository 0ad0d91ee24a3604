"""The rows that a model fails, found by a search and confirmed on others."""

from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from skcalib._inference._wording import count, interval_texts, p_equals, percent, points
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._feature_table import split_columns
from skcalib._measures._subgroups import alarm_level
from skcalib._meta._rows import as_indexable, select_rows
from skcalib.plot import SegmentDisplay
from skcalib.report._analysis._cohort import Cohort
from skcalib.report._render._cells import Cell, Table, number_cell, share_cell
from skcalib.report._render._figures import Figure, Painter, Panel
from skcalib.report._render._phrases import label_text, quoted, series, share
from skcalib.report._summary import ModelSummary, Settings, Summary
from skcalib.report._topic import Remark, Request, Topic
from skcalib.report._topics._shared import arguments
from skcalib.verification import Segment, SegmentSearch, find_miscalibrated_segments

_MOST_NAMED, _LEAST_ROWS = 3, 25


def ask_segments(features: Any, n_rows: int) -> Request:
    """Check the features to search."""
    columns = split_columns(features, "segments")
    for name, column in columns.items():
        check_same_length(y_true=range(n_rows), **{f"segments[{name!r}]": column})
    return Request("segments", partial(_answer, columns))


def _answer(
    columns: dict, cohort: Cohort, settings: Settings, _: None, n_sharing: int
) -> "Segments":
    found = Segments(tuple(columns), {}, {})
    least = max(_LEAST_ROWS, settings.min_cell or 0)
    if n_sharing > 1:
        alarm = alarm_level(settings.confidence_level) / n_sharing
        settings = replace(settings, confidence_level=1 - alarm)
    for name, rows in cohort.rows.items():
        own = {
            key: select_rows(as_indexable(column), rows.rows)
            for key, column in columns.items()
        }
        result = find_miscalibrated_segments(
            features=own, min_rows=least, **arguments(rows, settings)
        )
        shown = rules = [s for s in result.segments if s.rule != result.overall.rule]
        if cohort.guard:
            large = (one for one in rules if one.n_groups >= (settings.min_cell or 0))
            shown = [s for s in large if cohort.guard.admit(s.mask(own, rows.proba))]
        found.results[name] = replace(result, segments=tuple(shown))
        found.n_hidden[name] = len(rules) - len(shown)
    return found


@dataclass(frozen=True)
class Segments(Topic):
    """For each model, the segments that were confirmed and may be shown."""

    features: tuple[str, ...]
    results: dict[str, SegmentSearch]
    n_hidden: dict[str, int]

    key, heading = "segments", "Segments"

    def remark(self, model: ModelSummary, summary: Summary) -> Remark:
        result, n_hidden = self.results[model.name], self.n_hidden[model.name]
        cautions = tuple(
            f"{quoted(name)} was not searched for segments: {reason}."
            for name, reason in result.unused.items()
        )
        search = f"A search of {count(len(self.features), 'feature')} confirms"
        test = f"({p_equals(result.pvalue)} for calibration in everyone)"
        if not (n_confirmed := len(result.segments) + n_hidden):
            nothing = f"{search} no miscalibrated segment {test}. Small ones go unseen."
            return Remark([nothing], cautions=cautions)
        details = [f"{search} {count(n_confirmed, 'miscalibrated segment')} {test}."]
        details += [
            f"The predictions are {one.direction} where {quoted(one.rule)}: "
            f"{share(one.observed)} observed, {share(one.expected)} predicted."
            for one in result.segments[:_MOST_NAMED]
        ]
        headline = f"Miscalibrated in {count(n_confirmed, 'segment')}"
        if n_hidden:
            details[0] += f" To keep small cells private, {n_hidden} cannot be shown."
        if result.segments:
            worst = result.segments[0]
            headline += (
                f": where {quoted(worst.rule)}, the predictions are {worst.direction} "
                f"by about {points(abs(worst.gap))} percentage points"
            )
        return Remark(details, "segments", f"{headline}.", cautions)

    def tables(self, summary: Summary, whole: bool) -> list[Table]:
        caption = (
            "Confirmed segments, which may overlap. The figures come from held-out "
            f"rows, which were not used to find the rule. The {self._level} confidence "
            "intervals are corrected for the whole search."
        )
        header = "Segment", "Rows", "Held out", "Observed", "Predicted", "Difference"
        table = Table("segments", caption, list(map(Cell, header)), "Model")
        for name, result in self._confirmed().items():
            if len(summary.models) > 1:
                table.add(label_text(name))
            for one in result.segments:
                cells = [number_cell(one.n_rows), number_cell(one.n_held_out)]
                cells += [share_cell(one.observed), share_cell(one.expected)]
                table.add(label_text(one.rule), [*cells, _gap_cell(one)])
        return [table] if table.rows else []

    def figures(self, painter: Painter) -> list[Figure]:
        if not (results := self._confirmed()):
            return []
        caption = (
            "Observed minus predicted proportion in each confirmed segment, with "
            f"{self._level} confidence intervals, corrected for the whole search."
        )
        draw = partial(SegmentDisplay(results).plot, table=False)
        return [Figure(caption, "single", [Panel("", (6.4, 3), draw)])]

    @property
    def _level(self) -> str:
        return percent(round(next(iter(self.results.values())).confidence_level, 4))

    def _confirmed(self) -> dict[str, SegmentSearch]:
        return {name: own for name, own in self.results.items() if own.segments}

    def methods(self, summary: Summary) -> str:
        searched = series([*map(quoted, self.features), "the prediction"])
        return (
            f"Rules of up to three conditions on {searched} were sought in each random "
            "half of the sample and tested in the other, with the level held over the "
            "whole search."
        )

    def content(self) -> dict[str, Any]:
        return {
            name: {
                "pvalue": result.pvalue,
                "segments": list(map(asdict, result.segments)),
                "n_hidden": self.n_hidden[name],
                "unused": result.unused,
            }
            for name, result in self.results.items()
        }


def _gap_cell(one: Segment) -> Cell:
    """Return observed minus predicted, in percentage points on the page."""
    ends = {"{}": one.gap, "{} low": one.low, "{} high": one.high}
    gap, low, high = (
        text.replace("-", "\N{MINUS SIGN}") + "%"
        for text in interval_texts(100 * one.gap, 100 * one.low, 100 * one.high, 1)
    )
    return Cell(gap, f"({low} to {high})", values=ends)
