"""The report's tables as text cells, which the page and the terminal both lay out."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import CLIPPED, HIDDEN, is_just_above_zero, percent
from skcalib._measures._format import numbers, value_and_range
from skcalib._measures._subgroup_table import remark, severity
from skcalib._measures._subgroups import Breakdown, Part
from skcalib._measures._table import MEASURES
from skcalib.report._outcome import Outcome
from skcalib.report._render._phrases import label_text, quoted
from skcalib.report._summary import ModelSummary, Summary

MOST_PARTS = 40
_MOST_COLUMNS = 4
_DEBIASED = ("calibration_error", "marginal_calibration_error")
_LEFT_OUT = "Leaves out the predictions of exactly 0 or 1, for lack of log-odds."


class Cell(NamedTuple):
    """A text, its interval or other second part, and the marks of its footnotes."""

    text: str
    detail: str = ""
    marks: str = ""
    strong: bool = False


class TableRow(NamedTuple):
    """A row's name and cells. Without cells it heads the rows below it."""

    name: Cell
    cells: list[Cell]


@dataclass
class Table:
    """A caption, columns, rows, and footnotes that say why a number is absent."""

    caption: str
    header: list[Cell]
    rows: list[TableRow] = field(default_factory=list)
    footnotes: dict[str, str] = field(default_factory=dict)  # from text to mark

    def add(self, name: str | Cell, cells: list[Cell] | None = None) -> None:
        """Append a row, or without cells a heading."""
        self.rows.append(
            TableRow(Cell(name) if isinstance(name, str) else name, cells or [])
        )

    def cell(self, key: str, estimate: Estimate, strong: bool = False) -> Cell:
        """Return an estimate's cell, and note what it has to say below the table."""
        value, bounds = value_and_range(key, estimate)
        notes = [estimate.reason, estimate.note]
        if estimate.value == estimate.low == 0 and key in _DEBIASED:
            notes.append(f"The estimate was {CLIPPED}.")
        elif is_just_above_zero(estimate.value or 0) and key in _DEBIASED:
            notes.append(f"{HIDDEN.capitalize()}.")
        marks = [self._mark(text) for text in notes if text]
        return Cell(value or "n/a", bounds and f"({bounds})", ",".join(marks), strong)

    def _mark(self, text: str) -> str:
        rounds, letter = divmod(len(self.footnotes), 26)
        return self.footnotes.setdefault(text, chr(ord("a") + letter) * (rounds + 1))


