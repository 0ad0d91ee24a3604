"""Whom a correction moves, and by which features."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from skcalib._inputs._arrays import plain
from skcalib._inputs._feature_codes import (
    MISSING,
    Coding,
    all_of,
    encode_table,
    learn_codings,
)
from skcalib._inputs._feature_table import Feature
from skcalib._kernels._trees import add_trees, grow_tree
from skcalib.recalibration._fitting._correction import (
    CodedRows,
    Correction,
    as_proba,
    interleaved,
)

# A segment is named only if it has this share of the rows, and this many.
_LEAST_SHARE, _LEAST_ROWS = 0.02, 20
_SHUFFLED_ROWS, _ROOTS_TRIED, _FEW_LEVELS = 500, 5, 3


def feature_moves(
    correction: Correction,
    rows: CodedRows,
    weights: np.ndarray,
    rng: np.random.Generator,
) -> np.ndarray:
    """Return how far the output moves, on average, if a feature is another row's."""
    own, others = rng.choice(
        len(weights), (2, _SHUFFLED_ROWS), p=weights / weights.sum()
    )
    some, moves = rows.take(own), np.zeros(len(rows.codings))
    proba = correction(some)
    for feature in range(len(moves)):
        some.codes[:, feature] = rows.codes[others, feature]
        moves[feature] = np.abs(correction(some) - proba).max(axis=1).mean()
        some.codes[:, feature] = rows.codes[own, feature]
    return moves


def describe_changes(
    correction: Correction, rows: CodedRows, weights: np.ndarray, classes: np.ndarray
) -> list[str]:
    """Return a line for each of up to four segments, the one moved furthest first."""
    before, after, lines = as_proba(rows.logits), correction(rows), []
    rows = _with_prediction(rows, before, classes)
    for rule, own in _segments(correction, rows, after - before, weights):
        old, new = (np.average(p[own], 0, weights[own]) for p in (before, after))
        k, share = np.abs(new - old).argmax(), weights[own].sum() / weights.sum()
        whose = f" for {plain(classes[k])!r}" * (len(classes) > 2)
        line = f"{old[k]:.1%} to {new[k]:.1%}{whose} where {rule} ({share:.0%} of rows)"
        lines.append((-abs(new[k] - old[k]), line))
    return [line for _, line in sorted(lines)]


def _with_prediction(
    rows: CodedRows, proba: np.ndarray, classes: np.ndarray
) -> CodedRows:
    """Add the prediction to the features, since a new slope shows only beside it."""
    table = {"prediction": Feature("number", proba[:, 0])}
    if len(classes) > 2:
        names = list(map(str, classes))
        table = {"predicted class": Feature("text", proba.argmax(axis=1), names)}
    codings = learn_codings(table)
    codes = np.hstack((rows.codes, encode_table(codings, table).T))
    return CodedRows(
        [*rows.codings, *codings], np.ascontiguousarray(codes), rows.logits
    )


def _segments(
    correction: Correction, rows: CodedRows, moves: np.ndarray, weights: np.ndarray
) -> Iterator[tuple[str, np.ndarray]]:
    """Yield the rule and the rows of each leaf of the two-level tree of the moves."""
    column = weights[:, np.newaxis]
    terms = interleaved(moves * column, column)
    least = max(_LEAST_SHARE * weights.sum(), _LEAST_ROWS) * moves.shape[1]
    options = rows.starts, rows.is_ordered, 2, 1e-9, least

    def explained(tree: tuple[np.ndarray, np.ndarray]) -> float:
        sums = tree[1][tree[1][:, 1] > 0]
        too_small = sums[:, 1::2].sum(axis=1).min() < least
        return -1.0 if too_small else (sums[:, ::2] ** 2 / sums[:, 1::2]).sum()

    def best_splits(*roots: Any) -> np.ndarray:
        trees = (grow_tree(rows.codes, terms, *options, root) for root in roots)
        return max(trees, key=explained)[0]

    # As in the fit, a greedy root would miss what shows only in two features together.
    largest = np.argsort(-np.abs(correction.leaves).sum(axis=(1, 2)), kind="stable")
    splits = best_splits(None, *correction.splits[largest[:_ROOTS_TRIED], 0])
    splits, leaf_of = best_splits(*splits), np.zeros((len(moves), 1))
    add_trees(rows.codes, splits[np.newaxis], np.arange(4.0).reshape(1, 4, 1), leaf_of)
    for leaf in np.unique(leaf_of).astype(int):
        held: dict[int, np.ndarray] = {}
        for node, is_inside in (0, leaf // 2), (1 + leaf // 2, leaf % 2):
            feature, low, high = splits[node]
            if low <= high:
                codes = np.arange(rows.codings[feature].n_codes)
                on_side = ((low <= codes) & (codes <= high)) == is_inside
                held[feature] = held.get(feature, True) & on_side
        words = [_words(rows.codings[j], held[j], rows.codes[:, j]) for j in held]
        yield all_of(words) or "all rows", np.flatnonzero(leaf_of == leaf)


def _words(coding: Coding, held: np.ndarray, codes: np.ndarray) -> str:
    """Name a set of codes, without those that no row has where that is shorter."""
    seen = np.bincount(codes, minlength=coding.n_codes) > 0
    if coding.is_ordered:
        seen[MISSING + 1 :] = True
    if coding.is_ordered or ((held & seen).sum() <= _FEW_LEVELS and not seen[-1]):
        held = held & seen
    return coding.describe(np.flatnonzero(held))
