"""The input of a metric that judges a single column of probabilities."""

from typing import Any

from skcalib._inputs._options import check_choice
from skcalib._inputs._predictions import Column, read_predictions


def read_column(
    y_true: Any,
    y_proba: Any,
    sample_weight: Any,
    pos_label: Any,
    labels: Any,
    kind: str,
) -> Column:
    """Return the positive class's column, or the top label's."""
    check_choice(kind, "kind", ("auto", "binary", "top-label"))
    predictions = read_predictions(
        y_true,
        y_proba,
        sample_weight=sample_weight,
        pos_label=pos_label,
        labels=labels,
        kind=kind,
    )
    return next(predictions.columns())
