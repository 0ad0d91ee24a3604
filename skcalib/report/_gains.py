"""What recalibration would gain, judged on rows that it was not fitted on."""

import math
import warnings
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from skcalib._inputs._predictions import Predictions
from skcalib._inputs._regression import GaussianPredictions
from skcalib._inputs._scores import Sample, Scores
from skcalib._numerics._influence import Term
from skcalib._numerics._share import random_folds
from skcalib.recalibration import AutoRecalibrator, VarianceScaling
from skcalib.report import _class_terms, _regression_measures
from skcalib.report._intervals import Design, Recipe, UndefinedError
from skcalib.report._summary import Estimate, Gain
from skcalib.verification._design import count_patients

N_FOLDS = 5
# Beyond this a recalibrator has nothing left to learn, and would only cost time.
ROWS_TO_LEARN_FROM = 50_000
_LEAST_ROWS = 30
CLASS_LOSSES = ("brier_score_loss", "log_loss")
REGRESSION_LOSSES = ("gaussian_crps", "gaussian_nll")


def deal(scores: np.ndarray, codes: np.ndarray, rows: Any) -> np.ndarray:
    """Deal the rows into hands, whatever their order. Groups stay whole.

    A hand's fold is its remainder by ``N_FOLDS``. A large sample has more hands than
    folds, and only the first of each fold is learned from.
    """
    n_units = count_patients(rows.groups, len(codes))
    rounds = max(min(len(codes) // ROWS_TO_LEARN_FROM, n_units // 100), 1)
    sample = Sample(Scores(scores, is_logit=False), codes, rows.weights, rows.groups)
    return random_folds(sample, N_FOLDS * rounds, np.random.default_rng(0))


def classifier_gains(
    rows: Predictions, design: Design, hands: np.ndarray
) -> dict[str, Gain]:
    """Cross-validate the default recalibrator."""

    def recalibrated() -> Predictions:
        proba = np.empty_like(rows.proba)
        for train, test in _splits(rows, hands):
            fit = AutoRecalibrator().fit(
                train.proba, train.codes, train.weights, rows.classes, train.groups
            )
            proba[test] = fit.transform(rows.proba[test])
        return replace(rows, proba=proba, maxima=None)

    def losses(own: Predictions) -> dict[str, Recipe]:
        return _class_terms.recipes(own, n_bins=1)

    return _gains(CLASS_LOSSES, losses, rows, recalibrated, design)


def regressor_gains(rows: GaussianPredictions, design: Design) -> dict[str, Gain]:
    """Cross-validate one factor on all standard deviations."""

    def recalibrated() -> GaussianPredictions:
        z = _regression_measures.require_spread(rows).z_scores()
        std = np.empty(len(z))
        for train, test in _splits(rows, deal(z, np.ones(len(z), np.uint8), rows)):
            if not train.residuals().any():
                raise UndefinedError("Not estimated: the errors are nearly all 0.")
            X = np.column_stack((train.mean, train.std))
            fit = VarianceScaling().fit(X, train.y, sample_weight=train.weights)
            std[test] = fit.scale_ * rows.std[test]
        return replace(rows, std=std)

    def losses(own: GaussianPredictions) -> dict[str, Recipe]:
        return _regression_measures.recipes(own, interval_level=0.5)

    return _gains(REGRESSION_LOSSES, losses, rows, recalibrated, design)


def _splits(rows: Any, hands: np.ndarray) -> Iterator[tuple[Any, np.ndarray]]:
    for fold in range(N_FOLDS):
        train = np.flatnonzero((hands < N_FOLDS) & (hands != fold))
        yield rows.take(train), hands % N_FOLDS == fold


def _gains(
    names: tuple[str, ...],
    losses: Callable[[Any], dict[str, Recipe]],
    rows: Any,
    recalibrated: Callable[[], Any],
    design: Design,
) -> dict[str, Gain]:
    before = {name: _attempt(losses(rows)[name]) for name in names}
    try:
        if design.obstacle or len(rows.rows) < _LEAST_ROWS:
            raise UndefinedError(
                "Not estimated: there are too few rows, groups or events to fit on "
                "some and judge on the others."
            )
        # A fold may lack a class, say. What that costs shows in the held-out loss.
        with warnings.catch_warnings(action="ignore"):
            after = losses(recalibrated())
    except UndefinedError as error:
        return {name: _gain(before[name], str(error), design) for name in names}
    return {name: _gain(before[name], _attempt(after[name]), design) for name in names}


def _attempt(recipe: Recipe) -> Term | str:
    """Return a loss, or why there is none."""
    try:
        return recipe()
    except UndefinedError as error:
        return str(error)


def _gain(before: Term | str, after: Term | str, design: Design) -> Gain:
    values = [
        loss.value if isinstance(loss, Term) and math.isfinite(loss.value) else None
        for loss in (before, after)
    ]
    if isinstance(before, str):
        change = Estimate(reason=before)
    elif isinstance(after, str):
        change = Estimate(reason=after)
    else:
        change = design.interval(after.minus(before))
    return Gain(values[0], values[1], change)
