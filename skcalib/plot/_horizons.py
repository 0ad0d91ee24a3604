"""Calibration at each of several horizons."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inference._wording import percent
from skcalib._inputs._horizon import HorizonOutcome
from skcalib._inputs._options import check_number
from skcalib._measures._table import MEASURES
from skcalib.plot._base import Display, for_each, results_by_name
from skcalib.plot._canvas import (
    draw_key,
    draw_legend,
    draw_rule,
    draw_series,
    label_axes,
)
from skcalib.survival import at_horizon
from skcalib.verification import MeasureEstimates, estimate_measures

_DODGE = 0.012  # of the horizons' span, so that no bar hides another


class HorizonDisplay(Display):
    """Observed over expected and the calibration slope, horizon by horizon.

    A model can be right at five years and wrong at one. Both measures are 1 where it
    is calibrated. Each interval holds for its own horizon.

    Parameters
    ----------
    estimates : dict
        For each horizon, the result of
        :func:`~skcalib.verification.estimate_measures`.

    Attributes
    ----------
    lines_ : list of matplotlib Line2D
        One for each measure.
    bars_ : list of matplotlib LineCollection
        Their confidence intervals.
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.datasets import make_censored_predictions
    >>> from skcalib.plot import HorizonDisplay
    >>> data = make_censored_predictions(20_000, horizon=5, random_state=0)
    >>> risks = {h: 1 - (1 - data.y_proba) ** (h / 5) for h in (1, 3, 5)}
    >>> display = HorizonDisplay.from_predictions(
    ...     data.y_true, risks, ax=Figure().add_subplot()
    ... )
    >>> display.lines_[0].get_ydata().round(1)
    array([1., 1., 1.])
    """

    def __init__(self, estimates: Mapping[float, MeasureEstimates]) -> None:
        self.estimates = estimates

    @classmethod
    def from_predictions(
        cls,
        y_true: HorizonOutcome,
        y_proba: Mapping[float, ArrayLike],
        *,
        measures: str | Sequence[str] = (
            "observed_expected_ratio",
            "calibration_slope",
        ),
        confidence_level: float = 0.9,
        groups: ArrayLike | None = None,
        sample_weight: ArrayLike | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Draw one model's measures at each horizon that it predicts for.

        Parameters
        ----------
        y_true : HorizonOutcome
            The follow-up, from :func:`~skcalib.survival.at_horizon` at any horizon.
        y_proba : dict
            For each horizon, the risks by then, of shape (n_samples,).
        measures : str or list of str, default=("observed_expected_ratio", \
"calibration_slope")
            Names that :func:`~skcalib.verification.estimate_measures` takes.
        confidence_level : float, default=0.9
            The level of the intervals.
        groups, sample_weight : default=None
            As in :func:`~skcalib.verification.estimate_measures`.
        ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :meth:`plot`.

        Returns
        -------
        HorizonDisplay
            The Display, drawn.
        """
        if not isinstance(y_true, HorizonOutcome) or not isinstance(y_proba, Mapping):
            raise TypeError(
                "Pass the outcome of at_horizon, and a dict from each horizon to the "
                "risks by then, such as {365: risk_1y, 1826: risk_5y}."
            )

        def estimate(horizon: Any) -> MeasureEstimates:
            own = check_number(horizon, "Each horizon in y_proba", 0)
            at_horizon(y_true.time, y_true.status, own)  # for its checks of follow-up
            return estimate_measures(
                *(replace(y_true, horizon=own), y_proba[horizon]),
                measures=measures,
                confidence_level=confidence_level,
                groups=groups,
                sample_weight=sample_weight,
            )

        estimates = for_each({key: key for key in y_proba}, "y_proba", estimate)
        return cls(estimates).plot(ax, **kwargs)

    def plot(
        self, ax: Any = None, *, legend: bool | str = True, **line_kwargs: Any
    ) -> Self:
        """Draw the measures.

        Parameters
        ----------
        ax, legend : as in RiskCoverageDisplay.plot
        **line_kwargs : dict
            Properties of the lines.

        Returns
        -------
        HorizonDisplay
            The Display, drawn.
        """
        found = results_by_name(self.estimates, None, "estimates", MeasureEstimates)
        horizons = sorted(found)
        first, ax = found[horizons[0]], self._start(ax)
        x, ideals = np.array(horizons, float), {MEASURES[n].ideal for n in first}
        self.lines_, self.bars_ = [], []
        for index, name in enumerate(first):
            own = [found[horizon][name] for horizon in horizons]
            value, low, high = np.array([(e.value, e.low, e.high) for e in own]).T
            at = x + (2 * index + 1 - len(first)) * _DODGE * (np.ptp(x) or x[0])
            label = MEASURES[name].label
            line = draw_series(ax, at, value, label, line_kwargs, markers=True)
            self.lines_.append(line)
            self.bars_.append(ax.vlines(at, low, high, color=line.get_color(), lw=1.1))
        level = percent(own[0].confidence_level)
        draw_key(ax, f"{level} confidence interval", marker="|", markersize=11)
        if len(ideals) == 1 and (ideal := ideals.pop()) is not None:
            draw_rule(ax, "Calibrated", float(ideal))
        if len(x) <= 12:
            ax.set_xticks(x, [f"{horizon:,.5g}" for horizon in x])
        label_axes(ax, "Horizon", label if len(first) == 1 else "Estimate")
        self.legend_ = draw_legend(ax, legend)
        return self
