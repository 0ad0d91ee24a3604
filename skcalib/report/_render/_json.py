"""The summary as strict JSON."""

import json
import math
import re
from dataclasses import asdict
from typing import Any

import numpy as np

from skcalib import __version__
from skcalib._inference._intervals import Estimate
from skcalib._measures._subgroups import Breakdown
from skcalib.report._outcome import Outcome
from skcalib.report._render._methods import methods
from skcalib.report._render._privacy import on_small_cells
from skcalib.report._render._verdict import compare_in_words, judge
from skcalib.report._summary import Gain, Measures, ModelSummary, Summary

FORMAT_VERSION = 1
# A curve takes one line, not one for each point. No string holds a raw line end.
_LIST_OF_NUMBERS = re.compile(r"\[\n([-+.,e\d\s]+)\]")
_BAND = ("mean_proba", "event_rate", "low", "high", "count")
_CURVES = {
    "smooth": _BAND,
    "binned": _BAND,
    "decision": ("thresholds", "net_benefit", "treat_all"),
    "decision_band": ("low", "high"),
    "coverage": ("level", "coverage"),
    "variance": ("root_mean_variance", "rmse", "count"),
}


def render_json(summary: Summary, outcome: Outcome) -> str:
    """Return the report. A model holds only ``n`` and its measures."""
    models = {model.name: model for model in summary.models}

    def each(describe: Any) -> dict[str, Any]:
        return {name: describe(model) for name, model in models.items()}

    settings = asdict(summary.settings)
    del settings[outcome.unused_setting]
    content = {
        "format_version": FORMAT_VERSION,
        "models": each(lambda m: {"n": m.counts.n} | _measures(m.measures)),
        "title": summary.title,
        "cautions": summary.cautions,
        "small_cells": on_small_cells(summary),
        "skcalib_version": __version__,
        "study": asdict(summary.study) | settings,
        "verdicts": each(lambda model: judge(model, summary, outcome)._asdict()),
        "counts": each(lambda model: asdict(model.counts)),
        "follow_up": each(lambda m: m.follow_up and asdict(m.follow_up)),
        "comparisons": [
            {
                "model": pair.model,
                "reference": pair.reference,
                "n": pair.n,
                "verdict": compare_in_words(pair, summary, outcome),
                "differences": _measures(pair.differences),
                "net_benefit": [
                    {"threshold": threshold} | estimate_entry(found)
                    for threshold, found in pair.net_benefit.items()
                ],
            }
            for pair in summary.comparisons
        ],
        "thresholds": each(_decisions),
        "threshold_counts": each(_decision_counts),
        "subgroups": each(lambda model: part_entries(model.subgroups)),
        "classes": each(lambda model: part_entries(model.classes)),
        **{topic.key: topic.content() for topic in summary.topics},
        "recalibration": each(lambda model: _gains(model.gains)),
        "updates": each(lambda m: {k: _gains(g) for k, g in (m.updates or {}).items()}),
        "curves": each(lambda model: _curves(model.curves, summary.study.classes)),
        "methods": methods(summary, outcome),
    }
    text = json.dumps(_plain(content), indent=2, allow_nan=False)
    return (
        _LIST_OF_NUMBERS.sub(lambda found: f"[{' '.join(found[1].split())}]", text)
        + "\n"
    )


def estimate_entry(found: Estimate) -> dict[str, Any]:
    """Return an estimate, with its words if it has any."""
    words = {"reason": found.reason, "note": found.note}
    numbers = {"value": found.value, "low": found.low, "high": found.high}
    return numbers | {key: text for key, text in words.items() if text}


def _measures(measures: Measures) -> dict[str, Any]:
    return {name: estimate_entry(found) for name, found in measures.items()}


def _decisions(model: ModelSummary) -> list[dict[str, Any]]:
    return [{"threshold": t} | _measures(found) for t, found in model.decisions.items()]


def _decision_counts(model: ModelSummary) -> list[dict[str, Any]]:
    return [{"threshold": t} | own for t, own in (model.decision_counts or {}).items()]


def part_entries(breakdown: Breakdown | None) -> list[dict[str, Any]]:
    """Return an entry for each subgroup or class."""
    return [
        {
            "feature": error.feature,
            "level": error.level,
            "n": error.n_rows,
            "n_events": n_events,
            "observed": error.observed,
            "expected": error.expected,
            "miscalibrated": error.miscalibrated,
            "direction": error.direction,
            "repeats_outcome": error.repeats_outcome,
        }
        | _measures(measures)
        for error, n_events, measures in (breakdown.parts if breakdown else [])
    ]


def _gains(gains: dict[str, Gain]) -> dict[str, Any]:
    return {
        name: {"before": before, "after": after, "change": estimate_entry(change)}
        for name, (before, after, change) in gains.items()
    }


def _curves(curves: dict[str, Any], classes: tuple = ()) -> dict[str, Any]:
    found: dict[str, Any] = {
        name: {field: getattr(curves[name], field) for field in fields}
        for name, fields in _CURVES.items()
        if name in curves
    }
    if "classes" in curves:
        found["classes"] = [
            {"class": classes[column]} | _curves(own)
            for column, own in curves["classes"].items()
        ]
    return found


def _plain(value: Any) -> Any:
    """Return what JSON can hold. A label of another type, such as a date, is text."""
    if isinstance(value, np.ndarray) and np.isfinite(value).all():
        return value.tolist()
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, dict):
        return {key: _plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(entry) for entry in value]
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int | str) else str(value)
