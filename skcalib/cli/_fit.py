"""`skcalib fit`."""

from argparse import Namespace
from collections.abc import Callable
from typing import Any

import numpy as np

from skcalib._inference._wording import count
from skcalib.cli import _limits
from skcalib.cli._arguments import PROBABILITY_METHODS, REGRESSION_METHODS
from skcalib.cli._cohort import NamedColumns, read_cohort
from skcalib.cli._console import note
from skcalib.cli._models import ModelColumns, name_models
from skcalib.cli._output import check_output
from skcalib.cli._tables._words import fold, listed, quoted

_SHOWN_QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


def run(arguments: Namespace, progress: Callable[[str], None]) -> None:
    """Fit one recalibrator, save it, and say what it does."""
    model, *others = name_models(arguments)
    if others:
        raise ValueError("fit takes one model. Run it once for each.")
    _check_features(model, arguments)
    class_name = _class_name(model, arguments)
    check_output(arguments.output, [".json"], arguments.file, arguments.catalog)
    progress("reading the file")
    cohort = read_cohort(
        arguments, [model], allow_zero_std=class_name != "VarianceScaling"
    )
    rows = cohort.complete_rows(model.name)
    if cohort.weights is not None:
        rows &= cohort.weights > 0
    outcome = cohort.outcome
    if (y := cohort.follow_up) is not None:
        outcome = 1.0 * (outcome == 1) * (y.time <= y.horizon)
    if model.kind != "regression" and np.ptp(outcome[rows]) == 0:
        raise ValueError(
            f"Column {quoted(arguments.outcome)} has the same outcome in every "
            "complete row, so no correction can be learned. Use more rows."
        )
    progress("fitting")
    params = {"fit_slope": False} if arguments.method == "intercept" else {}
    recalibrator = _fit(class_name, params, model, cohort, rows)

    # Imported only now, so that a wrong file is refused without the wait.
    from skcalib.cli._recalibration_file import SavedRecalibrator, save_recalibrator

    subgroups = list(cohort.subgroups)
    save_recalibrator(
        SavedRecalibrator(recalibrator, model.columns, subgroups), arguments.output
    )
    within = ""
    if subgroups:
        each = "level" if len(subgroups) == 1 else "combination"
        within = f", within each {each} of {listed(subgroups)}"
    elif cohort.segments:
        within = f", with a correction from {count(len(cohort.segments), 'column')}"
    n_rows = count(int(rows.sum()), "row")
    print(f"Fitted {class_name} to {quoted(model.name)} on {n_rows}{within}.")
    if y is not None:
        print(f"It gives risks by the horizon {y.horizon:g}, allowing for censoring.")
    print(recalibrator.describe())
    if not subgroups and not cohort.segments:
        _print_effect(recalibrator, model, cohort.predictions[model.name][rows])
    print("To see whether it helps, apply it to other rows and report on both columns.")
    print(f"Wrote {arguments.output}")


def _check_features(model: ModelColumns, arguments: Namespace) -> None:
    if arguments.subgroup and arguments.segments:
        raise ValueError(
            "fit takes --subgroup or --segments, not both. Name all the columns after "
            "--segments."
        )
    option = "--segments" if arguments.segments else "--subgroup"
    names = arguments.segments or arguments.subgroup
    if names and model.kind == "regression":
        raise ValueError(f"fit takes {option} only for probabilities. Leave it out.")
    for name in filter(None, (arguments.outcome, arguments.time)):
        if fold(name) in map(fold, names):
            raise ValueError(
                f"{quoted(name)} is not known when predicting, so it cannot follow "
                f"{option}. Leave it out."
            )


def _class_name(model: ModelColumns, arguments: Namespace) -> str:
    is_regression = model.kind == "regression"
    methods = REGRESSION_METHODS if is_regression else PROBABILITY_METHODS
    method = arguments.method or "auto"
    if is_regression and method == "auto":
        method = "variance"
    if method not in methods:
        raise ValueError(
            f"--method {method} is not for {model.kind} predictions. Choose from "
            f"{', '.join(methods)}."
        )
    return methods[method]


def _fit(
    class_name: str,
    params: dict[str, Any],
    model: ModelColumns,
    cohort: NamedColumns,
    rows: np.ndarray,
) -> Any:
    from sklearn.utils.validation import has_fit_parameter

    from skcalib import recalibration
    from skcalib._meta._subgroup_source import crossed

    recalibrator = getattr(recalibration, class_name)(**params)
    X, y = cohort.predictions[model.name][rows], cohort.outcome[rows]
    options: dict[str, Any] = {}
    if cohort.subgroups:
        recalibrator = recalibration.SubgroupRecalibrator(recalibrator)
        cells = crossed([levels[rows] for levels in cohort.subgroups.values()])
        if len(set(cells)) > _limits.SUBGROUP_LEVELS + 1:  # one may be missing
            raise _limits.past(
                f"Crossing {listed(list(cohort.subgroups))}",
                _limits.SUBGROUP_LEVELS,
                "subgroups",
                "Name the columns after --segments instead.",
            )
        options["subgroups"] = cells
    if cohort.segments:
        recalibrator = recalibration.Multicalibrator(recalibrator)
        options["features"] = {k: v[rows] for k, v in cohort.segments.items()}
    if model.logits:
        recalibrator.set_params(input_type="logit")
    if cohort.classes:
        y, options["classes"] = np.array(cohort.classes)[y.astype(int)], cohort.classes
    elif cohort.follow_up is not None:
        y = cohort.follow_up[rows]
    elif model.kind == "binary":
        y = y.astype(int)
    if cohort.weights is not None:
        options["sample_weight"] = cohort.weights[rows]
    if cohort.groups is not None and has_fit_parameter(recalibrator, "groups"):
        options["groups"] = cohort.groups[rows]
    elif cohort.groups is not None:
        note(f"--group changes nothing, as {class_name} does not split the rows.")
    return recalibrator.fit(X, y, **options)


def _print_effect(recalibrator: Any, model: ModelColumns, X: np.ndarray) -> None:
    if model.kind == "multiclass":
        return
    if model.kind == "binary":
        before = np.unique(np.quantile(X, _SHOWN_QUANTILES))
        after = recalibrator.transform(before)
    else:
        before = np.unique(np.quantile(X[:, 1], _SHOWN_QUANTILES))
        after = recalibrator.transform(np.column_stack([before, before]))[:, 1]
    print(f"\nSome values of {quoted(model.columns[-1])}:")
    for label, values in ("before", before), ("after", after):
        print(f"  {label:<7}{''.join(f'{value:>10.3g}' for value in values)}")
    print()
