"""What a monitor says."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Alarm:
    """Proof that a model is miscalibrated, with an estimate of since when and how.

    Rows are numbered from 0 across all batches, including those that were skipped.

    Attributes
    ----------
    row : int
        The row whose outcome raised the alarm.
    change_row : int
        The likeliest first row of the change.
    direction : {"too low", "too high", "too extreme", "too moderate"}
        What the predicted risks have become. The last two are said only where a new
        slope explains the outcomes clearly better than a shift.
    observed : int
        The events in the subgroup's counted rows from ``change_row`` to ``row``.
    expected : float
        The sum of their predictions. These rows were picked for their gap, so it tends
        to overstate the change.
    subgroup : object
        The subgroup, or None for all rows. Missing values form ``"(missing)"``.
    feature : object
        The name of its column in ``subgroups``, if that has one.

    Examples
    --------
    >>> from skcalib.monitoring import CalibrationMonitor
    >>> alarm = CalibrationMonitor().update([0, 1] * 50, [0.05] * 100).alarm
    >>> alarm.change_row, alarm.direction
    (1, 'too low')
    """

    row: int
    change_row: int
    direction: str
    observed: int
    expected: float
    subgroup: Any = None
    feature: Any = None

    def __str__(self) -> str:
        name = "subgroup" if self.feature is None else f"{self.feature} ="
        where = "" if self.subgroup is None else f" in {name} {self.subgroup!r}"
        return (
            f"Alarm at row {self.row:,}: the risks{where} have been {self.direction} "
            f"since about row {self.change_row:,} ({self.observed:,} events, "
            f"{self.expected:,.1f} expected)."
        )


@dataclass(frozen=True, eq=False)
class MonitorHistory:
    """A monitor's evidence over time, in at most 512 windows of equally many rows.

    Attributes
    ----------
    rows : ndarray of shape (n_windows,)
        The last row of each window.
    overall : ndarray of shape (n_windows,)
        The most evidence from all rows in each window, or NaN if none counted.
    subgroups : dict
        The same for each pair ``(feature, subgroup)``, the highest first.
    threshold : float
        The evidence that raises an alarm.
    alarm : Alarm or None
        The first alarm.

    Examples
    --------
    >>> from skcalib.monitoring import CalibrationMonitor
    >>> CalibrationMonitor().update([0, 1, 0], [0.2, 0.7, 0.4]).history().rows
    array([0, 1, 2])
    """

    rows: np.ndarray
    overall: np.ndarray
    subgroups: dict[tuple[Any, Any], np.ndarray]
    threshold: float
    alarm: Alarm | None
