"""What several topics do: hand rows to a public function, and word its result."""

import math
from typing import Any

from skcalib._censoring._predictions import CensoredPredictions, Risks
from skcalib._inference._intervals import Estimate
from skcalib._inference._wording import percent
from skcalib._inputs._categories import Categories
from skcalib._measures._subgroup_table import fair_subgroups
from skcalib._measures._subgroups import Breakdown, SubgroupJudge
from skcalib.report._render._parts import PartWriter
from skcalib.report._summary import Settings, Summary
from skcalib.report._topic import Remark

RATIO, SLOPE = "observed_expected_ratio", "calibration_slope"
NOUNS = {SLOPE: "the slope", RATIO: "observed/expected", "roc_auc_score": "the AUC"}


def arguments(rows: Risks, settings: Settings) -> dict[str, Any]:
    """Return the keywords that give a function of ``verification`` these rows."""
    return {
        "y_true": rows.outcome if isinstance(rows, CensoredPredictions) else rows.codes,
        "y_proba": rows.proba,
        "labels": rows.classes,
        "groups": rows.groups,
        "sample_weight": rows.weights,
        "confidence_level": settings.confidence_level,
    }


def as_estimate(found: Any) -> Estimate:
    """Return a public estimate, whose absent numbers are NaN, as the report's own."""
    numbers = found.value, found.low, found.high
    value, low, high = (x if math.isfinite(x) else None for x in numbers)
    if low is None or high is None:
        return Estimate(value, reason=found.note or "These rows allow no interval.")
    return Estimate(value, low, high, note=found.note)


def judge_cells(
    rows: Any, cells: Categories, settings: Settings, n_sharing: int
) -> Breakdown:
    """Judge sites or periods as subgroups are, with one level for all of them."""
    options = settings.confidence_level, settings.n_bins, settings.interval_level
    own = cells._replace(codes=cells.codes[rows.rows])
    judge = SubgroupJudge(*options, measures=(RATIO,), n_sharing=n_sharing)
    return judge.by_feature(rows, {None: own})


def remark_on_cells(cells: Breakdown, noun: str, summary: Summary) -> Remark:
    """Say which of them are shown to be off."""
    if not fair_subgroups(cells.result):
        return Remark([])
    level = percent(summary.settings.confidence_level)
    writer = PartWriter(cells, noun, f"{noun}s", level)
    details = writer.details()[:1]  # the table names the others
    if not writer.off:
        return Remark(details)
    return Remark(details, f"{noun}s", writer.headline())
