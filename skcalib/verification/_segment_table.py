"""The result of ``find_miscalibrated_segments``."""

from dataclasses import InitVar, dataclass
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike

from skcalib._inference._cautions import with_caution
from skcalib._inference._wording import (
    columns,
    count,
    interval_texts,
    p_equals,
    percent,
    points,
    sample,
)
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._feature_codes import Coding
from skcalib._inputs._feature_table import Feature, read_table
from skcalib._inputs._predictions import both_columns
from skcalib._inputs._probabilities import as_scores, check_probabilities

ALL_ROWS = "all rows"
_MOST_UNUSED_NAMED = 5


def judged_scores(y_proba: Any, column: int | None) -> Feature:
    """Return the probabilities of one class, or of the top label if it is None."""
    proba = check_probabilities(as_scores(y_proba, "y_proba"), "y_proba")[0]
    if proba.ndim == 1 and column is None:
        proba = both_columns(proba, 1)
    if proba.ndim == 2:
        proba = proba.max(axis=1) if column is None else proba[:, column]
    return Feature("number", proba)


@dataclass(frozen=True)
class Selector:
    """A rule as data: the codes that meet it, for features and for the prediction."""

    names: tuple[str, ...]  # of all features, for a table without names
    conditions: tuple[tuple[Coding, np.ndarray], ...]
    prediction: tuple[Coding, np.ndarray] | None
    column: int | None
    # A hash of the table that was searched, and which of its predictions meet the rule.
    searched: tuple[str, np.ndarray] | None = None

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"searched": None}  # what is stored holds no rows

    def mask(self, features: Any, y_proba: Any) -> np.ndarray:
        """Tell which rows meet the rule."""
        needed = [coding.name for coding, _ in self.conditions]
        # Without a condition on them, any columns serve to count the rows.
        table = read_table(features, "features", self.names if needed else None, needed)
        met = np.ones(len(next(iter(table.values())).values), bool)
        for coding, held in self.conditions:
            met &= held[coding.encode(table[coding.name])]
        if self.prediction is None:
            return met
        if y_proba is not None:
            coding, held = self.prediction
            scores = judged_scores(y_proba, self.column)
            check_same_length(features=met, y_proba=scores.values)
            return met & held[coding.encode(scores)]
        if self.searched and self.searched[0] == joblib.hash(read_table(features)):
            return met & self.searched[1]
        raise ValueError(
            "This rule names the prediction, so it needs that of each row: call "
            "mask(features, y_proba)."
        )


@dataclass(frozen=True)
class Segment:
    """Rows that a rule selects, and how far the predictions are off in them.

    The rates and intervals come from the rows that did not suggest the rule, about
    half of those that meet it, so the search has not inflated them.

    Attributes
    ----------
    rule : str
        Such as ``"age > 70 and ward is C"``, or ``"all rows"``.
    observed, expected : float
        The share of events, and the mean prediction.
    gap, low, high : float
        Observed minus expected, and its interval. The level holds for all segments
        together.
    pvalue : float
        For the hypothesis of no gap, corrected for the whole search.
    n_rows : int
        All rows of positive weight that meet the rule.
    n_held_out, n_groups, n_events : int
        The rows behind the figures, their groups, and the events seen in them.
    direction : {"too low", "too high"} or None
        How the predictions err, if that is confirmed.

    Examples
    --------
    >>> from skcalib.verification import find_miscalibrated_segments
    >>> y_true = [0, 1] * 300 + [1] * 200
    >>> ward = ["A"] * 300 + ["B"] * 300 + ["C"] * 200
    >>> result = find_miscalibrated_segments(y_true, [0.5] * 800, {"ward": ward})
    >>> result.segments[0].rule, result.segments[0].gap
    ('ward is C', 0.5)
    >>> result.segments[0].mask({"ward": ["A", "C", "new", None]})
    array([False,  True, False, False])
    """

    rule: str
    observed: float
    expected: float
    gap: float
    low: float
    high: float
    pvalue: float
    n_rows: int
    n_held_out: int
    n_groups: int
    n_events: int
    direction: str | None
    # No field, so that it stays out of data frames.
    _selector: InitVar[Any] = None

    def __post_init__(self, _selector: Selector) -> None:
        object.__setattr__(self, "_selector", _selector)

    def mask(self, features: Any, y_proba: ArrayLike | None = None) -> np.ndarray:
        """Tell which rows meet the rule.

        Parameters
        ----------
        features : data frame, dict of columns, or array-like
            Any rows. Columns are found by name, and others are ignored. A level that
            the search never saw meets only a negation, such as "ward is not B".
        y_proba : array-like, default=None
            Their predictions, if the rule names them. Those of the table that was
            searched are remembered, except in a pickle.

        Returns
        -------
        ndarray of bool, of shape (n_samples,)
            True for the rows of the segment.
        """
        return vars(self)["_selector"].mask(features, y_proba)


