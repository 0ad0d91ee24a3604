"""`skcalib report`."""

import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from skcalib._files import write_text
from skcalib._inputs._extras import require_extra
from skcalib.cli._cohort import NamedColumns, read_cohort
from skcalib.cli._console import note
from skcalib.cli._models import ModelColumns, name_models
from skcalib.cli._output import check_output

_ENDINGS = (".html", ".htm", ".json", ".txt")


def run(arguments: Namespace, progress: Callable[[str], None]) -> None:
    """Print the report as text or JSON, and write it to a file if one is named."""
    models = name_models(arguments)
    is_page = False
    if arguments.output is not None:
        check_output(arguments.output, _ENDINGS, arguments.file)
        is_page = Path(arguments.output).suffix.lower() not in (".json", ".txt")
    progress("reading the file")
    cohort = read_cohort(arguments, models)
    if is_page:
        require_extra("report", "matplotlib", "jinja2")
    report = _analyse(cohort, models[0], arguments, progress)
    if arguments.output is not None:
        progress("writing the report")
        _write(report, arguments.output)
    if arguments.json:
        sys.stdout.buffer.write(f"{report.to_json().rstrip()}\n".encode())
    else:
        print(report.to_text().rstrip())
    sys.stdout.flush()
    if arguments.output is not None:
        note(f"wrote {arguments.output}")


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
    return calibration_report(
        outcome, predictions, thresholds=arguments.threshold, **options
    )


def _write(report: Any, path: str) -> None:
    ending = Path(path).suffix.lower()
    if ending == ".json":
        report.to_json(path)
    elif ending == ".txt":
        write_text(path, f"{report.to_text().rstrip()}\n")
    else:
        report.to_html(path)
