"""A tick locator. This module needs matplotlib, so it is imported only to draw."""

from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator


class TicksAbove(MaxNLocator):
    """Round ticks from ``floor`` up, since the room below it holds the histograms."""

    def __init__(self, floor: float) -> None:
        super().__init__(nbins=6, steps=[1, 2, 2.5, 5, 10])
        self.floor = floor

    def tick_values(self, vmin: float, vmax: float) -> Any:
        """Return the ticks of the part of the view that lies above the floor."""
        lowest = max(vmin, self.floor) if vmax > self.floor else vmin
        ticks = np.asarray(super().tick_values(lowest, vmax))
        return ticks[ticks >= lowest - 1e-12]
