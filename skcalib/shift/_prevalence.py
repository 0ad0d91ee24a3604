"""The class shares of unlabelled rows, from probabilities made for other shares."""

import numpy as np

from skcalib._numerics._lbfgs import minimize_lbfgs

_TOLERANCE = 1e-6


def estimate_prevalence(
    proba: np.ndarray, source: np.ndarray
) -> tuple[np.ndarray, bool]:
    """Return the likeliest class shares for (n, K) ``proba``, and if that converged.

    One imagined row with the ``source`` shares keeps each share above 0, and decides
    where the probabilities say nothing. This is the fixed point of the EM algorithm,
    which would take thousands of passes for a weak model.
    """
    likelihood = proba / source
    likelihood /= likelihood.max(axis=1, keepdims=True)  # which keeps the loss positive
    n_rows = len(proba) + 1

    def em_step(shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        evidence = likelihood @ shares
        return (shares * ((1 / evidence) @ likelihood) + source) / n_rows, evidence

    # In the roots of the shares, rare and common classes have a like curvature. The
    # sum of the shares in the loss stands for the constraint: at the minimum it is 1.
    def loss(roots: np.ndarray) -> tuple[float, np.ndarray]:
        shares = roots**2
        stepped, evidence = em_step(shares)
        log_posterior = np.log(evidence).sum() + source @ np.log(shares)
        return shares.sum() - log_posterior / n_rows, 2 * (roots - stepped / roots)

    best = minimize_lbfgs(loss, np.sqrt(em_step(source)[0]), tolerance=1e-10)[0] ** 2
    shares = em_step(best)[0]
    return shares, bool(np.abs(shares - best).max() < _TOLERANCE)
