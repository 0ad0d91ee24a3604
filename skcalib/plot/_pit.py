"""Where the targets fall in their predicted distributions."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._levels import read_quantiles
from skcalib._inputs._models import by_name
from skcalib._inputs._regression import read_quantile_predictions
from skcalib._meta._responses import Responses
from skcalib._numerics._regression import pit_density, pit_edges
from skcalib.plot._base import for_each
from skcalib.plot._canvas import (
    draw_band,
    draw_rule,
    draw_series,
    label_axes,
    start_at_zero,
)
from skcalib.plot._estimators import CurveDisplay

_QUANTILES = np.arange(1, 20) / 20


class PITDisplay(CurveDisplay):
    """A histogram of the probability integral transform (PIT) of the targets.

    The bins lie between the predicted quantiles. Calibrated distributions give a flat
    line at 1. A U means that they are too narrow, a hump that they are too wide, and a
    slope that they are biased. A target that equals some quantiles, as a count does,
    is shared among their bins.

    ``from_estimator`` asks for the ``quantiles`` 0.05, 0.1, ..., 0.95 by default.

    Parameters
    ----------
    density : ndarray of shape (n_bins,), or dict of them
        Each bin's share of the targets, over its width. The keys of a dict name its
        models.
    edges : ndarray of shape (n_bins + 1,)
        The levels between the bins, from 0 to 1.
    name : as in RiskCoverageDisplay

    Attributes
    ----------
    lines_ : as in RiskCoverageDisplay
    reference_ : matplotlib Line2D
        The line of perfect calibration.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    Three of four targets lie above their median:

    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import PITDisplay
    >>> display = PITDisplay.from_predictions(
    ...     [1, 3, 4, 5], [[2]] * 4, quantiles=[0.5], ax=Figure().add_subplot()
    ... )
    >>> display.density
    array([0.5, 1.5])
    """

    def __init__(self, density: Any, edges: Any, *, name: str | None = None) -> None:
        self.density = density
        self.edges = edges
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_quantiles: Any,
        *,
        quantiles: ArrayLike,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw how many targets fall between each two predicted quantiles.

        Parameters
        ----------
        y_true : as in VarianceCalibrationDisplay.from_predictions
        y_quantiles : array-like of shape (n_samples, n_quantiles), or dict of them
            The predicted quantiles. The keys of a dict name its models.
        quantiles : array-like of shape (n_quantiles,)
            The level of each column, in (0, 1).
        sample_weight : as in CoverageDisplay.from_predictions
        name, ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        PITDisplay
            The Display, drawn.
        """
        edges = pit_edges(read_quantiles(quantiles))

        def density(table: Any) -> np.ndarray:
            rows = read_quantile_predictions(y_true, table, quantiles, sample_weight)
            return pit_density(rows)

        found = for_each(y_quantiles, "y_quantiles", density)
        return cls(found, edges, name=name).plot(ax, **kwargs)

    @classmethod
    def _ask(cls, responses: Responses, y: Any, options: dict) -> dict[str, Any]:
        levels = read_quantiles(options.setdefault("quantiles", _QUANTILES))
        return {"y_quantiles": responses.y_quantiles(levels)}

    def _draw(self, ax: Any, line_kwargs: dict[str, Any]) -> None:
        densities = by_name(self.density, self.name, "density")
        ax, x = self._start(ax), np.repeat(self.edges, 2)[1:-1]
        self.lines_ = []
        for name, density in densities.items():
            line = draw_series(ax, x, np.repeat(density, 2), name, line_kwargs)
            draw_band(ax, x, 0, line.get_ydata(), line, alpha=0.08)
            self.lines_.append(line)
        self.reference_ = draw_rule(ax, "Perfect calibration", height=1)
        ax.set_xlim(0, 1)
        start_at_zero(ax)
        label_axes(ax, "Predicted CDF at the observed target (PIT)", "Density")
