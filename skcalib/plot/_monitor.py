"""A monitor's evidence of miscalibration over time."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._arrays import as_array, first_row
from skcalib._inputs._dates import read_times
from skcalib._inputs._options import check_count
from skcalib.monitoring import CalibrationMonitor, MonitorHistory
from skcalib.plot._base import Display, take_options
from skcalib.plot._canvas import (
    GREY,
    INK,
    draw_key,
    draw_legend,
    draw_rule,
    draw_series,
    label_axes,
)

# The axis ends this far above the threshold, so that a steep rise does not squash it.
_HEADROOM = 1e3


class MonitorDisplay(Display):
    """The evidence that a model in use is miscalibrated, row by row or by date.

    It starts at 1, and an alarm is raised where a line first reaches the threshold. The
    shade runs from the likeliest start of the change to that alarm. Each point is the
    highest in one of at most 512 windows of rows.

    Parameters
    ----------
    monitor : CalibrationMonitor or MonitorHistory
        A :class:`~skcalib.monitoring.CalibrationMonitor`, or its ``history()``.
    dates : array-like of shape (n_rows,), default=None
        The date or time of each row that it has seen. By default rows are counted.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        That of all rows, and then those of the subgroups that are named.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> import numpy as np
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import MonitorDisplay
    >>> days = np.datetime64("2024-01-01") + np.arange(100)
    >>> display = MonitorDisplay.from_predictions(
    ...     [0, 1] * 50, [0.05] * 100, dates=days, ax=Figure().add_subplot()
    ... )
    >>> display.monitor.alarm.direction
    'too low'
    """

    def __init__(
        self,
        monitor: CalibrationMonitor | MonitorHistory,
        *,
        dates: ArrayLike | None = None,
    ) -> None:
        self.monitor = monitor
        self.dates = dates

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_proba: ArrayLike,
        *,
        dates: ArrayLike | None = None,
        subgroups: Any = None,
        groups: ArrayLike | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Run a monitor over past rows, oldest first, and draw its evidence.

        Parameters
        ----------
        y_true, y_proba, subgroups, groups : array-like
            As in :meth:`~skcalib.monitoring.CalibrationMonitor.update`.
        dates : array-like of shape (n_samples,), default=None
            The rows' dates or times, which must not decrease.
        ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :class:`~skcalib.monitoring.CalibrationMonitor`, whose
            ``planned_rows`` is by default the number of rows, and of :meth:`plot`.

        Returns
        -------
        MonitorDisplay
            The Display, drawn.
        """
        options = {"planned_rows": len(as_array(y_true, "y_true"))}
        options |= take_options(CalibrationMonitor, kwargs)
        monitor = CalibrationMonitor(**options)
        monitor.update(y_true, y_proba, subgroups=subgroups, groups=groups)
        return cls(monitor, dates=dates).plot(ax, **kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        n_subgroups: int = 3,
        legend: bool | str = True,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the evidence.

        Parameters
        ----------
        ax : as in RiskCoverageDisplay.plot
        n_subgroups : int, default=3
            How many subgroups get a line: that of the alarm, then those with the most
            evidence. The highest of the others is drawn in grey.
        legend : as in RiskCoverageDisplay.plot
        **line_kwargs : dict
            Properties of the lines.

        Returns
        -------
        MonitorDisplay
            The Display, drawn.
        """
        check_count(n_subgroups, "n_subgroups", minimum=0)
        history = _history_of(self.monitor)
        alarm, rows = history.alarm, history.rows
        dates = _read_dates(self.dates, int(rows[-1]) + 1)
        x = rows if dates is None else dates[rows]
        ax = self._start(ax, (6.8, 4.0))

        alarmed = alarm and (alarm.feature, alarm.subgroup)
        keys = sorted(history.subgroups, key=lambda key: key != alarmed)
        lines = [("All rows", history.overall)]
        for feature, level in keys[:n_subgroups]:
            name = level if feature is None else f"{feature} = {level}"
            lines.append((name, history.subgroups[feature, level]))
        self.lines_ = [
            draw_series(ax, x[y > 0], y[y > 0], name, line_kwargs, linewidth=1.3)
            for name, y in lines
        ]
        if others := [history.subgroups[key] for key in keys[n_subgroups:]]:
            y, label = np.fmax.reduce(others), "Highest other subgroup"
            ax.plot(x[y > 0], y[y > 0], color=GREY, alpha=0.6, lw=0.7, label=label)
        threshold = history.threshold
        draw_rule(ax, f"Threshold ({threshold:,.4g})", threshold).set_color(INK)
        if alarm is not None:
            ends = np.array([alarm.change_row, alarm.row])
            ends = ends if dates is None else dates[ends]
            since, at = (
                f"row {end:,}" if dates is None else str(end.astype("datetime64[D]"))
                for end in ends
            )
            label = f"Risks {alarm.direction}\nsince about {since}"
            ax.axvspan(*ends, color=GREY, alpha=0.2, lw=0, label=label)
            dot = {"marker": "o", "markersize": 6, "color": INK}
            ax.plot(ends[1:], [threshold], zorder=4, **dot)
            draw_key(ax, f"Alarm: {at}", **dot)
        ax.set_yscale("symlog", linthresh=1, linscale=0.5)
        ax.set_ylim(0, threshold * _HEADROOM)
        ax.yaxis.set_major_formatter("{x:,g}")
        ax.minorticks_off()
        _format_time(ax, dates is not None)
        label_axes(ax, "Row" if dates is None else "Date", "Evidence of miscalibration")
        is_early = alarm is not None and alarm.row < rows[-1] / 2
        place = "upper right" if is_early else "upper left"
        self.legend_ = draw_legend(ax, legend, loc=place)
        return self


def _history_of(monitor: Any) -> MonitorHistory:
    history = monitor.history() if isinstance(monitor, CalibrationMonitor) else monitor
    if not isinstance(history, MonitorHistory):
        raise TypeError(
            "monitor must be a CalibrationMonitor or its history(); got "
            f"{type(monitor).__name__}. To start from arrays, use from_predictions."
        )
    if np.isnan(history.overall).all():
        raise ValueError("The monitor has seen no outcome yet. Call update first.")
    return history


def _read_dates(dates: Any, n_rows: int) -> np.ndarray | None:
    if dates is None:
        return None
    if len(times := read_times(dates)) != n_rows:
        raise ValueError(
            f"dates must hold a date or time for each of the monitor's {n_rows:,} "
            f"rows; got {len(times):,}."
        )
    days = times.astype("datetime64[D]")
    if (wrong := np.isnat(days) | (days < np.maximum.accumulate(days))).any():
        raise ValueError(
            f"dates is missing or goes back in row {first_row(wrong)}. Give the "
            "monitor its rows oldest first."
        )
    return times


def _format_time(ax: Any, is_dated: bool) -> None:
    from matplotlib.dates import ConciseDateFormatter

    if is_dated:
        ax.xaxis.set_major_formatter(ConciseDateFormatter(ax.xaxis.get_major_locator()))
    else:
        ax.xaxis.set_major_formatter("{x:,.0f}")
        ax.locator_params("x", nbins=6, integer=True)
