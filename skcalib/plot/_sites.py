"""The forest plot of sites."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inference._wording import percent
from skcalib._inputs._extras import require_extra
from skcalib._inputs._options import check_count
from skcalib._measures._format import float_texts
from skcalib._measures._table import MEASURES
from skcalib.plot._base import take_options
from skcalib.plot._canvas import (
    GREY,
    INK,
    draw_series,
    marked,
    new_figure,
    panels,
)
from skcalib.plot._estimators import EstimatorDisplay
from skcalib.plot._text import LITERAL, fit_text
from skcalib.verification import PooledEstimate, PooledSites, SiteEstimate, pool_sites

_INCHES_PER_LINE = 0.2
# Below the sites, in lines: the diamond and the bars, each with its figures under it.
_POOLED, _NEW_SITE, _CAUTIOUS, _END = 0.6, 2.5, 4.1, 5.5


class SiteDisplay(EstimatorDisplay):
    """A forest plot of the sites, with a panel for each measure.

    A marker's area follows its site's weight, and a hollow one was not pooled. The
    diamond is the pooled estimate with its confidence interval, and the bar below it
    the prediction interval for a new site. The cautious one allows for the uncertainty
    of the sites' spread. An arrow marks what lies out of view.

    Parameters
    ----------
    result : PooledSites
        From :func:`~skcalib.verification.pool_sites`.
    name : str, default=None
        The model's name, for a title.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        For each measure, the sites' estimates from the top down.
    intervals_ : list of matplotlib LineCollection
        Their intervals.
    axes_ : list of matplotlib Axes
        One for each measure.
    height_ : as in SubgroupDisplay
    ax_, figure_ : as in ReliabilityDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import SiteDisplay
    >>> y_true, site = [0, 0, 0, 1] * 25 + [1, 1, 1, 0] * 25, ["A"] * 100 + ["B"] * 100
    >>> display = SiteDisplay.from_predictions(
    ...     y_true, [0.5] * 200, site, ax=Figure().subplots(1, 4)
    ... )
    >>> display.lines_[0].get_xdata()
    array([0.5, 1.5])
    """

    def __init__(self, result: PooledSites, *, name: str | None = None) -> None:
        self.result = result
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_proba: ArrayLike,
        sites: ArrayLike,
        *,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw one model's performance in each site, and pooled.

        Parameters
        ----------
        y_true, y_proba, sites : array-like
            As in :func:`~skcalib.verification.pool_sites`.
        name : str, default=None
            The model's name, for a title.
        ax : matplotlib Axes for each measure, default=None
            Where to draw, in one row. By default on a new figure.
        **kwargs : dict
            Options of :func:`~skcalib.verification.pool_sites`, such as ``measures``,
            and those of :meth:`plot`.

        Returns
        -------
        SiteDisplay
            The Display, drawn.
        """
        require_extra("report", "matplotlib")
        result = pool_sites(y_true, y_proba, sites, **take_options(pool_sites, kwargs))
        return cls(result, name=name).plot(ax, **kwargs)

    def plot(self, ax: Any = None, *, max_sites: int = 40, **line_kwargs: Any) -> Self:
        """Draw the forest plot.

        Parameters
        ----------
        ax : as in SiteDisplay.from_predictions
        max_sites : int, default=40
            Of more sites than this, those with most events are drawn, and a line says
            so. All of them are pooled.
        **line_kwargs : dict
            Properties of the markers, such as ``color``.

        Returns
        -------
        SiteDisplay
            This Display.
        """
        if not isinstance(self.result, PooledSites):
            raise TypeError(
                f"result must be a PooledSites; got {type(self.result).__name__}. To "
                "start from arrays, use from_predictions."
            )
        measures = [self.result[name] for name in self.result]
        sites = measures[0].sites
        largest = np.argsort([-site.n_events for site in sites], kind="stable")
        shown = np.sort(largest[: check_count(max_sites, "max_sites")])
        names = [_site_name(sites[index]) for index in shown]
        if len(shown) < len(sites):
            names.append(f"({len(sites) - len(shown):,} more not shown)")
        self.height_ = _INCHES_PER_LINE * (len(names) + _END) + 1.05
        if ax is None:
            size = min(2.6 + 1.6 * len(measures), 7.4), self.height_
            ax = new_figure(size, ncols=len(measures))
        axes = panels(ax, len(measures), "measures", " Or choose fewer measures.")
        self.axes_ = [self._start(panel) for panel in axes]
        self._start(self.axes_[0])
        if any(marked(panel, "series") for panel in axes):
            raise ValueError("ax already holds a plot. A forest plot needs its own.")

        self.lines_, self.intervals_ = [], []
        for panel, pooled in zip(axes, measures, strict=True):
            own = [pooled.sites[index] for index in shown]
            _draw_frame(panel, pooled, own, len(names))
            line, intervals = _draw_sites(panel, own, line_kwargs)
            _draw_pool(panel, pooled, len(names), line.get_color())
            self.lines_.append(line)
            self.intervals_.append(intervals)
        level = percent(measures[0].confidence_level)
        ticks: list[float] = [*range(len(names))]
        ticks += [len(names) + y for y in (_POOLED, _NEW_SITE, _CAUTIOUS)]
        names += [f"Pooled, {level} interval", f"New site, {level} interval"]
        names.append("New site, cautious")
        self.ax_.set_yticks(ticks, names, **LITERAL)
        for label in self.ax_.get_yticklabels()[-3:-1]:
            label.set_fontweight("bold")
        corner = {"textcoords": "offset points", "ha": "right", "fontweight": "bold"}
        heading = "Site (events/rows)", (0, 1), (-4, 6), "axes fraction"
        self.ax_.annotate(*heading, fontsize="small", **corner)
        if self.name is not None:
            title = fit_text(self.name, 60, 1)
            self.ax_.figure.suptitle(title, fontsize="medium", **LITERAL)
        return self


