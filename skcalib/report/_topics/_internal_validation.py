"""What remains of a model's performance once it is corrected for optimism."""

import copy
import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from skcalib._inference._wording import count, percent
from skcalib._measures._format import numbers
from skcalib._measures._table import MEASURES
from skcalib.model_selection import InternalValidation
from skcalib.plot import ReliabilityDisplay
from skcalib.report._render._cells import Cell, Table, number_cell
from skcalib.report._render._figures import Figure, Painter, Panel
from skcalib.report._render._json import estimate_entry
from skcalib.report._render._phrases import label_text, quoted, series, with_interval
from skcalib.report._summary import ModelSummary, Summary
from skcalib.report._topic import Remark, Request, Topic
from skcalib.report._topics._pooled import on_new_site, pooled_entry, pooled_table
from skcalib.report._topics._shared import NOUNS, RATIO, SLOPE, as_estimate
from skcalib.verification import PooledSites

_FAULTS = {SLOPE: ("too extreme", "too moderate"), RATIO: ("too high", "too low")}
_SCORES = ("roc_auc_score", "brier_score_loss")


def ask_internal_validation(given: Any, models: list[str]) -> Request:
    """Check one model's result, or a dict of them by model."""
    if isinstance(given, InternalValidation) and len(models) == 1:
        given = {models[0]: given}
    are_named = isinstance(given, Mapping) and all(str(k) in models for k in given)
    if not (
        given
        and are_named
        and all(isinstance(r, InternalValidation) for r in given.values())
    ):
        raise ValueError(
            "internal_validation must be a result of skcalib.model_selection."
            f"internal_validation, or for several models a dict of them by name, from "
            f"{models!r:.200}."
        )
    found = Corrections({str(name): _pooled_only(own) for name, own in given.items()})
    return Request("corrections for optimism", lambda *_: found, tests=found.tests)


def _pooled_only(result: InternalValidation) -> InternalValidation:
    """Drop the single sites that were held out, which ``min_cell`` has not seen."""
    result = copy.copy(result)
    if sites := result.sites:
        pooled = [replace(sites[name], sites=()) for name in sites]
        result.sites = PooledSites(pooled, "", sites.caution)
    return result


@dataclass(frozen=True)
class Corrections(Topic):
    """The internal validation of each model that has one."""

    results: dict[str, InternalValidation]

    key, heading = "internal_validation", "Internal validation"
    checklist = "Internal validation gives the correction for optimism (12c, 23a)."
    tests = False

    def remark(self, model: ModelSummary, summary: Summary) -> Remark:
        if (result := self.results.get(model.name)) is None:
            return Remark([])
        known = [k for k in NOUNS if k in result and math.isfinite(result[k].value)]
        details = on_new_site(result.sites or {})
        if known:
            corrected = series([_cited(result, key) for key in known])
            details.insert(0, f"Corrected for optimism, {corrected}.")
        cautions = (result.caution,) if result.caution else ()
        finding, headline = _finding(result, known)
        if not _is_apparent(model, result):
            return Remark(details, finding, headline, cautions)
        flattered = (
            "The model was fitted on these rows, so all but the corrected figures "
            "flatter it."
        )
        return Remark(details, finding, headline, (*cautions, flattered), leads=True)

    def tables(self, summary: Summary, whole: bool) -> list[Table]:
        tables = []
        for name, result in self.results.items():
            tables.append(_table(name, result))
            if result.sites:
                tables.append(pooled_table("held_out_sites", name, result.sites))
        return tables

    def figures(self, painter: Painter) -> list[Figure]:
        panels = [
            Panel(
                painter.title(name),
                (4.8, 4.6),
                ReliabilityDisplay(result.curves).plot,
            )
            for name, result in self.results.items()
            if result.curves
        ]
        caption = (
            "Calibration on the rows that the model was fitted on (apparent), and as "
            "expected in new rows (corrected for optimism)."
        )
        layout = "pair" if len(panels) > 1 else "narrow"
        return [Figure(caption, layout, panels)] if panels else []

    def methods(self, summary: Summary) -> str:
        how = series(list(dict.fromkeys(r.description for r in self.results.values())))
        return f"Optimism was corrected by {how}, refitting the whole model each time."

    def content(self) -> dict[str, Any]:
        return {
            name: {key: getattr(result, key) for key in _SETTINGS}
            | {"measures": {key: _entry(result[key]) for key in result}}
            | {"sites": result.sites and pooled_entry(result.sites)}
            for name, result in self.results.items()
        }


_SETTINGS = ("method", "description", "n_resamples", "n_rows", "confidence_level")
_BESIDE = {
    "apparent": "Apparent",
    "optimism": "Optimism",
    "monte_carlo_error": "Monte Carlo error",
}


def _entry(found: Any) -> dict[str, Any]:
    return estimate_entry(as_estimate(found)) | {k: getattr(found, k) for k in _BESIDE}


def _is_apparent(model: ModelSummary, result: InternalValidation) -> bool:
    """Tell whether the report judges the very predictions that were corrected."""
    return model.counts.n == result.n_rows and all(
        math.isclose(model.measures[key].value or 0, result[key].apparent, rel_tol=0.02)
        for key in _SCORES
        if key in result
    )


def _cited(result: InternalValidation, key: str) -> str:
    own = result[key]
    value, _, bounds = with_interval(
        key, as_estimate(own), percent(result.confidence_level)
    ).partition(", ")
    beside = [bounds] if bounds else []
    if math.isfinite(own.apparent):
        beside.append(f"apparent {_text(key, own.apparent)}")
    return f"{NOUNS[key]} is {value}" + f" ({'; '.join(beside)})" * bool(beside)


def _finding(result: InternalValidation, known: list[str]) -> tuple[str | None, str]:
    for key, faults in _FAULTS.items():
        if key in known and as_estimate(result[key]).excludes(1):
            fault = faults[result[key].value > 1]
            word = "overfitted" if fault == "too extreme" else "miscalibrated"
            return word, (
                f"{word.capitalize()}: for new rows the predictions are {fault}. "
                f"Corrected for optimism, {_cited(result, key)}."
            )
    if SLOPE not in known:
        return None, "A model's own rows cannot show how well it is calibrated."
    likely = " Overfitting is likely, but not proved." * bool(result[SLOPE].value < 0.9)
    return None, f"Corrected for optimism, {_cited(result, SLOPE)}.{likely}"


def _text(key: str, value: float) -> str:
    # A fit's own intercept is 0 but for its solver's tolerance.
    if key == "calibration_intercept" and abs(value) < 0.005:
        value = 0
    return numbers(key, value)[0] if math.isfinite(value) else ""


def _table(model: str, result: InternalValidation) -> Table:
    caption = (
        f"Performance of {quoted(model)} on its own {count(result.n_rows, 'row')}, and "
        f"corrected by {result.description}, with {percent(result.confidence_level)} "
        "confidence intervals."
    )
    apparent, *others = _BESIDE.values()
    header = list(map(Cell, ("Measure", apparent, "Corrected", *others)))
    table = Table("internal_validation", caption, header, model=label_text(model))
    for key in result:
        beside = [getattr(result[key], field) for field in _BESIDE]
        cells = [number_cell(value, _text(key, value)) for value in beside]
        cells.insert(1, table.cell(key, as_estimate(result[key])))
        table.add(MEASURES[key].label, cells)
    return table
