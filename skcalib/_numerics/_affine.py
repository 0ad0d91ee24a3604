"""An affine map of logits, shrunk toward one temperature by empirical Bayes.

Each block of parameters has a normal prior around 0, whose variance comes from the
part of the squared gradient that chance does not explain. So a block that the rows do
not call for stays at 0, and the prior's pull fades as rows are added. The blocks are
opened one after another, the smallest first.
"""

import numpy as np
from scipy.optimize import Bounds, minimize

from skcalib._inputs._weights import effective_size
from skcalib._numerics._affine_loss import AffineLoss, AffineMap, Blocks, Evidence
from skcalib._numerics._newton import warn_unless_converged

BLOCKS = ("bias", "slopes", "pairs")

_MAX_REFITS = 8
_MAX_STEPS = 2_000
# A gradient is measured in standard errors. This much left over changes nothing.
_HARMLESS_GRADIENT = 0.1


def fit_affine(
    x: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None,
    scale: float,
    *,
    last_block: str,
    design_effect: float = 1.0,
    tolerance: float = 1e-4,
) -> tuple[AffineMap, np.ndarray]:
    """Return the map, and each block's prior standard deviation.

    ``x`` holds (n, K) logits, whose best inverse temperature is ``scale``.
    """
    if weights is not None or design_effect != 1:
        weights = np.ones(len(x)) if weights is None else weights
        size = effective_size(weights, len(x)) / design_effect
        weights = weights * (size / weights.sum())
    loss = AffineLoss(x, codes, weights, scale)
    spread = float(np.ptp(x[:: len(x) // 500 + 1], axis=1).mean())
    # So wide that it matters only where the classes separate.
    variance = {"scale": max(scale, 10 / spread if spread else 0) ** 2}
    point: Blocks = {}
    curvature: Blocks = {}
    blocks, converged = BLOCKS[: BLOCKS.index(last_block) + 1], True
    for block in blocks:
        # Until a block is fitted, other parameters stand in for it and hide its size.
        for _ in range(1 if block == "pairs" else _MAX_REFITS):
            evidence = loss.evidence(block, point)
            called_for = _prior_variance(evidence, point.get(block, 0.0), block)
            if called_for <= 2 * variance.get(block, 0.0):
                break
            variance[block], curvature[block] = called_for, evidence.curvature
            curvature["scale"] = loss.scale_curvature(point)
            point, converged = _minimize(loss, point, curvature, variance, tolerance)
    warn_unless_converged(converged, "the scaling map")
    return loss.as_map(point), np.sqrt([variance.get(block, 0.0) for block in blocks])


def _prior_variance(
    evidence: Evidence, fitted: np.ndarray | float, block: str
) -> float:
    """Estimate the variance of a block's true parameters, by the method of moments."""
    gradient, curvature, events, overlap = evidence
    # The classes' probabilities sum to 1, which ties their parameters together.
    coupling = len(events) / (len(events) - 1)
    at_zero = gradient - coupling * curvature * fitted
    excess = np.square(at_zero).sum() - curvature.sum()
    information = coupling * overlap * np.square(curvature).sum()
    if excess <= 0 or information < 1e-60:
        return 0.0
    # Chance alone gives the excess this variance. The second term is that of a class
    # with few events, whose gradient has heavy tails.
    kurtosis = 1 if block == "bias" else 3
    few_events = np.square(curvature) / np.maximum(events, 1e-100)
    noise = 2 * information + coupling * kurtosis * few_events.sum()
    return float(max(excess - noise / excess, 0) / information)


def _minimize(
    loss: AffineLoss,
    start: Blocks,
    curvature: Blocks,
    variance: dict[str, float],
    tolerance: float,
) -> tuple[Blocks, bool]:
    """Minimize the loss and the priors' penalty over the blocks in ``curvature``."""
    shapes = {block: values.shape for block, values in curvature.items()}
    cuts = np.cumsum([values.size for values in curvature.values()])[:-1]

    def flat(values: dict) -> np.ndarray:
        return np.concatenate(
            [
                np.broadcast_to(values.get(block, 0.0), shape).ravel()
                for block, shape in shapes.items()
            ]
        )

    def by_block(values: np.ndarray) -> Blocks:
        parts = zip(shapes, np.split(values, cuts), strict=True)
        return {block: part.reshape(shapes[block]) for block, part in parts}

    precision = 1 / flat(variance)
    # In units of its standard error, each parameter has a curvature near 1.
    unit = 1 / np.sqrt(flat(curvature) + precision)

    def objective(standardized: np.ndarray) -> tuple[float, np.ndarray]:
        values = standardized * unit
        value, gradient = loss(by_block(values))
        pull = precision * values
        return value + (pull * values).sum() / 2, (flat(gradient) + pull) * unit

    # Two classes keep their order: the common slope does not turn negative.
    lowest = flat(dict.fromkeys(shapes, -np.inf) | {"scale": -loss.scale}) / unit
    result = minimize(
        objective,
        flat(start) / unit,
        jac=True,
        method="L-BFGS-B",
        bounds=Bounds(lowest) if loss.x.shape[1] == 2 else None,
        options={"gtol": tolerance, "ftol": 1e-14, "maxiter": _MAX_STEPS},
    )
    left = np.abs(result.jac)[result.x != lowest].max()
    converged = left <= max(tolerance, _HARMLESS_GRADIENT)
    return by_block(result.x * unit), bool(converged)