def _site_name(site: SiteEstimate) -> str:
    name = fit_text("(missing)" if site.site is None else site.site, 999, 1)
    if len(name) > 22:
        name = f"{name[:13]}…{name[-8:]}"
    return f"{name} ({site.n_events:,}/{site.n_rows:,})"


def _draw_frame(
    ax: Any, pooled: PooledEstimate, sites: list[SiteEstimate], n_lines: int
) -> None:
    """Set the view, which the smallest sites must not squash, and the lines in it."""
    measure = MEASURES[pooled.name]
    ideal = [] if measure.ideal is None else [measure.ideal]
    heavy = [site for site in sites if site.weight >= 0.25 / max(pooled.n_sites, 1)]
    ends = [(one.value, one.low, one.high) for one in heavy or sites]
    seen = np.array([*np.ravel(ends), pooled.value, *ideal], float)
    seen = seen[np.isfinite(seen)]
    left, right = (seen.min(), seen.max()) if len(seen) else (0.0, 1.0)
    span = right - left or 0.5
    left = np.fmin(left, np.maximum(pooled.cautious_low, left - span / 2))
    right = np.fmax(right, np.minimum(pooled.cautious_high, right + span / 2))
    ax.set(xlim=(left - 0.07 * span, right + 0.07 * span), yticks=[])
    ax.set_ylim(n_lines + _END, -0.6)
    ax.grid(False)
    ax.spines["left"].set_visible(False)
    ax.tick_params(labelsize="small")
    ax.tick_params(axis="y", length=0, pad=4)
    ax.locator_params(axis="x", nbins=4, steps=[1, 2, 5, 10])
    for y in range(0, len(sites), 2):
        ax.axhspan(y - 0.5, y + 0.5, color="black", alpha=0.04, linewidth=0, zorder=0.4)
    ax.axhline(n_lines - 0.3, color=GREY, linewidth=0.5)
    ax.vlines(ideal, -0.6, n_lines - 0.3, color=INK, linewidth=0.8)
    title = measure.label.replace("Calibration i", "I").replace("Calibration s", "S")
    ax.set_title(title, fontsize="small", fontweight="bold")
    if not np.isnan(pooled.i2):
        ax.set_xlabel(f"I² = {pooled.i2:.0%}", fontsize="small")


def _draw_sites(
    ax: Any, sites: list[SiteEstimate], overrides: dict[str, Any]
) -> tuple[Any, Any]:
    numbers = [(site.value, site.low, site.high, site.weight) for site in sites]
    value, low, high, weight = np.reshape(numbers, (-1, 4)).T
    y, style = np.arange(len(sites)), {"label": "_sites"} | overrides
    line = draw_series(ax, value, y, None, style, linestyle="none")
    color = line.get_color()
    sizes = np.maximum(42 * weight / (weight.max(initial=0) or 1), 9)
    faces = [color if own else "white" for own in weight]
    ax.scatter(
        value, y, sizes, facecolors=faces, edgecolors=color, marker="s", zorder=3
    )
    _draw_arrows(ax, np.fmin(low, value), np.fmax(high, value), y, color)
    for row in np.flatnonzero(np.isnan(value)).tolist():
        is_empty = sites[row].n_events == 0
        _write(ax, row, "no events" if is_empty else "no estimate", color=GREY)
    return line, ax.hlines(y, low, high, color=color, linewidth=1.1, zorder=2.5)


def _draw_pool(ax: Any, pooled: PooledEstimate, top: int, color: Any) -> None:
    y = top + np.array([_POOLED, _NEW_SITE, _CAUTIOUS])
    low = np.array([pooled.low, pooled.prediction_low, pooled.cautious_low])
    high = np.array([pooled.high, pooled.prediction_high, pooled.cautious_high])
    corners = np.nan_to_num([low[0], pooled.value, high[0]], nan=pooled.value)
    ax.fill(corners[[0, 1, 2, 1]], y[0] + np.array([0, -0.4, 0, 0.4]), color=color)
    ax.hlines(y[1:], low[1:], high[1:], color=INK, linewidth=[3, 1.1])
    ax.vlines(pooled.value, -0.6, y[0], color=color, linewidth=0.8, linestyle=":")
    _draw_arrows(ax, low, high, y, INK)

    (value, bounds), *others = (
        float_texts(pooled.name, pooled.value, *ends)
        for ends in zip(low, high, strict=True)
    )
    _write(ax, y[0] + 0.95, f"{value} ({bounds})" if bounds else value or "no estimate")
    for height, (_, bounds) in zip(y[1:], others, strict=True):
        _write(ax, height + 0.7, bounds or "needs 3 sites")


def _draw_arrows(
    ax: Any, low: np.ndarray, high: np.ndarray, y: np.ndarray, color: Any
) -> None:
    left, right = ax.get_xlim()
    for edge, rows, head in (left, y[low < left], "<"), (right, y[high > right], ">"):
        style = {"color": color, "markersize": 4, "clip_on": False, "in_layout": False}
        ax.plot(np.full(len(rows), edge), rows, head, **style)


def _write(ax: Any, y: float, text: str, color: str = INK) -> None:
    place = {"transform": ax.get_yaxis_transform(), "ha": "center", "va": "center"}
    paper = {"facecolor": "white", "edgecolor": "none", "pad": 0.5, "alpha": 0.8}
    ax.text(0.5, y, text, fontsize="x-small", color=color, bbox=paper, **place)
