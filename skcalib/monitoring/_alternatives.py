"""The changes that a monitor looks for, and which of them explains an alarm."""

import numpy as np
from scipy.special import rel_entr

from skcalib.monitoring._results import Alarm

_SHIFTS = (0.15, 0.3, 0.5, 0.85, 1.5)
_SLOPES = (2**0.25, 2**0.5, 2.0)
# Rare and common events: a slope can change about these logits and keep the mean risk.
_PIVOTS = (-3.5, -1.5, 1.5, 3.5)
# The likelihood ratio by which a slope must beat every shift to be named.
_CLEARLY = 5.0


def _grid() -> np.ndarray:
    """Return the kernel's 32 alternatives: the move at logit 0, its slope, a weight."""
    signs = (1, -1)
    shifts = [(sign * shift, 0.0) for shift in _SHIFTS for sign in signs]
    slopes = [(0.0, slope**sign - 1) for slope in _SLOPES for sign in signs]
    turns = [(-at * extra, extra) for at in _PIVOTS for _, extra in slopes[2:]]
    families = (shifts, 0.65), (slopes, 0.2), (turns, 0.15)
    grid = [(*move, share / len(moves)) for moves, share in families for move in moves]
    return np.array(grid).T.copy()


ALTERNATIVES = _grid()


def explain(state: np.ndarray, row: int) -> Alarm:
    """Describe an alarm by the likeliest alternative and start in a stream's state."""
    _, ratio, start, observed, expected, n_rows = state
    _, extra_slope, prior = ALTERNATIVES
    best = np.argmax(ratio * prior)
    # Where the predictions hardly vary, a slope may only stand in for a shift that the
    # grid lacks. So it must also beat the best change of the mean risk.
    seen, said = ([n[best], n_rows[best] - n[best]] for n in (observed, expected))
    by_mean = rel_entr(seen, np.maximum(said, 1e-4 * n_rows[best])).sum()
    by_shift = max(by_mean, np.log(ratio[extra_slope == 0].max()))
    if np.log(ratio[best] / _CLEARLY) > by_shift:
        direction = "too extreme" if extra_slope[best] < 0 else "too moderate"
    else:
        direction = "too low" if observed[best] > expected[best] else "too high"
    events = int(observed[best]), float(expected[best])
    return Alarm(row, int(start[best]), direction, *events)
