"""`skcalib apply`."""

import gzip
import shlex
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.base import is_regressor

from skcalib._files import replacing
from skcalib._inference._wording import count
from skcalib._inputs._extras import require_extra
from skcalib._inputs._predictions import both_columns
from skcalib._meta._subgroup_source import crossed, uncrossed
from skcalib.cli._cohort import has_prediction
from skcalib.cli._console import note
from skcalib.cli._models import (
    Kind,
    ModelColumns,
    NumberReader,
    check_percent_columns,
    open_table,
)
from skcalib.cli._output import check_output
from skcalib.cli._recalibration_file import SavedRecalibrator, load_recalibrator
from skcalib.cli._tables._labels import read_levels
from skcalib.cli._tables._parquet_writer import write_parquet
from skcalib.cli._tables._source import Source
from skcalib.cli._tables._table import FileTable
from skcalib.cli._tables._words import fold, listed, quoted
from skcalib.cli._tables._workbook_writer import write_workbook
from skcalib.cli._tables._writer import NewColumns, write_text

_TYPED = {".xlsx": write_workbook, ".parquet": write_parquet}


def run(arguments: Namespace, progress: Callable[[str], None]) -> None:
    """Copy the table with the calibrated predictions at its right."""
    output = arguments.output
    ending = Path(output).suffix.lower()
    if output != "-":
        _check_output(arguments, ending)
    saved = load_recalibrator(arguments.fix)
    model, subgroups = _model(saved, arguments), _subgroups(saved, arguments)
    segments = _segments(saved.recalibrator, arguments)
    check_percent_columns(arguments, [model])
    changed = model.columns[1:] if model.kind == "regression" else model.columns
    new_names = [f"{name}_calibrated" for name in changed]
    progress("reading the file")
    names = [*model.columns, *subgroups, *segments]
    with open_table(arguments, names) as (source, table):
        _refuse_taken_names(source, new_names)
        reader = NumberReader(table, model.columns, arguments)
        scores = reader.predictions(model)
        rows, recalibrator = has_prediction(scores), saved.recalibrator
        options: dict[str, Any] = {}
        if subgroups:
            options["subgroups"] = _read_subgroups(recalibrator, table, subgroups)[rows]
        if segments:
            features = _read_features(recalibrator, table, segments, arguments, model)
            options["features"] = {name: column[rows] for name, column in features}
        calibrated = _calibrate(recalibrator, scores, table, options)
        new = NewColumns(new_names, calibrated[:, -len(new_names) :], table.lines)
        progress("writing the table")
        with _writing(output) as stream:
            if ending in _TYPED:
                _TYPED[ending](source, new, stream)
            else:
                separator = _separator(source, output)
                write_text(source, new, stream, separator, reader.decimal_mark())
        for loss in source.losses():
            note(loss)
    if output != "-":
        unit = "" if model.kind == "regression" else " from 0 to 1"
        n_rows = count(len(table), "row")
        note(f"wrote {output}: {n_rows}, with {listed(new_names)}{unit}")
    _note_unit(model, reader, table, new_names)


def _check_output(arguments: Namespace, ending: str) -> None:
    output, endings = arguments.output, (".csv", ".tsv", ".txt", ".gz", *_TYPED)
    check_output(output, endings, arguments.file, arguments.catalog, arguments.fix)
    if ending == ".gz" and Path(output[:-3]).suffix.lower() in _TYPED:
        raise ValueError(f"-o {output}: only text is gzipped. Leave .gz out.")
    if ending == ".xlsx":
        require_extra("report", "xlsxwriter")
    elif ending == ".parquet":
        require_extra("formats", "pyarrow")


def _note_unit(
    model: ModelColumns, reader: NumberReader, table: FileTable, new_names: list[str]
) -> None:
    """Say so if the new columns have another unit than those beside them."""
    unit, remedy = None, ""
    if percent := [name for name in model.columns if reader.is_percent(name)]:
        options = " ".join(f"--percent-column {shlex.quote(n)}" for n in percent[:12])
        unit, remedy = "percentages", f" To report on both, pass {options}"
    elif model.logits:
        unit = "log-odds"
    elif model.kind != "regression":
        has_sign = table[model.columns[0]].cells.str.ends_with("%").any()
        unit = "percentages" if has_sign else None
    if unit:
        note(f"wrote {listed(new_names)} as fractions from 0 to 1, not {unit}.{remedy}")


def _model(saved: SavedRecalibrator, arguments: Namespace) -> ModelColumns:
    """Return the columns of the fit, or those that the options put in their place."""
    recalibrator = saved.recalibrator
    width = recalibrator.n_features_in_
    columns: list[Any] = (
        [*saved.scores] if len(saved.scores) == width else [None] * width
    )
    kind: Kind
    if is_regressor(recalibrator):
        kind, options = "regression", ["prediction", "std"]
        columns = [arguments.prediction or columns[0], arguments.std or columns[1]]
    elif width == 1 or (width == 2 and arguments.prediction):
        width = 1  # the other class's column follows from the event's
        kind, options = "binary", ["prediction"]
        columns = [arguments.prediction or columns[0]]
    else:
        kind, options = "multiclass", ["probabilities"]
        columns = arguments.probabilities or columns
    unfit = {"prediction", "probabilities", "std"}.difference(options)
    if any(vars(arguments)[option] for option in unfit) or (
        None in columns or len(set(columns)) != width
    ):
        if kind == "multiclass" and width == 2:
            raise ValueError(
                f"{arguments.fix} corrects two classes. Name the event's column with "
                "--prediction, or both with --probabilities."
            )
        raise ValueError(
            f"{arguments.fix} corrects {kind} predictions in {count(width, 'column')}"
            f". Name {'it' if width == 1 else 'them'} with --{' and --'.join(options)}."
        )
    if arguments.percent and kind == "regression":
        raise ValueError("--percent is not for regression predictions. Leave it out.")
    logits = getattr(recalibrator, "input_type", None) == "logit"
    names = [str(name) for name in columns]
    return ModelColumns(names[0], kind, names, logits)


