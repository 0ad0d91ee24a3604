"""Newton's method for smooth convex losses, with a backtracking safeguard."""

import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import dgesv
from sklearn.exceptions import ConvergenceWarning

Objective = Callable[[np.ndarray], tuple[float, np.ndarray, np.ndarray]]

MAX_STEPS = 200
_MAX_HALVINGS = 60
# The step that promises less than this share of the loss is the last. Convergence is
# quadratic, so the error that is left in the parameters is of the same order.
_TOLERANCE = 1e-10


class Minimum(NamedTuple):
    """Where a solver stopped, and whether that is the minimum."""

    point: np.ndarray
    converged: bool


def minimize_newton(
    objective: Objective, start: np.ndarray, tolerance: float = _TOLERANCE
) -> Minimum:
    """Minimize a positive loss; ``objective`` gives it, its gradient and Hessian."""
    point = start
    loss, gradient, hessian = objective(point)
    for _ in range(MAX_STEPS):
        step = _newton_step(gradient, hessian)
        promised = -gradient @ step
        if promised <= tolerance * loss:
            return Minimum(point + step, True)
        for _ in range(_MAX_HALVINGS):
            trial = objective(point + step)
            if trial[0] <= loss - 1e-4 * promised:
                break
            step, promised = step / 2, promised / 2
        else:
            break
        point = point + step
        loss, gradient, hessian = trial
    return Minimum(point, False)


def _newton_step(gradient: np.ndarray, hessian: np.ndarray) -> np.ndarray:
    # With a unit diagonal, the small ridge that makes a flat direction solvable does
    # not depend on the parameters' units.
    scale = np.sqrt(np.maximum(hessian.diagonal(), 1e-100))
    scaled = hessian / (scale[:, np.newaxis] * scale)
    scaled.flat[:: len(scale) + 1] = 1 + 1e-13
    # On so small a matrix, the checks of np.linalg.solve take longer than the solving.
    return dgesv(scaled, gradient / scale)[2] / -scale


def warn_unless_converged(converged: bool, what: str) -> None:
    """Warn that the fit of ``what`` stopped short."""
    if not converged:
        warnings.warn(
            f"The fit of {what} did not converge, so its result may be off. Look for "
            "extreme scores or weights.",
            ConvergenceWarning,
            stacklevel=3,
        )


def warm_start_rows(n_rows: int, values_per_row: int = 1) -> slice | None:
    """Return the rows of a subsample whose answer saves passes over a large input."""
    if n_rows < 2_000 or n_rows * values_per_row < 200_000:
        return None
    # An odd stride does not fall in step with data that alternates between classes.
    return slice(None, None, max(17, n_rows // 20_000) | 1)
