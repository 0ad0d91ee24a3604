"""The forest plot of subgroups."""

from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inference._intervals import LEAST_UNITS
from skcalib._inference._wording import percent
from skcalib._inputs._models import side_by_side
from skcalib._inputs._options import check_choice, check_count, check_number
from skcalib._measures._subgroup_table import prominence
from skcalib.plot._base import for_each, results_by_name, take_options
from skcalib.plot._estimators import any_forecast
from skcalib.plot._forest import Forest, ForestDisplay, Numbers, Row
from skcalib.plot._text import fit_text
from skcalib.verification import (
    SubgroupCalibration,
    SubgroupError,
    subgroup_calibration,
)

_MOST_ROWS = 0.8  # the share of the rows whose subgroups the axis must suit


class SubgroupDisplay(ForestDisplay):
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
        tolerances = []
        if tolerance is not None:
            check_number(tolerance, "tolerance", 0, 1)
            tolerances = [tolerance] if show == "error" else [-tolerance, tolerance]
        models = results_by_name(self.result, self.name, "result", SubgroupCalibration)
        results = list(models.values())
        rows = _list_rows(results, check_count(max_subgroups, "max_subgroups"))
        forest = Forest(
            rows,
            names=list(models),
            numbers=partial(_estimate, show=show),
            xlabel=_axis_name(results, show),
            width=7.4 if table else 5.6,
            tolerances=tolerances,
            reach=_axis_reach(rows, show, tolerance),
        )
        self._draw(ax, forest, table, legend, line_kwargs)
        return self


def _list_rows(results: list[SubgroupCalibration], most: int) -> list[Row]:
    """Return the subgroups of all models under their features, and then all rows."""
    found: dict[Any, dict[Any, list[Any]]] = {}
    for index, result in enumerate(results):
        for error in result.subgroups:
            levels = found.setdefault(error.feature, {})
            levels.setdefault(error.level, [None] * len(results))[index] = error
    subgroups = [errors for levels in found.values() for errors in levels.values()]
    subgroups.sort(key=lambda own: max(prominence(e) for e in own if e), reverse=True)
    kept = {id(errors) for errors in subgroups[:most]}
    rows = []
    for feature, levels in found.items():
        shown = [
            Row(fit_text("(missing)" if level is None else level, 28), errors)
            for level, errors in levels.items()
            if id(errors) in kept
        ]
        if shown and feature is not None:
            rows.append(Row(fit_text(feature, 24), [], bold=True))
        rows += shown
    if len(subgroups) > most:
        rows.append(Row(f"({len(subgroups) - most:,} more not shown)", []))
    return [*rows, Row("Overall", [result.overall for result in results], bold=True)]


def _estimate(error: SubgroupError, show: str) -> Numbers:
    """Return the numbers that stand for a subgroup."""
    if show == "error":
        return error.value, error.low, error.high
    observed = np.array([error.observed, error.observed_low, error.observed_high])
    value, low, high = observed - error.expected
    return value, low, high


def _axis_name(results: list[SubgroupCalibration], show: str) -> str:
    """Say what is drawn, which must be the same for every model."""
    kinds = {(one.measure, one.confidence_level, one.simultaneous) for one in results}
    if len(kinds) > 1:
        raise ValueError(
            "The results differ in measure, confidence_level or simultaneous, so one "
            "axis cannot describe them. Compute them with the same options."
        )
    measure, level, simultaneous = kinds.pop()
    what = {
        ("l2", "error"): "Calibration error (binned l2)",
        ("l2", "bias"): "Observed minus predicted proportion",
        ("coverage", "error"): "Distance of the coverage from its level",
        ("coverage", "bias"): "Coverage minus its level",
    }[measure, show]
    scope = "simultaneous over subgroups" if simultaneous else "each on its own"
    return f"{what}\n{percent(level)} intervals, {scope}"


def _axis_reach(rows: list[Row], show: str, tolerance: float | None) -> float:
    """Return where to cut the axis, if a few small subgroups would squash the rest."""
    errors = [error for row in rows for error in row.parts if error]
    value, low, high = numbers = np.array([_estimate(e, show) for e in errors]).T
    farthest = np.abs(numbers).max(axis=0)
    sizes = np.array([e.n_rows * (e.n_groups >= LEAST_UNITS) for e in errors])
    sizes[-len(rows[-1].parts) :] = 0  # all rows together
    order = farthest.argsort()
    usual = order[sizes[order].cumsum().searchsorted(_MOST_ROWS * sizes.sum())]
    shown = np.abs(value[(low > 0) | (high < 0)]).max(initial=tolerance or 0)
    reach = max(2 * farthest[usual], 1.15 * shown)
    return reach if sizes.any() and 0 < 1.3 * reach < farthest.max() else np.inf
