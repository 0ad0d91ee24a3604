"""The normal random-effects model of estimates whose variances are known."""

import math
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq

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


def fit_random_effects(values: np.ndarray, variances: np.ndarray) -> RandomEffects:
    """Fit two or more estimates by restricted maximum likelihood."""
    tau2, df = _between_variance(values, variances), len(values) - 1
    weights = 1 / (variances + tau2)
    shares = weights / weights.sum()
    mean = float(shares @ values)
    # Estimates that agree exactly would leave the interval no width.
    factor = weights @ (values - mean) ** 2 / df if np.ptp(values) > 1e-12 else 1
    error = StandardError(math.sqrt(factor / weights.sum()), df)
    own = 1 / variances
    typical = df * own.sum() / (2 * own[1:] @ own[:-1].cumsum())
    return RandomEffects(mean, error, tau2, float(tau2 / (tau2 + typical)), shares)


def _between_variance(values: np.ndarray, variances: np.ndarray) -> float:
    def weighted(tau2: float) -> tuple[np.ndarray, np.ndarray]:
        weights = 1 / (variances + tau2)
        return weights, weights * (values - np.average(values, weights=weights)) ** 2

    def deviance(tau2: float) -> float:
        weights, squares = weighted(tau2)
        return squares.sum() + np.log(weights.sum()) - np.log(weights).sum()

    def score(tau2: float) -> float:
        weights, squares = weighted(tau2)
        return weights @ squares + weights @ weights / weights.sum() - weights.sum()

    # The likelihood can have several peaks, so each is found and the highest is kept.
    top = 4 * (np.ptp(values) ** 2 + variances.max())
    grid = np.append(0, np.geomspace(1e-3 * variances.min(), top, 60))
    rises = np.array([score(tau2) > 0 for tau2 in grid])
    peaks = [
        brentq(score, grid[step], grid[step + 1], xtol=1e-10 * grid[step + 1])
        for step in np.flatnonzero(rises[:-1] & ~rises[1:])
    ]
    return min([0.0, *peaks], key=deviance)
