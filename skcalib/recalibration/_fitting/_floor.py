"""The floor under probabilities at which scaling has the highest likelihood.

A forest's 0 means "less than one tree in a hundred", not 1e-12. A floor of 0 stands
for logits that are left as they are.
"""

from dataclasses import replace

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._inputs._scores import Sample, Scores
from skcalib._inputs._weights import effective_size, total_weight
from skcalib._kernels._logistic import logistic_pass, logit
from skcalib._kernels._softmax import softmax, temperature_pass
from skcalib.recalibration._fitting._blend import fit_rising_platt
from skcalib.recalibration._fitting._temperature import fit_inverse_temperature

_LOWEST_FLOOR = 1e-12
_FLOORS = (1e-8, 1e-5, 1e-4, 1e-3, 3e-3, 1e-2, 3e-2)
# What a parameter that means nothing adds to the log-likelihood, on average.
_GAIN_BY_CHANCE = 0.5
_ENOUGH_ROWS, _ENOUGH_VALUES = 2_000, 1_000_000


def subsample_stride(scores: Scores) -> int:
    """Return the stride over a matrix's rows that still pins one temperature down."""
    values = scores.values
    stride = min(len(values) // _ENOUGH_ROWS, values.size // _ENOUGH_VALUES)
    # An odd stride does not fall in step with data that alternates between classes.
    return 1 if scores.is_binary or stride < 2 else stride | 1


def choose_floor(sample: Sample, size: float | None = None) -> float:
    """Return the lowest floor whose likelihood is as good as the best.

    ``size`` is the number of rows that the sample stands for, if they are pooled.
    """
    if (stride := subsample_stride(sample.scores)) > 1:
        sample = sample.take(np.arange(0, len(sample), stride))
    scores = sample.scores
    proba = scores.proba()
    nearest = min(proba.min(), 1 - proba.max()) if scores.is_binary else proba.min()
    floors = [0.0 if scores.is_logit else _LOWEST_FLOOR]
    floors += [floor for floor in _FLOORS if floor > nearest]
    if len(floors) == 1:
        return floors[0]
    size = size or effective_size(sample.weights, len(sample))
    per_weight = size / total_weight(sample.weights, len(sample))
    losses = np.array([_best_loss(sample, floor) for floor in floors]) * per_weight
    return floors[np.argmax(losses <= losses.min() + _GAIN_BY_CHANCE)]


def floor_for_zeros(sample: Sample) -> float:
    """Choose a floor only if some probability is exactly 0 or 1, and so needs one."""
    scores = sample.scores
    if scores.is_logit:
        return 0.0
    values = scores.values
    has_zeros = values.min() == 0 or (scores.is_binary and values.max() == 1)
    return choose_floor(sample) if has_zeros else _LOWEST_FLOOR


def floored_log_odds(scores: Scores, floor: float) -> np.ndarray:
    """Return binary scores as float64 log-odds of probabilities above the floor."""
    if not scores.is_logit:
        return logit(scores.values, floor)
    bound = np.log((1 - floor) / floor) if floor else np.inf
    return scores.values.astype(np.float64).clip(-bound, bound)


def floorable(scores: Scores, floor: float) -> Scores:
    """Return a matrix of scores as probabilities, if there is a floor to apply."""
    return Scores(scores.proba(), is_logit=False) if floor else scores


def floored_softmax(scores: Scores, slope: float, floor: float) -> np.ndarray:
    """Return the temperature-scaled probabilities of a matrix of scores."""
    return softmax(floorable(scores, floor).values, slope, floor)


def _best_loss(sample: Sample, floor: float) -> float:
    scores, codes, weights = sample.scores, sample.codes, sample.weights
    if scores.is_binary:
        logits = floored_log_odds(scores, floor)
        coef = np.array(fit_rising_platt(Column(logits, codes, weights)))
        return logistic_pass(logits[np.newaxis], codes, weights, coef)[0]
    scores = floorable(scores, floor)
    slope = fit_inverse_temperature(replace(sample, scores=scores), floor)
    return temperature_pass(scores.values, codes, weights, slope, floor)[0]
