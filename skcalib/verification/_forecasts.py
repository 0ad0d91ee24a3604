"""One door for the functions that serve both classifiers and regressors."""

from typing import Any

from skcalib._inputs._predictions import Predictions, read_predictions
from skcalib._inputs._regression import (
    GaussianPredictions,
    IntervalPredictions,
    read_gaussian,
    read_intervals,
)

Forecasts = Predictions | GaussianPredictions | IntervalPredictions


def read_forecasts(
    y_true: Any,
    y_proba: Any,
    *,
    y_pred: Any,
    y_std: Any,
    y_interval: Any = None,
    kind: str,
    pos_label: Any,
    labels: Any,
    **design: Any,
) -> Forecasts:
    """Check probabilities, means with standard deviations, or intervals."""
    if y_std is None and y_interval is None:
        if y_proba is None or y_pred is not None:
            raise ValueError(
                "Pass y_proba for a classifier. For a regressor pass y_pred together "
                "with y_std: a point prediction states no uncertainty to judge."
            )
        return read_predictions(
            y_true, y_proba, kind=kind, pos_label=pos_label, labels=labels, **design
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
