"""The table of all measures, in the order in which they are reported."""

from typing import Any

from skcalib._measures import (
    _binned,
    _decisions,
    _discrimination,
    _line,
    _regression,
    _scores,
    _smooth,
)
from skcalib._measures._measure import Measure

MEASURES = {
    measure.name: measure
    for family in (
        *(_discrimination, _line, _binned, _smooth, _scores, _decisions, _regression),
    )
    for measure in family.DEFINED
}


def measures_of(task: str) -> list[Measure]:
    """Return the measures that apply to a kind of prediction."""
    return [measure for measure in MEASURES.values() if task in measure.tasks]


def paired_measures(task: str) -> list[Measure]:
    """Return those by which two models are compared, whatever the threshold."""
    return [m for m in measures_of(task) if m.term and "threshold" not in m.options]


def ideal_of(measure: Measure, options: Any) -> float | None:
    """Return a measure's value for a calibrated model, if that is known."""
    ideal = measure.ideal
    return getattr(options, ideal) if isinstance(ideal, str) else ideal
