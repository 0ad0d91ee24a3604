"""What a report says of small cells: that it shows some, or how it hid them."""

from skcalib._inference._intervals import LEAST_UNITS
from skcalib._inference._wording import count
from skcalib.report._render._phrases import quoted, series
from skcalib.report._summary import POOLED, Summary


def on_small_cells(summary: Summary) -> str | None:
    """Return the sentences, if there is anything to say."""
    cells, least = summary.small_cells, summary.settings.min_cell
    size = count(least or LEAST_UNITS, summary.study.unit)
    if least is None:
        if not cells.n_small:
            return None
        return (
            f"This report shows {count(cells.n_small, 'subgroup')} with fewer than "
            f"{size}, and so may disclose a single patient's outcome. "
            "Before you share it, pool such small cells with min_cell (--min-cell on "
            "the command line)."
        )
    found = [f"No subgroup with fewer than {size} is shown."]
    if cells.pooled:
        found.append(
            f"In {_named(cells.pooled)}, {quoted(POOLED)} holds the smaller ones, and "
            "any others that would give them away by subtraction."
        )
    if cells.hidden:
        found.append(f"Nothing was left to show of {_named(cells.hidden)}.")
    found += [
        f"The threshold {threshold:g} is left out, as it sets fewer than that apart."
        for threshold in cells.thresholds
    ]
    if cells.shared_rows:
        found.append(
            "All models were judged on the rows that all have, as the difference "
            "between two could disclose the others."
        )
    return " ".join(found)


def _named(names: tuple[str | None, ...]) -> str:
    return series(["the subgroups" if name is None else quoted(name) for name in names])
