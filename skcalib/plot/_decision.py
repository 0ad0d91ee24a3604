"""The decision curve."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._censoring._predictions import known, read_risks, sharing_strata
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._models import by_name
from skcalib._inputs._regression import read_numbers
from skcalib._measures._decisions import (
    decision_curve,
    default_thresholds,
    read_thresholds,
)
from skcalib._numerics._averages import weighted_mean
from skcalib.plot._base import for_each
from skcalib.plot._canvas import (
    INK,
    draw_reference,
    draw_series,
    label_axes,
    marked,
    thin,
)
from skcalib.plot._estimators import CurveDisplay


class DecisionCurveDisplay(CurveDisplay):
    """The net benefit of acting on a model, beside treating all and treating none.

    A model is worth using at the thresholds where its curve lies above both. The view
    ends a little below zero, so a curve that leaves it at the bottom does harm there.

    Parameters
    ----------
    thresholds : array-like of shape (n_thresholds,)
        The risks from which on one would treat.
    net_benefit : array-like of shape (n_thresholds,), or dict of them
        From :func:`~skcalib.metrics.net_benefit`. The keys of a dict name its models.
    treat_all : array-like of shape (n_thresholds,), default=None
        The net benefit of a ``y_proba`` of ones. By default that line is left out.
    name : as in RiskCoverageDisplay

    Attributes
    ----------
    lines_ : as in RiskCoverageDisplay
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

    def __init__(
        self,
        thresholds: ArrayLike,
        net_benefit: Any,
        *,
        treat_all: ArrayLike | None = None,
        name: str | None = None,
    ) -> None:
        self.thresholds = thresholds
        self.net_benefit = net_benefit
        self.treat_all = treat_all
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
            100 steps from 0, which for a rare outcome end near ten times its rate.
        name, ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        DecisionCurveDisplay
            The Display, drawn.
        """

        def read(proba: Any) -> Any:
            return read_risks(y_true, proba, sample_weight, pos_label, labels, "binary")

        models = by_name(for_each(y_proba, "y_proba", read), name, "y_proba")
        columns = [known(rows).judged() for rows in sharing_strata([*models.values()])]
        _, events, weights = columns[0]
        if thresholds is None:
            thresholds = default_thresholds(weighted_mean(events, weights))
        cuts = read_thresholds(thresholds)
        found = [decision_curve(column, cuts) for column in columns]
        curves: Any = found[0].net_benefit
        if isinstance(y_proba, Mapping):
            curves = {k: one.net_benefit for k, one in zip(models, found, strict=True)}
        display = cls(cuts, curves, treat_all=found[0].treat_all, name=name)
        return display.plot(ax, **kwargs)

    def _draw(self, ax: Any, line_kwargs: dict[str, Any]) -> None:
        cuts = read_numbers(self.thresholds, "thresholds")
        order = cuts.argsort()
        shown = order[thin(cuts[order])]

        def points(values: Any, argument: str) -> tuple[np.ndarray, np.ndarray]:
            values = read_numbers(values, argument)
            check_same_length(thresholds=cuts, **{argument: values})
            return cuts[shown], values[shown]

        curves = by_name(self.net_benefit, self.name, "net_benefit")
        curves = {name: points(curve, "net_benefit") for name, curve in curves.items()}
        ax = self._start(ax)
        few = len(cuts) < 10
        self.lines_ = [
            draw_series(ax, x, y, name, line_kwargs, markers=few)
            for name, (x, y) in curves.items()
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
        best = max(line.get_ydata().max() for line in drawn) or 0.1
        ax.set_ylim(-0.15 * best, 1.06 * best)
        ax.margins(x=0.04 if few else 0)
        label_axes(ax, "Threshold probability", "Net benefit")
