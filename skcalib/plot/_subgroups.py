"""The forest plot of subgroups."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._models import side_by_side
from skcalib._inputs._options import check_choice, check_count, check_flag, check_number
from skcalib.plot._base import for_each, results_by_name, take_options
from skcalib.plot._canvas import draw_legend, marked
from skcalib.plot._estimators import EstimatorDisplay, any_forecast
from skcalib.plot._forest import (
    axis_name,
    axis_reach,
    cut_axis,
    draw_frame,
    draw_model,
    draw_table,
    estimate,
    list_rows,
)
from skcalib.plot._text import fit_text
from skcalib.verification import SubgroupCalibration, subgroup_calibration

_INCHES_PER_LINE = 0.21


class SubgroupDisplay(EstimatorDisplay):
    """A forest plot of each subgroup's calibration error, with its interval.

    A filled marker means that the interval excludes 0. A hollow one is no proof of
    calibration: look at how far its interval reaches. The last line judges all rows
    by ``kind``, or beside three or more classes by the marginal error. The axis suits
    the subgroups that hold most rows, and an arrowhead marks an interval that goes on.

    Parameters
    ----------
    result : SubgroupCalibration, or dict of them
        From :func:`~skcalib.verification.subgroup_calibration`. The keys of a dict
        name its models.
    name : as in ReliabilityDisplay

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        Each model's estimates, from the top down. The last is that of all rows.
    intervals_ : list of matplotlib LineCollection
        Their intervals.
    table_ : list of matplotlib Text
        The figures on the right.
    height_ : float
        The height in inches at which a figure that holds only this plot looks best.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import SubgroupDisplay
    >>> y_true, site = [0, 0, 0, 1] * 25 + [1, 1, 1, 0] * 25, ["A"] * 100 + ["B"] * 100
    >>> display = SubgroupDisplay.from_predictions(
    ...     y_true, [0.5] * 200, site, show="bias", ax=Figure().add_subplot()
    ... )
    >>> display.lines_[0].get_xdata()
    array([-0.25,  0.25,  0.  ])
    """

    _respond = staticmethod(any_forecast)

    def __init__(self, result: Any, *, name: str | None = None) -> None:
        self.result = result
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_proba: Any = None,
        subgroups: Any = "class",
        *,
        y_pred: Any = None,
        y_std: Any = None,
        y_interval: Any = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the calibration of predictions within each subgroup.

        Parameters
        ----------
        y_true, y_proba : as in SmallScaleDisplay.from_predictions
        subgroups : array-like, dict, data frame or str, default="class"
            Each row's subgroup, several such features by name, "class" or "predicted".
        y_pred, y_std, y_interval : array-like, or dict of them, default=None
            A regressor's means and deviations, or its intervals.
        name, ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :func:`~skcalib.verification.subgroup_calibration`, such as
            ``groups`` and ``confidence_level``, and those of :meth:`plot`.

        Returns
        -------
        SubgroupDisplay
            The Display, drawn.
        """
        options = take_options(subgroup_calibration, kwargs)

        def judge(model: tuple) -> SubgroupCalibration:
            proba, mean, std, interval = model
            regression = {"y_pred": mean, "y_std": std, "y_interval": interval}
            return subgroup_calibration(
                y_true, proba, subgroups, **regression, **options
            )

        models = side_by_side(
            y_proba=y_proba, y_pred=y_pred, y_std=y_std, y_interval=y_interval
        )
        return cls(for_each(models, "predictions", judge), name=name).plot(ax, **kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        show: str = "error",
        tolerance: float | None = None,
        table: bool = True,
        max_subgroups: int = 40,
        legend: bool | str = True,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the forest plot.

        Parameters
        ----------
        ax : matplotlib Axes, default=None
            Where to draw, best on a figure with ``layout="constrained"``, which makes
            room for the names and the table. By default on a new figure.
        show : {"error", "bias"}, default="error"
            The size of the error, or its direction: the observed minus the expected
            share of events, or of targets inside a regressor's intervals.
        tolerance : float, default=None
            Mark the error that is still acceptable.
        table : bool, default=True
            Whether to print each interval and its number of rows on the right.
        max_subgroups : int, default=40
            Of more subgroups than this, only the worst are drawn, and a line says so.
        legend : as in ReliabilityDisplay.plot
        **line_kwargs : dict
            Properties of the models' markers, such as ``color``.

        Returns
        -------
        SubgroupDisplay
            This Display.
        """
        check_choice(show, "show", ("error", "bias"))
        check_flag(table, "table")
        if tolerance is not None:
            check_number(tolerance, "tolerance", 0, 1)
        results = results_by_name(self.result, self.name, "result", SubgroupCalibration)
        xlabel = axis_name(list(results.values()), show)
        rows = list_rows(
            list(results.values()), check_count(max_subgroups, "max_subgroups")
        )
        # Each row is as high as its models or its name need, in lines of text.
        heights = np.array(
            [
                max(0.8 * len(r.errors), 0.8 * (r.text.count("\n") + 1)) + 0.3
                for r in rows
            ]
        )
        middles = heights.cumsum() - heights / 2
        named = list(results) != [None]
        is_cut = math.isfinite(reach := axis_reach(rows, show, tolerance))
        n_keys = 2 + is_cut + (tolerance is not None) + named * len(results)
        key_lines = math.ceil(n_keys / 2) + sum("\n" in fit_text(n) for n in results)
        depth = heights.sum() + (0.85 * key_lines + 0.7) * bool(legend)
        self.height_ = float(_INCHES_PER_LINE * depth + 0.85)
        ax = self._start(ax, (7.4 if table else 5.6, self.height_))
        if marked(ax, "series"):
            raise ValueError(
                "ax already holds a plot, and a forest plot needs an Axes of its own. "
                "To compare models, pass them in one dict."
            )

        self.lines_, self.intervals_ = [], []
        cells: list[Any] = []
        for index, name in enumerate(results):
            own = [row.errors[index] if row.errors else None for row in rows]
            errors = [error for error in own if error is not None]
            y = middles[[error is not None for error in own]]
            y = y + 0.8 * (index - (len(results) - 1) / 2)
            estimates = np.array([estimate(error, show) for error in errors])
            style = line_kwargs if named else {"label": "_model"} | line_kwargs
            style = {"clip_on": is_cut} | style
            line, intervals = draw_model(ax, estimates, y, name, style)
            self.lines_.append(line)
            self.intervals_.append(intervals)
            cells += zip(y, estimates, errors, strict=True)

        ax.set_ylim(depth, 0)
        draw_frame(ax, rows, heights, show, tolerance)
        if is_cut:
            cut_axis(ax, self.lines_, self.intervals_, reach)
        ax.set_xlabel(xlabel)
        self.table_ = draw_table(ax, cells) if table else []
        self.legend_ = draw_legend(
            ax, legend, loc="lower center", ncols=2, handlelength=1.4
        )
        return self
