"""Warnings about calibration rows that are valid, but probably not what was meant."""

import warnings
from typing import Any

import numpy as np

from skcalib._inputs._arrays import plain
from skcalib._inputs._categories import factorize, listing
from skcalib._inputs._scores import Sample
from skcalib._inputs._weights import effective_size, take_rows

# How many rows each check samples.
_REVERSAL_ROWS, _BALANCE_ROWS = 10_000, 50_000
# Scores without information get this far below zero once in about 4,000 fits.
_CLEARLY_NEGATIVE_Z = -3.5
_BALANCE_MARGIN = 1.25
# With fewer rows of a class, any weights may even it out by chance.
_LEAST_OF_CLASS = 20


def warn_if_reversed(sample: Sample, positive_label: Any) -> None:
    """Warn if binary scores are clearly lower for the class they should describe."""
    rows = slice(None, None, len(sample) // _REVERSAL_ROWS | 1)
    scores, events = sample.scores.values[rows].astype(float), sample.codes[rows]
    weights = take_rows(sample.weights, rows)
    if np.ptp(scores) == 0 or np.ptp(events) == 0:
        return
    scores /= np.ptp(scores)
    scores -= np.average(scores, weights=weights)
    rate = np.average(events, weights=weights)
    covariance = np.average(scores * events, weights=weights)
    variances = np.average(scores**2, weights=weights) * rate * (1 - rate)
    size = effective_size(weights, len(events))
    if covariance * np.sqrt(size) < _CLEARLY_NEGATIVE_Z * np.sqrt(variances):
        warnings.warn(
            f"The scores are read as those of the class {plain(positive_label)!r}, but "
            "they are clearly lower for that class. If they describe the other one, "
            "set pos_label (for two columns, pass classes in their order).",
            stacklevel=4,
        )


def warn_of_absent_classes(sample: Sample, classes: np.ndarray, positive: int) -> None:
    """Warn of classes that have no row to be calibrated on."""
    if sample.scores.is_binary:
        n_events = np.count_nonzero(sample.codes)
        counts = np.full(2, len(sample) - n_events)
        counts[positive] = n_events
    else:
        counts = np.bincount(sample.codes, minlength=len(classes))
    if not counts.all():
        warnings.warn(
            f"The calibration rows hold none of the classes "
            f"{listing(classes[counts == 0])}, which will get a probability near 0. "
            "Add rows of those classes, or use TemperatureScaling.",
            stacklevel=4,
        )


def warn_if_balancing(y: np.ndarray, weights: np.ndarray | None) -> None:
    """Warn if weights go by class and make the classes more even, or even them out."""
    if weights is None:
        return
    rows = np.flatnonzero(weights)[:: len(y) // _BALANCE_ROWS | 1]
    (classes, codes), weights = factorize(y[rows], "y"), weights[rows]
    counts, totals = np.bincount(codes), np.bincount(codes, weights)
    before, after = counts.max() / counts.min(), totals.max() / totals.min()
    by_class = np.allclose(weights, (totals / counts)[codes], atol=0)
    evened = after < _BALANCE_MARGIN and before > 2 and counts.min() >= _LEAST_OF_CLASS
    if evened or (by_class and after * _BALANCE_MARGIN < before):
        rare = counts.argmin()
        warnings.warn(
            f"sample_weight balances the classes: {plain(classes[rare])!r} has "
            f"{counts[rare] / len(codes):.0%} of the rows but "
            f"{totals[rare] / totals.sum():.0%} of the weight, and calibration will "
            "hold for that share, not for the rows'. Leave them out here. To weigh "
            "the model alone, set its class_weight or scale_pos_weight. Or end a "
            "Pipeline with it and pass <step>__sample_weight to fit; with metadata "
            'routing on, give it set_fit_request(sample_weight="model_weight") and '
            "pass model_weight.",
            stacklevel=4,
        )