def _in_fours(items: list) -> list[list]:
    """Split columns evenly over as few tables as fit a page."""
    n_tables = -(-len(items) // _MOST_COLUMNS)
    size = -(-len(items) // n_tables) if items else 1
    return [items[start : start + size] for start in range(0, len(items), size)]


def _header(first: str, models: list[ModelSummary]) -> list[Cell]:
    return [Cell(first), *(Cell(label_text(model.name)) for model in models)]


def _level(summary: Summary) -> str:
    return percent(summary.settings.confidence_level)


def counts_table(summary: Summary, outcome: Outcome) -> Table:
    """Return each model's rows, and what was left out."""
    study, models = summary.study, summary.models
    events, observed, expected = outcome.count_headings
    columns = {
        "missing_outcome": "No outcome",
        "missing_prediction": "No prediction",
        "zero_weight": "Weight 0" * study.weighted,
        "n": "Rows used",
        "n_groups": "Groups" * study.grouped,
        "effective_size": "Effective rows" * study.weighted,
        "n_events": events,
        "observed": observed,
        "expected": expected,
    }
    columns = {key: name for key, name in columns.items() if name}
    caption = f"Rows left out and used, of {study.n_rows:,} in all."
    if study.weighted:
        caption += " Counts are unweighted, and everything else is weighted."
    table = Table(caption, [Cell("Model"), *map(Cell, columns.values())])

    def text(key: str, model: ModelSummary) -> str:
        if (value := getattr(model.counts, key)) is None:
            return "n/a"
        if key not in ("observed", "expected"):
            return f"{value:,.0f}"
        both = model.counts.observed or 0.0, model.counts.expected or 0.0
        return outcome.means(*both)[key == "expected"]

    for model in models:
        table.add(label_text(model.name), [Cell(text(key, model)) for key in columns])
    return table


def measure_tables(summary: Summary, outcome: Outcome) -> list[Table]:
    """Return the measures of the models that have rows, side by side."""
    tables, level = [], percent(summary.settings.interval_level)
    for models in _in_fours(summary.judged):
        caption = f"Performance, with {_level(summary)} confidence intervals."
        tables.append(table := Table(caption, _header("Measure", models)))
        for aspect, heading in outcome.sections:
            table.add(heading)
            for key in models[0].measures:
                if (measure := MEASURES[key]).aspect == aspect:
                    name = Cell(measure.label, measure.meaning.format(level=level))
                    table.add(name, [table.cell(key, m.measures[key]) for m in models])
    return tables


def comparison_tables(summary: Summary) -> list[Table]:
    """Return the paired differences, a column for each pair."""
    tables = []
    for pairs in _in_fours(summary.comparisons):
        caption = (
            f"Paired differences on shared rows, with {_level(summary)} confidence "
            "intervals. Those in bold exclude 0."
        )
        names = [
            Cell(label_text(pair.model), f"minus {label_text(pair.reference)}")
            for pair in pairs
        ]
        tables.append(table := Table(caption, [Cell("Measure"), *names]))
        table.add("Shared rows", [Cell(f"{pair.n:,}") for pair in pairs])
        rows = [
            (MEASURES[key].label, key, [pair.differences[key] for pair in pairs])
            for key in pairs[0].differences
        ] + [
            (f"Net benefit at {t:g}", "net_benefit", [p.net_benefit[t] for p in pairs])
            for t in summary.settings.thresholds
        ]
        for name, key, found in rows:
            table.add(name, [table.cell(key, one, one.excludes(0)) for one in found])
    return tables


def threshold_tables(summary: Summary) -> list[Table]:
    """Return what follows from acting at each threshold that was asked for."""
    tables = []
    for models in _in_fours(summary.judged if summary.settings.thresholds else []):
        caption = (
            "Acting on every prediction at or above a threshold, with "
            f"{_level(summary)} confidence intervals. Treating none has a net benefit "
            "of 0."
        )
        tables.append(table := Table(caption, _header("Measure", models)))
        for threshold, keys in models[0].decisions.items():
            table.add(f"Threshold {threshold:g}")
            for key in keys:
                cells = [table.cell(key, m.decisions[threshold][key]) for m in models]
                table.add(MEASURES[key].label, cells)
    return tables


def part_table(
    model: ModelSummary, breakdown: Breakdown, noun: str, summary: Summary
) -> Table:
    """Return one model's subgroups or classes; of very many, the worst."""
    parts = _worst(breakdown.parts)
    first, *_ = keys = list(parts[0].measures)
    plural = "classes" if noun == "Class" else "subgroups"
    caption = (
        f"Performance of {quoted(model.name)} by {noun.lower()}, with "
        f"{_level(summary)} confidence intervals. Those of the "
        f"{MEASURES[first].label.lower()} hold for all {plural} "
        "together, and the others for each alone. Values in bold are shown to be off."
    )
    if len(parts) < len(breakdown.parts):
        caption += (
            f" These are the {len(parts)} worst of {len(breakdown.parts):,} {plural}; "
            "the JSON report has all."
        )
    with_events = parts[0].n_events is not None and "accuracy_score" not in keys
    header = [Cell(noun), Cell("Rows", "(events)" * with_events)]
    header += [Cell(MEASURES[key].short or MEASURES[key].label) for key in keys]
    table, feature = Table(caption, header), None
    for error, n_events, measures in parts:
        if noun != "Class" and error.feature != feature:
            table.add(label_text(feature := error.feature))
        cells = [Cell(f"{error.n_rows:,}", f"({n_events:,})" if with_events else "")]
        if (slope := measures.get("calibration_slope")) and slope.note:
            # One footnote for all, not one for each count.
            measures = measures | {"calibration_slope": replace(slope, note=_LEFT_OUT)}
        off = error.miscalibrated and not error.repeats_outcome
        cells += [table.cell(key, measures[key], off and key == first) for key in keys]
        said = remark(error)
        table.add(label_text(error.level) + f" ({said})" * bool(said), cells)
    return table


def _worst(parts: list[Part]) -> list[Part]:
    order = sorted(
        range(len(parts)), key=lambda i: severity(parts[i].error), reverse=True
    )
    return [parts[index] for index in sorted(order[:MOST_PARTS])]


def gains_table(summary: Summary) -> Table:
    """Return each model's losses before and after recalibration."""
    caption = (
        "Losses as given and after cross-validated recalibration, with "
        f"{_level(summary)} confidence intervals. A negative change is a gain, and "
        "those in bold exclude 0."
    )
    header = ["Measure", "As given", "Recalibrated", "Change"]
    table = Table(caption, list(map(Cell, header)))
    for model in summary.judged:
        if len(summary.models) > 1:
            table.add(label_text(model.name))
        for key, (before, after, change) in model.gains.items():
            cells = [
                Cell("n/a" if loss is None else numbers(key, loss)[0])
                for loss in (before, after)
            ]
            cells.append(table.cell(key, change, change.excludes(0)))
            table.add(MEASURES[key].label, cells)
    return table
