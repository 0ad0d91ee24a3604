"""Paired differences between models, on the rows that both have."""

from functools import partial
from itertools import combinations
from typing import Any

import numpy as np

from skcalib._inputs._predictions import Predictions
from skcalib._numerics._influence import Term
from skcalib.report import _class_measures, _class_terms, _regression_measures
from skcalib.report._cohort import Entry, subset
from skcalib.report._intervals import Design, Recipe, UndefinedError
from skcalib.report._summary import Comparison, Estimate, Settings

MOST_MODELS_IN_ALL_PAIRS = 4


def pairs_of(entries: dict[str, Entry]) -> list[tuple[str, str]]:
    """Return each reference and model: all pairs of a few, else each with the first."""
    names = [name for name, entry in entries.items() if entry.rows is not None]
    if len(names) <= MOST_MODELS_IN_ALL_PAIRS:
        return list(combinations(names, 2))
    return [(names[0], name) for name in names[1:]]


def compare(
    entries: dict[str, Entry], reference: str, model: str, settings: Settings
) -> Comparison:
    """Subtract the reference's measures from the model's."""
    base, other = entries[reference].rows, entries[model].rows
    in_base, in_other = np.isin(base.rows, other.rows), np.isin(other.rows, base.rows)
    n_shared = int(np.count_nonzero(in_base))
    if not n_shared:
        nothing = Estimate(reason="Undefined: the two models share no rows.")
        differences = dict.fromkeys(_recipes(base, settings), nothing)
        benefits = dict.fromkeys(settings.thresholds, nothing)
        return Comparison(model, reference, 0, differences, benefits)
    base = subset(base, np.flatnonzero(in_base))
    other = subset(other, np.flatnonzero(in_other))
    if isinstance(base, Predictions) and base.kind == "binary":
        design = _class_measures.design_of(base, settings)
    else:
        design = Design.of(base, settings)

    def difference(of_model: Recipe, of_reference: Recipe) -> Estimate:
        return design.of_recipe(
            lambda: _named(of_model, model).minus(_named(of_reference, reference))
        )

    def benefit(rows: Predictions, threshold: float) -> Recipe:
        column = _class_terms.judged_column(rows)
        return partial(_class_terms.net_benefit, column, threshold)

    own, theirs = _recipes(other, settings), _recipes(base, settings)
    return Comparison(
        model,
        reference,
        n_shared,
        {name: difference(own[name], theirs[name]) for name in own},
        {
            t: difference(benefit(other, t), benefit(base, t))
            for t in settings.thresholds
        },
    )


def _recipes(rows: Any, settings: Settings) -> dict[str, Recipe]:
    if isinstance(rows, Predictions):
        return _class_terms.recipes(rows, settings.n_bins)
    return _regression_measures.recipes(rows, settings.interval_level)


def _named(recipe: Recipe, name: str) -> Term:
    try:
        return recipe()
    except UndefinedError as error:
        if str(error) == _class_terms.ONE_OUTCOME:
            raise
        state, cause = str(error).split(":", 1)
        raise UndefinedError(f"{state} for “{name}”:{cause}") from None
