"""Scores against the intensity of a shift."""

from itertools import product
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._extras import require_extra
from skcalib._inputs._models import by_name
from skcalib.plot._base import Display, check_switch, take_options
from skcalib.plot._canvas import (
    draw_band,
    draw_band_key,
    draw_legend,
    draw_series,
    label_axes,
    new_grid,
    panels,
)
from skcalib.plot._shift_table import choose, read_table, score_predictions, summarize
from skcalib.plot._text import LITERAL, fit_text

_MOST_ROWS = 4


class ShiftCurveDisplay(Display):
    """Each model's scores as the test rows are shifted more and more.

    There is a panel for each metric, and a row of panels for each of up to four shifts.
    Where several values meet in a point, from more shifts or from the tables of several
    seeds put together, the line is their median and the band holds their middle half.

    Parameters
    ----------
    table : dict of arrays, or data frame
        From :func:`~skcalib.shift.shift_curve`.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        One curve for each model, panel after panel.
    bands_ : list of matplotlib Collection
        The bands of the curves that have one.
    legend_ : as in ReliabilityDisplay
    axes_ : list of matplotlib Axes
        The panels, row after row.
    ax_, figure_ : as in ReliabilityDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import ShiftCurveDisplay
    >>> y_proba = {0: [0.1, 0.9], 30: [0.6, 0.8]}
    >>> display = ShiftCurveDisplay.from_predictions(
    ...     [0, 1], y_proba, metrics="accuracy", ax=Figure().add_subplot()
    ... )
    >>> display.lines_[0].get_ydata()
    array([1. , 0.5])
    """

    def __init__(self, table: Any) -> None:
        self.table = table

    @classmethod
    def from_estimator(
        cls,
        estimator: Any,
        X: Any,
        y: ArrayLike,
        shifts: Any,
        *,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Shift the test rows, score fitted models on them, and draw the scores.

        Parameters
        ----------
        estimator : estimator, or dict of them
            Fitted classifiers or regressors. The keys of a dict name its models.
        X : array-like of shape (n_samples, ...)
            Rows that the estimator was not fitted on.
        y : array-like of shape (n_samples,)
            Their outcomes.
        shifts : shift, or list or dict of them
            As in :func:`~skcalib.shift.shift_curve`.
        name : str, default=None
            The name of a single model. By default that of its class.
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. By default on a new figure.
        **kwargs : dict
            Options of :func:`~skcalib.shift.shift_curve`, such as ``metrics`` and
            ``intensities``, and those of :meth:`plot`.

        Returns
        -------
        ShiftCurveDisplay
            The Display, drawn.
        """
        # Imported here, so that those who draw no shift do not wait for that package.
        from skcalib.shift import shift_curve

        require_extra("report", "matplotlib")
        models = estimator if name is None else by_name(estimator, name, "estimator")
        table = shift_curve(models, X, y, shifts, **take_options(shift_curve, kwargs))
        return cls(table).plot(ax, **kwargs)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_proba: Any,
        *,
        metrics: Any = None,
        sample_weight: ArrayLike | None = None,
        pos_label: Any = None,
        labels: ArrayLike | None = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the scores of probabilities that were predicted for shifted rows.

        Parameters
        ----------
        y_true : as in ReliabilityDisplay.from_predictions
        y_proba : dict
            From each intensity, in any unit, to the probabilities at it. Or a dict of
            such dicts, whose keys name the models.
        metrics : str, function, or list or dict of them, default=None
            As in :func:`~skcalib.shift.shift_curve`. A function is given the classes
            as column numbers, the positive one of two as 1.
        sample_weight, pos_label, labels : default=None
            As in :func:`~skcalib.metrics.calibration_error`.
        name : as in ReliabilityDisplay.from_predictions
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. By default on a new figure.
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        ShiftCurveDisplay
            The Display, drawn.
        """
        rows = {"sample_weight": sample_weight, "pos_label": pos_label}
        table = score_predictions(y_true, y_proba, name, metrics, labels=labels, **rows)
        return cls(table).plot(ax, **kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        metric: Any = None,
        shift: Any = None,
        pool_shifts: bool | str = "auto",
        legend: bool | str = True,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : matplotlib Axes, or one for each panel, default=None
            Where to draw. By default on a new figure.
        metric, shift : str or list of str, default=None
            Those to draw. By default all in the table.
        pool_shifts : bool or "auto", default="auto"
            Whether the shifts share their panels. "auto" pools more than four, or
            any for which ``ax`` has no room.
        legend : as in ReliabilityDisplay.plot
        **line_kwargs : dict
            Properties of the models' lines, such as ``color``.

        Returns
        -------
        ShiftCurveDisplay
            This Display.
        """
        table = read_table(self.table)
        metrics = choose(table, "metric", metric, "metric")
        shifts = choose(table, "shift", shift, "shift")
        room = _MOST_ROWS if ax is None else np.size(ax) // len(metrics)
        pool = check_switch(pool_shifts, "pool_shifts", len(shifts) > room)
        cells = list(product([shifts] if pool else [[one] for one in shifts], metrics))
        own_grid = ax is None and len(cells) > 1
        if own_grid:
            n_columns = len(metrics) if len(cells) > len(metrics) > 1 else None
            ax = new_grid(len(cells), (3.0, 2.6), 4, n_columns)
            for index in range(len(metrics), len(cells)):
                ax[index].sharey(ax[index % len(metrics)])
        axes = panels(
            ax,
            len(cells),
            "panels, one for each metric and shift",
            " Or choose with metric=.",
        )
        self.axes_ = [self._start(panel) for panel in axes]
        self._start(self.axes_[0])

        self.lines_, self.bands_ = [], []
        for panel, (pooled, score) in zip(self.axes_, cells, strict=True):
            in_panel = np.isin(table["shift"], pooled) & (table["metric"] == score)
            for model in choose(table, "model", None, "model"):
                rows = in_panel & (table["model"] == model)
                x, (low, middle, high), repeats = summarize(table, rows)
                line = draw_series(panel, x, middle, model, line_kwargs, markers=True)
                self.lines_.append(line)
                if repeats:
                    self.bands_.append(
                        draw_band(panel, x, low, high, line, alpha=0.1, outline=True)
                    )
                    draw_band_key(self.ax_, "Middle half of the values")
            label_axes(panel, "Intensity of the shift", fit_text(_spoken(score), 28))
            title = f"Median of {len(pooled)} shifts" if len(pooled) > 1 else pooled[0]
            if title != "shift":
                panel.set_title(fit_text(_spoken(title), 28), size="medium", **LITERAL)
        if own_grid:
            for panel in self.axes_[: -self.ax_.get_gridspec().ncols]:
                panel.set_xlabel("")
        self.legend_ = draw_legend(self.ax_, legend, above_grid=own_grid)
        return self


def _spoken(name: str) -> str:
    """Return a name such as "log_loss" as words, and any other as it is."""
    if name == "roc_auc":
        return "ROC AUC"
    is_code = name.isidentifier() and name.islower() and "" not in name.split("_")
    return name.replace("_", " ").capitalize() if is_code else name