def _subgroups(saved: SavedRecalibrator, arguments: Namespace) -> list[str]:
    if getattr(saved.recalibrator, "subgroup_by", None) is not None:
        raise ValueError(
            f"{arguments.fix} was fitted with subgroup_by, which apply does not take. "
            "Fit it with subgroups=, or with `skcalib fit --subgroup`."
        )
    names = list(arguments.subgroup or saved.subgroups)
    has_subgroups = len(getattr(saved.recalibrator, "subgroups_", ())) > 0
    if has_subgroups and not names:
        raise ValueError(f"{arguments.fix} corrects by subgroup. Pass --subgroup.")
    if names and not has_subgroups:
        raise ValueError(f"{arguments.fix} has no subgroups. Leave --subgroup out.")
    if saved.subgroups and len(names) != len(saved.subgroups):
        raise ValueError(
            f"{arguments.fix} corrects by {listed(saved.subgroups)}. Pass one "
            "--subgroup for each, in that order."
        )
    return names


def _segments(recalibrator: Any, arguments: Namespace) -> list[str]:
    fitted = list(getattr(recalibrator, "features_", ()))
    if arguments.segments and not fitted:
        raise ValueError(f"{arguments.fix} has no features. Leave --segments out.")
    if arguments.segments and len(arguments.segments) != len(fitted):
        raise ValueError(
            f"{arguments.fix} corrects from {listed(fitted)}. Name one column for each "
            "after --segments, in that order."
        )
    # The same names in another order are still the same columns.
    same = set(map(fold, arguments.segments)) <= set(map(fold, fitted))
    return fitted if same else arguments.segments


def _read_subgroups(
    recalibrator: Any, table: FileTable, names: list[str]
) -> np.ndarray:
    # A file's levels are text, also where a fit in Python had numbers.
    levels = [
        level if level is None else str(level)
        for level in recalibrator.subgroups_.tolist()
    ]
    recalibrator.subgroups_ = np.array(levels, dtype=object)
    known = [level for level in levels if level is not None]
    spellings = uncrossed(known) if len(names) > 1 else [known]
    if len(spellings) != len(names):
        raise ValueError(
            f"The subgroups, such as {quoted(known[0])}, are not of {len(names)} "
            "columns. Pass one --subgroup for each column of the fit."
        )
    return crossed(list(map(read_levels, [table[name] for name in names], spellings)))


def _read_features(
    recalibrator: Any,
    table: FileTable,
    names: list[str],
    arguments: Namespace,
    model: ModelColumns,
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield each feature under its name in the fit, and of the kind that it was."""
    codings = list(zip(names, recalibrator._codings, strict=False))
    numbers = [name for name, (_, kind, _) in codings if kind == "number"]
    reader = NumberReader(table, [*model.columns, *numbers], arguments)
    for name, (fitted_name, kind, marks) in codings:
        if kind == "number":
            yield fitted_name, reader.numbers(name)
        elif kind == "text":
            yield fitted_name, read_levels(table[name], marks.tolist())
        else:
            raise ValueError(
                f"The feature {quoted(fitted_name)} holds dates, which apply does not "
                "read. Fit with a number in its place, such as the year."
            )


def _refuse_taken_names(source: Source, new_names: list[str]) -> None:
    taken = set(map(fold, source.header))
    for name in new_names:
        if fold(name) in taken:
            raise ValueError(
                f"{source.at(source.header_line)}: there is a column {quoted(name)} "
                "already. Rename or remove it, or use the original file."
            )


def _calibrate(
    recalibrator: Any, scores: np.ndarray, table: FileTable, options: dict[str, Any]
) -> np.ndarray:
    """Return (n, columns) new values, with NaN where the prediction is missing."""
    rows = has_prediction(scores)
    calibrated = np.full(scores.shape, np.nan)
    if rows.any():
        calibrated[rows] = _transform(recalibrator, scores[rows], options)
    if not rows.all():
        note(
            f"left {np.count_nonzero(~rows):,} of {len(rows):,} rows without a "
            "calibrated value, as the prediction is missing. The first is "
            f"{table.line(int(rows.argmin()))}."
        )
    return calibrated.reshape(len(rows), -1)


def _transform(
    recalibrator: Any, scores: np.ndarray, options: dict[str, Any]
) -> np.ndarray:
    """Transform scores, or the event's column alone if the fit had both classes'."""
    if scores[0].size == recalibrator.n_features_in_:
        return recalibrator.transform(scores, **options)
    event = recalibrator._positive
    both = both_columns(scores, event)
    if recalibrator.input_type == "logit":
        both[:, 1 - event] = 0
    return recalibrator.transform(both, **options)[:, event]


def _separator(source: Source, output: str) -> str:
    """Return the input's separator, unless the output's name says otherwise."""
    name = output.lower().removesuffix(".gz")
    if name.endswith(".tsv"):
        return "\t"
    if source.separator in ("\t", " "):
        return "," if name.endswith(".csv") else "\t"
    return source.separator or ","


@contextmanager
def _writing(output: str) -> Iterator[Any]:
    if output == "-":
        yield sys.stdout.buffer
        return
    with replacing(output) as temporary, temporary.open("wb") as file:
        if output.lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", 6, file, mtime=0) as packed:
                yield packed
        else:
            yield file
