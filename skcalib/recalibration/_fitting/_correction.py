"""A correction of the logits from coded features: a ridge fit, and then boosted trees.

Each fold has a correction of its own. All folds stop in the round in which their
held-out Brier score is lowest, and the result is their mean.

The features set the intercept and the slope of a line in the logit, and the slope is
never negative. An out-of-fold score is lower where its own row had the event, so a
correction that could fall with the score would read the outcome off it.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import ndtri, softmax

from skcalib._inputs._feature_codes import MISSING, Coding
from skcalib._kernels._logistic import sigmoid
from skcalib._kernels._trees import add_trees, grow_tree

_RIDGE_ROUNDS, _RIDGE_PATIENCE, _PENALTY_DECAY = 50, 6, 0.75
_TREE_PATIENCE, _LEAF_RIDGE, _DRAWN_SHARE = 25, 3.0, 0.5
# The trees that compete with the greedy one, and how often the last is tried.
_RANDOM, _SLOPE, _SLOPE_CHANCE = 1, 2, 0.25
_TINY = 1e-12


class CodedRows(NamedTuple):
    """Features as codes, beside the logits that they are to correct."""

    codings: Sequence[Coding]
    codes: np.ndarray  # (n, features), uint8
    logits: np.ndarray  # (n, 1) for two classes, else (n, classes)

    @property
    def starts(self) -> np.ndarray:
        """Where each feature's codes start in a list of all, and then the end."""
        return np.cumsum([0, *(c.n_codes for c in self.codings)], dtype=np.intc)

    @property
    def is_ordered(self) -> np.ndarray:
        """For each feature, 1 if its codes have an order."""
        return np.array([c.is_ordered for c in self.codings], np.uint8)

    def take(self, rows: np.ndarray) -> Self:
        """Return the given rows, by position."""
        return self._replace(codes=self.codes[rows], logits=self.logits[rows])


class Correction(NamedTuple):
    """What is added to the logits and to their slope. The last axis is the logits'."""

    center: np.ndarray  # the logit that a change of slope leaves as it is
    slope: np.ndarray
    intercept: np.ndarray
    effects: np.ndarray  # of each code of each feature, on the intercept
    splits: np.ndarray  # (trees, nodes, 3), as in the kernel
    leaves: np.ndarray  # (trees, nodes + 1, 2 * logits): intercepts, then slopes

    def scaled(self, share: float) -> Self:
        """Return this share of the correction."""
        names = "slope", "intercept", "effects", "leaves"
        return self._replace(**{name: share * getattr(self, name) for name in names})

    def packed(self) -> list[np.ndarray]:
        """Return arrays for a JSON file, with a row for each tree; none for no tree."""
        trees = [part.reshape(len(part), -1) for part in self[4:] if len(part)]
        return [*self[:4], *trees]

    @classmethod
    def unpacked(cls, arrays: Sequence[np.ndarray]) -> Self:
        """Undo ``packed``."""
        center, slope, intercept, effects, *trees = arrays
        splits, leaves = trees or (np.empty((0, 3), np.intc), np.empty(0))
        n_nodes = splits.shape[1] // 3
        splits = splits.reshape(len(splits), n_nodes, 3)
        leaves = leaves.reshape(len(splits), n_nodes + 1, 2 * len(slope))
        return cls(center, slope, intercept, effects, splits, leaves)

    def __call__(self, rows: CodedRows) -> np.ndarray:
        """Return the corrected probabilities, in the shape of the logits."""
        line = np.append(self.center + self.intercept, 1 + self.slope)
        lines = np.tile(line, (len(rows.codes), 1))
        add_trees(rows.codes, self.splits, self.leaves, lines)
        intercepts, slopes = np.hsplit(lines, 2)
        logits = intercepts + slopes.clip(min=0) * (rows.logits - self.center)
        for start, codes in zip(rows.starts, rows.codes.T, strict=False):
            logits += self.effects[start:].take(codes, axis=0)
        return as_proba(logits)


