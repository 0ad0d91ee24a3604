"""The input of the functions that serve both classifiers and regressors."""

from collections.abc import Sequence
from typing import Any

from skcalib._censoring._predictions import Risks, read_risks
from skcalib._inputs._options import check_number
from skcalib._inputs._regression import (
    GaussianPredictions,
    IntervalPredictions,
    read_gaussian,
    read_intervals,
)

Forecasts = Risks | GaussianPredictions | IntervalPredictions


def read_forecasts(
    arrays: Sequence[Any], pos_label: Any, labels: Any, kind: str
) -> Forecasts:
    """Check probabilities, means with standard deviations, or intervals."""
    y_true, y_proba, y_pred, y_std, y_interval, groups, sample_weight = arrays
    design = {"groups": groups, "sample_weight": sample_weight}
    if y_std is None and y_interval is None:
        if y_proba is None or y_pred is not None:
            raise ValueError(
                "Pass y_proba for a classifier. For a regressor pass y_pred together "
                "with y_std: a point prediction states no uncertainty to judge."
            )
        return read_risks(
            y_true, y_proba, sample_weight, pos_label, labels, kind, groups
        )
    if kind != "auto" or pos_label is not None or labels is not None:
        raise ValueError(
            "kind, pos_label and labels mean nothing for a regressor. Leave them out."
        )
    means = [mean for mean in (y_proba, y_pred) if mean is not None]
    if y_interval is not None:
        if means or y_std is not None:
            raise ValueError("Pass y_interval alone, without y_proba, y_pred or y_std.")
        return read_intervals(y_true, y_interval, **design)
    if len(means) != 1:
        raise ValueError(
            "y_std needs the predicted means once: as y_pred or as the second argument."
        )
    return read_gaussian(y_true, means[0], y_std, allow_zero_std=True, **design)


def read_interval_level(level: float | None, forecasts: Forecasts) -> float:
    """Return the coverage that a regressor's intervals claim."""
    if isinstance(forecasts, Risks) and level is not None:
        raise ValueError("interval_level needs y_std or y_interval.")
    if isinstance(forecasts, IntervalPredictions) and level is None:
        raise ValueError(
            "y_interval needs interval_level, the coverage that the intervals claim, "
            "such as 0.9."
        )
    return check_number(0.9 if level is None else level, "interval_level", 0, 1)
