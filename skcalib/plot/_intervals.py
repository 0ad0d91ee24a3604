"""Where prediction intervals cover, and where they fail."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inference._wording import percent
from skcalib._inputs._options import check_number
from skcalib.metrics import LocalCoverageCurve, local_coverage_curve
from skcalib.plot._base import feature_name, for_each, results_by_name
from skcalib.plot._canvas import (
    draw_rule,
    draw_series,
    label_axes,
    marked,
    thin,
)
from skcalib.plot._estimators import CurveDisplay, intervals
from skcalib.plot._text import fit_text


class LocalCoverageDisplay(CurveDisplay):
    """The coverage of prediction intervals in bins of their width or of a feature.

    Intervals can reach their level on average and miss it for every kind of row. The
    legend gives the share of rows in bins with an infinite interval, which have no
    place on an axis of widths.

    Parameters
    ----------
    curve : LocalCoverageCurve, or dict of them
        From :func:`~skcalib.metrics.local_coverage_curve`. The keys of a dict
        name its models.
    interval_level : float, default=None
        The coverage that the intervals claim, to be marked by a line.
    feature : str, default=None
        The name of the feature, if the curve was computed with ``by``.
    name : as in RiskCoverageDisplay

    Attributes
    ----------
    lines_ : as in RiskCoverageDisplay
    reference_ : matplotlib Line2D or None
        The line at ``interval_level``.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import LocalCoverageDisplay
    >>> display = LocalCoverageDisplay.from_predictions(
    ...     [110, 120, 130, 170], [[100, 140]] * 4, by=[20, 30, 70, 80], n_bins=2,
    ...     feature="Age", ax=Figure().add_subplot(),
    ... )
    >>> display.lines_[0].get_ydata()
    array([1. , 0.5])
    """

    _respond = staticmethod(intervals)

    def __init__(
        self,
        curve: Any,
        *,
        interval_level: float | None = None,
        feature: str | None = None,
        name: str | None = None,
    ) -> None:
        self.curve = curve
        self.interval_level = interval_level
        self.feature = feature
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_interval: Any,
        *,
        interval_level: float | None = None,
        sample_weight: ArrayLike | None = None,
        by: ArrayLike | None = None,
        n_bins: int = 15,
        strategy: str = "quantile",
        feature: str | None = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the coverage of intervals, bin by bin.

        Parameters
        ----------
        y_true : as in VarianceCalibrationDisplay.from_predictions
        y_interval : array-like of shape (n_samples, 2), or dict of them
            The lower and upper bounds. The keys of a dict name its models.
        interval_level : float, default=None
            The coverage that the intervals claim, to be marked by a line.
        sample_weight, by, n_bins, strategy : default=None, None, 15, "quantile"
            As in :func:`~skcalib.metrics.local_coverage_curve`.
        feature, name, ax : as in VarianceCalibrationDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        LocalCoverageDisplay
            The Display, drawn.
        """
        feature = feature_name(by, feature)

        def curve(bounds: Any) -> LocalCoverageCurve:
            return local_coverage_curve(
                y_true,
                bounds,
                sample_weight=sample_weight,
                by=by,
                n_bins=n_bins,
                strategy=strategy,
            )

        curves = for_each(y_interval, "y_interval", curve)
        display = cls(curves, interval_level=interval_level, feature=feature, name=name)
        return display.plot(ax, **kwargs)

    def _draw(self, ax: Any, line_kwargs: dict[str, Any]) -> None:
        curves = results_by_name(self.curve, self.name, "curve", LocalCoverageCurve)
        level = self.interval_level
        level = None if level is None else check_number(level, "interval_level", 0, 1)
        ax = self._start(ax)
        self.lines_ = []
        for name, curve in curves.items():
            finite = np.isfinite(curve.center)
            lost = curve.mass[~finite].sum()
            note = (
                f" ({percent(float(f'{lost:.2g}'))} in bins of infinite width)"
                if lost
                else ""
            )
            x, y = curve.center[finite], curve.coverage[finite]
            shown = thin(x)
            self.lines_.append(
                draw_series(
                    ax, x[shown], y[shown], name, line_kwargs, markers=True, note=note
                )
            )
        self.reference_ = None
        if level is not None:
            self.reference_ = draw_rule(ax, f"Stated level, {percent(level)}", level)
        drawn = marked(ax, "series") + marked(ax, "reference")
        shortfall = 1 - min(np.min(line.get_ydata(), initial=0.95) for line in drawn)
        ax.set_ylim(max(1 - 1.6 * shortfall, -0.03), 1 + 0.05 * shortfall)
        xlabel = "Width of the interval" if self.feature is None else self.feature
        label_axes(ax, fit_text(xlabel, 50), "Observed coverage")
