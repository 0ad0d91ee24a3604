"""Which columns make up each model, and the numbers that they hold."""

import re
import shlex
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Literal, NamedTuple

import numpy as np

from skcalib._inference._wording import count
from skcalib._inputs._probabilities import RANGE_TOLERANCE, SUM_TOLERANCE
from skcalib.cli._follow_up import check_follow_up_options
from skcalib.cli._tables._numbers import Numbers
from skcalib.cli._tables._open import open_source
from skcalib.cli._tables._source import Source
from skcalib.cli._tables._stray_rows import check_stray_rows
from skcalib.cli._tables._table import FileTable
from skcalib.cli._tables._words import fold, listed, quoted

Kind = Literal["binary", "multiclass", "regression"]
_FOR_EVENTS = ["threshold", "site", "date"]


class ModelColumns(NamedTuple):
    """One probability, one for each class, or a mean and a standard deviation."""

    name: str
    kind: Kind
    columns: Sequence[str]
    logits: bool = False


def name_models(arguments: Namespace) -> list[ModelColumns]:
    """Return the models that the options name, or refuse options that do not agree."""
    predictions, stds, logits = arguments.prediction, arguments.std, arguments.logits
    if stds and len(stds) != len(predictions):
        raise ValueError("Give one --std for each --prediction, in the same order.")
    if any(len(columns) < 2 for columns in arguments.probabilities):
        raise ValueError(
            "--probabilities takes one column for each class. For the probability of "
            "one event, use --prediction."
        )
    if stds:
        models = _regression_models(predictions, stds)
        unfit = ["positive", "negative", "classes", "logits", "percent", *_FOR_EVENTS]
    elif predictions:
        models = [ModelColumns(name, "binary", [name], logits) for name in predictions]
        unfit = ["classes", "interval-level"]
    else:
        models = _multiclass_models(arguments.probabilities, logits)
        unfit = ["positive", "negative", "interval-level"]
        unfit += _FOR_EVENTS if len(models[0].columns) > 2 else []
    for option in unfit:
        if getattr(arguments, option.replace("-", "_"), None):
            raise ValueError(
                f"--{option} is not for {models[0].kind} predictions. Leave it out."
            )
    check_follow_up_options(arguments, models[0].kind)
    check_percent_columns(arguments, models)
    if arguments.negative and not arguments.positive:
        raise ValueError("--negative needs --positive. Name the label of the event.")
    return models


def check_percent_columns(arguments: Namespace, models: Sequence[ModelColumns]) -> None:
    """Refuse a --percent-column that names no column of probabilities."""
    columns = [c for m in models if m.kind != "regression" for c in m.columns]
    for name in arguments.percent_column:
        if fold(name) not in map(fold, columns):
            remedy = f"Name one of {listed(columns)}" if columns else "Leave it out"
            raise ValueError(
                f"--percent-column {quoted(name)} is not a column of probabilities "
                f"that the command reads. {remedy}."
            )


def _regression_models(means: list[str], stds: list[str]) -> list[ModelColumns]:
    # One mean may come with several deviations, as before and after a correction.
    names = means if len(set(means)) == len(means) else stds
    return [
        ModelColumns(name, "regression", columns)
        for name, *columns in zip(names, means, stds, strict=True)
    ]


def _multiclass_models(
    column_sets: list[list[str]], logits: bool
) -> list[ModelColumns]:
    names = [
        "".join(shared_ends(columns)).replace("__", "_").strip("_-. :([])")
        for columns in column_sets
    ]
    if not all(names) or len(set(names)) < len(names):
        names = [f"{columns[0]} to {columns[-1]}" for columns in column_sets]
    return [
        ModelColumns(name, "multiclass", columns, logits)
        for name, columns in zip(names, column_sets, strict=True)
    ]


def shared_ends(columns: Sequence[str]) -> tuple[str, str]:
    """Return the words that all names start and end with: p_ of p_cat and p_cow."""
    words = [re.findall(r"[^\W\d_]+|\d+|.", name) for name in columns]
    start = _shared_start(words)
    end = _shared_start([name[len(start) + 1 :][::-1] for name in words])
    return "".join(start), "".join(end[::-1])


def _shared_start(names: list[list[str]]) -> list[str]:
    shared = takewhile(lambda words: len(set(words)) == 1, zip(*names, strict=False))
    return [words[0] for words in shared]


