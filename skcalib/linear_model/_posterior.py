"""A logistic regression's posterior mode, and the curvature there.

Parameters are a matrix with a column per free logit. ``contrasts`` maps those to the
logits of all K classes, which a softmax fixes only up to a shift.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import linalg, sparse
from scipy.special import log_softmax

from skcalib._numerics._newton import minimize_newton

# With a unit diagonal, a smaller eigenvalue of the information is rounding.
_SINGULAR = 1e-12


class Posterior(NamedTuple):
    """A normal posterior. The covariance goes logit by logit."""

    mode: np.ndarray  # (free logits, columns)
    covariance: np.ndarray | None  # None if the rows leave a direction open
    converged: bool


def class_contrasts(n_classes: int) -> np.ndarray:
    """Return (K - 1, K) contrasts that give scikit-learn's prior and coefficients.

    Two classes have one logit, against the first. More have logits that sum to 0; the
    rows are orthonormal, so that the prior treats all classes alike.
    """
    return np.array([[0.0, 1.0]]) if n_classes == 2 else linalg.helmert(n_classes)


def fit_posterior(
    design: Any,
    codes: np.ndarray,
    weights: np.ndarray,
    contrasts: np.ndarray,
    precision: np.ndarray,
) -> Posterior:
    """Fit under a normal prior with the given precision for each column."""
    shape = len(contrasts), design.shape[1]
    prior, rows = np.tile(precision, len(contrasts)), np.arange(len(codes))

    def objective(point: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        # Classes first: NumPy reduces a short last axis slowly.
        logits = contrasts.T @ (design @ point.reshape(shape).T).T
        log_proba = log_softmax(logits, axis=0)
        proba = np.exp(log_proba)
        residuals = (contrasts @ proba - contrasts[:, codes]) * weights
        loss = prior @ point**2 / 2 - weights @ log_proba[codes, rows]
        gradient = (design.T @ residuals.T).T.ravel() + prior * point
        information = _information(design, proba, weights, contrasts)
        # The 1 gives separated classes, whose loss goes to 0, a place to stop.
        return 1 + loss, gradient, information + np.diag(prior)

    point, converged = minimize_newton(objective, np.zeros(len(prior)))
    return Posterior(point.reshape(shape), _invert(objective(point)[2]), converged)


def _information(
    design: Any, proba: np.ndarray, weights: np.ndarray, contrasts: np.ndarray
) -> np.ndarray:
    n_free, n_columns = len(contrasts), design.shape[1]
    blocks = np.empty((n_free, n_columns, n_free, n_columns))
    means = contrasts @ proba
    for a in range(n_free):
        covariances = (contrasts[a] * contrasts[a:]) @ proba - means[a] * means[a:]
        for b, covariance in enumerate(weights * covariances, a):
            block = design.T @ (design * covariance[:, np.newaxis])
            block = block.toarray() if sparse.issparse(block) else block
            blocks[a, :, b] = blocks[b, :, a] = block
    return blocks.reshape(n_free * n_columns, -1)


def _invert(information: np.ndarray) -> np.ndarray | None:
    scale = np.sqrt(np.maximum(information.diagonal(), 1e-300))
    values, vectors = linalg.eigh(information / np.outer(scale, scale))
    if values[0] < _SINGULAR:
        return None
    root = vectors / np.sqrt(values) / scale[:, np.newaxis]
    return root @ root.T


def balanced_draws(
    covariance: np.ndarray, n_draws: int, rng: np.random.Generator
) -> np.ndarray:
    """Return normal draws around 0, whose averages err less than independent ones'.

    They come in opposite pairs, and have exactly the given covariance if there are
    enough of them. The covariance may be singular.
    """
    scale = np.sqrt(covariance.diagonal())
    scale[scale == 0] = 1
    values, vectors = linalg.eigh(covariance / np.outer(scale, scale))
    # The symmetric root is unique, so rounding cannot turn the draws about.
    values[values < 1e-15 * values[-1]] = 0
    root = (vectors * np.sqrt(values)) @ vectors.T * scale
    half = rng.standard_normal(((n_draws + 1) // 2, len(covariance)))
    left, _, right = linalg.svd(half, full_matrices=False)
    half = left @ right * np.sqrt(max(half.shape))
    return np.concatenate((half, -half))[:n_draws] @ root
