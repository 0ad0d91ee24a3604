"""The report's door: each model's usable rows, and a count of the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np

from skcalib._inputs._arrays import (
    as_array,
    as_column,
    as_floats,
    check_same_length,
    first_row,
    is_missing,
)
from skcalib._inputs._categories import Categories
from skcalib._inputs._options import check_choice
from skcalib._inputs._predictions import Predictions, read_predictions
from skcalib._inputs._regression import GaussianPredictions, read_gaussian
from skcalib._inputs._weights import (
    effective_size,
    read_groups,
    read_weights,
    take_rows,
)
from skcalib.plot._base import by_name, side_by_side
from skcalib.report._phrases import without_decimals
from skcalib.report._summary import Counts, Study
from skcalib.verification._design import count_patients, plain_design
from skcalib.verification._strata import read_features

Rows = Predictions | GaussianPredictions
RowsT = TypeVar("RowsT", Predictions, GaussianPredictions)


@dataclass(frozen=True)
class Entry:
    """One model's rows, or None if it has none. ``rows.rows`` are the caller's."""

    rows: Any
    counts: Counts


@dataclass(frozen=True)
class Cohort:
    """Checked input. Subgroups are cut once, so that all models share their bands."""

    study: Study
    entries: dict[str, Entry]
    features: dict[Any, Categories]


def subset(rows: RowsT, positions: np.ndarray) -> RowsT:
    """Return some of the rows, with groups that are numbered without gaps."""
    taken = rows.take(positions)
    weights, groups = plain_design(taken.weights, taken.groups)
    return replace(taken, weights=weights, groups=groups)


def against_rest(rows: Predictions, column: int) -> Predictions:
    """Return one class's probabilities as a binary model whose event is 1."""
    scores, events, weights = rows.class_column(column)
    return Predictions(
        scores, events, np.arange(2), 1, "binary", weights, rows.groups, rows=rows.rows
    )


