"""The tables that every report has."""

import math
from dataclasses import replace

from skcalib._inference._wording import percent
from skcalib._measures._format import numbers
from skcalib._measures._subgroup_table import prominence
from skcalib._measures._subgroups import Breakdown, Part
from skcalib._measures._table import MEASURES
from skcalib.report._outcome import Outcome
from skcalib.report._render._cells import (
    Cell,
    Table,
    level_cell,
    number_cell,
    size_cell,
)
from skcalib.report._render._phrases import label_text, quoted
from skcalib.report._summary import ModelSummary, Summary

_MOST_PARTS = 40
_LEFT_OUT = "Leaves out the predictions of exactly 0 or 1, for lack of log-odds."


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
    table = Table("data", caption, [Cell("Model"), *map(Cell, columns.values())])

    def cell(key: str, model: ModelSummary) -> Cell:
        value = getattr(model.counts, key)
        if value is None or key not in ("observed", "expected"):
            return number_cell(value)
        both = model.counts.observed or 0.0, model.counts.expected or 0.0
        return number_cell(value, outcome.means(*both)[key == "expected"])

    for model in models:
        table.add(label_text(model.name), [cell(key, model) for key in columns])
    return table


def measure_table(summary: Summary, outcome: Outcome) -> Table:
    """Return the measures of the models that have rows, side by side."""
    models, level = summary.judged, percent(summary.settings.interval_level)
    caption = f"Performance, with {_level(summary)} confidence intervals."
    header = _header("Measure", models)
    table = Table("performance", caption, header, "Aspect", can_split=True)
    for aspect, heading in outcome.sections:
        if keys := [k for k in models[0].measures if MEASURES[k].aspect == aspect]:
            table.add(heading)
        for key in keys:
            name = Cell(MEASURES[key].label, MEASURES[key].meaning.format(level=level))
            table.add(name, [table.cell(key, m.measures[key]) for m in models])
    return table


def comparison_table(summary: Summary) -> Table:
    """Return the paired differences, a column for each pair."""
    pairs = summary.comparisons
    caption = (
        f"Paired differences on shared rows, with {_level(summary)} confidence "
        "intervals. Those in bold exclude 0."
    )
    names = [
        Cell(label_text(pair.model), f"minus {label_text(pair.reference)}")
        for pair in pairs
    ]
    table = Table("comparison", caption, [Cell("Measure"), *names], can_split=True)
    table.add("Shared rows", [number_cell(pair.n) for pair in pairs])
    rows = [
        (MEASURES[key].label, key, [pair.differences[key] for pair in pairs])
        for key in pairs[0].differences
    ] + [
        (f"Net benefit at {t:g}", "net_benefit", [p.net_benefit[t] for p in pairs])
        for t in summary.settings.thresholds
    ]
    for name, key, found in rows:
        table.add(name, [table.cell(key, one, one.excludes(0)) for one in found])
    return table


def threshold_table(summary: Summary) -> Table:
    """Return what follows from acting at each threshold that was asked for."""
    models = summary.judged
    caption = (
        f"Acting on every prediction at or above a threshold, with {_level(summary)} "
        "confidence intervals. Treating none has a net benefit of 0."
    )
    counts = [model.decision_counts or {} for model in models]
    if counts[0] and (summary.study.weighted or summary.study.horizon is not None):
        caption += " The counts are weighted, and add up to the number of rows."
    header = _header("Measure", models)
    table = Table("thresholds", caption, header, "Threshold", can_split=True)
    for threshold, keys in models[0].decisions.items():
        table.add(number_cell(threshold, f"Threshold {threshold:g}"))
        for key in counts[0].get(threshold, ()):
            cells = [number_cell(own[threshold][key]) for own in counts]
            table.add(key.replace("_", " ").capitalize(), cells)
        for key in keys:
            cells = [table.cell(key, m.decisions[threshold][key]) for m in models]
            table.add(MEASURES[key].label, cells)
    return table


def part_table(
    model: ModelSummary, breakdown: Breakdown, noun: str, summary: Summary, whole: bool
) -> Table:
    """Return one model's subgroups or classes; unless ``whole``, the worst."""
    parts = breakdown.parts if whole else _worst(breakdown.parts)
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
            "the workbook and the JSON have all."
        )
    with_events = parts[0].n_events is not None and "accuracy_score" not in keys
    header = [Cell(noun), Cell("Rows", "(events)" * with_events)]
    header += [Cell(MEASURES[key].short or MEASURES[key].label) for key in keys]
    table = Table(plural, caption, header, "Feature", label_text(model.name))
    feature = None
    for error, n_events, measures in parts:
        if noun != "Class" and error.feature != feature:
            table.add(label_text(feature := error.feature))
        cells = [size_cell(error.n_rows, n_events if with_events else None)]
        if (slope := measures.get("calibration_slope")) and slope.note:
            # One footnote for all, not one for each count.
            measures = measures | {"calibration_slope": replace(slope, note=_LEFT_OUT)}
        off = error.miscalibrated and not error.repeats_outcome
        cells += [table.cell(key, measures[key], off and key == first) for key in keys]
        table.add(level_cell(error), cells)
    return table


def _worst(parts: list[Part]) -> list[Part]:
    order = sorted(
        range(len(parts)), key=lambda i: prominence(parts[i].error), reverse=True
    )
    return [parts[index] for index in sorted(order[:_MOST_PARTS])]


def gains_table(summary: Summary, outcome: Outcome) -> Table:
    """Return each model's losses as given, and after each kind of recalibration."""
    caption = (
        "Losses as given and after cross-validated recalibration, with "
        f"{_level(summary)} confidence intervals. A negative change is a gain, and "
        "those in bold exclude 0."
    )
    header = [Cell("Update")]
    for label in (MEASURES[key].label for key in outcome.losses):
        header += [Cell(label), Cell("Change", f"({label})")]
    table = Table("recalibration", caption, header, "Model")

    for model in summary.judged:
        if len(summary.models) > 1:
            table.add(label_text(model.name))
        updates = {outcome.updates[k]: own for k, own in (model.updates or {}).items()}
        updates["Default recalibrator"] = model.gains
        columns = []
        for key, gain in model.gains.items():
            own = [gains[key] for gains in updates.values()]
            changes = [table.cell(key, g.change, g.change.excludes(0)) for g in own]
            columns.append(_loss_cells(key, [gain.before, *(g.after for g in own)]))
            columns.append([Cell("", values={"{}": math.nan}), *changes])
        for name, *cells in zip(["No update", *updates], *columns, strict=True):
            table.add(name, cells)
    return table


def _loss_cells(key: str, losses: list[float | None]) -> list[Cell]:
    """Write losses with enough digits to tell them apart."""
    known = [loss for loss in losses if loss is not None]
    texts = dict(zip(known, numbers(key, *known) if known else (), strict=True))
    return [number_cell(x, "" if x is None else texts[x]) for x in losses]
