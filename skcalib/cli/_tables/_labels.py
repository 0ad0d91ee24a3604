"""Cells become outcomes, classes, subgroups and patients."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from skcalib.cli import _limits
from skcalib.cli._console import note
from skcalib.cli._tables._numbers import Numbers, numbers_in_list
from skcalib.cli._tables._table import FileColumn
from skcalib.cli._tables._words import fold, listed, nearest, quoted, tidy

Key = str | float

_TRUTH = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
# Not 1.000, which may be a thousand.
_WHOLE = re.compile(r"(-?[0-9]+)[.,](?:0|00|0{4,})")
_FRACTION = re.compile(r"(-?)([0-9]*)[.,]([0-9]+ ?%?)")
# Each label may come in several spellings before the count of labels is known.
_MOST_SPELLINGS = 100_000
_INTEGER = "-?(?:0|[1-9][0-9]{0,14})"
# The report cuts a feature into bands only if it has more values than this.
_FEW_NUMBERS = 20
_FEW_WORDS = 3


class _Spellings(NamedTuple):
    texts: list[str]  # the most frequent first
    codes: np.ndarray  # each row's position among them; -1 if it is missing

    def spread(self, values: Sequence[object], missing: object) -> np.ndarray:
        """Return each row's value, given one for each spelling."""
        return np.array([*values, missing])[self.codes]


def read_events(
    column: FileColumn,
    positive: Sequence[str],
    negative: Sequence[str],
    competing: Sequence[str] | None = None,
) -> np.ndarray:
    """Return 1.0 for an event, 0.0 for none, and NaN for a missing outcome.

    With follow-up, ``competing`` is a list, perhaps empty, of labels that give 2.0.
    """
    positive = positive or ["1"] * bool(competing)
    column = _labels_or_codes(column, positive)
    spellings = _spellings(column) or _refuse_as_measurement(column)
    keys = _outcome_keys(spellings.texts)
    events, others = set(_outcome_keys(positive)), set(_outcome_keys(negative))
    if events & others:
        raise ValueError("A label is both --positive and --negative. Name it once.")
    competitors = set(_outcome_keys(competing or ()))
    named = [*positive, *(competing or ())]
    if competitors & (events | others):
        raise ValueError("A --competing label has another meaning too. Name it once.")
    for label, key in zip(named, _outcome_keys(named), strict=True):
        # Beside the code for censored, a competing event need not have occurred.
        may_lack = {key, *keys} <= {0.0, 1.0} or (key in competitors and 0.0 in keys)
        if keys and key not in keys and not may_lack:
            option = "--competing" if key in competitors else "--positive"
            raise ValueError(
                f"{column.table.file}: column {quoted(column.name)} never holds the "
                f"{option} label {quoted(label)}. The nearest is "
                f"{quoted(nearest(label, spellings.texts))}. Its labels are "
                f"{listed(spellings.texts)}."
            )
    if not positive:
        events, others = {1.0}, {0.0}
    elif not negative:
        rest = [key for key in keys if key not in events | competitors]
        others = {0.0} if competing is not None and 0.0 in rest else set(rest[:1])
    known = events | others | competitors
    unknown = spellings.spread([key not in known for key in keys], False)
    if unknown.any():
        problem = (
            "is a third outcome. Name each label with --positive or --negative"
            if positive
            else "is not 0/1, true/false or yes/no. Name the label of the event with "
            "--positive (or, for a measured outcome, add --std)"
        )
        if competing is not None:
            problem = (
                "is an unknown status. Name the event with --positive, competing "
                "events with --competing and censoring with --negative"
            )
        raise column.refuse(
            unknown,
            f"{problem}, or pass {column.missing_option(unknown)} if it marks a "
            f"missing value. The column holds {listed(spellings.texts)}.",
        )
    return spellings.spread(
        [2.0 if key in competitors else float(key in events) for key in keys], np.nan
    )


def _labels_or_codes(column: FileColumn, positive: Sequence[str]) -> FileColumn:
    """Return the value labels if they tell the event, or else the codes."""
    labelled = column.labelled()
    if column.labels is None or (words := _spellings(labelled)) is None:
        return column
    # A code is missing if its label is.
    coded = replace(column, cells=column.cells.set(pl.Series(words.codes < 0), None))
    if positive:
        return labelled if None in numbers_in_list(positive) else coded
    codes = _spellings(coded) or _refuse_as_measurement(column)
    meanings, numbers = _outcome_keys(words.texts), _outcome_keys(codes.texts)
    if not set(numbers) <= {0.0, 1.0}:
        return labelled
    events = codes.spread([key == 1 for key in numbers], False)
    says = words.spread([key if key in (0, 1) else np.nan for key in meanings], np.nan)
    if (contrary := says == ~events).any():
        raise column.refuse(
            contrary,
            f"has the label {quoted(labelled.first(contrary))}. Name the event with "
            "--positive.",
        )
    if events.any():
        note(f"the event is {quoted(labelled.first(events))}, whose code is 1.")
    return coded


