"""An affine map of logits, shrunk toward one temperature by empirical Bayes.

Each block of parameters has a normal prior around 0, whose variance comes from the
part of the squared gradient that chance does not explain. So a block that the rows do
not call for stays at 0, and the prior's pull fades as rows are added. The blocks are
opened one after another, the smallest first.
"""

import numpy as np

from skcalib._inputs._weights import effective_size
from skcalib._numerics._lbfgs import minimize_lbfgs
from skcalib._numerics._newton import warn_unless_converged
from skcalib.recalibration._fitting._affine_loss import (
    AffineLoss,
    AffineMap,
    Blocks,
    Evidence,
)

BLOCKS = ("bias", "slopes", "pairs")

_MAX_REFITS = 8
# The gradient that may be left, in standard errors. Passes over a large matrix are too
# dear to spend on digits that are only noise.
_TOLERANCE, _ROUGH, _HARMLESS = 1e-4, 0.02, 0.2
_LARGE = 500_000


def fit_affine(
    x: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None,
    scale: float,
    *,
    last_block: str,
    design_effect: float = 1.0,
    masked: np.ndarray | None = None,
) -> tuple[AffineMap, np.ndarray]:
    """Return the map, and each block's prior standard deviation.

    ``x`` holds (n, K) logits, whose best inverse temperature is ``scale``. Its
    ``masked`` entries are 0, and get no probability.
    """
    loss = AffineLoss(
        x, codes, _as_counts(weights, len(x), design_effect), scale, masked
    )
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
            estimate = _prior_variance(evidence, point.get(block, 0.0), block)
            if estimate <= 2 * variance.get(block, 0.0):
                break
            variance[block], curvature[block] = estimate, evidence.curvature
            curvature["scale"] = loss.scale_curvature(point)
            if block == "bias" and block not in point:
                # One step of proportional fitting, which needs no pass over the rows.
                hessian = evidence.curvature + 1 / estimate
                ratio = np.maximum(1 - evidence.gradient / hessian, 0.1)
                point = {block: np.log(ratio)}
            point, converged = _minimize(loss, point, curvature, variance)
    if x.shape[1] == 2 and loss.as_map(point).slopes[0] < 0:
        # Two classes keep their order: the best slope that is not negative is 0.
        loss.scale = 0.0
        del curvature["scale"]
        point, converged = _minimize(loss, point, curvature, variance)
    warn_unless_converged(converged, "the scaling map")
    return loss.as_map(point), np.sqrt([variance.get(block, 0.0) for block in blocks])


def fit_with_priors(
    x: np.ndarray,
    codes: np.ndarray,
    weights: np.ndarray | None,
    variances: np.ndarray,
    design_effect: float,
) -> AffineMap:
    """Return the map of logits whose scale is about right, given each block's prior."""
    loss = AffineLoss(x, codes, _as_counts(weights, len(x), design_effect), 1.0)
    curvature = {block: loss.evidence(block, {}).curvature for block in BLOCKS}
    curvature["scale"] = curvature["slopes"].sum(keepdims=True)
    variance = dict(zip(BLOCKS, variances, strict=True), scale=1.0)
    return loss.as_map(_minimize(loss, {}, curvature, variance, _ROUGH)[0])


def _as_counts(
    weights: np.ndarray | None, n_rows: int, design_effect: float
) -> np.ndarray | None:
    """Return weights whose sum is the number of independent rows that is as precise."""
    if weights is None and design_effect == 1:
        return None
    weights = np.ones(n_rows) if weights is None else weights
    return weights / weights.sum() * (effective_size(weights, n_rows) / design_effect)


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
    # An excess within two standard errors counts as none, and a large one in full.
    return float(max(excess - 4 * noise / excess, 0) / information)


def _minimize(
    loss: AffineLoss,
    start: Blocks,
    curvature: Blocks,
    variance: dict[str, float],
    tolerance: float = _TOLERANCE,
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
        ridge = precision * values
        return value + (ridge * values).sum() / 2, (flat(gradient) + ridge) * unit

    if loss.x.size >= _LARGE and len(unit) > 20:
        tolerance = _HARMLESS
    standardized, left = minimize_lbfgs(objective, flat(start) / unit, tolerance)
    return by_block(standardized * unit), left <= _HARMLESS
