"""The normal random-effects model of estimates whose variances are known."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import ndtr, softmax

from skcalib._inference._influence import StandardError


class RandomEffects(NamedTuple):
    """The mean of the true effects, and how much they differ."""

    mean: float
    error: StandardError  # of the mean, by Hartung and Knapp
    tau2: float
    i2: float
    shares: np.ndarray  # of each estimate in the mean

    def new_effect(self) -> StandardError:
        """Return how far a further true effect lies from the mean."""
        spread = math.sqrt(self.tau2 + self.error.value**2)
        return StandardError(spread, self.error.df - 1)


class _Profile(NamedTuple):
    """The fit at each of some values of the variance between the true effects."""

    mean: Any
    precision: Any  # of the mean
    squares: Any
    deviance: Any  # of the restricted likelihood
    score: Any  # the rate at which that falls


def _profile(values: np.ndarray, variances: np.ndarray, tau2: Any) -> _Profile:
    weights = 1 / np.add.outer(tau2, variances)
    precision = weights.sum(axis=-1)
    mean = weights @ values / precision
    squares = weights * np.subtract.outer(mean, values) ** 2
    deviance = (squares - np.log(weights)).sum(axis=-1) + np.log(precision)
    score = (weights * (squares - 1)).sum(axis=-1) + (weights**2).sum(-1) / precision
    return _Profile(mean, precision, squares.sum(axis=-1), deviance, score)


def _grid(values: np.ndarray, variances: np.ndarray) -> np.ndarray:
    top = 1e6 * (np.ptp(values) ** 2 + variances.max())
    return np.append(0, np.geomspace(1e-4 * variances.min(), top, 1000))


def fit_random_effects(values: np.ndarray, variances: np.ndarray) -> RandomEffects:
    """Fit two or more estimates by restricted maximum likelihood."""

    def at(tau2: Any) -> _Profile:
        return _profile(values, variances, tau2)

    # The likelihood can have several peaks, so each is found and the highest is kept.
    rises = at(grid := _grid(values, variances)).score > 0
    peaks = [
        brentq(lambda x: at(x).score, *grid[k : k + 2], xtol=1e-10 * grid[k + 1])
        for k in np.flatnonzero(rises[:-1] & ~rises[1:])
    ]
    tau2 = min([0.0, *peaks], key=lambda x: at(x).deviance)
    fit, df, own = at(tau2), len(values) - 1, 1 / variances
    # Estimates that agree exactly would leave the interval no width.
    factor = fit.squares / df if np.ptp(values) > 1e-12 else 1
    error = StandardError(math.sqrt(factor / fit.precision), df)
    typical = df * own.sum() / (2 * own[1:] @ own[:-1].cumsum())
    i2, shares = tau2 / (tau2 + typical), 1 / (variances + tau2) / fit.precision
    return RandomEffects(float(fit.mean), error, tau2, float(i2), shares)


def predictive_bounds(
    values: np.ndarray, variances: np.ndarray, tail: float
) -> list[float]:
    """Bound a further true effect, under flat priors on the mean and the deviation.

    That needs three estimates. Unlike ``new_effect`` it does not trust an estimated
    variance of 0.
    """
    fit = _profile(values, variances, grid := _grid(values, variances))
    mass = softmax(np.log(np.gradient(np.sqrt(grid))) - fit.deviance / 2)
    spread = np.sqrt(grid + 1 / fit.precision)

    def excess(x: float, share: float) -> float:
        return mass @ ndtr((x - fit.mean) / spread) - share

    far = np.abs(values).max() + 40 * spread[-1]
    return [brentq(excess, -far, far, (own,), maxiter=500) for own in (tail, 1 - tail)]
