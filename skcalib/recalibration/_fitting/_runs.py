"""A few thousand weighted rows that stand for very many of two classes."""

from dataclasses import replace

import numpy as np

from skcalib._inputs._scores import Sample
from skcalib._numerics._order import sort_with_order

MANY_ROWS = 40_000
_CUTS_PER_CLASS = 1_000
# Runs are shortest at the ends, where single rows weigh most in a logistic fit.
_QUANTILES = np.sin(np.linspace(0, np.pi / 2, _CUTS_PER_CLASS)) ** 2


def pool_runs(
    sample: Sample, n_folds: int, rng: np.random.Generator
) -> tuple[Sample, np.ndarray]:
    """Draw folds, and return fewer, weighted rows with their folds.

    The scores are cut into runs at each class's quantiles. A run's rows of one class in
    one fold become one row. Unlike a subsample, this keeps every event.
    """
    counts = np.bincount(sample.codes, minlength=2)
    # The folds are the same whichever class is called positive.
    sign, codes = (1, [1, 0]) if counts[1] <= counts[0] else (-1, [0, 1])
    classes = {code: _sorted(sample, code, sign) for code in codes if counts[code]}
    cuts = [
        scores[np.rint(_QUANTILES * (len(scores) - 1)).astype(np.intp)]
        for scores, _ in classes.values()
    ]
    edges = np.unique(np.concatenate(cuts))
    # Both classes stand at one score in a run, the median of the one with more rows.
    medians, most = np.empty(len(edges)), np.zeros(len(edges))
    parts = []
    for code, (scores, weights) in classes.items():
        starts = np.searchsorted(scores, edges)
        lengths = np.diff(starts, append=len(scores))
        more = lengths > most
        medians[more], most = scores[(starts + lengths // 2)[more]], lengths
        cells = np.repeat(np.arange(len(edges)) * n_folds, lengths)
        totals = np.bincount(cells + rng.integers(n_folds, size=len(scores)), weights)
        filled = np.flatnonzero(totals)
        parts.append((filled, np.full(len(filled), code, np.uint8), totals[filled]))
    cells, events, totals = map(np.concatenate, zip(*parts, strict=True))
    runs, folds = np.divmod(cells, n_folds)
    pooled = replace(sample.scores, values=sign * medians[runs])
    return Sample(pooled, events, totals.astype(np.float64)), folds


def _sorted(
    sample: Sample, code: int, sign: int
) -> tuple[np.ndarray, np.ndarray | None]:
    """Return one class's scores, times ``sign`` and in rising order, with weights."""
    rows = np.flatnonzero(sample.codes == code)
    scores = sign * sample.scores.values[rows]
    if sample.weights is None:
        return np.sort(scores), None
    # Tied scores go by their weights, not by the order of the rows.
    weights, order = sort_with_order(sample.weights[rows])
    scores, order = sort_with_order(scores[order])
    return scores, weights[order]
