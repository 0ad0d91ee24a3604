"""Estimates that were pooled over sites: as a sentence, a table and JSON."""

import math
from collections.abc import Mapping
from typing import Any

from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import percent
from skcalib._measures._format import value_and_range
from skcalib._measures._table import MEASURES
from skcalib.report._render._cells import Cell, Table, number_cell
from skcalib.report._render._json import estimate_entry
from skcalib.report._render._phrases import label_text, quoted, series
from skcalib.report._topics._shared import NOUNS, as_estimate

_SPREAD = (
    *("prediction_low", "prediction_high", "cautious_low", "cautious_high"),
    *("tau2", "i2", "n_sites"),
)


def _range(pooled: Any, low: float, high: float) -> Cell:
    text = "n/a"
    if all(map(math.isfinite, (pooled.value, low, high))):
        text = value_and_range(pooled.name, Estimate(pooled.value, low, high))[1]
    return Cell(text, values={"{} low": low, "{} high": high})


def on_new_site(pooled: Mapping[str, Any]) -> list[str]:
    """Say what a new site may expect, if there are enough sites to tell."""
    ranges = [
        f"{NOUNS[key]} from {_range(one, one.cautious_low, one.cautious_high).text}"
        for key, one in pooled.items()
        if key in NOUNS and math.isfinite(one.cautious_low + one.cautious_high)
    ]
    if not ranges:
        return []
    level = percent(next(iter(pooled.values())).confidence_level)
    how = f"cautious {level} prediction intervals"
    return [f"In a new site, expect {series(ranges)} ({how})."]


def pooled_table(key: str, model: str, pooled: Mapping[str, Any]) -> Table:
    """Return a row for each measure."""
    level = percent(next(iter(pooled.values())).confidence_level)
    caption = (
        f"Performance of {quoted(model)} pooled over sites, with {level} confidence "
        "intervals, and prediction intervals for a new site. The cautious ones allow "
        "for the uncertainty of the between-site variance. I² is the share of the "
        "variation between sites that is not due to chance."
    )
    header = list(
        map(Cell, ("Measure", "Pooled", "New site", "Cautious", "I²", "Sites"))
    )
    table = Table(key, caption, header, model=label_text(model))
    for name, one in pooled.items():
        cells = [
            table.cell(name, as_estimate(one)),
            _range(one, one.prediction_low, one.prediction_high),
            _range(one, one.cautious_low, one.cautious_high),
            number_cell(one.i2, f"{one.i2:.0%}")._replace(values={"I2": one.i2}),
            number_cell(one.n_sites),
        ]
        table.add(MEASURES[name].label, cells)
    return table


def pooled_entry(pooled: Mapping[str, Any]) -> dict[str, Any]:
    """Return each measure's entry in the JSON."""
    return {
        name: estimate_entry(as_estimate(one)) | {k: getattr(one, k) for k in _SPREAD}
        for name, one in pooled.items()
    }
