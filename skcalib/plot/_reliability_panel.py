"""One Axes of a reliability diagram: its curves, its zoom and its histograms.

The histograms lie in lanes below the curves, on the same Axes. So a diagram fits
wherever a single Axes does, and a later call can add a model and widen the view.
"""

from typing import Any, NamedTuple

import numpy as np

from skcalib._inference._wording import percent
from skcalib._measures._decisions import round_up
from skcalib.plot._canvas import (
    GREY,
    draw_band,
    draw_band_key,
    draw_key,
    draw_reference,
    draw_series,
    mark,
    marked,
    thin,
)

# A zoom may leave out this share of the predictions, and this of the expected events.
_ROWS_OUTSIDE, _EVENTS_OUTSIDE = 0.01, 0.15
_WIDEST_ZOOM = 0.5
# A bar with more of the rows than this would flatten all the others.
_SPIKE = 0.2
_N_BARS, _MOST_POINTS = 100, 12
# Heights, as shares of the range of the curves.
_MARGIN, _CAPTION, _LANE, _LEAST_LANES = 0.025, 0.06, 0.06, 1.8


class Spread(NamedTuple):
    """Where the predictions lie: rising values, each with its share of the weight."""

    proba: np.ndarray
    mass: np.ndarray
    event_rate: np.ndarray


class Trace(NamedTuple):
    """One class's curve of one model."""

    proba: np.ndarray
    rate: np.ndarray
    bounds: np.ndarray | None  # (2, n_points)
    bin_edges: np.ndarray  # (2, n_points)
    spread: Spread
    band: Any  # the result that the bounds come from


def draw_trace(
    ax: Any, trace: Trace, name: Any, band: bool, overrides: dict[str, Any]
) -> tuple[Any, Any]:
    """Draw a curve and its bounds, and return both artists."""
    draw_reference(ax, [0, 1], [0, 1], "Perfect calibration")
    method = getattr(trace.band, "method", "binned")
    # A model with a few values has no curve between them to shade.
    as_points = method == "binned" or len(trace.proba) <= _MOST_POINTS
    shown = thin(trace.proba)
    proba, rate = trace.proba[shown], trace.rate[shown]
    line = draw_series(ax, proba, rate, name, overrides, markers=as_points)
    line._skcalib_reach = _reach(trace)
    if not band or trace.bounds is None:
        return line, None
    low, high = trace.bounds[:, shown]
    scope = "simultaneous" if trace.band.simultaneous else "pointwise"
    level = f"{percent(trace.band.confidence_level)} {scope}"
    if as_points:
        draw_key(ax, f"{level} intervals", marker="|", markersize=9)
        style = {"color": line.get_color(), "linewidth": 1, "alpha": 0.7}
        return line, ax.vlines(proba, low, high, zorder=2.5, **style)
    draw_band_key(ax, f"{level} band")
    return line, draw_band(ax, proba, low, high, line)


def add_histogram(ax: Any, spread: Spread, line: Any, split: bool) -> Any:
    """Add a model's histogram, which ``arrange`` then puts in its place."""
    from matplotlib.patches import StepPatch

    style = {"facecolor": line.get_color(), "alpha": 0.75, "linewidth": 0}
    style["snap"] = False  # snapping to pixels would erase the lowest bars
    patch: Any = StepPatch([0], [0, 1], fill=True, zorder=4.2, **style)
    patch._skcalib_spread, patch._skcalib_split = spread, split
    return mark(ax.add_artist(patch), "histogram")


def _reach(trace: Trace) -> tuple[float, float]:
    """Return the range that holds the bulk of the predictions, and their curve."""
    proba, mass, _ = trace.spread

    def quantile(weights: np.ndarray, level: float) -> float:
        reached = weights.cumsum()
        return proba[reached.searchsorted(level * reached[-1])]

    # A sharp model puts most rare events into a few rows, which must stay in view.
    first = min(
        quantile(mass, _ROWS_OUTSIDE), quantile(mass * (1 - proba), _EVENTS_OUTSIDE)
    )
    last = max(
        quantile(mass, 1 - _ROWS_OUTSIDE), quantile(mass * proba, 1 - _EVENTS_OUTSIDE)
    )
    bulk = (trace.bin_edges[1] >= first) & (trace.bin_edges[0] <= last)
    values = np.concatenate(([first, last], trace.proba[bulk], trace.rate[bulk]))
    low, high = values.min(), values.max()
    if trace.bounds is not None and bulk.any():
        # Wide bounds get some room, but must not undo the zoom.
        low = min(low, max(trace.bounds[0, bulk].min(), 1 - 1.25 * (1 - low)))
        high = max(high, min(trace.bounds[1, bulk].max(), 1.25 * high))
    return float(low), float(high)


