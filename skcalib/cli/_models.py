"""Which columns make up each model, and the numbers that they hold."""

import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from itertools import takewhile
from typing import Literal, NamedTuple

import numpy as np

from skcalib._inputs._probabilities import RANGE_TOLERANCE, SUM_TOLERANCE
from skcalib.cli._console import note
from skcalib.cli._tables._numbers import Numbers
from skcalib.cli._tables._open import open_source
from skcalib.cli._tables._source import Source
from skcalib.cli._tables._table import FileTable
from skcalib.cli._tables._words import counted, listed, quoted

Kind = Literal["binary", "multiclass", "regression"]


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
        unfit = ["positive", "negative", "classes", "logits", "percent", "threshold"]
    elif predictions:
        models = [ModelColumns(name, "binary", [name], logits) for name in predictions]
        unfit = ["classes", "interval-level"]
    else:
        models = _multiclass_models(arguments.probabilities, logits)
        unfit = ["positive", "negative", "interval-level"]
        unfit += ["threshold"] if len(models[0].columns) > 2 else []
    for option in unfit:
        if getattr(arguments, option.replace("-", "_"), None):
            raise ValueError(
                f"--{option} is not for {models[0].kind} predictions. Leave it out."
            )
    if arguments.negative and not arguments.positive:
        raise ValueError("--negative needs --positive. Name the label of the event.")
    return models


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
    options = {"sheet": arguments.sheet, "encoding": arguments.encoding}
    with open_source(arguments.file, names, **options) as source:
        table = FileTable(source, names, arguments.missing)
        if getattr(source, "encoding", None) == "cp1252" and not arguments.encoding:
            note(
                f"{source.name} is not UTF-8, so it is read as Windows-1252. If words "
                "look wrong, pass --encoding."
            )
        yield source, table


class NumberReader:
    """Reads a table's number columns, which tell each other the decimal mark."""

    def __init__(
        self, table: FileTable, names: Sequence[str], arguments: Namespace
    ) -> None:
        self._table, self._names, self._percent = table, names, arguments.percent
        self._decimal = {"point": ".", "comma": ","}.get(arguments.decimal)

    def marks(self) -> set[str]:
        """Return the decimal marks that the columns show, or else the usual ones."""
        shown = {
            mark for name in self._names for mark in Numbers(self._table[name]).marks()
        }
        return shown or ({".", ","} if self._table.separator == ";" else {"."})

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
                f"a missing value, pass --missing={column.first(values < 0)}",
            )
        return values

    def predictions(self, model: ModelColumns) -> np.ndarray:
        """Return (n,) or (n, columns) values. A row that misses one is all NaN."""
        if model.logits and self._percent:
            raise ValueError("Logits are not per cents. Leave --percent out.")
        if model.kind == "regression":
            mean, std = model.columns
            columns = [self.numbers(mean), self.not_negative(std, "a deviation")]
        else:
            read = self.numbers if model.logits else self._probabilities
            columns = [read(name) for name in model.columns]
        if self._percent and not any((column > 0.01).any() for column in columns):
            note(
                f"warning: with --percent, no value of {quoted(model.name)} is above "
                "1%. If the cells hold fractions, leave --percent out."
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
        values = Numbers(column, percent=self._percent).read_small()
        outside = (values < -RANGE_TOLERANCE) | (values > 1 + RANGE_TOLERANCE)
        if not outside.any():
            return values.clip(0, 1)
        low, high = np.nanmin(values), np.nanmax(values)
        remedy = ""
        if len(np.unique(values[outside])) > 1 and not self._percent:
            remedy = "For log-odds pass --logits, and for a predicted mean --std. "
        if low >= 0 and high <= 100.01 and not self._percent:
            remedy = "If the column holds per cents, pass --percent. "
        raise column.refuse(
            outside,
            f"is not a probability from 0 to {'100%' if self._percent else 1}. {remedy}"
            f"If it marks a missing value, pass --missing={column.first(outside)}",
        )

    def _check_sums(self, sums: np.ndarray, model: ModelColumns) -> None:
        wrong = np.flatnonzero(np.abs(sums - 1) > SUM_TOLERANCE)
        if len(wrong):
            raise ValueError(
                f"{self._table.at(wrong[0])} ({counted(len(wrong), 'such row')}): the "
                f"columns {listed(model.columns)} sum to {sums[wrong[0]]:.6g}, not to "
                "1. Name the column of every class after --probabilities."
            )
