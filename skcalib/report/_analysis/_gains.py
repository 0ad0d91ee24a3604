"""What recalibration would gain, judged on rows that it was not fitted on."""

import math
import warnings
from collections.abc import Iterator
from typing import Any

import numpy as np

from skcalib._inference._influence import Term
from skcalib._inference._intervals import Design, Estimate, UndefinedError
from skcalib._kernels._threads import process_lock
from skcalib._measures._assessment import Assessment
from skcalib._measures._folds import N_FOLDS, blocks_of
from skcalib.report._outcome import Outcome
from skcalib.report._summary import Gain

_LEAST_ROWS = 30


def gains_of(
    before: Assessment, outcome: Outcome, update: str | None = None
) -> dict[str, Gain]:
    """Cross-validate the outcome's recalibrator, or a simpler update."""
    after: Assessment | str
    try:
        if before.design.obstacle or len(before.rows) < _LEAST_ROWS:
            raise UndefinedError(
                "Not estimated: there are too few rows, groups or events to fit on "
                "some and judge on the others."
            )
        # A fold may lack a class, say. What that costs shows in the held-out loss.
        with process_lock("settings"), warnings.catch_warnings(action="ignore"):
            after = before.of(
                outcome.recalibrated(before.rows, _splits(before), update)
            )
    except UndefinedError as error:
        after = error.reason
    return {
        name: _gain(_loss(before, name), _loss(after, name), before.design)
        for name in outcome.losses
    }


def _splits(assessment: Assessment) -> Iterator[tuple[Any, np.ndarray]]:
    blocks = assessment.shared(blocks_of)
    for fold in range(N_FOLDS):
        train = np.flatnonzero((blocks < N_FOLDS) & (blocks != fold))
        yield assessment.rows.take(train), blocks % N_FOLDS == fold


def _loss(found: Assessment | str, name: str) -> Term | str:
    """Return a loss, or why there is none."""
    try:
        return found if isinstance(found, str) else found.term(name)
    except UndefinedError as error:
        return error.reason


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