def read_classes(column: FileColumn, classes: Sequence[str]) -> np.ndarray:
    """Return each row's position among the classes, or NaN if it is missing."""
    position = {key: i for i, key in enumerate(label_keys(classes))}
    if len(position) < len(classes):
        raise ValueError(f"A class is named twice in {listed(classes)}. Name it once.")
    if column.labels is not None and _holds_any(column.labelled(), classes):
        column = column.labelled()
    spellings = _spellings(column) or _refuse_as_measurement(column)
    keys = label_keys(spellings.texts)
    unknown = spellings.spread([key not in position for key in keys], False)
    if unknown.any():
        close = nearest(column.first(unknown), classes)
        raise column.refuse(
            unknown,
            f"is not among the classes {listed(classes)}. The nearest is "
            f"{quoted(close)}. Correct the cell, or name the class of each column "
            "with --classes.",
        )
    return spellings.spread([position[key] for key in keys], np.nan)


def holds_any(column: FileColumn, labels: Sequence[str]) -> bool:
    """Return whether a column holds one of the labels, or the code of one."""
    if column.labels is not None and _holds_any(column.labelled(), labels):
        return True
    return _holds_any(column, labels)


def _holds_any(column: FileColumn, labels: Sequence[str]) -> bool:
    spellings = _spellings(column) or _refuse_as_measurement(column)
    return not set(label_keys(labels)).isdisjoint(label_keys(spellings.texts))


def is_measurement(column: FileColumn) -> bool:
    """Return whether a column holds many numbers, which are not codes."""
    unlabelled = column.cells
    if column.labels is not None:
        unlabelled = unlabelled.filter(column.labels.is_null())
    if unlabelled.drop_nulls().n_unique() <= _FEW_NUMBERS:
        return False
    strays = Numbers(column).strays()
    if 0 < column.cells.filter(strays).n_unique() <= _FEW_WORDS:
        column.table.cautions.add(
            f"Column {quoted(column.name)} is read as labels, not as numbers, because "
            f"{column.table.line(strays.arg_true()[0])} has "
            f"{quoted(column.first(strays))}. If that marks a missing value, pass "
            f"{column.missing_option(strays)}"
        )
    return not strays.any()


def too_many_levels(column: FileColumn) -> ValueError:
    """Return the error for a subgroup column past the limit."""
    return _limits.past(
        f"{column.table.file}, column {quoted(column.name)},",
        _limits.SUBGROUP_LEVELS,
        "subgroup levels",
        "In a report, cut numbers with --bands. For patient numbers, use --group.",
    )


def read_levels(
    column: FileColumn, known: Sequence[str] = (), *, as_integers: bool = False
) -> np.ndarray:
    """Return each row's subgroup, or None, in its ``known`` or commonest spelling.

    With ``as_integers``, plain whole numbers become integers, so that 10 follows 9.
    """
    spellings = _spellings(column.labelled())
    names = {_level_key(name): name for name in known}
    levels = [
        names.setdefault(_level_key(text), _whole(tidy(text)))
        for text in (spellings.texts if spellings else ())
    ]
    if spellings is None or len(set(levels)) > _limits.SUBGROUP_LEVELS:
        raise too_many_levels(column)
    if as_integers and all(re.fullmatch(_INTEGER, level) for level in levels):
        return spellings.spread([int(level) for level in levels], None)
    return spellings.spread(levels, None)


def read_identifiers(column: FileColumn) -> np.ndarray:
    """Return a number from 0 up for each distinct text, or -1: 007 is not 7."""
    cells = column.cells.str.normalize("NFC")
    codes = cells.rank("dense").cast(pl.Int64).fill_null(0).to_numpy() - 1
    markers = [marker.strip().lower() for marker in column.declared_missing]
    if markers:
        declared = cells.str.to_lowercase().is_in(markers).fill_null(False)
        codes[declared.to_numpy()] = -1
    return codes


def _spellings(column: FileColumn) -> _Spellings | None:
    """Return the distinct cells that are not missing, or None if there are too many."""
    cells = column.cells.alias("cell")
    counts = cells.drop_nulls().value_counts()
    if len(counts) > _MOST_SPELLINGS:
        return None
    texts = counts.sort("count", "cell", descending=[True, False])["cell"].to_list()
    markers = {"", *label_keys(column.declared_missing)}
    keys = label_keys(texts)
    texts = [text for text, key in zip(texts, keys, strict=True) if key not in markers]
    codes = cells.cast(pl.Enum(texts), strict=False).to_physical()
    return _Spellings(texts, codes.cast(pl.Int64).fill_null(-1).to_numpy())


def _refuse_as_measurement(column: FileColumn) -> _Spellings:
    raise ValueError(
        f"{column.table.file}: column {quoted(column.name)} has too many different "
        "values to be labels. For a measured outcome, add --std."
    )


def label_keys(texts: Sequence[str]) -> list[Key]:
    """Return what a label is compared by: 2 and 2.0 are one, as are Ill and ILL."""
    return [
        fold(text) if number is None or not np.isfinite(number) else number
        for text, number in zip(texts, numbers_in_list(texts), strict=True)
    ]


def _outcome_keys(texts: Sequence[str]) -> list[Key]:
    return [_TRUTH.get(str(key), key) for key in label_keys(texts)]


def _level_key(text: str) -> str:
    """Codes such as 01 and 1, or 1.1 and 1.10, differ. But .5 is 0.5, and 0,5."""
    key = _whole(fold(text))
    match = _FRACTION.fullmatch(key)
    return f"{match[1]}{match[2] or 0}.{match[3]}" if match else key


def _whole(text: str) -> str:
    """Return 2 for 2.0, which pandas writes for whole numbers in a column with gaps."""
    match = _WHOLE.fullmatch(text)
    return match[1] if match else text
