"""The calibration of a regressor's standard deviations."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inputs._models import side_by_side
from skcalib._inputs._regression import read_numbers
from skcalib._meta._responses import Responses
from skcalib.metrics import (
    CoverageCurve,
    LocalVarianceCurve,
    coverage_curve,
    local_variance_curve,
)
from skcalib.plot._base import feature_name, for_each, results_by_name
from skcalib.plot._canvas import (
    draw_reference,
    draw_rule,
    draw_series,
    label_axes,
    marked,
    start_at_zero,
    thin,
)
from skcalib.plot._estimators import CurveDisplay, normals
from skcalib.plot._text import fit_text


class VarianceCalibrationDisplay(CurveDisplay):
    """The observed error against the predicted standard deviation, in bins.

    Points above the diagonal mean deviations that are too small. In bins of a feature
    the plot shows the root mean squared z-score instead, which should be 1.

    Parameters
    ----------
    curve : LocalVarianceCurve, or dict of them
        From :func:`~skcalib.metrics.local_variance_curve`. The keys of a dict
        name its models.
    feature : str, default=None
        The name of the feature, if the curve was computed with ``by``.
    name : as in RiskCoverageDisplay

    Attributes
    ----------
    lines_ : as in RiskCoverageDisplay
    reference_ : matplotlib Line2D
        The line of perfect calibration.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import VarianceCalibrationDisplay
    >>> display = VarianceCalibrationDisplay.from_predictions(
    ...     [1, -1, 2, -2], [0, 0, 0, 0], [1, 1, 4, 4], ax=Figure().add_subplot()
    ... )
    >>> display.lines_[0].get_xydata()
    array([[1., 1.],
           [4., 2.]])
    """

    _respond = staticmethod(normals)

    def __init__(
        self, curve: Any, *, feature: str | None = None, name: str | None = None
    ) -> None:
        self.curve = curve
        self.feature = feature
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: Any,
        y_std: Any,
        *,
        sample_weight: ArrayLike | None = None,
        by: ArrayLike | None = None,
        n_bins: int = 15,
        strategy: str = "quantile",
        feature: str | None = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw predicted beside observed spread.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The observed targets.
        y_pred, y_std : array-like of shape (n_samples,), or dict of them
            The predicted means and standard deviations. The keys of a dict name its
            models; an array beside a dict serves them all.
        sample_weight, by, n_bins, strategy : default=None, None, 15, "quantile"
            As in :func:`~skcalib.metrics.local_variance_curve`.
        feature : str, default=None
            What the axis calls ``by``. By default its own name, if it has one.
        name, ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        VarianceCalibrationDisplay
            The Display, drawn.
        """
        feature = feature_name(by, feature)

        def curve(model: tuple) -> LocalVarianceCurve:
            return local_variance_curve(
                y_true,
                *model,
                sample_weight=sample_weight,
                by=by,
                n_bins=n_bins,
                strategy=strategy,
            )

        curves = for_each(
            side_by_side(y_pred=y_pred, y_std=y_std), "predictions", curve
        )
        return cls(curves, feature=feature, name=name).plot(ax, **kwargs)

    def _draw(self, ax: Any, line_kwargs: dict[str, Any]) -> None:
        curves = results_by_name(self.curve, self.name, "curve", LocalVarianceCurve)
        ax = self._start(ax, (4.9, 4.6) if self.feature is None else (5.6, 4.0))
        self.lines_ = []
        for name, curve in curves.items():
            x, y = curve.root_mean_variance, curve.rmse
            if self.feature is not None:
                x, y = curve.center, np.sqrt(curve.mean_squared_z)
            shown = thin(curve.center)
            self.lines_.append(
                draw_series(ax, x[shown], y[shown], name, line_kwargs, markers=True)
            )
        if self.feature is None:
            self.reference_ = draw_rule(ax, "Perfect calibration")
            end = 1.06 * max(line.get_xydata().max() for line in marked(ax, "series"))
            ax.set(xlim=(0, end), ylim=(0, end))
            label_axes(ax, "Predicted standard deviation", "Observed error (RMSE)")
        else:
            self.reference_ = draw_rule(ax, "Perfect calibration", height=1)
            start_at_zero(ax)
            label_axes(ax, fit_text(self.feature, 50), "Root mean squared z-score")


class CoverageDisplay(CurveDisplay):
    """The coverage of central intervals against their level.

    A curve below the diagonal means intervals that are too narrow. One that crosses it
    means a distribution of the wrong shape. ``from_estimator`` uses the model's
    ``predict_quantiles`` if it has that; otherwise the intervals are normal.

    Parameters
    ----------
    curve : CoverageCurve, or dict of them
        From :func:`~skcalib.metrics.coverage_curve`. The keys of a dict
        name its models.
    name : as in RiskCoverageDisplay

    Attributes
    ----------
    lines_ : as in RiskCoverageDisplay
    reference_ : matplotlib Line2D
        The line of perfect calibration.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import CoverageDisplay
    >>> display = CoverageDisplay.from_predictions(
    ...     [0, 1, -1.5, 2], [0, 0, 0, 0], [1, 1, 1, 1], ax=Figure().add_subplot()
    ... )
    >>> display.lines_[0].get_xydata()[89]
    array([0.9 , 0.75])
    """

    def __init__(self, curve: Any, *, name: str | None = None) -> None:
        self.curve = curve
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_pred: Any,
        y_std: Any,
        *,
        sample_weight: ArrayLike | None = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the coverage of predicted means and deviations at each level.

        Parameters
        ----------
        y_true : as in VarianceCalibrationDisplay.from_predictions
        y_pred, y_std : array-like of shape (n_samples,), or dict of them
            The predicted means and standard deviations. The keys of a dict name its
            models; an array beside a dict serves them all.
        sample_weight : array-like of shape (n_samples,), default=None
            Weights of the rows. A weight of 0 drops a row.
        name, ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        CoverageDisplay
            The Display, drawn.
        """

        def curve(model: tuple) -> CoverageCurve:
            return coverage_curve(y_true, *model, sample_weight=sample_weight)

        curves = for_each(
            side_by_side(y_pred=y_pred, y_std=y_std), "predictions", curve
        )
        return cls(curves, name=name).plot(ax, **kwargs)

    @classmethod
    def _ask(cls, responses: Responses, y: Any, options: dict) -> dict[str, Any]:
        if responses.is_normal:
            return normals(responses)
        # Normals whose intervals hold each target at the same levels as the model's.
        target = read_numbers(y, "y")
        std = np.maximum(np.abs(target), 1)
        return {"y_std": std, "y_pred": target - std * responses.normal_scores(target)}

    def _draw(self, ax: Any, line_kwargs: dict[str, Any]) -> None:
        curves = results_by_name(self.curve, self.name, "curve", CoverageCurve)
        ax = self._start(ax, (4.9, 4.6))
        self.lines_ = [
            draw_series(ax, curve.level, curve.coverage, name, line_kwargs)
            for name, curve in curves.items()
        ]
        self.reference_ = draw_reference(ax, [0, 1], [0, 1], "Perfect calibration")
        ax.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
        label_axes(ax, "Level of the central interval", "Observed coverage")
