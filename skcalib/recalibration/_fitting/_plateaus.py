"""A logistic curve that levels off before 0 and 1, as it does under noisy labels."""

import numpy as np
from scipy.special import expit, softmax

from skcalib._inputs._predictions import Column
from skcalib._kernels._logistic import logistic_pass, sigmoid
from skcalib._numerics._newton import minimize_newton

# Precisions of the normal priors on the logarithm of the slope and on the intercept.
_PRECISION = np.array([0.5, 0.05])
# Rows that the prior puts under the low plateau, between the two, and over the high.
_PRIOR_ROWS = 0.5
_START = np.array([0, 0, -4.0, -4.0])
_FAR = 30.0


def plateau_curve(log_odds: np.ndarray, parameters: np.ndarray) -> np.ndarray:
    """Return low + (high - low) * sigmoid(slope * log_odds + intercept)."""
    slope, intercept, low, high = parameters
    return low + (high - low) * sigmoid(log_odds, slope, intercept)


def platt_log_odds(logits: np.ndarray, platt: np.ndarray) -> np.ndarray:
    """Return the log-odds of Platt's curve, which the plateaus' curve acts on."""
    with np.errstate(over="ignore"):  # a steep curve at a masked logit
        return (platt[0] * logits + platt[1]).clip(-_FAR, _FAR)


def fit_plateaus(column: Column) -> tuple[np.ndarray, float]:
    """Return the curve's parameters, and its gain in log-likelihood over the scores.

    The scores are Platt's log-odds, and the weights count rows.
    """
    x, events, weights = column
    assert weights is not None
    is_event = events.view(bool)

    def loss_of_rows(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        slope, (low, rise, high) = np.exp(min(point[0], _FAR)), _parts(point)
        up, down = sigmoid(x, slope, point[1]), sigmoid(x, -slope, -point[1])
        p, q = low + rise * up, high + rise * down
        steepness = rise * up * down
        jacobian = np.stack((steepness * slope * x, steepness, low * q, -high * p))
        scaled = jacobian * (weights / (p * q))
        loss = -(weights * np.log(np.where(is_event, p, q))).sum()
        # Not BLAS's products, whose rounding would depend on its number of threads.
        gradient = np.einsum("in,n->i", scaled, np.where(is_event, -q, p))
        # Fisher's information stands in for the Hessian, which may not be positive.
        return loss, gradient, np.einsum("in,jn->ij", scaled, jacobian)

    def objective(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        loss, gradient, hessian = loss_of_rows(point)
        parts = _parts(point)
        ends = parts[::2]
        loss += _PRECISION @ point[:2] ** 2 / 2 - _PRIOR_ROWS * np.log(parts).sum()
        gradient += np.append(_PRECISION * point[:2], _PRIOR_ROWS * (3 * ends - 1))
        # A plateau near 0 has next to no curvature, so the prior's slope bounds a step.
        return loss, gradient, hessian + np.diag([*_PRECISION, *[_PRIOR_ROWS] * 2])

    point = minimize_newton(objective, _START, tolerance=1e-7).point
    plain = logistic_pass(x[np.newaxis], events, weights, np.array([1.0, 0.0]))[0]
    low, _, high = _parts(point)
    parameters = np.array([np.exp(point[0]), point[1], low, 1 - high])
    return parameters, plain - loss_of_rows(point)[0]


def weight_of_plateaus(gain: float, size: float) -> float:
    """Return roughly the posterior probability that the curve has plateaus."""
    return float(expit(gain - np.log(size) / 2 - 1))


def _parts(point: np.ndarray) -> np.ndarray:
    """Return the room under the low plateau, between the two, and over the high."""
    return softmax(np.array([point[2], 0, point[3]]).clip(-_FAR, _FAR))
