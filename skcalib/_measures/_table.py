"""The table of all measures, in the order in which they are reported."""

from typing import Any

import numpy as np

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


def choose_measures(
    measures: Any, default: list[str], task: str, threshold: float | None
) -> list[str]:
    """Check a user's names. By default, a threshold adds those of its decision."""
    known = measures_of(task)
    if threshold is None:
        known = [measure for measure in known if "threshold" not in measure.options]
    if measures is None:
        return default + [m.name for m in known if "threshold" in m.options]
    names, valid = np.atleast_1d(measures).tolist(), [m.name for m in known]
    if not names or not set(names) <= set(valid):
        raise ValueError(
            f"measures must name some of {valid}, or with threshold= those of a "
            f"decision; got {[name for name in names if name not in valid]}."
        )
    return list(dict.fromkeys(names))


def ideal_of(measure: Measure, options: Any) -> float | None:
    """Return a measure's value for a calibrated model, if that is known."""
    ideal = measure.ideal
    return getattr(options, ideal) if isinstance(ideal, str) else ideal