def as_proba(logits: np.ndarray) -> np.ndarray:
    """Return the logistic function of one column, or the softmax of several."""
    if logits.shape[1] == 1:
        return sigmoid(logits.ravel())[:, np.newaxis]
    return softmax(logits, axis=1)


class _Fold:
    """The logits of all rows under one fold's correction so far."""

    def __init__(
        self, logits: np.ndarray, targets: np.ndarray, weights: np.ndarray, held: Any
    ) -> None:
        self.targets, self.held_out = targets, np.flatnonzero(held)
        self.weights = np.where(held, 0, weights)[:, np.newaxis]
        self.move_to(logits)

    def move_to(self, logits: np.ndarray) -> None:
        self.logits, self.proba = logits, as_proba(logits)

    def terms(self, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Return the log-likelihood's gradients and curvatures; 0 in held-out rows."""
        proba, weights, targets = (
            array if rows is None else array.take(rows, axis=0)
            for array in (self.proba, self.weights, self.targets)
        )
        return weights * (targets - proba), weights * proba * (1 - proba)

    def curvature_along(self, move: np.ndarray) -> float:
        moved = self.proba * move
        variances = (moved * move).sum(axis=1) - moved.sum(axis=1) ** 2
        return float((self.weights[:, 0] * variances).sum())


def fit_correction(
    rows: CodedRows,
    targets: np.ndarray,
    weights: np.ndarray,
    fold_of_row: np.ndarray,
    max_depth: int,
    max_rounds: int,
    rng: np.random.Generator,
) -> tuple[Correction, np.ndarray]:
    """Return the correction, and each row's held-out probabilities under it.

    ``targets`` are shaped like the logits, and ``weights`` count rows.
    """
    folds = [
        _Fold(rows.logits, targets, weights, fold_of_row == number)
        for number in np.unique(fold_of_row)
    ]
    basis, design = _design(rows, weights)
    curvature = weights[:, np.newaxis] * folds[0].proba * (1 - folds[0].proba)
    center = (curvature * rows.logits).sum(axis=0) / (curvature.sum(axis=0) + _TINY)
    centered = rows.logits - center
    paths: list[Iterator[Any]] = [_ridge_path(fold, design, centered) for fold in folds]
    fits = _until_best(folds, paths, weights, _RIDGE_ROUNDS, _RIDGE_PATIENCE)
    coefs = np.zeros((len(folds), basis.shape[1] + 2, len(center)))
    if fits:
        coefs[:] = fits[-1]
    # More rows bear out longer steps.
    rate = min(0.07 * (weights.sum() / 1000) ** 0.3, 0.3)
    paths = [
        _trees(fold, rows._replace(logits=centered), 1 + coef[-2], max_depth, rate, rng)
        for fold, coef in zip(folds, coefs, strict=True)
    ]
    rounds = _until_best(folds, paths, weights, max_rounds, _TREE_PATIENCE)
    coef = coefs.mean(axis=0)
    trees = [tree for of_round in rounds for tree in of_round]
    splits = np.array([tree[0] for tree in trees], np.intc)
    leaves = np.array([tree[1] for tree in trees]) / len(folds)
    correction = Correction(
        *(center, coef[-2], coef[-1], basis @ coef[:-2]),
        splits.reshape(-1, 2**max_depth - 1, 3),
        leaves.reshape(-1, 2**max_depth, 2 * len(center)),
    )
    return correction, _held_out(folds)


def _held_out(folds: list[_Fold]) -> np.ndarray:
    proba = np.empty_like(folds[0].proba)
    for fold in folds:
        proba[fold.held_out] = fold.proba[fold.held_out]
    return proba


def _until_best(
    folds: list[_Fold],
    paths: Sequence[Iterator[Any]],
    weights: np.ndarray,
    max_rounds: int,
    patience: int,
) -> list[tuple[Any, ...]]:
    """Leave the folds at their best round; return what the paths gave up to that."""

    def loss() -> float:
        errors = np.square(_held_out(folds) - folds[0].targets)
        return float((weights[:, np.newaxis] * errors).sum())

    rounds: list[tuple[Any, ...]] = []
    lowest, n_kept, logits = loss(), 0, [fold.logits for fold in folds]
    for found in islice(zip(*paths, strict=True), max_rounds):
        rounds.append(found)
        if (now := loss()) < lowest:
            lowest, n_kept, logits = now, len(rounds), [fold.logits for fold in folds]
        elif len(rounds) >= n_kept + patience:
            break
    for fold, best in zip(folds, logits, strict=True):
        fold.move_to(best)
    return rounds[:n_kept]


def _design(rows: CodedRows, weights: np.ndarray) -> tuple[Any, Any]:
    """Return the ridge fit's sparse columns, for each code and for each row."""
    blocks = []
    for coding, codes in zip(rows.codings, rows.codes.T, strict=True):
        if not coding.is_ordered:
            blocks.append(sparse.eye_array(coding.n_codes))
            continue
        # A number enters by the normal score of its rank, which no outlier can sway.
        block = np.zeros((coding.n_codes, 2))
        block[MISSING, 0], mass = 1, np.bincount(codes, weights, coding.n_codes)[1:]
        if np.count_nonzero(mass) > 1:
            ranks = (np.cumsum(mass) - mass / 2) / mass.sum()
            scores = ndtri(ranks.clip(1e-3, 1 - 1e-3))
            block[1:, 1] = scores - np.average(scores, weights=mass)
        blocks.append(sparse.coo_array(block))
    basis = sparse.block_diag(blocks, format="csr")
    # Each code has at most one entry, so each row has one for each feature.
    entries, places = basis.tocoo(), (rows.codes + rows.starts[:-1]).ravel()
    values, columns = np.zeros(basis.shape[0]), np.zeros(basis.shape[0], np.intc)
    values[entries.row], columns[entries.row] = entries.data, entries.col
    ends = np.arange(0, len(places) + 1, rows.codes.shape[1])
    shape = len(rows.codes), basis.shape[1]
    return basis, sparse.csr_matrix((values[places], columns[places], ends), shape)


def _ridge_path(fold: _Fold, design: Any, logits: np.ndarray) -> Iterator[np.ndarray]:
    """Yield the coefficients, then the slope and intercept, under a falling penalty.

    Each penalty gets one step from the last answer, scaled by the Hessian's diagonal.
    """
    curvature, transposed = fold.terms()[1], design.T
    diagonal = np.vstack(
        (transposed.power(2) @ curvature, (logits**2 * curvature).sum(axis=0))
    )
    coef, intercept = np.zeros_like(diagonal), 0
    penalty = 10 * curvature.sum(axis=0).mean() + 1
    while True:
        residual, curvature = fold.terms()
        # The intercept has no penalty, so it takes the mean residual and the mean move.
        mass = curvature.sum(axis=0) + _TINY
        shift = residual.sum(axis=0) / mass
        centered = residual - curvature * shift
        # Large effects are shrunk less, which serves the case that few features matter.
        sizes = np.linalg.norm(coef, axis=1, keepdims=True) + _TINY
        ridge = 2 * penalty / (1 + sizes / np.average(sizes, weights=sizes))
        gradient = np.vstack((transposed @ centered, (logits * centered).sum(axis=0)))
        direction = (gradient - ridge * coef) / (diagonal + ridge)
        direction[-1] = np.maximum(direction[-1], -1 - coef[-1])
        move = design @ direction[:-1] + logits * direction[-1]
        shift -= (curvature * move).sum(axis=0) / mass
        move += shift
        step = ((residual * move).sum() - (ridge * coef * direction).sum()) / (
            fold.curvature_along(move) + (ridge * direction**2).sum() + _TINY
        )
        step /= max(np.abs(step * move).max(), 1)  # Newton's step overshoots near 0
        coef, intercept = coef + step * direction, intercept + step * shift
        undershoot = np.maximum(-1 - coef[-1], 0)
        coef[-1] += undershoot
        fold.move_to(fold.logits + step * move + undershoot * logits)
        penalty *= _PENALTY_DECAY
        yield np.vstack((coef, intercept))


def _trees(
    fold: _Fold,
    rows: CodedRows,
    slope: np.ndarray,
    depth: int,
    rate: float,
    rng: np.random.Generator,
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the splits and the leaves of one boosted tree after another.

    The logits of ``rows`` are centered, and ``slope`` is what they start with.
    """
    options = rows.starts, rows.is_ordered, depth, _LEAF_RIDGE, 1e-6
    training, root = np.flatnonzero(fold.weights), _random_split(rows, rng)
    slopes, winner = np.tile(slope, (len(rows.codes), 1)), _SLOPE
    while True:
        drawn = training.compress(rng.random(len(training)) < _DRAWN_SHARE)
        codes, (residual, curvature) = rows.codes.take(drawn, axis=0), fold.terms(drawn)
        # No greedy split finds an error that shows only in two features together, so
        # a second tree has a random root. After it wins, its next root is one of
        # its own lower splits.
        terms = interleaved(residual, curvature)
        trees = [grow_tree(codes, terms, *options, at) for at in (None, root)]
        if winner == _SLOPE or rng.random() < _SLOPE_CHANCE:
            regressor = rows.logits.take(drawn, axis=0) * (
                slopes.take(drawn, axis=0) > 0
            )
            terms = interleaved(residual * regressor, curvature * regressor**2)
            trees.append(grow_tree(codes, terms, *options))
        # Of equal trees, the first wins, whatever their rounding.
        falls = [_fall_in_loss(sums) - 1e-6 * i for i, (_, sums) in enumerate(trees)]
        winner = falls.index(max(falls))
        splits, sums = trees[winner]
        found = winner == _RANDOM and depth > 1
        root = splits[rng.integers(1, 3)] if found else _random_split(rows, rng)
        leaves = (rate * sums[:, ::2] / (sums[:, 1::2] + _LEAF_RIDGE)).clip(-1, 1)
        moved = (slopes if winner == _SLOPE else fold.logits).copy()
        add_trees(rows.codes, splits[np.newaxis], leaves[np.newaxis], moved)
        if winner == _SLOPE:
            change, slopes = moved.clip(min=0) - slopes.clip(min=0), moved
            fold.move_to(fold.logits + change * rows.logits)
        else:
            fold.move_to(moved)
        yield (
            splits,
            np.hstack((leaves * (winner != _SLOPE), leaves * (winner == _SLOPE))),
        )


def interleaved(residuals: np.ndarray, curvatures: np.ndarray) -> np.ndarray:
    """Return the ``terms`` of ``grow_tree``."""
    terms = np.empty((len(residuals), 2 * residuals.shape[1]))
    terms[:, ::2], terms[:, 1::2] = residuals, curvatures
    return terms


def _fall_in_loss(sums: np.ndarray) -> float:
    return (sums[:, ::2] ** 2 / (sums[:, 1::2] + _LEAF_RIDGE)).sum()


def _random_split(rows: CodedRows, rng: np.random.Generator) -> tuple[int, int, int]:
    """Split a feature at the median of three rows, or at the level of one."""
    feature = int(rng.integers(len(rows.codings)))
    codes = rows.codes[rng.integers(len(rows.codes), size=3), feature].tolist()
    if not rows.codings[feature].is_ordered or codes[0] == MISSING:
        return feature, codes[0], codes[0]
    return feature, 1, sorted(codes)[1]


def brier_gain(
    before: np.ndarray,
    after: np.ndarray,
    targets: np.ndarray,
    weights: np.ndarray,
    groups: np.ndarray | None,
) -> tuple[float, float]:
    """Return the share by which the Brier score falls, and its standard error."""
    # This is the squared error also for a pseudo-value, whose own square is too large.
    old, new = ((targets + p * (p - 2 * targets)).sum(axis=1) for p in (before, after))
    gain = np.average(old - new, weights=weights)
    terms = weights * (old - new - gain) / weights.sum()
    if groups is not None:
        terms = np.bincount(np.unique(groups, return_inverse=True)[1], terms)
    std = np.sqrt(np.square(terms).sum() * len(terms) / (len(terms) - 1))
    scale = max(np.average(old, weights=weights), _TINY)
    return float(gain / scale), float(std / scale)
