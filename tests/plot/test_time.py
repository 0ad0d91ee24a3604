"""The Displays whose axis is time."""

import numpy as np
import pytest

from skcalib.plot import HorizonDisplay, MonitorDisplay
from skcalib.survival import at_horizon
from tests.plot.cases import new_ax, sample

Y, P = sample(600)


def test_a_horizon_that_few_rows_reach_is_warned_of():
    died = at_horizon(np.arange(600), Y, 100)
    with pytest.warns(UserWarning, match="Only 2 of 600 rows are still followed"):
        HorizonDisplay.from_predictions(died, {100: P, 598: P}, ax=new_ax())


def test_dates_are_read_as_in_the_report():
    display = MonitorDisplay.from_predictions(
        Y, P, dates=["20240331"] * 600, ax=new_ax()
    )
    assert display.lines_[0].get_xdata()[0] == np.datetime64("2024-03-31")
    with pytest.raises(ValueError, match="text such as 2024-03-31"):
        MonitorDisplay(display.monitor, dates=["03/04/2024"] * 600).plot(new_ax())
