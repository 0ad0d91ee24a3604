"""The look that all Displays share, and what lets several of them share one Axes.

What an Axes already holds is read from a mark on its artists, so there is no state
that could outlive ``ax.clear()``.
"""

import math
from typing import Any

import numpy as np

from skcalib._inputs._extras import require_extra
from skcalib._inputs._options import check_flag
from skcalib.plot._text import LITERAL, as_label, fit_text, from_label

INK, GREY, FAINT = "#222222", "#777777", "#ebebeb"
# Okabe and Ito's palette, without its yellow. Dashes and markers say the same in grey.
_COLORS = ("#0072b2", "#d55e00", "#009e73", INK, "#cc79a7", "#e69f00", "#56b4e9")
_DASHES = (
    "-",
    (0, (4, 1.5)),
    (0, (1, 1.2)),
    (0, (5, 1.2, 1, 1.2)),
    (0, (9, 2)),
    (0, (3.5, 1.2, 1, 1.2, 1, 1.2)),
)
# With the sizes at which they look equally heavy.
_MARKERS = tuple(zip("os^DvPX<>*h", (6, 5.5, 7, 5, 7, 7, 7, 7, 7, 9, 6.5), strict=True))
_MARK = "_skcalib_role"
MOST_ENTRIES_INSIDE = 7


def new_figure(size: tuple[float, float], **grid: Any) -> Any:
    """Return the Axes of a new pyplot figure. Nothing else here imports pyplot."""
    require_extra("report", "matplotlib")
    import matplotlib.pyplot as plt

    return plt.subplots(figsize=size, layout="constrained", **grid)[1]


def new_grid(
    n_panels: int, size: tuple[float, float], widest: int, n_columns: int | None = None
) -> list[Any]:
    """Return the Axes of a new figure with so many panels of one size, in even rows."""
    n_columns = n_columns or math.ceil(n_panels / math.ceil(n_panels / widest))
    n_rows = math.ceil(n_panels / n_columns)
    size = (size[0] * n_columns + 0.5, size[1] * n_rows + 0.7)
    axes = list(new_figure(size, nrows=n_rows, ncols=n_columns, squeeze=False).flat)
    # So that a title is not read as the label of the axis above it.
    axes[0].figure.get_layout_engine().set(hspace=0.08)
    for spare in axes[n_panels:]:
        spare.remove()
    return axes[:n_panels]


def panels(ax: Any, n_panels: int, what: str, other_remedy: str) -> list[Any]:
    """Return the first of the given Axes, if there are enough."""
    axes = list(np.ravel(ax))
    if len(axes) < n_panels:
        raise ValueError(
            f"ax holds {len(axes)} Axes, but there are {n_panels} {what}. Pass an Axes "
            f"for each.{other_remedy}"
        )
    return axes[:n_panels]


def prepare_axes(ax: Any, size: tuple[float, float] = (5.6, 4.0)) -> Any:
    """Return ``ax``, or a new one, with a light frame and grid."""
    if ax is None:
        ax = new_figure(size)
    if not hasattr(ax, "spines"):
        raise TypeError(
            f"ax must be one matplotlib Axes; got {type(ax).__name__}. "
            "Make one with figure.add_subplot()."
        )
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(True, color=FAINT, linewidth=0.6)
    return ax


def mark(artist: Any, role: str) -> Any:
    """Note what an artist stands for, and return it."""
    setattr(artist, _MARK, role)
    return artist


def marked(ax: Any, role: str) -> list[Any]:
    """Return the artists that Displays have drawn in this role, oldest first."""
    return [item for item in ax.get_children() if getattr(item, _MARK, None) == role]


def draw_series(
    ax: Any,
    x: Any,
    y: Any,
    name: Any,
    overrides: dict[str, Any],
    *,
    markers: bool = False,
    note: str = "",
    **defaults: Any,
) -> Any:
    """Draw one model's line in the next free style."""
    from matplotlib.cbook import normalize_kwargs
    from matplotlib.lines import Line2D

    index = len(marked(ax, "series"))
    if name is None:
        name = f"Model {index + 1}" if index else "Model"
    marker, size = _MARKERS[index % len(_MARKERS)]
    style = {
        "color": _COLORS[index % len(_COLORS)],
        "linestyle": _DASHES[index % len(_DASHES)],
        "linewidth": 1.3 if markers else 1.7,
        "marker": marker if markers else "none",
        "markersize": size,
        "markeredgecolor": "white",
        "markeredgewidth": 0.5,
        "label": as_label(fit_text(name) + note),
        "zorder": 3,
    }
    style |= defaults | normalize_kwargs(overrides, Line2D)
    line = mark(ax.plot(x, y, **style)[0], "series")
    line._skcalib_name = None if "label" in overrides else line.get_label()
    line._skcalib_dashes = style["linestyle"]  # get_linestyle() forgets the pattern
    return line


