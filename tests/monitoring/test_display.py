"""The monitor's chart."""

import numpy as np
import pandas as pd
import pytest

from skcalib.monitoring import CalibrationMonitor
from skcalib.plot._monitor import MonitorDisplay
from tests.monitoring.test_monitor import stream
from tests.plot.cases import count_points, legend_texts, new_ax, svg

DAYS = np.datetime64("2023-01-01") + np.arange(6000) // 10


def test_the_alarms_subgroup_crosses_the_threshold_on_its_date():
    site = np.array(["a", "b", "c", "d", "$e$ <"])[np.arange(6000) % 5]
    y, p = stream(6000, start=4000, shift=1.5, only=site == "$e$ <")
    display = MonitorDisplay.from_predictions(
        y, p, dates=DAYS, subgroups={"site": site}, n_subgroups=1, ax=new_ax()
    )
    alarm = display.monitor.alarm
    days, evidence = display.lines_[1].get_data()
    crossed = days[np.argmax(evidence >= 20)] - DAYS[alarm.row]
    assert np.timedelta64(0, "D") <= crossed <= np.timedelta64(2, "D")
    assert legend_texts(display)[:3] == [
        *("All rows", "site = $e$ <", "Highest other subgroup")
    ]
    assert f"Alarm: {DAYS[alarm.row]}" in legend_texts(display)
    assert count_points(display.ax_) < 3 * 512
    assert "2024" in svg(display.figure_)


def test_a_history_is_drawn_against_rows():
    monitor = CalibrationMonitor(false_alarm_rate=0.01).update(*stream(300))
    display = MonitorDisplay(monitor.history()).plot(new_ax())
    assert legend_texts(display) == ["All rows", "Threshold (100)"]
    assert display.lines_[0].get_xydata()[-1] == pytest.approx([299, monitor.evidence])


@pytest.mark.parametrize(
    "dates",
    [DAYS.tolist(), DAYS.astype(str), pd.Series(DAYS).dt.tz_localize("Asia/Tokyo")],
    ids=["dates", "text", "zoned"],
)
def test_containers_of_dates(dates):
    display = MonitorDisplay.from_predictions(*stream(6000), dates=dates, ax=new_ax())
    assert display.lines_[0].get_xdata()[-1] == DAYS[-1]


def test_wrong_arguments_are_named():
    monitor = CalibrationMonitor()
    with pytest.raises(ValueError, match="no outcome yet"):
        MonitorDisplay(monitor).plot(new_ax())
    with pytest.raises(TypeError, match="from_predictions"):
        MonitorDisplay([0.1]).plot(new_ax())
    monitor.update(*stream(6000))
    for dates, message in (DAYS[::-1], "back in row 10"), (DAYS[1:], "6,000 rows"):
        with pytest.raises(ValueError, match=message):
            MonitorDisplay(monitor, dates=dates).plot(new_ax())
