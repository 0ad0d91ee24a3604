"""From a model's rows to any measure's estimate, interval and paired difference."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from skcalib._censoring._predictions import CensoredPredictions
from skcalib._inference._censored_design import CensoredDesign, PseudoValueDesign
from skcalib._inference._design import read_tail, with_plain_design
from skcalib._inference._influence import Term
from skcalib._inference._intervals import TOO_LARGE, Design, Estimate, UndefinedError
from skcalib._inputs._horizon import had_event
from skcalib._inputs._predictions import Predictions
from skcalib._measures._line_fit import ONE_OUTCOME
from skcalib._measures._measure import Measure
from skcalib._measures._table import MEASURES, ideal_of, measures_of

_NO_INTERVAL = "No interval: noise biases this measure. Use calibration_error."
_UNPAIRED = "The interval joins those of both models, so it is wider than a paired one."


class Assessment:
    """One model's checked rows, with the level and the options that measures take.

    A measure that the rows do not allow has the reason in its place.
    """

    def __init__(
        self,
        rows: Any,
        confidence_level: float = 0.9,
        n_bins: int = 15,
        interval_level: float = 0.9,
        threshold: float | None = None,
    ) -> None:
        self.rows, self.confidence_level = with_plain_design(rows), confidence_level
        self.n_bins, self.threshold = n_bins, threshold
        self.interval_level = interval_level
        n_tests = max(sum(measure.tested for measure in measures_of(rows.task)), 1)
        self.design = Design.of(self.rows, read_tail(confidence_level), n_tests)
        self._design_for_any_events = self.design
        if isinstance(rows, Predictions):
            self.rows = self.rows.numbered()
            self.design = self.design.needing_both(self.rows.judged().events)
        elif isinstance(rows, CensoredPredictions):
            design = self.design.needing_both(had_event(rows.outcome))
            self.design = PseudoValueDesign(**vars(design), followed=self.rows)
        self._estimates: dict[str, Estimate] = {}
        self._shared: dict[Callable[..., Any], Any] = {}

    def of(self, rows: Any, level: float | None = None) -> "Assessment":
        """Assess other rows in the same way, or at another confidence level."""
        options = self.n_bins, self.interval_level, self.threshold
        return Assessment(rows, level or self.confidence_level, *options)

    def shared(self, compute: Callable[["Assessment"], Any]) -> Any:
        """Compute once what several measures need."""
        if compute not in self._shared:
            self._shared[compute] = compute(self)
        return self._shared[compute]

    def known(self) -> "Assessment":
        """Assess the rows of known outcome, under weights that allow for the others."""
        is_censored = isinstance(self.rows, CensoredPredictions)
        return self.shared(Assessment._weighted) if is_censored else self

    def _weighted(self) -> "Assessment":
        rows = self.rows
        found = self.of(rows.known())
        found.design = CensoredDesign(
            **vars(found.design), followed=rows, positions=rows.known_rows
        )
        return found

    def value(self, name: str) -> float:
        """Return a measure by its fast path."""
        measure = MEASURES[name]
        return measure.value(self._for(measure).rows, *self._options_of(measure))

    def term(self, name: str) -> Term:
        """Return a measure with each row's influence on it."""
        measure = MEASURES[name]
        assert measure.term is not None
        return measure.term(self._for(measure).rows, *self._options_of(measure))

    def estimate(self, name: str) -> Estimate:
        """Return a measure with its interval."""
        if name not in self._estimates:
            self._estimates[name] = _or_reason(self._estimate, MEASURES[name])
        return self._estimates[name]

    def minus(
        self, other: "Assessment", name: str, models: tuple[Any, Any]
    ) -> Estimate:
        """Return the difference from another model on the same rows."""
        return _or_reason(self._difference, other, name, models)

    def _for(self, measure: Measure) -> "Assessment":
        return self if measure.of_curve else self.known()

    def _options_of(self, measure: Measure) -> list[Any]:
        return [getattr(self, option) for option in measure.options]

    def _estimate(self, measure: Measure) -> Estimate:
        if measure.interval:
            return measure.interval(self._for(measure))
        if measure.term:
            ideal = ideal_of(measure, self)
            return self._for(measure).design.interval(self.term(measure.name), ideal)
        return Estimate(self.value(measure.name), reason=_NO_INTERVAL)

    def _difference(self, other: "Assessment", name: str, models: tuple) -> Estimate:
        is_paired, found = MEASURES[name].term is not None, []
        for side, model in zip((self, other), models, strict=True):
            try:
                found.append(side.term(name) if is_paired else side._widened(name))
            except UndefinedError as error:
                if error.reason == ONE_OUTCOME:  # which is no fault of either model
                    raise
                state, cause = error.reason.split(":", 1)
                raise UndefinedError(f"{state} for “{model}”:{cause}") from None
        own, theirs = found
        if not is_paired:
            return _unpaired(own, theirs)
        # Of many classes, each model has events of its own: the rows it gets right.
        is_binary = self.rows.task == "binary"
        side = self._for(MEASURES[name])
        design = side.design if is_binary else side._design_for_any_events
        return design.interval(own.minus(theirs))

    def _widened(self, name: str) -> Any:
        """Return an interval whose ends miss half as often, as two are to be joined."""
        return self.of(self.rows, 1 - self.design.tail)._estimate(MEASURES[name])


def _unpaired(own: Any, theirs: Any) -> Estimate:
    if own.value is None or theirs.value is None:
        return Estimate(reason=own.reason if own.value is None else theirs.reason)
    found = Estimate(own.value - theirs.value, reason=own.reason or theirs.reason)
    if own.low is None or theirs.low is None:
        return found
    low, high = own.low - theirs.high, own.high - theirs.low
    return replace(found, low=low, high=high, note=_UNPAIRED)


def _or_reason(compute: Callable[..., Estimate], *arguments: Any) -> Estimate:
    try:
        # An overflow ends as a reason in its measure's place, not as a warning.
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            found = compute(*arguments)
    except UndefinedError as error:
        return Estimate(reason=error.reason)
    return found if math.isfinite(found.value or 0) else Estimate(reason=TOO_LARGE)
