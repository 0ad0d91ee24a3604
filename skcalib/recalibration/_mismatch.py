"""Whether the model that is refitted on all rows is like those that were calibrated.

No rows are left that it has not seen, and a forest knows its own by heart. So it is
compared with the folds' models on rows that they were trained on too.
"""

import warnings

import numpy as np

from skcalib._inputs._arrays import plain
from skcalib._meta._folds import Fold

_PROBE_ROWS = 2000
_MATERIAL_RATIO = 1.2
_STANDARD_ERRORS = 3
_LEAST_MEAN = 1e-12


def probe_rows(folds: list[Fold]) -> list[np.ndarray]:
    """Return some training rows of each fold."""
    rng = np.random.default_rng(0)
    size = min(_PROBE_ROWS, max(len(train) for train, _ in folds)) // len(folds) + 1
    return [rng.choice(train, min(size, len(train)), False) for train, _ in folds]


def warn_of_mismatch(
    refitted: np.ndarray,
    cross_fitted: np.ndarray,
    weights: np.ndarray | None,
    classes: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Warn if a class's mean probability differs clearly between the two matrices."""
    weights = np.ones(len(refitted)) if weights is None else weights
    if not weights.any():
        return
    shares = weights / weights.sum()
    new, old = shares @ refitted, shares @ cross_fitted
    noise = np.sqrt(shares**2 @ (refitted - cross_fitted - (new - old)) ** 2)
    size = np.abs(np.log((new + _LEAST_MEAN) / (old + _LEAST_MEAN)))
    # A class's own frequency is known no better, and many classes are many chances.
    chances = np.sqrt(np.log2(len(classes)))
    material = size > np.log(_MATERIAL_RATIO)
    material &= size * np.sqrt(counts) > chances
    clear = material & (np.abs(new - old) > _STANDARD_ERRORS * chances * noise)
    if clear.any():
        worst = np.argmax(size * clear)
        warnings.warn(
            "The model that was refitted on all rows is unlike the folds' models, on "
            f"which it was calibrated: it gives the class {plain(classes[worst])!r} a "
            f"mean probability of {new[worst]:.2%} where they give {old[worst]:.2%}. "
            "Set ensemble=True, so that the models that were calibrated predict.",
            stacklevel=4,
        )
