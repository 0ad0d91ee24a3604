"""The measures within each subgroup, and of each class against the rest."""

from dataclasses import replace
from typing import Any

import numpy as np

from skcalib._inputs._categories import Categories
from skcalib._inputs._predictions import Predictions
from skcalib.report import _class_measures, _regression_measures
from skcalib.report._class_terms import judged_column
from skcalib.report._cohort import against_rest, subset
from skcalib.report._intervals import ROWS_PER_BIN
from skcalib.report._summary import Breakdown, Estimate, Part, Settings
from skcalib.verification import SubgroupError, subgroup_calibration
from skcalib.verification._interval import describe_error
from skcalib.verification._strata import strata_of


def arguments_of(rows: Any) -> dict[str, Any]:
    """Return checked rows as the arguments of a public metric."""
    if isinstance(rows, Predictions):
        given = {"y_true": rows.codes, "y_proba": rows.proba, "labels": rows.classes}
    else:
        given = {"y_true": rows.y, "y_pred": rows.mean, "y_std": rows.std}
    return given | {"sample_weight": rows.weights}


def by_subgroup(
    rows: Any, features: dict[Any, Categories], settings: Settings
) -> Breakdown:
    """Judge each level of each feature."""
    own = {
        name: Categories(levels, codes[rows.rows])
        for name, (levels, codes) in features.items()
    }
    result = _errors(rows, {name: codes for name, (_, codes) in own.items()}, settings)
    parts = []
    for stratum, error in zip(strata_of(own), result.subgroups, strict=True):
        part, error = subset(rows, stratum.rows), replace(error, level=stratum.level)
        if isinstance(part, Predictions):
            error = _in_fewer_bins(part, error, settings, len(result.subgroups))
        parts.append(_part(part, error, settings))
    return Breakdown(replace(result, subgroups=tuple(p.error for p in parts)), parts)


def by_class(rows: Predictions, classes: tuple, settings: Settings) -> Breakdown:
    """Judge each class's column against the rest."""
    result = _errors(rows, "class", settings)
    parts = [
        _part(against_rest(rows, column), replace(error, level=label), settings)
        for column, (label, error) in enumerate(
            zip(classes, result.subgroups, strict=True)
        )
    ]
    return Breakdown(replace(result, subgroups=tuple(p.error for p in parts)), parts)


def _errors(rows: Any, subgroups: Any, settings: Settings) -> Any:
    return subgroup_calibration(
        **arguments_of(rows),
        subgroups=subgroups,
        interval_level=None
        if isinstance(rows, Predictions)
        else settings.interval_level,
        n_bands=None,
        confidence_level=settings.confidence_level,
        n_bins=settings.n_bins,
        groups=rows.groups,
    )


def _in_fewer_bins(
    rows: Predictions, error: SubgroupError, settings: Settings, n_looks: int
) -> SubgroupError:
    """Bin a small subgroup anew: a bin of one row shows no error, however large."""
    n_bins = max(error.n_rows // ROWS_PER_BIN, 1)
    if n_bins >= settings.n_bins:
        return error
    found, test = describe_error(
        rows, n_bins, "quantile", settings.confidence_level, settings.tail / n_looks
    )
    pvalue = min(test.pvalue() * n_looks, 1.0)
    return replace(
        error, value=found.value, low=found.low, high=found.high, pvalue=pvalue
    )


def _part(rows: Any, error: SubgroupError, settings: Settings) -> Part:
    if not isinstance(rows, Predictions):
        coverage = Estimate(error.observed, error.observed_low, error.observed_high)
        measures = _regression_measures.part_measures(rows, settings)
        return Part(error, None, {"interval_coverage": coverage} | measures)
    size = Estimate(error.value, error.low, error.high)
    if error.n_groups < 2:
        size = Estimate(reason=_class_measures.NEEDS_TWO)
    n_events = int(np.count_nonzero(judged_column(rows).events))
    measures = _class_measures.part_measures(rows, settings)
    return Part(error, n_events, {"calibration_error": size} | measures)
