"""The rows that decide when training stops."""

from typing import Any

import numpy as np

from skcalib._meta._folds import group_folds

# Fewer validation rows than this say too little about which epoch is best.
_MIN_AUTO_ROWS = 10


def hold_out(
    early_stopping: Any,
    fraction: float,
    unit: np.ndarray,
    codes: np.ndarray | None,
    rng: np.random.Generator,
) -> np.ndarray:
    """Mark about ``fraction`` of the units, spread over the classes in ``codes``.

    ``unit`` numbers each row's group from 0 up. A class that only one unit holds is
    left for training.
    """
    held_out = np.zeros(len(unit), dtype=bool)
    n_units, is_auto = int(unit.max()) + 1, early_stopping == "auto"
    if not early_stopping or (is_auto and fraction * len(unit) < _MIN_AUTO_ROWS):
        return held_out
    if n_units > 1:
        # Dealt into as many piles as there are units, they stand in order of class.
        place = group_folds(rng.permutation(n_units)[unit], codes, n_units)
        n_held = np.clip(round(fraction * n_units), 1, n_units - 1)
        chosen = (np.arange(n_held) + rng.random()) * n_units / n_held
        held_out = np.isin(place, chosen.astype(np.intp))
    if codes is not None:
        untrained = ~np.isin(codes, codes[~held_out])
        held_out &= ~np.isin(unit, unit[untrained])
    if not (held_out.any() or is_auto):
        raise ValueError(
            f"early_stopping=True needs rows to hold out, but all {n_units} rows or "
            "groups are needed for training. Set early_stopping=False."
        )
    return held_out
