"""Reliability over a handful of predictions."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inference._wording import percent
from skcalib._inputs._models import side_by_side
from skcalib.plot._base import for_each, results_by_name, take_options
from skcalib.plot._canvas import (
    draw_band,
    draw_band_key,
    draw_series,
    label_axes,
    marked,
    start_at_zero,
)
from skcalib.plot._estimators import (
    CurveDisplay,
    probabilities_or_normals,
)
from skcalib.verification import SmallScaleReliability, small_scale_reliability

_MOST_TICKS = 10


class SmallScaleDisplay(CurveDisplay):
    """The gap between stated and observed over few predictions, beside chance.

    Even a calibrated model shows large gaps over few rows. Its range is shaded, and a
    curve that leaves the range shows from which size on the model's error is felt.

    Parameters
    ----------
    result : SmallScaleReliability, or dict of them
        From :func:`~skcalib.verification.small_scale_reliability`. The keys of a
        dict name its models.
    name : as in RiskCoverageDisplay

    Attributes
    ----------
    lines_ : as in RiskCoverageDisplay
    bands_ : list of matplotlib Collection
        The range of chance for each.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import SmallScaleDisplay
    >>> display = SmallScaleDisplay.from_predictions(
    ...     [0, 1] * 5000, [0.4] * 10_000, sizes=[5, 100], ax=Figure().add_subplot()
    ... )
    >>> display.lines_[0].get_ydata().round(2)
    array([0.19, 0.1 ])
    """

    _respond = staticmethod(probabilities_or_normals)

    def __init__(self, result: Any, *, name: str | None = None) -> None:
        self.result = result
        self.name = name

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_proba: Any = None,
        *,
        y_pred: Any = None,
        y_std: Any = None,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw the typical gap of predictions in sets of each size.

        Parameters
        ----------
        y_true : array-like of shape (n_samples,)
            The observed labels or targets.
        y_proba : array-like, or dict of them, default=None
            A classifier's probabilities. The keys of a dict name its models.
        y_pred, y_std : array-like, or dict of them, default=None
            A regressor's means and standard deviations.
        name, ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :func:`~skcalib.verification.small_scale_reliability`, such as
            ``sizes`` and ``groups``, and those of :meth:`plot`.

        Returns
        -------
        SmallScaleDisplay
            The Display, drawn.
        """
        options = take_options(small_scale_reliability, kwargs)

        def judge(model: tuple) -> SmallScaleReliability:
            proba, mean, std = model
            return small_scale_reliability(
                y_true, proba, y_pred=mean, y_std=std, **options
            )

        models = side_by_side(y_proba=y_proba, y_pred=y_pred, y_std=y_std)
        return cls(for_each(models, "predictions", judge), name=name).plot(ax, **kwargs)

    def _draw(self, ax: Any, line_kwargs: dict[str, Any]) -> None:
        results = results_by_name(
            self.result, self.name, "result", SmallScaleReliability
        )
        if len({(one.measure, one.by_group) for one in results.values()}) > 1:
            raise ValueError(
                "The results differ in measure or by_group, so one pair of axes cannot "
                "describe them. Draw them apart."
            )
        ax = self._start(ax)
        self.lines_, self.bands_ = [], []
        for name, result in results.items():
            order = result.sizes.argsort()
            x = result.sizes[order]
            line = draw_series(
                ax, x, result.observed[order], name, line_kwargs, markers=True
            )
            chance = np.array([result.chance_low, result.chance_high])[:, order]
            if len(x) == 1:
                x, chance = x * [0.93, 1 / 0.93], chance.repeat(2, axis=1)
            band = draw_band(
                ax, x, chance[0], chance[1], line, alpha=0.25, outline=True
            )
            self.lines_.append(line)
            self.bands_.append(band)
            draw_band_key(
                ax, f"If calibrated ({percent(result.confidence_level)} range)"
            )

        sizes = np.unique(
            np.concatenate([one.get_xdata() for one in marked(ax, "series")])
        )
        ax.set_xscale("log")
        ax.set_xlim(sizes[0] / 1.25, sizes[-1] * 1.25)
        ticks = sizes[:: -(-len(sizes) // _MOST_TICKS)]
        ax.set_xticks(ticks, [f"{round(size, 1):,g}" for size in ticks])
        ax.minorticks_off()
        start_at_zero(ax)
        xlabel = "Predictions per group" if result.by_group else "Predictions in a set"
        what = "proportion" if result.measure == "probability" else "error"
        label_axes(ax, xlabel, f"Mean gap, stated to observed {what}")
