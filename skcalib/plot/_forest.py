"""The forest plot that subgroups and segments share: rows, markers, frame and table."""

import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from skcalib._inference._wording import interval_texts
from skcalib._inputs._options import check_flag
from skcalib.plot._canvas import GREY, INK, draw_key, draw_legend, draw_series, marked
from skcalib.plot._estimators import EstimatorDisplay
from skcalib.plot._text import LITERAL, fit_text

Numbers = tuple[float, float, float]  # the value, and its lower and upper bound
_INCHES_PER_LINE = 0.21
# What a digit of the table takes, as a share of the font's size.
_DIGIT_WIDTH = 0.6


class Row(NamedTuple):
    """A heading, or a subgroup or segment as one model after another found it."""

    text: str
    parts: list[Any]  # None where a model lacks it
    bold: bool = False
    first_model: int = 0


class Forest(NamedTuple):
    """What a forest plot shows. Its last row is that of the whole sample."""

    rows: list[Row]
    names: list[Any]  # of the models
    numbers: Callable[[Any], Numbers]  # of a part
    xlabel: str
    width: float  # in inches
    tolerances: Sequence[float] = ()  # where to mark the tolerance, the positive last
    reach: float = math.inf  # where to cut the axis


class ForestDisplay(EstimatorDisplay):
    """A Display of a :class:`Forest`."""

    def _draw(
        self,
        ax: Any,
        forest: Forest,
        table: bool,
        legend: bool | str,
        line_kwargs: dict[str, Any],
    ) -> None:
        check_flag(table, "table")
        rows, names = forest.rows, forest.names
        # Each row is as high as its models or its name need, in lines of text.
        n_lines = [max(len(row.parts), row.text.count("\n") + 1) for row in rows]
        heights = 0.8 * np.array(n_lines) + 0.3
        named, is_cut = names != [None], math.isfinite(forest.reach)
        n_keys = 2 + is_cut + bool(forest.tolerances) + named * len(names)
        key_lines = math.ceil(n_keys / 2) + sum("\n" in fit_text(n) for n in names)
        depth = heights.sum() + (0.85 * key_lines + 0.7) * bool(legend)
        self.height_ = float(_INCHES_PER_LINE * depth + 0.85)
        ax = self._start(ax, (forest.width, self.height_))
        if marked(ax, "series"):
            raise ValueError(
                "ax already holds a plot, and a forest plot needs an Axes of its own. "
                "To compare models, pass them in one dict."
            )

        style = {"clip_on": is_cut} | ({} if named else {"label": "_model"})
        self.lines_, self.intervals_ = [], []
        cells: list[Any] = []
        for model, name in enumerate(names):
            y, parts = zip(*_places(rows, heights, model), strict=True)
            numbers = np.array([forest.numbers(part) for part in parts])
            line, intervals = _draw_model(
                ax, numbers, np.array(y), name, style | line_kwargs
            )
            self.lines_.append(line)
            self.intervals_.append(intervals)
            cells += zip(y, numbers, parts, strict=True)

        ax.set_ylim(depth, 0)
        _draw_frame(ax, rows, heights, forest.tolerances)
        if is_cut:
            _cut_axis(ax, self.lines_, self.intervals_, forest.reach)
        ax.set_xlabel(forest.xlabel)
        self.table_ = _draw_table(ax, cells) if table else []
        self.legend_ = draw_legend(
            ax, legend, loc="lower center", ncols=2, handlelength=1.4
        )


def _places(rows: list[Row], heights: np.ndarray, model: int) -> list[tuple]:
    """Return each of one model's parts, after its position on the y axis."""
    return [
        (middle + 0.8 * (index - (len(row.parts) - 1) / 2), part)
        for row, middle in zip(rows, heights.cumsum() - heights / 2, strict=True)
        for index, part in enumerate(row.parts)
        if part is not None and row.first_model + index == model
    ]


def _draw_model(
    ax: Any, estimates: np.ndarray, y: np.ndarray, name: Any, overrides: dict[str, Any]
) -> tuple[Any, Any]:
    """Draw one model's markers and intervals, and return both artists."""
    value, low, high = estimates.T
    style: dict[str, Any] = {"linestyle": "none", "clip_on": False}
    line = draw_series(ax, value, y, name, overrides, markers=True, **style)
    color = line.get_color()
    line.set(markeredgecolor=color, markeredgewidth=1.1, in_layout=False)
    undecided = (low <= 0) & (high >= 0)
    (hollow,) = ax.plot(value[undecided], y[undecided], color=color)
    hollow.update_from(line)
    hollow.set(markerfacecolor="white", label="_hollow", zorder=3.1, in_layout=False)
    return line, ax.hlines(y, low, high, color=color, linewidth=1.3, zorder=2.5)


