"""Outcomes with their predictions: what `report` and `fit` read from a file."""

from argparse import Namespace
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from skcalib._inference._wording import count
from skcalib.cli import _limits
from skcalib.cli._bands import read_bands
from skcalib.cli._console import note
from skcalib.cli._follow_up import follow_up
from skcalib.cli._models import ModelColumns, NumberReader, open_table, shared_ends
from skcalib.cli._tables._dates import read_dates
from skcalib.cli._tables._labels import (
    holds_any,
    is_measurement,
    label_keys,
    read_classes,
    read_events,
    read_identifiers,
    read_levels,
    too_many_levels,
)
from skcalib.cli._tables._numbers import Numbers
from skcalib.cli._tables._table import FileTable
from skcalib.cli._tables._words import listed, quoted


@dataclass(frozen=True)
class NamedColumns:
    """Checked arrays with one row for each row of the file. NaN is missing."""

    outcome: np.ndarray  # 0 or 1, a position among the classes, or a measurement
    predictions: dict[str, np.ndarray]
    classes: list[str] | None
    subgroups: dict[str, np.ndarray]
    groups: np.ndarray | None
    weights: np.ndarray | None
    bands: dict[str, Any]  # cut points, or a number of bands, for some subgroups
    cautions: list[str]
    follow_up: Any = None  # with --time, the outcome by the horizon
    segments: dict[str, np.ndarray] = field(default_factory=dict)  # numbers, or text
    sites: np.ndarray | None = None
    dates: np.ndarray | None = None

    def complete_rows(self, model: str) -> np.ndarray:
        """Mark the rows that have an outcome and a model's prediction."""
        return ~np.isnan(self.outcome) & has_prediction(self.predictions[model])


def has_prediction(values: np.ndarray) -> np.ndarray:
    """Mark the rows that are not missing."""
    return ~np.isnan(values if values.ndim == 1 else values[:, 0])


def read_cohort(
    arguments: Namespace, models: Sequence[ModelColumns], *, allow_zero_std: bool = True
) -> NamedColumns:
    """Read the file, and count on standard error the rows that each model lacks."""
    is_measured = models[0].kind == "regression"
    numbers = [name for model in models for name in model.columns]
    numbers += [name for name in (arguments.weight, arguments.time) if name is not None]
    numbers += [arguments.outcome] if is_measured else []
    bands = read_bands(arguments.bands, arguments.subgroup)
    features = list(dict.fromkeys([*arguments.subgroup, *bands]))
    searched, site, date = arguments.segments, arguments.site, arguments.date
    names = [arguments.outcome, *numbers, *features, *searched]
    names += [name for name in (arguments.group, site, date) if name is not None]
    with open_table(arguments, names) as (_, table):
        _refuse_repeats(table, models, arguments.outcome)
    reader, classes = NumberReader(table, numbers, arguments), None
    if models[0].kind == "multiclass":
        classes, models = _match_classes(table, models, arguments)
    predictions = {model.name: reader.predictions(model) for model in models}
    if is_measured:
        outcome = reader.numbers(arguments.outcome)
    elif classes:
        outcome = read_classes(table[arguments.outcome], classes)
    else:
        labels = arguments.positive, arguments.negative
        competing = None if arguments.time is None else arguments.competing
        outcome = read_events(table[arguments.outcome], *labels, competing)
    if arguments.time is not None:
        time = _read_time(table, reader, arguments, models)
        outcome = np.where(np.isnan(time), np.nan, outcome)

    subgroups = {
        name: _read_subgroup_column(table, reader, name, name in bands)
        if arguments.command == "report"
        else read_levels(table[name])
        for name in features
    }
    used = np.zeros(len(table), dtype=bool)
    for model in models:
        used |= _count_left_out(table, model.name, outcome, predictions[model.name])
        if is_measured and not allow_zero_std:
            _refuse_zero_std(table, model, predictions[model.name], used)
    if not used.any():
        raise ValueError(
            f"{table.file}: no row has both an outcome in {quoted(arguments.outcome)} "
            f"and a prediction in {listed(list(predictions))}. Name columns that hold "
            "values."
        )
    weights = _read_weights(table, reader, arguments.weight, used)
    groups = _read_groups(table, arguments.group, used)
    found = NamedColumns(
        *(outcome, predictions, classes, subgroups, groups, weights, bands),
        table.cautions,
        segments={name: _read_segment_column(table, reader, name) for name in searched},
        sites=None if site is None else read_levels(table[site], as_integers=True),
        dates=None if date is None else read_dates(table[date], arguments.date_order),
    )
    if arguments.time is None:
        return found
    return replace(found, follow_up=follow_up(time, outcome, arguments.horizon))


def _read_time(
    table: FileTable,
    reader: NumberReader,
    arguments: Namespace,
    models: Sequence[ModelColumns],
) -> np.ndarray:
    others = [arguments.outcome, *(model.columns[0] for model in models)]
    if table.positions[arguments.time] in [table.positions[name] for name in others]:
        raise ValueError(
            f"{quoted(arguments.time)} is named as the time, and as the outcome or a "
            "prediction. Name a different column for each."
        )
    return reader.not_negative(arguments.time, "a time")


