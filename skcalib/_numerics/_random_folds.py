"""Folds that do not depend on the order of the rows."""

import numpy as np

from skcalib._inputs._predictions import proba_of_label
from skcalib._inputs._scores import Sample


def random_folds(sample: Sample, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Return each row's fold, whatever the order of the rows. Groups stay whole.

    The folds are not stratified: each would then repeat the noise of the others, and
    cross-validation would take that noise for signal.
    """
    if sample.groups is not None:
        levels, units = np.unique(sample.groups, return_inverse=True)
        return rng.permutation(len(levels))[units] % n_folds
    scores = sample.scores.values
    keys = [] if sample.weights is None else [sample.weights]
    if scores.ndim == 2:
        # One number that tells rows apart.
        marks = np.sqrt(np.arange(2, scores.shape[1] + 2, dtype=scores.dtype))
        keys.append(np.einsum("ij,j->i", scores, marks))
    # Sorting by this first gives the same folds whichever class is called positive.
    keys += [sample.codes, proba_of_label(sample.scores.proba(), sample.codes)]
    folds = np.empty(len(sample), dtype=np.intp)
    folds[np.lexsort(keys)] = rng.permutation(len(sample)) % n_folds
    return folds
