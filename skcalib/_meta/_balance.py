"""Weights that even out the classes describe a population that does not exist."""

import warnings

import numpy as np

from skcalib._inputs._arrays import plain
from skcalib._inputs._categories import factorize

_MARGIN = 1.25
# With fewer rows of a class, any weights may even it out by chance.
_ENOUGH_ROWS = 20
_MOST_ROWS = 50_000


def warn_if_balancing(y: np.ndarray, weights: np.ndarray | None) -> None:
    """Warn if weights go by class and make the classes more even, or even them out."""
    if weights is None:
        return
    rows = np.flatnonzero(weights)[:: len(y) // _MOST_ROWS | 1]
    (classes, codes), weights = factorize(y[rows], "y"), weights[rows]
    counts, totals = np.bincount(codes), np.bincount(codes, weights)
    before, after = counts.max() / counts.min(), totals.max() / totals.min()
    by_class = np.allclose(weights, (totals / counts)[codes], atol=0)
    evened = after < _MARGIN and before > 2 and counts.min() >= _ENOUGH_ROWS
    if evened or (by_class and after * _MARGIN < before):
        rare = counts.argmin()
        warnings.warn(
            f"sample_weight balances the classes: {plain(classes[rare])!r} has "
            f"{counts[rare] / len(codes):.0%} of the rows but "
            f"{totals[rare] / totals.sum():.0%} of the weight, and calibration will "
            "hold for that share, not for the rows'. Leave them out here. To weigh "
            "the model alone, set its "
            "class_weight or scale_pos_weight. Or end a Pipeline with it and pass "
            "<step>__sample_weight to fit; with metadata routing on, give it "
            'set_fit_request(sample_weight="model_weight") and pass model_weight.',
            stacklevel=4,
        )