def _refuse_repeats(
    table: FileTable, models: Sequence[ModelColumns], outcome: str
) -> None:
    seen = set()
    for model in models:
        positions = tuple(table.positions[name] for name in model.columns)
        if table.positions[outcome] in positions:
            raise ValueError(
                f"{quoted(outcome)} is named as the outcome and as a prediction. "
                "Name a different column for each."
            )
        if (
            positions in seen
            or model.name in seen
            or len({*positions}) < len(positions)
        ):
            raise ValueError(
                f"A column of {listed(model.columns)} is named twice. Name it once."
            )
        seen |= {positions, model.name}


def _match_classes(
    table: FileTable, models: Sequence[ModelColumns], arguments: Namespace
) -> tuple[list[str], list[ModelColumns]]:
    """Return the classes, and the models with their columns in that order."""
    if classes := arguments.classes:
        for model in models:
            if len(model.columns) != len(classes):
                raise ValueError(
                    f"--classes has {count(len(classes), 'label')}, but "
                    f"--probabilities has {len(model.columns)} columns. Name the class "
                    "of each column, in the same order."
                )
        return classes, list(models)
    named = [_classes_in_names(table, model, arguments.outcome) for model in models]
    order, matched = label_keys(named[0]), []
    for model, its_classes in zip(models, named, strict=True):
        column_of = dict(zip(label_keys(its_classes), model.columns, strict=True))
        if column_of.keys() != set(order):
            raise ValueError(
                f"One model has the classes {listed(named[0])}, and another "
                f"{listed(its_classes)}. Give each the same, or pass --classes."
            )
        matched.append(model._replace(columns=[column_of[key] for key in order]))
    return named[0], matched


def _classes_in_names(table: FileTable, model: ModelColumns, outcome: str) -> list[str]:
    """Return the names, or what is left of them: cat of p_cat."""
    start, end = shared_ends(model.columns)
    middles = [name.removeprefix(start).removesuffix(end) for name in model.columns]
    for classes in list(model.columns), middles:
        if holds_any(table[outcome], classes):
            return classes
    raise ValueError(
        f"The names {listed(model.columns)} do not tell which label of "
        f"{quoted(outcome)} each column is for. Name the labels in the same order, "
        "with --classes."
    )


def _read_subgroup_column(
    table: FileTable, reader: NumberReader, name: str, has_bands: bool
) -> np.ndarray:
    """Return numbers where they are, for the report to sort, or to cut into bands."""
    column = table[name]
    if not has_bands and not is_measurement(column):
        return read_levels(column, as_integers=True)
    values = reader.numbers(name)
    levels, codes = np.unique(values, return_inverse=True)
    present = levels[~np.isnan(levels)]
    if has_bands or (present != present.round()).any():
        return values
    if len(present) > _limits.SUBGROUP_LEVELS:
        raise too_many_levels(column)
    return np.array([*map(int, present), *[None] * (len(levels) - len(present))])[codes]


def _read_segment_column(
    table: FileTable, reader: NumberReader, name: str
) -> np.ndarray:
    """Return numbers as floats, with NaN if missing, and anything else as levels."""
    column = table[name]
    are_plain = column.labels is None and not Numbers(column).strays().any()
    if are_plain or is_measurement(column):
        return reader.numbers(name)
    return read_levels(column)


def _count_left_out(
    table: FileTable, model: str, outcome: np.ndarray, prediction: np.ndarray
) -> np.ndarray:
    """Note the rows that a model lacks, and return those that it has."""
    has_outcome = ~np.isnan(outcome)
    complete = has_outcome & has_prediction(prediction)
    counts = {
        "the outcome": np.count_nonzero(~has_outcome),
        "the prediction": np.count_nonzero(has_outcome & ~complete),
    }
    causes = ", ".join(f"{n:,} without {what}" for what, n in counts.items() if n)
    if causes:
        note(
            f"{quoted(model)}: left out {np.count_nonzero(~complete):,} of "
            f"{len(table):,} rows: {causes}. The first is "
            f"{table.line(int(complete.argmin()))}."
        )
    return complete


def _refuse_zero_std(
    table: FileTable, model: ModelColumns, values: np.ndarray, used: np.ndarray
) -> None:
    if (zero := used & (values[:, 1] == 0)).any():
        raise table[model.columns[1]].refuse(
            zero,
            "is a standard deviation that no factor can correct. Pass --method "
            "isotonic-variance.",
        )


def _read_weights(
    table: FileTable, reader: NumberReader, name: str | None, used: np.ndarray
) -> np.ndarray | None:
    if name is None:
        return None
    weights = reader.not_negative(name, "a weight")
    missing = np.isnan(weights)
    if (missing & used).any():
        raise table[name].refuse(
            missing & used, "is missing. Give the row a weight, or 0 to leave it out."
        )
    if not weights[used].any():
        raise ValueError(
            f"{table.file}: column {quoted(name)} is 0 in every complete row. Give "
            "some a positive weight."
        )
    # A row that is left out anyway is to be counted as missing, not as weightless.
    return np.where(missing, weights[used].max(), weights)


def _read_groups(
    table: FileTable, name: str | None, used: np.ndarray
) -> np.ndarray | None:
    if name is None:
        return None
    groups = read_identifiers(table[name])
    if ((groups < 0) & used).any():
        raise table[name].refuse(
            (groups < 0) & used,
            "is missing, so the row belongs to no known group. Fill it in, or remove "
            "the row.",
        )
    return groups.clip(min=0)
