"""`skcalib report`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from skcalib._files import write_text
from skcalib._inputs._extras import require_extra
from skcalib.cli._cohort import NamedColumns, read_cohort
from skcalib.cli._console import note
from skcalib.cli._models import ModelColumns, name_models
from skcalib.cli._output import check_folder, check_output

_ENDINGS = (".html", ".htm", ".json", ".txt")


def run(arguments: Namespace, progress: Callable[[str], None]) -> None:
    """Print the report as text or JSON, and write the files that are named."""
    models = name_models(arguments)
    _check_sections(arguments, models[0])
    needed = _check_outputs(arguments)
    progress("reading the file")
    cohort = read_cohort(arguments, models)
    require_extra("report", *needed)
    report = _analyse(cohort, models[0], arguments, progress)
    written = list(_write(report, arguments, progress))
    if arguments.json:
        sys.stdout.buffer.write(f"{report.to_json().rstrip()}\n".encode())
    else:
        print(report.to_text().rstrip())
    sys.stdout.flush()
    for path in written:
        note(f"wrote {path}")


def _check_sections(arguments: Namespace, model: ModelColumns) -> None:
    if arguments.segments and (model.kind == "regression" or len(model.columns) > 2):
        raise ValueError(
            f"--segments is not for {model.kind} predictions. Leave it out."
        )
    if arguments.date is None and (arguments.period or arguments.date_order):
        raise ValueError("--period and --date-order need --date. Name the column.")


def _check_outputs(arguments: Namespace) -> list[str]:
    """Refuse a bad place for any output, and return the libraries that they need."""
    needed, inputs = [], (arguments.file, arguments.catalog)
    if arguments.output is not None:
        check_output(arguments.output, _ENDINGS, *inputs)
        if Path(arguments.output).suffix.lower() not in (".json", ".txt"):
            needed += ["matplotlib", "jinja2"]
    if arguments.tables is not None:
        check_output(arguments.tables, [".xlsx"], *inputs, option="--tables")
        needed.append("xlsxwriter")
    if arguments.figures is not None:
        check_folder(arguments.figures, "--figures")
        needed.append("matplotlib")
    elif arguments.figure_format:
        raise ValueError("--figure-format needs --figures. Name a folder for them.")
    given = arguments.output, arguments.tables, arguments.figures
    places = [Path(path).resolve() for path in given if path is not None]
    if len(set(places)) < len(places):
        raise ValueError("-o, --tables and --figures each need a name of their own.")
    return list(dict.fromkeys(needed))


def _analyse(
    cohort: NamedColumns,
    model: ModelColumns,
    arguments: Namespace,
    progress: Callable[[str], None],
) -> Any:
    # Imported only now, so that a wrong file is refused without the wait.
    from scipy.special import expit, softmax

    from skcalib.report import calibration_report, regression_report

    options: dict[str, Any] = {
        "subgroups": cohort.subgroups or None,
        "groups": cohort.groups,
        "sample_weight": cohort.weights,
        "confidence_level": arguments.confidence_level,
        "tolerance": arguments.tolerance,
        "missing": "omit",
        "title": arguments.title,
        "outcome_name": arguments.outcome,
        "n_bands": cohort.bands or "auto",
        "min_cell": arguments.min_cell,
        "cautions": cohort.cautions,
        "progress": progress,
    }
    outcome, predictions = cohort.outcome, cohort.predictions
    if model.kind == "regression":
        means = {name: values[:, 0] for name, values in predictions.items()}
        stds = {name: values[:, 1] for name, values in predictions.items()}
        if arguments.interval_level is not None:
            options["interval_level"] = arguments.interval_level
        return regression_report(outcome, means, stds, **options)
    if model.logits:
        predictions = {
            name: expit(values) if values.ndim == 1 else softmax(values, axis=1)
            for name, values in predictions.items()
        }
    classes = cohort.classes
    if cohort.follow_up is not None:
        outcome = cohort.follow_up
        event = " or ".join(arguments.positive or ["1"])
        options["outcome_name"] = f"{arguments.outcome} = {event}"
    elif arguments.positive:
        event = " or ".join(arguments.positive)
        classes = [f"not {event}", event]
    if classes:
        positions = np.nan_to_num(outcome, nan=-1).astype(int)
        outcome = np.array([*classes, None], dtype=object)[positions]
        options["labels"] = classes
        if len(classes) == 2:
            options["pos_label"] = classes[1]
    options |= {"sites": cohort.sites, "segments": cohort.segments or None}
    options |= {"dates": cohort.dates, "period": arguments.period or "auto"}
    return calibration_report(
        outcome, predictions, thresholds=arguments.threshold, **options
    )


def _write(
    report: Any, arguments: Namespace, progress: Callable[[str], None]
) -> Iterator[str | Path]:
    """Write each file, and yield its name."""
    if (path := arguments.output) is not None:
        progress("writing the report")
        ending = Path(path).suffix.lower()
        if ending == ".json":
            report.to_json(path)
        elif ending == ".txt":
            write_text(path, f"{report.to_text().rstrip()}\n")
        else:
            report.to_html(path)
        yield path
    if arguments.tables is not None:
        report.to_excel(arguments.tables)
        yield arguments.tables
    if arguments.figures is not None:
        progress("writing the figures")
        format = arguments.figure_format or "pdf"
        yield from report.save_figures(arguments.figures, format=format)
