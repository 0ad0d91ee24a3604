"""Performance in each site, pooled, and in a new one."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from skcalib._inference._wording import percent
from skcalib._inputs._arrays import check_same_length
from skcalib._inputs._categories import Categories
from skcalib._inputs._subgroups import read_subgroups
from skcalib._measures._strata import MOST_LEVELS
from skcalib._measures._subgroups import Breakdown
from skcalib._measures._table import MEASURES
from skcalib.plot import SiteDisplay
from skcalib.report._analysis._cohort import Cohort, plain_levels
from skcalib.report._render._cells import Cell, Table, level_cell, size_cell
from skcalib.report._render._figures import Figure, Painter, Panel
from skcalib.report._render._json import estimate_entry
from skcalib.report._render._phrases import label_text, quoted
from skcalib.report._summary import ModelSummary, Settings, Summary
from skcalib.report._topic import Remark, Request, Topic
from skcalib.report._topics._pooled import on_new_site, pooled_entry, pooled_table
from skcalib.report._topics._shared import (
    RATIO,
    arguments,
    as_estimate,
    judge_cells,
    remark_on_cells,
)
from skcalib.verification import PooledEstimate, PooledSites, pool_sites

_MOST_SITES = 40


def ask_sites(sites: Any, n_rows: int) -> Request:
    """Check each row's site."""
    levels, codes = read_subgroups(sites, "sites")
    check_same_length(y_true=range(n_rows), sites=codes)
    if len(levels) > MOST_LEVELS:
        raise ValueError(
            f"sites has {len(levels):,} levels, more than {MOST_LEVELS:,}. Patients "
            "belong in groups."
        )
    return Request("sites", _answer, Categories(plain_levels(levels), codes))


def _answer(
    cohort: Cohort, settings: Settings, cells: Categories, n_sharing: int
) -> "Sites":
    # By number, since a pool's name does not sort among numeric ones.
    is_missing = [level is None for level in cells.levels]
    numbers = np.where(is_missing, np.nan, np.arange(len(cells.levels)))[cells.codes]

    def named(pooled: PooledEstimate) -> PooledEstimate:
        sites = (
            one if one.site is None else replace(one, site=cells.levels[int(one.site)])
            for one in pooled.sites
        )
        return replace(pooled, sites=tuple(sites))

    found = Sites({}, {})
    for name, rows in cohort.rows.items():
        own = pool_sites(sites=numbers[rows.rows], **arguments(rows, settings))
        found.pooled[name] = PooledSites([named(own[k]) for k in own], "", own.caution)
        found.tested[name] = judge_cells(rows, cells, settings, n_sharing)
    return found


@dataclass(frozen=True)
class Sites(Topic):
    """For each model, a meta-analysis of its sites, and a test of each."""

    pooled: dict[str, PooledSites]
    tested: dict[str, Breakdown]

    key, heading = "sites", "Sites"
    checklist = "Sites gives the heterogeneity across clusters (12d, 23b)."

    def remark(self, model: ModelSummary, summary: Summary) -> Remark:
        own = self.pooled[model.name]
        found = remark_on_cells(self.tested[model.name], "site", summary)
        cautions = (own.caution,) if own.caution else ()
        return found._replace(
            details=found.details + on_new_site(own), cautions=cautions
        )

    def tables(self, summary: Summary, whole: bool) -> list[Table]:
        return [
            table
            for name, own in self.pooled.items()
            for table in (
                pooled_table("sites_pooled", name, own),
                self._each(name, whole),
            )
        ]

    def _each(self, model: str, whole: bool) -> Table:
        own = self.pooled[model]
        sites, level = own[RATIO].sites, percent(own[RATIO].confidence_level)
        errors = {error.level: error for error in self.tested[model].result.subgroups}
        caption = (
            f"Performance of {quoted(model)} in each site, with {level} confidence "
            "intervals for each alone. A site is marked as off only after correction "
            "for multiple testing."
        )
        shown = np.argsort([-site.n_events for site in sites], kind="stable")
        if not whole and len(shown) > _MOST_SITES:
            shown = shown[:_MOST_SITES]
            caption += (
                f" These are the {_MOST_SITES} of {len(sites):,} with most events; the "
                "workbook and the JSON have all."
            )
        header = [Cell("Site"), Cell("Rows", "(events)")]
        header += [Cell(MEASURES[key].short or MEASURES[key].label) for key in own]
        table = Table("sites", caption, header, model=label_text(model))
        for index in np.sort(shown):
            site = sites[index]
            cells = [table.cell(key, as_estimate(own[key].sites[index])) for key in own]
            size = size_cell(site.n_rows, site.n_events)
            table.add(level_cell(errors[site.site]), [size, *cells])
        return table

    def figures(self, painter: Painter) -> list[Figure]:
        return [
            Figure(
                f"Performance of {quoted(name)} in each site, with {painter.level} "
                "confidence intervals. A marker's area follows its site's weight. The "
                "diamond is the pooled estimate, and the bars the usual and the "
                "cautious prediction interval for a new site.",
                "wide",
                [Panel(painter.title(name), (8.6, 5), partial(_draw, own))],
            )
            for name, own in self.pooled.items()
        ]

    def methods(self, summary: Summary) -> str:
        return (
            "The sites' log observed/expected ratios, intercepts, slopes and logit "
            "AUCs were pooled by random-effects meta-analysis (REML), with "
            "Hartung-Knapp confidence intervals, and prediction intervals on k - 2 "
            "degrees of freedom for k sites. Cautious prediction intervals integrate "
            "over the between-site standard deviation, with a flat prior. Each site's "
            "calibration was tested, with Bonferroni correction."
        )

    def content(self) -> dict[str, Any]:
        return {
            name: {"pooled": pooled_entry(own), "sites": self._entries(name)}
            for name, own in self.pooled.items()
        }

    def _entries(self, model: str) -> list[dict[str, Any]]:
        own = self.pooled[model]
        errors = {error.level: error for error in self.tested[model].result.subgroups}
        return [
            {"site": site.site, "n": site.n_rows, "n_events": site.n_events}
            | {"direction": errors[site.site].direction}
            | {key: estimate_entry(as_estimate(own[key].sites[index])) for key in own}
            for index, site in enumerate(own[RATIO].sites)
        ]


def _draw(result: PooledSites, ax: Any) -> SiteDisplay:
    figure = ax.figure
    ax.remove()
    return SiteDisplay(result).plot(figure.subplots(1, len(result)))
