"""From a cohort to its summary, one model after another."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from skcalib._inference._cautions import hidden_weakness
from skcalib._inference._intervals import Estimate
from skcalib._measures._subgroups import SubgroupJudge, repeating_the_labels
from skcalib.report._analysis._cohort import Cohort, features_of
from skcalib.report._analysis._columns import guarded
from skcalib.report._analysis._comparisons import compare_all
from skcalib.report._analysis._gains import gains_of
from skcalib.report._outcome import Outcome
from skcalib.report._summary import Gain, ModelSummary, Settings, Summary
from skcalib.report._topic import Request

Progress = Callable[[str], Any]


def summarize(
    cohort: Cohort,
    outcome: Outcome,
    settings: Settings,
    title: Any,
    cautions: Any,
    progress: Progress | None,
    requests: Sequence[Request] = (),
) -> Summary:
    """Judge every model, answer the requests, and compare the models."""
    if progress is not None and not callable(progress):
        raise TypeError(f"progress must be a function or None; got {progress!r}.")
    tell = progress or (lambda stage: None)
    cohort, requests, small_cells = guarded(cohort, requests, settings)
    kept = (t for t in settings.thresholds if t not in small_cells.thresholds)
    settings = replace(settings, thresholds=tuple(kept))
    rows = cohort.rows
    title = "Calibration report" if title is None else str(title)
    cautions = _read_cautions(cautions)
    # An overflow ends as a reason in its measure's place, not as a warning.
    with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
        models = [_model(n, cohort, outcome, settings, tell) for n in cohort.entries]
        summary = Summary(
            title, cohort.study, settings, models, [], cautions, 3, small_cells
        )
        if rows:
            outcome.add_shared_curves(summary, rows)
        n_sharing = sum(request.tests for request in requests)
        for request in requests if rows else ():
            tell(request.name)
            topic = request.answer(cohort, settings, request.cells, n_sharing)
            summary = replace(summary, topics=(*summary.topics, topic))
        if len(rows) > 1:
            tell("comparisons")
        return replace(summary, comparisons=compare_all(rows, outcome, settings))


def _read_cautions(cautions: Any) -> tuple[str, ...]:
    if isinstance(cautions, str) or not np.iterable(cautions):
        cautions = [] if cautions is None else [cautions]
    texts = list(cautions)
    if others := [text for text in texts if not isinstance(text, str)]:
        raise TypeError(f"cautions must hold sentences; got {others[0]!r:.200}.")
    return tuple(str(text) for text in texts if text.strip())


def _model(
    name: str, cohort: Cohort, outcome: Outcome, settings: Settings, progress: Progress
) -> ModelSummary:
    rows, counts, follow_up = cohort.entries[name]
    keys = [measure.name for measure in outcome.reported(settings.task)]
    if rows is None:
        nothing = Estimate(reason="No row has both an outcome and a prediction.")
        if counts.zero_weight:
            nothing = Estimate(reason="Every complete row has a weight of 0.")
        gains = dict.fromkeys(outcome.losses, Gain(None, None, nothing))
        return ModelSummary(name, counts, dict.fromkeys(keys, nothing), gains)

    def tell(stage: str) -> None:
        progress(stage if len(cohort.entries) == 1 else f"{name}: {stage}")

    tell("measures")
    found = settings.assess(rows)
    model = ModelSummary(name, counts, {key: found.estimate(key) for key in keys}, {})
    model = replace(model, sampling_caution=hidden_weakness(found.rows))
    tell("curves")
    model = outcome.describe(model, found, settings)
    tell("recalibration")
    model = replace(model, gains=gains_of(found.known(), outcome), follow_up=follow_up)
    updates = {key: gains_of(found.known(), outcome, key) for key in outcome.updates}
    model = replace(model, updates=updates)
    judge = SubgroupJudge(
        *(settings.confidence_level, settings.n_bins, settings.interval_level),
        measures=outcome.subgroup_measures,
    )
    if cohort.study.classes:
        tell("classes")
        model = replace(model, classes=judge.by_class(rows, cohort.study.classes))
    if cohort.features:
        tell("subgroups")
        given = cohort.unpooled or cohort.features
        # A pool would mix the levels of a feature that repeats the outcome.
        unfair = repeating_the_labels(rows, features_of(rows, given))
        own = features_of(rows, cohort.features)
        model = replace(model, subgroups=judge.by_feature(rows, own, unfair))
    return model
