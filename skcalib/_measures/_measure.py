"""What defines a measure."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from skcalib._inference._influence import Term, mean_term
from skcalib._inference._intervals import Estimate
from skcalib._numerics._averages import weighted_mean

CLASSIFIERS = ("binary", "multiclass")


@dataclass(frozen=True)
class Measure:
    """One row of the table from which metrics, scorers, intervals and reports come.

    ``value`` and ``term`` take checked rows, and then the ``options`` in order. The
    first is the fast path. The second adds each row's influence, from which Student's
    interval and the paired difference follow. ``interval`` replaces that interval
    where it would fail, and takes an ``Assessment``.
    """

    name: str
    label: str
    value: Callable[..., float]
    term: Callable[..., Term] | None = None
    interval: Callable[[Any], Estimate] | None = None
    tasks: tuple[str, ...] = CLASSIFIERS
    options: tuple[str, ...] = ()
    ideal: float | str | None = None  # if calibrated; text names the option with it
    tested: bool = False  # whether a verdict tests it against that ideal
    better: str | None = None  # "lower" makes it a loss, which has a scorer
    # If so, censored rows enter with their pseudo-values; else their weight moves on.
    of_curve: bool = False
    aspect: str | None = None  # of performance: the report's section, if it has one
    meaning: str = ""
    short: str = ""
    decimals: int | None = 3  # at least; None where the target's unit sets the scale
    # Where no function in skcalib.metrics has its name: the short name of that in
    # scikit-learn, or one of ours with the options that it fixes.
    in_sklearn: str | None = None
    variant_of: str | None = None
    fixed: dict[str, Any] = field(default_factory=dict)


def mean_measure(
    name: str,
    label: str,
    per_row: Callable[..., np.ndarray],
    least: float = -math.inf,
    root: bool = False,
    **fields: Any,
) -> Measure:
    """Define the weighted mean of one number for each row, or the root of that."""

    def value(rows: Any, *options: Any) -> float:
        mean = weighted_mean(per_row(rows, *options), rows.weights)
        return math.sqrt(mean) if root else mean

    def term(rows: Any, *options: Any) -> Term:
        mean = mean_term(per_row(rows, *options), rows.weights, least)
        return mean.root() if root else mean

    return Measure(name, label, value, term, **fields)
