"""The parts of a forest plot: its rows, its markers, its frame and its table."""

from typing import Any, NamedTuple

import numpy as np

from skcalib._inference._intervals import LEAST_UNITS
from skcalib._inference._wording import interval_texts, percent
from skcalib._measures._subgroup_table import prominence
from skcalib.plot._canvas import GREY, INK, draw_key, draw_series
from skcalib.plot._text import LITERAL, fit_text
from skcalib.verification import SubgroupCalibration, SubgroupError

Estimate = tuple[float, float, float]  # the value, and its lower and upper bound
# What a digit of the table takes, as a share of the font's size.
_DIGIT_WIDTH = 0.6
_MOST_ROWS = 0.8


class Row(NamedTuple):
    """A heading, or a subgroup with each model's error, or None where it has none."""

    text: str
    errors: list[SubgroupError | None]
    bold: bool = False


def list_rows(results: list[SubgroupCalibration], most: int) -> list[Row]:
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


def estimate(error: SubgroupError, show: str) -> Estimate:
    """Return the numbers that stand for a subgroup."""
    if show == "error":
        return error.value, error.low, error.high
    observed = np.array([error.observed, error.observed_low, error.observed_high])
    value, low, high = observed - error.expected
    return value, low, high


def axis_name(results: list[SubgroupCalibration], show: str) -> str:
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


def draw_model(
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


def axis_reach(rows: list[Row], show: str, tolerance: float | None) -> float:
    """Return where to cut the axis, if a few small subgroups would squash the rest."""
    errors = [error for row in rows for error in row.errors if error]
    value, low, high = numbers = np.array([estimate(e, show) for e in errors]).T
    farthest = np.abs(numbers).max(axis=0)
    sizes = np.array([e.n_rows * (e.n_groups >= LEAST_UNITS) for e in errors])
    sizes[-len(rows[-1].errors) :] = 0  # all rows together
    order = farthest.argsort()
    usual = order[sizes[order].cumsum().searchsorted(_MOST_ROWS * sizes.sum())]
    shown = np.abs(value[(low > 0) | (high < 0)]).max(initial=tolerance or 0)
    reach = max(2 * farthest[usual], 1.15 * shown)
    return reach if sizes.any() and 0 < 1.3 * reach < farthest.max() else np.inf


def cut_axis(ax: Any, lines: list, intervals: list, reach: float) -> None:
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


def draw_frame(
    ax: Any,
    rows: list[Row],
    heights: np.ndarray,
    show: str,
    tolerance: float | None,
) -> None:
    """Name the rows, set them off by stripes, and draw the lines to compare with."""
    ends = heights.cumsum()
    ax.set_yticks(ends - heights / 2, [row.text for row in rows], **LITERAL)
    ax.tick_params(axis="y", length=0, pad=6, labelsize="small")
    for row, label in zip(rows, ax.get_yticklabels(), strict=True):
        label.set_fontweight("bold" if row.bold else "normal")
    filled = np.flatnonzero([bool(row.errors) for row in rows])[:-1]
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
    if tolerance is not None:
        marks = [tolerance] if show == "error" else [-tolerance, tolerance]
        style = {"color": GREY, "linestyle": (0, (3, 2)), "linewidth": 1}
        ax.vlines(marks, 0, ends[-1], **style)
        draw_key(ax, f"Tolerance {tolerance:g}", **style)


def draw_table(ax: Any, cells: list[tuple[float, Estimate, SubgroupError]]) -> list:
    """Print each estimate and its rows to the right of the Axes, under headings."""
    from matplotlib.font_manager import FontProperties

    # Enough decimals for a rare outcome, whose errors are all small.
    typical = np.median([np.abs(numbers).max() for _, numbers, _ in cells])
    decimals = int(np.clip(1 - np.floor(np.log10(typical or 1)), 3, 6))

    def interval(numbers: Estimate) -> str:
        text = "{} ({} to {})".format(*interval_texts(*numbers, decimals))
        return text.replace("-", "\N{MINUS SIGN}")

    columns = {
        "Estimate (interval)": [interval(numbers) for _, numbers, _ in cells],
        "Rows": [f"{error.n_rows:,}" for *_, error in cells],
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
