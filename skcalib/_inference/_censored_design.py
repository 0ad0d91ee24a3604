"""The design of rows whose weights allow for censoring, and so are estimates."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from skcalib._censoring._predictions import CensoredPredictions
from skcalib._inference._bin_variance import rate_bounds
from skcalib._inference._design import ratio
from skcalib._inference._influence import StandardError, Term, mean_term
from skcalib._inference._intervals import Bounds, Design
from skcalib._inference._tails import tail_for_student
from skcalib._inputs._weights import effective_size


@dataclass(frozen=True)
class PseudoValueDesign(Design):
    """All rows of a censored outcome, whose influences are complete."""

    followed: CensoredPredictions = field(kw_only=True)  # with a plain design

    def standard_error(self, term: Term) -> StandardError:
        """Return the standard error, with a thin stratum's heaviest row in it twice."""
        curve, sizes = self.followed.curve, np.abs(term.influence)
        thin = np.flatnonzero(curve.is_thin())
        return self._with_rows(term, [sizes[curve.strata == k].max() for k in thin])

    def _with_rows(self, term: Term, unseen: list[float]) -> StandardError:
        rows, influence, leverage = self.followed, term.influence, None
        if rows.groups is not None:
            influence = np.bincount(rows.groups, influence)
            given = rows.weights if term.leverage is None else term.leverage
            leverage = np.bincount(rows.groups, given)
        if unseen:
            influence = np.append(influence, unseen)
            leverage = None if leverage is None else np.pad(leverage, (0, len(unseen)))
        return StandardError.of(influence, None, leverage)


@dataclass(frozen=True)
class CensoredDesign(PseudoValueDesign):
    """Some rows of known outcome, among all whose follow-up decided their weights."""

    positions: np.ndarray = field(kw_only=True)

    def among(self, chosen: np.ndarray) -> Self:
        """Return the weights and groups of some rows."""
        return replace(super().among(chosen), positions=self.positions[chosen])

    def standard_error(self, term: Term) -> StandardError:
        """Return the standard error, with what each row adds by moving the weights."""
        influence = self.followed.influence(term.influence, self.positions)
        leverage = term.leverage
        if leverage is not None:
            leverage = np.bincount(self.positions, leverage, len(influence))
        thin = np.flatnonzero(self.followed.curve.is_thin())
        unseen = [self._unseen(term.influence, stratum) for stratum in thin.tolist()]
        return self._with_rows(Term(term.value, influence, leverage=leverage), unseen)

    def _unseen(self, terms: np.ndarray, stratum: int) -> float:
        """Return the influence of half a typical row at a thin stratum's last weight.

        Its few heavy rows are their own mean, so their influences hide their noise.
        """
        curve, inverse = self.followed.curve, self.followed.censoring_weights
        is_own = curve.strata == stratum
        values = np.bincount(self.positions, terms, len(inverse))[is_own]
        weights = inverse[is_own]
        values = ratio(values, weights)
        values -= np.average(values, weights=weights)
        variance = np.average(values**2, weights=weights)
        return float(curve.largest[stratum] * np.sqrt(variance / 2))

    def share_bounds(self, marks: np.ndarray) -> tuple[float, Bounds]:
        """Return the share of marked rows, with the bounds of as precise a count."""
        term = mean_term(marks, self.weights)
        share, error = min(term.value, 1.0), self.standard_error(term)
        size, df = effective_size(self.weights, len(marks)), np.inf
        if marks.any() and not marks.all() and error.value > 0:
            size = min(share * (1 - share) / error.value**2, len(self.followed))
            df = error.df if self.groups is not None else df
        elif self.groups is not None:
            size = effective_size(np.bincount(self.groups, self.weights), len(marks))

        def bounds(tail: float) -> tuple[float, float]:
            rate, own = np.array([share]), tail_for_student(tail, df)
            (low,), (high,) = rate_bounds(rate, np.array([size]), own)
            return float(low), float(high)

        return share, bounds
