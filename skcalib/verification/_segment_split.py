"""Each half of the rows proposes rules, and the other half tests them."""

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from skcalib._censoring._predictions import Risks
from skcalib._censoring._strata import NotFollowedError
from skcalib._inference._design import subset
from skcalib._inference._null import NullModel
from skcalib._inference._outcome_weights import bounded_logit, event_weight
from skcalib._inputs._weights import take_rows
from skcalib._numerics._averages import weighted_mean
from skcalib._numerics._newton import minimize_newton
from skcalib.verification._segment_scan import Choices, Rule, Scan, rows_of

# Of the level: the test of all rows takes this, and each half's rules half of the rest.
OVERALL_SHARE = 0.15
# Rules whose score falls short of their penalty, perhaps by chance, yet are tested.
_N_BORDERLINE = 4


class Candidate(NamedTuple):
    """A rule, fixed before the rows that judge it were looked at."""

    rule: Rule
    sign: float  # of the gap in the half that proposed it
    share: float  # of the level
    held_out: np.ndarray  # the rows of the other half that meet it
    pvalue: float = 1.0  # divided by the share


class SampleSplit:
    """Binary rows of a plain design, with their codes. The prediction's come last."""

    def __init__(self, rows: Risks, codes: np.ndarray, min_rows: int) -> None:
        self.rows, self.codes, self.min_rows = rows, codes, min_rows
        # A segment may have too few events to show what one weighs.
        self.event_weight = event_weight(rows.judged())

    def candidates(
        self,
        halves: tuple[np.ndarray, np.ndarray],
        choices: list[Choices],
        max_conditions: int,
        max_segments: int,
    ) -> list[Candidate]:
        """Return the rules of both halves, with Bonferroni's weighted p-values."""
        found = []
        for seen, unseen in halves, halves[::-1]:
            rules = []
            with suppress(NotFollowedError):
                rules = self._propose(seen, choices, max_conditions, max_segments)
            own = [(*one, unseen[rows_of(one[0], self.codes)[unseen]]) for one in rules]
            own = [one for one in own if len(one[3]) >= self.min_rows]
            total = sum(weight for _, _, weight, _ in own)
            for rule, sign, weight, held_out in own:
                share = weight / total * (1 - OVERALL_SHARE) / 2
                pvalue = self._one_sided(self.rows, held_out, sign) / share
                found.append(Candidate(rule, sign, share, held_out, min(pvalue, 1.0)))
        return found

    def distinct(
        self, confirmed: list[Candidate], level: float, most: int
    ) -> list[Candidate]:
        """Keep the rules that still hold after recalibrating the stronger ones.

        That drops a rule's near copies, and rules that only repeat an overall error.
        """
        kept: list[Candidate] = []
        rows, left = self.rows, list(confirmed)
        while left and len(kept) < most:
            scan = self._scan(rows, self.codes)
            best = left.pop(int(np.argmax([scan.score(one.rule) for one in left])))
            if kept and (
                any(self._is_part(best.rule, one.rule) for one in kept if one.rule)
                or self._one_sided(rows, best.held_out, best.sign) >= level * best.share
            ):
                continue
            kept.append(best)
            rows = _recalibrated(self.rows, [one.rule for one in kept], self.codes)
        return kept

    def _propose(
        self, seen: np.ndarray, choices: list[Choices], most: int, max_segments: int
    ) -> list[tuple[Rule, float, float]]:
        """Take the best rule, recalibrate its rows, and search what is left.

        Each rule comes with the sign of its gap, and its weight among the tests.
        """
        if len(seen) < self.min_rows:
            return []
        given, codes = subset(self.rows, seen), self.codes[:, seen]
        rows, residuals = given, self._model(given).terms
        taken: list[Rule] = []
        borderline: list[Rule] = []
        while sum(map(bool, taken)) < max_segments:
            scan = self._scan(rows, codes)
            found = scan.best(choices, most)
            rule, score = found[0] if found else ((), 0.0)
            # A shift that only the recalibration caused would hide the other segments.
            is_own = residuals.sum() * scan.total > scan.total**2 / 2
            if all(taken) and is_own and scan.score(()) > max(score, 0):
                rule = ()
            elif score <= 0:
                borderline = [rule for rule, _ in found[:_N_BORDERLINE]]
                break
            taken.append(rule)
            rows = _recalibrated(given, taken, codes)
        weighed = [(r, 1.0) for r in taken if r] + [(r, 0.5) for r in borderline]
        return [
            (rule, float(np.sign(residuals @ rows_of(rule, codes))), weight / rank)
            for rank, (rule, weight) in enumerate(weighed, 1)
        ]

    def _is_part(self, rule: Rule, whole: Rule) -> bool:
        """Tell whether a rule lies within another, and has much the same gap."""
        inner, outer = rows_of(rule, self.codes), rows_of(whole, self.codes)
        scores, events, weights = self.rows.judged()
        own, other = (
            weighted_mean((events - scores)[met], take_rows(weights, met))
            for met in (inner, outer)
        )
        return outer[inner].mean() > 0.9 and abs(own - other) < abs(other) / 2

    def _model(self, rows: Any, groups: np.ndarray | None = None) -> NullModel:
        return NullModel(rows.judged(), groups, self.event_weight, efficient=True)

    def _scan(self, rows: Any, codes: np.ndarray) -> Scan:
        model = self._model(rows, rows.groups)
        effect = max(float(model.sums().effect[0]), 1.0)
        return Scan(model, codes, self.min_rows, effect)

    def _one_sided(self, rows: Any, positions: np.ndarray, sign: float) -> float:
        """Test some rows. If censored, they estimate their own censoring."""
        part = subset(rows, positions)
        try:
            sums = self._model(part, part.groups).sums()
        except NotFollowedError:
            return 1.0
        return float(sums.pvalue()) / 2 if sums.total[0] * sign > 0 else 1.0


def _recalibrated(rows: Any, rules: list[Rule], codes: np.ndarray) -> Any:
    """Return the rows with a shift and a slope of the logit fitted for each rule.

    All rows get a common slope only once two rules name no feature, and so suggest one.
    """
    scores, events, weights = rows.judged()
    logits = bounded_logit(scores)
    columns = [rows_of(rule, codes) for rule in rules]
    is_plain = [all(c.feature == len(codes) - 1 for c in rule) for rule in rules]
    pairs = zip(columns, is_plain, strict=True)
    columns += [met * logits for met, plain in pairs if not plain]
    if sum(is_plain) > 1:
        columns += [np.ones(len(logits)), logits]
    design = np.array(columns, np.float64)
    weights = np.ones(len(logits)) if weights is None else weights / weights.mean()

    def objective(shifts: np.ndarray) -> tuple[float, np.ndarray, np.ndarray]:
        # A weak ridge keeps the shift of a segment without events finite.
        proba = expit(moved := logits + shifts @ design)
        loss = weights @ (np.logaddexp(0, moved) - events * moved) + shifts @ shifts / 8
        gradient = design @ (weights * (proba - events)) + shifts / 4
        curvature = (design * (weights * proba * (1 - proba))) @ design.T
        return loss, gradient, curvature + np.eye(len(shifts)) / 4

    shifts = minimize_newton(objective, np.zeros(len(design)), 1e-6).point
    return replace(rows, proba=expit(logits + shifts @ design))
