"""A test of calibration that may be looked at after every row."""

import copy
import warnings
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._options import check_count, check_number
from skcalib._kernels._monitor import watch
from skcalib._kernels._threads import process_lock
from skcalib.monitoring._alternatives import ALTERNATIVES, explain
from skcalib.monitoring._batch import Batch, Meaning, read_batch
from skcalib.monitoring._results import Alarm, MonitorHistory
from skcalib.monitoring._tracks import Track

_WINDOWS = 512
_MOST_SUBGROUPS = 10_000


class CalibrationMonitor:
    """Raise an alarm when a model in use is miscalibrated, however often one looks.

    The evidence is a weighted mean of likelihood ratios, over 32 shifts and slopes of
    the logit and over every row at which they may have begun. Under calibration it is
    a supermartingale from 1, so it reaches ``1 / false_alarm_rate`` with at most that
    probability. The level holds for all rows and all subgroups together.

    Memory does not grow with the rows, and the result does not depend on how they are
    cut into batches. A monitor can be pickled between batches. See
    :doc:`/guide/monitoring`.

    Parameters
    ----------
    false_alarm_rate : float, default=0.05
        A bound on the chance of any false alarm within ``planned_rows``.
    planned_rows : int, default=100_000
        The known outcomes over which that chance is spread. Past them the monitor warns
        once and stays as sensitive, and ``false_alarm_bound`` grows with the rows.
    tolerance : float, default=1.1
        An odds ratio. A model whose true odds stay within this factor of its own, in
        every row, counts as calibrated. 1 tolerates nothing.
    pos_label : int, bool or str, default=None
        The class that a single column describes. Among more than two columns, the
        class to watch against the rest; by default that is each row's top label.
    labels : array-like of shape (n_classes,), default=None
        The class of each column. By default they are taken from the first batch, so
        give them if that may lack a class.

    Attributes
    ----------
    alarms : tuple of Alarm
        The first alarm of all rows and of each subgroup that has one, earliest first.
    n_rows : int
        The rows seen so far, including those that were skipped.
    n_unknown : int
        The rows that were skipped because their outcome was missing.
    n_repeated : int
        The other rows whose patient had been seen before.

    Examples
    --------
    >>> import numpy as np
    >>> from scipy.special import expit
    >>> from skcalib.monitoring import CalibrationMonitor
    >>> rng = np.random.default_rng(0)
    >>> logit = rng.normal(-1.5, 1.2, 6000)
    >>> y = rng.random(6000) < expit(logit + 0.7 * (np.arange(6000) >= 4000))
    >>> monitor = CalibrationMonitor().update(y[:4000], expit(logit[:4000]))
    >>> monitor.alarm is None
    True
    >>> alarm = monitor.update(y[4000:], expit(logit[4000:])).alarm
    >>> round(alarm.change_row, -3), alarm.direction
    (4000, 'too low')
    """

    def __init__(
        self,
        *,
        false_alarm_rate: float = 0.05,
        planned_rows: int = 100_000,
        tolerance: float = 1.1,
        pos_label: Any = None,
        labels: ArrayLike | None = None,
    ) -> None:
        self.false_alarm_rate = check_number(false_alarm_rate, "false_alarm_rate", 0, 1)
        self.planned_rows = check_count(planned_rows, "planned_rows")
        self.tolerance = check_number(
            tolerance, "tolerance, an odds ratio,", 1, 1000, closed=True
        )
        self.pos_label = pos_label
        self.labels = labels
        self.alarms: tuple[Alarm, ...] = ()
        self.n_rows = self.n_unknown = self.n_repeated = 0
        self._meaning: Meaning | None = None
        self._features: list[Any] = []
        self._streams: dict[tuple[Any, Any], int] = {(None, None): 0}
        self._tracks: list[Track] = []
        self._peaks = np.zeros((1, _WINDOWS))
        self._window_bits = 0

    @property
    def alarm(self) -> Alarm | None:
        """The first alarm, or None. It stays, whatever the later rows show."""
        return self.alarms[0] if self.alarms else None

    @property
    def evidence(self) -> float:
        """The most evidence that all rows or a subgroup hold now, up to about 1e100."""
        sums = (track.state[:, 0].sum(axis=1).max() for track in self._tracks)
        return float(max(sums, default=0) + max(1 - self._spent, 0))

    @property
    def false_alarm_bound(self) -> float:
        """A bound on the chance of a false alarm up to now."""
        return min(self.false_alarm_rate * max(self._spent, 1), 1.0)

    @property
    def _spent(self) -> float:
        return (self.n_rows - self.n_unknown) / self.planned_rows

    def __repr__(self) -> str:
        return f"<CalibrationMonitor of {self.n_rows:,} rows: " + (
            f"alarm at row {self.alarm.row:,}>" if self.alarm else "no alarm>"
        )

    def __str__(self) -> str:
        quiet = (
            f"No alarm in {self.n_rows:,} rows: the evidence is {self.evidence:.2g}, "
            f"and an alarm takes {1 / self.false_alarm_rate:.3g}."
        )
        lines = list(map(str, self.alarms)) or [quiet]
        if self.n_unknown:
            lines.append(f"Rows without an outcome: {self.n_unknown:,}.")
        if self.n_repeated:
            lines.append(f"Rows of a patient seen before: {self.n_repeated:,}.")
        return "\n".join(lines + [self._past_plan()] * (self._spent > 1))

    def __getstate__(self) -> dict[str, Any]:
        # Batches change the state in place, so no copy may share it.
        with process_lock("monitor"):
            return copy.deepcopy(vars(self))

    def update(
        self,
        y_true: ArrayLike,
        y_proba: ArrayLike,
        *,
        subgroups: Any = None,
        groups: ArrayLike | None = None,
    ) -> Self:
        """Add the next rows, oldest first. A batch that is refused changes nothing.

        Neither the order of the rows nor which outcomes are known may depend on the
        outcomes. Give ``subgroups`` and ``groups`` to all batches or to none.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The observed labels. A row with NaN or None is skipped and counted; pass it
            again once its outcome is known.
        y_proba : array-like of shape (n_samples,) or (n_samples, n_classes)
            The predicted probabilities: of the positive class, or of every class.
        subgroups : array-like of shape (n_samples,), data frame or dict, default=None
            Categories, such as the site, each of which is also watched on its own. New
            ones may appear at any time. Cut numbers into bands first.
        groups : array-like of shape (n_samples,), default=None
            Each row's patient, named alike in all batches. Only first rows count, as
            later ones may repeat them. Up to 50,000 names are kept, also in a pickle.

        Returns
        -------
        self : object
            This monitor.
        """
        if np.shape(y_true)[:1] == (0,) == np.shape(y_proba)[:1]:
            return self
        with process_lock("monitor"):
            options = self.pos_label, self.labels, self._meaning
            batch = read_batch(y_true, y_proba, subgroups, groups, *options)
            was_planned = self._spent <= 1
            streams = self._streams_of(batch) if len(batch.rows) else None
            self._widen_windows(self.n_rows + batch.n_rows)
            if streams is not None:
                self._add(batch, streams)
            self._meaning = batch.meaning
            self.n_rows += batch.n_rows
            self.n_unknown += batch.n_rows - len(batch.rows)
        if was_planned and self._spent > 1:
            warnings.warn(self._past_plan(), stacklevel=2)
        return self

    def history(self) -> MonitorHistory:
        """Return the evidence over time, which a ``MonitorDisplay`` draws.

        Returns
        -------
        MonitorHistory
            That of all rows, and of each subgroup.
        """
        width = 1 << self._window_bits
        rows = np.minimum(np.arange(0, self.n_rows, width) + width, self.n_rows) - 1
        peaks = self._peaks[:, : len(rows)]
        lines = np.where(peaks > 0, peaks, np.nan)
        highest = peaks.max(axis=1, initial=0)
        named = list(self._streams.items())[1:]
        named.sort(key=lambda entry: (-highest[entry[1]], str(entry[0])))
        subgroups = {key: lines[at] for key, at in named}
        threshold = 1 / self.false_alarm_rate
        return MonitorHistory(rows, lines[0], subgroups, threshold, self.alarm)

    def _past_plan(self) -> str:
        return (
            f"The monitor is past its planned_rows={self.planned_rows:,}. It stays as "
            f"sensitive, but each further {self.planned_rows:,} rows add "
            f"{self.false_alarm_rate:g} to the bound on the chance of a false alarm, "
            f"which is now {self.false_alarm_bound:.3g}."
        )

    def _streams_of(self, batch: Batch) -> np.ndarray:
        """Return each row's streams, and make room for those that are new."""
        features, grouped = batch.features, batch.patients is not None
        if len(features) == len(self._features) == 1:  # one column needs no name
            features = dict(zip(self._features, features.values(), strict=True))
        names = self._features if self._tracks else list(features)
        was_grouped = len(self._tracks) == 2 if self._tracks else grouped
        if set(features) != set(names) or grouped != was_grouped:
            raise ValueError(
                "This batch does not have the subgroups and groups of the earlier "
                f"ones, which had {len(names)} column(s) of subgroups"
                f"{f', {names},' * (len(names) > 1)} and "
                f"{'no ' * (not was_grouped)}groups. Give every batch the same."
            )
        numbers = dict(self._streams)
        streams = np.zeros((len(batch.rows), 1 + len(names)), np.intc)
        for column, name in enumerate(names, start=1):
            levels, codes = features[name]
            own = np.zeros(len(levels), np.intc)
            for code in np.flatnonzero(np.bincount(codes)):
                level = levels.item(code)
                key = name, "(missing)" if level is None else level
                own[code] = numbers.setdefault(key, len(numbers))
            streams[:, column] = own[codes]
        if len(numbers) > _MOST_SUBGROUPS + 1:
            raise ValueError(
                f"The batches have more than {_MOST_SUBGROUPS:,} subgroups. Cut "
                "numbers into bands; patients belong in groups."
            )
        self._features, self._streams = names, numbers
        self._tracks = self._tracks or [Track(), Track(renews=True)][: 1 + grouped]
        self._peaks = _grown(self._peaks, len(numbers))
        for track in self._tracks:
            track.state = _grown(track.state, len(numbers))
        return streams

    def _widen_windows(self, n_rows: int) -> None:
        while n_rows > _WINDOWS << self._window_bits:
            merged = np.maximum(self._peaks[:, ::2], self._peaks[:, 1::2])
            self._peaks = np.hstack([merged, np.zeros_like(merged)])
            self._window_bits += 1

    def _add(self, batch: Batch, streams: np.ndarray) -> None:
        clock = self.n_rows - self.n_unknown + np.arange(1, len(batch.rows) + 1)
        columns = batch.proba, batch.events, self.n_rows + batch.rows, clock, streams
        if batch.patients is None:
            found = self._watch(self._tracks[0], *columns)
        else:
            found = []
            self.n_repeated += len(batch.rows)
            for track in self._tracks:
                for first in track.stretches(batch.patients):
                    found += self._watch(track, *(column[first] for column in columns))
                    self.n_repeated -= 0 if track.renews else len(first)
        # Both tracks may find the same subgroup.
        earliest = {(alarm.feature, alarm.subgroup): alarm for alarm in self.alarms}
        for alarm in sorted(found, key=lambda alarm: alarm.row):
            earliest.setdefault((alarm.feature, alarm.subgroup), alarm)
        self.alarms = tuple(earliest.values())

    def _watch(
        self,
        track: Track,
        proba: np.ndarray,
        events: np.ndarray,
        rows: np.ndarray,
        clock: np.ndarray,
        streams: np.ndarray,
    ) -> list[Alarm]:
        """Add rows that count to a track, and return their alarms."""
        # A row's stake is the prior weight of a change that starts there: that of the
        # rows since the last that counted. The stream of all rows gets half of it, and
        # the row's own subgroups the rest, however many may appear.
        stakes = np.diff(clock, prepend=track.clock) / self.planned_rows
        unspent = np.maximum(1 - clock / self.planned_rows, 0)
        track.clock = int(clock.max(initial=track.clock))
        n_features = len(self._features)
        shares = np.array([n_features or 1] + [1] * n_features) / (2 * n_features or 1)
        if len(self._tracks) == 2:
            # In the union bound, a stretch may not count the others' unspent weight.
            shares *= (1 - self.false_alarm_rate) / 2
        limits = np.full(len(self._streams), 1 / self.false_alarm_rate)
        limits[[self._streams[a.feature, a.subgroup] for a in self.alarms]] = np.inf
        columns = proba, events, rows, stakes, unspent, streams
        alarms: list[Alarm] = []
        fixed = shares, ALTERNATIVES, self.tolerance, track.state, limits, self._peaks
        at = 0
        while True:
            arguments: Any = *(c[at:] for c in columns), *fixed, self._window_bits
            at += watch(*arguments)
            if at == len(rows):
                return alarms
            own, names = streams[at], list(self._streams)
            # The margin is for the kernel's order of summation.
            evidence = (track.state[own, 0].sum(axis=1) + unspent[at]) * (1 + 1e-12)
            order = np.argsort(-evidence, kind="stable")
            for stream in own[order][(evidence >= limits[own])[order]]:
                feature, subgroup = names[stream]
                alarm = explain(track.state[stream], int(rows[at]))
                alarms.append(replace(alarm, subgroup=subgroup, feature=feature))
                limits[stream] = np.inf
            at += 1


def _grown(array: np.ndarray, length: int) -> np.ndarray:
    """Return a writeable array of so many streams, with zeros for the new ones."""
    if len(array) == length and array.flags.writeable:
        return array
    return np.concatenate([array, np.zeros((length - len(array), *array.shape[1:]))])
