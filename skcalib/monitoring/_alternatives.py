"""The changes that a monitor looks for, and which of them explains an alarm."""

import numpy as np
from scipy.special import rel_entr

from skcalib.monitoring._results import Alarm

# Each size with its weight. Middling ones weigh most: small changes matter less, and
# large ones soon make up for their weight.
_SHIFTS = {0.2: 1, 0.35: 2, 0.5: 3, 0.75: 2, 1.3: 1}
_SLOPES = {2**0.25: 1, 2**0.5: 2, 2.0: 1}
# Rare and common events: a slope can change about these logits and keep the mean risk.
_PIVOTS = (-3.5, -1.5, 1.5, 3.5)
# The likelihood ratio by which a slope must beat every shift to be named.
_SLOPE_MARGIN = 5.0
# Pooling rows of unequal risk keeps about this share of a shift's log-likelihood ratio.
_POOLED_SHARE = 0.75


def _grid() -> np.ndarray:
    """Return the kernel's 32 alternatives: the move at logit 0, its slope, a weight."""
    signs = (1, -1)
    shifts = [(sign * a, 0, weight) for a, weight in _SHIFTS.items() for sign in signs]
    slopes = [
        (0, b**sign - 1, weight) for b, weight in _SLOPES.items() for sign in signs
    ]
    pivoted = [(-at * b, b, weight) for at in _PIVOTS for _, b, weight in slopes[2:]]
    families = [np.array(family, float).T for family in (shifts, slopes, pivoted)]
    for family, share in zip(families, (0.7, 0.2, 0.1), strict=True):
        family[2] *= share / family[2].sum()
    return np.ascontiguousarray(np.hstack(families))


ALTERNATIVES = _grid()


def explain(state: np.ndarray, row: int) -> Alarm:
    """Describe an alarm by the likeliest alternative and start in a stream's state."""
    _, ratio, start, observed, expected, n_rows = state
    _, extra_slope, prior = ALTERNATIVES
    best = np.argmax(ratio * prior)
    # A slope may only stand in for a shift that the grid lacks. So it must also beat
    # the best change of the mean risk.
    seen, predicted = ([n[best], n_rows[best] - n[best]] for n in (observed, expected))
    by_mean = rel_entr(seen, np.maximum(predicted, 1e-4 * n_rows[best])).sum()
    by_shift = max(by_mean / _POOLED_SHARE, np.log(ratio[extra_slope == 0].max()))
    if np.log(ratio[best] / _SLOPE_MARGIN) > by_shift:
        direction = "too extreme" if extra_slope[best] < 0 else "too moderate"
    else:
        direction = "too low" if observed[best] > expected[best] else "too high"
    events = int(observed[best]), float(expected[best])
    return Alarm(row, int(start[best]), direction, *events)
