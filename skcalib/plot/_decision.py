"""The decision curve."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import known, read_risks, sharing_strata
from skcalib._inference._wording import percent
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._models import by_name
from skcalib._inputs._options import check_number
from skcalib._inputs._regression import read_numbers
from skcalib._measures._assessment import Assessment
from skcalib._measures._decisions import (
    benefit_bounds,
    decision_curve,
    default_thresholds,
    read_thresholds,
)
from skcalib.plot._base import check_switch, for_each
from skcalib.plot._canvas import (
    INK,
    draw_band,
    draw_band_key,
    draw_key,
    draw_legend,
    draw_reference,
    draw_series,
    label_axes,
    marked,
    thin,
)
from skcalib.plot._estimators import EstimatorDisplay

_MOST_BANDS = 2


class DecisionCurveDisplay(EstimatorDisplay):
    """The net benefit of acting on a model, beside treating all and treating none.

    A model is worth using at the thresholds where its curve lies above both. The view
    ends a little below zero, so a curve that leaves it at the bottom does harm there.
    Bands that overlap do not show that two models are alike:
    :func:`~skcalib.verification.compare_models` pairs them.

    Parameters
    ----------
    thresholds : array-like of shape (n_thresholds,)
        The risks at or above which one would treat.
    net_benefit : array-like of shape (n_thresholds,), or dict of them
        From :func:`~skcalib.metrics.net_benefit`. The keys of a dict name its models.
    treat_all : array-like of shape (n_thresholds,), default=None
        The net benefit of a ``y_proba`` of ones. By default that line is left out.
    bounds : array-like of shape (2, n_thresholds), or dict of them, default=None
        The lower and upper pointwise bounds on ``net_benefit``.
    confidence_level : float, default=0.9
        Their level.
    name : as in RiskCoverageDisplay

    Attributes
    ----------
    lines_ : as in RiskCoverageDisplay
    bands_ : as in ReliabilityDisplay
    treat_all_, treat_none_ : matplotlib Line2D or None
        The two strategies that need no model.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import DecisionCurveDisplay
    >>> display = DecisionCurveDisplay.from_predictions(
    ...     [0, 0, 1, 1], [0.1, 0.2, 0.4, 0.8], thresholds=[0.2, 0.5],
    ...     ax=Figure().add_subplot(),
    ... )
    >>> display.lines_[0].get_ydata()
    array([0.4375, 0.25  ])
    """

    bounds, confidence_level = None, 0.9  # for the pickles that lack them

    def __init__(
        self,
        thresholds: ArrayLike,
        net_benefit: Any,
        *,
        treat_all: ArrayLike | None = None,
        bounds: Any = None,
        confidence_level: float = 0.9,
        name: str | None = None,
    ) -> None:
        self.thresholds = thresholds
        self.net_benefit = net_benefit
        self.treat_all = treat_all
        self.bounds = bounds
        self.confidence_level = confidence_level
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_proba: Any,
        *,
        sample_weight: ArrayLike | None = None,
        pos_label: Any = None,
        labels: ArrayLike | None = None,
        thresholds: ArrayLike | None = None,
        confidence_level: float = 0.9,
        groups: ArrayLike | None = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the net benefit of predicted probabilities.

        Parameters
        ----------
        y_true, y_proba : as in RiskCoverageDisplay.from_predictions
        sample_weight, pos_label, labels : default=None
            As in :func:`~skcalib.metrics.net_benefit`.
        thresholds : array-like of shape (n_thresholds,), default=None
            Risks in [0, 1); best those that someone might really act on. By default
            100 steps from 0 to where 99% of the predictions have passed, kept between
            twice and eight times the odds of the outcome.
        confidence_level, groups : default=0.9, None
            Of the band, as in :func:`~skcalib.verification.estimate_measures`.
        name, ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        DecisionCurveDisplay
            The Display, drawn.
        """

        def read(proba: Any) -> Any:
            given = y_true, proba, sample_weight, pos_label, labels
            return read_risks(*given, "binary", groups)

        models = by_name(for_each(y_proba, "y_proba", read), name, "y_proba")
        rows = sharing_strata([*models.values()])
        columns = [known(own).judged() for own in rows]
        if thresholds is None:
            thresholds = default_thresholds(columns)
        cuts = read_thresholds(thresholds)
        found = [decision_curve(column, cuts) for column in columns]

        def each(values: list[Any]) -> Any:
            several = isinstance(y_proba, Mapping)
            return dict(zip(models, values, strict=True)) if several else values[0]

        bounds = [benefit_bounds(Assessment(r, confidence_level), cuts) for r in rows]
        return cls(
            *(cuts, each([curve.net_benefit for curve in found])),
            treat_all=found[0].treat_all,
            bounds=each(bounds),
            confidence_level=confidence_level,
            name=name,
        ).plot(ax, **kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        band: bool | str = "auto",
        legend: bool | str = True,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : as in RiskCoverageDisplay.from_predictions
        band : bool or "auto", default="auto"
            Whether to draw the bounds. "auto" does for one or two models.
        legend : as in ReliabilityDisplay.plot
        **line_kwargs : dict
            Properties of the models' lines, such as ``color``.

        Returns
        -------
        DecisionCurveDisplay
            This Display.
        """
        cuts = read_numbers(self.thresholds, "thresholds")
        order = cuts.argsort()
        shown = order[thin(cuts[order])]

        def points(values: Any, argument: str) -> tuple[np.ndarray, np.ndarray]:
            values = read_numbers(values, argument)
            check_same_length(thresholds=cuts, **{argument: values})
            return cuts[shown], values[shown]

        curves = by_name(self.net_benefit, self.name, "net_benefit")
        curves = {name: points(curve, "net_benefit") for name, curve in curves.items()}
        bounds = {}
        if check_switch(band, "band", len(curves) <= _MOST_BANDS):
            bounds = {
                name: [points(end, "bounds")[1] for end in ends]
                for name, ends in by_name(self.bounds, self.name, "bounds").items()
                if ends is not None
            }
        ax = self._start(ax)
        few = len(cuts) < 10
        self.lines_ = [
            draw_series(ax, x, y, name, line_kwargs, markers=few)
            for name, (x, y) in curves.items()
        ]
        self.bands_ = [
            self._draw_bounds(line, bounds[name], as_bars=few)
            for name, line in zip(curves, self.lines_, strict=True)
            if name in bounds
        ]
        dots = {"marker": "_", "markersize": 14} if len(cuts) == 1 else {}
        self.treat_all_ = None
        if self.treat_all is not None:
            everyone = points(self.treat_all, "treat_all")
            self.treat_all_ = draw_reference(ax, *everyone, "Treat all", **dots)
        ends = cuts[order[[0, -1]]]
        self.treat_none_ = draw_reference(
            ax, ends, [0, 0], "Treat none", color=INK, **dots
        )
        drawn = marked(ax, "series") + marked(ax, "reference")
        tops = [line.get_ydata() for line in drawn] + [b[1] for b in bounds.values()]
        best = max(heights.max() for heights in tops) or 0.1
        ax.set_ylim(-0.15 * best, 1.06 * best)
        ax.margins(x=0.04 if few else 0)
        label_axes(ax, "Threshold probability", "Net benefit")
        self.legend_ = draw_legend(ax, legend)
        return self

    def _draw_bounds(self, line: Any, bounds: Any, as_bars: bool) -> Any:
        level = percent(check_number(self.confidence_level, "confidence_level", 0, 1))
        ax, cuts, (low, high) = self.ax_, line.get_xdata(), bounds
        if as_bars:
            draw_key(ax, f"{level} pointwise intervals", marker="|", markersize=9)
            return ax.vlines(cuts, low, high, color=line.get_color(), linewidth=1)
        draw_band_key(ax, f"{level} pointwise band")
        return draw_band(ax, cuts, low, high, line)
