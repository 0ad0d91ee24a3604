"""The log loss of an affine map of logits, with its gradient and curvature by block.

The map is ``scale * x`` plus up to three blocks of parameters: a bias for each class,
a slope for each class, and a weight for each pair of classes.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from skcalib._inputs._weights import take_rows, total_weight
from skcalib._kernels._product import product
from skcalib._kernels._scaling import scaling_pass
from skcalib._kernels._softmax import softmax

# Parameters, or their derivatives, by block. A block that is absent is 0.
Blocks = dict[str, np.ndarray]

_VALUES_PER_SLICE = 1 << 18
_TINY = 1e-100
_NEVER = -1e300


class AffineMap(NamedTuple):
    """The new logits are ``x * slopes + x @ pairs + bias``."""

    slopes: np.ndarray
    pairs: np.ndarray | None  # with a zero diagonal
    bias: np.ndarray


class Evidence(NamedTuple):
    """What the rows say of a block's parameters."""

    gradient: np.ndarray
    curvature: np.ndarray
    events: np.ndarray  # for each class, the sum of q (1 - q)
    overlap: float = 1.0  # how many of a class's features say the same


def row_slices(n_rows: int, n_columns: int) -> Iterator[slice]:
    """Yield a matrix's rows a few at a time, so that their copies stay small."""
    step = max(1, _VALUES_PER_SLICE // n_columns)
    return (slice(start, start + step) for start in range(0, n_rows, step))


class AffineLoss:
    """The summed log loss on (n, K) logits, as a function of the blocks."""

    def __init__(
        self,
        x: np.ndarray,
        codes: np.ndarray,
        weights: np.ndarray | None,
        scale: float,
        masked: np.ndarray | None = None,
    ) -> None:
        self.masked = masked  # the entries that have no probability, whatever the map
        self.x, self.codes, self.weights, self.scale = x, codes, weights, scale
        # Slopes and pairs act on x less its mean where the class is in doubt, so that
        # they do not do the work of the bias.
        self._center: Blocks = {}

    def __call__(self, point: Blocks) -> tuple[float, Blocks]:
        """Return the loss and its gradient."""
        slopes, pairs, bias = self.as_map(point)
        gradient = {}
        if pairs is None:
            loss, sums = self._pass(slopes, bias)
        else:
            loss, sums, r_x = 0.0, np.zeros((5, len(bias))), np.zeros_like(pairs)
            for x, codes, weights, rows in self._slices():
                mixed = self._mask(product(x, pairs), rows)
                part = scaling_pass(x, codes, weights, slopes, bias, mixed)
                loss, sums = loss + part[0], sums + part[1]
                r_x += product(x.T, mixed)
            gradient["pairs"] = r_x - self._center["pairs"] * sums[0]
            np.fill_diagonal(gradient["pairs"], 0)
        gradient["scale"], gradient["bias"] = sums[1].sum(keepdims=True), sums[0]
        if "slopes" in point:
            gradient["slopes"] = sums[1] - self._center["slopes"] * sums[0]
        return loss, gradient

    def as_map(self, point: Blocks) -> AffineMap:
        """Return the map that acts on x itself."""
        zeros = np.zeros(self.x.shape[1])
        slopes = self.scale + point.get("scale", 0.0) + point.get("slopes", zeros)
        bias = point.get("bias", zeros)
        if "slopes" in point:
            bias = bias - point["slopes"] * self._center["slopes"]
        if "pairs" in point:
            bias = bias - (point["pairs"] * self._center["pairs"]).sum(axis=0)
        return AffineMap(slopes, point.get("pairs"), bias)

    def evidence(self, block: str, point: Blocks) -> Evidence:
        """Measure a block, at a point that has no pairs."""
        slopes, _, bias = self.as_map(point)
        if block == "pairs":
            return self._evidence_of_pairs(slopes, bias)
        r, r_x, v, v_x, v_xx = self._pass(slopes, bias, curvature=True)[1]
        if block == "bias":
            return Evidence(r, v, v)
        return Evidence(*self._centered(block, r, r_x, v, v_x, v_xx), v)

    def scale_curvature(self, point: Blocks) -> np.ndarray:
        """Return roughly the second derivative in the scale, from a subsample."""
        slopes, _, bias = self.as_map(point)
        rows = slice(None, None, len(self.x) // 500 + 1)
        x = self.x[rows].astype(np.float64)
        proba = softmax(self._mask(x * slopes + bias, rows), 1, 0)
        x -= (proba * x).sum(axis=1, keepdims=True)
        total = total_weight(self.weights, len(self.x))
        return np.array([(proba * x**2).sum(axis=1).mean() * total])

    def _pass(
        self, slopes: np.ndarray, bias: np.ndarray, curvature: bool = False
    ) -> tuple[float, np.ndarray]:
        mixed = None if self.masked is None else self.masked * _NEVER
        return scaling_pass(
            self.x, self.codes, self.weights, slopes, bias, mixed, curvature
        )

    def _mask(self, logits: np.ndarray, rows: slice) -> np.ndarray:
        if self.masked is not None:
            logits[self.masked[rows]] = _NEVER
        return logits

    def _centered(self, block: str, *sums: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the gradient and the curvature from the sums of ``scaling_pass``."""
        r, r_x, v, v_x, v_xx = sums
        center = self._center.setdefault(block, v_x / np.maximum(v, _TINY))
        curvature = v_xx - center * (2 * v_x - center * v)
        varies = curvature > 1e-10 * v_xx  # by more than rounding
        return (r_x - center * r) * varies, curvature * varies

    def _evidence_of_pairs(self, slopes: np.ndarray, bias: np.ndarray) -> Evidence:
        r, v, x_sum = np.zeros((3, len(bias)))
        r_x, v_x, v_xx, x_x = np.zeros((4, len(bias), len(bias)))
        for x, codes, weights, rows in self._slices():
            weight = 1.0 if weights is None else weights[:, np.newaxis]
            residuals = softmax(self._mask(x * slopes + bias, rows), 1, 0)
            variances = residuals * (1 - residuals) * weight
            residuals[np.arange(len(x)), codes] -= 1
            residuals *= weight
            weighted = x * weight
            r += residuals.sum(axis=0)
            v += variances.sum(axis=0)
            x_sum += weighted.sum(axis=0)
            r_x += product(x.T, residuals)
            v_x += product(x.T, variances)
            v_xx += product(np.square(x).T, variances)
            x_x += product(x.T, weighted)
        gradient, curvature = self._centered("pairs", r, r_x, v, v_x, v_xx)
        np.fill_diagonal(gradient, 0)
        np.fill_diagonal(curvature, 0)
        total = total_weight(self.weights, len(self.x))
        squares = np.square(x_x - np.outer(x_sum, x_sum) / total) + _TINY
        return Evidence(gradient, curvature, v, squares.sum() / squares.trace())

    def _slices(
        self,
    ) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray | None, slice]]:
        for rows in row_slices(*self.x.shape):
            x = self.x[rows].astype(np.float64, copy=False)
            yield x, self.codes[rows], take_rows(self.weights, rows), rows