def draw_reference(ax: Any, x: Any, y: Any, label: str, **style: Any) -> Any:
    """Draw a thin line to compare with, unless the Axes has that very line."""
    points = np.column_stack((x, y))
    for line in marked(ax, "reference"):
        if line.get_label() == label and np.array_equal(line.get_xydata(), points):
            return line
    style = {"color": GREY, "linewidth": 0.9, "zorder": 2} | style
    return mark(ax.plot(x, y, label=label, **style)[0], "reference")


def draw_rule(ax: Any, label: str, height: float | None = None) -> Any:
    """Draw an endless diagonal, or a level line at ``height``, unless it is there."""
    for line in marked(ax, "reference"):
        if line.get_label() == label:
            return line
    style = {"color": GREY, "linewidth": 0.9, "label": label}
    if height is None:
        return mark(ax.axline((0, 0), slope=1, **style), "reference")
    return mark(ax.axhline(height, **style), "reference")


def draw_band(
    ax: Any,
    x: Any,
    low: Any,
    high: Any,
    line: Any,
    *,
    alpha: float = 0.17,
    outline: bool = False,
    **style: Any,
) -> Any:
    """Shade between two bounds. An outline says also in grey whose band it is."""
    from matplotlib.colors import to_rgba

    color = line.get_color()
    style |= {"facecolor": to_rgba(color, alpha), "edgecolor": to_rgba(color, 0.7)}
    style |= {
        "linewidth": 0.7 * outline,
        "linestyle": line._skcalib_dashes if outline else "-",
    }
    return ax.fill_between(x, low, high, zorder=1.5, **style)


def draw_key(ax: Any, label: str, **style: Any) -> Any:
    """Give the legend an entry, in grey, that explains a mark of every model."""
    for line in marked(ax, "key"):
        if line.get_label() == label:
            return line
    style = {"color": GREY, "linestyle": "none"} | style
    return mark(ax.plot([], [], label=label, **style)[0], "key")


def draw_band_key(ax: Any, label: str) -> Any:
    """Give the legend an entry for the shaded bands."""
    style = {"linestyle": "-", "linewidth": 7, "solid_capstyle": "butt"}
    return draw_key(ax, label, alpha=0.3, **style)


def draw_legend(
    ax: Any, wanted: bool | str, *, above_grid: bool = False, **placement: Any
) -> Any:
    """List all that the Axes holds, models first, with their names as written."""
    if isinstance(wanted, str):
        placement["loc"] = wanted
    elif not check_flag(wanted, "legend"):
        return None
    series = marked(ax, "series")
    entries = [item for item in series if not item.get_label().startswith("_")]
    others = zip(*ax.get_legend_handles_labels(), strict=True)
    entries += {label: item for item, label in others if item not in series}.values()
    options = {"loc": "best", "fontsize": "small", "handlelength": 3.0}
    options |= {"edgecolor": "none", "framealpha": 0.85, "labelspacing": 0.35}
    if above_grid:
        width = 0.8 + 0.075 * max(len(item.get_label()[:30]) for item in entries)
        n_columns = max(int(ax.figure.get_figwidth() / width), 1)
        placement = {"loc": placement.get("loc", "outside upper center")}
        placement["ncols"] = n_columns
    elif len(entries) > MOST_ENTRIES_INSIDE and "loc" not in placement:
        if root_figure(ax).get_layout_engine() is None:
            placement = {"ncols": 2, "fontsize": "x-small"} | placement
        else:
            placement = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)}
    legend = (ax.figure if above_grid else ax).legend(
        handles=entries, **options | placement
    )
    for item, text in zip(entries, legend.get_texts(), strict=True):
        if item.get_label() == getattr(item, "_skcalib_name", None):
            text.set(text=from_label(item.get_label()), **LITERAL)
    return legend


def label_axes(ax: Any, xlabel: str, ylabel: str) -> None:
    """Name the axes, with texts that may hold a user's words."""
    ax.set_xlabel(xlabel, **LITERAL)
    ax.set_ylabel(ylabel, **LITERAL)


def start_at_zero(ax: Any) -> None:
    """Show all that is drawn, from just below 0, where a line is not half hidden."""
    top = ax.dataLim.ymax if ax.dataLim.ymax > 0 else 1
    ax.set_ylim(-0.015 * top, 1.06 * top)


def root_figure(ax: Any) -> Any:
    """Return the Figure that can be saved, also for an Axes in a subfigure."""
    return ax.figure.figure


def thin(*coordinates: np.ndarray, n_points: int = 300) -> np.ndarray:
    """Return the positions of enough points to draw a curve of any length.

    They are spread evenly along each of the coordinates, which must be monotone. Both
    sides of a jump are kept.
    """
    n_all = len(coordinates[0])
    if n_all <= 2 * n_points:
        return np.arange(n_all)
    kept = [np.array([0, n_all - 1])]
    for values in coordinates:
        rising = values if values[0] <= values[-1] else -values
        stops = np.linspace(rising[0], rising[-1], n_points // len(coordinates))
        after = rising.searchsorted(stops)
        kept += [after - 1, after]
    return np.unique(np.concatenate(kept).clip(0, n_all - 1))