@dataclass(frozen=True)
class SegmentSearch:
    """The segments in which a model is miscalibrated. Prints as sentences and a table.

    ``pandas.DataFrame(result.segments)`` makes a data frame of it.

    Attributes
    ----------
    segments : tuple of Segment
        Those that were confirmed, in falling order of the least gap that their
        intervals allow. They may overlap, but none merely repeats the others.
    pvalue : float
        For the hypothesis that the model is calibrated for everyone.
    overall : Segment
        All rows together.
    confidence_level : float
        As asked.
    false_alarm_rate : float
        A bound on the chance that a calibrated model has any segment listed.
    unused : dict
        The features that could not be searched, each with the reason.
    caution : str or None
        Why the level is only approximate in this sample, if it is.

    Examples
    --------
    >>> from skcalib.verification import find_miscalibrated_segments
    >>> features = {"age": range(200), "name": [f"N{i}" for i in range(200)]}
    >>> result = find_miscalibrated_segments([0, 1] * 100, [0.5] * 200, features)
    >>> result.segments, result.unused
    ((), {'name': 'each of its values is rare'})
    """

    segments: tuple[Segment, ...]
    pvalue: float
    overall: Segment
    confidence_level: float
    false_alarm_rate: float
    unused: dict[str, str]
    caution: str | None = None

    @property
    def summary(self) -> str:
        """The finding, in sentences."""
        rows = sample(self.overall.n_rows, self.overall.n_groups)
        test = f"({p_equals(self.pvalue)}; {rows})"
        if self.segments:
            worst = self.segments[0]
            ends = sorted((abs(worst.low), abs(worst.high)))
            text = (
                f"The model is not calibrated for everyone {test}. The search confirms "
                f'{count(len(self.segments), "segment")}. In "{worst.rule}" the '
                f"predictions are {worst.direction} by {points(abs(worst.gap))} "
                f"percentage points ({points(ends[0])} to {points(ends[1])}, with "
                f"{percent(self.confidence_level)} confidence for all segments "
                "together)."
            )
        elif self.pvalue < self.false_alarm_rate:
            text = f"The model is miscalibrated {test}, but no segment is confirmed."
        else:
            text = (
                f"No miscalibrated segment is confirmed {test}. That is no proof of "
                "calibration: a small segment or a small gap can go unseen."
            )
        plain = [s for s in self.segments if not vars(s)["_selector"].conditions]
        if plain or (not self.segments and self.pvalue < self.false_alarm_rate):
            text += (
                " An error shows without any feature, so recalibrate the model and "
                "search again."
            )
        for name, reason in list(self.unused.items())[:_MOST_UNUSED_NAMED]:
            text += f' "{name}" was not searched: {reason}.'
        if (more := len(self.unused) - _MOST_UNUSED_NAMED) > 0:
            text += f" Nor were {count(more, 'more feature')}."
        return with_caution(text, self.caution)

    def __str__(self) -> str:
        cells = [["", "rows", "held out", "observed", "expected", "gap", "low", "high"]]
        for one in (*(s for s in self.segments if s.rule != ALL_ROWS), self.overall):
            counts = f"{one.n_rows:,}", f"{one.n_held_out:,}"
            rates = f"{one.observed:.3f}", f"{one.expected:.3f}"
            gap = interval_texts(one.gap, one.low, one.high, 3)
            cells.append([one.rule, *counts, *rates, *gap])
        return f"{self.summary}\n\n{columns(cells)}"
