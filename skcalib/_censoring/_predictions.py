"""Predicted risks of a censored outcome, in the two forms that measures take.

Scores and fits take the rows whose outcome is known, weighted by 1 / G. Curves and
tests take every row, with its pseudo-value in place of its outcome. The two agree on
the risk of any stratum, which is Kaplan and Meier's, or Aalen and Johansen's.
"""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from skcalib._censoring._curve import CensoringCurve
from skcalib._censoring._inflation import variance_inflation
from skcalib._censoring._strata import fit_curve, risk_bands
from skcalib._inputs._arrays import plain
from skcalib._inputs._horizon import HorizonOutcome, had_event, is_censored, was_lost
from skcalib._inputs._options import check_choice
from skcalib._inputs._predictions import (
    Column,
    Predictions,
    PseudoColumn,
    read_predictions,
)
from skcalib._inputs._weights import take_rows

_CLASSES = np.arange(2)
_CLEARLY_REVERSED = -3.5  # standard errors


@dataclass(frozen=True)
class CensoredPredictions:
    """Checked risks beside their follow-up. Rows of weight 0 are gone.

    Any subset estimates G for itself, since censoring often differs between subgroups.
    """

    proba: np.ndarray
    outcome: HorizonOutcome
    ranking: np.ndarray  # whose bands are the strata; compared models share it
    weights: np.ndarray | None = None
    groups: np.ndarray | None = None
    rows: np.ndarray | None = None

    task = kind = "binary"
    classes, positive = _CLASSES, 1

    def __len__(self) -> int:
        return len(self.proba)

    def take(self, rows: Any) -> Self:
        """Return the given rows, by position."""
        return type(self)(
            *(np.ascontiguousarray(self.proba[rows]), self.outcome[rows]),
            np.ascontiguousarray(self.ranking[rows]),
            *(take_rows(self.weights, rows), take_rows(self.groups, rows)),
            rows if self.rows is None else self.rows[rows],
        )

    @cached_property
    def curve(self) -> CensoringCurve:
        """The estimate of G."""
        return fit_curve(self.outcome, self.ranking, self.weights)

    @cached_property
    def censoring_weights(self) -> np.ndarray:
        """One over G for each row whose outcome is known, and 0 for the others."""
        return self.curve.inverse()

    @cached_property
    def known_rows(self) -> np.ndarray:
        """The positions of the rows whose outcome is known."""
        return np.flatnonzero(~was_lost(self.outcome))

    def known(self) -> Predictions:
        """Return the rows whose outcome is known, weighted to stand for all."""
        rows = self.known_rows
        weights = self.censoring_weights[rows]
        if self.weights is not None:
            weights *= self.weights[rows]
        events = had_event(self.outcome)[rows].view(np.uint8)
        kept = rows if self.rows is None else self.rows[rows]
        design = weights, take_rows(self.groups, rows), None, kept
        return Predictions(self.proba[rows], events, _CLASSES, 1, "binary", *design)

    def influence(self, terms: np.ndarray, positions: np.ndarray) -> np.ndarray:
        """Return every row's influence, given those that some have if G is exact."""
        scattered = np.zeros(len(self))
        scattered[positions] = terms
        return self.curve.influence(scattered)

    def judged(self) -> Column:
        """Return the risks beside the infinitesimal jackknife's pseudo-values."""
        return self._pseudo_column

    def columns(self) -> Iterator[Column]:
        """Yield the one column."""
        yield self.judged()

    class_columns = columns

    def column_labels(self) -> np.ndarray:
        """Return the class of the one column."""
        return _CLASSES[1:]

    def numbered(self) -> Self:
        """Return these, whose event is 1 already."""
        return self

    @cached_property
    def _pseudo_column(self) -> PseudoColumn:
        happened = had_event(self.outcome)
        values = self.censoring_weights * happened
        weighted = values if self.weights is None else values * self.weights
        values += self.curve.correction(weighted)
        column = PseudoColumn(self.proba, values, self.weights)
        column.happened = happened.view(np.uint8)
        bands = risk_bands(self.proba, None)
        column.inflation = variance_inflation(column, bands, self.curve)
        return column


Risks = Predictions | CensoredPredictions


