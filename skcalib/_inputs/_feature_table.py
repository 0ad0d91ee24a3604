"""A table of features of any types becomes named columns of numbers or of texts."""

import datetime
import numbers
from collections import Counter
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from skcalib._inputs._arrays import (
    as_array,
    as_column,
    check_same_length,
    is_missing,
    plain,
)
from skcalib._inputs._categories import listing
from skcalib._inputs._column_names import column_names
from skcalib._inputs._lazy import compute_together

_DAY = np.timedelta64(1, "D")
EPOCH = np.datetime64("1970-01-01")


class Feature(NamedTuple):
    """One column. ``values`` are floats with NaN, or positions in ``texts`` with -1."""

    kind: str  # "number", "date" (in days since 1970) or "text"
    values: np.ndarray
    texts: Sequence[str] = ()

    def as_text(self) -> "Feature":
        """Return the column with each distinct value as a text."""
        if self.kind == "text":
            return self
        levels, codes = np.unique(self.values, return_inverse=True)
        texts = [_text(level) for level in levels[~np.isnan(levels)]]
        return Feature("text", np.where(codes < len(texts), codes, -1), texts)


def split_columns(features: Any, name: str = "features") -> dict[str, Any]:
    """Return the columns by name, unread. Those without one are x0, x1 and so on."""
    (features,) = compute_together(features)
    if isinstance(features, str):
        raise ValueError(
            f"{name} must hold the columns themselves, not a name; got {features!r}."
        )
    if isinstance(features, Mapping):
        pairs = list(features.items())
    elif names := column_names(features) or _field_names(features):
        pairs = [(key, features[key]) for key in names]
    elif (array := as_array(features, name)).ndim == 1:
        own = getattr(features, "name", None)
        pairs = [(own or 0, features if hasattr(features, "dtype") else array)]
    elif array.ndim == 2:
        pairs = list(enumerate(array.T))
    else:
        raise ValueError(f"{name} must be a table, got shape {array.shape}.")
    if not pairs:
        raise ValueError(f"{name} has no columns. Pass at least one.")
    keys = [f"x{k}" if isinstance(k, numbers.Integral) else str(k) for k, _ in pairs]
    if doubled := [key for key, n in Counter(keys).items() if n > 1]:
        raise ValueError(f"{name} has several columns named {doubled[0]!r}. Keep one.")
    return {key: column for key, (_, column) in zip(keys, pairs, strict=True)}


def read_table(
    features: Any,
    name: str = "features",
    expected: Sequence[str] | None = None,
    needed: Sequence[str] | None = None,
) -> dict[str, Feature]:
    """Return all columns; or those ``needed`` of a table that had the ``expected``.

    They are found by name, and by position only if one of the two tables has no names.
    """
    columns = split_columns(features, name)
    if expected is not None:
        columns = _find(columns, name, expected, expected if needed is None else needed)
    table = {key: _read_column(v, f"{name}[{key!r}]") for key, v in columns.items()}
    if table:
        check_same_length(**{f"{name}[{k!r}]": v.values for k, v in table.items()})
    return table


def _field_names(features: Any) -> Sequence[str]:
    return getattr(getattr(features, "dtype", None), "names", None) or ()


def _find(
    columns: dict[str, Any], name: str, expected: Sequence[str], needed: Sequence[str]
) -> dict[str, Any]:
    def are_counted(keys: Any) -> bool:
        return all(key == f"x{index}" for index, key in enumerate(keys))

    by_name = columns.keys() >= set(needed)
    if not by_name and (are_counted(columns) or are_counted(expected)):
        if len(columns) != len(expected):
            raise ValueError(
                f"{name} has {len(columns)} columns, but {len(expected)} are expected: "
                f"{listing(expected)}. Without names they are matched by position."
            )
        columns = dict(zip(expected, columns.values(), strict=True))
    if absent := [key for key in needed if key not in columns]:
        raise ValueError(
            f"{name} lacks the columns {listing(absent)}. It has "
            f"{listing(list(columns))}."
        )
    return {key: columns[key] for key in needed}


def _read_column(column: Any, name: str) -> Feature:
    array = as_column(as_array(column, name), name)
    declared = str(getattr(column, "dtype", getattr(column, "type", ""))).lower()
    is_category = declared.startswith(("categor", "enum", "dictionary"))
    if array.dtype.kind in "Mm":
        is_date = array.dtype.kind == "M"
        days = (array - EPOCH if is_date else array) / _DAY
        return Feature("date" if is_date else "number", days)
    if array.dtype.kind == "b":
        return Feature("text", array.astype(np.intp), ["False", "True"])
    if array.dtype.kind == "f" or (
        array.dtype.kind in "iu" and all(map(_is_amount, (array.min(), array.max())))
    ):
        kept = np.float32 if array.dtype == np.float32 else np.float64
        found = Feature("number", array.astype(kept, copy=False))
        return found.as_text() if is_category else found
    return _read_objects(array.tolist(), name, is_category)


def _read_objects(entries: list[Any], name: str, is_category: bool) -> Feature:
    try:
        distinct = [entry for entry in dict.fromkeys(entries) if not is_missing(entry)]
    except TypeError as error:
        raise ValueError(
            f"{name} must hold one number or text per row: {error}."
        ) from error

    def each_row(of_distinct: Any, missing: float) -> np.ndarray:
        found = dict(zip(distinct, of_distinct, strict=True))
        return np.array([found.get(entry, missing) for entry in entries])

    if not is_category and all(map(_is_amount, distinct)):
        return Feature("number", each_row(map(float, distinct), np.nan))
    if not is_category and all(isinstance(e, datetime.date) for e in distinct):
        return Feature("date", each_row(map(_days, distinct), np.nan))
    own = list(map(_text, distinct))
    position = {text: index for index, text in enumerate(sorted(set(own)))}
    return Feature("text", each_row(map(position.get, own), -1), list(position))


def _is_amount(entry: Any) -> bool:
    if isinstance(entry, numbers.Integral):  # one that no float holds is a code
        return not isinstance(entry, bool) and abs(int(entry)) <= 2**53
    return isinstance(entry, numbers.Real | Decimal)


def _days(date: datetime.date) -> float:
    if isinstance(date, datetime.datetime) and date.tzinfo:
        date = date.astimezone(datetime.UTC).replace(tzinfo=None)
    return float((np.datetime64(date) - EPOCH) / _DAY)


def _text(entry: Any) -> str:
    """Spell a level, so that 1 and 1.0 are the same."""
    if isinstance(entry, float | np.floating):
        return str(entry + 0).removesuffix(".0")
    entry = plain(entry)
    return entry.decode(errors="replace") if isinstance(entry, bytes) else str(entry)
