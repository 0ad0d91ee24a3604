"""A correction of the logits from coded features: a ridge fit, and then boosted trees.

Each fold has a correction of its own. All folds stop in the round in which their
held-out Brier score is lowest, and the result is their mean.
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
    """What is added to the logits. The last axis is that of the logits."""

    slope: np.ndarray  # on the logit itself
    intercept: np.ndarray
    effects: np.ndarray  # of each code of each feature
    splits: np.ndarray  # (trees, nodes, 3), as in the kernel
    leaves: np.ndarray  # (trees, nodes + 1, logits)

    def scaled(self, share: float) -> Self:
        """Return this share of the correction."""
        slope, intercept, effects, splits, leaves = self
        return type(self)(
            slope * share, intercept * share, effects * share, splits, leaves * share
        )

    def packed(self) -> list[np.ndarray]:
        """Return arrays for a JSON file, with a row for each tree; none for no tree."""
        trees = [part.reshape(len(part), -1) for part in self[3:] if len(part)]
        return [*self[:3], *trees]

    @classmethod
    def unpacked(cls, arrays: Sequence[np.ndarray]) -> Self:
        """Undo ``packed``."""
        slope, intercept, effects, *trees = arrays
        splits, leaves = trees or (np.empty((0, 3), np.intc), np.empty(0))
        n_nodes = splits.shape[1] // 3
        splits = splits.reshape(len(splits), n_nodes, 3)
        leaves = leaves.reshape(len(splits), n_nodes + 1, len(slope))
        return cls(slope, intercept, effects, splits, leaves)

    def __call__(self, rows: CodedRows) -> np.ndarray:
        """Return the corrected probabilities, in the shape of the logits."""
        logits = rows.logits * (1 + self.slope) + self.intercept
        for effects, codes in zip(
            np.split(self.effects, rows.starts[1:-1]), rows.codes.T, strict=True
        ):
            logits += effects[codes]
        add_trees(rows.codes, self.splits, self.leaves, logits)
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
        """Return the log-likelihood's slopes and curvatures; 0 in held-out rows."""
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
    paths: list[Iterator[Any]] = [_ridge_path(fold, design) for fold in folds]
    fits = _until_best(folds, paths, weights, _RIDGE_ROUNDS, _RIDGE_PATIENCE)
    coef = np.zeros((basis.shape[1] + 2, targets.shape[1]))
    if fits:
        coef = np.mean(fits[-1], axis=0)
    # More rows bear out longer steps.
    rate = min(0.07 * (weights.sum() / 1000) ** 0.3, 0.3)
    paths = [_trees(fold, rows, max_depth, rate, rng) for fold in folds]
    rounds = _until_best(folds, paths, weights, max_rounds, _TREE_PATIENCE)
    trees = [tree for of_round in rounds for tree in of_round]
    splits = np.array([tree[0] for tree in trees], np.intc)
    leaves = np.array([tree[1] for tree in trees]) / len(folds)
    correction = Correction(
        *(coef[-2], coef[-1], basis @ coef[:-2]),
        splits.reshape(-1, 2**max_depth - 1, 3),
        leaves.reshape(-1, 2**max_depth, targets.shape[1]),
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


def _ridge_path(fold: _Fold, design: Any) -> Iterator[np.ndarray]:
    """Yield the coefficients, then the slope and intercept, under a falling penalty.

    Each penalty gets one step from the last answer, scaled by the Hessian's diagonal.
    """
    curvature, transposed = fold.terms()[1], design.T
    center = (curvature * fold.logits).sum(axis=0) / (curvature.sum(axis=0) + _TINY)
    logits = fold.logits - center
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
        pull = np.vstack((transposed @ centered, (logits * centered).sum(axis=0)))
        direction = (pull - ridge * coef) / (diagonal + ridge)
        move = design @ direction[:-1] + logits * direction[-1]
        shift -= (curvature * move).sum(axis=0) / mass
        move += shift
        step = ((residual * move).sum() - (ridge * coef * direction).sum()) / (
            fold.curvature_along(move) + (ridge * direction**2).sum() + _TINY
        )
        step /= max(np.abs(step * move).max(), 1)  # Newton's step overshoots near 0
        coef, intercept = coef + step * direction, intercept + step * shift
        fold.move_to(fold.logits + step * move)
        penalty *= _PENALTY_DECAY
        yield np.vstack((coef, intercept - coef[-1] * center))


def _trees(
    fold: _Fold, rows: CodedRows, depth: int, rate: float, rng: np.random.Generator
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Yield the splits and the leaves of one boosted tree after another."""
    options = rows.starts, rows.is_ordered, depth, _LEAF_RIDGE, 1e-6
    training, root = np.flatnonzero(fold.weights), _random_split(rows, rng)
    while True:
        drawn = training.compress(rng.random(len(training)) < _DRAWN_SHARE)
        codes, terms = rows.codes.take(drawn, axis=0), interleaved(*fold.terms(drawn))
        # No greedy split finds an error that shows only in two features together, so
        # a second tree starts at random. While it wins, it starts at its last find.
        greedy, other = (grow_tree(codes, terms, *options, at) for at in (None, root))
        wins = _fall_in_loss(other[1]) > _fall_in_loss(greedy[1]) + 1e-6
        splits, sums = other if wins else greedy
        found = wins and depth > 1
        root = splits[rng.integers(1, 3)] if found else _random_split(rows, rng)
        leaves = (rate * sums[:, ::2] / (sums[:, 1::2] + _LEAF_RIDGE)).clip(-1, 1)
        logits = fold.logits.copy()
        add_trees(rows.codes, splits[np.newaxis], leaves[np.newaxis], logits)
        fold.move_to(logits)
        yield splits, leaves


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