@contextmanager
def open_table(
    arguments: Namespace, names: Sequence[str]
) -> Iterator[tuple[Source, FileTable]]:
    """Yield the file of a command, and the columns that it names."""
    options = {key: vars(arguments)[key] for key in ("sheet", "encoding", "catalog")}
    with open_source(arguments.file, names, **options) as source:
        table = FileTable(source, names, arguments.missing)
        check_stray_rows(table)
        yield source, table


class NumberReader:
    """Reads a table's number columns, which tell each other the decimal mark."""

    def __init__(
        self, table: FileTable, names: Sequence[str], arguments: Namespace
    ) -> None:
        self._table, self._names = table, names
        self._decimal = {"point": ".", "comma": ","}.get(arguments.decimal)
        self._all_percent = arguments.percent
        self._percent_columns = set(map(fold, arguments.percent_column))

    def marks(self) -> set[str]:
        """Return the decimal marks that the columns show."""
        return {
            mark for name in self._names for mark in Numbers(self._table[name]).marks()
        }

    def decimal_mark(self) -> str:
        """Return the mark for numbers that are added to the file."""
        is_comma = (self._decimal or "".join(self.marks())) == ","
        return "," if is_comma and self._table.separator else "."

    def is_percent(self, name: str) -> bool:
        """Return whether the options say that a column runs from 0 to 100."""
        return self._all_percent or fold(name) in self._percent_columns

    def numbers(self, name: str) -> np.ndarray:
        """Return finite numbers, with NaN for missing cells."""
        return Numbers(self._table[name]).read(self._decimal, self.marks)

    def not_negative(self, name: str, what: str) -> np.ndarray:
        """Return weights or standard deviations."""
        values, column = self.numbers(name), self._table[name]
        if (values < 0).any():
            raise column.refuse(
                values < 0,
                f"is negative, which {what} cannot be. Correct the cell. If it marks "
                f"a missing value, pass {column.missing_option(values < 0)}",
            )
        return values

    def predictions(self, model: ModelColumns) -> np.ndarray:
        """Return (n,) or (n, columns) values. A row that misses one is all NaN."""
        percent = [name for name in model.columns if self.is_percent(name)]
        if model.logits and percent:
            raise ValueError("Logits are not percentages. Leave --percent out.")
        if model.kind == "regression":
            mean, std = model.columns
            columns = [
                self.numbers(mean),
                self.not_negative(std, "a standard deviation"),
            ]
        else:
            read = self.numbers if model.logits else self._probabilities
            columns = [read(name) for name in model.columns]
        if percent and not any((column > 0.01).any() for column in columns):
            remedy = (
                "leave --percent out, and name any other column with --percent-column"
                if self._all_percent
                else "leave its --percent-column out"
            )
            self._table.cautions.add(
                f"{quoted(model.name)} is read as percentages, and no value is above "
                f"1%. If its cells hold fractions, {remedy}."
            )
        if model.kind == "binary":
            return columns[0]
        values = np.column_stack(columns)
        values[np.isnan(values).any(axis=1)] = np.nan
        if model.kind == "multiclass" and not model.logits:
            self._check_sums(values.sum(axis=1), model)
        return values

    def _probabilities(self, name: str) -> np.ndarray:
        column = self._table[name]
        percent = self.is_percent(name)
        values = Numbers(column, percent=percent).read_small()
        outside = (values < -RANGE_TOLERANCE) | (values > 1 + RANGE_TOLERANCE)
        if not outside.any():
            return values.clip(0, 1)
        low, high = np.nanmin(values), np.nanmax(values)
        remedy = ""
        if len(np.unique(values[outside])) > 1 and not percent:
            remedy = "For log-odds pass --logits, and for a predicted mean --std. "
        if low >= 0 and high <= 100.01 and not percent:
            remedy = (
                "If the column holds percentages, pass --percent-column "
                f"{shlex.quote(name)} (for all columns, --percent). "
            )
        raise column.refuse(
            outside,
            f"is not a probability from 0 to {'100%' if percent else 1}. {remedy}"
            "If it marks a missing value, pass "
            f"{column.missing_option(outside, anywhere=True)}",
        )

    def _check_sums(self, sums: np.ndarray, model: ModelColumns) -> None:
        wrong = np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)
        if len(wrong):
            raise ValueError(
                f"{self._table.at(wrong[0])} ({count(len(wrong), 'such row')}): the "
                f"columns {listed(model.columns)} sum to {sums[wrong[0]]:.6g}, not to "
                "1. Name the column of every class after --probabilities."
            )
