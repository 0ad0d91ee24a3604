"""A box of a model's measures, in a corner of its plot."""

from typing import Any

from skcalib._inference._wording import percent
from skcalib._measures._format import float_texts
from skcalib._measures._table import MEASURES
from skcalib.plot._canvas import INK, mark, marked
from skcalib.plot._text import LITERAL, fit_text
from skcalib.verification import MeasureEstimates

USUAL = (
    *("observed_expected_ratio", "calibration_intercept", "calibration_slope"),
    *("integrated_calibration_index", "roc_auc_score"),
)


def draw_statistics(
    ax: Any, name: Any, estimates: MeasureEstimates, color: str | None
) -> Any:
    """Write the measures in the top left corner, below those that are there."""
    levels = {percent(one.confidence_level) for one in estimates.values()}
    heading = f"{fit_text(name, 24, 1)}, with" if name is not None else "With"
    lines = [f"{heading} {' or '.join(sorted(levels))} intervals"]
    for key, one in estimates.items():
        value, bounds = float_texts(key, one.value, one.low, one.high)
        label = MEASURES[key].short or MEASURES[key].label
        lines.append(f"{label} {value or 'n/a'}" + f" ({bounds})" * bool(bounds))
    place = {"xy": (0.02, 1), "xycoords": "axes fraction"}
    if earlier := marked(ax, "statistics"):
        place = {"xy": (0, 0), "xycoords": earlier[-1]}
    style = {"color": color or INK, "fontsize": "x-small", "va": "top", "zorder": 4}
    place |= {"xytext": (0, -6), "textcoords": "offset points"}
    text = ax.annotate("\n".join(lines), **place, **style, **LITERAL)
    text.set_in_layout(False)
    return mark(text, "statistics")
