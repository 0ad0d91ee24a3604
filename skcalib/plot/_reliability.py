"""The reliability diagram."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._options import check_number
from skcalib.metrics import ReliabilityCurve, reliability_curve
from skcalib.plot._base import (
    check_switch,
    for_each,
    results_by_name,
)
from skcalib.plot._canvas import (
    MOST_ENTRIES_INSIDE,
    draw_legend,
    label_axes,
    marked,
    new_grid,
    panels,
)
from skcalib.plot._estimators import EstimatorDisplay
from skcalib.plot._reliability_panel import (
    Spread,
    Trace,
    add_histogram,
    arrange,
    draw_trace,
    zoom,
)
from skcalib.plot._statistics import USUAL, draw_statistics
from skcalib.plot._text import LITERAL, fit_text
from skcalib.verification import (
    MeasureEstimates,
    ReliabilityBand,
    estimate_measures,
    reliability_band,
)

# Fine enough for 100 bars in a view that is zoomed to 0.01.
_HISTOGRAM_BINS = 10_000
_MOST_BANDS, _MOST_PANELS = 4, 20


class ReliabilityDisplay(EstimatorDisplay):
    """The observed event rate against the predicted probability.

    A calibrated model follows the diagonal. Each model has a confidence band and,
    below the curves and in the legend's order, a histogram of its predictions. Where
    those crowd at one end, as for a rare outcome, the view zooms in.

    Parameters
    ----------
    curve : ReliabilityBand or ReliabilityCurve, or dict of them
        From :func:`~skcalib.verification.reliability_band`, or without a band from
        :func:`~skcalib.metrics.reliability_curve`. The keys of a dict name its models.
    distribution : ReliabilityCurve, or dict of them, default=None
        The same predictions in many uniform bins, such as 10,000, for the histogram.
        By default there is no histogram.
    statistics : MeasureEstimates, or dict of them, default=None
        From :func:`~skcalib.verification.estimate_measures`, to write in the plot.
    name : str, default=None
        The name of a single model.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        One curve for each model; with several classes, class after class.
    bands_ : list of matplotlib Collection
        Their bands or error bars, if drawn.
    histograms_ : list of matplotlib StepPatch
        Their histograms, if drawn.
    texts_ : list of matplotlib Text
        Their statistics, if written.
    limits_ : tuple of float
        The range of probabilities in view on ``ax_``.
    legend_ : matplotlib Legend or None
        The legend.
    axes_ : list of matplotlib Axes
        One Axes, or one for each class.
    ax_ : matplotlib Axes
        The first of them.
    figure_ : matplotlib Figure
        Its figure.

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import ReliabilityDisplay
    >>> display = ReliabilityDisplay.from_predictions(
    ...     [0, 1, 1, 1], [0.1, 0.3, 0.85, 0.95], n_bins=2, ax=Figure().add_subplot()
    ... )
    >>> display.lines_[0].get_xydata()
    array([[0.2, 0.5],
           [0.9, 1. ]])
    """

    statistics = None  # for the pickles that lack it

    def __init__(
        self,
        curve: Any,
        *,
        distribution: Any = None,
        statistics: Any = None,
        name: str | None = None,
    ) -> None:
        self.curve = curve
        self.distribution = distribution
        self.statistics = statistics
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_proba: Any,
        *,
        method: str = "binned",
        confidence_level: float = 0.9,
        simultaneous: bool = False,
        kind: str = "auto",
        n_bins: int = 15,
        strategy: str = "quantile",
        smoothing: float = 1.0,
        statistics: bool | Sequence[str] = False,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        pos_label: Any = None,
        labels: ArrayLike | None = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the reliability of predicted probabilities.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The observed labels, or those of :func:`~skcalib.survival.at_horizon`.
        y_proba : array-like of shape (n_samples,) or (n_samples, n_classes), or dict
            The predicted probabilities. The keys of a dict name its models.
        method : {"binned", "smooth", "isotonic"}, default="binned"
            Points with error bars, or a curve with a band.
        confidence_level : float, default=0.9
            The level of the band.
        simultaneous : bool, default=False
            Whether the level holds for all of a model's points together.
        kind : {"auto", "binary", "top-label", "marginal"}, default="auto"
            What is judged. "marginal" draws each class against the rest.
        n_bins, strategy, smoothing : default=15, "quantile", 1.0
            As in :func:`~skcalib.verification.reliability_band`.
        groups, sample_weight, pos_label, labels : default=None
            Likewise.
        statistics : bool or sequence of str, default=False
            Measures of :func:`~skcalib.verification.estimate_measures` to write in the
            plot. True gives observed over expected, the intercept, the slope, the ICI
            and the AUC.
        name : str, default=None
            The name of a single model.
        ax : matplotlib Axes, or one for each class, default=None
            Where to draw. By default on a new figure.
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        ReliabilityDisplay
            The Display, drawn.
        """
        rows: dict[str, Any] = {"kind": kind, "pos_label": pos_label, "labels": labels}
        rows["sample_weight"] = sample_weight

        def band(proba: Any) -> ReliabilityBand:
            return reliability_band(
                y_true,
                proba,
                method=method,
                confidence_level=confidence_level,
                simultaneous=simultaneous,
                n_bins=n_bins,
                strategy=strategy,
                smoothing=smoothing,
                groups=groups,
                **rows,
            )

        def fine_bins(proba: Any) -> ReliabilityCurve:
            return reliability_curve(
                y_true, proba, n_bins=_HISTOGRAM_BINS, strategy="uniform", **rows
            )

        def estimates(proba: Any) -> MeasureEstimates:
            return estimate_measures(
                *(y_true, proba),
                measures=USUAL if statistics is True else statistics or None,
                confidence_level=confidence_level,
                groups=groups,
                **{key: value for key, value in rows.items() if key != "kind"},
            )

        if statistics and kind == "top-label":
            raise ValueError('statistics need kind="auto" or "binary".')
        curve = for_each(y_proba, "y_proba", band)
        distribution = for_each(y_proba, "y_proba", fine_bins)
        found = for_each(y_proba, "y_proba", estimates) if statistics else None
        display = cls(curve, distribution=distribution, statistics=found, name=name)
        return display.plot(ax, **kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        band: bool | str = "auto",
        histogram: bool | str = "auto",
        limits: tuple[float, float] | None = None,
        legend: bool | str = True,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the diagram.

        Parameters
        ----------
        ax : matplotlib Axes, or one for each class, default=None
            Where to draw. A single Axes takes the curves of all classes. By default
            on a new figure, with a panel for each of up to 20 classes.
        band : bool or "auto", default="auto"
            Whether to draw it. "auto" does for up to four curves on an Axes.
        histogram : bool, "auto" or "outcome", default="auto"
            Likewise. "outcome" draws the rows with the event upward and the others
            downward, each side scaled to its tallest bar.
        limits : (float, float), default=None
            The range of both axes. By default (0, 1), or the end of it that holds
            99% of each model's predictions, 85% of the events that it expects, and
            their observed rates.
        legend : bool or str, default=True
            Whether to draw a legend, or its place, such as "lower right".
        **line_kwargs : dict
            Properties of the models' lines, such as ``color``.

        Returns
        -------
        ReliabilityDisplay
            This Display.
        """
        traces = self._traces()
        limits = _read_limits(limits)
        n_models = len(next(iter(traces.values())))
        in_panels = 1 < len(traces) <= _MOST_PANELS if ax is None else np.ndim(ax) > 0
        n_curves = n_models * (1 if in_panels else len(traces))
        few = n_curves <= _MOST_BANDS
        band = check_switch(band, "band", few)
        split = isinstance(histogram, str) and histogram == "outcome"
        histogram = split or check_switch(histogram, "histogram", few)
        statistics = self._statistics(n_classes=len(traces))
        own_grid = in_panels and ax is None
        if own_grid:
            ax = new_grid(len(traces), (2.3, 2.75), 5)
        n_panels = len(traces) if in_panels else 1
        axes = panels(ax, n_panels, "classes", " Or pass a single Axes for all.")
        legend_outside = n_curves >= MOST_ENTRIES_INSIDE and len(traces) <= _MOST_PANELS
        size = (6.9 if legend_outside else 4.9, 5.5 if histogram else 4.8)
        self.axes_ = [self._start(panel, size) for panel in axes]
        self._start(self.axes_[0])

        self.lines_: list[Any] = []
        self.bands_: list[Any] = []
        self.histograms_: list[Any] = []
        self.texts_: list[Any] = []
        for index, (label, models) in enumerate(traces.items()):
            panel = self.axes_[index if in_panels else 0]
            for model, (name, trace) in enumerate(models.items()):
                style = line_kwargs
                if len(traces) > _MOST_PANELS and not in_panels:
                    name = f"{name or 'Model'}, {len(traces):,} classes"
                    style = _crowd_style(self.lines_, index, model) | line_kwargs
                elif len(traces) > 1 and not in_panels:
                    name = f"{name}, class {label}" if n_models > 1 else _title(label)
                line, bounds = draw_trace(panel, trace, name, band, style)
                self.lines_.append(line)
                self.bands_ += [] if bounds is None else [bounds]
                if histogram and self.distribution is not None:
                    bars = add_histogram(panel, trace.spread, line, split)
                    self.histograms_.append(bars)
                if name in statistics:
                    color = line.get_color() if n_models > 1 else None
                    text = draw_statistics(panel, name, statistics[name], color)
                    self.texts_.append(text)
            if in_panels and len(traces) > 1:
                panel.set_title(fit_text(_title(label), 22), size="medium", **LITERAL)

        for panel in reversed(self.axes_):
            linked = _linked(panel)
            self.limits_ = limits or zoom(linked)
            strip = arrange(linked, *self.limits_)
            label_axes(panel, *_axis_names(list(traces)))
        if own_grid:
            _finish_grid(self.axes_)
        if legend is True and self.texts_:
            legend = "lower right"
        self.legend_ = draw_legend(
            self.ax_,
            legend,
            above_grid=own_grid,
            bbox_to_anchor=(0, strip, 1, 1 - strip),
        )
        return self

    def _statistics(self, n_classes: int) -> dict[Any, MeasureEstimates]:
        if (given := self.statistics) is None:
            return {}
        if n_classes > 1:
            raise ValueError('statistics describe one curve, which "marginal" is not.')
        # One model's estimates are a mapping too.
        given = {self.name: given} if isinstance(given, MeasureEstimates) else given
        return results_by_name(given, None, "statistics", MeasureEstimates)

    def _traces(self) -> dict[Any, dict[Any, Trace]]:
        """Return each class's curves, by the model's name."""
        kinds = ReliabilityBand, ReliabilityCurve
        curves = results_by_name(self.curve, self.name, "curve", *kinds)
        spreads = curves
        if self.distribution is not None:
            spreads = results_by_name(
                self.distribution, self.name, "distribution", ReliabilityCurve
            )
        if set(spreads) != set(curves):
            keys = "the same keys" if isinstance(self.curve, Mapping) else "no dict"
            raise ValueError(f"distribution must be like curve, with {keys}.")
        traces: dict[Any, dict[Any, Trace]] = {}
        for name, curve in curves.items():
            fine = spreads[name]
            has_band = isinstance(curve, ReliabilityBand)
            for label in dict.fromkeys(curve.label.tolist()):
                own, cells = curve.label == label, fine.label == label
                if not cells.any():
                    raise ValueError(
                        f"distribution lacks the class {label!r}. Compute it with the "
                        "kind and the labels of curve."
                    )
                traces.setdefault(label, {})[name] = Trace(
                    proba=curve.mean_proba[own],
                    rate=curve.event_rate[own],
                    bounds=np.array([curve.low[own], curve.high[own]])
                    if has_band
                    else None,
                    bin_edges=np.array([curve.bin_low[own], curve.bin_high[own]]),
                    spread=Spread(
                        fine.mean_proba[cells], fine.mass[cells], fine.event_rate[cells]
                    ),
                    band=curve if has_band else None,
                )
        if any(len(models) < len(curves) for models in traces.values()):
            raise ValueError(
                "The models' curves judge different things: other classes, or a class "
                "and the top label. Compute them with the same kind and pos_label."
            )
        return traces


def _read_limits(limits: Any) -> tuple[float, float] | None:
    if limits is None:
        return None
    if np.shape(limits) != (2,) or not limits[0] < limits[1]:
        raise ValueError(f"limits must be a rising pair like (0, 0.2); got {limits!r}.")
    low, high = (check_number(end, "limits", 0, 1, closed=True) for end in limits)
    return low, high


def _finish_grid(axes: list[Any]) -> None:
    """Name the axes once for a whole grid of our own."""
    first, figure = axes[0], axes[0].figure
    figure.supxlabel(first.get_xlabel(), fontsize="medium")
    figure.supylabel(first.get_ylabel(), fontsize="medium")
    for ax in axes:
        ax.set(xlabel="", ylabel="")
        ax.tick_params(labelsize="small")
        ax.locator_params(nbins=4)


def _crowd_style(lines: list[Any], index: int, model: int) -> dict[str, Any]:
    """Draw a model's many classes alike and faintly, with one entry in the legend."""
    style = {"marker": "none", "linewidth": 0.7, "alpha": 0.45}
    if index:
        first = lines[model]
        style |= {"color": first.get_color(), "linestyle": first._skcalib_dashes}
        style["label"] = "_class"
    return style


def _linked(ax: Any) -> list[Any]:
    """Return the diagrams that share an axis with this one, and so its view."""
    shared = ax.get_shared_x_axes(), ax.get_shared_y_axes()
    siblings = {other for group in shared for other in group.get_siblings(ax)}
    return [other for other in siblings if marked(other, "series")]


def _title(label: Any) -> str:
    return label if isinstance(label, str) else f"Class {label}"


def _axis_names(labels: list[Any]) -> tuple[str, str]:
    if labels == [None]:
        return "Confidence in the predicted class", "Observed accuracy"
    of_class = ""
    if len(labels) == 1 and labels[0] != 1:
        name = fit_text(labels[0], 24, 1)
        of_class = (
            f" of “{name}”" if isinstance(labels[0], str) else f" of class {name}"
        )
    return f"Predicted probability{of_class}", "Observed proportion"
