"""The report on risks by a horizon, where rows may be lost or have competing events."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skcalib._censoring._description import FollowUp, heavy_weight
from skcalib._censoring._predictions import (
    CensoredPredictions,
    check_event_labels,
    sharing_strata,
    warn_if_survival,
)
from skcalib._inference._wording import count
from skcalib._inputs._horizon import HorizonOutcome, had_event, is_censored
from skcalib.report._analysis._cohort import CohortReader, Models
from skcalib.report._outcomes._binary import Binary, BinaryWriter
from skcalib.report._outcomes._classifier import read_classifiers
from skcalib.report._render._cells import Cell, Table, number_cell
from skcalib.report._render._phrases import label_text, share
from skcalib.report._summary import Study, Summary

_COUNTS = {
    "n_events": "Events",
    "n_competing": "Competing events",
    "n_censored": "Censored",
    "n_event_free": "Event-free",
}


def seen_events(y: HorizonOutcome) -> np.ndarray:
    """Return the labels for a ``CohortReader``. A file's rows may lack a time."""
    return np.where(np.isnan(y.time), np.nan, had_event(y))


def read_censored(
    y: HorizonOutcome, reader: CohortReader, y_proba: Any, pos_label: Any, labels: Any
) -> Models:
    """Read one model's risks, or a dict of them, beside the follow-up."""
    for values in y_proba.values() if isinstance(y_proba, Mapping) else [y_proba]:
        check_event_labels(pos_label, labels, np.shape(values), "y_proba")
    models, followed = read_classifiers(reader, y_proba, None, [0, 1]), {}
    for name, (rows, *_) in models.entries.items():
        if rows is not None:
            warn_if_survival(rows.proba, rows.codes, "y_proba")
            design = rows.weights, rows.groups, rows.rows
            followed[name] = CensoredPredictions(
                rows.proba, y[rows.rows], rows.proba, *design
            )
    every: list[Any] = list(followed.values())
    if all(np.array_equal(rows.rows, every[0].rows) for rows in every):
        every = sharing_strata(every)
    for name, rows in zip(followed, every, strict=True):
        entry = models.entries[name]
        entry = entry._replace(follow_up=FollowUp.of(rows))
        models.entries[name] = entry._replace(rows=rows) if is_censored(y) else entry
    return models._replace(horizon=y.horizon)


class CensoredWriter(BinaryWriter):
    """Judges risks by a horizon."""

    rates = "the observed risk by the horizon was {}, against {} predicted"
    consequence = "In 1,000 rows, {} events are predicted by the horizon and {} occur."
    outcomes = ("known to be without the event", "with the event")
    if_reversed = ". They look like probabilities of survival: pass the risks"

    @property
    def follow_up(self) -> FollowUp:
        """The model's own, which it has if it has rows."""
        assert self.model.follow_up is not None
        return self.model.follow_up

    def n_rarer(self) -> int:
        own = self.follow_up
        return min(own.n_events, own.n_competing + own.n_event_free)

    def cautions(self) -> list[str]:
        found, own = super().cautions(), self.follow_up
        if lost := own.n_censored:
            found.append(
                f"{count(lost, 'row')} ({share(lost / self.counts.n)}) ended before "
                f"the horizon without an outcome. The results assume that{_within(own)}"
                " such rows had the same risk as those that were followed further."
            )
        if own.largest_weight > heavy_weight(own.n_event_free):
            found.append(
                f"Few rows reach the horizon: one stands for as many as "
                f"{own.largest_weight:,.1f}. Intervals may be too narrow, so consider "
                "an earlier horizon."
            )
        return found


class Censored(Binary):
    """An event that happens by a horizon or does not, if that is known."""

    writer = CensoredWriter
    axes = (
        "Observed risk by the horizon, allowing for censoring, against predicted risk"
    )

    def paired(self, models: list[Any]) -> list[Any]:
        return sharing_strata(models)

    def subtitle(self, study: Study, outcome: str) -> str:
        event = "the event" if study.outcome is None else outcome
        return f"Predicted risks of {event} by the horizon {_time(study.horizon)}"

    def data_tables(self, summary: Summary) -> list[Table]:
        caption = (
            f"Follow-up, and status at the horizon {_time(summary.study.horizon)}, in "
            "the data's unit of time. The median is by the reverse Kaplan-Meier "
            "method. Weights are inverse probabilities of remaining uncensored."
        )
        header = (
            "Model",
            "Median follow-up",
            "Longest",
            *_COUNTS.values(),
            "Largest weight",
        )
        table = Table("follow_up", caption, list(map(Cell, header)))
        for model in summary.models:
            if own := model.follow_up:
                cells = [number_cell(t, _time(t)) for t in (own.median, own.longest)]
                cells += [number_cell(getattr(own, key)) for key in _COUNTS]
                weight = number_cell(own.largest_weight, f"{own.largest_weight:,.2f}")
                table.add(label_text(model.name), [*cells, weight])
        return [table] if table.rows else []

    def methods(self, summary: Summary) -> list[str]:
        every = [model.follow_up for model in summary.models if model.follow_up]
        horizon = _time(summary.study.horizon)
        anew = ", and anew in each subgroup" * any(m.subgroups for m in summary.models)
        found = [f"The outcome was the event at or before time {horizon}."]
        if any(own.n_competing for own in every):
            found.append(
                "Competing events counted as no event, so that risks are cumulative "
                "incidences."
            )
        if any(own.n_censored for own in every):
            found.append(
                "Censoring was assumed to be independent of the outcome"
                f"{_within(every[0])}, and its Kaplan-Meier curve was estimated "
                f"{'in each' if every[0].n_strata > 1 else 'from all rows'}"
                f"{anew}. "
                "Scores, the AUC, the intercept, the slope and net benefit used "
                "inverse probability of censoring weights. Observed risks, calibration "
                "curves and tests used infinitesimal jackknife pseudo-values. All "
                "variances came from influence functions that allow for the estimation "
                "of the weights."
            )
        return found + super().methods(summary)

    def line_intervals(self, summary: Summary) -> str:
        if any(m.follow_up and m.follow_up.n_censored for m in summary.models):
            return "Wald intervals with a sandwich variance for the slope and intercept"
        return super().line_intervals(summary)


def _time(time: float | None) -> str:
    return "not reached" if time is None else f"{time:,.6g}"


def _within(own: FollowUp) -> str:
    if own.n_strata == 1:
        return ""
    kind = "given strata" if own.strata_given else "bands of predicted risk"
    return f" within each of {own.n_strata} {kind}"
