"""Paired differences between models, on the rows that both have."""

from itertools import combinations
from typing import Any

import numpy as np

from skcalib._inference._design import subset
from skcalib._inference._intervals import Estimate
from skcalib.report._outcome import Outcome
from skcalib.report._summary import Comparison, Measures, Settings

MOST_MODELS_IN_ALL_PAIRS = 4


def compare_all(
    models: dict[str, Any], outcome: Outcome, settings: Settings
) -> list[Comparison]:
    """Compare all pairs of a few models, or else each with the first."""
    pairs = list(combinations(models, 2))
    if len(models) > MOST_MODELS_IN_ALL_PAIRS:
        pairs = pairs[: len(models) - 1]
    return [_compare(models, *pair, outcome, settings) for pair in pairs]


def _compare(
    models: dict[str, Any],
    reference: str,
    model: str,
    outcome: Outcome,
    settings: Settings,
) -> Comparison:
    own, base = models[model], models[reference]
    shared = np.isin(own.rows, base.rows), np.isin(base.rows, own.rows)
    if n_shared := int(np.count_nonzero(shared[0])):
        own, base = map(subset, (own, base), map(np.flatnonzero, shared))
        own, base = outcome.paired([own, base])

    def differences(keys: list[str], threshold: float | None = None) -> Measures:
        if not n_shared:
            nothing = Estimate(reason="Undefined: the two models share no rows.")
            return dict.fromkeys(keys, nothing)
        one, other = settings.assess(own, threshold), settings.assess(base, threshold)
        return {key: one.minus(other, key, (model, reference)) for key in keys}

    keys = [measure.name for measure in outcome.compared(settings.task)]
    key = "net_benefit"
    benefits = {t: differences([key], t)[key] for t in settings.thresholds}
    return Comparison(model, reference, n_shared, differences(keys), benefits)