def read_risks(
    y_true: Any,
    y_proba: Any,
    sample_weight: Any = None,
    pos_label: Any = None,
    labels: Any = None,
    kind: str = "auto",
    groups: Any = None,
    many_classes: str = "top-label",
) -> Risks:
    """Check the arguments as ``read_predictions`` does, but allow censoring."""
    if not isinstance(y_true, HorizonOutcome):
        given = y_true, y_proba, sample_weight, pos_label, labels
        return read_predictions(*given, kind, groups, many_classes)
    check_event_labels(pos_label, labels, np.shape(y_proba), "y_proba")
    happened = had_event(y_true).view(np.uint8)
    rows = read_predictions(
        happened, y_proba, sample_weight, None, _CLASSES, kind, groups, many_classes
    )
    outcome = y_true if rows.rows is None else y_true[rows.rows]
    risk = rows.class_column(1).scores
    warn_if_survival(risk, rows.codes, "y_proba")
    if not is_censored(outcome):
        return rows
    if rows.kind != "binary":
        raise ValueError(
            f"kind={kind!r} is for labels. A censored outcome is judged by the risk of "
            "its event, so leave kind out."
        )
    return CensoredPredictions(
        risk, outcome, risk, rows.weights, rows.groups, rows.rows
    )


def known(rows: Risks) -> Predictions:
    """Return rows that all have an outcome; if some are censored, by weighting."""
    return rows.known() if isinstance(rows, CensoredPredictions) else rows


def as_target(rows: Risks) -> Any:
    """Return the ``y_true`` that gives these rows again, with the same strata."""
    if not isinstance(rows, CensoredPredictions):
        return rows.codes
    return replace(rows.outcome, strata=rows.curve.strata)


def read_known(
    y_true: Any,
    y_proba: Any,
    sample_weight: Any,
    pos_label: Any,
    labels: Any,
    kind: str,
) -> Predictions:
    """Check the arguments of a score or a fit, which censoring only gives weights."""
    given = y_true, y_proba, sample_weight, pos_label, labels
    if kind not in ("top-label", "marginal") or not is_censored(y_true):
        return known(read_risks(*given, kind))
    return replace(known(read_risks(*given)), kind=kind)


def read_column(
    given: tuple[Any, Any, Any, Any, Any], kind: str, is_curve: bool = False
) -> Column:
    """Check the arguments of a metric of one column: the event's or the top label's."""
    check_choice(kind, "kind", ("auto", "binary", "top-label"))
    return (read_risks if is_curve else read_known)(*given, kind).judged()


def sharing_strata(models: list[Any]) -> list[Any]:
    """Give models of the same censored rows the same strata, by their mean risk."""
    if len(models) < 2 or not isinstance(models[0], CensoredPredictions):
        return models
    if all(np.array_equal(model.ranking, models[0].ranking) for model in models):
        return models
    ranking = np.mean([model.proba for model in models], axis=0, dtype=np.float64)
    return [replace(model, ranking=ranking) for model in models]


def check_event_labels(
    pos_label: Any, labels: Any, shape: tuple[int, ...], name: str
) -> None:
    """Raise unless the predictions are of one event, whose label is 1."""
    if len(shape) == 2 and shape[1] > 2:
        raise ValueError(
            f"{name} has {shape[1]} columns, but an outcome at a horizon has one "
            "event. Pass its risk by that horizon, and choose the event with cause=."
        )
    if plain(pos_label) not in (None, 1) or (
        labels is not None and np.ravel(labels).tolist() != [0, 1]
    ):
        raise ValueError(
            "An outcome at a horizon has the classes [0, 1], of which 1 is the event. "
            "Name no others: cause= in at_horizon chooses the event."
        )


def warn_if_survival(risk: np.ndarray, happened: np.ndarray, name: str) -> None:
    """Warn if the rows with an event clearly got the lower predictions."""
    n_events = int(np.count_nonzero(happened))
    centered = risk - risk.mean(dtype=np.float64)
    variance = centered @ centered / len(risk) * n_events * (1 - n_events / len(risk))
    if variance > 1e-20 and centered @ happened < _CLEARLY_REVERSED * variance**0.5:
        warnings.warn(
            f"{name} is clearly lower in the rows that had the event, so it looks like "
            "a probability of survival. Pass the risk, which is 1 minus that, and "
            "check that the status 0 means censored.",
            stacklevel=4,
        )