def _cut_axis(ax: Any, lines: list, intervals: list, reach: float) -> None:
    """End the axis at its reach, with an arrowhead on each interval that goes on."""
    least = ax.dataLim.xmin
    ax.set_xlim(max(min(1.05 * least, -0.04 * reach), -reach), reach)
    draw_key(ax, "Goes beyond the axis", marker=">")
    for line, own in zip(lines, intervals, strict=True):
        ends = np.concatenate(own.get_segments())
        style = {"color": line.get_color(), "linestyle": "none", "clip_on": False}
        for side, head in (-1, "<"), (1, ">"):
            y = np.unique(ends[side * ends[:, 0] > reach, 1])
            ax.plot([side * reach] * len(y), y, marker=head, markersize=4, **style)


def _draw_frame(
    ax: Any, rows: list[Row], heights: np.ndarray, tolerances: Sequence[float]
) -> None:
    """Name the rows, set them off by stripes, and draw the lines to compare with."""
    ends = heights.cumsum()
    ax.set_yticks(ends - heights / 2, [row.text for row in rows], **LITERAL)
    ax.tick_params(axis="y", length=0, pad=6, labelsize="small")
    for row, label in zip(rows, ax.get_yticklabels(), strict=True):
        label.set_fontweight("bold" if row.bold else "normal")
    filled = np.flatnonzero([bool(row.parts) for row in rows])[:-1]
    for index in filled[::2]:
        top, bottom = ends[index] - heights[index], ends[index]
        ax.axhspan(top, bottom, color="black", alpha=0.04, linewidth=0, zorder=0.4)
    ax.grid(False)
    ax.spines["left"].set_visible(False)
    ax.axhline(ends[-2], color=GREY, linewidth=0.5)
    ax.vlines(0, 0, ends[-1], color=INK, linewidth=0.8)
    ax.xaxis.label.set_fontsize("small")
    ax.locator_params(axis="x", nbins=6, steps=[1, 2, 5, 10])
    draw_key(ax, "Filled: excludes 0", marker="o")
    draw_key(ax, "Hollow: includes 0", marker="o", markerfacecolor="white")
    if tolerances:
        style = {"color": GREY, "linestyle": (0, (3, 2)), "linewidth": 1}
        ax.vlines(tolerances, 0, ends[-1], **style)
        draw_key(ax, f"Tolerance {tolerances[-1]:g}", **style)


def _draw_table(ax: Any, cells: list[tuple[float, Numbers, Any]]) -> list:
    """Print each estimate and its rows to the right of the Axes, under headings."""
    from matplotlib.font_manager import FontProperties

    # Enough decimals for a rare outcome, whose errors are all small.
    typical = np.median([np.abs(numbers).max() for _, numbers, _ in cells])
    decimals = int(np.clip(1 - np.floor(np.log10(typical or 1)), 3, 6))

    def interval(numbers: Numbers) -> str:
        text = "{} ({} to {})".format(*interval_texts(*numbers, decimals))
        return text.replace("-", "\N{MINUS SIGN}")

    columns = {
        "Estimate (interval)": [interval(numbers) for _, numbers, _ in cells],
        "Rows": [f"{part.n_rows:,}" for *_, part in cells],
    }
    size = FontProperties(size="small").get_size_in_points()
    style = {"xycoords": ax.get_yaxis_transform(), "textcoords": "offset points"}
    style |= {"fontsize": size, "ha": "right", "annotation_clip": False}
    texts, right = [], 0.0
    for heading, column in columns.items():
        right += size * (_DIGIT_WIDTH * max(map(len, [heading, *column])) + 0.8)
        top = {"va": "bottom", "fontweight": "bold"}
        texts.append(ax.annotate(heading, (1, 0), (right, 1), **top, **style))
        texts += [
            ax.annotate(text, (1, y), (right, 0), va="center_baseline", **style)
            for (y, *_), text in zip(cells, column, strict=True)
        ]
    return texts
