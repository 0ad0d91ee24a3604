"""What a classifier gains by answering only where it is confident."""

from typing import Any, Self

from numpy.typing import ArrayLike

from skcalib._inputs._models import side_by_side
from skcalib.metrics import (
    AccuracyConfidenceCurve,
    RiskCoverageCurve,
    accuracy_confidence_curve,
    risk_coverage_curve,
)
from skcalib.plot._base import check_switch, for_each, results_by_name
from skcalib.plot._canvas import (
    draw_key,
    draw_legend,
    draw_series,
    label_axes,
    start_at_zero,
    thin,
)
from skcalib.plot._estimators import CurveDisplay, EstimatorDisplay


class RiskCoverageDisplay(CurveDisplay):
    """The error rate among the accepted rows, against the share that is accepted.

    The most certain rows come first, so the curve of a model that knows when it is
    wrong starts low. The legend gives the area under it (AURC); less is better.

    Parameters
    ----------
    curve : RiskCoverageCurve, or dict of them
        From :func:`~skcalib.metrics.risk_coverage_curve`. The keys of a dict
        name its models.
    name : as in ReliabilityDisplay

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        One curve for each model.
    legend_ : as in ReliabilityDisplay
    ax_ : matplotlib Axes
        The Axes that was drawn on.
    figure_ : as in ReliabilityDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import RiskCoverageDisplay
    >>> display = RiskCoverageDisplay.from_predictions(
    ...     [0, 1, 1, 0], [0.6, 0.6, 0.75, 0.25], ax=Figure().add_subplot()
    ... )
    >>> display.lines_[0].get_label()
    'Model (AURC 0.125)'
    """

    def __init__(self, curve: Any, *, name: str | None = None) -> None:
        self.curve = curve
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
        uncertainty: Any = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the risk that is left when the least certain rows are rejected.

        Parameters
        ----------
        y_true, y_proba : as in ReliabilityDisplay.from_predictions
        sample_weight, pos_label, labels : default=None
            As in :func:`~skcalib.metrics.risk_coverage_curve`.
        uncertainty : array-like of shape (n_samples,), or dict of them, default=None
            Accept the rows with the lowest values first. By default, those with the
            largest probability. A dict compares several ways to rank one model's rows.
        name : as in ReliabilityDisplay.from_predictions
        ax : matplotlib Axes, default=None
            Where to draw. By default on a new figure.
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        RiskCoverageDisplay
            The Display, drawn.
        """

        def curve(model: tuple) -> RiskCoverageCurve:
            return risk_coverage_curve(
                y_true,
                model[0],
                sample_weight=sample_weight,
                pos_label=pos_label,
                labels=labels,
                uncertainty=model[1],
            )

        models = side_by_side(y_proba=y_proba, uncertainty=uncertainty)
        return cls(for_each(models, "predictions", curve), name=name).plot(ax, **kwargs)

    def _draw(self, ax: Any, line_kwargs: dict[str, Any]) -> None:
        curves = results_by_name(self.curve, self.name, "curve", RiskCoverageCurve)
        ax = self._start(ax)
        self.lines_ = []
        for name, curve in curves.items():
            shown = thin(curve.coverage)
            # Rows of equal certainty enter together, so the first step starts at 0.
            x, y = [0, *curve.coverage[shown]], curve.risk[[0, *shown]]
            note = f" (AURC {curve.area:.3g})"
            style = _steps(curve.coverage, shown)
            self.lines_.append(
                draw_series(ax, x, y, name, line_kwargs, note=note, **style)
            )
        ax.set_xlim(0, 1)
        start_at_zero(ax)
        label_axes(ax, "Share of rows accepted", "Error rate of the accepted rows")


class AccuracyConfidenceDisplay(EstimatorDisplay):
    """The accuracy of the rows whose confidence reaches each threshold.

    A thin line gives those rows' mean confidence, which is the accuracy that a
    calibrated model would have. The right end rests on few rows.

    Parameters
    ----------
    curve : AccuracyConfidenceCurve, or dict of them
        From :func:`~skcalib.metrics.accuracy_confidence_curve`. The keys of a dict
        name its models.
    name : as in RiskCoverageDisplay

    Attributes
    ----------
    lines_ : as in RiskCoverageDisplay
    claims_ : list of matplotlib Line2D
        Their mean confidences, if drawn.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import AccuracyConfidenceDisplay
    >>> display = AccuracyConfidenceDisplay.from_predictions(
    ...     [0, 1, 1, 0], [0.6, 0.6, 0.75, 0.25], ax=Figure().add_subplot()
    ... )
    >>> display.lines_[0].get_ydata()
    array([0.75, 1.  ])
    """

    def __init__(self, curve: Any, *, name: str | None = None) -> None:
        self.curve = curve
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
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the accuracy of predicted probabilities against their confidence.

        Parameters
        ----------
        y_true, y_proba : as in RiskCoverageDisplay.from_predictions
        sample_weight, pos_label, labels : default=None
            As in :func:`~skcalib.metrics.accuracy_confidence_curve`.
        name, ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        AccuracyConfidenceDisplay
            The Display, drawn.
        """

        def curve(proba: Any) -> AccuracyConfidenceCurve:
            return accuracy_confidence_curve(
                y_true,
                proba,
                sample_weight=sample_weight,
                pos_label=pos_label,
                labels=labels,
            )

        return cls(for_each(y_proba, "y_proba", curve), name=name).plot(ax, **kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        claim: bool | str = "auto",
        legend: bool | str = True,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the curves.

        Parameters
        ----------
        ax : as in RiskCoverageDisplay.from_predictions
        claim : bool or "auto", default="auto"
            Whether to draw the mean confidence. "auto" does for one or two models.
        legend : bool or str, default=True
            Whether to draw a legend, or its place, such as "lower right".
        **line_kwargs : dict
            Properties of the models' lines, such as ``color``.

        Returns
        -------
        AccuracyConfidenceDisplay
            This Display.
        """
        curves = results_by_name(
            self.curve, self.name, "curve", AccuracyConfidenceCurve
        )
        claim = check_switch(claim, "claim", len(curves) <= 2)
        ax = self._start(ax)
        self.lines_, self.claims_ = [], []
        for name, curve in curves.items():
            shown = thin(curve.threshold, curve.coverage)
            x, y = curve.threshold[shown], curve.accuracy[shown]
            steps = _steps(curve.threshold, shown)
            line = draw_series(
                ax, x, y, name, line_kwargs, markers=len(x) == 1, **steps
            )
            self.lines_.append(line)
            if claim:
                style = {"linewidth": 0.7, "linestyle": "-"}
                draw_key(ax, "Mean confidence", **style)
                style |= steps | {"marker": "_" if len(x) == 1 else "none"}
                style["linestyle"] = line._skcalib_dashes
                self.claims_ += ax.plot(
                    x, curve.mean_confidence[shown], color=line.get_color(), **style
                )
        label_axes(ax, "Confidence threshold", "Accuracy of the rows that reach it")
        self.legend_ = draw_legend(ax, legend)
        return self


def _steps(points: Any, shown: Any) -> dict[str, Any]:
    """Draw a curve's true steps, but not those that thinning it would make."""
    return {"drawstyle": "steps-pre"} if len(shown) == len(points) else {}
