"""A report's input: each model's usable rows, and a count of the others."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from skcalib._censoring._description import FollowUp
from skcalib._inference._design import (
    count_groups,
    plain_design,
    with_plain_design,
)
from skcalib._inputs._arrays import (
    are_missing,
    as_array,
    as_column,
    check_same_length,
    first_row,
)
from skcalib._inputs._categories import Categories
from skcalib._inputs._models import by_name
from skcalib._inputs._options import check_choice
from skcalib._inputs._weights import (
    effective_size,
    read_groups,
    read_weights,
    take_rows,
)
from skcalib._measures._strata import read_features
from skcalib.report._analysis._small_cells import CellGuard
from skcalib.report._render._phrases import without_decimals
from skcalib.report._summary import Counts, Study


class Entry(NamedTuple):
    """One model's rows, or None if it has none. ``rows.rows`` are the caller's."""

    rows: Any
    counts: Counts
    follow_up: FollowUp | None = None


class Models(NamedTuple):
    """Each model's rows, and what they predict."""

    entries: dict[str, Entry]
    task: str
    classes: tuple[Any, ...] = ()
    event: Any = None
    horizon: float | None = None


@dataclass(frozen=True)
class Cohort:
    """Checked input. Subgroups are cut once, so that all models share their bands."""

    study: Study
    entries: dict[str, Entry]
    features: dict[Any, Categories]
    shared_rows: bool = False  # whether the models were cut down to those
    unpooled: dict[Any, Categories] | None = None  # the features, if some were pooled
    guard: CellGuard | None = None  # under min_cell

    @property
    def rows(self) -> dict[str, Any]:
        """Those of each model that has any."""
        return {name: e.rows for name, e in self.entries.items() if e.rows is not None}


class CohortReader:
    """Reads what all models share, and then each of them.

    A missing value is filled in before the checks and its row dropped after them, so
    that labels are resolved once and errors name the caller's own row numbers.
    """

    def __init__(
        self, y_true: Any, sample_weight: Any, groups: Any, missing: str
    ) -> None:
        self._omit = check_choice(missing, "missing", ("raise", "omit")) == "omit"
        self.y_true = y_true
        y = as_column(as_array(y_true, "y_true"), "y_true")
        self.weights, self._groups = read_weights(sample_weight), read_groups(groups)
        check_same_length(y_true=y, sample_weight=self.weights, groups=self._groups)
        self._no_outcome = are_missing(y)
        if self._no_outcome.all():
            raise ValueError("y_true is missing in every row. Pass the outcomes.")
        filler = y[self._no_outcome.argmin()]
        self.y = self.filled(y, self._no_outcome, filler, "y_true")
        self._lacking = np.zeros(len(y), bool)  # the prediction of some model
        self._shared_rows = False

    def read(self, read_models: Callable[[], Models], alike: bool) -> Models:
        """Read the models; if they must be ``alike``, on the rows that all have."""
        models = read_models()
        own = [rows.rows for rows, *_ in models.entries.values() if rows is not None]
        self._shared_rows = alike and not all(np.array_equal(x, own[0]) for x in own)
        return read_models() if self._shared_rows else models

    def read_each(
        self, models: Any, argument: str, own: Any, read: Callable[[Any], Entry]
    ) -> dict[str, Entry]:
        """Read one model, which ``own`` may name, or a dict of them."""
        if not isinstance(models, Mapping):
            return {_own_name(own) or "model": read(models)}
        entries = {}
        for key, values in by_name(models, None, argument).items():
            if (name := str(key)) in entries:
                raise ValueError(f"{argument} names two models {name!r}. Rename one.")
            try:
                entries[name] = read(values)
            except ValueError as error:
                raise ValueError(f"Model {name!r}: {error}") from None
        return entries

    def cohort(
        self, models: Models, subgroups: Any, n_bands: Any, outcome: Any
    ) -> Cohort:
        """Add the subgroups to the models that were read."""
        entries, task, classes, event, horizon = models
        study = Study(
            task=task,
            n_rows=len(self.y),
            outcome=_own_name(self.y_true) if outcome is None else str(outcome),
            grouped=plain_design(None, self._groups)[1] is not None,
            weighted=self.weights is not None,
            classes=classes,
            event=event,
            horizon=horizon,
        )
        if subgroups is None:
            return Cohort(study, entries, {}, self._shared_rows)
        # Bands are cut on the rows that count, and every other row gets any level.
        counted = ~self._no_outcome
        if self.weights is not None and (counted & (self.weights > 0)).any():
            counted &= self.weights > 0
        kept, features = np.flatnonzero(counted), {}
        weights = take_rows(self.weights, kept)
        weights = weights if weights is not None and weights.any() else None
        found = read_features(subgroups, n_bands, len(counted), kept, weights)
        for name, (levels, codes) in found.items():
            features[name] = Categories(
                plain_levels(levels), np.zeros(len(counted), np.intp)
            )
            features[name].codes[kept] = codes
        return Cohort(study, entries, features, self._shared_rows)

    def filled(
        self, values: np.ndarray, absent: np.ndarray, filler: Any, name: str
    ) -> np.ndarray:
        """Return the values with the absent ones filled in, or refuse those."""
        if not absent.any():
            return values
        check_same_length(**{"y_true": self._no_outcome, name: absent})
        used = absent if self.weights is None else absent & (self.weights > 0)
        if not self._omit and used.any():
            raise ValueError(
                f"{name} has a missing value (NaN or None) in row {first_row(used)}. "
                'Pass missing="omit" to leave such rows out and count them.'
            )
        values = values.copy()
        values[absent] = filler
        return values

    def entry(self, rows: Any, absent: np.ndarray) -> Entry:
        """Drop and count the rows that cannot be used; those of weight 0 are gone."""
        if self._shared_rows:
            absent = absent | self._lacking
        complete = ~(absent | self._no_outcome)
        usable = complete if self.weights is None else complete & (self.weights > 0)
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
        self._lacking |= absent
        rows = rows.take(kept if rows.rows is None else rows.rows.searchsorted(kept))
        groups = take_rows(self._groups, kept)
        rows = with_plain_design(replace(rows, groups=groups))
        counts = replace(
            counts,
            n_groups=count_groups(rows.groups, len(kept)),
            effective_size=effective_size(rows.weights, len(kept)),
        )
        return Entry(rows, counts)


def plain_levels(levels: np.ndarray) -> np.ndarray:
    """Return levels as Python's own objects, and whole numbers as integers."""
    return np.array(list(map(without_decimals, levels.tolist())), object)


def features_of(rows: Any, features: dict[Any, Categories]) -> dict[Any, Categories]:
    """Return the features of one model's rows."""
    return {k: f._replace(codes=f.codes[rows.rows]) for k, f in features.items()}


def _own_name(values: Any) -> str | None:
    """Return the name of a pandas or polars column."""
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else None