class Door:
    """Reads what all models share, and then each of them.

    A missing value is filled in before the checks and its row dropped after them, so
    that labels are resolved once and errors name the caller's own row numbers.
    """

    def __init__(
        self, y_true: Any, sample_weight: Any, groups: Any, missing: str
    ) -> None:
        self._omit = check_choice(missing, "missing", ("raise", "omit")) == "omit"
        self._outcome = _own_name(y_true)
        y = as_column(as_array(y_true, "y_true"), "y_true")
        self._weights, self._groups = read_weights(sample_weight), read_groups(groups)
        check_same_length(y_true=y, sample_weight=self._weights, groups=self._groups)
        if y.dtype.kind == "O":
            self._no_outcome = np.fromiter(map(is_missing, y.tolist()), bool, len(y))
        else:
            self._no_outcome = y != y
        if self._no_outcome.all():
            raise ValueError("y_true is missing in every row. Pass the outcomes.")
        self._y = self._filled(
            y, self._no_outcome, y[self._no_outcome.argmin()], "y_true"
        )
        self._classes: dict[str, tuple[tuple[Any, ...], Any]] = {}

    def classifiers(
        self, y_proba: Any, pos_label: Any, labels: Any
    ) -> dict[str, Entry]:
        """Read one model's probabilities, or a dict of them."""

        def read(name: str, values: Any) -> Entry:
            proba = as_floats(values, "y_proba")
            absent = np.isnan(proba).reshape(len(proba), -1).any(axis=1)
            proba = self._filled(proba, absent, 1 / max(proba[0].size, 2), "y_proba")
            kind = "auto" if pos_label is None else "binary"
            rows = read_predictions(
                self._y, proba, pos_label=pos_label, labels=labels, kind=kind
            )
            classes = tuple(rows.classes.tolist())
            if rows.kind == "binary":
                self._classes[name] = (), classes[rows.positive]
                return self._entry(against_rest(rows, rows.positive), absent)
            self._classes[name] = classes, None
            return self._entry(replace(rows, classes=np.arange(len(classes))), absent)

        entries = _read_each(y_proba, "y_proba", _own_name(y_proba), read)
        (first, described), *others = self._classes.items()
        for name, other in others:
            if other != described:
                raise ValueError(
                    f"The models {first!r} and {name!r} in y_proba describe different "
                    "classes. Give both a column for each class, and pass labels."
                )
        return entries

    def regressors(self, y_pred: Any, y_std: Any) -> dict[str, Entry]:
        """Read one model's means and deviations, or dicts of them."""

        def read(name: str, pair: Any) -> Entry:
            mean = as_column(as_floats(pair[0], "y_pred"), "y_pred")
            std = as_column(as_floats(pair[1], "y_std"), "y_std")
            rows = read_gaussian(
                self._y,
                self._filled(mean, np.isnan(mean), 0, "y_pred"),
                self._filled(std, np.isnan(std), 1, "y_std"),
                allow_zero_std=True,
            )
            return self._entry(rows, np.isnan(mean) | np.isnan(std))

        pairs = side_by_side(y_pred=y_pred, y_std=y_std)
        return _read_each(pairs, "y_pred", _own_name(y_pred), read)

    def cohort(
        self, entries: dict[str, Entry], subgroups: Any, n_bands: Any, outcome: Any
    ) -> Cohort:
        """Add the subgroups to the models that were read."""
        task, (classes, event) = "regression", ((), None)
        if self._classes:
            classes, event = next(iter(self._classes.values()))
            task = "multiclass" if classes else "binary"
        study = Study(
            task=task,
            n_rows=len(self._y),
            outcome=self._outcome if outcome is None else str(outcome),
            grouped=plain_design(None, self._groups)[1] is not None,
            weighted=self._weights is not None,
            classes=classes,
            event=event,
        )
        if subgroups is None:
            return Cohort(study, entries, {})
        # Bands are cut on the rows that count, and every other row gets any level.
        counted = ~self._no_outcome
        if self._weights is not None and (counted & (self._weights > 0)).any():
            counted &= self._weights > 0
        kept, features = np.flatnonzero(counted), {}
        weights = take_rows(self._weights, kept)
        weights = weights if weights is not None and weights.any() else None
        found = read_features(subgroups, n_bands, len(counted), kept, weights)
        for name, (levels, codes) in found.items():
            levels = np.array(list(map(without_decimals, levels.tolist())), object)
            features[name] = Categories(levels, np.zeros(len(counted), np.intp))
            features[name].codes[kept] = codes
        return Cohort(study, entries, features)

    def _filled(
        self, values: np.ndarray, absent: np.ndarray, filler: Any, name: str
    ) -> np.ndarray:
        if not absent.any():
            return values
        if not self._omit:
            raise ValueError(
                f"{name} has a missing value (NaN or None) in row {first_row(absent)}. "
                'Pass missing="omit" to leave such rows out and count them.'
            )
        values = values.copy()
        values[absent] = filler
        return values

    def _entry(self, rows: RowsT, absent: np.ndarray) -> Entry:
        complete = ~(absent | self._no_outcome)
        usable = complete if self._weights is None else complete & (self._weights > 0)
        kept = np.flatnonzero(usable)
        counts = Counts(
            n=len(kept),
            n_groups=0,
            effective_size=0.0,
            missing_outcome=int(self._no_outcome.sum()),
            missing_prediction=int((absent & ~self._no_outcome).sum()),
            zero_weight=int(complete.sum()) - len(kept),
        )
        if not len(kept):
            return Entry(None, counts)
        rows = subset(replace(rows, weights=self._weights, groups=self._groups), kept)
        counts = replace(
            counts,
            n_groups=count_patients(rows.groups, len(kept)),
            effective_size=effective_size(rows.weights, len(kept)),
        )
        return Entry(rows, counts)


def _own_name(values: Any) -> str | None:
    """Return the name of a pandas or polars column."""
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else None


def _read_each(
    models: Any, argument: str, own_name: str | None, read: Callable[[str, Any], Entry]
) -> dict[str, Entry]:
    if not isinstance(models, Mapping):
        return {own_name or "model": read(own_name or "model", models)}
    entries = {}
    for key, values in by_name(models, None, argument).items():
        if (name := str(key)) in entries:
            raise ValueError(f"{argument} names two models {name!r}. Rename one.")
        try:
            entries[name] = read(name, values)
        except ValueError as error:
            raise ValueError(f"Model {name!r}: {error}") from None
    return entries
