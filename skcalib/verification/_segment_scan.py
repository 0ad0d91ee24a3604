"""The search for short rules whose rows have large residuals. It proves nothing.

A rule's score is its chi-squared, less a penalty for each condition of twice the log
of the number of choices. So a condition stays only if it gains more than chance would.
"""

import math
from collections.abc import Iterator, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from skcalib._inference._null import NullModel
from skcalib._inputs._feature_codes import Coding

_MOST_LEVELS_NAMED = 4
# Pairs are tried in some rows and features. What they find is refined in all.
_ROWS_TIMES_PAIRS, _FEATURES_FOR_PAIRS, _PAIRS_REFINED = 10_000_000, 48, 3
# The effective numbers of independent cuts, and of pairs of cuts, as they overlap.
_CUTS, _RANGES = 8, 40
_ALL_ROWS_PENALTY = 2.0
_LENGTH_PENALTY = 8.0  # on each condition past the second, which is harder to read
_PREDICTION_PENALTY = 2.0  # prefers a feature that selects the same rows


class Condition(NamedTuple):
    """Some codes of one feature. The last feature is the prediction."""

    feature: int
    held: np.ndarray  # for each code, whether it meets the condition
    penalty: float


Rule = tuple[Condition, ...]


def rows_of(rule: Rule, codes: np.ndarray) -> np.ndarray:
    """Tell which rows meet all conditions."""
    met = np.ones(codes.shape[1], bool)
    for feature, held, _ in rule:
        met &= held.take(codes[feature])
    return met


class Choices(NamedTuple):
    """The conditions on one feature, of which the first ``n_simple`` enter pairs."""

    held: np.ndarray  # of shape (n_conditions, n_codes), as floats
    penalty: np.ndarray
    n_simple: int
    is_ordered: bool


def list_choices(codings: Sequence[Coding], codes: np.ndarray) -> list[Choices]:
    """List each feature's conditions: a cut or a range; a level or all others."""
    found = []
    for coding, own in zip(codings, codes, strict=True):
        single, code = np.eye(coding.n_codes, dtype=bool), np.arange(coding.n_codes)
        present = np.bincount(own, minlength=coding.n_codes) > 0
        if coding.is_ordered:
            upto = (code > 0) & (code <= code[1:-1, None])
            cuts = np.vstack((upto, (code > 0) & ~upto))
            low, high = np.triu_indices(len(upto), 1)
            simple, ranges = [(cuts, min(len(cuts), _CUTS))], upto[high] & ~upto[low]
            if present[0]:
                simple += [(cuts | single[0], 3 * _CUTS)]
                simple += [(np.vstack((single[0], ~single[0])), 2)]
        else:
            levels, ranges = single[:-1][present[:-1]], single[:0]
            simple = [(levels, present.sum())]
            if present.sum() > 2 or present[-1]:
                simple += [(~levels, 2 * present.sum())]
        kinds = [*simple, (ranges, _RANGES)]
        held = np.vstack([one for one, _ in kinds]).astype(np.float64)
        n_choices = np.concatenate([np.full(len(one), n) for one, n in kinds])
        penalty = 2 * np.log(n_choices * len(codings))
        penalty += _PREDICTION_PENALTY * (coding is codings[-1])
        found.append(Choices(held, penalty, len(held) - len(ranges), coding.is_ordered))
    return found


