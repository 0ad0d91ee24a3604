"""The two isotonic fits of Venn-ABERS, for all test scores at once."""

import numpy as np

from skcalib._inputs._predictions import Column
from skcalib._inputs._weights import effective_size
from skcalib._kernels._venn_abers import upper_probabilities
from skcalib._numerics._isotonic import pool_ties


def fit_venn_abers(column: Column) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return edges, and the lower and upper probability in the bins between them.

    Weights are scaled to sum to the effective size, and the test row weighs 1.
    """
    tied = pool_ties(column)
    weight, events = np.zeros((2, len(tied.weight) + 1))
    np.cumsum(tied.weight, out=weight[1:])
    np.cumsum(tied.weight * tied.rate, out=events[1:])
    if column.weights is not None:
        scale = effective_size(column.weights, len(column.weights)) / weight[-1]
        weight, events = weight * scale, events * scale
    upper = upper_probabilities(weight, events)
    # An added non-event is an added event of the mirrored problem.
    misses = weight - events
    mirrored = upper_probabilities(weight[-1] - weight[::-1], misses[-1] - misses[::-1])
    lower = 1 - mirrored[::-1]

    # The upper probability rises just after a score, and the lower one at it.
    upper_steps = np.flatnonzero(upper[1:] > upper[:-1])
    lower_steps = np.flatnonzero(lower[1:] > lower[:-1])
    upper_edges = tied.first[upper_steps]
    lower_edges = np.nextafter(tied.first[lower_steps], -np.inf)
    edges = np.union1d(lower_edges, upper_edges)
    tops = np.append(edges, np.inf)
    return (
        edges,
        np.append(lower[lower_steps], lower[-1])[np.searchsorted(lower_edges, tops)],
        np.append(upper[upper_steps], upper[-1])[np.searchsorted(upper_edges, tops)],
    )
