"""The forest plot of the segments that a search confirmed."""

import math
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from skcalib._inference._wording import percent
from skcalib._inputs._options import check_flag
from skcalib.plot._base import for_each, results_by_name, take_options
from skcalib.plot._canvas import draw_legend, marked
from skcalib.plot._estimators import EstimatorDisplay
from skcalib.plot._forest import Row, draw_frame, draw_model, draw_table
from skcalib.plot._text import fit_text
from skcalib.verification import SegmentSearch, find_miscalibrated_segments

_INCHES_PER_LINE = 0.21


class SegmentDisplay(EstimatorDisplay):
    """A forest plot of the segments in which a model is shown to be miscalibrated.

    Right of 0, more events were observed than predicted. The last line is of all rows.
    :meth:`from_estimator` searches its ``X``, unless ``features`` are given.

    Parameters
    ----------
    result : SegmentSearch, or dict of them
        From :func:`~skcalib.verification.find_miscalibrated_segments`. The keys of a
        dict name its models.
    name : as in ReliabilityDisplay

    Attributes
    ----------
    lines_, intervals_, table_, height_ : as in SubgroupDisplay
    legend_, ax_, figure_ : as in RiskCoverageDisplay

    Examples
    --------
    >>> from matplotlib.figure import Figure
    >>> from skcalib.plot import SegmentDisplay
    >>> y_true, ward = [0, 1] * 300 + [1] * 200, ["A"] * 600 + ["C"] * 200
    >>> display = SegmentDisplay.from_predictions(
    ...     y_true, [0.5] * 800, {"ward": ward}, ax=Figure().add_subplot()
    ... )
    >>> [label.get_text() for label in display.ax_.get_yticklabels()]
    ['ward is C', 'All rows']
    """

    def __init__(self, result: Any, *, name: str | None = None) -> None:
        self.result = result
        self.name = name

    @classmethod
    def _ask(cls, responses: Any, y: Any, options: dict) -> dict[str, Any]:
        options.setdefault("features", responses._X)
        return super()._ask(responses, y, options)

    @classmethod
    def from_predictions(
        cls,
        y_true: ArrayLike,
        y_proba: Any,
        features: Any,
        *,
        name: str | None = None,
        ax: Any = None,
        **kwargs: Any,
    ) -> Self:
        """Search for miscalibrated segments, and draw those that are confirmed.

        Parameters
        ----------
        y_true, y_proba : as in SmallScaleDisplay.from_predictions
        features : data frame, dict of columns, or array-like
            What the rules may name.
        name, ax : as in RiskCoverageDisplay.from_predictions
        **kwargs : dict
            Options of :func:`~skcalib.verification.find_miscalibrated_segments`, such
            as ``groups`` and ``confidence_level``, and those of :meth:`plot`.

        Returns
        -------
        SegmentDisplay
            The Display, drawn.
        """
        options = take_options(find_miscalibrated_segments, kwargs)

        def search(proba: Any) -> SegmentSearch:
            return find_miscalibrated_segments(y_true, proba, features, **options)

        return cls(for_each(y_proba, "y_proba", search), name=name).plot(ax, **kwargs)

    def plot(
        self,
        ax: Any = None,
        *,
        table: bool = True,
        legend: bool | str = True,
        **line_kwargs: Any,
    ) -> Self:
        """Draw the forest plot.

        Parameters
        ----------
        ax, table, legend : as in SubgroupDisplay.plot
        **line_kwargs : dict
            Properties of the models' markers, such as ``color``.

        Returns
        -------
        SegmentDisplay
            This Display.
        """
        check_flag(table, "table")
        results = results_by_name(self.result, self.name, "result", SegmentSearch)
        if len(levels := {one.confidence_level for one in results.values()}) > 1:
            raise ValueError(
                "The results differ in confidence_level, so one axis cannot describe "
                "them. Compute them with the same level."
            )
        (rows, places), named = _list_rows(results), list(results) != [None]
        n_lines = [max(len(row.errors), row.text.count("\n") + 1) for row in rows]
        heights = 0.8 * np.array(n_lines) + 0.4
        middles = heights.cumsum() - heights / 2
        key_lines = 1 + math.ceil(named * len(results) / 2)
        depth = heights.sum() + (0.85 * key_lines + 0.7) * bool(legend)
        self.height_ = float(_INCHES_PER_LINE * depth + 0.95)
        ax = self._start(ax, (8.2 if table else 6.2, self.height_))
        if marked(ax, "series"):
            raise ValueError(
                "ax already holds a plot, and a forest plot needs an Axes of its own. "
                "To compare models, pass them in one dict."
            )

        self.lines_, self.intervals_ = [], []
        cells: list[Any] = []
        for index, (name, result) in enumerate(results.items()):
            own = [*_parts(result), result.overall]
            y = middles[[*places[index], -1]]
            y[-1] += 0.8 * (index - (len(results) - 1) / 2)
            gaps = np.array([(one.gap, one.low, one.high) for one in own])
            style = line_kwargs if named else {"label": "_model"} | line_kwargs
            line, intervals = draw_model(ax, gaps, y, name, style)
            self.lines_.append(line)
            self.intervals_.append(intervals)
            cells += zip(y, gaps, own, strict=True)

        ax.set_ylim(depth, 0)
        draw_frame(ax, rows, heights, "bias", None)
        ax.set_xlabel(
            "Observed minus predicted proportion\n"
            f"{percent(levels.pop())} intervals, simultaneous over the search"
        )
        self.table_ = draw_table(ax, cells) if table else []
        self.legend_ = draw_legend(
            ax, legend, loc="lower center", ncols=2, handlelength=1.4
        )
        return self


def _parts(result: SegmentSearch) -> list[Any]:
    return [one for one in result.segments if one.rule != result.overall.rule]


def _list_rows(results: dict[Any, SegmentSearch]) -> tuple[list[Row], list[range]]:
    """Return the rows, under their model's name if there are several, and its own."""
    rows, places = [], []
    for name, result in results.items():
        if len(results) > 1:
            rows.append(Row(fit_text(name, 32), [], bold=True))
        own = [Row(fit_text(one.rule, 36, 4), [one]) for one in _parts(result)]
        places.append(range(len(rows), len(rows) + len(own)))
        rows += own or [Row("(no rule is confirmed)", [])]
    overall: list[Any] = [result.overall for result in results.values()]
    return [*rows, Row("All rows", overall, bold=True)], places
