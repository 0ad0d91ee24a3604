"""Limited-memory BFGS for a convex loss whose curvature is near 1.

SciPy's goes through BLAS, whose threads change the last digits and fight with those
of the kernels. It also opens with a short step, which wastes a pass over the rows.
"""

from collections import deque
from collections.abc import Callable

import numpy as np

_MEMORY = 20
_MAX_STEPS = 2_000
_MAX_HALVINGS = 50
# A step that promises less than this share of the loss is lost in its rounding.
_ROUNDING = 1e-14


def minimize_lbfgs(
    objective: Callable[[np.ndarray], tuple[float, np.ndarray]],
    start: np.ndarray,
    tolerance: float,
) -> tuple[np.ndarray, float]:
    """Return where no derivative exceeds the tolerance, and the largest one left."""
    point = start
    loss, gradient = objective(point)
    history: deque[tuple[np.ndarray, np.ndarray, float]] = deque(maxlen=_MEMORY)
    for _ in range(_MAX_STEPS):
        if np.abs(gradient).max() <= tolerance:
            break
        step = _direction(gradient, history)
        promised = -_dot(gradient, step)
        if promised <= _ROUNDING * loss:
            break
        for _ in range(_MAX_HALVINGS):
            new_loss, new_gradient = objective(point + step)
            if new_loss <= loss - 1e-4 * promised:
                break
            step, promised = step / 2, promised / 2
        else:
            break
        change = new_gradient - gradient
        if (curvature := _dot(step, change)) > 0:
            history.append((step, change, curvature))
        point, loss, gradient = point + step, new_loss, new_gradient
    return point, float(np.abs(gradient).max())


def _direction(
    gradient: np.ndarray, history: deque[tuple[np.ndarray, np.ndarray, float]]
) -> np.ndarray:
    direction, shares = -gradient, []
    for step, change, curvature in reversed(history):
        shares.append(_dot(step, direction) / curvature)
        direction -= shares[-1] * change
    if history:
        _, change, curvature = history[-1]
        direction *= curvature / _dot(change, change)
    for step, change, curvature in history:
        direction += (shares.pop() - _dot(change, direction) / curvature) * step
    return direction


def _dot(a: np.ndarray, b: np.ndarray) -> float:
    return float(np.einsum("i,i", a, b))
