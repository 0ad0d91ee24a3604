"""Targets that are follow-up and not labels, as estimators and scorers meet them."""

from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from skcalib._censoring._predictions import CensoredPredictions, read_known
from skcalib._censoring._strata import NotFollowedError
from skcalib._inputs._horizon import HorizonOutcome, is_structured
from skcalib._inputs._scores import Sample
from skcalib._inputs._subgroups import read_subgroups
from skcalib._meta._parts import library, parts
from skcalib._meta._rows import rows_by_code
from skcalib._numerics._averages import weighted_mean


def horizon_model(model: Any) -> Any:
    """Return the HorizonClassifier that a model is or holds, or else None."""
    ours = (part for part in parts(model) if library(part) == "skcalib")
    return next((part for part in ours if hasattr(part, "_read_outcome")), None)


def outcome_for(model: Any, y: Any) -> Any:
    """Return a target as it is; or follow-up as the outcome that a model predicts."""
    if not (is_structured(y) or isinstance(y, HorizonOutcome)):
        return y
    inner = horizon_model(model)
    return y if inner is None else inner._read_outcome(y)


def censored_accuracy(y: HorizonOutcome, y_proba: Any, sample_weight: Any) -> float:
    """Return the share of rows whose likelier outcome is right, had none been lost."""
    rows = read_known(y, y_proba, sample_weight, None, None, "auto")
    return weighted_mean(rows.top_label().events, rows.weights)


def of_known_outcome(
    sample: Sample, outcome: HorizonOutcome, subgroups: np.ndarray | None
) -> Sample:
    """Drop the censored rows, and pass their weight on; if possible, in a subgroup."""
    if sample.rows is not None:
        outcome = outcome[sample.rows]
        subgroups = None if subgroups is None else subgroups[sample.rows]
    risk = sample.scores.proba()
    rows = CensoredPredictions(risk, outcome, risk, sample.weights)
    weights = rows.censoring_weights
    if subgroups is not None:
        for own in rows_by_code(read_subgroups(subgroups).codes).values():
            with suppress(NotFollowedError):
                weights[own] = rows.take(own).censoring_weights
    if sample.weights is not None:
        weights *= sample.weights
    known = rows.known_rows
    kept = known if sample.rows is None else sample.rows[known]
    return replace(sample.take(known), weights=weights[known], rows=kept)