class Scan:
    """Scores rules on the residuals of some rows, which are in random order."""

    def __init__(
        self, model: NullModel, codes: np.ndarray, min_rows: int, design_effect: float
    ) -> None:
        self.codes, self._min_rows, self._effect = codes, min_rows, design_effect
        self._terms, self._variances = model.terms, model.variances
        self._weights = model.weights
        self.total = float(model.terms.sum())
        # What one event adds to a sum, and how that skews it.
        self._step = float(np.abs(model.terms) @ model.weights) / (
            float(np.abs(model.terms).sum()) or 1
        )
        third = float(model.sums().skewness[0] * model.variances.sum() ** 0.5)
        self._skew = third / 3

    def score(self, rule: Rule) -> float:
        """Return the rule's chi-squared less its penalties."""
        met = rows_of(rule, self.codes)
        gain = self._gain(self._terms @ met, self._variances @ met, met.sum())
        return float(gain) - (_penalty(rule, len(rule)) or _ALL_ROWS_PENALTY)

    def best(self, choices: list[Choices], most: int) -> list[tuple[Rule, float]]:
        """Return a few rules of one to ``most`` conditions, by falling score."""
        alone = list(self._additions((), choices))
        alone.sort(key=lambda found: -found[1])
        starts = alone[:1]
        if most > 1:
            features = [rule[0].feature for rule, _ in alone[:_FEATURES_FOR_PAIRS]]
            pairs = sorted(self._pairs(features, choices), key=lambda found: -found[1])
            starts += pairs[:_PAIRS_REFINED]
        tried: dict[tuple, tuple[Rule, float]] = {}
        refined = [self._refine(rule, choices, most, tried) for rule, _ in starts]
        found = [(self._widen(rule), score) for rule, score in refined]
        found += starts + alone[1:3]
        # Of rules on the same features, the best will do.
        found.sort(key=lambda found: found[1])
        own = {frozenset(one.feature for one in rule): (rule, s) for rule, s in found}
        return sorted(own.values(), key=lambda found: -found[1])

    def _gain(
        self, total: np.ndarray, variance: np.ndarray, n: np.ndarray
    ) -> np.ndarray:
        # Bernstein's form of the chi-squared, which a few rare events do not inflate.
        spread = variance + np.maximum(self._skew * total, -variance / 2)
        gain = total**2 / ((spread + self._step**2 / 2 + 1e-300) * self._effect)
        return np.where(n >= self._min_rows, gain, -np.inf)

    def _refine(
        self, rule: Rule, choices: list[Choices], most: int, tried: dict
    ) -> tuple[Rule, float]:
        """Add, drop or replace one condition at a time, while the score rises."""

        def best_addition(kept: Rule) -> tuple[Rule, float]:
            key = tuple(sorted((one.feature, one.held.tobytes()) for one in kept))
            if key not in tried:
                found = self._additions(kept, choices)
                tried[key] = max(found, key=lambda f: f[1], default=((), -math.inf))
            return tried[key]

        score = self.score(rule)
        while True:
            shorter = [rule[:i] + rule[i + 1 :] for i in range(len(rule))]
            moves = [(kept, self.score(kept)) for kept in shorter if kept]
            moves += map(best_addition, shorter + [rule] * (len(rule) < most))
            moved, new = max(moves, key=lambda found: found[1])
            if new <= score + 1e-6:
                return rule, score
            rule, score = moved, new

    def _widen(self, rule: Rule) -> Rule:
        """Drop a condition if the rows that it shuts out clearly have half the gap.

        The chi-squared alone would keep only a segment's rows of least variance.
        """
        met = rows_of(rule, self.codes)
        gap = (self._terms @ met) / (self._weights @ met)
        for kept in filter(None, combinations(rule, len(rule) - 1)):
            out = rows_of(kept, self.codes) & ~met
            total = self._terms @ out
            is_clear = total**2 > 9 * self._effect * (self._variances @ out)
            if is_clear and total * gap > gap**2 * (self._weights @ out) / 2:
                return self._widen(kept)
        return rule

    def _additions(
        self, rule: Rule, choices: list[Choices]
    ) -> Iterator[tuple[Rule, float]]:
        """Yield the rule with the best condition on each feature that it lacks."""
        rows = np.flatnonzero(rows_of(rule, self.codes))
        per_row = self._terms[rows], self._variances[rows], None
        rule_penalty = _penalty(rule, len(rule) + 1)
        used = {one.feature for one in rule}
        for feature, (held, penalty, _, is_ordered) in enumerate(choices):
            if feature in used or not len(held):
                continue
            own = self.codes[feature].take(rows).astype(np.intp)
            sums = np.array([np.bincount(own, w, held.shape[1]) for w in per_row])
            if not is_ordered and held.shape[1] > 5:
                sets, n_choices = _level_sets(*sums)
                held = np.vstack((held, sets))
                penalty = np.append(penalty, 2 * np.log(n_choices * len(choices)))
            total, variance, n_rows = sums @ held.T
            scores = (
                self._gain(total, variance, n_rows * (n_rows < len(rows))) - penalty
            )
            if scores[at := int(scores.argmax())] > -np.inf:
                added = Condition(feature, held[at] > 0, float(penalty[at]))
                yield (*rule, added), float(scores[at]) - rule_penalty

    def _pairs(
        self, features: list[int], choices: list[Choices]
    ) -> Iterator[tuple[Rule, float]]:
        """Yield the best rule on each pair, which finds what neither shows alone."""
        rows = slice(_ROWS_TIMES_PAIRS // max(math.comb(len(features), 2), 1))
        per_row = self._terms[rows], self._variances[rows], None
        codes = {f: self.codes[f, rows].astype(np.intp) for f in features}
        simple = {f: choices[f].held[: choices[f].n_simple] for f in features}
        cost = {f: choices[f].penalty[: choices[f].n_simple] for f in features}
        for a, b in combinations(features, 2):
            shape = simple[a].shape[1], simple[b].shape[1]
            cell = codes[a] * shape[1] + codes[b]
            sums = np.array([np.bincount(cell, w, math.prod(shape)) for w in per_row])
            gains = self._gain(*(simple[a] @ sums.reshape(3, *shape) @ simple[b].T))
            scores = gains - cost[a][:, None] - cost[b]
            i, j = np.unravel_index(scores.argmax(), scores.shape)
            if scores[i, j] > -np.inf:
                both = (a, i), (b, j)
                rule = (Condition(f, simple[f][k] > 0, cost[f][k]) for f, k in both)
                yield tuple(rule), float(scores[i, j])


def _penalty(rule: Rule, length: int) -> float:
    return sum(one.penalty for one in rule) + _LENGTH_PENALTY * max(length - 2, 0)


def _level_sets(
    total: np.ndarray, variance: np.ndarray, n_rows: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return sets of the few levels that stray furthest, and how many are like each."""
    named = np.flatnonzero(n_rows[:-1])
    order = named[np.argsort(total[named] / np.sqrt(variance[named] + 1e-300))]
    sizes = range(2, min(len(named) // 2, _MOST_LEVELS_NAMED) + 1)
    ends = [end for size in sizes for end in (order[:size], order[-size:])]
    sets = np.zeros((len(ends), len(total)))
    for one, end in zip(sets, ends, strict=True):
        one[end] = 1
    n_choices = np.array([math.comb(len(named), len(end)) for end in ends], float)
    return np.vstack((sets, 1 - sets)), np.append(n_choices, 2 * n_choices)
