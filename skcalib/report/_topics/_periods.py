"""Calibration over time: in each month, quarter or year, and as a monitor saw it."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from skcalib._inference._wording import percent
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._categories import Categories
from skcalib._inputs._dates import read_times
from skcalib._inputs._options import check_choice
from skcalib._measures._subgroups import Breakdown, alarm_level
from skcalib.report._analysis._cohort import Cohort
from skcalib.report._render._cells import Cell, Table, level_cell, share_cell, size_cell
from skcalib.report._render._figures import Figure, Painter, Panel
from skcalib.report._render._json import part_entries
from skcalib.report._render._phrases import label_text, quoted
from skcalib.report._summary import ModelSummary, Settings, Summary
from skcalib.report._topic import Remark, Request, Topic
from skcalib.report._topics._shared import RATIO, judge_cells, remark_on_cells
from skcalib.report._topics._watch import TOLERANCE, Watch, watch

_MONTHS = {"month": 1, "quarter": 3, "year": 12}
_MOST_PERIODS, _ROWS_PER_PERIOD = 24, 100
_FIRST_ROWS = (
    "The monitor counts only a group's first row, and the periods count every row. The "
    "two can disagree, as when sicker patients come more often."
)


def ask_periods(dates: Any, period: Any, n_rows: int) -> Request:
    """Check each row's date, and cut the dates into periods."""
    days = read_times(dates).astype("datetime64[D]")
    check_same_length(y_true=range(n_rows), dates=days)
    if not (dated := ~np.isnat(days)).any():
        raise ValueError("dates is missing in every row. Leave it out.")
    months = days[dated].astype("datetime64[M]").astype(int)
    if check_choice(period, "period", ("auto", *_MONTHS)) == "auto":
        most = np.clip(len(months) / _ROWS_PER_PERIOD, 4, _MOST_PERIODS)
        fine = (k for k, n in _MONTHS.items() if len(np.unique(months // n)) <= most)
        period = next(fine, "year")
    numbers, own = np.unique(months // _MONTHS[period], return_inverse=True)
    levels = [_name(number, period) for number in numbers.tolist()]
    codes = np.full(n_rows, len(levels))
    codes[dated] = own
    cells = Categories(np.array([*levels, None], object), codes)
    return Request("periods", partial(_answer, days, period), cells)


def _name(number: int, period: str) -> str:
    years, part = divmod(number, 12 // _MONTHS[period])
    rest = {"month": f"-{part + 1:02}", "quarter": f" Q{part + 1}", "year": ""}[period]
    return f"{1970 + years}{rest}"


def _answer(
    days: np.ndarray,
    period: str,
    cohort: Cohort,
    settings: Settings,
    cells: Categories,
    n_sharing: int,
) -> "Periods":
    every = cohort.rows.items()
    return Periods(
        period,
        {name: judge_cells(rows, cells, settings, n_sharing) for name, rows in every},
        {name: watch(rows, days, cohort, settings) for name, rows in every},
    )


@dataclass(frozen=True)
class Periods(Topic):
    """For each model, its periods, and the monitor's result or why it was not run."""

    period: str
    tested: dict[str, Breakdown]
    watches: dict[str, Watch | str]

    key, heading = "periods", "Over time"

    def remark(self, model: ModelSummary, summary: Summary) -> Remark:
        found = remark_on_cells(self.tested[model.name], "period", summary)
        if isinstance(own := self.watches[model.name], str):
            return found._replace(cautions=(f"The monitor was not run, as {own}.",))
        if summary.study.grouped:
            found = found._replace(cautions=(*found.cautions, _FIRST_ROWS))
        if (alarm := own.history.alarm) is None:
            found.details.append(f"Up to {own.days[-1]}, the monitor raises no alarm.")
            return found
        where = label_text(alarm.subgroup)
        if alarm.feature is not None:
            where = f"{label_text(alarm.feature)}: {where}"
        where = "" if alarm.subgroup is None else f" in {quoted(where)}"
        where += " for groups' first rows" * summary.study.grouped
        when = f"{'by' if summary.settings.min_cell else 'on'} {own.day(alarm.row)}"
        said = (
            f"The monitor raises an alarm {when}: the predictions{where} were "
            f"{alarm.direction} from about {own.day(alarm.change_row)}."
        )
        return Remark([said, *found.details], "periods", said, found.cautions)

    def tables(self, summary: Summary, whole: bool) -> list[Table]:
        tables = []
        for name, own in self.tested.items():
            caption = (
                f"Calibration of {quoted(name)} by {self.period}, with "
                f"{percent(summary.settings.confidence_level)} confidence intervals "
                "for each alone. A period is marked as off only after correction for "
                "multiple testing."
            )
            header = [Cell(self.period.capitalize()), Cell("Rows", "(events)")]
            header += map(Cell, ("Observed", "Predicted", "Observed/expected"))
            tables.append(
                table := Table("periods", caption, header, "", label_text(name))
            )
            for error, n_events, measures in own.parts:
                cells = [size_cell(error.n_rows, n_events)]
                cells += [share_cell(error.observed), share_cell(error.expected)]
                table.add(
                    level_cell(error), [*cells, table.cell(RATIO, measures[RATIO])]
                )
        return tables

    def figures(self, painter: Painter) -> list[Figure]:
        figures, size = [], (8.6, 3.3)
        for name, own in self.tested.items():
            caption = (
                f"Observed over expected events of {quoted(name)} by {self.period}, "
                f"with {painter.level} confidence intervals."
            )
            drawings: dict[str, Any] = {"": partial(_draw, own)}
            if not isinstance(seen := self.watches[name], str):
                caption += " The alarm is where the evidence reaches the threshold."
                drawings = {f"A. By {self.period}": drawings[""]}
                drawings["B. The monitor"] = seen.draw
            panels = [
                Panel(painter.title(name, text), size, draw)
                for text, draw in drawings.items()
            ]
            figures.append(Figure(caption, "wide", panels))
        return figures

    def methods(self, summary: Summary) -> str:
        text = (
            f"Each {self.period}'s calibration was tested, with Bonferroni correction."
        )
        if all(isinstance(own, str) for own in self.watches.values()):
            return text
        level = percent(alarm_level(summary.settings.confidence_level))
        text = (
            f"{text} The rows were also monitored in the order of their dates, with "
            "ties in random order, by a mixture of likelihood ratios that tolerates an "
            f"odds ratio of {TOLERANCE}, with a false alarm rate of at most {level}."
        )
        return text + " It counted each group's first row." * summary.study.grouped

    def content(self) -> dict[str, Any]:
        return {
            name: {"period": self.period, "periods": part_entries(own)}
            | _watch_entry(self.watches[name])
            for name, own in self.tested.items()
        }


def _watch_entry(own: Watch | str) -> dict[str, Any]:
    if isinstance(own, str):
        return {"monitored": False, "alarm": None}
    alarm = own.history.alarm
    entry = alarm and {
        "date": str(own.day(alarm.row)),
        "change_date": str(own.day(alarm.change_row)),
        **{key: getattr(alarm, key) for key in ("direction", "feature", "subgroup")},
    }
    return {"monitored": True, "alarm": entry}


def _draw(periods: Breakdown, ax: Any) -> None:
    """Draw the periods, but not the rows that were pooled or have no date."""
    dated = [part for part in periods.parts if str(part.error.level)[0].isdigit()]
    ratios = [part.measures[RATIO] for part in dated]
    ends = np.array([(one.value, one.low, one.high) for one in ratios], float)
    value, low, high = ends.reshape(-1, 3).T
    x, every = np.arange(len(dated)), len(dated) // (_MOST_PERIODS + 1) + 1
    ax.axhline(1, color="#777777", linewidth=0.9)
    ax.vlines(x, low, high, color="#0072b2", linewidth=1.3)
    ax.plot(x, value, "o", color="#0072b2", markersize=5)
    names = [part.error.level for part in dated[::every]]
    ax.set_xticks(x[::every], names, rotation=45, ha="right", rotation_mode="anchor")
    ax.set_ylabel("Observed/expected")
    ax.spines[["top", "right"]].set_visible(False)
