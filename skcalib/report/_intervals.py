"""From an estimate and its rows' influences to an interval, or to a reason for none."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from skcalib._numerics._influence import Noise, Term, term_bounds
from skcalib.report._summary import Estimate, Settings
from skcalib.verification._design import (
    count_patients,
    n_phantoms,
    plain_design,
    rate_bounds,
)
from skcalib.verification._gaps import BinnedResiduals

LEAST_UNITS, LEAST_EVENTS, ROWS_PER_BIN = 10, 3, 10
NO_VARIATION = "No interval: these rows show no variation to base one on."
TOO_LARGE = "Undefined: the computation leaves the range of floating-point numbers."

Bounds = Callable[[float], tuple[float, float]]
Recipe = Callable[[], Term]


class UndefinedError(Exception):
    """These rows give a measure no value. The message is a sentence for the reader."""


def or_reason(compute: Callable[..., Estimate], *arguments: Any) -> Estimate:
    """Return an estimate, or in its place why there is none."""
    try:
        found = compute(*arguments)
    except UndefinedError as error:
        return Estimate(reason=str(error))
    return found if math.isfinite(found.value or 0) else Estimate(reason=TOO_LARGE)


@dataclass(frozen=True)
class Design:
    """How some rows were sampled, and whether they are enough for an interval."""

    weights: np.ndarray | None
    groups: np.ndarray | None
    n_units: int
    tail: float
    strict_tail: float
    obstacle: str | None = None

    @classmethod
    def of(cls, rows: Any, settings: Settings) -> Self:
        """Describe rows whose groups have no gaps."""
        n_units, obstacle = count_patients(rows.groups, len(rows.rows)), None
        if n_units < LEAST_UNITS:
            units = "rows" if rows.groups is None else "groups"
            obstacle = f"No interval: one needs at least {LEAST_UNITS} {units}."
        tails = settings.tail, settings.strict_tail
        return cls(rows.weights, rows.groups, n_units, *tails, obstacle)

    def n_rarer(self, events: np.ndarray) -> int:
        """Count the independent units that have the rarer outcome."""
        if self.groups is None:
            return int(min(np.count_nonzero(side) for side in (events, 1 - events)))
        sides = (np.bincount(self.groups, side) for side in (events, 1 - events))
        return int(min(map(np.count_nonzero, sides)))

    def needing_both(self, events: np.ndarray) -> Self:
        """Withhold intervals if one outcome is too rare to show its variance."""
        if self.obstacle or self.n_rarer(events) >= LEAST_EVENTS:
            return self
        units = "rows" if self.groups is None else "groups"
        obstacle = f"No interval: one needs {LEAST_EVENTS} {units} with each outcome."
        return replace(self, obstacle=obstacle)

    def estimate(
        self, value: float, bounds: Bounds, ideal: float | None = None
    ) -> Estimate:
        """Return a value between its bounds, and how firmly they exclude the ideal."""
        low, high = bounds(self.tail)
        if not math.isfinite(low + high):
            return Estimate(value, reason="No interval: its ends are too far apart.")
        firm = False
        if ideal is not None and not low <= ideal <= high:
            lowest, highest = bounds(self.strict_tail)
            firm = not lowest <= ideal <= highest
        low, high = float(min(low, value)), float(max(high, value))
        return Estimate(value, low, high, firm=firm)

    def noise(self, term: Term) -> Noise:
        """Return the cluster-robust noise of an estimate."""
        return Noise.of(term.influence, self.groups)

    def interval(
        self, term: Term, ideal: float | None = None, noise: Noise | None = None
    ) -> Estimate:
        """Return an estimate with Student's interval."""
        if not math.isfinite(term.value):
            return Estimate(reason=TOO_LARGE)
        if self.obstacle:
            return Estimate(term.value, reason=self.obstacle)
        found = noise or self.noise(term)
        if found.error <= 1e-13 * abs(term.value):
            return Estimate(term.value, reason=NO_VARIATION)

        def bounds(tail: float) -> tuple[float, float]:
            return term_bounds(term, found.margin(tail))

        return self.estimate(term.value, bounds, ideal)

    def of_recipe(self, recipe: Recipe, ideal: float | None = None) -> Estimate:
        """Compute an estimate and its interval, or say why there is none."""
        return or_reason(lambda: self.interval(recipe(), ideal))

    def share_bounds(self, marks: np.ndarray) -> tuple[float, Bounds]:
        """Return the share of marked rows, and Clopper and Pearson's bounds for it."""
        index = np.zeros(len(marks), np.intp)
        pooled = BinnedResiduals(marks.astype(float), index, self.weights, self.groups)
        share = pooled.mean.clip(0, 1)

        def bounds(tail: float) -> tuple[float, float]:
            size = pooled.effective_size(n_phantoms(tail))
            (low,), (high,) = rate_bounds(share, size, tail)
            return float(low), float(high)

        return float(share[0]), bounds

    def share(self, marks: np.ndarray, ideal: float | None = None) -> Estimate:
        """Return the share of marked rows, with its interval."""
        return self.estimate(*self.share_bounds(marks), ideal)

    def share_among(self, marks: np.ndarray, among: np.ndarray, none: str) -> Estimate:
        """Return the share of marked rows among some, or ``none`` as the reason."""
        if not among.any():
            return Estimate(reason=none)
        weights, groups = plain_design(
            *(None if a is None else a[among] for a in (self.weights, self.groups))
        )
        return replace(self, weights=weights, groups=groups).share(marks[among])
