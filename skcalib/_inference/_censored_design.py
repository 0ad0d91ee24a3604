"""The design of rows whose weights allow for censoring, and so are estimates."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from skcalib._censoring._predictions import CensoredPredictions
from skcalib._inference._bin_variance import rate_bounds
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
        influence, curve, groups = (
            term.influence,
            self.followed.curve,
            self.followed.groups,
        )
        strata = np.flatnonzero(curve.is_thin())
        if again := [np.abs(influence[curve.strata == k]).max() for k in strata]:
            influence = np.append(influence, again)
            if groups is not None:
                groups = np.append(groups, groups.max() + 1 + np.arange(len(again)))
        return StandardError.of(influence, groups)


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
        return super().standard_error(term._replace(influence=influence))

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
