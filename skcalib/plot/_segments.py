"""The forest plot of the segments that a search confirmed."""

from operator import attrgetter
from typing import Any, Self

from numpy.typing import ArrayLike

from skcalib._inference._wording import percent
from skcalib.plot._base import for_each, results_by_name, take_options
from skcalib.plot._forest import Forest, ForestDisplay, Row
from skcalib.plot._text import fit_text
from skcalib.verification import SegmentSearch, find_miscalibrated_segments


class SegmentDisplay(ForestDisplay):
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
        results = results_by_name(self.result, self.name, "result", SegmentSearch)
        if len(levels := {one.confidence_level for one in results.values()}) > 1:
            raise ValueError(
                "The results differ in confidence_level, so one axis cannot describe "
                "them. Compute them with the same level."
            )
        forest = Forest(
            _list_rows(results),
            names=list(results),
            numbers=attrgetter("gap", "low", "high"),
            xlabel="Observed minus predicted proportion\n"
            f"{percent(levels.pop())} intervals, simultaneous over the search",
            width=8.2 if table else 6.2,
        )
        self._draw(ax, forest, table, legend, line_kwargs)
        return self


def _list_rows(results: dict[Any, SegmentSearch]) -> list[Row]:
    """Return the segments, under their model's name if there are several."""
    rows = []
    for model, (name, result) in enumerate(results.items()):
        if len(results) > 1:
            rows.append(Row(fit_text(name, 32), [], bold=True))
        rows += [
            Row(fit_text(one.rule, 36, 4), [one], first_model=model)
            for one in result.segments
            if one.rule != result.overall.rule
        ] or [Row("(no rule is confirmed)", [])]
    return [
        *rows,
        Row("All rows", [one.overall for one in results.values()], bold=True),
    ]
