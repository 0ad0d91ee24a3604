"""From a cohort to its summary, one model after another."""

import warnings
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from skcalib._inputs._predictions import Predictions
from skcalib.report import _class_measures, _curves, _gains, _regression_measures
from skcalib.report._breakdown import arguments_of, by_class, by_subgroup
from skcalib.report._cohort import Cohort, Entry
from skcalib.report._comparisons import compare, pairs_of
from skcalib.report._intervals import Design
from skcalib.report._labels import main_measures
from skcalib.report._summary import Estimate, Gain, Model, Settings, Summary
from skcalib.verification import Certificate, certify

Progress = Callable[[str], Any]


def summarize(
    cohort: Cohort, settings: Settings, title: Any, progress: Progress | None
) -> Summary:
    """Judge every model, and compare them."""
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function or None; got {progress!r}.")
    tell = progress or (lambda stage: None)
    # An overflow ends as a reason in its measure's place, not as a warning.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        models = [_model(name, cohort, settings, tell) for name in cohort.entries]
        if cohort.study.task != "regression":
            models = _with_shared_curves(models, cohort, settings)
        if pairs := pairs_of(cohort.entries):
            tell("comparisons")
        comparisons = [compare(cohort.entries, *pair, settings) for pair in pairs]
    title = "Calibration report" if title is None else str(title)
    return Summary(title, cohort.study, settings, models, comparisons)


def _model(name: str, cohort: Cohort, settings: Settings, progress: Progress) -> Model:
    entry, task = cohort.entries[name], cohort.study.task
    if entry.rows is None:
        nothing = Estimate(reason="No row has both an outcome and a prediction.")
        if entry.counts.zero_weight:
            nothing = Estimate(reason="Every complete row has a weight of 0.")
        losses = (
            _gains.REGRESSION_LOSSES if task == "regression" else _gains.CLASS_LOSSES
        )
        gains = dict.fromkeys(losses, Gain(None, None, nothing))
        measures = dict.fromkeys(main_measures(task), nothing)
        return Model(name, entry.counts, measures, gains)

    def tell(stage: str) -> None:
        progress(stage if len(cohort.entries) == 1 else f"{name}: {stage}")

    judge = _regressor if task == "regression" else _classifier
    model = judge(name, entry, settings, tell)
    model = replace(model, measures={k: model.measures[k] for k in main_measures(task)})
    if task == "multiclass":
        tell("classes")
        classes = by_class(entry.rows, cohort.study.classes, settings)
        model = replace(model, classes=classes)
    if cohort.features:
        tell("subgroups")
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            subgroups = by_subgroup(entry.rows, cohort.features, settings)
        repeats = any("repeats y_true" in str(one.message) for one in caught)
        model = replace(model, subgroups=subgroups, subgroups_repeat_outcome=repeats)
    return model


def _classifier(name: str, entry: Entry, settings: Settings, tell: Progress) -> Model:
    rows = entry.rows
    tell("measures")
    hands = _gains.deal(rows.proba, rows.codes, rows)
    measures = _class_measures.main_measures(rows, settings, hands % _gains.N_FOLDS)
    decisions = {
        threshold: _class_measures.at_threshold(rows, threshold, settings)
        for threshold in settings.thresholds
    }
    certificates = _certificates(rows, settings)
    tell("curves")
    curves = _curves.reliability(rows, settings)
    tell("recalibration")
    return Model(
        name,
        _class_measures.with_events(entry.counts, rows),
        measures,
        _gains.classifier_gains(rows, _class_measures.design_of(rows, settings), hands),
        curves,
        decisions=decisions,
        certificates=certificates,
    )


def _regressor(name: str, entry: Entry, settings: Settings, tell: Progress) -> Model:
    rows = entry.rows
    tell("measures")
    measures = _regression_measures.main_measures(rows, settings)
    tell("curves")
    curves = _curves.regression(rows, settings)
    tell("recalibration")
    gains = _gains.regressor_gains(rows, Design.of(rows, settings))
    counts = _regression_measures.with_means(entry.counts, rows)
    return Model(name, counts, measures, gains, curves)


def _certificates(rows: Predictions, settings: Settings) -> tuple[Certificate, ...]:
    """Try the l2 error and, if that stays open, the weaker cutoff error."""
    found: list[Certificate] = []
    for measure in () if settings.tolerance is None else ("l2", "cutoff"):
        with warnings.catch_warnings():
            # The verdict gives this warning in its own words.
            warnings.filterwarnings("ignore", "The tolerance of")
            found.append(
                certify(
                    **arguments_of(rows),
                    tolerance=settings.tolerance or 0.0,
                    confidence_level=settings.confidence_level,
                    measure=measure,
                    n_bins=settings.n_bins,
                    groups=rows.groups,
                )
            )
        if found[-1].verdict != "undecided":
            break
    return tuple(found)


def _with_shared_curves(
    models: list[Model], cohort: Cohort, settings: Settings
) -> list[Model]:
    """Add the curves whose thresholds or classes must be the same for all models."""
    judged = {model.name: model for model in models if model.counts.n}
    if not judged:
        return models
    prevalence = max(model.counts.observed or 0.0 for model in judged.values())
    thresholds = _curves.decision_thresholds(prevalence, settings)
    errors = [
        [(part.error.low, part.error.value) for part in model.classes.parts]
        for model in judged.values()
        if model.classes
    ]
    severity = [max(of_class) for of_class in zip(*errors, strict=True)]
    worst = sorted(range(len(severity)), key=severity.__getitem__, reverse=True)
    columns = sorted(worst[: _curves.MOST_CLASS_PANELS])
    for name, model in judged.items():
        rows = cohort.entries[name].rows
        if cohort.study.task == "binary":
            model.curves["decision"] = _curves.decision(rows, thresholds)
        else:
            model.curves["classes"] = _curves.class_reliability(rows, columns, settings)
    return models