def zoom(axes: list[Any]) -> tuple[float, float]:
    """Return the range for all curves on these Axes: [0, 1], or one of its ends."""
    lines = [line for ax in axes for line in marked(ax, "series")]
    reaches = np.array([getattr(line, "_skcalib_reach", (0, 1)) for line in lines])
    low, high = reaches[:, 0].min(), reaches[:, 1].max()
    if 0 < high <= _WIDEST_ZOOM:
        return 0.0, round_up(high)
    if 0 < 1 - low <= _WIDEST_ZOOM:
        return 1 - round_up(1 - low), 1.0
    return 0.0, 1.0


def arrange(axes: list[Any], low: float, high: float) -> float:
    """Set the view of Axes that share it. Return the histograms' share of it."""
    from skcalib.plot._ticks import TicksAbove

    span = high - low
    n_lanes = max(len(marked(ax, "histogram")) for ax in axes)
    ceiling = low - _MARGIN * span
    split = any(h._skcalib_split for ax in axes for h in marked(ax, "histogram"))
    lanes = _LANE * span * max(n_lanes, _LEAST_LANES) * (1.6 if split else 1)
    bottom = ceiling - (_CAPTION * span + lanes) * bool(n_lanes)
    top = high + _MARGIN * span
    for ax in axes:
        ax.set(xlim=(ceiling, top), ylim=(bottom, top))
        ax.xaxis.set_major_locator(TicksAbove(low))
        ax.yaxis.set_major_locator(TicksAbove(low))
        ax.spines["left"].set_bounds(low, high)
        for stale in marked(ax, "strip"):
            stale.remove()
        if patches := marked(ax, "histogram"):
            spreads = [patch._skcalib_spread for patch in patches]
            bars, caption = _pool(spreads, low, high, split)
            edges, lane = np.linspace(low, high, _N_BARS + 1), 0.93 * lanes / n_lanes
            for index, (patch, heights) in enumerate(zip(patches, bars, strict=True)):
                floor = bottom + lanes - (index + 1) * lane
                heights = 0.88 * lane * heights / len(heights)
                # The rows without the event hang from the middle of the lane.
                floor += 0.44 * lane * split
                below = floor - heights[1] if split else floor
                patch.set_data(floor + heights[0], edges, below)
                if split:
                    style = {"color": ax.get_facecolor(), "linewidth": 0.8}
                    mark(ax.axhline(floor, zorder=4.3, **style), "strip")
            _caption_strip(ax, (low, high), (bottom, ceiling), caption)
    return (ceiling - bottom) / (top - bottom)


def _pool(
    spreads: list[Spread], low: float, high: float, split: bool
) -> tuple[np.ndarray, str]:
    """Return the bars of each model and outcome, the tallest at 1, and a caption."""
    edges = np.linspace(low, high, _N_BARS + 1)[1:-1]
    bars, outside, notes = np.empty((len(spreads), 1 + split, _N_BARS)), 0.0, []
    for heights, (proba, mass, rate) in zip(bars, spreads, strict=True):
        inside = (proba >= low) & (proba <= high)
        # Closed on the right, like the fine bins that are pooled here.
        index = edges.searchsorted(proba[inside] - 1e-9 * (high - low))
        parts = (mass * rate, mass * (1 - rate)) if split else (mass,)
        for side, part in zip(heights, parts, strict=True):
            side[:] = np.bincount(index, part[inside], _N_BARS) / (part.sum() or 1)
        outside = max(outside, mass[~inside].sum())
    if bars.max() > _SPIKE:
        bars = np.sqrt(bars)
        notes.append("square-root scale")
    if outside > 0:
        share = "up to " * (len(spreads) > 1) + percent(float(f"{outside:.2g}"))
        sides = [f"below {low:g}"] * (low > 0) + [f"above {high:g}"] * (high < 1)
        notes.append(f"{share} {' or '.join(sides)}")
    peaks = bars.max(axis=2, keepdims=True)
    # A bar that holds any row at all must stay visible.
    bars = np.where(bars > 0, np.maximum(bars / np.where(peaks, peaks, 1), 0.05), 0)
    subject = "Events up, others down" if split else "Predictions"
    return bars, subject + f" ({'; '.join(notes)})" * bool(notes)


def _caption_strip(
    ax: Any, view: tuple[float, float], strip: tuple[float, float], caption: str
) -> None:
    from matplotlib.patches import Rectangle

    (low, high), (bottom, ceiling) = view, strip
    # A blank ground, so that no band or grid line runs through the histograms.
    ground = Rectangle((0, bottom), 1, ceiling - bottom, linewidth=0)
    ground.set_zorder(4 if low else 2.8)  # no curve falls below 0, but markers overlap
    ground.set(transform=ax.get_yaxis_transform(), facecolor=ax.get_facecolor())
    mark(ax.add_artist(ground), "strip")
    ax.spines[["left", "bottom"]].set_zorder(4.5)
    style = {"color": GREY, "fontsize": "x-small", "va": "center", "clip_on": True}
    middle = ceiling - 0.5 * _CAPTION * (high - low)
    text = mark(ax.text(low, middle, caption, zorder=4.4, **style), "strip")
    text.set_in_layout(False)
