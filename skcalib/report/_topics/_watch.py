"""A model's past rows, replayed by date through the monitor."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from skcalib._censoring._predictions import CensoredPredictions
from skcalib._measures._subgroups import alarm_level, repeating_the_labels
from skcalib.monitoring import CalibrationMonitor, MonitorHistory
from skcalib.plot import MonitorDisplay
from skcalib.report._analysis._cohort import Cohort, features_of
from skcalib.report._summary import Settings

TOLERANCE = 1.1


class Watch(NamedTuple):
    """The monitor's history, and the dates of only those rows that it names."""

    history: MonitorHistory
    rows: np.ndarray
    days: np.ndarray

    def day(self, row: Any) -> Any:
        """Return the date of a row."""
        return self.days[self.rows.searchsorted(row)]

    def draw(self, ax: Any) -> MonitorDisplay:
        """Draw the chart."""
        dates = self.day(np.arange(self.rows[-1] + 1))
        return MonitorDisplay(self.history, dates=dates).plot(ax, n_subgroups=1)


def watch(
    rows: Any, days: np.ndarray, cohort: Cohort, settings: Settings
) -> Watch | str:
    """Replay the rows that have a date, or say why the monitor cannot."""
    if isinstance(rows, CensoredPredictions):
        return "some rows are censored"
    if rows.weights is not None:
        return "the rows have weights"
    days = days[rows.rows]
    # A file that is sorted by its outcome would look like a change within each day.
    mixed = np.lexsort((rows.codes, rows.proba))
    mixed = np.random.default_rng(0).permutation(mixed[~np.isnat(days[mixed])])
    if not len(order := mixed[days[mixed].argsort(kind="stable")]):
        return "no row has a date"
    rows, days = rows.take(order), days[order]
    # A subgroup's own line would show its few rows in each window.
    features = {} if settings.min_cell else features_of(rows, cohort.features)
    unfair = repeating_the_labels(rows, features)
    subgroups = {k: f.levels[f.codes] for k, f in features.items() if k not in unfair}
    monitor = CalibrationMonitor(
        false_alarm_rate=alarm_level(settings.confidence_level),
        planned_rows=len(rows),
        tolerance=TOLERANCE,
        labels=rows.classes,
    )
    monitor.update(
        rows.codes, rows.proba, subgroups=subgroups or None, groups=rows.groups
    )
    history = monitor.history()
    if settings.min_cell:
        firsts = np.arange(len(rows))
        if rows.groups is not None:
            firsts = np.sort(np.unique(rows.groups, return_index=True)[1])
        if len(firsts) < settings.min_cell:
            return "too few rows have a date"
        history = _coarse(history, firsts, settings.min_cell)
    alarm = [history.alarm.change_row, history.alarm.row] if history.alarm else []
    named = np.unique([*history.rows, *alarm])
    return Watch(history, named, days[named])


def _coarse(history: MonitorHistory, firsts: np.ndarray, least: int) -> MonitorHistory:
    """Join windows until each has enough new patients, and round the alarm to one."""
    n_seen, ends, so_far = firsts.searchsorted(history.rows, side="right"), [], 0
    for window, n in enumerate(n_seen):
        if min(n - so_far, len(firsts) - n) >= least:
            ends.append(window)
            so_far = n
    starts = np.array([0, *(end + 1 for end in ends)])
    rows, alarm = history.rows[[*ends, -1]], history.alarm
    if alarm:
        first, last = rows.searchsorted([alarm.change_row, alarm.row])
        since = int(rows[first] + (rows[first - 1] + 1 if first else 0)) // 2
        alarm = replace(alarm, row=int(rows[last]), change_row=since)
        alarm = replace(alarm, observed=0, expected=np.nan)
    overall = np.fmax.reduceat(history.overall, starts)
    return replace(history, rows=rows, overall=overall, alarm=alarm)
