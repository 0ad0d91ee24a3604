"""The folds that judge a model's recalibration, and its Brier score's parts."""

from typing import Any

import numpy as np

from skcalib._inputs._predictions import Predictions
from skcalib._inputs._scores import Sample, Scores
from skcalib._numerics._random_folds import random_folds

N_FOLDS = 5
# Beyond this a recalibrator has nothing left to learn, and would only cost time.
ROWS_TO_LEARN_FROM = 50_000


def blocks_of(assessment: Any) -> np.ndarray:
    """Split the rows into blocks, whatever their order. Groups stay whole.

    A block's fold is its remainder by ``N_FOLDS``. A large sample has more blocks than
    folds, and only the first of each fold is learned from.
    """
    rows, n_units = assessment.rows, assessment.design.n_units
    if isinstance(rows, Predictions):
        scores, codes = rows.proba, rows.codes
    else:
        scores, codes = rows.z_scores(), np.ones(len(rows), np.uint8)
    rounds = max(min(len(rows) // ROWS_TO_LEARN_FROM, n_units // 100), 1)
    sample = Sample(Scores(scores, is_logit=False), codes, rows.weights, rows.groups)
    return random_folds(sample, N_FOLDS * rounds, np.random.default_rng(0))
