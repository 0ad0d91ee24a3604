"""The tidy table of ``shift_curve``: made from predictions, and read for drawing."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from skcalib import metrics as our_metrics
from skcalib._inputs._arrays import as_array, check_same_length
from skcalib._inputs._models import by_name
from skcalib._inputs._options import check_number
from skcalib._inputs._predictions import read_predictions
from skcalib._measures._scoring import CLASSIFIER_METRICS, read_metrics, score_responses
from skcalib._meta._responses import Probabilities
from skcalib.plot._base import for_each

ScoreColumns = dict[str, np.ndarray]
_COLUMNS = ("model", "shift", "intensity", "metric", "value")


def score_predictions(
    y_true: Any, y_proba: Any, name: Any, metrics: Any, **options: Any
) -> ScoreColumns:
    """Return the table for probabilities by intensity, or by model and intensity."""
    if not isinstance(y_proba, Mapping) or not y_proba:
        raise TypeError(
            "y_proba must be a dict from each intensity to the probabilities at it, "
            f"or a dict of those by model; got {y_proba!r:.60}."
        )

    named = read_metrics(
        CLASSIFIER_METRICS if metrics is None else metrics, our_metrics
    )

    def score(proba: Any) -> list[float]:
        rows = read_predictions(y_true, proba, **options)
        # Classes become column numbers, with the positive one of two in second place.
        matrix, codes = rows.matrix(), rows.codes.astype(np.intp)
        if len(rows.classes) == 2 and rows.positive == 0:
            matrix, codes = matrix[:, ::-1], 1 - codes
        responses = Probabilities(matrix, np.arange(len(rows.classes)))
        return score_responses(responses, codes, named, rows.weights)

    if all(isinstance(entry, Mapping) for entry in y_proba.values()):
        models = by_name(y_proba, name, "y_proba")
    else:
        models = {"Model" if name is None else name: y_proba}
    tables = for_each(models, "y_proba", lambda one: for_each(one, "its dict", score))
    rows = [
        (str(model), "shift", check_number(key, "Each intensity in y_proba"), *score)
        for model, levels in tables.items()
        for key, scores in levels.items()
        for score in zip(named, scores, strict=True)
    ]
    return dict(zip(_COLUMNS, map(np.array, zip(*rows, strict=True)), strict=True))


def read_table(table: Any) -> ScoreColumns:
    """Return the five columns of a dict or a data frame, with the names as text."""
    names = list(table if isinstance(table, Mapping) else getattr(table, "columns", ()))
    if missing := [column for column in _COLUMNS if column not in names]:
        raise ValueError(
            f"table lacks the columns {missing}. Pass the result of shift_curve, or a "
            "data frame of it."
        )
    columns = {key: as_array(table[key], f"table[{key!r}]") for key in _COLUMNS}
    check_same_length(**columns)
    numeric = ("intensity", "value")
    return {k: v.astype(float if k in numeric else str) for k, v in columns.items()}


def choose(table: ScoreColumns, column: str, wanted: Any, argument: str) -> list[str]:
    """Return the wanted entries of a column; by default all, in the table's order."""
    present = list(dict.fromkeys(table[column].tolist()))
    chosen = present if wanted is None else [str(entry) for entry in np.ravel(wanted)]
    if not chosen or not set(chosen) <= set(present):
        raise ValueError(f"{argument} must be among {present}; got {wanted!r}.")
    return chosen


def summarize(
    table: ScoreColumns, rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the intensities, the quartiles at each, and whether any has repeats."""
    intensity, value = table["intensity"][rows], table["value"][rows]
    levels = np.unique(intensity)
    value = np.where(np.isfinite(value), value, np.nan)  # leaves a gap in the line
    quartiles = [np.quantile(value[intensity == x], [0.25, 0.5, 0.75]) for x in levels]
    return levels, np.reshape(quartiles, (-1, 3)).T, len(levels) < len(value)
